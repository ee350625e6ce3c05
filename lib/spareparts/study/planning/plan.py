"""What computing some specs would take, said before it starts."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from spareparts.data.registry import download_sizes
from spareparts.records.keys import essentials
from spareparts.records.spec import Fitting, Spec, flattened

JOB_BYTES = 8e9
"""The memory that is set aside for each job, when their number is not given."""
GPU_CORES = 100
"""The cores whose work one GPU is assumed to do. It has not been measured."""
LONG_SECONDS = 7 * 86_400
"""A plan that takes longer on one core is work for GPUs."""


def gpu_hours(seconds: float) -> float:
    """The hours on one GPU that are assumed for so many seconds on one core."""
    return seconds / GPU_CORES / 3_600


def duration(seconds: float) -> str:
    """A rough length of time, in words."""
    for unit, size in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"


def names_of(specs: Iterable[Spec]) -> dict[Spec, str]:
    """Each spec's title, followed by the fields that tell it from others of that title.

    Where that takes more than one field, those at their defaults are left out.
    """
    alike: dict[str, list[Spec]] = {}
    for spec in specs:
        alike.setdefault(spec.title(), []).append(spec)
    names = {}
    for title, group in alike.items():
        rows = [_spelt(spec.model_dump(mode="json")) for spec in group]
        if len(_telling(rows)) > 1:
            rows = [_spelt(essentials(spec)) for spec in group]
        telling = _telling(rows)
        for spec, row in zip(group, rows, strict=True):
            fields = ", ".join(f"{name}={row[name]}" for name in telling if name in row)
            names[spec] = f"{title} [{fields}]" if fields else title
    return names


def _with_size(download: str) -> str:
    size = download_sizes().get(download)
    return f"{download} ({size / 1e6:,.0f} MB)" if size else f"{download} (size unknown)"


def _spelt(fields: Mapping[str, object]) -> dict[str, str]:
    """Each field's value as JSON. A list of nested values is opened, as in `models.1.seed`."""
    spelt: dict[str, str] = {}
    for name, value in flattened(fields).items():
        if isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
            spelt |= _spelt({f"{name}.{n}": item for n, item in enumerate(value, 1)})
        else:
            spelt[name] = json.dumps(value, ensure_ascii=False)
    return spelt


def _telling(rows: list[dict[str, str]]) -> list[str]:
    """A few names whose values tell all the rows apart."""

    def told(names: list[str]) -> int:
        return len({tuple(row.get(name) for name in names) for row in rows})

    every, chosen = list(dict.fromkeys(name for row in rows for name in row)), list[str]()
    while told(chosen) < told(every):
        chosen.append(max(every, key=lambda name: told([*chosen, name])))
    return chosen


@dataclass(frozen=True)
class Plan:
    """What is stored, and what is to be done.

    Attributes:
        missing: the specs to compute, after the trainings that they wait for.
        lost: the trainings among them that have a record, but whose weights are gone or damaged.
        costs: about how many seconds each missing spec takes on one core.
        peaks: about how many bytes each holds at most, if any record is of its kind.
        elsewhere: when publishing, the other place in which a missing spec has a record.
    """

    stored: list[Spec]
    missing: list[Spec]
    lost: list[Fitting]
    downloads: list[str]
    costs: dict[Spec, float]
    peaks: dict[Spec, float] = field(default_factory=dict)
    elsewhere: dict[Spec, str] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return sum(self.costs.values())

    @property
    def is_long(self) -> bool:
        return self.seconds > LONG_SECONDS

    @property
    def names(self) -> dict[Spec, str]:
        """What tells each job from the others, and from what is stored."""
        return names_of(dict.fromkeys([*self.missing, *self.stored]))

    def __str__(self) -> str:
        if not self.missing:
            return f"{len(self.stored)} stored, nothing to compute."
        total = self._time(self.seconds) + " on one core" * (not self.is_long)
        counts = f"{len(self.stored)} stored, {len(self.missing)} to compute"
        lines, names = [f"{counts}, which takes about {total}:"], self.names
        for spec in self.missing:
            cost = f"{self._time(self.costs[spec])}, {self._memory(spec)}"
            lines.append(f"  {names[spec]} ({cost}{self._again(spec)})")
        if self.elsewhere:
            lines.append(
                "--publish takes no record from elsewhere, as it must know the code that made "
                "each. Those records stay as they are. To keep another checkout's, merge it first."
            )
        if self.is_long:
            lines.append(
                f"On one core it takes {duration(self.seconds)}. "
                f"A GPU is assumed to do the work of {GPU_CORES} cores, if its model is large."
            )
        lines.append(
            f"Each job's memory is its expected peak. We plan for up to {JOB_BYTES / 1e9:g} GB."
        )
        lines += [f"To download: {_with_size(each)}" for each in self.downloads] or ["No download."]
        return "\n".join(lines)

    def _again(self, spec: Spec) -> str:
        """Why it is computed though it has a record."""
        if spec in self.lost:
            return ", again, as its weights are unreleased, gone or damaged"
        return f", again, as it is only in {self.elsewhere[spec]}" if spec in self.elsewhere else ""

    def _time(self, seconds: float) -> str:
        if not self.is_long:
            return duration(seconds)
        hours = gpu_hours(seconds)
        return "under 0.1 GPU-hours" if hours < 0.1 else f"{hours:,.{int(hours < 10)}f} GPU-hours"

    def _memory(self, spec: Spec) -> str:
        if (peak := self.peaks.get(spec)) is None:
            return "memory unknown"
        return f"{peak / 1e9:.1f} GB" + ", more than we plan for" * (peak > JOB_BYTES)
