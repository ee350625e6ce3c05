"""A record's key: a hash of what was asked, and of everything the answer depends on."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel, Field

from spareparts.records.spec import Frozen, Spec

TAGS = ("kind", "family", "name")
"""Fields that tell one class from another, and so stay in a key though they have defaults."""


class Inputs(Frozen):
    """What a measurement depends on beside its spec. All of it is known without opening data."""

    splits: dict[str, str]
    """Each split's pinned hash."""
    weights: tuple[str, ...] = ()
    """Each trained model's hash, then each pretrained model's revision."""
    processor: str | None = None
    """For timings only."""
    code: dict[str, str] = Field(default={})
    """The stamp of each registered thing that the spec uses, if it has one."""
    correction: int = 0
    """Raised for those of a kind's specs whose earlier results were wrong, and no others."""


def digest(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(text.encode()).hexdigest()


def essentials(value: Any) -> Any:
    """A spec as JSON, less the fields at their defaults."""
    if isinstance(value, tuple):
        return [essentials(item) for item in value]
    if not isinstance(value, BaseModel):
        return value
    return {
        name: essentials(getattr(value, name))
        for name, field in type(value).model_fields.items()
        if getattr(value, name) != field.default or name in TAGS
    }


def stamps(spec: Spec) -> dict[str, str]:
    """What the registered things that a spec uses add to its key."""
    return {str(entry): stamp for entry in spec.uses() if (stamp := entry.stamp())}


def key(spec: Spec, inputs: Inputs) -> str:
    """Sixteen hex digits. A timing's has a dot and eight more, which stand for the processor."""
    more = filter(None, (inputs.code, inputs.correction))
    stem = digest([essentials(spec), spec.version, inputs.splits, inputs.weights, *more])[:16]
    return stem if inputs.processor is None else f"{stem}.{digest(inputs.processor)[:8]}"
