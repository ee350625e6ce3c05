"""Rows, words and curves that describe trainings and their scores."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spareparts.data.corpus import open_corpus
from spareparts.evaluation import scores
from spareparts.records.record import Record
from spareparts.records.training import Model, Recipe, Train, Transformer
from spareparts.report.intervals import Interval, bootstrap, paired_bootstrap
from spareparts.report.records import asked
from spareparts.report.theme import BLUE, GREY, legend_above, panels

METRICS = {
    "BLEU": ("bleu", scores.bleu),
    "tokenised BLEU": ("tokenised_bleu", scores.bleu),
    "chrF": ("chrf", scores.chrf),
    "perplexity": ("loss", scores.perplexity),
}
"""Each metric's array in a record, and the function of its sums."""
OPTIMISERS = {"adam": "Adam", "muon": "Muon", "sgd": "SGD"}
CURVE_POINTS = 40


def score(metric: str, record: Record) -> float:
    array, function = METRICS[metric]
    return float(function(record.arrays[array].sum(axis=0, dtype=np.float64)))


def interval(metric: str, record: Record) -> Interval:
    """A score with its interval over sentences."""
    array, function = METRICS[metric]
    return bootstrap(record.arrays[array], function)


def difference(metric: str, record: Record, other: Record) -> Interval:
    """One model's score less another's, on the same resampled sentences. Perplexity's is in %."""
    array, function = METRICS[metric]
    relative = metric == "perplexity"
    return paired_bootstrap(record.arrays[array], other.arrays[array], function, relative=relative)


def shape(model: Model) -> str:
    if not isinstance(model, Transformer):
        return model.label()
    norm = "pre-norm" if model.pre_norm else "post-norm"
    sizes = f"width {model.width}, FFN {model.feed_forward}, {model.heads} heads"
    return f"{model.layers}+{model.depths[1]} layers, {sizes}, {norm}"


def schedule(recipe: Recipe) -> dict[str, Any]:
    """The columns that tell recipes apart."""
    return {
        "updates": recipe.updates,
        "tokens per update": recipe.tokens_per_update,
        "peak rate": f"{recipe.learning_rate:g}",
        "warm-up": recipe.warmup,
        "decay": str(recipe.decay).replace("inverse_sqrt", "1/√t"),
    }


def settings(trainings: Mapping[str, Train]) -> str:
    """What `schedule` leaves out, said once for the subjects that share it."""
    subjects: dict[str, list[str]] = {}
    for title, training in trainings.items():
        recipe = training.recipe
        final = (
            f"the last {recipe.average} checkpoints averaged"
            if recipe.average > 1
            else "the last checkpoint"
        )
        words = (
            f"{shape(training.model)}, {training.subwords:,} subwords, "
            f"{OPTIMISERS[recipe.optimiser]}, weight decay {recipe.weight_decay:g}, "
            f"dropout {recipe.dropout:g}, label smoothing {recipe.label_smoothing:g}, {final}"
        )
        subjects.setdefault(words, []).append(title)
    return " ".join(f"{' and '.join(titles)}: {words}." for words, titles in subjects.items())


def core_minutes(record: Record) -> float:
    """Processor time. It is longer where the other cores are busy."""
    return record.provenance.cpu_seconds / 60


def corpus_row(training: Record, test: Record) -> dict[str, Any]:
    """What a model was trained, validated and tested on."""
    train, valid = training.values["train"], training.values["valid"]
    return {
        "corpus": open_corpus(training.spec.splits()[0].corpus).title,
        "train": train["pairs"],
        "left out": train["blank"] + train["overlong"],
        "valid": valid["pairs"],
        "test": test.values["sentences"],
        "vocabulary": asked(training).subwords,
        "target subwords": train["target_tokens"],
        "per sentence": train["target_tokens"] / train["pairs"],
    }


def credits(corpora: Iterable[str]) -> str:
    opened = map(open_corpus, dict.fromkeys(corpora))
    return " ".join(f"{corpus.title}: {corpus.credit}." for corpus in opened)


def signatures(tests: Iterable[Record]) -> str:
    """For each test set: its size and hash, and sacreBLEU's settings."""
    lines = []
    for test in tests:
        ((split, digest),) = test.provenance.data.items()
        metric = "tokenised BLEU" if "tok:none" in test.values["bleu_signature"] else "BLEU"
        lines.append(
            f"{split}, {test.values['sentences']:,} sentences, hash {digest[:12]}: "
            f"{metric} {test.values['bleu_signature']}; chrF {test.values['chrf_signature']}."
        )
        if "tokenised_bleu" in test.arrays:
            lines.append("Tokenised BLEU is over Moses tokens, with compounds split at hyphens.")
    return " ".join(dict.fromkeys(lines))


def learning_curve(training: Record) -> pd.DataFrame:
    """Perplexity by epoch: on the training batches as they came, and at each validation."""
    losses, tokens = training.arrays["loss"].astype(np.float64), training.arrays["tokens"]
    per_epoch = training.values["train"]["target_tokens"]
    if asked(training).recipe.subword_dropout:  # which cuts the text into more subwords
        per_epoch = tokens.sum() / training.values["checkpoints"][-1]["epoch"]
    seen = np.cumsum(tokens) / per_epoch
    windows = np.array_split(np.arange(len(losses)), min(CURVE_POINTS, len(losses)))
    rows = [("training", seen[w].mean(), np.average(losses[w], weights=tokens[w])) for w in windows]
    rows += [
        ("validation", seen[kept["update"] - 1], kept["valid_loss"])
        for kept in training.values["checkpoints"]
    ]
    return pd.DataFrame(
        [(split, epoch, math.exp(loss)) for split, epoch, loss in rows],
        columns=["split", "epoch", "perplexity"],
    )


def draw_learning_curves(trainings: Mapping[str, Sequence[Record]]) -> tuple[Any, pd.DataFrame]:
    """A panel for each subject, with a pair of curves for each of its trainings."""
    from matplotlib import ticker

    figure, each = panels(trainings, columns=2, height=2.3)
    styles: dict[str, dict[str, Any]] = {
        "training": {"color": GREY},
        "validation": {"color": BLUE, "marker": "o", "ms": 2.5},
    }
    curves = []
    for title, axes in each.items():
        for record in trainings[title]:
            curve = learning_curve(record)
            for split, points in curve.groupby("split"):
                axes.plot(
                    points["epoch"], points["perplexity"], lw=0.9, label=split, **styles[split]
                )
            curves.append(curve.assign(subject=title, seed=dict(record.spec)["seed"]))
        axes.set(xlabel="epoch", yscale="log", xlim=(0, None))
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set(major_formatter="{x:,.0f}", minor_formatter=ticker.NullFormatter())
    for axes in figure.axes[::2]:
        axes.set_ylabel("perplexity per subword")
    legend_above(figure)
    return figure, pd.concat(curves, ignore_index=True)[
        ["subject", "seed", "split", "epoch", "perplexity"]
    ]
