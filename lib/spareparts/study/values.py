"""Reading values from YAML 1.2, in which `5e-4` is a number, `010` is ten, and `1:3` is text."""

from collections.abc import Iterator
from copy import deepcopy
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, SafeConstructor, ScalarNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from spareparts.data.text import read_text
from spareparts.errors import UserError

MAX_DEPTH = 20
MAX_VALUES = 50_000


class _Constructor(SafeConstructor):
    """No parameter is a date, and Python's `None` is as good as `null`."""

    def text(self, node: ScalarNode) -> str | None:
        return None if node.value == "None" and not node.style else node.value


_Constructor.add_constructor("tag:yaml.org,2002:str", _Constructor.text)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.text)


def parse(text: str) -> Any:
    """The list, mapping, number, truth value or null that `text` spells; else the text itself."""
    try:
        value = _load(text)
    except YAMLError:
        return text
    return text if isinstance(value, str) or text.strip()[:1] in ("", "#") else value


def parse_list(text: str) -> list[Any]:
    """The values of `[1, 2]`, of `1,2`, or of `[1, 2],[3]`. Other text is a list of one."""
    readings = (parse(text), parse(f"[{text}]"))
    return next((reading for reading in readings if isinstance(reading, list)), [text])


def read_mapping(path: Path) -> dict[str, Any]:
    """A YAML file of `name: value` lines."""
    try:
        values = deepcopy(_load_once(read_text(path)))
    except MarkedYAMLError as error:
        raise UserError(f"{path}, line {error.problem_mark.line + 1}: {error.problem}.") from error
    except YAMLError as error:
        raise UserError(f"{path} cannot be read as YAML: {str(error).splitlines()[0]}.") from error
    if not isinstance(values, dict | None):
        raise UserError(f"{path} must hold one `name: value` for each parameter.")
    return {str(name): value for name, value in (values or {}).items()}


@lru_cache(maxsize=8)
def _load_once(text: str) -> Any:
    """A profile takes a tenth of a second to parse, and a notebook reads it for each seed."""
    return _load(text)


def _load(text: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        value = yaml.load(text)
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise YAMLError(str(error)) from error
    # An alias counts as all that it stands for: nine short lines can mean a billion values.
    if any(True for _ in islice(_parts(value), MAX_VALUES, None)):
        raise YAMLError(f"there are more than {MAX_VALUES:,} values")
    return value


def _parts(value: object, depth: int = 1) -> Iterator[object]:
    if depth > MAX_DEPTH:
        raise YAMLError(f"values are nested more than {MAX_DEPTH} deep")
    yield value
    if isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _parts(part, depth + 1)
