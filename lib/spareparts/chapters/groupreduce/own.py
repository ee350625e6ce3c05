"""A reader's own model and corpus as the chapter's subject: a translator, or a language model."""

from typing import Any

from spareparts.chapters.groupreduce.specs import ReadText
from spareparts.chapters.groupreduce.study import ALONE, QUANTISED
from spareparts.chapters.groupreduce.subjects import Subject
from spareparts.data.corpus import open_corpus, resolve
from spareparts.errors import UserError
from spareparts.experiments.pretrained import Pretrained
from spareparts.models.own import Reading
from spareparts.models.own_language import FAMILIES, PINNED, adopt_language_model
from spareparts.records.record import Record
from spareparts.report.effects import levels
from spareparts.study import first_look
from spareparts.study.chapter import Chapter
from spareparts.study.own_parameters import MOST_COUNTED, TITLE, Own, OwnParameters

METHODS = (
    "SVD",
    "pruning",
    "GroupReduce",
    "GroupReduce 8-bit",
    "per-row",
    "extended",
    "transform coding",
)
MANY_UNKNOWN, MOSTLY_UNKNOWN = 0.1, 0.6
"""Shares of a text. A model that reads it as `<unk>` after `<unk>` has a low perplexity."""


def own_language_model(p: OwnParameters) -> Own | None:
    """The reader's model and corpus, if that model is a language model."""
    if not p.corpus:
        return None
    if found := p.model and adopt_language_model(p.model):
        if p.reading != Reading():
            raise UserError("A language model reads its text as it is, so leave out `reading`.")
        return Own(Pretrained(family=found.family, name=found.name), resolve(p.corpus, p.languages))
    return None


def refuse_running_text(p: OwnParameters) -> None:
    """For a run that has no language model, and whose corpus no translator could be given."""
    try:
        kind = open_corpus(resolve(p.corpus or "", p.languages)).kind
    except UserError:  # the translator's own message stands
        return
    if kind == "text":
        raise UserError(
            f"{p.corpus} is running text, so `model` must be a language model: a released one such "
            f"as ptb-lstm, {', '.join(PINNED)}, or a folder that holds one of ours or one of "
            f"transformers' ({', '.join(FAMILIES)})."
        )


def is_language_model(model: object) -> bool:
    """Whether a model that is not trained here predicts running text."""
    return isinstance(model, Pretrained) and model.family in ("lstm", *FAMILIES.values())


def own_subject(own: Own) -> Subject:
    """Words are counted in train, or in valid where there is no train."""
    corpus = open_corpus(own.corpus)
    subject = Subject(
        title=TITLE,
        model=own.model,
        test=own.sample("test"),
        counted=(own.sample(corpus.calibration_split, MOST_COUNTED),),
        states=own.sample(corpus.calibration_split),
        held_out=own.sample("valid" if "valid" in corpus.splits else "train"),
        methods=METHODS,
    )
    inspected = {"GroupReduce": ALONE, "per-row": ALONE, "transform coding": QUANTISED}
    words = {"ablation": "ladder", "inspected": inspected}
    return subject.but(**words) if is_language_model(own.model) else subject


def look_first(chapter: Chapter[Any], own: Own | None) -> None:
    """Have the chapter begin with a quick check of a reader's model, if it was given one."""
    if own and is_language_model(own.model):
        sample = own_subject(own).held_out
        check = ReadText(model=own.model, sample=own.sample(sample.split, first_look.SENTENCES))
        chapter.tell(check, lambda records: first_reading(records[check]), first=True)
    else:
        first_look.look_first(chapter, own)


def first_reading(check: Record) -> str:
    """How a language model does on some held-out lines. It must know much of their text."""
    unknown = check.values["unknown"]
    said = (
        f"The model has a perplexity of {levels(check)[0, 0]:,.1f} on {check.values['items']:,} "
        f"held-out lines. It reads {unknown:.1%} of their tokens as <unk>."
    )
    advice = "A word-level model needs text that is cased and tokenised like its training text."
    if unknown > MOSTLY_UNKNOWN:
        raise UserError(f"{said}\nIts perplexity says little, so the run stops here. {advice}")
    return f"{said}\n{advice}" if unknown > MANY_UNKNOWN else said
