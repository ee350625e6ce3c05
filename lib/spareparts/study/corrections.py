"""What a key gains where an earlier version may have stored a wrong score under it.

The faults lay in how a reader's choice of models and corpora was read and scored. Raising a spec's
`version` would have lost the published records too, and the right ones of readers.
"""

from spareparts.data.corpus import SOURCE, TARGET, Corpus, open_corpus
from spareparts.evaluation.scripts import SEGMENTED, UNSPACED, script_of
from spareparts.models import own
from spareparts.records.language import TrainLanguageModel
from spareparts.records.spec import Fitting, Spec
from spareparts.records.training import Train

SAME_LABELS = {
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "google-bert/bert-base-uncased",
}
"""The book's classifiers that name their labels in their corpus's order, or not at all."""


def correction(spec: Spec) -> int:
    """The spec's `Inputs.correction`. Trainings were right, and keep their keys."""
    if isinstance(spec, Train | TrainLanguageModel):
        return 0
    # Version 0.1.0 may have misread the casing or the tokeniser of any model of a reader's.
    affected = any(map(own.is_name, spec.pretrained())) or any(
        _misjudged(open_corpus(corpus), split) for corpus, split in spec.splits()
    )
    return int(affected or _mislabelled(spec))


def _mislabelled(spec: Spec) -> bool:
    """Whether it takes a classifier as it comes. Version 0.1.0 matched its labels by position."""
    if isinstance(spec, Fitting) or spec.trainings() or SAME_LABELS.issuperset(spec.pretrained()):
        return False
    # A language model may have its words counted on labelled text too, beside other text.
    return {open_corpus(corpus).kind for corpus, _ in spec.splits()} == {"labelled"}


def _misjudged(corpus: Corpus, split: str) -> bool:
    """Whether the split is now scored otherwise than in version 0.1.0."""
    if not corpus.private or corpus.kind == "text":
        return False
    if corpus.kind == "labelled":  # its texts were cut at 128 tokens
        return True
    sides = [(name, side) for name in corpus.splits for side in (SOURCE, TARGET)]
    return bool(
        corpus.seen_in_train(split)
        or script_of(corpus.languages[TARGET]) in (None, *SEGMENTED, *UNSPACED)
        or len({corpus.is_tokenised(*side) for side in sides}) > 1
        or len({corpus.is_lowercase(name) for name in corpus.splits}) > 1
    )
