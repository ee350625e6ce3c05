"""How a reader's minutes are shared out among the steps of shrinking. Times are in seconds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from spareparts.errors import UserError

MINUTES = 15
"""The limit, if none is given and the model is small enough."""
ROUNDS = 3
START, REPORT = 6.0, 45.0
"""What a job takes before its own clock starts, and the report on a core that is not shared."""
USED = 0.9
"""The share of the limit that is planned for. The rest is for what takes longer than it did."""
PATH_SHARE = 0.35
"""Of the time that is left to search in, for the path of the search for size."""
FEWEST_UPDATES = 50
PASSES, MOST_PASSES = 3, 30
"""Over the lessons: as many as are planned, and the most, where there is little text."""


@dataclass(frozen=True)
class Costs:
    """What the steps take on this machine.

    Attributes:
        spent: all that came before the plan.
        judging: translating and scoring the validation sample once.
        ending: all that follows the search, with the report.
        path: the shortest path of the search for size; 0 if there is to be none.
        distilling: the seconds of a `lesson`, an `update` and a `cut`; none for no students.
        lessons: how many all the source text would make.
    """

    spent: float
    judging: float
    ending: float
    path: float
    distilling: Mapping[str, float]
    lessons: float

    @property
    def least(self) -> float:
        """The shortest run that there can be."""
        return self.spent + self.path + self.ending

    @property
    def round(self) -> float:
        """A round of no updates: a cut, and the judging of the student beside its teacher."""
        return self.distilling["cut"] + 2 * (self.judging + START)


@dataclass(frozen=True)
class Timetable:
    """The plan: the path's seconds, the lessons to make, and the rounds with their updates."""

    costs: Costs
    limit: float
    path: int
    lessons: int = 0
    rounds: int = 0
    updates: int = 0
    most_updates: int = 0

    @classmethod
    def of(cls, costs: Costs, minutes: float | None, most_updates: int) -> "Timetable":
        """With no `minutes`, a large model gets three times what its shortest run would take."""
        limit = 60 * minutes if minutes else max(60 * MINUTES, 3 * costs.least)
        if (spare := USED * limit - costs.least) < 0:
            raise UserError(
                f"Here this model needs about {math.ceil(costs.least / USED / 60)} minutes even "
                f"without distillation, and max_minutes is {minutes:g}. Raise it, or lower "
                "search_sentences, sentences, timed_sentences or beam."
            )
        students = costs.distilling and most_updates
        path = costs.path and costs.path + spare * (PATH_SHARE if students else 1)
        for rounds in range(ROUNDS if students else 0, 0, -1):
            lesson, update = costs.distilling["lesson"], costs.distilling["update"]
            left = spare - (path - costs.path) - START - rounds * costs.round
            wanted = min(left / (update + lesson / PASSES), rounds * most_updates)
            lessons = math.ceil(min(wanted / PASSES, costs.lessons))
            most = min(most_updates, MOST_PASSES * lessons // rounds)
            updates = min(most, int((left - lessons * lesson) / update / rounds))
            if updates >= min(FEWEST_UPDATES, most_updates):
                return cls(costs, limit, math.ceil(path), lessons, rounds, updates, most)
        return cls(costs, limit, math.ceil(costs.path and costs.path + spare))

    @property
    def seconds(self) -> float:
        """The most that the whole run is expected to take."""
        costs, each = self.costs, self.costs.distilling
        total = costs.least - costs.path + self.path
        if self.rounds:
            total += START + self.lessons * each["lesson"]
            total += self.rounds * (costs.round + self.updates * each["update"])
        return total

    def next_updates(self, done: int, spent: float, update: float | None) -> int:
        """The updates of the next round, from an equal share of the time that is really left.

        Args:
            done: the rounds so far.
            spent: on the path, the lessons and those rounds.
            update: what one took in the last of them.
        """
        costs = self.costs
        left = USED * self.limit - (costs.least - costs.path) - spent
        each = update or costs.distilling["update"]
        for sharing in range(self.rounds - done, 0, -1):
            updates = min(self.most_updates, int((left / sharing - costs.round) / each))
            if updates >= min(FEWEST_UPDATES, self.most_updates):
                return updates
        return 0
