"""The compressed layers, inside our Transformer and inside other libraries' models."""

import copy
from argparse import Namespace

import pytest
import torch
from torch import nn

from spareparts.errors import UserError
from spareparts.groupreduce import GroupReduce, Pruning, Quantisation, Svd
from spareparts.groupreduce.compression import compress, score
from spareparts.groupreduce.layers import CompressedLayer
from spareparts.groupreduce.saving import load, save
from spareparts.groupreduce.sources import Source
from spareparts.groupreduce.surgery import applied, apply, matrix_of, second_moment, tables_of
from spareparts.models.network.packing import Batch

METHOD = GroupReduce(blocks=3, bits=6)
IDS = torch.tensor([[7, 100, 31, 8, 2], [119, 4, 9, 64, 2]])
BATCH = Batch.from_padded(IDS)
BART = {"scale_embedding": True, "decoder_layers": 1, "decoder_attention_heads": 2}
BART |= {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16}


def compressed_and_rebuilt(model, names, counts, method=METHOD):
    """Compress the model, and return a plain copy that holds the tables' matrices."""
    plain = copy.deepcopy(model)
    for name, table in compress(model, dict.fromkeys(names, counts), method, rate=7).items():
        plain.get_submodule(name).weight.data.copy_(table.matrix())
    return plain


@pytest.mark.parametrize("method", [METHOD, Svd(), Pruning(), Quantisation(per="matrix")])
@pytest.mark.parametrize(
    ("tied", "names"),
    [
        ("all", ["decoder.output_projection"]),
        ("decoder", ["encoder.embed_tokens", "decoder.embed_tokens"]),
        ("none", ["encoder.embed_tokens", "decoder.embed_tokens", "decoder.output_projection"]),
    ],
)
def test_our_transformer_computes_what_the_tables_stand_for(
    transformer, counts, method, tied, names
):
    model = transformer(tied)
    plain = compressed_and_rebuilt(model, names, counts, method)
    torch.testing.assert_close(model(BATCH, BATCH), plain(BATCH, BATCH))
    torch.testing.assert_close(*(m.step(IDS[:, 0], m.start(BATCH)) for m in (model, plain)))
    torch.testing.assert_close(model.output.weight, plain.output.weight.data)
    assert len(tables_of(model)) == len(names)
    assert not any(len(parameter) == 120 for parameter in model.parameters())


def test_the_matrix_is_never_rebuilt(source):
    model = nn.Sequential(nn.Embedding(400, 24), nn.Linear(24, 400))
    table = score(source, GroupReduce()).select(rate=4)
    apply(model, {"0": table, "1": table})
    assert sum(buffer.numel() for buffer in model[1].buffers()) == table.parameters + 400
    with torch.profiler.profile(record_shapes=True, acc_events=True) as profile:
        model(IDS)
    shapes = [shape for event in profile.events() for shape in event.input_shapes]
    assert [10, 400] in shapes and [400, 24] not in shapes and [24, 400] not in shapes


@pytest.mark.parametrize("arch", ["transformer", "lstm"])
def test_stock_fairseq_translates_with_a_tied_table(counts, arch):
    from fairseq.data import Dictionary
    from fairseq.models import ARCH_CONFIG_REGISTRY, ARCH_MODEL_REGISTRY
    from fairseq.sequence_generator import SequenceGenerator

    words = Dictionary()
    for n in range(116):
        words.add_symbol(str(n))
    sizes = {"embed_dim": 16, "out_embed_dim": 16, "ffn_embed_dim": 16, "layers": 1}
    args = Namespace(
        **{f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()},
        share_all_embeddings=True,
        criterion="cross_entropy",
    )
    ARCH_CONFIG_REGISTRY[arch](args)
    torch.manual_seed(0)
    task = Namespace(source_dictionary=words, target_dictionary=words)
    model = ARCH_MODEL_REGISTRY[arch].build_model(args, task).eval()
    plain = compressed_and_rebuilt(model, ["encoder.embed_tokens"], counts)
    sample = {"net_input": {"src_tokens": IDS, "src_lengths": torch.tensor([5, 5])}}
    ours, theirs = (
        SequenceGenerator([m], words, beam_size=2, max_len_b=4).generate([m], sample)[0][0]
        for m in (model, plain)
    )
    assert ours["tokens"].equal(theirs["tokens"])
    torch.testing.assert_close(ours["positional_scores"], theirs["positional_scores"])
    assert list(tables_of(model)) == ["encoder.embed_tokens"]
    model.load_state_dict(model.state_dict())


