"""Reading values from YAML, without the surprises of its first version.

PyYAML follows YAML 1.1, in which `5e-4` is text, `1:3` is 63, `010` is 8 and `no` is false. Here a
plain scalar is a decimal number, true, false or null if it looks like one, and text otherwise.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from spareparts.data.text import read_text
from spareparts.errors import UserError

MAX_DEPTH = 20
MAX_VALUES = 50_000

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_INTEGER = re.compile(r"[-+]?[0-9]{1,99}(_[0-9]{3}){0,33}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class _Loader(yaml.BaseLoader):
    depth = values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        with self._counting(event.start_mark):
            node = super().compose_node(parent, index)
            if isinstance(event, yaml.AliasEvent):
                self._count_parts(node, event.start_mark)
        return node

    def _count_parts(self, node: Any, mark: Any) -> None:
        """An alias counts as all that it stands for: nine short lines can mean a billion values."""
        if not isinstance(node, yaml.ScalarNode):
            for part in chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value:
                with self._counting(mark):
                    self._count_parts(part, mark)

    @contextmanager
    def _counting(self, mark: Any) -> Iterator[None]:
        self.depth += 1
        self.values += 1
        if self.depth > MAX_DEPTH:
            problem = f"values are nested more than {MAX_DEPTH} deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        if self.values > MAX_VALUES:
            problem = f"there are more than {MAX_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        yield
        self.depth -= 1

    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node)
        if node.style:  # quoted
            return text
        if _INTEGER.fullmatch(text):
            return int(text)
        if _FLOAT.fullmatch(text):
            return float(text)
        return None if text == "None" else _WORDS.get(text.lower(), text)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        merged: dict[Any, Any] = {}
        own: dict[Any, Any] = {}
        for key_node, value_node in node.value:
            key, value = self.construct_object(key_node), self.construct_object(value_node)
            if isinstance(key, list | dict) or key in own:
                problem = f"{key} is given twice, or is not a name"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key_node.start_mark)
            if key == "<<" and isinstance(value, dict):
                merged |= value
            else:
                own[key] = value
        return merged | own


def parse(text: str) -> Any:
    """The list, mapping, number, truth value or null that `text` spells; else the text itself."""
    try:
        value = yaml.load(text, _Loader)
    except yaml.YAMLError:
        return text
    return text if isinstance(value, str) or not text.strip() else value


def read_mapping(path: Path) -> dict[str, Any]:
    """A YAML file of `name: value` lines."""
    try:
        values = yaml.load(read_text(path), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}, line {line}: {error.problem}.") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not YAML: {str(error).splitlines()[0]}.") from error
    if values is None:
        return {}
    if not isinstance(values, dict):
        raise UserError(f"{path} must hold one `name: value` for each parameter.")
    return {str(name): value for name, value in values.items()}
