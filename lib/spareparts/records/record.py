"""The record: one measurement as it is stored, in a JSON file with its arrays beside it."""

import io
import json
import os
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, ValidationError

from spareparts.errors import UserError
from spareparts.files import atomic
from spareparts.machine import names_a_gpu
from spareparts.records.keys import Inputs, digest
from spareparts.records.spec import KINDS, Frozen, PlainSpec, Spec

FORMAT = 1


class EarlierWork(Frozen):
    """What interrupted attempts did on another processor. None is for what they did not note."""

    processor: str | None
    bfloat16: bool | None
    """Whether it multiplies in bfloat16, and so heeds a recipe that asks for that."""
    cpu_seconds: float


class Provenance(Frozen):
    """Who made a record, and at what cost. It names no path and no host."""

    model_config = ConfigDict(extra="ignore")

    commit: str | None
    """None outside a git checkout."""
    dirty: bool
    earlier_commits: tuple[str, ...] = ()
    """Those of interrupted attempts, whose work was taken over."""
    data: dict[str, str]
    """The hash of each split as it was read."""
    libraries: dict[str, str]
    processor: str
    """That of the last attempt. The seconds below are those of all attempts."""
    earlier_work: tuple[EarlierWork, ...] = ()
    threads: int
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    date: str

    @property
    def on_gpu(self) -> bool:
        """If so, its seconds and its memory say little of what one core would need."""
        return names_a_gpu(self.processor)


@dataclass(frozen=True)
class Measurement:
    """What an experiment returns."""

    values: dict[str, Any]
    """Anything that JSON can hold."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """Statistics for each item, from which intervals are computed."""


@dataclass(frozen=True, eq=False)
class Record:
    """A spec with its answer."""

    key: str
    spec: Spec
    inputs: Inputs
    values: dict[str, Any]
    arrays: dict[str, np.ndarray]
    provenance: Provenance
    parts: tuple["Record", ...] = ()
    """If the store joined it from the points of other records, those."""

    def save(self, folder: Path) -> Path:
        """Write the arrays, then the JSON file: a record exists once that does."""
        path = folder / f"{record_name(self.spec, self.key)}.json"
        body: dict[str, Any] = {
            "format": FORMAT,
            "key": self.key,
            "spec": self.spec.model_dump(mode="json"),
            "inputs": self.inputs.model_dump(mode="json", exclude_defaults=True),
            "values": self.values,
            "arrays": None,
            "provenance": self.provenance.model_dump(mode="json"),
        }
        if self.arrays:
            packed = _pack_arrays(self.arrays)
            body["arrays"] = sha256(packed).hexdigest()
        body = json.loads(json.dumps(body))  # the checksum is of what a reader will see
        body["checksum"] = digest(body)
        with atomic(path) as draft:
            draft.write_bytes(f"{json.dumps(body, indent=1, ensure_ascii=False)}\n".encode())
            if self.arrays:
                with atomic(path.with_suffix(".npz")) as arrays:
                    arrays.write_bytes(packed)
                    path.unlink(missing_ok=True)  # a record being replaced must not outlive its own
        return path

    @classmethod
    def load(cls, path: Path) -> "Record":
        """Read a record, and refuse one that is damaged or of a newer format."""
        try:
            body = json.loads(path.read_bytes())
            if body["format"] > FORMAT:
                raise UserError(
                    f"The record {path} has format {body['format']}, and this version of "
                    f"spareparts reads up to {FORMAT}. Upgrade spareparts."
                )
            if body.pop("checksum") != digest(body):
                raise ValueError("its checksum does not match")
            inputs = Inputs(**body["inputs"])
            return cls(
                key=body["key"],
                spec=_stored_spec(body["spec"], inputs),
                inputs=inputs,
                values=body["values"],
                arrays=_load_arrays(path.with_suffix(".npz"), body["arrays"]),
                provenance=Provenance(**body["provenance"]),
            )
        except ValidationError as error:  # its checksum was right, so it is as it was written
            raise UserError(
                f"The record {path} has fields that this version of spareparts does not know. "
                "Upgrade spareparts."
            ) from error
        except (ValueError, KeyError, TypeError, FileNotFoundError, zipfile.BadZipFile) as error:
            raise UserError(
                f"The record {path} is damaged ({error}). "
                "Restore it, or delete it to have it computed again."
            ) from error


def sources(records: Iterable[Record]) -> list[Record]:
    """The records that have a file, each once: a joined one gives way to its parts."""
    return list({part.key: part for each in records for part in each.parts or [each]}.values())


def record_name(spec: Spec, key: str) -> str:
    """A record's path in a folder of records, less its suffix. The words are only for people."""
    words = re.sub(r"[^a-z0-9]+", "-", spec.label().lower()).strip("-")[:100]
    return f"{spec.kind}/{words}-{key}"


def find_records(folder: Path, kind: str, key: str) -> list[Path]:
    """The records with this key. A timing's key, up to its dot, finds those of every processor."""
    part = f"-{key}."  # `glob` would compile a pattern for each of a book's thousands of keys
    with suppress(OSError):
        names = [name for name in os.listdir(folder / kind) if part in name]  # noqa: PTH208
        return [folder / kind / name for name in sorted(names) if name.endswith(".json")]
    return []


def parse_spec(fields: dict[str, Any]) -> Spec:
    """The spec that `Spec.model_dump` turned into these fields. Any kind will do."""
    return KINDS.get(fields["kind"], PlainSpec).model_validate(fields)


def _stored_spec(fields: dict[str, Any], inputs: Inputs) -> Spec:
    """A reader's code may be absent, or may have changed its fields since the record was made."""
    try:
        return parse_spec(fields)
    except (ValidationError, UserError):
        if not inputs.code:
            raise
        return PlainSpec(**fields)


def _pack_arrays(arrays: dict[str, np.ndarray]) -> bytes:
    """An `.npz` file. With NumPy's own compression, the records would overfill the wheel."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_LZMA) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
    return packed.getvalue()


def _load_arrays(path: Path, expected: str | None) -> dict[str, np.ndarray]:
    if expected is None:
        return {}
    packed = path.read_bytes()
    if sha256(packed).hexdigest() != expected:
        raise ValueError(f"{path.name} does not match its hash")
    with np.load(io.BytesIO(packed)) as arrays:
        return dict(arrays)
