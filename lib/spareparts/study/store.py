"""The store: it returns the records it has, and computes the others."""

import os
import shutil
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from spareparts import machine
from spareparts.data.corpus import open_corpus
from spareparts.errors import UserError, require_environment, require_fairseq
from spareparts.files import atomic, project_root, workspace
from spareparts.models import published
from spareparts.records.folders import (
    CHECKPOINTS,
    find_model,
    find_released,
    trained_folder,
    weights_hash,
)
from spareparts.records.keys import Inputs, digest, key, stamps
from spareparts.records.pointwise import Pointwise
from spareparts.records.record import Record, find_records, record_name
from spareparts.records.spec import Fitting, Spec
from spareparts.records.timing import Timing
from spareparts.report.privacy import is_private
from spareparts.study import provenance
from spareparts.study.corrections import correction
from spareparts.study.estimates import Estimates
from spareparts.study.job import IN_JOB, Job
from spareparts.study.options import Options
from spareparts.study.pieces import Pieces
from spareparts.study.plan import Plan, duration


class Store:
    """The workspace's records, then the published ones. When publishing, a checkout's alone."""

    def __init__(self, options: Options | None = None, root: Path | None = None) -> None:
        self.options = options or Options()
        self._commit: str | None = None
        self._root = root or project_root()
        self._read_only = self._afresh = False
        self._awaited: dict[str, Fitting] = {}
        self._loaded: dict[tuple[Path, int], Record] = {}
        self._settled: dict[Spec, Record | None] = {}  # what a store that cannot change has found
        if self.options.publish:
            self._root = self.options.publish.resolve()
            self._folders = [self._root / "book" / "results"]
            if not (self._root / "book").is_dir() or not (self._root / ".git").exists():
                raise UserError(f"Cannot publish to {self._root}: it is not a checkout.")
            self._commit = provenance.running_code().publishable()

    @cached_property
    def _folders(self) -> list[Path]:
        """Where records are looked for. New ones go to the first."""
        return [workspace() / "results", self._root / "book" / "results"]

    @cached_property
    def _estimate(self) -> Estimates:
        return Estimates.read(self._folders)

    def __getstate__(self) -> dict[str, Any]:
        """A kernel that is handed a store reads the records for itself."""
        return vars(self) | {"_loaded": {}, "_settled": {}}

    @classmethod
    def published(cls, root: Path | None = None) -> "Store":
        """The published records alone. It never computes."""
        store = cls(root=root)
        store._folders, store._read_only = [store._root / "book" / "results"], True
        return store

    @classmethod
    def afresh(cls, root: Path, folder: Path, options: Options | None = None) -> "Store":
        """Measures the published models again, into `folder`, whatever else is stored."""
        store = cls(options)
        store._root, store._folders = root, [folder, root / "book" / "results"]
        store._afresh = True
        return store

    def find(self, spec: Spec) -> Record | None:
        """The spec's record, if it is there or other records have all its points.

        No model is opened, and of the corpora only a split that is at hand and has no pin.
        """
        if spec in self._settled:
            return self._settled[spec]
        record = self._stored(spec)
        if not record and isinstance(spec, Pointwise):
            record = self._pieces(spec).joined()
        if self._read_only:
            self._settled[spec] = record
        return record

    def estimate(self, specs: Spec | Iterable[Spec]) -> Plan:
        """What `compute` would do and how long it would take, without its downloads and memory."""
        specs = _distinct(specs)
        absent = set(missing := self._missing(specs))
        missing = list(dict.fromkeys(self._lacking(spec, absent) for spec in missing))
        return Plan(
            stored=[spec for spec in specs if spec not in absent],
            missing=missing,
            lost=[spec for spec in missing if isinstance(spec, Fitting) and self.find(spec)],
            downloads=[],
            costs={spec: self._estimate(spec) for spec in missing},
        )

    def plan(self, specs: Spec | Iterable[Spec]) -> Plan:
        """What `compute` would do."""
        missing = (plan := self.estimate(specs)).missing
        addresses = [
            url
            for name, splits in _splits(missing).items()
            for url in open_corpus(name).downloads(splits)
        ]
        models = [each for name in _pretrained(missing) for each in published.downloads(name)]
        return replace(
            plan,
            downloads=list(dict.fromkeys(addresses + models)),
            peaks={spec: peak for spec in missing if (peak := self._estimate.peak(spec))},
        )

    def compute(self, specs: Spec | Iterable[Spec]) -> None:
        """Say what is missing, download what it needs, and compute it."""
        specs = _distinct(specs)
        if not (missing := self._missing(specs)):
            return
        if self._read_only:
            raise UserError("The published records are read-only: use `spareparts run`.")
        if os.environ.get(IN_JOB):
            raise UserError(
                "A job cannot start other jobs. Workers import the file that holds your method, "
                'so put what it computes under `if __name__ == "__main__":`.'
            )
        for spec in missing:
            if spec.needs_fairseq():
                require_fairseq(spec.title())
        require_environment()
        from spareparts.study.progress import Display  # tqdm warns in a kernel without widgets
        from spareparts.study.schedule import run_jobs

        plan = self.plan(specs)
        self._check(plan)
        with closing(Display(plan.names)) as display:
            display.say(str(plan))
            for name, splits in _splits(plan.missing).items():
                open_corpus(name).fetch(splits)
            for name in _pretrained(plan.missing):
                published.fetch(name)
            run_jobs(lambda: self._ready_jobs(plan.missing), self.options, display)

    def release(self, name: str, training: Fitting) -> None:
        """When publishing, make a training's weights the released model `name`, once they exist."""
        if not self.options.publish:
            return
        if (source := self._model(training)) is None:
            self._awaited[name] = training
            return
        folder = self._root / "book" / "models" / name
        if not folder.exists():
            with atomic(folder) as draft:
                shutil.copytree(source, draft, ignore=shutil.ignore_patterns(CHECKPOINTS))
        elif weights_hash(folder) != weights_hash(source):
            raise UserError(
                f"Other weights are released as {name}, and a name means its weights for ever. "
                "Release these under a new name."
            )

    def _stored(self, spec: Spec) -> Record | None:
        """The record that was made for this very spec."""
        inputs = self._inputs(spec)
        return None if inputs is None else self._under(spec, inputs)

    def _under(self, spec: Spec, inputs: Inputs) -> Record | None:
        for folder, pattern in self._places(spec, key(spec, inputs)):
            if records := [self._load(path) for path in find_records(folder, spec.kind, pattern)]:
                return max(records, key=lambda record: record.provenance.date)
        return None

    def _pieces(self, spec: Pointwise) -> Pieces:
        return Pieces.of(spec, self._folders, self._stored)

    def _lacking(self, spec: Spec, missing: set[Spec]) -> Spec:
        """A missing curve less its stored points, unless those are of weights that are lost."""
        if isinstance(spec, Pointwise) and missing.isdisjoint(spec.trainings()):
            return self._pieces(spec).lacking()
        return spec

    def _places(self, spec: Spec, key: str) -> list[tuple[Path, str]]:
        """The folders in which to look for a record, in order, each with a pattern for its key."""
        own, last = self._folders[0], self._folders[-1]
        timing = isinstance(spec, Timing)
        if (self._afresh and not isinstance(spec, Fitting)) or (timing and self.options.retime):
            return [(own, key)]
        if timing:  # the published one, from whatever processor, before any of the reader's
            anywhere = f"{key.partition('.')[0]}.*"
            return [(last, anywhere), (own, key), (own, anywhere)]
        return [(folder, key) for folder in self._folders]

    def _inputs(self, spec: Spec) -> Inputs | None:
        """None while a training that it measures has no record.

        A split with no pin stands in a key by its name, so that its records are found without it.
        If the record under that key was made from other text, this text's hash takes its place.
        """
        trained = [self.find(training) for training in spec.trainings()]
        weights = [record.values["weights"] for record in trained if record]
        if len(weights) < len(trained):
            return None
        inputs = Inputs(
            splits={str(s): open_corpus(s.corpus).fingerprint(s.name) for s in spec.splits()},
            weights=(*weights, *map(published.revision, spec.pretrained())),
            processor=self._processor(spec) if isinstance(spec, Timing) else None,
            code=stamps(spec),
            correction=correction(spec),
        )
        texts = {} if self._read_only else _unpinned(spec)
        first = self._under(spec, inputs) if texts else None
        if first and not texts.items() <= first.provenance.data.items():
            return inputs.but(splits=inputs.splits | texts)
        return inputs

    def _processor(self, timing: Timing) -> str:
        """Slurm chooses the node later, so there the options that it chooses by stand for it."""
        device = self._device(timing)
        if self.options.executor == "local":
            return machine.processor(device)
        choosing = ("partition", "constraint", "nodelist", "gres", "gpus")
        asked = {n: v for n, v in self.options.for_sbatch().items() if n.startswith(choosing)}
        return f"{device} under Slurm, {digest(asked)[:8]}"

    def _device(self, spec: Spec) -> str:
        """A timing's key names its processor beforehand, so there `auto` means the CPU."""
        device = self.options.device
        return "cpu" if device == "auto" and isinstance(spec, Timing) else device

    def _load(self, path: Path) -> Record:
        stamp = path, path.stat().st_mtime_ns
        if stamp not in self._loaded:
            self._loaded[stamp] = Record.load(path)
        return self._loaded[stamp]

    def _model(self, training: Fitting, checkpoints: bool = False) -> Path | None:
        record = self.find(training)
        find = find_released if self._read_only else find_model
        return find(record, self._root, checkpoints) if record else None

    def _missing(self, specs: list[Spec]) -> list[Spec]:
        """The specs to compute, after the trainings whose weights they lack.

        New weights have a new hash, so what was measured on the old ones is missing too.
        """
        absent = [spec for spec in specs if self.find(spec) is None]
        needed = dict.fromkeys(
            (training, spec.reads_checkpoints()) for spec in absent for training in spec.trainings()
        )
        untrained = [training for training, early in needed if not self._model(training, early)]
        redone = set(untrained)
        stale = [spec for spec in specs if not redone.isdisjoint(spec.trainings())]
        return list(dict.fromkeys([*untrained, *absent, *stale]))

    def _ready_jobs(self, specs: list[Spec]) -> list[Job]:
        """The missing specs that wait for nothing."""
        for name in list(self._awaited):
            self.release(name, self._awaited.pop(name))
        jobs, missing = [], self._missing(specs)
        absent = set(missing)
        early = {each for spec in missing if spec.reads_checkpoints() for each in spec.trainings()}
        for spec in missing:
            trained = [training for training in spec.trainings() if training not in absent]
            models = [folder for training in trained if (folder := self._model(training))]
            if len(models) < len(spec.trainings()) or (inputs := self._inputs(spec)) is None:
                continue
            name = key(spec, inputs)
            # What other code or other text left half-done must not end up in this record.
            scratch = name + "-published" * bool(self.options.publish) + "-afresh" * self._afresh
            scratch += "".join(f"-{text[:8]}" for text in _unpinned(spec).values())
            job = Job(
                spec=spec,
                inputs=inputs,
                models=tuple(models),
                records=self._folders[0],
                folder=workspace() / "jobs" / scratch,
                log=workspace() / "logs" / f"{record_name(spec, name)}.log",
                device=self._device(spec),
                checkpoints=spec in early,
                seconds=self._estimate(spec),
                publishing=self._commit,
            )
            jobs.append(job)
        return jobs

    def _check(self, plan: Plan) -> None:
        if self.options.publish and (private := next(filter(is_private, plan.missing), None)):
            raise UserError(
                f"--publish would copy what is made from your own text or model into {self._root}: "
                f"{private.title()}. Leave it out to keep that in your workspace, or add --share."
            )
        if plan.lost and not self.options.retrain:
            names = "; ".join(map(self._loss, plan.lost))
            seconds = sum(plan.costs[training] for training in plan.lost)
            raise UserError(
                f"This needs weights that are neither released nor whole in the workspace: "
                f"{names}. Training them again takes about {duration(seconds)} on one core, and "
                "all that is shown of them is then measured again. "
                "To go on, use `spareparts run` with --retrain."
            )

    def _loss(self, training: Fitting) -> str:
        record = self.find(training)
        if record and (folder := trained_folder(record.values["weights"])).exists():
            return f"{training.label()}, whose files in {folder} are damaged or missing"
        return training.label()


def _distinct(specs: Spec | Iterable[Spec]) -> list[Spec]:
    return [specs] if isinstance(specs, Spec) else list(dict.fromkeys(specs))


def _splits(specs: list[Spec]) -> dict[str, list[str]]:
    """The splits that these specs read, by corpus."""
    by_corpus: dict[str, list[str]] = {}
    for corpus, name in dict.fromkeys(split for spec in specs for split in spec.splits()):
        by_corpus.setdefault(corpus, []).append(name)
    return by_corpus


def _unpinned(spec: Spec) -> dict[str, str]:
    """The hash of each split that it reads, if that has no pin and is at hand."""
    hashes = {str(s): open_corpus(s.corpus).unpinned_hash(s.name) for s in spec.splits()}
    return {split: found for split, found in hashes.items() if found}


def _pretrained(specs: list[Spec]) -> list[str]:
    return list(dict.fromkeys(name for spec in specs for name in spec.pretrained()))
