"""The Sphinx extension that puts claims, their verdicts and their amendments on the pages."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.docutils import SphinxDirective

from spareparts.report.claims import CHECK_ADDED
from spareparts.report.exhibits import OUTPUT, PUBLISHED, Output
from spareparts.report.judgements import Amended, Checked, Judgement, in_order
from spareparts.report.markup import Content, box, link, listed, number_text, paragraph, table

AMENDMENTS = "book/amendments"


class ClaimDirective(SphinxDirective):
    """`{claim} ID`: one claim with its rule, its evidence and its verdict."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        (id,) = self.arguments
        (claim,) = [claim for claim in _claims(self.env.srcdir) if claim.id == id]
        facts = {
            "Subject": claim.subject,
            "Rule": claim.rule,
            "The paper": claim.paper,
            "Ours": claim.summary,
            "Check": "; ".join(map(_check, claim.checks)),
            "Uninformative": None if claim.summary else claim.why_not,
            "As published": _published_claims(self.env.srcdir).get(id, ""),
            "Test items": f"{claim.n:,}" if claim.n else "",
            "Seeds": ", ".join(map(str, claim.seeds)),
            "Smallest detectable effect": f"{claim.detectable:.2g}" if claim.detectable else "",
        }
        shown = listed(link(self.env, id, id) for id in claim.figures)
        stated = box(
            paragraph(
                nodes.strong("", f"{claim.id}. {claim.claim}"),
                " ",
                _verdict(claim),
                *_amended(self.env, claim),
            ),
            paragraph(" · ".join(f"{name}: {fact}" for name, fact in facts.items() if fact)),
            *([paragraph("See ", *shown, ".")] if shown else []),
            style="claim",
        )
        self.options["name"] = f"claim-{id}"
        self.add_name(stated)
        return [stated]


class VerdictsDirective(SphinxDirective):
    """`{verdicts} [CHAPTER]`: the table of one chapter's claims, or of the whole book's."""

    optional_arguments = 1

    def run(self) -> list[nodes.Node]:
        claims, published = _claims(self.env.srcdir), _published_claims(self.env.srcdir)
        claims = [claim for claim in claims if self.arguments in ([], [claim.chapter])]
        if all(claim.outcome == "not tested" for claim in claims):
            return [paragraph("No claim is judged here.", style="pending")]
        rows: list[list[Content]] = [
            [
                paragraph(link(self.env, f"claim-{claim.id}", claim.id), f" {claim.claim}"),
                paragraph(_verdict(claim), *_amended(self.env, claim)),
                claim.subject,
                claim.paper,
                _ours(claim, published.get(claim.id)),
            ]
            for claim in claims
        ]
        header = ["Claim", "Verdict", "Subject", "The paper", "Ours [95% interval]"]
        return [box(table(header, rows, [False] * len(header)), style="verdicts")]


class AmendmentsDirective(SphinxDirective):
    """`{amendments}`: the table of every change to a rule, with the verdicts before and after.

    The claims that gained a check share its words, in the last row.
    """

    def run(self) -> list[nodes.Node]:
        rows, checked = [], []
        for claim in _claims(self.env.srcdir):
            for change in claim.amendments:
                if change.new_rule == CHECK_ADDED.new:
                    checked.append((claim, change))
                else:
                    rows.append([self._words([claim], change), _before_and_after(change)])
        if checked:
            words = self._words([claim for claim, _ in checked], checked[0][1])
            rows.append([words, box(*(_in_short(*each) for each in checked), style="change")])
        if not rows:
            return [paragraph("No claim of this run has been amended.", style="pending")]
        return [box(table(["Change", "Verdict"], rows, [False] * 2), style="amendments")]

    def _words(self, claims: Sequence[Judgement], change: Amended) -> nodes.container:
        """What changed and why. A claim's first amendment is where its links lead."""
        names = listed(link(self.env, f"claim-{claim.id}", claim.id) for claim in claims)
        about = f" {claims[0].claim}" if len(claims) == 1 else ""
        words = box(
            paragraph(nodes.strong("", "", *names, nodes.Text(about))),
            _line("Old rule:", change.old_rule),
            _line("New rule:", change.new_rule),
            _line("Reason:", change.reason),
            _line("A published result came first:", "yes." if change.after_results else "no."),
            style="change",
        )
        for claim in claims:
            if not self.state.document.has_name(name := f"amendment-{claim.id}".lower()):
                words.insert(0, target := nodes.target())
                self.options["name"] = name
                self.add_name(target)
        return words


def _line(label: str, *content: Content) -> nodes.paragraph:
    return paragraph(nodes.emphasis("", label), " ", *content)


def _before_and_after(change: Amended) -> nodes.container:
    return box(
        _line("Old:", _badge(change.old_verdict, change.old_verdict)),
        number_text(change.old_summary),
        _line("New:", _badge(change.new_verdict, change.new_verdict)),
        number_text(change.new_summary),
        style="change",
    )


def _in_short(claim: Judgement, change: Amended) -> nodes.paragraph:
    old, new = (_badge(verdict, verdict) for verdict in (change.old_verdict, change.new_verdict))
    same = change.old_verdict == change.new_verdict
    return _line(f"{claim.id}:", *(["stayed ", old] if same else ["from ", old, " to ", new]))


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_directive("claim", ClaimDirective)
    app.add_directive("amendments", AmendmentsDirective)
    app.add_directive("verdicts", VerdictsDirective)
    return {"parallel_read_safe": True}


def _claims(stage: Path) -> list[Judgement]:
    return in_order(Output(Path(stage, OUTPUT)).claims())


@cache
def _published_claims(stage: Path) -> dict[str, str]:
    judged = Output(Path(stage, PUBLISHED)).judgements().values()
    return {claim.id: f"{claim.summary}, {claim.outcome}" for claim in judged if claim.summary}


def _ours(claim: Judgement, published: str | None) -> nodes.container:
    notes = [f"Rule: {claim.rule}", *(f"Check: {_check(check)}" for check in claim.checks)]
    notes += [f"As published: {published}"] if published else []
    under = (paragraph(note, style="small-print") for note in notes)
    return box(number_text(claim.summary or claim.why_not or "–"), *under, style="ours")


def _check(check: Checked) -> str:
    if check.passed is None:
        return check.rule
    return f"{check.rule}, {'passed' if check.passed else 'failed'} with {check.summary}"


def _verdict(claim: Judgement) -> nodes.inline:
    return _badge(claim.verdict, claim.outcome)


def _badge(verdict: str, text: str) -> nodes.inline:
    return nodes.inline("", text, classes=["verdict", verdict.replace(" ", "-")])


def _amended(env: BuildEnvironment, claim: Judgement) -> list[Content]:
    """A link to the claim's amendments, if it has any and the site has their page."""
    if not claim.amendments or AMENDMENTS not in env.found_docs:
        return []
    changed = any(
        each.old_verdict != claim.verdict for each in claim.amendments if each.old_summary
    )
    words = "rule amended" + ", which changed the verdict" * changed
    return [" ", link(env, f"amendment-{claim.id}", f"({words})")]
