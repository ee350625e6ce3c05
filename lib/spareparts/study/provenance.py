"""The code and the machine that a record comes from."""

import os
import platform
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

from spareparts import __version__
from spareparts.files import project_root

CODE = ("lib", "notebooks", "environment.yml", "pyproject.toml")
LIBRARIES = (
    "torch",
    "fairseq",
    "transformers",
    "ctranslate2",
    "sentencepiece",
    "sacrebleu",
    "numpy",
)


class Code(NamedTuple):
    """The running code's commit (None outside a checkout), and the files that differ from it."""

    commit: str | None
    changes: tuple[str, ...] = ()


def running_code() -> Code:
    root = project_root()
    commit = _output("git", "-C", str(root), "rev-parse", "HEAD")
    if commit is None or not (root / ".git").exists():
        return Code(None)
    status = _output("git", "-C", str(root), "status", "--porcelain", "--", *CODE)
    if status is None:
        return Code(None)
    return Code(commit, tuple(line.split(maxsplit=1)[1] for line in status.splitlines()))


def libraries() -> dict[str, str]:
    versions = {"spareparts": __version__, "python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


@cache
def processor(device: str = "cpu") -> str:
    """The CPU's name, followed for a CUDA device by the GPU's."""
    if device.startswith("cuda"):
        query = ("--query-gpu=name", "--format=csv,noheader", f"--id={device[5:] or 0}")
        return f"{processor()} with {_output('nvidia-smi', *query) or 'a GPU'}"
    with suppress(OSError, KeyError):
        lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
        about = {name.strip(): value.strip() for name, _, value in lines}
        # A virtual machine may give no more than the brand as its name.
        return f"{about['model name']} (family {about['cpu family']}, model {about['model']})"
    return _output("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine()


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> int:
    """The machine's memory, in bytes."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def has_gpu() -> bool:
    """A guess that needs no PyTorch."""
    return shutil.which("nvidia-smi") is not None


def _output(*command: str) -> str | None:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
