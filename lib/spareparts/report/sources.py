"""The Sphinx extension that rewrites the pages' downloads in Markdown that needs no MyST.

So a chapter's notebook reads in JupyterLab as it does on the site.
"""

import posixpath
import re
from ast import literal_eval
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from html import escape
from pathlib import Path

import nbformat
from myst_parser.parsers.directives import parse_directive_text
from pybtex.database import Entry
from pybtex.richtext import Text
from sphinx.application import Sphinx
from sphinx.directives.code import LiteralInclude, LiteralIncludeReader

from spareparts.report import quoting
from spareparts.report.exhibits import OUTPUT, Exhibit, Output
from spareparts.report.judgements import in_order

_MYST = re.compile(
    r"^(?P<fence>`{3,})(\{(?P<directive>[\w-]+)\})?(?P<argument>[^`\n]*)\n(?P<body>.*?)^(?P=fence)$"
    r"|^\((?P<label>[\w-]+)\)=$"
    r"|\{(?P<role>[\w:]+)\}`(?P<text>[^`]+)`"
    r"|(?P<ticks>`+).+?(?P=ticks)"
    r"|(?<!!)\[(?P<words>[^][]*)\]\((?P<page>[\w./-]+)\.(md|ipynb)(?P<anchor>#[\w-]*)?\)",
    re.MULTILINE | re.DOTALL,
)
"""Code is matched too, so that nothing in it is taken for markup."""
_GLUED = "application/papermill.record/text/plain"


class Plain:
    """Turns the MyST of a built site's pages into plain Markdown."""

    def __init__(self, app: Sphinx) -> None:
        self._app, self._stage = app, Path(app.srcdir)

    def markdown(self, text: str, page: str) -> str:
        """`page` is the name of the page that has this text."""

        def plain(found: re.Match[str]) -> str:
            if found["directive"]:
                return self._directive(found, page)
            if found["role"]:
                return self._role(found["role"], found["text"], page) or found[0]
            if found["page"]:
                return self._link(found, page)
            return f'<a id="{found["label"]}"></a>\n' if found["label"] else found[0]

        return _MYST.sub(plain, text)

    def notebook(self, notebook: nbformat.NotebookNode, page: str) -> nbformat.NotebookNode:
        """With plain prose, and without the outputs that only the site reads."""
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = self.markdown(cell.source, page)
            elif cell.cell_type == "code":
                cell.outputs = [each for each in cell.outputs if _GLUED not in each.get("data", ())]
                for data in (each.get("data", {}) for each in cell.outputs):
                    if data.get("text/markdown", "").startswith(("```{exhibit}", "```{claim}")):
                        del data["text/markdown"]
        return notebook

    def _role(self, role: str, text: str, page: str) -> str | None:
        if role in quoting.ROLES:
            try:
                pieces = quoting.quote(role, text, self._stage)
                return _as_text("".join(piece for piece, _ in pieces))
            except LookupError:
                return f"[{quoting.ABSENT}]"
        if role == "glue:text":
            path, _, name = text.rpartition("::")
            other = _resolved(path, page).removesuffix(".ipynb") if path else page
            return _as_text(self._glued.get((other, name.partition(":")[0]), quoting.ABSENT))
        if role.startswith("cite"):
            known = self._app.env.domaindata["cite"]["bibdata"].data.entries
            keys = [key.strip() for key in text.split(",")]
            form = "{} ({})" if role == "cite:t" else "{}, {}"
            cited = "; ".join(_cited(known[key], form) if key in known else key for key in keys)
            return cited if role == "cite:t" else f"({cited})"
        if role == "numref":
            exhibit = self._exhibits.get(text)
            return f"{exhibit.kind.capitalize()} `{text}`" if exhibit else f"`{text}`"
        return text.partition(" <")[0] if role in ("ref", "doc", "term") else None

    def _directive(self, found: re.Match[str], page: str) -> str:
        name, argument = found["directive"], found["argument"].strip()
        if name == "literalinclude":
            options = parse_directive_text(LiteralInclude, argument, found["body"]).options
            path = self._stage / _resolved(argument, page)
            with suppress(OSError, ValueError):  # Sphinx has warned of it
                code, _ = LiteralIncludeReader(str(path), options, self._app.config).read()
                return f"```python\n{code}```"
        if name == "verdicts":
            return "\n".join(self._verdicts(argument))
        return f"See {self._role('numref', argument, page)}." if name == "exhibit" else found[0]

    def _verdicts(self, chapter: str) -> Iterator[str]:
        yield "| Claim | Verdict | Subject | The paper | Ours [95% interval] | Rule |"
        yield "|---" * 6 + "|"
        for c in in_order(Output(self._stage / OUTPUT).claims()):
            if chapter in ("", c.chapter):
                cells = f"{c.id} {c.claim}", c.outcome, c.subject, c.paper, c.summary, c.rule
                yield f"| {' | '.join(map(_as_text, cells))} |"

    def _link(self, found: re.Match[str], page: str) -> str:
        """A download lies apart from the other pages, so a link to one needs the site's address."""
        other, base = _resolved(found["page"], page), self._app.config.html_baseurl
        if other not in self._app.env.titles:
            return found[0]
        words = found["words"] or self._app.env.titles[other].astext()
        return f"[{words}]({base}{other}.html{found['anchor'] or ''})" if base else words

    @cached_property
    def _exhibits(self) -> dict[str, Exhibit]:
        return Output(self._stage / OUTPUT).exhibits()

    @cached_property
    def _glued(self) -> dict[tuple[str, str], str]:
        """Each glued text, by its page and its name. It is stored as Python writes a string."""
        texts = {}
        for path in self._stage.glob("[!_]*/*.ipynb"):
            page = path.relative_to(self._stage).with_suffix("").as_posix()
            cells = nbformat.read(path, as_version=4).cells
            for output in (each for cell in cells for each in cell.get("outputs", ())):
                if _GLUED in output.get("data", ()):
                    texts[page, output.metadata.scrapbook.name] = _unquoted(output.data[_GLUED])
        return texts


def _unquoted(text: str) -> str:
    """A string from its `repr`. Whatever else was glued stays as it is written."""
    try:
        return str(literal_eval(text))
    except (ValueError, SyntaxError):
        return text


def _resolved(path: str, page: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), path)).lstrip("/")


def _as_text(text: str) -> str:
    """Markdown that shows this text as it stands."""
    return re.sub(r"[\\`*_|$~\n]|(?<=\])\(", lambda sign: f"&#{ord(sign[0])};", escape(text, False))


def _cited(entry: Entry, form: str) -> str:
    names = [str(Text.from_latex(" ".join(p.last_names))) for p in entry.persons.get("author", ())]
    authors = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
    words, paper = form.format(authors, entry.fields.get("year", "")), entry.fields.get("eprint")
    return f"[{words}](https://arxiv.org/abs/{paper})" if paper else words


def _rewrite(app: Sphinx, error: Exception | None) -> None:
    plain, folder = Plain(app), Path(app.outdir, "_sources")
    for path in () if error else sorted(folder.rglob("*.*")):
        page = path.relative_to(folder).with_suffix("").as_posix()
        if path.suffix == ".ipynb":
            nbformat.write(plain.notebook(nbformat.read(path, as_version=4), page), path)
        elif path.suffix == ".md":
            path.write_text(plain.markdown(path.read_text("utf-8"), page), "utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", _rewrite)
    return {"parallel_read_safe": True}
