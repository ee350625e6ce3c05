"""Our baselines beside the scores that others have published on the same text."""

from collections.abc import Iterable
from typing import NamedTuple

from spareparts.chapters.baselines.report import interval
from spareparts.experiments.scoring import Translate
from spareparts.records.record import Record
from spareparts.report.tables import Row
from spareparts.study.catalogue import Reported
from spareparts.study.training_parameters import Run


class Rival(NamedTuple):
    """Someone else's system and its score, and the spec that scores our baseline likewise."""

    subject: str
    system: str
    reported: Reported
    ours: Translate

    def row(self, ours: Record) -> Row:
        return {
            "subject": self.subject,
            "system": self.system,
            "its BLEU": f"{self.reported.bleu:g}",
            "ours": interval("BLEU", ours),
            "its scoring": self.reported.protocol,
            "from": self.reported.source,
        }


def rivals_of(runs: Iterable[Run]) -> list[Rival]:
    return [
        Rival(run.baseline.title, system, reported, run.test.but(bleu_tokeniser=reported.tokeniser))
        for run in runs
        for system, reported in run.baseline.rivals
    ]
