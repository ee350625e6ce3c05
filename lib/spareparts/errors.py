"""The one exception that users are meant to read."""

from importlib.util import find_spec


class UserError(Exception):
    """A fault the user can mend. Commands print its message, which names the cause, and no more."""


def require_environment() -> None:
    """Stop a plain `pip install`, which can build the book, before it tries to run a model."""
    if not (find_spec("torch") and find_spec("fairseq")):
        raise UserError(
            "This needs PyTorch and fairseq: run `make environment` in a checkout of Spare Parts, "
            "then use the `.conda/bin/spareparts` that it creates."
        )
