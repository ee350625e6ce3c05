import math
from dataclasses import replace

import pytest

from spareparts.report.claims import CHECK_ADDED, Amendment, Check, Claim, Evidence, Rule, no_loss
from spareparts.report.intervals import Interval

CLAIM = Claim("H4", "heads", "Heads can go.", "baseline", "20%", no_loss("BLEU"), ("heads-curve",))


def between(low, high):
    return Interval((low + high) / 2, low, high)


@pytest.mark.parametrize(
    ("rule", "low", "high", "verdict"),
    [
        (no_loss("BLEU"), -0.9, -0.2, "supported"),
        (no_loss("BLEU"), 0.5, 2.5, "supported"),
        (no_loss("BLEU"), -1.4, 0.6, "inconclusive"),  # not significant, which is not "no loss"
        (no_loss("BLEU"), -1.0, 0.0, "inconclusive"),
        (no_loss("accuracy"), -3.0, -1.1, "contradicted"),
        (no_loss("perplexity"), 1.0, 4.9, "supported"),
        (no_loss("perplexity"), 5.1, 9.0, "contradicted"),
        (Rule("gain", above=0), -0.1, 2.0, "inconclusive"),
        (Rule("gap", above=-1, below=1), -2.0, 2.0, "inconclusive"),
        (Rule("gap", above=-1, below=1), 1.5, 2.0, "contradicted"),
    ],
)
def test_verdicts(rule, low, high, verdict):
    assert rule.verdict(between(low, high)) == verdict


def test_a_judgement_has_the_fields_of_claims_json():
    entry = CLAIM.judge(Evidence(between(-0.5, 0.1), n=1000, seeds=[1, 2])).model_dump(mode="json")
    assert (
        entry.items()
        >= {
            "id": "H4",
            "claim": "Heads can go.",
            "subject": "baseline",
            "n": 1000,
            "seeds": [1, 2],
            "paper": "20%",
            "ours": -0.2,
            "interval": [-0.5, 0.1],
            "rule": "change in BLEU above −1",
            "verdict": "supported",
            "figures": ["heads-curve"],
        }.items()
    )


def test_a_claim_of_several_parts_is_as_strong_as_the_weakest():
    parts = {"a": Evidence(between(0, 1), n=50), "b": Evidence(between(-9, 1), n=50)}
    assert CLAIM.judge(parts).verdict == "inconclusive"
    judged = CLAIM.judge(parts | {"c": Evidence(between(-3, -2), n=50)})
    assert (judged.verdict, judged.summary) == ("contradicted", "−2.50 [−3.00, −2.00] (weakest: c)")


@pytest.mark.parametrize(
    ("seeds", "deviation", "exploratory"),
    [
        ([1], None, True),
        ([1], 0.5, True),
        ([1], 0.3, False),
        ([1, 2], None, False),
        ([], None, False),
    ],
)
def test_one_seed_is_exploratory_unless_far_outside_the_spread(seeds, deviation, exploratory):
    judged = CLAIM.judge(Evidence(between(0.5, 1.5), n=50, seeds=seeds, deviation=deviation))
    assert judged.outcome == "supported at this scale" + " (exploratory)" * exploratory


@pytest.mark.parametrize(
    "interval", [Interval.exact(0), between(-9, -8), Interval(*[math.nan] * 3)]
)
def test_too_few_items_give_no_verdict_whatever_the_other_parts_say(interval):
    few, size = Evidence(interval, n=29), Evidence(Interval.exact(-5), n=None)
    for judged in (CLAIM.judge(few), CLAIM.judge({"size": size, "quality": few})):
        assert (judged.verdict, judged.informative, judged.interval) == (
            "inconclusive",
            False,
            None,
        )
        assert judged.why_not == "A verdict needs 30 test items, and this has 29."
        assert judged.outcome == "inconclusive (uninformative)"


def test_thirty_items_are_enough_and_a_count_needs_none():
    for n in (30, None):
        judged = CLAIM.judge(Evidence(between(0, 1), n))
        assert (judged.verdict, judged.informative, judged.why_not) == ("supported", True, None)


def test_without_evidence_there_is_no_verdict():
    assert (CLAIM.judge(None).outcome, CLAIM.pending().outcome) == ("not tested", "pending")


