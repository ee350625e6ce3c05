"""The changes to the rules of our two targets, oldest first."""

from spareparts.chapters.together.report import rules, tables
from spareparts.report.claims import CHECK_ADDED, Amendment

FIRST_SUBJECT = "Multi30k"
"""The title of the model on which the target of size was first judged."""

_MOVED = Amendment(
    old="It is judged on the Multi30k model that was trained for eight epochs.",
    new="It is judged on the first subject, which is trained for longer, and whose search "
    "transform-codes the vocabulary.",
    reason="A model that has not converged may have more to spare, and transform coding "
    "has proved better than the extended GroupReduce.",
    after_results=True,
    checks=rules.checks(),
    on=[FIRST_SUBJECT],
)
_STUDENTS_TOO = Amendment(
    old="The configuration is taken from the path of heads, vocabulary and bits.",
    new="It is taken from the ladder of students for size, by the same rule.",
    reason="The search can now cut feed-forward units and decoder layers too, and distil.",
    after_results=True,
    weigh=lambda found: tables.target_margins(found[1][0], found[1][1], rules.RATE),
    checks=rules.checks(1),
)


def of_size(*, moved: bool, students: bool) -> list[Amendment]:
    """X3's, in a run that judges it on a later model than the first, or on students."""
    return [CHECK_ADDED, *[_MOVED] * moved, *[_STUDENTS_TOO] * students]


OF_SPEED = [
    Amendment(
        old="The student scores the whole vocabulary at each step.",
        new="It has the shortlist. The unpruned model, whose speed it must beat, has none.",
        reason="The output layer is half of the decoder's arithmetic, and no cut touches it.",
        after_results=False,
        weigh=lambda found: tables.speed_margins(found[1][0], found[1][1], rules.SPEED_UP),
        checks=rules.checks(1),
    )
]
"""X4's."""
