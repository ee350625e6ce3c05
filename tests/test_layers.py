"""The layout: imports point one way, and the book is built without PyTorch."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from spareparts.files import PACKAGE

ORDER = ["cli", "chapters", "study", "report", "experiments", "models", "heads", "groupreduce"]
ORDER += ["evaluation", "data", "records", "methods", "products", "machine", "checks"]
ORDER += ["signatures", "registry", "fingerprints", "files", "moving", "errors"]
COMPUTING = ["torch", "fairseq", "transformers", "tokenizers", "huggingface_hub", "safetensors"]
COMPUTING += ["sentencepiece", "sacremoses", "subword_nmt", "sentencex", "ctranslate2", "omegaconf"]
COMPUTING += ["submitit"]
"""What the conda environment has, and a plain `pip install` lacks."""


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


TREES = {name_of(path): ast.parse(path.read_bytes()) for path in sorted(PACKAGE.rglob("*.py"))}


def imports(node):
    """All but those for type checking, and those by which a spec's `run` reaches its experiment."""
    for child in ast.iter_child_nodes(node):
        runs = isinstance(node, ast.ClassDef) and getattr(child, "name", None) == "run"
        if runs or (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            continue
        if isinstance(child, ast.Import):
            yield from (alias.name for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            inner = (f"{child.module}.{alias.name}" for alias in child.names)
            yield from (name if name in TREES else child.module for name in inner)
        else:
            yield from imports(child)


IMPORTS = {name: set(imports(tree)) for name, tree in TREES.items()}
CHAPTERS = {name.split(".")[2] for name in TREES if name.startswith("spareparts.chapters.")}


def within(package):
    return [name for name in TREES if f"{name}.".startswith(f"spareparts.{package}.")]


def used_by(package):
    return {used for name in within(package) for used in IMPORTS[name]}


def packages(modules):
    return {name.split(".")[1] for name in modules if name.startswith("spareparts.")}


def python(script):
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_every_package_has_its_place():
    assert packages(TREES) == set(ORDER)


@pytest.mark.parametrize("package", ORDER)
def test_imports_point_down_and_only_models_knows_fairseq(package):
    assert not packages(used_by(package)) & set(ORDER[: ORDER.index(package)])
    libraries = {name.partition(".")[0] for name in used_by(package)}
    assert ("fairseq" in libraries) == (package == "models")


def test_no_modules_import_each_other_in_a_ring():
    assert set(TopologicalSorter(IMPORTS).static_order()) >= set(TREES)


@pytest.mark.parametrize("package", ["heads", "groupreduce"])
def test_the_methods_are_plain_libraries(package):
    assert not packages(used_by(package)) & {"records", "data"}


@pytest.mark.parametrize("chapter", sorted(CHAPTERS))
def test_a_chapter_imports_no_other(chapter):
    ours = {name for name in used_by(f"chapters.{chapter}") if "chapters" in packages([name])}
    assert ours <= set(within(f"chapters.{chapter}"))


@pytest.mark.parametrize("package", ["study", "records"])
def test_the_engine_names_no_chapter(package):
    for name in within(package):
        texts = (node.value for node in ast.walk(TREES[name]) if isinstance(node, ast.Constant))
        for text in map(str, texts):
            assert "spareparts.chapters" not in text or "\n" in text, name  # but in a docstring
            assert text not in CHAPTERS - {"heads", "speed"}, name  # also a field, an objective


def test_all_that_draws_the_book_needs_only_what_pip_installs():
    drawing = [name for each in ("study", "report", "records", "chapters") for name in within(each)]
    names = [name for name in drawing if not {"run", "slurm"} & set(name.split("."))]
    script = f"""
import sys
sys.modules.update(dict.fromkeys({COMPUTING}))
import {", ".join(names)}
from spareparts.records.spec import KINDS
print(*KINDS)
"""
    assert {"train", "translate", "prune_heads", "compress"} <= set(python(script).split())


def test_importing_the_package_loads_no_other_module_of_ours_and_no_large_library():
    loaded = set(python("import sys, spareparts; print(*sys.modules)").split())
    assert not packages(loaded)
    assert not loaded & {*COMPUTING, "numpy", "pandas", "pydantic"}


def test_only_training_and_its_timings_need_fairseq_to_be_imported():
    """So the rest works after `pip install ".[models]"`, and these say so before any work."""
    at_the_top = {
        name: set(imports(ast.Module([n for n in tree.body if not hasattr(n, "name")], [])))
        for name, tree in TREES.items()
    }
    needing = set()
    for name in TopologicalSorter(at_the_top).static_order():
        if name.partition(".")[0] == "fairseq" or at_the_top.get(name, set()) & needing:
            needing.add(name)
    allowed = ("models.plugin", "models.fairseq.loop", "models.fairseq.training")
    allowed += ("models.export.peers", "experiments.train", "chapters.speed.run.")
    allowed += ("chapters.layerwise.run.time_",)
    ours = {name.removeprefix("spareparts.") for name in needing & set(TREES)}
    assert "experiments.train" in ours
    assert not {name for name in ours if not name.startswith(allowed)}
    for kind in (n for tree in TREES.values() for n in tree.body if isinstance(n, ast.ClassDef)):
        methods = {each.name: each for each in kind.body if isinstance(each, ast.FunctionDef)}
        if "run" in methods and set(imports(methods["run"])) & needing:
            assert "needs_fairseq" in methods, kind.name
