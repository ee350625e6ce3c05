import pytest
from pydantic import ValidationError

from spareparts.records.keys import essentials
from spareparts.records.training import Coordinated, Lstm, Train, Transformer

SIZES = {"layers": 2, "width": 32, "feed_forward": 48, "heads": 4}


def test_a_model_without_a_family_is_a_transformer(tiny):
    assert tiny.but(model=SIZES).model == Transformer(**SIZES)
    assert essentials(tiny)["model"] == {"family": "transformer", **SIZES}


@pytest.mark.parametrize(
    ("model", "label"),
    [
        (Transformer(pre_norm=False, **SIZES), "transformer 2x32"),
        (Transformer(tied="none", **SIZES), "transformer 2x32 untied"),
        (Coordinated(**SIZES), "coordinated 2x32"),
        (Coordinated(side_vectors=False, **SIZES), "coordinated 2x32 no-side-vectors"),
        (Lstm(layers=2, width=32, shared=True, aligned=True), "lstm 2x32 shared aligned"),
    ],
)
def test_every_family_is_labelled_and_read_back(tiny, model, label):
    spec = tiny.but(model=model)
    assert spec.label() == f"toy {label} seed 1"
    assert Train.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"mixed": False}, "transformer.mixed"),
        ({"family": "cnn"}, "'transformer', 'coordinated', 'lstm'"),
        ({"family": "coordinated", "heads": 5}, "5 heads do not divide"),
    ],
)
def test_a_model_that_fits_no_family_is_refused(tiny, fields, message):
    with pytest.raises(ValidationError, match=message):
        tiny.but(model=SIZES | fields)
