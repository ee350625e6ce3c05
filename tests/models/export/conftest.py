from string import ascii_lowercase
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from spareparts.heads.names import parse_heads
from spareparts.heads.slicing import remove
from spareparts.models.network.families import build
from spareparts.models.network.shape import Shape, Side, Tokens
from spareparts.models.network.vocabulary import Vocabulary
from spareparts.models.subject import TranslatorSubject
from spareparts.models.tasks.translation import capped_length
from spareparts.models.translator import Conventions, Translator

TEXT = ["a dog sees the cat", "the old cat sleeps", "dog", "we see a dog and the old dog sees us"]
TAGGED = Tokens(source_prefix=(7,), target_prefix=(8,), forced=(8,), suppressed=(9,))
LEARNED = {"embedding_norm": True, "output_bias": True, "activation": "gelu", "tokens": TAGGED}
DESIGNS = {
    "m2m_100": {"activation": "gelu_tanh"},
    "bart": {"side": {"pre_norm": False, "position_kind": "learned"}, **LEARNED},
    "mbart": {"side": {"position_kind": "learned"}, "scale_embedding": False, **LEARNED},
    "marian": {
        "side": {"pre_norm": False, "position_kind": "marian"},
        "activation": "swish",
        "output_bias": True,
        "tokens": Tokens(start=1),
    },
}


def unsettle(network):
    """So that no bias or norm is neutral, and T5's position biases matter."""
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            parameter += torch.randn_like(parameter) * (1 if "relative" in name else 0.1)
    return network.eval()


@pytest.fixture(params=DESIGNS)
def design(request):
    """The options of our Transformer that make it one of transformers' classes."""
    return SimpleNamespace(name=request.param, fields=DESIGNS[request.param])


@pytest.fixture
def letters(tmp_path_factory):
    """Makes the adapter of an untrained Transformer that translates letters, less some heads."""
    words = Vocabulary(ascii_lowercase, [1] * 26)
    (codes := tmp_path_factory.mktemp("letters") / "bpecodes").write_text("#version: 0.2\nx y\n")
    text = words, words, codes, Conventions(languages=("de", "en"), segmenter="bpe")

    def make(without="", side=(), decoder=(), **fields):
        torch.manual_seed(0)
        plain = Side(vocabulary=30, layers=3, feed_forward=24, heads=4, pre_norm=True)
        encoder = plain.but(**dict(side))
        sides = {"encoder": encoder, "decoder": encoder.but(**dict(decoder))}
        network = unsettle(build(Shape(width=16, **sides, **{"tied": "all"} | fields)))
        adapter = TranslatorSubject(Translator(network, *text, cap=capped_length))
        remove(adapter, parse_heads(without))
        return adapter

    return make


@pytest.fixture
def ragged(letters):
    """Makes such a model that has lost nine heads, some units, and one layer of its decoder."""
    without = "enc.3.1,enc.2.1,enc.2.2,enc.2.3,enc.2.4,dec.1.2,dec.2.4,cross.2.1,cross.2.3"

    def make(side=(), **fields):
        decoder = {"layers": 2, "feed_forward": (24, 7)}
        return letters(without, {"feed_forward": (5, 0, 17), **dict(side)}, decoder, **fields)

    return make


@pytest.fixture
def t5():
    """Makes an untrained T5, less some heads. `later` is T5 v1.1: gated, and with no tied table."""
    from spareparts.models.huggingface.t5 import T5

    def make(without="", later=False):
        model = T5.tiny(TEXT, (3, 4, 16))
        torch.manual_seed(0)
        if later:
            config = model.network.config
            changes = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
            derived = ("dense_act_fn", "is_gated_act", "scale_decoder_outputs")
            fields = {name: x for name, x in config.to_dict().items() if name not in derived}
            model.network = T5.auto.from_config(type(config)(**fields | changes))
            model.network.lm_head.weight = torch.nn.Parameter(torch.randn(config.vocab_size, 16))
        unsettle(model.network)
        remove(model, parse_heads(without))
        return model

    return make


@pytest.fixture(params=[False, True], ids=["t5", "t5-v1.1"])
def any_t5(request, t5):
    """Each kind of T5, with uneven heads."""
    return t5("enc.1.1,enc.3.2,enc.3.4,dec.1.2,dec.2.1,cross.2.3", later=request.param)


@pytest.fixture
def text():
    return TEXT


@pytest.fixture
def pairs():
    """Sources and targets of mixed lengths, for the letters."""
    draw = np.random.default_rng(0).integers
    lengths = (1, 9, 4, 14), (6, 2, 11, 3)
    return [[[*draw(4, 30, n).tolist(), 2] for n in side] for side in lengths]
