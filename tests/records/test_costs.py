import pytest

from spareparts.errors import UserError
from spareparts.models.fairseq.arguments import shape_of
from spareparts.models.network.families import build
from spareparts.models.network.weights import count_parameters
from spareparts.records.costs import arithmetic, matching_depth, parameters
from spareparts.records.training import Coordinated, Lstm, Transformer

SIZES = {"width": 128, "feed_forward": 512, "heads": 8}


@pytest.mark.parametrize(
    ("layers", "model", "by", "depth"),
    [
        (3, Coordinated(layers=1, **SIZES), "parameters", 7),
        (3, Coordinated(layers=9, **SIZES), "arithmetic", 4),
        (6, Coordinated(layers=1, **SIZES), "parameters", 14),
        (3, Coordinated(layers=1, shared=False, **SIZES), "parameters", 4),
        (3, Coordinated(layers=1, mixed=False, tied="none", **SIZES), "parameters", 5),
        (1, Transformer(layers=5, **SIZES), "arithmetic", 1),
    ],
)
def test_the_depth_that_matches_a_transformer(layers, model, by, depth):
    assert matching_depth(model, Transformer(layers=layers, **SIZES), by) == depth


def test_the_depth_that_matches_an_lstm():
    plain = Lstm(layers=3, width=128)
    coordinated = plain.but(shared=True, aligned=True)
    assert matching_depth(coordinated, plain, "parameters") == 5
    assert matching_depth(coordinated, plain, "arithmetic") == 3
    with pytest.raises(UserError, match="not by 'time'"):
        matching_depth(coordinated, plain, "time")


def test_arithmetic_is_that_of_the_layers_and_the_output():
    square, output = 128**2, 128 * 4000
    assert arithmetic(Transformer(layers=3, **SIZES), 4000) == 2 * (84 * square + output)
    assert arithmetic(Coordinated(layers=4, **SIZES), 4000) == 2 * (86 * square + output)


def test_a_decoder_of_its_own_depth_is_built_and_counted(tiny):
    shallow = tiny.but(model=tiny.model.but(layers=3, decoder_layers=1))
    network = build(shape_of(shallow))
    assert [len(stack.layers) for stack in (network.encoder, network.decoder)] == [3, 1]
    assert parameters(shallow.model, tiny.subwords) == count_parameters(network)
    assert shallow.model.label() == "transformer 3+1x32"
    deep = Transformer(layers=3, decoder_layers=1, **SIZES)
    assert arithmetic(deep, 0) == 2 * (3 * 12 + 16) * 128**2
