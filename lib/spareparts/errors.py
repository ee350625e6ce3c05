"""The faults that users are meant to read."""

import errno
import traceback
from importlib.util import find_spec

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
MAKE_ROOM = "Make room on that disk, and run the same command again."
NEEDS_FAIRSEQ = "Spare Parts needs fairseq, which pip cannot install"
MODEL_LIBRARIES = ["torch", "transformers", "ctranslate2", "safetensors", "sentencepiece"]
MODEL_LIBRARIES += ["sacremoses", "subword_nmt", "sentencex"]
"""Those that the extra `models` adds."""


class UserError(Exception):
    """A fault the user can mend. Commands print its message, which names the cause, and no more."""

    def _render_traceback_(self) -> list[str]:
        """And so does a notebook."""
        return [f"Error: {self}"]


def message_for(error: BaseException) -> str | None:
    """What to tell the user of a fault that they can mend; None for any other."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, RuntimeError) and isinstance(error.__context__, OSError):
        error = error.__context__  # as PyTorch reports a write that failed
    if not (isinstance(error, OSError) and error.errno):
        return None
    place = error.filename2 or error.filename  # of a copy's two files, the one that is written
    fault = f"{error.strerror}: {place}." if place else f"{error.strerror}."
    return f"{fault} {MAKE_ROOM}" if error.errno in _NO_ROOM else fault


def fault_in(error: BaseException, files: set[str]) -> str:
    """An exception as its message, then the lines of these files that led to it, and no others."""
    if isinstance(error, SyntaxError):
        return "\n" + "".join(traceback.format_exception_only(error)).rstrip()
    theirs = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
    lines = [message_for(error) or f"{type(error).__name__}: {error}"]
    return "\n".join(lines + [each.rstrip() for each in traceback.format_list(theirs[-5:])])


def require_environment() -> None:
    """Stop a plain `pip install`, which can build the book, before it tries to run a model."""
    if missing := [name for name in MODEL_LIBRARIES if not find_spec(name)]:
        raise UserError(
            f"Running a model needs {', '.join(missing)}: in a checkout of Spare Parts, run "
            '`pip install ".[models]"`.'
        )


def require_fairseq(work: str) -> None:
    """Stop what pip installed before some `work`, such as "train this", that only fairseq does."""
    if not find_spec("fairseq"):
        raise UserError(
            f"To {work}, {NEEDS_FAIRSEQ}: with micromamba, mamba or conda, run `make environment` "
            "in a checkout and use its `.conda/bin/spareparts`."
        )
