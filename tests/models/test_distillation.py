import copy

import pytest
import torch

from spareparts.errors import UserError
from spareparts.heads import parse_heads
from spareparts.heads.slicing import remove
from spareparts.models import tuning
from spareparts.models.distillation import distil, divergence, load_lessons, save_lessons, teach
from spareparts.models.huggingface.t5 import T5
from spareparts.models.subject import TranslatorSubject


@pytest.fixture(params=["ours", "t5"])
def teacher(request, translator, toy_lines):
    return TranslatorSubject(translator) if request.param == "ours" else T5.tiny(toy_lines)


def pruned(teacher):
    student = copy.deepcopy(teacher)
    remove(student, parse_heads("enc.1.1,enc.1.2,enc.1.3,enc.1.4,cross.2.1,cross.2.2,dec.1.3"))
    return student


def gap(student, lessons):
    return sum(divergence(student.logits(each.examples), each).item() for each in lessons)


def test_logits_give_the_losses(teacher, toy_lines):
    examples = teacher.examples(toy_lines[:5], toy_lines[5:10])
    targets = torch.tensor([token for example in examples for token in example.target])
    nats = torch.nn.functional.cross_entropy(teacher.logits(examples), targets, reduction="sum")
    torch.testing.assert_close(nats, teacher.losses(examples).sum())


def test_a_student_comes_nearer_to_its_teacher_who_has_nothing_to_learn(teacher, toy_lines):
    lessons, student = teach(teacher, toy_lines[:16], tokens=256), pruned(teacher)
    assert gap(teacher, lessons) == pytest.approx(0, abs=1e-4)
    before = gap(student, lessons)
    distil(student, lessons, 16)
    assert gap(student, lessons) < 0.8 * before


def test_resumed_is_unbroken_and_the_seed_matters(teacher, toy_lines, tmp_path, monkeypatch):
    lessons = teach(teacher, toy_lines[:12], tokens=64)
    unbroken, resumed, other = (pruned(teacher) for _ in range(3))
    losses = distil(unbroken, lessons, 5)

    def stop(done, _):
        if done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(tuning, "SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        distil(pruned(teacher), lessons, 5, state=tmp_path / "state", progress=stop)
    steps = []
    again = distil(
        resumed, lessons, 5, state=tmp_path / "state", progress=lambda n, _: steps.append(n)
    )
    assert (steps, again) == ([4, 5], losses)
    assert all(map(torch.equal, resumed.network.parameters(), unbroken.network.parameters()))
    assert distil(other, lessons, 5, seed=2) != losses


def test_lessons_are_the_same_from_their_file(translator, toy_lines, tmp_path):
    lessons = teach(TranslatorSubject(translator), toy_lines[:12], tokens=64)
    save_lessons(lessons, tmp_path / "lessons")
    for read, lesson in zip(load_lessons(tmp_path / "lessons"), lessons, strict=True):
        assert read.examples == lesson.examples
        assert all(map(torch.equal, read[1:], lesson[1:]))


def test_frozen_weights_stay(translator, toy_lines):
    student = pruned(teacher := TranslatorSubject(translator))
    student.network.output.weight.requires_grad_(False)
    distil(student, teach(teacher, toy_lines[:8]), 2)
    assert torch.equal(student.network.output.weight, teacher.network.output.weight)


def test_blank_and_overlong_lines_are_left_out(translator, toy_lines):
    teacher, useless = TranslatorSubject(translator), ["", " ", " ".join(toy_lines * 9)]
    (lesson,) = teach(teacher, [*useless, toy_lines[0]])
    assert [example.source for example in lesson.examples] == teacher.encode(toy_lines[:1])
    with pytest.raises(UserError, match="nothing to distil from"):
        teach(teacher, useless)
