"""The Sphinx extension that puts figures and tables on the site's pages.

Whatever comes from a record or a parameter becomes a text node, and is never parsed as markup.
"""

from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from myst_nb.ext.glue.utils import PendingGlueReference
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms import SphinxTransform
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.nodes import make_refnode

from spareparts.report import links
from spareparts.report.exhibits import OUTPUT, PUBLISHED, Exhibit, Output
from spareparts.report.markup import box, grouped_table, link, paragraph, raw_html, table
from spareparts.report.quoting import ABSENT


class ExhibitDirective(SphinxDirective):
    """`{exhibit} ID`. Where its notebook shows it (`:home:`), it has a number and an anchor."""

    required_arguments = 1
    option_spec: ClassVar = {"home": bool}

    def run(self) -> list[nodes.Node]:
        (id,) = self.arguments
        exhibit = _exhibits(self.env.srcdir).get(id)
        if not exhibit and self.config.rerun:
            return [paragraph(f"The exhibit {id} was {ABSENT}.", style="pending")]
        if not exhibit:
            raise self.error(f"No notebook makes the exhibit {id}.")
        content = self._content(exhibit)
        if "home" in self.options:
            body = [self._numbered(exhibit, content)]
        else:
            home = link(self.env, id, "See it in its chapter.")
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
            return grouped_table(grid.header, grid.rows, grid.numeric)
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


class KeepMarkdownOnly(SphinxTransform):
    """Of an output that has a Markdown form, drop the others as soon as the page is read.

    MyST-NB would keep them until it writes the page, and those of figures are megabytes of base64.
    """

    default_priority = 0

    def apply(self, **_: Any) -> None:
        for form in list(self.document.findall(nodes.container)):
            if form.get("mime_type") == "text/markdown":
                form.parent.children = [form]


class NumberExhibits(SphinxPostTransform):
    """Resolve `{numref}` for our exhibits. For each, Sphinx would load the whole target page."""

    default_priority = 8  # just before it does

    def run(self, **_: Any) -> None:
        labels, exhibits = self.env.domaindata["std"]["labels"], _exhibits(self.env.srcdir)
        for node in list(self.document.findall(pending_xref)):
            id = node["reftarget"]
            if node["reftype"] != "numref" or node["refexplicit"]:
                continue
            if id in exhibits and id in labels:
                (page, anchor, _), kind = labels[id], exhibits[id].kind
                number = ".".join(map(str, self.env.toc_fignumbers[page][kind][anchor]))
                words = self.config.numfig_format[kind] % number
                shown = nodes.inline("", words, classes=["std", "std-numref"])
                here = node["refdoc"]
                node.replace_self(make_refnode(self.app.builder, here, page, anchor, shown))


class GlueFromAbsentPages(SphinxPostTransform):
    """Say so where prose quotes a result of a chapter that was left out of the run."""

    default_priority = 4  # just before MyST-NB would fail to find it

    def run(self, **_: Any) -> None:
        for node in list(self.document.findall(PendingGlueReference)):
            if node.refdoc in self.config.absent_pages:
                node.replace_self(nodes.inline("", f"[{ABSENT}]"))


def _absent_exhibit(
    app: Sphinx, env: BuildEnvironment, node: pending_xref, _: object
) -> nodes.Node | None:
    """The prose is about the published run, whose exhibits a rerun need not all make."""
    if app.config.rerun and node["reftype"] == "numref" and not node["refdoc"].startswith("own/"):
        return nodes.inline("", f"[{ABSENT}]")
    return None


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_config_value("rerun", False, "env")
    app.add_config_value("absent_pages", [], "env")
    app.connect("missing-reference", _absent_exhibit)
    app.add_directive("exhibit", ExhibitDirective)
    app.add_transform(KeepMarkdownOnly)
    app.add_post_transform(GlueFromAbsentPages)
    app.add_post_transform(NumberExhibits)
    app.connect("env-check-consistency", _refuse_orphans)
    app.connect("html-page-context", _drop_thebe)
    app.connect("html-page-context", _add_explorer)
    app.connect("html-page-context", _credit_no_page_of_a_readers)
    return {"parallel_read_safe": True}


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], _: object) -> None:
    """Jupyter Book adds the scripts for live code twice, which is an error. We need none."""
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename} {s.attributes}".lower()]


def _add_explorer(
    app: Sphinx, page: str, template: str, context: dict[str, Any], _: object
) -> None:
    if 'class="explore"' in context.get("body", ""):
        app.add_js_file("explore.js")


def _credit_no_page_of_a_readers(
    app: Sphinx, page: str, template: str, context: dict[str, Any], _: object
) -> None:
    if page.startswith("own/"):
        context.update(author="", copyright="", theme_extra_footer="Made with Spare Parts.")


def _refuse_orphans(app: Sphinx, env: BuildEnvironment) -> None:
    labels = env.domaindata["std"]["labels"]
    for id in _exhibits(app.srcdir):
        if id.lower() not in labels:
            message = "The exhibit %s is on no page. Is the output of its cell removed?"
            logging.getLogger(__name__).warning(message, id)


@cache
def _exhibits(stage: Path, folder: str = OUTPUT) -> dict[str, Exhibit]:
    return Output(Path(stage, folder)).exhibits()
