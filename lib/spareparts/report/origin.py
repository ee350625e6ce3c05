"""Where an exhibit comes from: its records, in a line of small print and in JSON."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from spareparts import __version__
from spareparts.data.registry import registry
from spareparts.records.keys import digest
from spareparts.records.record import Record, record_name
from spareparts.records.sample import Sample
from spareparts.records.spec import Fitting, Frozen, Spec, parts
from spareparts.report.intervals import FEWEST_ITEMS
from spareparts.report.privacy import without_paths

_MOST_NAMES = 4


@dataclass(frozen=True)
class Origin:
    """The records behind an exhibit, and the kind of run that showed them."""

    records: tuple[Record, ...]
    rerun: bool
    synthetic: bool
    changes: tuple[str, ...] = ()
    """In a rerun, each value that differs from the published run's, such as "sample_seed 2"."""
    authors: tuple[str, ...] | None = None
    """Those of a reader's own notebook, who may be unnamed. None for one of the book's."""

    @property
    def hash(self) -> str:
        """Twelve hex digits, from the records' keys. Measuring the same thing again keeps them."""
        return digest(sorted(record.key for record in self.records))[:12]

    def small_print(self) -> str:
        """The models, data, sample size, seeds and timings' processors, then the run's marks."""
        trainings = [record.spec for record in self.records if isinstance(record.spec, Fitting)]
        measured = [record for record in self.records if not isinstance(record.spec, Fitting)]
        models = [_shape(training) for training in trainings]
        models += [name for record in measured for name in record.spec.pretrained()]
        data = [str(split) for record in measured for split in record.spec.splits()]
        sizes = sorted({size for record in measured if (size := _sample_size(record))})
        seeds = sorted({training.seed for training in trainings})
        draws = sorted({seed for record in measured for seed in _sample_seeds(record.spec)})
        facts = [
            _listed("", models),
            _listed("", data or [training.corpus for training in trainings]),
            _listed("n = ", (f"{size:,}" for size in sizes[:1] + sizes[-1:]), " to "),
            _listed("left out as also in train: ", filter(None, map(_left_out, measured))),
            f"no bootstrap below {FEWEST_ITEMS} items" * any(n < FEWEST_ITEMS for n in sizes),
            _listed("seed " if len(seeds) == 1 else "seeds ", map(str, seeds)),
            _listed("sample seed " if len(draws) == 1 else "sample seeds ", map(str, draws)),
            _listed(
                "timed on ", (r.provenance.processor for r in self.records if r.inputs.processor)
            ),
            *self.marks(),
        ]
        return without_paths(" · ".join(filter(None, facts)), {})

    def cost(self) -> str:
        """What computing the records took, in words."""
        spent = [
            f"{_duration(seconds)} of {work}" for work, seconds in self.seconds().items() if seconds
        ]
        if seconds := self.gpu_seconds():
            spent.append(f"{math.ceil(seconds / 60):,} min of jobs on a GPU")
        return " and ".join(filter(None, [", ".join(spent[:-1]), *spent[-1:]])) or "seconds"

    def provenance(self) -> dict[str, Any]:
        """For the exhibit's JSON file."""
        return {
            "version": __version__,
            "rerun": self.rerun,
            "changes": self.changes,
            "synthetic": self.synthetic,
            "core_seconds": self.seconds(),
            "gpu_seconds": self.gpu_seconds(),
            "records_hash": self.hash,
            "records": [
                {
                    "key": record.key,
                    "file": f"{record_name(record.spec, record.key)}.json",
                    "spec": record.spec.model_dump(mode="json"),
                    "inputs": record.inputs.model_dump(mode="json"),
                    "provenance": record.provenance.model_dump(mode="json"),
                }
                for record in self.records
            ],
        }

    def marks(self) -> list[str]:
        """What says that it is not a published result, and all in which it differs from one."""
        rerun = f"rerun with {'; '.join(self.changes)}" if self.changes else "rerun"
        return [rerun] * self.rerun + ["synthetic"] * self.synthetic

    def seconds(self) -> dict[str, float]:
        """The processor time that the records made on a CPU took, over all their threads."""
        seconds = {"training": 0.0, "measuring": 0.0}
        for record in self.records:
            work = "training" if isinstance(record.spec, Fitting) else "measuring"
            seconds[work] += 0 if record.provenance.on_gpu else record.provenance.cpu_seconds
        return seconds

    def gpu_seconds(self) -> float:
        """The time on the clock that the others took, each counted in full if they shared a GPU."""
        return sum(record.provenance.seconds for record in self.records if record.provenance.on_gpu)


def is_synthetic(spec: Spec) -> bool:
    """Whether it reads a corpus that is made up."""
    entries = (registry().get(split.corpus) for split in spec.splits())
    return any(entry and entry.synthetic for entry in entries)


def as_python(specs: Iterable[Spec]) -> str:
    """The first spec of each kind as Python, for a reader to copy and change."""
    kinds: dict[str, list[Spec]] = {}
    for spec in specs:
        kinds.setdefault(spec.kind, []).append(spec)
    return "\n".join(
        _python(first) + f"  # and {len(others)} more of this kind" * bool(others)
        for first, *others in kinds.values()
    )


def _python(value: object, indent: str = "") -> str:
    """Like `repr`, without the fields that are at their defaults, and in lines if it is long."""
    if isinstance(value, tuple):
        return f"[{', '.join(_python(part, indent) for part in value)}]"
    if not isinstance(value, Frozen):
        return repr(without_paths(value, {}))
    fields, name, inner = type(value).model_fields, type(value).__name__, f"{indent}    "
    given = [f"{n}={_python(part, inner)}" for n, part in value if part != fields[n].default]
    if len(indent + (line := f"{name}({', '.join(given)})")) <= 76:
        return line
    return "".join([f"{name}(\n", *(f"{inner}{part},\n" for part in given), f"{indent})"])


def _shape(training: Fitting) -> str:
    return training.label().removeprefix(f"{training.corpus} ").rsplit(" seed ", 1)[0]


def _sample_size(record: Record) -> int | None:
    """The `sentences` or `items` that the record counted, or else that its spec asked for."""
    sources = record.values, dict(record.spec)
    sizes = (source.get(name) for source in sources for name in ("sentences", "items"))
    return next((size for size in sizes if isinstance(size, int)), None)


def _sample_seeds(value: Frozen) -> Iterator[int]:
    """The seeds of the samples that are drawn in it, at any depth."""
    if isinstance(value, Sample) and value.size:
        yield value.seed
    for part in parts(tuple(dict(value).values())):
        yield from _sample_seeds(part)


def _left_out(record: Record) -> str | None:
    seen = record.values.get("seen_in_train")
    return f"{seen:,} of {record.spec.splits()[0].name}" if seen else None


def _listed(prefix: str, names: Iterable[str], separator: str = ", ") -> str:
    names = list(dict.fromkeys(names))
    if len(names) > _MOST_NAMES + 1:
        names[_MOST_NAMES:] = [f"and {len(names) - _MOST_NAMES} more"]
    return prefix + separator.join(names) if names else ""


def _duration(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} core-hours"
    return f"{seconds / 60:.0f} core-minutes" if seconds >= 90 else f"{seconds:.1f} core-seconds"
