"""A long plan by chapter, as a lab needs it to ask for time on a cluster."""

import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from spareparts.data.registry import download_sizes
from spareparts.files import atomic
from spareparts.records.spec import Spec
from spareparts.report.tables import as_csv, as_text
from spareparts.study.planning.footprint import checkpoint_bytes, text_bytes
from spareparts.study.planning.plan import Plan, gpu_hours

COLUMNS = ["chapter", "kind", "name", "core-hours", "GPU-hours"]
COLUMNS += ["memory (GB)", "disk (GB)", "download (GB)"]
NOTES = """\
A job, a corpus or a download counts for the first chapter that needs it.
Memory is the highest peak of one job on a CPU. It is that of the stored records most like the job,
plus a larger model's further weights, but not its larger activations: ask for more.
Disk is the checkpoints of trainings from scratch, and the prepared text.
Downloads and fine-tuned models add to it. The downloads' GB leave out those of unknown size."""


def budget(whole: Plan, chapters: Mapping[str, Plan], path: Path) -> str:
    """The table with its assumptions. A row for every job and download is written to `path`."""
    frame = _items(whole, chapters)
    with atomic(path) as draft:
        draft.write_bytes(as_csv(frame))
    groups = [*frame.groupby("chapter", sort=False), ("all", frame)]
    rows = [{"chapter": name, **_totals(items)} for name, items in groups]
    formats = dict.fromkeys(("GPU-hours", "memory (GB)", "disk (GB)", "their GB"), ",.1f")
    return f"\n{as_text(pd.DataFrame(rows), formats)}\n\n{NOTES}\nThe whole list: {path}"


def _totals(items: pd.DataFrame) -> dict[str, float]:
    sizes = items["download (GB)"][items["kind"] == "download"]
    return {
        "jobs": int((items["kind"] == "job").sum()),
        "GPU-hours": float(items["GPU-hours"].sum()),
        "memory (GB)": float(items["memory (GB)"].max()),
        "disk (GB)": float(items["disk (GB)"].sum()),
        "downloads": len(sizes),
        "their GB": float(sizes.sum()),
        "size unknown": int(sizes.isna().sum()),
    }


def _items(whole: Plan, chapters: Mapping[str, Plan]) -> pd.DataFrame:
    """Each job, each split that a job reads and each download, once."""
    names, rows = whole.names, dict[Spec | str, dict[str, object]]()
    for chapter, plan in chapters.items():
        found: dict[Spec | str, dict[str, object]] = {}
        for spec in plan.missing:
            found[spec] = {
                "kind": "job",
                "name": names.get(spec) or spec.title(),
                "core-hours": plan.costs[spec] / 3600,
                "GPU-hours": gpu_hours(plan.costs[spec]),
                "memory (GB)": plan.peaks[spec] / 1e9 if spec in plan.peaks else None,
                "disk (GB)": checkpoint_bytes(spec) / 1e9,
            }
        for split in (split for spec in plan.missing for split in spec.splits()):
            size = text_bytes(*split) / 1e9
            found[str(split)] = {"kind": "text", "name": str(split), "disk (GB)": size}
        for address in plan.downloads:
            size = download_sizes().get(address, math.nan) / 1e9
            found[address] = {"kind": "download", "name": address, "download (GB)": size}
        for item, row in found.items():
            rows.setdefault(item, {"chapter": chapter, **row})
    frame = pd.DataFrame(list(rows.values()), columns=COLUMNS)
    return frame.astype(dict.fromkeys(COLUMNS[3:], float)).round(4)
