"""From the words of a command to the engine's values. `--help` imports this, so it stays light."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from spareparts.errors import UserError

if TYPE_CHECKING:
    from spareparts.study.options import Options

_JOINT = "\0"
"""Stands between the two words of `-p NAME VALUE`. No argument can hold it."""


def joined(arguments: Sequence[str]) -> list[str]:
    """Give one value each to `-p`, `--grid` and a bare `--publish`, which Typer cannot parse."""
    words, rest = [], list(arguments)
    while rest:
        words.append(word := rest.pop(0))
        if word in ("-p", "--parameter", "--grid"):
            words.append(_JOINT.join(rest[:2]))
            del rest[:2]
        elif word == "--publish" and (not rest or rest[0].startswith("-")):
            words.append(".")
    return words


def values(files: Sequence[Path], pairs: Sequence[str], profile: str | None) -> dict[str, object]:
    """The user's parameters. `-p` beats a file, and of two the later wins."""
    from spareparts.study.values import read_mapping

    usage = "-p takes a name and then a value, as in: -p train_seeds 1,2"
    given = [item for path in files for item in read_mapping(path).items()]
    given += [_parted(pair, usage) for pair in pairs]
    return dict(given) | ({"profile": profile} if profile else {})


def axes(pairs: Sequence[str]) -> list[tuple[str, str]]:
    """The name and the values of each `--grid`."""
    usage = "--grid takes a name and then its values, as in: --grid width 128,256"
    return [_parted(pair, usage) for pair in pairs]


def options(**given: object) -> "Options":
    """A value that is refused is named by its option."""
    from pydantic import ValidationError

    from spareparts.study.options import Options

    try:
        return Options.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ")
        raise UserError(f"--{fault['loc'][0]}: {reason}.") from None


def include(files: Sequence[Path]) -> None:
    """Include files here, and in the kernels that this process starts."""
    from spareparts import registry

    for file in files:
        registry.include(file)
    if files:
        inherited = filter(None, [os.environ.get(registry.INCLUDE)])
        os.environ[registry.INCLUDE] = os.pathsep.join([*inherited, *map(str, registry.INCLUDED)])


def _parted(pair: str, usage: str) -> tuple[str, str]:
    name, joint, value = pair.partition(_JOINT)
    if not joint or "=" in name or value.startswith("--") or value in ("-p", "-f"):
        raise UserError(usage)
    return name, value
