"""What the configurations cost, as rows."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from spareparts.chapters.together.students import StudentStudy
from spareparts.experiments.shrinking.configuration import Shrinking
from spareparts.records.record import Record
from spareparts.report.choices import Point, judged, only, points, smallest
from spareparts.report.claims import Evidence
from spareparts.report.effects import levels
from spareparts.report.intervals import Interval, percentiles
from spareparts.report.origin import Origin
from spareparts.report.records import asked, evidence
from spareparts.report.speed import gain, ratio
from spareparts.report.tables import Row
from spareparts.study.needs import Records


def subject_row(check: Record, tested: Record) -> Row:
    return {
        "float32 (MB)": tested.values["whole_bytes"] / 1e6,
        "unknown subwords (%)": 100 * check.values["unknown"][0],
        "validation BLEU": levels(check, "BLEU")[0, 0],
        "test sentences": tested.values["items"],
        "test BLEU": percentiles(levels(tested, "BLEU")[0]),
    }


def size_row(point: Point) -> Row:
    return {"form": point.configuration.label(), "MB": point.bytes / 1e6, "× smaller": point.rate}


def combination_column(record: Record) -> dict[str, Interval]:
    return {
        configuration.label(): point.interval for configuration, point in points(record).items()
    }


def additivity_rows(record: Record) -> Iterator[Row]:
    """Each combination's rise in loss, and by how much it exceeds the sum of its parts'."""
    found = points(record)
    for configuration, point in found.items():
        parts = [found.get(configuration.only(way)) for way in configuration.ways()]
        if len(parts) > 1:
            # Each part is stored in float16 as well, and the combination only once.
            spare = (len(parts) - 1) * found[Shrinking()].loss_change
            summed = np.sum([part.loss_change for part in parts if part], axis=0) - spare
            yield {
                "form": configuration.label(),
                "together": point.loss_change[0],
                "summed": summed[0],
                "excess": percentiles(point.loss_change - summed),
            }


def chosen_row(search: Record, kept: Record, max_drop: float) -> Row:
    tested = only(kept)
    return size_row(tested) | {
        "on validation": points(search)[tested.configuration].interval,
        "on test": tested.interval,
        "budget": judged(tested, max_drop),
    }


def corrected_choices(searches: Mapping[str, Sequence[Record]], max_drop: float) -> str:
    """Where the corrected rule, on each subject's search, differs from the tested choice."""
    others = [
        f"{title}: {choice.label()}, {points(search)[choice].rate:.1f}× smaller."
        for title, (search, tested) in searches.items()
        if (choice := smallest(search, max_drop)) != only(tested).configuration
    ]
    if not others:
        return "The corrected rule makes the same choices."
    lead = "The corrected rule makes these other choices, which were not measured on the test set."
    return " ".join([lead, *others])


def scratch_rows(
    aimed: Sequence[Record], narrower: Mapping[int, Sequence[Record]]
) -> Iterator[Row]:
    """Each model, given as its test and its timing, against the usual one, uncompressed."""
    usual = aimed[0]
    base, width = levels(usual, "BLEU")[0], asked(usual).model.model.width
    for each, (tested, timing) in [(width, aimed), *narrower.items()]:
        for configuration, point in points(tested).items():
            yield {
                "width": each,
                **size_row(point),
                "× smaller": usual.values["whole_bytes"] / point.bytes,
                "change in BLEU": percentiles(point.bleu - base),
                "speed (%)": gain(timing, configuration.label()),
            }


def target_row(aimed: Record, timing: Record) -> Row:
    point = only(aimed)
    return size_row(point) | {
        "change in BLEU": point.interval,
        "speed (%)": gain(timing, point.configuration.label()),
        "length (%)": _lengthening(timing, point.configuration),
    }


def target_margins(aimed: Record, timing: Record, rate: float) -> dict[str, Evidence]:
    """By how much each part of the target is met, in its own unit."""
    point = only(aimed)
    quality = evidence(point.change + 1, [aimed])
    return {
        "size, in ×": Evidence(Interval.exact(point.rate - rate), quality.n),
        "BLEU, in points": quality,
        "speed, in %": Evidence(gain(timing, point.configuration.label()), timing.values["items"]),
    }


def speed_margins(aimed: Record, timing: Record, times: float) -> dict[str, Evidence]:
    """The same for the target of speed, whose timing is beside the unpruned model in int8."""
    point = only(aimed)
    found = ratio(timing, point.configuration.label())
    margin = Interval(found.value - times, found.low - times, found.high - times, found.detectable)
    return {
        "BLEU, in points": evidence(point.change + 1, [aimed]),
        "speed, in ×": Evidence(margin, timing.values["items"]),
    }


def student_rows(models: Mapping[str, Sequence[Record]]) -> Iterator[Row]:
    """Each configuration in CTranslate2 int8, of the subject and then of each named control."""
    base = levels(models[""][0], "BLEU")[0]
    for name, (tested, timing) in models.items():
        found = points(tested)
        for form in (form for form in found if not form.shortlist):
            listed = form.but(shortlist=True)
            label = form.but(int8=False).label().replace("float16", "unpruned")
            yield {
                "form": f"{name}, from scratch" if name else label,
                "MB": found[form].bytes / 1e6,
                "change in BLEU": percentiles(found[form].bleu - base),
                "× as fast": ratio(timing, form.label()),
                "with shortlist: change": percentiles(found[listed].bleu - base),
                "with shortlist: ×": ratio(timing, listed.label()),
                "length (%)": _lengthening(timing, listed),
            }


def training_costs(subjects: Mapping[str, StudentStudy], records: Records) -> str:
    """What the students for speed and each control took to train, where all are stored."""
    sentences = []
    for title, study in subjects.items():
        last = study.lessons.student(study.fast()[-1].rounds)
        made = [each for each in (*last.trainings(), last) if each != study.own.model]
        groups = {"lessons and students": made} | {n: [t] for n, t in study.controls().items()}
        if all(spec in records for specs in groups.values() for spec in specs):
            spent = (
                f"{name}, {Origin(tuple(records[spec] for spec in specs), False, False).cost()}"
                for name, specs in groups.items()
            )
            sentences.append(f"For {title}: {'; '.join(spent)}.")
    return " ".join(sentences)


def _lengthening(timing: Record, configuration: Shrinking) -> float:
    """By how many percent its translations are longer than the reference model's."""
    subwords = timing.values["subwords"]
    return 100 * (subwords[configuration.label()] / max(1, subwords["whole"]) - 1)
