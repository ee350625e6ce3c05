"""The workflows that publish the site, with a remote of our own and stand-ins for the rest."""

import json
import os
import subprocess
import sys
from pathlib import Path

import playwright
import pytest
import yaml

from spareparts.files import project_root

WORKFLOWS = project_root() / ".github/workflows"
IN_CONDA = Path(sys.prefix, "conda-meta").is_dir()
BOOK = """#!/bin/sh
mkdir -p "$3"
echo "$(git log -1 --format=%s) at $SPAREPARTS_BASE_URL" > "$3/index.html"
if [ -e "$MEANWHILE" ]; then sh "$MEANWHILE"; rm "$MEANWHILE"; fi
"""
ACTION = """
const states = process.argv[2].split(",");
const setTimeout = (resume) => resume();
const exec = { getExecOutput: async () => ({ stdout: "built\\n" }) };
const context = { repo: { owner: "o", repo: "r" }, sha: "source" };
const core = { getIDToken: async () => "token", setOutput() {} };
const github = { request: async (route, fields) => {
    console.log(JSON.stringify([route, fields]));
    return { data: route.startsWith("GET") ? { status: states.shift() } : {} };
} };
(async () => { SCRIPT })();
"""
GIT = ["git", "-c", "user.name=test", "-c", "user.email="]


class Remote:
    def __init__(self, folder):
        self.folder, self.runs = folder, 0
        (folder / "remote").mkdir()
        self.git("init", "--initial-branch", "main")
        (folder / "spareparts").write_text(BOOK)
        (folder / "spareparts").chmod(0o755)

    def git(self, *words):
        return subprocess.check_output([*GIT, *words], cwd=self.folder / "remote", text=True)

    def commit(self, subject):
        self.git("commit", "--allow-empty", "--message", subject)

    def build(self, ref):
        self.runs += 1
        clone = self.folder / f"clone-{self.runs}"
        self.git("clone", "--quiet", "--branch", ref, ".", clone)
        names = {"GITHUB_ACTOR": "test", "BASE_URL": "TOP", "MEANWHILE": self.folder / "meanwhile"}
        names["PATH"] = f"{self.folder}{os.pathsep}{os.environ['PATH']}"
        script = [project_root() / ".github/build-pages", self.folder / f"site-{self.runs}"]
        subprocess.run(script, cwd=clone, env=os.environ | names, check=True)

    def pages(self):
        files = self.git("ls-tree", "-r", "--name-only", "gh-pages").split()
        return {f: self.git("show", f"gh-pages:{f}").strip() for f in files if f.endswith("html")}


@pytest.mark.skipif(not IN_CONDA, reason="needs actionlint, which comes only with conda")
def test_actionlint_finds_nothing():
    actionlint = Path(sys.executable).with_name("actionlint")
    assert subprocess.run([actionlint, *WORKFLOWS.iterdir()], check=False).returncode == 0


def test_a_tagged_version_has_its_own_address_and_outlasts_later_builds(tmp_path):
    remote = Remote(tmp_path)
    remote.commit("first")
    remote.build("main")
    remote.git("tag", "--annotate", "v1", "--message", "one")
    remote.build("v1")
    remote.commit("second")
    remote.git("tag", "--force", "v1")
    remote.git("tag", "v2")
    remote.commit("third")
    remote.build("main")
    remote.build("v2")
    assert remote.pages() == {
        "index.html": "third at TOP",
        "v1/index.html": "first at TOP/v1",
        "v2/index.html": "second at TOP/v2",
    }


def test_a_build_that_is_overtaken_starts_again(tmp_path):
    remote = Remote(tmp_path)
    remote.commit("first")
    remote.git("tag", "v1")
    (tmp_path / "meanwhile").write_text(f"git -C '{tmp_path}/remote' branch gh-pages")
    remote.build("v1")
    assert list(remote.pages()) == ["index.html", "v1/index.html"]
    assert remote.git("log", "--format=%s", "gh-pages").splitlines()[1:] == ["first"]


@pytest.mark.parametrize(("last", "status"), [("succeed", 0), ("deployment_failed", 1)])
def test_a_deployment_is_named_after_the_built_site_and_is_awaited(tmp_path, last, status):
    steps = yaml.safe_load((WORKFLOWS / "deploy.yml").read_bytes())["jobs"]["deploy"]["steps"]
    (tmp_path / "action.js").write_text(ACTION.replace("SCRIPT", steps[-1]["with"]["script"]))
    node = Path(playwright.__file__).parent / "driver/node"
    command = [node, tmp_path / "action.js", f"syncing_files,{last}"]
    done = subprocess.run(command, env={"ARTIFACT": "7"}, capture_output=True, check=False)
    (_, created), *asked = map(json.loads, done.stdout.splitlines())
    assert (created["pages_build_version"], created["artifact_id"]) == ("built", 7)
    assert [route.rpartition("/")[2] for route, _ in asked] == ["built"] * 2
    assert done.returncode == status
