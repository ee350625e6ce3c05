"""Where progress is shown."""

import sys

from rich.console import Console


def console() -> Console:
    """Standard error, which is animated only if it really is a terminal.

    Jupyter's kernels claim to be one, and every frame of a bar would be saved in the notebook.
    """
    return Console(
        stderr=True,
        force_terminal=sys.stderr.isatty(),
        force_jupyter=False,
        markup=False,
        highlight=False,
    )
