"""The search for the smallest or the fastest model within a budget, in a limited time.

For size there is first a path of quantised configurations, and for speed the unpruned model with a
shortlist. Then come a few rounds of distillation. A student that is safely within the budget is cut
to the next shape for the next round. One that is not keeps its shape and goes on learning, so the
time goes to the shape that decides the result.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from spareparts.data.corpus import open_corpus, resolve
from spareparts.errors import UserError
from spareparts.experiments.shrinking.configuration import SHORTLISTED, Round, Shrinking
from spareparts.experiments.shrinking.specs import (
    KeepShrunk,
    Rehearse,
    Shrink,
    Teach,
    TimeShrinking,
    TraceShrinking,
)
from spareparts.records.sample import Sample
from spareparts.records.spec import Spec
from spareparts.report import choices, speed
from spareparts.report.intervals import CONFIDENCE
from spareparts.study.needs import Needs, Records
from spareparts.study.shrinking_specs import ShrinkSpecs
from spareparts.study.timetable import FEWEST_UPDATES, REPORT, ROUNDS, START, Costs, Timetable

REHEARSED = 150
"""Sentences."""
REMAKING = 4
"""Making a configuration of the path takes about so many times as long as judging it."""


class Candidate(NamedTuple):
    """A configuration on the validation set, and the most BLEU that it may lose."""

    point: choices.Point
    worst_drop: float


@dataclass(frozen=True)
class ShrinkSearch(ShrinkSpecs):
    """Each method that takes `records` needs those of the stages before its own."""

    def stages(self) -> list[Needs]:
        """All that the choice needs, in order."""
        rounds = [partial(self._round, number) for number in range(ROUNDS)]
        return [*self.rehearsal(), self.path, self.lessons, self.shortlisted, *rounds, self.race]

    def rehearsal(self) -> list[Spec]:
        """What the timetable needs."""
        return [self.check(), Rehearse(model=self.own.model, sample=self.drawn("valid", REHEARSED))]

    def obstacle(self, records: Records) -> str | None:
        """Why CTranslate2 cannot run the model, if it cannot."""
        return records[self.rehearsal()[1]].values["obstacle"]

    def timetable(self, records: Records) -> Timetable:
        if self._for_speed and (obstacle := self.obstacle(records)):
            raise UserError(f"The objective speed is measured in CTranslate2. {obstacle}")
        return Timetable.of(self._costs(records), self.p.max_minutes, self.p.distil_updates)

    def path(self, records: Records) -> list[TraceShrinking]:
        """For size, the path of quantised configurations."""
        seconds = self.timetable(records).path
        return [self.search().but(seconds=seconds)] if seconds else []

    def lessons(self, records: Records) -> list[Teach]:
        """The lessons, if there are to be students."""
        if not (self.text and (count := self.timetable(records).lessons)):
            return []
        size = math.ceil(count * records[self.rehearsal()[1]].values["sentences"])
        return [self.teach(self.drawn(self.text.split, size, self.text.corpus))]

    def shortlisted(self, records: Records) -> list[Shrink]:
        """For speed, the unpruned model with its shortlist, on the validation set."""
        lessons = self.lessons(records) if self._for_speed else []
        return [self.measured("valid", [SHORTLISTED], each) for each in lessons]

    def students(self, records: Records, rounds: int = ROUNDS) -> list[Shrink]:
        """The student of each of the first rounds, on the validation set."""
        timetable, lessons = self.timetable(records), self._lessons(records)
        ladder = list(getattr(self.p.students, self.p.objective))
        finish = SHORTLISTED if self._for_speed else Shrinking(bits=self.p.students.bits)
        spent: list[Spec] = [*self.path(records), *self.lessons(records)]
        found, made, update = list[Shrink](), list[Round](), None
        for done in range(min(rounds, timetable.rounds)):
            if found:
                student = found[-1].trainings()[-1]
                spent += [student, found[-1]]
                if made[-1].updates >= FEWEST_UPDATES:
                    update = records[student].provenance.seconds / made[-1].updates
                worst = self._student(records, found[-1]).worst_drop
                if worst < choices.allowed(records[found[-1]], self.p.max_bleu_drop):
                    del ladder[0]
            updates = timetable.next_updates(done, _seconds(records, spent), update)
            if not (ladder and updates):
                break
            made.append(Round(cut=ladder[0], updates=updates))
            found.append(self.measured("valid", [finish.but(rounds=made)], lessons))
        return found

    def candidates(self, records: Records) -> dict[Shrinking, Candidate]:
        """Every configuration that was judged."""
        specs = *self.shortlisted(records), *self.students(records)
        found = [self._student(records, spec) for spec in specs]
        for path in map(records.__getitem__, self.path(records)):
            points = choices.points(path)
            found[:0] = map(Candidate, points.values(), choices.worst_drops(path).values())
        return {each.point.configuration: each for each in found}

    def safe(self, records: Records, margin: float = 0) -> list[Shrinking]:
        """Those that are shown to be within the budget, less this margin."""
        most = choices.allowed(records[self.check()], self.p.max_bleu_drop - margin)
        return [form for form, each in self.candidates(records).items() if each.worst_drop < most]

    def race(self, records: Records) -> list[TimeShrinking]:
        """For speed, the safe candidates beside the untouched model, all in CTranslate2 int8."""
        safe = self.safe(records) if self._for_speed else []
        return [self.timed("valid", safe, self._lessons(records), peer=True)] if safe else []

    def choose(self, records: Records) -> Shrinking:
        """The smallest or the fastest of the safe configurations, or else the `plain` one."""
        safe = self.safe(records, self.p.safety_margin)
        if not self._for_speed:
            found = self.candidates(records)
            return min(safe, key=lambda form: found[form].point.bytes, default=self.plain)
        gains = {self.plain: 0.0}
        for race in map(records.__getitem__, self.race(records)):
            gains |= {form: speed.gain(race, form.label()).value for form in safe}
        return max(gains, key=gains.__getitem__)

    def keep(self, records: Records) -> KeepShrunk:
        """The choice, on the test set."""
        return self.kept(self.choose(records), self._lessons(records))

    def comparison(self, records: Records) -> TimeShrinking:
        """The choice in each runtime, beside the untouched model in each."""
        chosen, peer = self.choose(records), not self.obstacle(records)
        forms = [Shrinking(), chosen.but(int8=False, shortlist=False)]
        forms += [chosen.but(int8=True)] * (peer and chosen != self.plain)
        return self.timed("test", forms, self._lessons(records), peer=peer)

    @property
    def plain(self) -> Shrinking:
        """The model with nothing cut out: in float16, or for speed in CTranslate2 int8."""
        return Shrinking(int8=self._for_speed)

    @cached_property
    def text(self) -> Sample | None:
        """All the source text that students may learn from."""
        if not self.p.source_text:
            return Sample(corpus=self.own.corpus, split="train") if self.has_train else None
        corpus, source = open_corpus(resolve(self.p.source_text)), open_corpus(self.own.corpus)
        corpus.fingerprint("train")  # names the split if it is missing
        if corpus.kind == "parallel" and corpus.languages[0] != source.languages[0]:
            raise UserError(
                f"The sources of source_text are in {corpus.languages[0]}, and the model "
                f"translates from {source.languages[0]}."
            )
        return Sample(corpus=corpus.name, split="train")

    @property
    def _for_speed(self) -> bool:
        return self.p.objective == "speed"

    def _lessons(self, records: Records) -> Teach | None:
        return next(iter(self.lessons(records)), None)

    def _round(self, number: int, records: Records) -> list[Shrink]:
        return self.students(records, number + 1)[number:]

    def _student(self, records: Records, spec: Shrink) -> Candidate:
        """Each round has two outcomes, so r rounds could have made 2^r - 1 different students.

        The risk is shared among all of those, and for speed the unpruned model with a shortlist.
        For size, the path has taken half of it.
        """
        risk = (1 - CONFIDENCE) / (1 if self._for_speed else 2)
        possible = 2 ** self.timetable(records).rounds - 1 + self._for_speed
        record = records[spec]
        return Candidate(choices.only(record), choices.worst_drop(record, risk / possible))

    def _costs(self, records: Records) -> Costs:
        (check, rehearsal), p = map(records.__getitem__, self.rehearsal()), self.p
        judging, pairs = check.provenance.seconds, open_corpus(self.own.corpus).rough_size("test")
        sentence, tested = judging / check.values["items"], min(pairs, p.sentences or pairs)
        timing = START + sentence * min(pairs, p.timed_sentences) * p.repeats * 4
        remaking = 0 if self._for_speed or not self.has_train else REMAKING * judging
        ending = 2 * (START + remaking) + 3 * sentence * tested + timing * (1 + self._for_speed)
        if self._for_speed and self.text and p.distil_updates:  # the shortlist
            ending += START + 2 * judging
        distilling = rehearsal.values.get("seconds", {})
        ending += 2 * p.finetune_updates * distilling.get("update", 0)
        ending += REPORT * max(1, judging / max(1, check.provenance.cpu_seconds))
        text = open_corpus(self.text.corpus).rough_size("train") if self.text else 0
        return Costs(
            spent=_seconds(records, self.rehearsal()),
            judging=judging,
            ending=ending,
            path=0 if self._for_speed else START + 3 * judging + remaking,
            distilling=distilling if text and getattr(p.students, p.objective) else {},
            lessons=text / rehearsal.values.get("sentences", 1),
        )


def _seconds(records: Records, specs: list[Spec]) -> float:
    return sum(START + records[spec].provenance.seconds for spec in specs)
