"""The table of the models under study, from the records that a site shows, beside the papers'."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from spareparts.experiments.scoring import Translate
from spareparts.records.folders import released, weights_hash
from spareparts.records.record import Record
from spareparts.records.spec import Fitting
from spareparts.records.training import Recipe
from spareparts.report.measurements import METRICS, statistics
from spareparts.report.records import asked
from spareparts.report.tables import Row
from spareparts.study.planning.plan import duration

PAPERS = "book/papers.yml"
ID = "models"
PLACE = f"book/findings.html#{ID}"
CAPTION = (
    "The released and the pretrained models, each beside the model in the papers that it stands "
    "for. Ours are scored on the most text on which any chapter measures them. The papers' scores "
    "are as reported, and cannot be compared directly with ours. The split newstest-en-fr/valid is "
    "newstest2013, of which DistilGPT2 reads the English side. Further seeds, trials and variants "
    "are in the chapters."
)
FORMATS = {"parameters (M)": ".1f", "score": ".1f"}


@dataclass(frozen=True)
class Model:
    """A model with its training, if that was ours, and the record that best gives its score."""

    name: str
    training: Record | None
    test: Record
    parameters: int | None

    @property
    def records(self) -> list[Record]:
        return [each for each in (self.training, self.test) if each]


def models(root: Path, records: Collection[Record]) -> Iterator[Model]:
    """Those that are released or fine-tuned, and then the pretrained ones."""
    names = {weights_hash(folder): name for name, folder in released(root).items()}
    scored = list(filter(_scores_a_model, records))
    ours = []
    for record in (each for each in records if isinstance(each.spec, Fitting)):
        if name := names.get(record.values.get("weights", "")):
            ours.append((name, record))
        elif bases := record.spec.pretrained():
            ours.append((f"{_short(bases[0])}, fine-tuned", record))
    for name, training in sorted(ours, key=lambda pair: (bool(pair[1].spec.pretrained()), pair[0])):
        if tests := [r for r in scored if r.spec.trainings() == (training.spec,)]:
            yield Model(name, training, max(tests, key=_merit), training.values.get("parameters"))
    for name in sorted({name for r in scored for name in r.spec.pretrained()}):
        tests = [r for r in scored if r.spec.pretrained() == (name,) and not r.spec.trainings()]
        counts = [int(np.max(r.values["parameters"])) for r in tests if "parameters" in r.values]
        if tests:
            yield Model(_short(name), None, max(tests, key=_merit), max(counts, default=None))


def table(root: Path, found: Collection[Model]) -> pd.DataFrame:
    papers = yaml.safe_load((root / PAPERS).read_bytes())
    rows = [_row(model, papers) for model in found]
    return pd.DataFrame(rows or [{"model": "This run has none of them."}])


def _row(model: Model, papers: Mapping[str, str]) -> Row:
    test, split = model.test, model.test.spec.splits()[0]
    metric, counts = next(iter(statistics(test).items()))
    tokenised = any(
        "tok:none" in str(value) for n, value in test.values.items() if "signature" in n
    )
    beam = f", beam {asked(test).beam}" if metric == "BLEU" and "beam" in dict(test.spec) else ""
    theirs = (text for name, text in papers.items() if re.search(name, f"{model.name} {split}"))
    return {
        "model": model.name,
        "parameters (M)": model.parameters and model.parameters / 1e6,
        "data and budget": _training(model.training) if model.training else "pretrained by others",
        "score": float(METRICS[metric](counts[0].sum(axis=0, dtype=np.float64))),
        "measured as": f"{'tokenised ' * tokenised}{metric} on {_items(test):,} items of "
        f"{split}{beam}",
        "in the paper": next(theirs, None),
    }


def _training(record: Record) -> str:
    """Its data and its budget."""
    spec, values = asked(record), record.values
    pairs = values.get("train", {}).get("pairs") or values.get("items")
    facts = [f"{pairs:,} examples of {spec.corpus}" if pairs else spec.corpus]
    if isinstance(recipe := dict(spec).get("recipe"), Recipe):
        facts += [f"{recipe.last_update:,} updates of {recipe.tokens_per_update:,} tokens"]
    made = record.provenance
    seconds, device = (made.seconds, "a GPU") if made.on_gpu else (made.cpu_seconds, "one core")
    return "; ".join([*facts, f"{duration(seconds)} on {device}"])


def _scores_a_model(record: Record) -> bool:
    """Whether it scores final weights. A reader's code may have changed them in any way."""
    plain = record.spec.splits() and not (record.inputs.code or dict(record.spec).get("update"))
    return bool(plain and statistics(record))


def _merit(record: Record) -> tuple[bool, int, str]:
    """A translator's own test comes first, and then the largest sample."""
    is_test = isinstance(record.spec, Translate) and record.spec.split == "test"
    return is_test, _items(record), record.key


def _items(record: Record) -> int:
    return next(iter(statistics(record).values())).shape[1]


def _short(name: str) -> str:
    return name.rpartition("/")[2]
