import re
import shutil
import subprocess
import sys

import yaml

import spareparts as sp
from spareparts.files import PACKAGE, project_root


def test_the_reference_links_the_whole_front_door_and_imports_no_torch(tmp_path):
    root = project_root()
    shutil.copytree(PACKAGE, tmp_path / "lib/spareparts", ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(root / "book/guide/reference.md", tmp_path / "index.md")
    config = yaml.safe_load((root / "_config.yml").read_bytes())["sphinx"]["config"]
    ours = {n: v for n, v in config.items() if n.startswith(("autodoc2", "add_module"))}
    ours |= {"extensions": ["myst_parser", "spareparts.report.library"]}
    guard = "import sys; sys.modules['torch'] = None\n"
    (tmp_path / "conf.py").write_text(f"{guard}globals().update({ours!r})")
    built = subprocess.run(
        [sys.executable, "-m", "sphinx", "-qW", "--keep-going", tmp_path, tmp_path / "site"],
        capture_output=True,
        text=True,
    )
    assert built.returncode == 0, built.stderr
    page = (tmp_path / "site/index.html").read_text()
    table = page.partition("<table")[2].partition("</table>")[0]
    assert set(re.findall(r'href="#spareparts[\w.]*\.(\w+)"', table)) == set(sp.__all__)
    assert 'id="spareparts.experiments.scoring.Translate.split"' in page  # an inherited field
    assert re.findall(r"Initializ|field\(\.\.\.\)|~spareparts", page) == []

    assert "whether the book’s records follow your own" in page.replace("'", "’")
