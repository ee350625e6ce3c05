"""The workflow that publishes the site, with a remote of our own and a stand-in for the build."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from spareparts.files import project_root

IN_CONDA = Path(sys.prefix, "conda-meta").is_dir()
STAND_IN = f"""#!{sys.executable}
import os, sys, tempfile
from pathlib import Path
from spareparts.study.destination import install

built = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]))
(built / "index.html").write_text(os.environ["GITHUB_SHA"])
install(built, Path(sys.argv[-1]))
"""


def git(*words, cwd):
    named = ["git", "-c", "user.name=test", "-c", "user.email=", *map(str, words)]
    return subprocess.run(named, cwd=cwd, check=True, capture_output=True, text=True).stdout


@pytest.mark.skipif(not IN_CONDA, reason="needs actionlint, which comes only with conda")
def test_actionlint_finds_nothing():
    workflow = project_root() / ".github/workflows/pages.yml"
    done = subprocess.run([Path(sys.executable).with_name("actionlint"), workflow], check=False)
    assert done.returncode == 0


def test_a_tagged_version_outlasts_later_builds(tmp_path):
    git("init", "remote", cwd=tmp_path)
    git("commit", "--allow-empty", "--message", "first", cwd=tmp_path / "remote")
    (tmp_path / "spareparts").write_text(STAND_IN)
    (tmp_path / "spareparts").chmod(0o755)
    pushes = [("branch", "main"), ("tag", "v1"), ("branch", "main"), ("tag", "v1"), ("tag", "v2")]
    for n, (kind, name) in enumerate(pushes):
        git("clone", "remote", f"clone-{n}", cwd=tmp_path)
        github = {"REF_TYPE": kind, "REF_NAME": name, "SHA": str(n), "ACTOR": "test"}
        names = {f"GITHUB_{key}": value for key, value in github.items()}
        names |= {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "RUNNER_TEMP": tmp_path}
        script = [project_root() / ".github/build-pages", tmp_path / f"site-{n}"]
        subprocess.run(script, cwd=tmp_path / f"clone-{n}", env=os.environ | names, check=True)
    pages = ("index.html", "v1/index.html", "v2/index.html")
    assert [git("show", f"gh-pages:{page}", cwd=tmp_path / "remote") for page in pages] == list(
        "214"
    )
