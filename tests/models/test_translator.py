import pytest
import torch
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from spareparts.data.corpus import open_corpus
from spareparts.errors import UserError
from spareparts.heads.gates import masked
from spareparts.heads.names import Head
from spareparts.models.export.peers import Fairseq
from spareparts.models.network.packing import Batch
from spareparts.models.network.vocabulary import Vocabulary
from spareparts.models.stock_folder import write_stock_folder
from spareparts.models.subject import TranslatorSubject
from spareparts.models.translator import batch_tokens


@pytest.fixture
def fairseq(translator, tmp_path):
    write_stock_folder(translator, tmp_path / "stock")
    return Fairseq(tmp_path / "stock", translator.device)


@pytest.mark.parametrize(("beam", "penalty"), [(1, 1.0), (2, 1.0), (5, 1.0), (4, 0.6), (5, 3.0)])
def test_translations_equal_those_of_fairseqs_generator(
    translator, fairseq, toy_lines, beam, penalty
):
    sources = translator.encode(toy_lines)
    found = translator.search(sources, beam, penalty)
    assert found == fairseq.search(sources, beam, penalty)
    assert len({len(ids) for ids in found}) > 5


def test_the_beam_and_the_penalty_matter_to_this_model(translator, toy_lines):
    settings = [(1, 1.0), (5, 1.0), (5, 3.0)]
    assert len({tuple(translator.translate(toy_lines, *each)) for each in settings}) == 3


@pytest.mark.parametrize("beam", [1, 3])
def test_a_model_that_never_ends_stops_where_fairseqs_does(translator, untrained, tmp_path, beam):
    translator.model = untrained(vocabulary=len(translator.target))
    write_stock_folder(translator, tmp_path / "stock")
    sources = [[5, 6, 7, 2], [8, 2]]
    found = translator.search(sources, beam)
    assert found == Fairseq(tmp_path / "stock", translator.device).search(sources, beam)
    assert max(map(len, found)) == 200


@pytest.mark.parametrize("kind", ["enc", "dec", "cross"])
def test_masking_a_head_equals_zeroing_it_in_fairseq(translator, fairseq, toy_lines, kind):
    sources, head = translator.encode(toy_lines), Head(kind, 1, 2)
    plain = translator.search(sources, 1)
    with masked(translator.model, [head]), fairseq.masked(head):
        assert translator.search(sources, 1) == fairseq.search(sources, 1) != plain
    assert fairseq.search(sources, 1) == plain


def test_twelve_lines_give_twelve_in_order_with_one_blank_and_one_overlong(translator, toy_lines):
    lines = toy_lines[:12]
    lines[3], lines[7] = "", " ".join(toy_lines * 2).replace(".", "")
    with pytest.warns(UserWarning, match="translated in parts"):
        together = translator.translate(lines, beam=2)
    assert len(together) == 12
    assert together[3] == ""
    assert len(together[7].split()) > 3 * max(len(line.split()) for line in together[:7])
    for n in (0, 1, 2, 4, 5, 6, 8, 9, 10, 11):
        assert translator.translate([lines[n]], beam=2) == [together[n]]
    assert not any("▁" in line for line in together)


def test_a_paragraph_goes_sentence_by_sentence_but_not_in_a_test_set(translator, toy_lines):
    paragraph = " ".join(sentences := toy_lines[:8])
    assert translator.translate([paragraph]) == [" ".join(translator.translate(sentences))]
    at_once = translator.decode(translator.search(translator.encode([paragraph]), beam=1))
    assert TranslatorSubject(translator).translate([paragraph]) == at_once


@pytest.mark.parametrize("method", ["translate", "encode"])
def test_one_string_is_not_taken_for_its_characters(translator, method):
    for model in (translator, TranslatorSubject(translator)):
        if hasattr(model, method):
            with pytest.raises(TypeError, match="a list of lines"):
                getattr(model, method)("kupi ki")


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(beam=st.integers(1, 60), penalty=st.floats(-10, 10))
@example(beam=1000, penalty=10)
def test_any_search_within_the_limits_gives_a_translation(lettered, beam, penalty):
    translations = lettered().translator.translate(["a b c", "", "d"], beam, penalty)
    assert list(map(bool, translations)) == [True, False, True]
    assert beam * batch_tokens(beam) <= 5 * batch_tokens(5)


@pytest.mark.parametrize("search", [(0, 1), (10_000, 1), (2.5, 1), (5, 1000), (5, float("nan"))])
def test_a_search_beyond_them_is_refused(translator, search):
    for method in (translator.translate, translator.search):
        with pytest.raises(UserError, match=r"must be .*from"):
            method([], *search)


@pytest.mark.parametrize(
    ("pieces", "convention", "expected"),
    [
        ("犬 D", True, [True, False]),
        ("D d", False, [False, True]),
        ("d d", False, [False, False]),
        ("D D", True, [True, True]),
    ],
)
def test_each_side_has_its_own_casing_unless_told(lettered, pieces, convention, expected):
    translator = (model := lettered()).translator
    translator.source, translator.target = (Vocabulary([piece], [1]) for piece in pieces.split())
    translator.conventions = translator.conventions.but(lowercase=convention)
    lowered = [translator.encode(["D"], side) == translator.encode(["d"], side) for side in (0, 1)]
    assert lowered == expected
    assert model.writes_lowercase == expected[1]


def test_no_lines_and_unknown_characters(translator):
    assert translator.translate([]) == []
    assert translator.translate(["日本語 <pad>"]) != [""]


def test_surprise_is_the_summed_cross_entropy_of_each_pair(translator):
    sources, targets = zip(*list(open_corpus("toy").pairs("valid"))[:20], strict=True)
    sources, targets = translator.encode(sources), translator.encode(targets, side=1)
    expected = [
        torch.nn.functional.cross_entropy(
            translator.model(Batch.of([source]), Batch.of([target])),
            torch.tensor(target),
            reduction="sum",
        ).item()
        for source, target in zip(sources, targets, strict=True)
    ]
    assert translator.surprise(sources, targets) == pytest.approx(expected, rel=1e-4)


def test_a_model_of_tokenised_lower_case_text_takes_plain_text(translator):
    translator.conventions = translator.conventions.but(tokeniser="moses", lowercase=True)
    assert translator.encode(["Kupi ki, TAKU."]) == translator.encode(
        ["kupi ki , taku ."], tokenised=True
    )


def test_a_large_vocabulary_gets_smaller_batches(lettered, monkeypatch):
    """NLLB's logits for one step of a batch of short lines would otherwise take 4 GB."""
    monkeypatch.setattr("spareparts.models.translator.BATCH_TOKENS", 16)
    translator, done = lettered().translator, []
    for usual in (30, 15):
        monkeypatch.setattr("spareparts.models.translator.BATCH_VOCABULARY", usual)
        translator.search([[4, 2]] * 8, beam=1, progress=lambda count, _: done.append(count))
    assert done == [8, 4, 8]
