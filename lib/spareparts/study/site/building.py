"""Building the site: in a temporary copy of the book's sources, and then into its folder."""

import json
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
import yaml

from spareparts.files import workspace, write_text
from spareparts.records.record import sources
from spareparts.report import explorer
from spareparts.report.exhibits import OUTPUT, PUBLISHED, Exhibit, OtherSeed, Output, as_json
from spareparts.report.origin import Origin, is_synthetic
from spareparts.report.privacy import is_private, latex_without_paths, without_paths
from spareparts.report.tables import export_table
from spareparts.study import kernels
from spareparts.study.grid import Comparison
from spareparts.study.needs import Gathering, gather_all
from spareparts.study.notebooks import Notebook, find_notebooks
from spareparts.study.outline import Outline
from spareparts.study.settings import Settings
from spareparts.study.site import binding, overview, spending, staging
from spareparts.study.site.addresses import Address
from spareparts.study.site.destination import install
from spareparts.study.site.seeds import other_seeds
from spareparts.study.store import Store

_DRAFT_BANNER = "<strong>A draft.</strong> Some results are still pending."


class Site:
    """A site in the making. Within a `with` block, draw its notebooks and then `build` it."""

    def __init__(self, root: Path, store: Store, *, rerun: bool) -> None:
        self._root, self._store, self._rerun = root, store, rerun
        self._stage = Path(tempfile.mkdtemp(prefix="spareparts-")).resolve()
        self._output = Output(self._stage / OUTPUT)
        self._pages: dict[Notebook, nbformat.NotebookNode] = {}
        self._found: dict[Notebook, Gathering] = {}
        self._settings: list[Settings] = []
        self._claims: list[str] = []
        self._anchors: dict[str, str] = {}
        self._seeds: dict[str, list[OtherSeed]] = {}

    def __enter__(self) -> "Site":
        print("Building the site.", file=sys.stderr)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._stage)

    def draw(self, notebooks: Sequence[Notebook]) -> dict[Notebook, Outline]:
        """Run notebooks as they stand, on the records that are stored."""
        runs = [
            n.execution({}, self._store, output=self._output, rerun=self._rerun) for n in notebooks
        ]
        outlines = {}
        with closing(kernels.results(runs)) as results:
            for notebook, result in zip(notebooks, results, strict=True):
                self._add(notebook, result)
                outlines[notebook] = result.outline
        return outlines

    def draw_planned(
        self,
        planned: Mapping[Notebook, kernels.Result],
        given: Mapping[str, Any],
        only: Sequence[str],
    ) -> None:
        """Run notebooks a second time. One whose parameters differ shows the published results too.

        With `only`, no other published figure or table is drawn. Without, a reader's notebook
        computes whatever its planning pass did not foresee.
        """
        again, as_published, beside = {}, [], Output(self._stage / PUBLISHED)
        for notebook, (_, outline) in planned.items():
            if outline.has_chapter:
                computes = notebook.own and not only
                run = notebook.execution(given, self._store, output=self._output, computes=computes)
                again[notebook] = replace(
                    run, parameters=run.parameters | outline.settings.injection()
                )
            if not (notebook.own or outline.settings.published):
                book = self._store.published(self._root)
                as_published.append(
                    notebook.execution(
                        {}, book, output=beside, rerun=False, as_published=True, only=only
                    )
                )
        drawn = dict(zip(again, kernels.execute([*again.values(), *as_published]), strict=False))
        for notebook, result in {**planned, **drawn}.items():
            self._add(notebook, result)
        for picture in beside.downloads.glob("figures/*.svg"):
            target = self._output.downloads / "published/figures" / picture.name
            write_text(target, picture.read_text("utf-8"))

    def add_comparison(self, comparison: Comparison, runs: Sequence[Sequence[Settings]]) -> None:
        """Add a page with a grid's table, and the commands for each run's own site."""
        self._settings += [settings for run in runs for settings in run]
        found = Gathering({record.spec: record for record in comparison.records})
        paths = self._paths()
        frame = comparison.frame.map(lambda cell: without_paths(cell, paths))
        command = "\n".join(settings.command() for settings in self._settings)
        caption = "The measurements in which the runs differ. Brackets are 95% intervals."
        exhibit = Exhibit(id="grid", kind="table", caption=caption, command=command)
        origin = replace(self._origin(found), changes=self._changes())
        table = export_table(exhibit, origin, lambda: frame, comparison.formats)
        self._anchors["grid"] = "own/grid.html#grid"
        self._output.add_exhibit(*table)
        page = Notebook(Path("grid.ipynb"), "own/grid.ipynb")
        self._pages[page], self._found[page] = staging.comparison(runs), found

    def build(self, out: Path, only: Sequence[str] = ()) -> None:
        """Build the book around the pages, put it in `out`, and say where these exhibits are."""
        book = find_notebooks(self._root)
        absent = [notebook for notebook in book if notebook not in self._pages]
        own = [notebook.page for notebook in self._pages if notebook.own]
        specs = [spec for each in self._found.values() for spec in each.specs]
        config = yaml.safe_load((self._root / "_config.yml").read_bytes())
        address = Address.of("" if self._rerun else config["html"].get("baseurl", ""), out)
        if (self._root / overview.PAPERS).exists():
            self._add_models()
        self._complete_exhibits(address)
        self._output.list_claims(self._claims)
        for name, content in {
            "parameters.json": {notebook.chapter: notebook.parameters_cell() for notebook in book},
            "compute.json": spending.by_chapter(self._found),
        }.items():
            write_text(self._output.folder / name, as_json(content))
        if self._rerun:
            synthetic = any(s.synthetic for s in self._settings) or any(map(is_synthetic, specs))
            banner = staging.rerun_banner(self._settings, synthetic=synthetic)
            self._hide_paths()
        else:
            banner = _DRAFT_BANNER * any(each.missing for each in self._found.values())
        for notebook, page in (self._pages | {n: staging.stand_in(n) for n in absent}).items():
            write_text(self._stage / notebook.name, nbformat.writes(page))
        binding.copy_sources(self._root, self._stage)
        citation = (self._root / "CITATION.cff").read_text("utf-8")
        citation += f"url: {json.dumps(address.base)}\n" * bool(address.base and not self._rerun)
        write_text(self._output.downloads / "CITATION.cff", citation)
        config["html"] |= {"announcement": banner, "baseurl": address.base}
        config["sphinx"]["config"]["rerun"] = self._rerun
        binding.configure(config, self._stage, [notebook.page for notebook in absent], own)
        install(binding.jupyter_book(self._stage, strict=not own), out)
        if any(map(is_private, specs)):
            print("The site quotes none of your text, unless you add --share.", file=sys.stderr)
        print(f"The site is built: {out / 'index.html'}", file=sys.stderr)
        for name in own:
            print(f"Your page: {out / name}.html", file=sys.stderr)
        for id in (id for id in only if id in self._anchors):
            print(f"{id}: {out / self._anchors[id]}", file=sys.stderr)

    def _add(self, notebook: Notebook, result: kernels.Result) -> None:
        executed, outline = result
        found = gather_all([request.needs for request in outline.requests], self._store.find)
        self._settings.append(outline.settings)
        self._claims += [request.id for request in outline.requests if request.kind == "claim"]
        for request in (request for request in outline.requests if request.is_exhibit):
            anchor = "claim-" * (request.kind == "claim") + request.id.lower()
            self._anchors[request.id] = f"{notebook.page}.html#{anchor}"
        made = [id for id, each in self._output.exhibits().items() if not each.pending]
        for id, other in other_seeds(outline, self._store, made):
            self._seeds.setdefault(id, []).append(other)
        self._found[notebook] = found
        self._pages[notebook] = staging.page(notebook.name, executed, rerun=self._rerun)
        if notebook.own:
            staging.complete(notebook, executed, outline.settings, self._origin(found))
            for name, content in staging.pictures(notebook, executed).items():
                (self._stage / "own").mkdir(exist_ok=True)
                (self._stage / "own" / name).write_bytes(content)

    def _add_models(self) -> None:
        """Make the table of the models, which draws on the records of every chapter."""
        shown = {spec: r for each in self._found.values() for spec, r in each.records.items()}
        models = list(overview.models(self._root, shown.values()))
        found = Gathering({r.spec: r for model in models for r in model.records})
        origin = replace(self._origin(found), rerun=self._rerun, changes=self._changes())
        command = "spareparts run"
        exhibit = Exhibit(id=overview.ID, kind="table", caption=overview.CAPTION, command=command)
        frame = overview.table(self._root, models)
        formats = {name: each for name, each in overview.FORMATS.items() if name in frame}
        self._output.add_exhibit(*export_table(exhibit, origin, lambda: frame, formats))
        self._anchors[overview.ID] = overview.PLACE

    def _changes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each for s in self._settings for each in s.differences()))

    def _complete_exhibits(self, address: Address) -> None:
        """Give each its address and its other seeds, and the site the script that any needs."""
        made = [each for each in self._output.exhibits().values() if not each.pending]
        for exhibit in made:
            place, file = self._anchors.get(exhibit.id, ""), exhibit.path("json")
            url, permanent = address.locate(place, file, self._output.downloads)
            seeds = self._seeds.get(exhibit.id, ())
            self._output.amend(exhibit, url=url, permanent=permanent, other_seeds=seeds)
        if any(exhibit.chart for exhibit in made):
            (self._output.downloads / "_static").mkdir()
            shutil.copyfile(explorer.script(), self._output.downloads / "_static" / explorer.SCRIPT)

    def _origin(self, found: Gathering) -> Origin:
        stored = tuple(sources(found.records.values()))
        return Origin(stored, rerun=True, synthetic=any(map(is_synthetic, found.records)))

    def _paths(self) -> dict[str, str]:
        """The reader's absolute paths, as far as we know them, and what stands for each."""
        folders = {Path.home(): "~", Path.cwd(): ".", workspace(): "WORKSPACE"}
        folders |= {n.path.parent: "." for n in self._pages if n.own and n.path.is_absolute()}
        paths = {str(folder): shown for folder, shown in folders.items() if len(folder.parts) > 2}
        return paths | {p: shown for each in self._settings for p, shown in each.paths().items()}

    def _hide_paths(self) -> None:
        paths = self._paths()
        for page in self._pages.values():
            page.cells = nbformat.from_dict(without_paths(page.cells, paths))
        for file in self._output.folder.rglob("*"):
            if file.suffix in (".json", ".csv", ".tex", ".svg", ".bib"):
                hide = latex_without_paths if file.suffix in (".tex", ".bib") else without_paths
                file.write_bytes(hide(file.read_bytes().decode(), paths).encode())
