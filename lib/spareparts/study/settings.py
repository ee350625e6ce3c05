"""Where a notebook's values come from: the user's, then the profile's, then the published ones.

A profile is `profiles/NAME.yml`, which maps each chapter to parameter values. `cpu.yml` holds every
published value, and a notebook's parameters cell repeats them for the reader. Any other profile
names only the parameters that it replaces, and says `synthetic: true` if its data is made up.
"""

import ast
import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic

from spareparts.errors import UserError
from spareparts.study.parameters import Change, P, changes, check_names, validate
from spareparts.study.values import read_mapping

PUBLISHED = "cpu"
INJECTED = "# Parameters\n"
"""How the cell that papermill adds begins."""


@dataclass(frozen=True)
class Settings(Generic[P]):
    """One chapter's parameters, and how they came about."""

    chapter: str
    parameters: P
    profile: str
    synthetic: bool
    changes: tuple[Change, ...]
    """What the user changed in the profile."""

    @property
    def published(self) -> bool:
        """Whether these are the parameters of the published book."""
        return self.profile == PUBLISHED and not self.changes

    def command(self, only: str | None = None) -> str:
        """The command that runs the chapter, or one exhibit of it, with these parameters."""
        words = ["spareparts", "run", self.chapter]
        if self.profile != PUBLISHED:
            words += ["--profile", self.profile]
        for name, value, _ in self.changes:
            words += ["-p", name, spell(value)]
        return shlex.join([*words, "--only", only] if only else words)

    def injection(self) -> dict[str, Any]:
        """The values that lead papermill to these settings."""
        changed = {change.name.split(".")[0] for change in self.changes}
        values = self.parameters.model_dump(mode="json", include=changed)
        return values if self.profile == PUBLISHED else {"profile": self.profile} | values


def spell(value: Any) -> str:
    """A JSON value as one would type it after `-p NAME`."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _assigned_names(source: str) -> list[str]:
    """The names that a cell assigns at its top level."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:  # any cell that was ever run is in the history
        return []
    targets: list[ast.expr] = [
        each.target for each in statements if isinstance(each, ast.AnnAssign)
    ]
    targets += [t for each in statements if isinstance(each, ast.Assign) for t in each.targets]
    return [target.id for target in targets if isinstance(target, ast.Name)]


def read_settings(
    chapter: str, model: type[P], namespace: Mapping[str, Any], given: Mapping[str, Any]
) -> Settings[P]:
    """The settings of a running notebook, from its variables and its history of cells.

    The user's values are those in the parameters cell that differ from the published ones, then
    those that papermill injected, then those `given` to a command.
    """
    in_cell, injected = _parameter_names(namespace.get("In", []))
    check_names([*in_cell, *injected], ["profile", *model.model_fields], "parameter")
    explicit = {name: namespace[name] for name in injected} | dict(given)
    written = {name: namespace[name] for name in in_cell if name not in {"profile", *injected}}
    name = str(explicit.pop("profile", namespace["profile"]))

    published = published_parameters(chapter, model)
    published_values = _profile(model, PUBLISHED)[chapter]
    profile = _profile(model, name)
    base = validate(model, published_values | profile.get(chapter, {}))
    edits = changes(validate(model, published_values | written), published)
    parameters = validate(model, {edit.name: edit.new for edit in edits} | explicit, base)
    synthetic = bool(profile.get("synthetic"))
    return Settings(chapter, parameters, name, synthetic, tuple(changes(parameters, base)))


def published_parameters(chapter: str, model: type[P]) -> P:
    if not (values := _profile(model, PUBLISHED).get(chapter)):
        raise UserError(f"{model.profiles / PUBLISHED}.yml has no values for {chapter}.")
    return validate(model, values)


def _parameter_names(history: list[str]) -> tuple[list[str], list[str]]:
    """The names in the parameters cell as it was last run, and those injected since."""
    injected: list[str] = []
    for source in reversed(history):
        names = _assigned_names(source)
        if source.startswith(INJECTED):
            injected = names + injected
        elif "profile" in names:
            return names, injected
    raise UserError(
        "Run the parameters cell first. It sets `profile`, and its first line is not "
        f"{INJECTED.strip()!r}, which marks the cell that papermill adds."
    )


def _profile(model: type[P], name: str) -> dict[str, Any]:
    check_names([name], sorted(path.stem for path in model.profiles.glob("*.yml")), "profile")
    return read_mapping(model.profiles / f"{name}.yml")
