"""The Sphinx extension that puts exhibits and verdicts on the site's pages.

Whatever comes from a record or a parameter becomes a text node, and is never parsed as markup.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from myst_nb.ext.glue.utils import PendingGlueReference
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from spareparts.report import links
from spareparts.report.claims import CHECK_ADDED, Amended, Checked, Judgement
from spareparts.report.exhibits import OUTPUT, PUBLISHED, Exhibit, Output
from spareparts.report.markup import Content, box, figure_text, paragraph, raw_html, table
from spareparts.report.quoting import ABSENT

AMENDMENTS = "book/amendments"


class ExhibitDirective(SphinxDirective):
    """`{exhibit} ID`. Where its notebook shows it (`:home:`), it has a number and an anchor."""

    required_arguments = 1
    option_spec: ClassVar = {"home": bool}

    def run(self) -> list[nodes.Node]:
        (id,) = self.arguments
        exhibit = _exhibits(self.env.srcdir).get(id)
        if not exhibit and self.config.absent_pages:
            return [paragraph(f"The exhibit {id} was {ABSENT}.", style="pending")]
        if not exhibit:
            raise self.error(f"No notebook makes the exhibit {id}.")
        content = self._content(exhibit)
        if "home" in self.options:
            body = [self._numbered(exhibit, content)]
        else:
            home = _link(self.env, id, "See it in its chapter.")
            body = [content, paragraph(f"{exhibit.caption} ", home, style="again")]
        notes = [*exhibit.note.splitlines(), exhibit.small_print] if exhibit.grid else []
        under = [paragraph(note, style="small-print") for note in notes if note]
        return [box(*body, *under, *self._bar(exhibit), *self._published(id), style="exhibit")]

    def _published(self, id: str) -> list[nodes.Node]:
        """In a rerun, the same exhibit as the book has it. A table is open, and a figure folded."""
        theirs = _exhibits(self.env.srcdir, PUBLISHED).get(id)
        if not theirs or theirs.pending:
            return []
        opening = f'<details class="published"{" open" * bool(theirs.grid)}>'
        return [
            raw_html(f"{opening}<summary>As published</summary>"),
            self._content(theirs, "published/"),
            raw_html("</details>"),
        ]

    def _content(self, exhibit: Exhibit, folder: str = "") -> nodes.Element:
        if exhibit.pending:
            command = nodes.literal("", exhibit.command)
            notice = paragraph("Pending. To compute it: ", command, style="pending")
            return notice if exhibit.kind == "figure" else table((), [[notice]], [False])
        if grid := exhibit.grid:
            return table(grid.header, grid.rows, grid.numeric)
        return raw_html(links.picture(exhibit, self._top() + folder))

    def _numbered(self, exhibit: Exhibit, content: nodes.Element) -> nodes.Element:
        if exhibit.kind == "figure":
            content = nodes.figure("", content, nodes.caption("", exhibit.caption))
        else:
            content.insert(0, nodes.title("", exhibit.caption))
        self.options["name"] = exhibit.id
        self.add_name(content)
        return content

    def _bar(self, exhibit: Exhibit) -> list[nodes.Node]:
        return [] if exhibit.pending else [raw_html(links.bar(exhibit, self._top()))]

    def _top(self) -> str:
        return "../" * self.env.docname.count("/")


class ClaimDirective(SphinxDirective):
    """`{claim} ID`: one claim with its rule, its evidence and its verdict."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        (id,) = self.arguments
        (claim,) = [claim for claim in _output(self.env.srcdir).claims() if claim.id == id]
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
        shown = [part for id in claim.figures for part in (", ", _link(self.env, id, id))][1:]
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
        claims, published = _output(self.env.srcdir).claims(), _published_claims(self.env.srcdir)
        rows: list[list[Content]] = [
            [
                paragraph(_link(self.env, f"claim-{claim.id}", claim.id), f" {claim.claim}"),
                paragraph(_verdict(claim), *_amended(self.env, claim)),
                claim.subject,
                claim.paper,
                _ours(claim, published.get(claim.id)),
            ]
            for claim in _in_order(claims)
            if self.arguments in ([], [claim.chapter])
        ]
        if not rows:
            return [paragraph("No claim is judged here.", style="pending")]
        header = ["Claim", "Verdict", "Subject", "The paper", "Ours [95% interval]"]
        return [box(table(header, rows, [False] * len(header)), style="verdicts")]


