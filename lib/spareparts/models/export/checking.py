"""Whether an exported folder translates as the model does."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from spareparts.errors import UserError
from spareparts.models.export.example import EXAMPLE
from spareparts.models.export.portable import Portable
from spareparts.models.export.runtime import Quantization, Runtime
from spareparts.models.translator import Ids

TOLERANCE = {None: 0.005, "int8": 0.25}
"""By how many nats a token's log-probability may be off, on average."""
NEAR_TIE = 0.01
"""In nats."""
MOST_SENTENCES, EXAMPLE_SENTENCES = 100, 4
_FRAMES = (
    "{} {} {} {} {}.",
    'A "{} {}" {}, {}\'s {}-{} & {}?',
    "{} {} – „{} {}“ ({} 12).",
    "{} {}!",
    "{} {} {} {} {} {} {} {}, {} {} {} {}.",
)
_WITHOUT_US = (
    "import runpy, sys; sys.modules.update(spareparts=None, fairseq=None); "
    "runpy.run_path(sys.argv[1], run_name='__main__')"
)
_NOT_WRITTEN = "Nothing was written."


class Agreement(NamedTuple):
    """How an export compares with the model, on so many `sentences`.

    Attributes:
        same: the greedy translations that are identical.
        difference: the mean difference of a token's log-probability, in nats.
    """

    sentences: int
    same: int
    difference: float


def probes(model: Portable, given: Sequence[str] | None) -> list[str]:
    """The first of these sentences that fit the model; or else some of its words, punctuated."""
    if given is None:
        pieces = (re.fullmatch(r"[▁Ġ]?([^\W\d]+)", symbol) for symbol in model.symbols[0])
        words, draw = [each[1] for each in islice(filter(None, pieces), 300)] or ["a"], Random(0)
        given = [frame.format(*draw.choices(words, k=12)) for frame in 2 * _FRAMES]
    lines = (" ".join(line.split()) for line in given)
    most = model.adapter.positions(0)
    fitting = (line for line in lines if line and len(model.encode([line])[0]) <= most)
    if not (found := list(islice(fitting, MOST_SENTENCES))):
        raise UserError("There is no sentence to check with: each is blank, or too long.")
    return found


def check_weights(
    model: Portable, runtime: Runtime, lines: Sequence[str], quantization: Quantization
) -> Agreement:
    """Compare the probabilities that each gives to our translations, and the translations too.

    Rounding may turn a near tie either way. In float32, translations may part only at one.
    """
    sources = model.encode(lines)
    ours = model.greedy(sources)
    targets = [[*ids, model.tokens.end] for ids in ours]
    gaps = np.abs(runtime.nll(sources, targets) - model.nll(sources, targets))
    difference = float(gaps.sum() / sum(map(len, targets)))
    if not difference <= TOLERANCE[quantization]:
        cure = " Export it without --quantization." if quantization else ""
        raise UserError(
            f"The exported weights differ from the model's by {difference:.2g} nats a token, and "
            f"{TOLERANCE[quantization]} is allowed. {_NOT_WRITTEN}{cure}"
        )
    theirs = [[*ids, model.tokens.end] for ids in runtime.greedy(sources)]
    for line, source, *both in zip(lines, sources, targets, theirs, strict=True):
        if not quantization and _lead(model, source, *both) > NEAR_TIE:
            raise UserError(
                f"The exported weights are right, but the runtime's search translates {line!r} "
                f"otherwise than the model does. {_NOT_WRITTEN}"
            )
    return Agreement(len(lines), sum(map(list.__eq__, targets, theirs)), difference)


def _lead(model: Portable, source: Ids, ours: Ids, theirs: Ids) -> float:
    """By how many nats the model prefers its own token, where two translations first differ."""
    if ours == theirs:
        return 0.0
    length = next(n for n, (a, b) in enumerate(zip(ours, theirs, strict=False), 1) if a != b)
    own, other = model.nll([source, source], [ours[:length], theirs[:length]])
    return float(other - own)


def check_example(model: Portable, runtime: Runtime, lines: Sequence[str], folder: Path) -> None:
    """Run the example where it cannot import us. It must prepare and restore text as we do.

    Libraries spell an unknown word in their own ways, so a translation with one is not compared.
    """
    lines = lines[:EXAMPLE_SENTENCES]
    ran = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", _WITHOUT_US, str(folder / EXAMPLE)],
        input="".join(f"{line}\n" for line in lines).encode(),
        capture_output=True,
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
    )
    printed = ran.stdout.decode().split("\n")[:-1]
    if ran.returncode:
        fault = "".join(ran.stderr.decode(errors="replace").strip().splitlines()[-1:])
        raise UserError(f"The exported example failed with: {fault}\n{_NOT_WRITTEN}")
    found = [runtime.search_as_example(source) for source in model.encode(lines)]
    if len(printed) != len(lines):
        raise UserError(
            f"The exported example gave {len(printed)} lines for {len(lines)}. {_NOT_WRITTEN}"
        )
    for line, ids, ours, theirs in zip(lines, found, model.decode(found), printed, strict=True):
        if model.tokens.unknown not in ids and ours.split() != theirs.split():
            raise UserError(
                f"For {line!r} the exported example gives {theirs!r}, and not {ours!r}: it does "
                f"not treat text as the model does. {_NOT_WRITTEN}"
            )
