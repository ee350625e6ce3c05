"""The paired difference of any two results."""

import glob
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from spareparts.errors import UserError
from spareparts.records.record import Record
from spareparts.records.spec import flattened
from spareparts.report.intervals import Interval, paired_bootstrap
from spareparts.report.measurements import METRICS, points, statistics
from spareparts.study.parameters import check_names
from spareparts.study.results import stored

_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
"""How the names of letters begin, in the scripts that BLEU's usual tokeniser does not suit."""


def compare(
    a: Record | str | Iterable[str],
    b: Record | str | Iterable[str],
    references: Iterable[str] | None = None,
    *,
    metric: str | None = None,
    at: Mapping[str, object] | None = None,
    language: str | None = None,
    tokenised: bool = False,
) -> Interval:
    """The score of `a` less that of `b`, with its 95% interval by the paired bootstrap over items.

    The interval speaks of these two models, and not of what other training seeds would give.

    Args:
        a: a record, a record's key from `results`, or a translation of each sentence.
        b: the same, on the same items.
        references: for translations, each sentence's reference.
        metric: BLEU, chrF, accuracy, perplexity or nll. By default, the first that both have.
        at: for curves, the point at which to compare them, as in `{"percent": 50}`.
        language: for translations, the references' language, which chooses BLEU's tokeniser.
        tokenised: for translations, whether they and the references are tokenised already.
    """
    if a is None or b is None:
        raise UserError("One of the two is None, as `Store.find` gives until a spec is computed.")
    if isinstance(a, Record | str) and isinstance(b, Record | str):
        if references is not None or language or tokenised:
            raise UserError(
                "References, a language and `tokenised` go with two lists of translations. "
                "A record is scored already."
            )
        metric, ours, theirs = _of_records(_record(a), _record(b), metric, at or {})
    elif references is None or at:
        raise UserError(
            "Compare two records, or two lists of translations with their references, "
            "as in compare(ours, theirs, references)."
        )
    else:
        check_names([metric := metric or "BLEU"], ["BLEU", "chrF"], "metric for translations")
        texts = _lines(a), _lines(b), _lines(references)
        ours, theirs = _of_texts(*texts, metric, language, tokenised)
    return paired_bootstrap(ours, theirs, METRICS[metric])


def _record(given: Record | str) -> Record:
    if isinstance(given, Record):
        return given
    if "/" not in given and (found := next(stored(None, True, glob.escape(given)), None)):
        return found[0]
    raise UserError(f"No record has the key {given!r:.60}. `spareparts results` lists the keys.")


def _of_records(
    a: Record, b: Record, metric: str | None, at: Mapping[str, object]
) -> tuple[str, np.ndarray, np.ndarray]:
    found = statistics(a), statistics(b)
    if not (shared := [name for name in found[0] if name in found[1]]):
        raise UserError(f"“{a.spec.title()}” and “{b.spec.title()}” have no score in common.")
    check_names([metric := metric or shared[0]], shared, "score of both records")
    if at and len(points(a)) == len(points(b)) == 1:
        raise UserError("Neither record is a curve, so leave out `at`.")
    ours, theirs = found[0][metric][_point(a, at)], found[1][metric][_point(b, at)]
    (text, seed), (other_text, other_seed) = _items(a, len(ours)), _items(b, len(theirs))
    if ours.shape != theirs.shape or text != other_text or len({seed, other_seed} - {None}) > 1:
        raise UserError(
            f"“{a.spec.title()}” and “{b.spec.title()}” were not measured on the same items, "
            "so they cannot be paired."
        )
    # For every metric, column 1 counts the reference alone: its words, characters or tokens.
    if _settings(a, metric) != _settings(b, metric) or (ours[:, 1] != theirs[:, 1]).any():
        raise UserError(
            f"The two records cut or case their text differently, so their {metric} is not on "
            "one scale. Choose another metric, or compare their translations."
        )
    return metric, ours, theirs


def _point(record: Record, at: Mapping[str, object]) -> int:
    every = points(record)
    fitting = [n for n, point in enumerate(every) if not point or at.items() <= point.items()]
    if len(fitting) != 1:
        raise UserError(
            f"“{record.spec.title()}” has {len(every)} points, and `at` must name one of them. "
            f"The last is {every[-1]}, and `results` lists them all."
        )
    return fitting[0]


def _items(record: Record, count: int) -> tuple[list[str], int | None]:
    """The hash of the split that was scored, and the seed if `count` items were drawn from it."""
    fields, hashes = flattened(record.spec.model_dump(mode="json")), record.provenance.data
    prefix = next((each for each in ("sample.", "of.sample.") if f"{each}split" in fields), "")
    split = f"{fields.get(f'{prefix}corpus')}/{fields.get(f'{prefix}split')}"
    text = [hashes[split]] if split in hashes else sorted(hashes.values())
    return text, fields.get(f"{prefix}seed") if fields.get(f"{prefix}size") == count else None


def _settings(record: Record, metric: str) -> str | None:
    """sacreBLEU's signature, less its version."""
    names = {"BLEU": ("bleu_signature", "signature"), "chrF": ("chrf_signature",)}.get(metric, ())
    signature = next(filter(None, map(record.values.get, names)), None)
    return signature and signature.partition("|version")[0]


def _lines(given: object) -> list[str]:
    lines = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [None]
    if not all(isinstance(line, str) for line in lines):
        raise UserError("Translations and references are each a list of texts, one to a sentence.")
    return list(map(str, lines))


def _of_texts(
    a: Sequence[str],
    b: Sequence[str],
    references: Sequence[str],
    metric: str,
    language: str | None,
    tokenised: bool,
) -> tuple[np.ndarray, np.ndarray]:
    from spareparts.evaluation.statistics import Scorer

    letters = [unicodedata.name(c, "") for line in references for c in line if c.isalpha()]
    unspaced = sum(name.startswith(_UNSPACED) for name in letters) > len(letters) / 10
    if unspaced and metric == "BLEU" and not (language or tokenised):
        raise UserError(
            'BLEU needs a tokeniser for this script: name the language, as in language="zh".'
        )
    scorer = Scorer([[line] for line in references], language or "en", tokenised)
    count = scorer.bleu if metric == "BLEU" else scorer.chrf
    return count(a), count(b)
