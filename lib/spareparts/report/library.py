"""The Sphinx extension for the library's reference, which sphinx-autodoc2 reads from the source."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent

from astroid import MANAGER
from autodoc2.analysis import analyse_module
from autodoc2.render.myst_ import MystRenderer
from autodoc2.sphinx.autodoc import AutodocObject
from autodoc2.sphinx.utils import get_database
from autodoc2.utils import ItemData
from docutils import nodes, parsers
from sphinx.application import Sphinx

from spareparts.report.markup import prose

FOLLOWED = {"spareparts", "abc", "builtins", "collections", "dataclasses", "functools", "typing"}
"""The packages whose source is read to find what a class inherits, and how a method is called."""


class Library(AutodocObject):
    """`{library} NAME`: a function, a class, or all those of a module. Nothing is imported."""

    def run(self) -> list[nodes.Node]:
        (name,), known = self.arguments, get_database(self.env)
        module = name if self._source(name).exists() else name.rpartition(".")[0]
        for item in analyse_module(self._source(module), module):
            if item["full_name"] not in known:
                known.add(item)
        return [nodes.rubric("", "", nodes.literal("", module)), *super().run()]

    def _source(self, module: str) -> Path:
        return Path(self.env.srcdir, "lib", *module.split(".")).with_suffix(".py")


class Renderer(MystRenderer):
    """Puts several modules on one page, and shows the fields that a class inherits."""

    def render_module(self, item: ItemData) -> Iterator[str]:
        name = item["full_name"]
        yield from (f"```{{autodoc2-docstring}} {name}", f":parser: {__name__}", "```")
        for child in self.get_children(item, {"class", "exception", "function"}):
            yield from self.render_item(child["full_name"])

    def render_data(self, item: ItemData) -> Iterator[str]:
        # A field with no default, or with a computed one, would be said to be None.
        value = None if item.get("value") == "field(...)" else item.get("value")
        yield f"````{{py:attribute}} {item['full_name'].split('.')[-1]}"
        yield f":type: {self.format_annotation(item.get('annotation'))}"
        yield from [f":value: {json.dumps(repr(value))}"] * (value is not None)
        yield from ("", f"```{{autodoc2-docstring}} {item['full_name']}", f":parser: {__name__}")
        yield from ("```", "````")

    def format_annotation(self, annotation: str | None) -> str:
        """Sphinx shows the last part alone of a name that follows a tilde."""
        dotted = r"\b[a-z_]\w*(\.\w+)+"
        if "Literal[" in (annotation or ""):  # whose arguments it shows as they are
            return re.sub(dotted, lambda name: name[1][1:], annotation or "")
        return re.sub(dotted, r"~\g<0>", annotation or "")

    def is_hidden(self, item: ItemData) -> bool:
        if item["type"] == "attribute":
            annotation = item.get("annotation") or "ClassVar"
            return "ClassVar" in annotation or super().is_hidden(item)
        described = item["doc"] and not (item.get("inherited") or item.get("doc_inherited"))
        if item["type"] == "class" and item.get("inherited"):  # such as an exception's `args`
            return True
        return (item["type"] in ("method", "property") and not described) or super().is_hidden(item)


class Parser(parsers.Parser):
    """Docstrings are plain text with `code`. An indented passage keeps its lines."""

    def parse(self, text: str, document: nodes.document) -> None:
        for passage in filter(None, text.strip().split("\n\n")):
            heading, _, rest = passage.partition("\n")
            if heading in ("Args:", "Attributes:"):
                entries = (each.partition(": ") for each in re.split(r"\n(?=\S)", dedent(rest)))
                items = (prose(f"`{name}`: {meaning}") for name, _, meaning in entries)
                document += nodes.bullet_list("", *(nodes.list_item("", each) for each in items))
            elif "    " in passage:
                document += nodes.literal_block(passage, dedent(passage), language="text")
            else:
                document += prose(passage)


class _OtherLibraries(set[str]):
    """Following our imports into PyTorch and transformers would take minutes, and add nothing."""

    def __contains__(self, module: object) -> bool:
        return str(module).partition(".")[0] not in FOLLOWED


def setup(app: Sphinx) -> dict[str, bool]:
    MANAGER.module_denylist = MANAGER.brain["module_denylist"] = _OtherLibraries()
    app.setup_extension("autodoc2")
    app.add_directive("library", Library)
    return {"parallel_read_safe": False}
