import json

import pytest
import torch

from spareparts.heads.interface import paired
from spareparts.models.distillation import Lesson
from spareparts.models.export.engine import CTranslate2
from spareparts.models.export.exporting import export
from spareparts.models.export.portable import portable
from spareparts.models.export.shortlist import choose_shortlist
from spareparts.models.folder import open_translator


def lesson(*pairs):
    """Of a teacher that is sure of every subword."""
    words = torch.tensor([[token] for _, target in pairs for token in target], dtype=torch.int32)
    return Lesson(paired(*zip(*pairs, strict=True)), words, torch.ones(words.shape))


def shortlisted(model, ids):
    model.conventions = model.conventions.but(shortlist=ids)
    return model


def test_what_is_only_copied_is_left_out(letters):
    lessons = [lesson(([name, 5], [name, 20, 21])) for name in (7, 8, 9, 10)]
    assert choose_shortlist(portable(letters()), lessons) == (20, 21)


@pytest.mark.parametrize(("others", "length"), [([], 30), ([([5], [20, 25])], 26)])
def test_too_little_text_gives_a_long_list(letters, others, length):
    assert len(choose_shortlist(portable(letters()), [lesson(([5], [20]), *others)])) == length


def test_the_search_is_that_of_a_model_that_may_write_nothing_else(design, letters, pairs):
    listed, source = (4, 5, 6, 10, 11), pairs[0][2]
    model = shortlisted(letters(**design.fields), listed)
    tokens = model.network.tokens
    allowed = {*listed, *source, *tokens.forced, tokens.start, tokens.end, tokens.unknown}
    banned = tuple({*range(30)} - allowed | {*tokens.suppressed})
    masked = letters(**design.fields | {"tokens": tokens.but(suppressed=banned)})
    engine = CTranslate2(model)
    assert engine.search([source], 1) == masked.search([source])
    assert engine.greedy([source]) == model.search([source])


def test_a_t5_keeps_its_shortlist_and_starts_from_its_padding(t5, text, tmp_path):
    model = t5()
    shortlisted(model, range(model.network.config.vocab_size)).save(tmp_path / "t5")
    again = open_translator(tmp_path / "t5", prefix="").model
    assert again.conventions == model.conventions
    assert CTranslate2(again).translate(text, 1) == model.translate(text)
    source, engine = model.encode(["dog"]), CTranslate2(shortlisted(model, [5]))
    assert set(engine.search(source, 2)[0]) <= {5, *source[0], 0, model.unknown}


def test_an_export_has_the_shortlist_of_its_folder(letters, tmp_path, monkeypatch):
    monkeypatch.setattr("spareparts.models.export.portable.LONGEST", 8)
    letters().save(tmp_path / "plain")
    assert "shortlist" not in json.loads((tmp_path / "plain/model.json").read_text())["conventions"]
    shortlisted(letters(), [4, 5]).save(tmp_path / "listed")
    model = open_translator(tmp_path / "listed")
    model.cap = lambda length: 8
    done = export(model, "ctranslate2", tmp_path / "out", sentences=["k l"])
    assert "shortlist of 2 subwords" in str(done)
    assert "use_vmap=True" in (done.folder / "example.py").read_text()