class AmendmentsDirective(SphinxDirective):
    """`{amendments}`: the table of every change to a rule, with the verdicts before and after.

    The claims that gained a check share its words, in the last row.
    """

    def run(self) -> list[nodes.Node]:
        rows, checked = [], []
        for claim in _in_order(_output(self.env.srcdir).claims()):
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
        links = [_link(self.env, f"claim-{claim.id}", claim.id) for claim in claims]
        names = [part for link in links for part in (nodes.Text(", "), link)][1:]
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
        figure_text(change.old_summary),
        _line("New:", _badge(change.new_verdict, change.new_verdict)),
        figure_text(change.new_summary),
        style="change",
    )


def _in_short(claim: Judgement, change: Amended) -> nodes.paragraph:
    old, new = (_badge(verdict, verdict) for verdict in (change.old_verdict, change.new_verdict))
    same = change.old_verdict == change.new_verdict
    return _line(f"{claim.id}:", *(["still ", old] if same else ["was ", old, ", is ", new]))


class GlueFromAbsentPages(SphinxPostTransform):
    """Say so where prose quotes a result of a chapter that was left out of the run."""

    default_priority = 4  # just before MyST-NB would fail to find it

    def run(self, **_: Any) -> None:
        for node in list(self.document.findall(PendingGlueReference)):
            if node.refdoc in self.config.absent_pages:
                node.replace_self(nodes.inline("", f"[{ABSENT}]"))


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("absent_pages", [], "env")
    app.add_directive("exhibit", ExhibitDirective)
    app.add_directive("claim", ClaimDirective)
    app.add_directive("amendments", AmendmentsDirective)
    app.add_directive("verdicts", VerdictsDirective)
    app.add_post_transform(GlueFromAbsentPages)
    app.connect("env-check-consistency", _refuse_orphans)
    app.connect("html-page-context", _drop_thebe)
    app.connect("html-page-context", _add_explorer)
    app.connect("html-page-context", _credit_no_page_of_a_readers)
    return {"parallel_read_safe": True}


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Jupyter Book adds the scripts for live code twice, which is an error. We need none."""
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename} {s.attributes}".lower()]


def _add_explorer(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    if 'class="explore"' in context.get("body", ""):
        app.add_js_file("explore.js")


def _credit_no_page_of_a_readers(
    app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any
) -> None:
    if page.startswith("own/"):
        context.update(author="", copyright="", theme_extra_footer="Made with Spare Parts.")


def _refuse_orphans(app: Sphinx, env: BuildEnvironment) -> None:
    labels = env.domaindata["std"]["labels"]
    for id in _exhibits(app.srcdir):
        if id.lower() not in labels:
            message = "The exhibit %s is on no page. Is the output of its cell removed?"
            logging.getLogger(__name__).warning(message, id)


def _output(stage: Path, folder: str = OUTPUT) -> Output:
    return Output(Path(stage, folder))


@cache
def _exhibits(stage: Path, folder: str = OUTPUT) -> dict[str, Exhibit]:
    return _output(stage, folder).exhibits()


@cache
def _published_claims(stage: Path) -> dict[str, str]:
    judged = _output(stage, PUBLISHED).judgements().values()
    return {claim.id: f"{claim.summary}, {claim.outcome}" for claim in judged if claim.summary}


def _ours(claim: Judgement, published: str | None) -> nodes.container:
    notes = [f"Rule: {claim.rule}", *(f"Check: {_check(check)}" for check in claim.checks)]
    notes += [f"As published: {published}"] if published else []
    under = (paragraph(note, style="small-print") for note in notes)
    return box(figure_text(claim.summary or claim.why_not or "–"), *under, style="ours")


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
    return [" ", _link(env, f"amendment-{claim.id}", f"({words})")]


def _in_order(claims: Iterable[Judgement]) -> list[Judgement]:
    return sorted(claims, key=lambda claim: (claim.id[0], len(claim.id), claim.id))


def _link(env: BuildEnvironment, label: str, text: str) -> pending_xref:
    target = {
        "refdoc": env.docname,
        "refdomain": "std",
        "reftype": "ref",
        "reftarget": label.lower(),
    }
    return pending_xref("", nodes.inline("", text), refexplicit=True, refwarn=True, **target)
