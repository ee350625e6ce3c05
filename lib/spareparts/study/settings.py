"""Where a notebook's values come from: the user's, then the profile's, then the published ones.

The published values are the defaults of the chapter's `Parameters`. A profile is the file
`profiles/NAME.yml`, which maps each chapter to the values that it replaces, and says
`synthetic: true` if its data is made up. The notebook's parameters cell sets each name to `...`,
so whatever else a name holds is the user's, whether it was typed there or injected by papermill.
"""

import json
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from inspect import ismodule
from itertools import dropwhile, takewhile
from typing import Any, Generic

from spareparts.errors import UserError
from spareparts.report.privacy import paths_in, without_paths
from spareparts.study.parameters import Change, P, changes, check_names, validate
from spareparts.study.values import read_mapping

PUBLISHED = "cpu"
_TAKEN = "__parameters__"


@dataclass(frozen=True)
class Settings(Generic[P]):
    """One chapter's parameters, and how they came about."""

    chapter: str
    parameters: P
    profile: str
    synthetic: bool
    changes: tuple[Change, ...]
    """What the user changed in the profile."""
    words: tuple[str, ...] = ()
    """What its command starts with, if not the chapter alone: a notebook, or included files."""

    def paths(self) -> dict[str, str]:
        """The absolute paths among the user's values, and what a page shows in their place."""
        return {p: shown for n, new, _ in self.changes for p, shown in paths_in(n, new).items()}

    def shown(self, value: object) -> str:
        """A value as one would type it, but for those paths."""
        return spell(without_paths(value, self.paths()))

    @property
    def published(self) -> bool:
        """Whether these are the parameters of the published book."""
        return self.profile == PUBLISHED and not self.changes

    def command(self, only: str | None = None) -> str:
        """The command that runs the chapter, or one exhibit of it, with these parameters."""
        words = ["spareparts", "run", *(self.words or [self.chapter])]
        if self.profile != PUBLISHED:
            words += ["--profile", self.profile]
        for name, value, _ in self.changes:
            words += ["-p", name, self.shown(value)]
        return shlex.join([*words, "--only", only] if only else words)

    def differences(self) -> tuple[str, ...]:
        """All in which these are not the published settings, in a few words each."""
        files = [f"the file {file}" for file in self.words[2::2]]
        profile = [f"profile {self.profile}"] * (self.profile != PUBLISHED)
        return *profile, *(f"{n} {self.shown(value)}" for n, value, _ in self.changes), *files

    def other_seeds(self) -> dict[str, Any]:
        """A new value for each parameter that is a seed. In a list, the first seed is replaced."""
        return {
            name: value + 1 if isinstance(value, int) else [max(value) + 1, *value[1:]]
            for name, value in self.parameters
            if value not in (None, ()) and name.rpartition("_")[2] in ("seed", "seeds")
        }

    def injection(self) -> dict[str, Any]:
        """The values that lead papermill to these settings."""
        changed = {change.name.split(".")[0] for change in self.changes}
        values = self.parameters.model_dump(mode="json", include=changed)
        return values if self.profile == PUBLISHED else {"profile": self.profile} | values

    def used(self) -> list[tuple[str, str, str]]:
        """Each parameter's name, the value that is used, and a mark if the user changed it."""
        changed = {change.name.split(".")[0] for change in self.changes}
        values = {"profile": self.profile} | self.parameters.model_dump(mode="json")
        return [(n, self.shown(v), "changed" * (n in changed)) for n, v in values.items()]


def spell(value: object) -> str:
    """A JSON value as one would type it after `-p NAME`."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def read_settings(chapter: str, model: type[P], given: Mapping[str, Any]) -> Settings[P]:
    """A chapter's settings under the user's values, one of which may be `profile`."""
    given = dict(given)
    name = str(given.pop("profile", PUBLISHED))
    check_names([name], sorted(path.stem for path in model.profiles.glob("*.yml")), "profile")
    profile = read_mapping(model.profiles / f"{name}.yml")
    base = validate(model, profile.get(chapter, {}))
    parameters = validate(model, given, base)
    synthetic = bool(profile.get("synthetic"))
    return Settings(chapter, parameters, name, synthetic, tuple(changes(parameters, base)))


def take_values(namespace: dict[str, Any], fields: Iterable[str]) -> dict[str, Any]:
    """Take the user's values out of a notebook's variables, and refuse an unknown name.

    A namespace keeps its names in the order of their first assignment. So those of the parameters
    cell and of papermill's lie between `profile` and the next cell's imports; and as they are
    taken out, they lie together again whenever the parameters cell is run anew.
    """
    known = ["profile", *fields]
    if "profile" not in namespace and _TAKEN not in namespace:
        raise UserError("Run the parameters cell first. It starts by setting `profile`.")
    since = dropwhile(lambda name: name != "profile", namespace)
    names = takewhile(lambda n: not (ismodule(namespace[n]) or callable(namespace[n])), since)
    assigned = [name for name in names if not name.startswith(("_", "PAPERMILL_"))]
    earlier = namespace.pop(_TAKEN, {})
    taken = {name: namespace.pop(name) for name in [*assigned, *known] if name in namespace}
    check_names(taken, known, "parameter")
    namespace[_TAKEN] = taken if "profile" in taken else earlier | taken
    return {name: value for name, value in namespace[_TAKEN].items() if value is not ...}
