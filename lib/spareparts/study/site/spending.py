"""What the book's records cost to compute, for its page on that."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from spareparts.records.record import Record, sources
from spareparts.records.spec import Spec
from spareparts.report.origin import Origin
from spareparts.study.needs import Gathering
from spareparts.study.notebooks import Notebook


def by_chapter(found: Mapping[Notebook, Gathering]) -> dict[str, Any]:
    """Each chapter's records, pending records, and seconds: training, measuring, and on a GPU.

    A record counts for the first chapter that needs it.
    """
    records: dict[str, list[Record]] = {}
    pending: Counter[str] = Counter()
    seen: set[str | Spec] = set()
    for notebook, each in found.items():
        stored = sources(each.records.values())
        records.setdefault(notebook.chapter, []).extend(r for r in stored if r.key not in seen)
        pending[notebook.chapter] += len(set(each.missing) - seen)
        seen |= {*(record.key for record in stored), *each.missing}
    return {
        "chapters": {
            name: [len(each), pending[name], *_seconds(tuple(each))]
            for name, each in records.items()
        },
        "processors": sorted({r.provenance.processor for each in records.values() for r in each}),
    }


def _seconds(records: tuple[Record, ...]) -> list[float]:
    origin = Origin(records, rerun=False, synthetic=False)
    return [*origin.seconds().values(), origin.gpu_seconds()]