@pytest.mark.parametrize(
    ("family", "auto", "name", "fields"),
    [
        ("gpt2", "CausalLM", "lm_head", {"bos_token_id": 0, "eos_token_id": 0}),
        ("t5", "Seq2SeqLM", "shared", {"num_decoder_layers": 1, "decoder_start_token_id": 0}),
        ("bart", "Seq2SeqLM", "model.shared", BART),
        ("bert", "MaskedLM", "cls.predictions.decoder", {"intermediate_size": 16}),
    ],
)
def test_hugging_face_models_run_and_reload(counts, tmp_path, family, auto, name, fields):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(family, vocab_size=120, **sizes, **fields)
    torch.manual_seed(0)
    model, fresh = (
        getattr(transformers, f"AutoModelFor{auto}").from_config(config).eval() for _ in range(2)
    )
    plain = compressed_and_rebuilt(model, [name], counts)
    save(model, tmp_path / "model")
    load(fresh, tmp_path / "model")
    ours, reloaded, theirs = (m(IDS, labels=IDS).logits for m in (model, fresh, plain))
    torch.testing.assert_close(ours, theirs)
    assert ours.equal(reloaded)
    assert fresh.get_input_embeddings().factors is fresh.get_output_embeddings().factors
    if model.can_generate():
        assert model.generate(IDS, max_new_tokens=3).equal(plain.generate(IDS, max_new_tokens=3))


def test_tables_stay_frozen_while_the_rest_retrains(counts):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(120, 16), nn.Linear(16, 16), nn.Linear(16, 120))
    tables = compress(model, {"0": counts, "2": counts}, METHOD, rate=7)
    assert [name for name, _ in model.named_parameters()] == ["1.weight", "1.bias", "2.bias"]
    optimiser, losses = torch.optim.SGD(model.parameters(), lr=1.0, weight_decay=0.01), []
    for _ in range(20):
        loss = nn.functional.cross_entropy(model(IDS[0]), IDS[1])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 2 and model[1].weight.grad.any()
    for name, table in tables.items():
        torch.testing.assert_close(matrix_of(model, name), table.matrix())


def test_a_state_dict_carries_the_tables_and_a_cast_does_not_change_them(transformer, counts):
    model, other = transformer(), transformer(seed=1).double()
    tables = compress(model, {"encoder.embed_tokens": counts}, METHOD, rate=7)
    compress(other, {"encoder.embed_tokens": None}, Svd(), rate=2)
    other.load_state_dict(model.state_dict())
    assert other.output.weight.dtype == torch.double
    assert other.float()(BATCH, BATCH).equal(model(BATCH, BATCH))
    assert tables_of(other.half()) == tables


def test_applied_restores_the_model_whatever_happens(transformer):
    model = transformer()
    before = model(BATCH, BATCH)
    table = score(Source(model.output.weight), Svd()).select(rate=4)
    with pytest.raises(ZeroDivisionError), applied(model, {"encoder.embed_tokens": table}):
        assert not torch.allclose(model(BATCH, BATCH), before)
        raise ZeroDivisionError
    assert model(BATCH, BATCH).equal(before)
    assert model.output.weight is model.encoder.embed_tokens.weight


def test_the_second_moment_is_that_of_the_states_read(transformer):
    model = transformer()
    states = model.force(BATCH.shifted(), model.start(BATCH))
    moment = second_moment(model, "decoder.output_projection", lambda: model(BATCH, BATCH))
    torch.testing.assert_close(moment.float(), states.T @ states / 10)
    with pytest.raises(UserError, match="never called"):
        second_moment(model, "decoder.output_projection", lambda: None)
    with pytest.raises(UserError, match="is an embedding"):
        second_moment(model, "decoder.embed_tokens", lambda: None)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["encoder.embed"], "no layer 'encoder.embed'.*encoder.embed_tokens"),
        (["encoder.layer_norm"], "is a LayerNorm"),
        (["encoder.embed_tokens", "decoder.output_projection"], "name only one"),
        (["encoder.embed_tokens", "encoder.layers.0.fc1"], r"is \(24, 16\), but"),
    ],
)
def test_a_table_that_cannot_be_applied_changes_nothing(transformer, names, cause):
    model = transformer()
    table = score(Source(model.output.weight), Svd()).select(rate=4)
    with pytest.raises(UserError, match=cause):
        apply(model, dict.fromkeys(names, table))
    assert not any(isinstance(module, CompressedLayer) for module in model.modules())


def tied_to(forward):
    own = type("Own", (nn.Embedding,), {"forward": forward})
    model = nn.Sequential(own(120, 16), nn.Linear(16, 120))
    model[1].weight = model[0].weight
    return model


def test_an_embeddings_scale_is_kept_through_two_compressions_and_stays_out_of_the_softmax():
    model = tied_to(lambda self, ids: 3**0.5 * self.weight[ids])
    for rate in (2, 4):
        matrix = compress(model, {"1": None}, Svd(), rate=rate)["1"].matrix()
        torch.testing.assert_close(model[0](IDS), 3**0.5 * matrix[IDS])
        torch.testing.assert_close(model[1].weight, matrix)


@pytest.mark.parametrize(
    "forward",
    [
        lambda self, ids: self.weight[ids] + 1,
        lambda self, ids: self.weight[ids].tanh(),
        lambda self, ids: self.weight[torch.arange(ids.size(1))].expand(len(ids), -1, -1),
        lambda self, ids, offset: self.weight[ids + offset],
    ],
)
def test_a_layer_that_does_more_than_scale_its_matrix_is_refused(forward):
    with pytest.raises(UserError, match="0 is a Own"):
        compress(tied_to(forward), {"1": None}, Svd(), rate=2)
