"""An exhibit as the pages know it, and the folder in which notebooks leave theirs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from spareparts.files import write_text
from spareparts.records.spec import Frozen
from spareparts.report.citing import bibtex, first_sentence, with_url
from spareparts.report.judgements import Judgement
from spareparts.report.origin import Origin

OUTPUT = "_exhibits"
"""The name of the `Output` folder among the book's staged sources."""
PUBLISHED = "_published"
"""That of a second one, which in a rerun has the same chapters as they were published."""


class Grid(Frozen):
    """A table as text."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: tuple[bool, ...]
    """Which columns hold numbers."""


class OtherSeed(Frozen):
    """How to see an exhibit with another value of a seed's `parameter`, and what that takes."""

    parameter: str
    command: str
    trainings: int
    core_seconds: int
    cost: str
    """The last two, as a sentence."""


class Exhibit(Frozen):
    """A figure or a table. All its text is plain."""

    id: str
    kind: Literal["figure", "table"]
    caption: str
    alt: str = ""
    command: str = ""
    pending: bool = True
    """True until it is made from its records. Only then has it the fields below."""
    small_print: str = ""
    specs: str = ""
    """What it asks the store for, as Python."""
    cost: str = ""
    other_seeds: tuple[OtherSeed, ...] = ()
    url: str = ""
    permanent: bool = False
    """Whether `url` leads into a version's folder, which never changes."""
    grid: Grid | None = None
    note: str = ""
    chart: dict[str, Any] | None = None
    """For a figure that can be explored: see `report.explorer`."""

    def path(self, suffix: str) -> str:
        """Where one of its files is in the site."""
        return f"{self.kind}s/{self.id}.{suffix}"

    def made_from(self, origin: Origin, **content: Any) -> "Exhibit":
        """This exhibit, no longer pending."""
        described = {"small_print": origin.small_print(), "cost": origin.cost()}
        return self.but(pending=False, **described, **content)

    def citation_files(self, origin: Origin, data: list[dict[str, Any]]) -> dict[str, bytes]:
        """The JSON and BibTeX files, by suffix."""
        body = (
            self.model_dump(exclude={"pending", "grid", "specs", "chart"})
            | {"data": data}
            | origin.provenance()
        )
        return {
            "json": as_json(body).encode(),
            "bib": bibtex(origin, self.kind, self.id, first_sentence(self.caption)).encode(),
        }


def as_json(value: Any) -> str:
    """The text of one of the site's JSON files."""
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


@dataclass(frozen=True)
class Output:
    """Where notebooks leave their exhibits and verdicts for the site's pages."""

    folder: Path

    @property
    def downloads(self) -> Path:
        """The files that go into the site as they are."""
        return self.folder / "downloads"

    def add_exhibit(self, exhibit: Exhibit, files: dict[str, bytes]) -> None:
        write_text(self.folder / "exhibits" / f"{exhibit.id}.json", exhibit.model_dump_json())
        for suffix, content in files.items():
            path = self.downloads / exhibit.path(suffix)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def amend(self, exhibit: Exhibit, **fields: Any) -> None:
        """Add what no notebook knows to an exhibit that is made, and to its files."""
        exhibit = exhibit.but(**fields)
        body, entry = (
            (self.downloads / exhibit.path(end)).read_text("utf-8") for end in ("json", "bib")
        )
        files = {
            "json": as_json(json.loads(body) | exhibit.model_dump(include=set(fields))),
            "bib": with_url(entry, exhibit.url) if fields.get("url") else entry,
        }
        self.add_exhibit(exhibit, {end: text.encode() for end, text in files.items()})

    def exhibits(self) -> dict[str, Exhibit]:
        paths = sorted(self.folder.glob("exhibits/*.json"))
        return {path.stem: Exhibit.model_validate_json(path.read_bytes()) for path in paths}

    def add_judgement(self, judgement: Judgement) -> None:
        write_text(self.folder / "claims" / f"{judgement.id}.json", judgement.model_dump_json())

    def judgements(self) -> dict[str, Judgement]:
        paths = sorted(self.folder.glob("claims/*.json"))
        return {path.stem: Judgement.model_validate_json(path.read_bytes()) for path in paths}

    def list_claims(self, ids: list[str]) -> None:
        """Write `claims.json`, with the claims in this order."""
        entries = [json.loads((self.folder / "claims" / f"{id}.json").read_bytes()) for id in ids]
        write_text(self.downloads / "claims.json", as_json(entries))

    def claims(self) -> list[Judgement]:
        entries = json.loads((self.downloads / "claims.json").read_bytes())
        return [Judgement(**entry) for entry in entries]