def test_what_could_not_be_judged_is_refused():
    with pytest.raises(ValueError, match="needs a bound"):
        Rule("anything")
    with pytest.raises(ValueError, match="no interval"):
        Evidence(Interval(0, 1, -1), n=50)


def test_each_amendment_has_the_verdicts_before_and_after_it():
    def change(weigh, rule=None):
        return Amendment("old", "new", "why", after_results=False, weigh=weigh, rule=rule)

    def weigh(ends):
        return Evidence(between(*ends), n=100)

    history = [change(lambda _: None), change(weigh, Rule("gain", above=0))]
    claim = replace(CLAIM, amendments=history)
    judged = claim.decide(weigh, (-0.8, -0.2))
    assert judged.but(amendments=()) == CLAIM.judge(weigh((-0.8, -0.2)))
    assert [(step.old_verdict, step.new_verdict) for step in judged.amendments] == [
        ("not tested", "contradicted"),
        ("contradicted", "supported"),
    ]
    assert [step.new_verdict for step in claim.pending().amendments] == ["not tested"] * 2


def checked(reading, **changes):
    floor = Check(Rule("BLEU", above=15, format=".1f"), lambda records: records["reading"])
    claim = replace(CLAIM, checks=[floor], **changes)
    return claim.decide(lambda _: Evidence(between(-3, -2), n=100), {"reading": reading})


@pytest.mark.parametrize("reading", [16, between(15.5, 16.5), {"a": 30, "b": 16}])
def test_a_check_that_passes_leaves_the_verdict_and_shows_its_reading(reading):
    judged = checked(reading)
    assert (judged.verdict, judged.informative, judged.why_not) == ("contradicted", True, None)
    assert [(c.rule, c.value, c.passed) for c in judged.checks] == [("BLEU above 15", 16, True)]


@pytest.mark.parametrize(
    "reading",
    [0, 15, between(14, 30), math.nan, {"a": 30, "b": math.nan}, {}, Interval(20, 16, math.nan)],
)
def test_a_check_that_fails_makes_the_verdict_uninformative(reading):
    judged = checked(reading)
    assert (judged.outcome, judged.ours) == ("inconclusive (uninformative)", -2.5)
    assert judged.checks[0].passed is False


def test_a_check_that_has_nothing_to_read_says_so():
    assert checked(math.nan).why_not == "Its check needs BLEU above 15, and this has no reading."


def test_a_failed_check_says_why():
    why_not = checked({"ours": 2.4, "T5": 30}).why_not
    assert why_not == "Its check needs BLEU above 15, and this has 2.4 (weakest: ours)."


def test_a_claim_states_its_check_before_it_has_records():
    claim = replace(CLAIM, checks=[Check(Rule("BLEU", above=15), lambda _: 1 / 0)])
    for judged in (claim.pending(), claim.decide(lambda _: None, {})):
        assert [(c.rule, c.passed) for c in judged.checks] == [("BLEU above 15", None)]


def test_an_added_check_is_judged_on_the_rule_that_it_was_added_to():
    lenient = Amendment(
        "old", "new", "why", True, lambda _: Evidence(between(1, 2), n=100), Rule("gain", above=0)
    )
    for history, steps in [
        ([CHECK_ADDED], [("contradicted", "inconclusive")]),
        ([lenient, CHECK_ADDED], [("supported", "contradicted"), ("contradicted", "inconclusive")]),
        ([CHECK_ADDED, lenient], [("supported", "supported"), ("supported", "inconclusive")]),
    ]:
        judged = checked(2.4, amendments=history)
        assert [(step.old_verdict, step.new_verdict) for step in judged.amendments] == steps


@pytest.mark.parametrize(
    "interval", [Interval(-25, math.nan, math.nan), Interval.exact(math.inf), between(0, math.nan)]
)
def test_a_statistic_that_is_not_finite_gives_no_verdict(interval):
    judged = CLAIM.judge({"a": Evidence(between(0, 1), n=50), "b": Evidence(interval, n=50)})
    assert (judged.outcome, judged.ours) == ("inconclusive (uninformative)", None)
    assert "infinite or undefined" in judged.why_not


def test_an_infinite_reading_is_on_its_side_of_a_bound():
    rules = Rule("x", above=0), Rule("x", below=0)
    found = [rule.verdict(Interval.exact(x)) for rule in rules for x in (math.inf, -math.inf)]
    assert found == ["supported", "contradicted", "contradicted", "supported"]
