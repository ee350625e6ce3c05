"""Facts about this machine and this process, found without PyTorch."""

import os
import platform
import resource
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

GARBAGE_THRESHOLD = 2_000_000
"""New objects between two garbage collections. At Python's own threshold, making figures and pages
spends much of its time searching objects that stay alive. Work on tensors keeps Python's."""


@cache
def processor(device: str = "cpu") -> str:
    """The CPU's name, followed for a CUDA device by the GPU's."""
    if device.startswith("cuda"):
        query = ("--query-gpu=name", "--format=csv,noheader", f"--id={device[5:] or 0}")
        return f"{processor()} with {output_of('nvidia-smi', *query) or 'a GPU'}"
    with suppress(OSError, KeyError):
        lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
        about = {name.strip(): value.strip() for name, _, value in lines}
        # A virtual machine may give no more than the brand as its name.
        return f"{about['model name']} (family {about['cpu family']}, model {about['model']})"
    return output_of("sysctl", "-n", "machdep.cpu.brand_string") or f"CPU ({platform.machine()})"


def names_a_gpu(name: str) -> bool:
    """Whether `processor` gave this name for a CUDA device."""
    return ") with " in name


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> int:
    """The machine's memory, in bytes."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def has_gpu() -> bool:
    """A guess that needs no PyTorch."""
    return shutil.which("nvidia-smi") is not None


def peak_bytes() -> int:
    """The most memory that this process, or any one of its finished children, has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with suppress(OSError):  # on Linux, that figure starts from the parent's
        own = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return unit * max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def python_command(function: str, *, draws: bool = False) -> list[str]:
    """The command that calls `module:function` in a new process of this interpreter.

    Under `python -m`, a `tokenize.py` in the user's current folder would replace Python's own.
    A process that only `draws` the book collects its garbage less often (`GARBAGE_THRESHOLD`),
    and not at all on its way out, which would take seconds.
    """
    module, _, name = function.partition(":")
    code = f"import sys; sys.path[:] = filter(None, sys.path); import {module} as m; m.{name}()"
    seldom = f"import atexit, gc; gc.set_threshold({GARBAGE_THRESHOLD}); atexit.register(gc.freeze)"
    return [sys.executable, "-c", f"{seldom}; {code}" if draws else code]


def output_of(*command: str) -> str | None:
    """What a command prints; None if it fails or is not there."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
