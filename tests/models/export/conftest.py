from string import ascii_lowercase

import numpy as np
import pytest
import torch

from spareparts.heads.names import parse_heads
from spareparts.heads.slicing import remove
from spareparts.models.network.vocabulary import Vocabulary
from spareparts.models.subject import CappedTranslator, TranslatorSubject
from spareparts.models.translator import Conventions

TEXT = ["a dog sees the cat", "the old cat sleeps", "dog", "we see a dog and the old dog sees us"]


@pytest.fixture
def letters(untrained, tmp_path):
    """Makes the adapter of an untrained Transformer that translates letters, less some heads."""
    words = Vocabulary(ascii_lowercase, [1] * 26)
    (tmp_path / "bpecodes").write_text("#version: 0.2\nx y\n")
    text = words, words, tmp_path / "bpecodes", Conventions(languages=("de", "en"), segmenter="bpe")

    def make(without="", **fields):
        adapter = TranslatorSubject(CappedTranslator(untrained(**fields), *text))
        remove(adapter, parse_heads(without))
        return adapter

    return make


@pytest.fixture
def t5():
    """Makes an untrained T5, less some heads, whose position biases matter."""
    from spareparts.models.huggingface.t5 import T5

    def make(without=""):
        model = T5.tiny(TEXT, (3, 4, 16))
        with torch.no_grad():
            for name, parameter in model.network.named_parameters():
                parameter += torch.randn_like(parameter) * (1 if "relative" in name else 0.1)
        remove(model, parse_heads(without))
        return model

    return make


@pytest.fixture
def text():
    return TEXT


@pytest.fixture
def pairs():
    """Sources and targets of mixed lengths, for the letters."""
    draw = np.random.default_rng(0).integers
    return [
        [[*draw(4, 30, n).tolist(), 2] for n in each] for each in ((1, 9, 4, 14), (6, 2, 11, 3))
    ]
