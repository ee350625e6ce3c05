"""The room that a model and its training take, worked out from the spec alone."""

import math

from spareparts.data.corpus import open_corpus
from spareparts.data.registry import download_sizes
from spareparts.models import own
from spareparts.records.costs import parameters
from spareparts.records.folders import DESCRIPTION
from spareparts.records.language import TrainLanguageModel
from spareparts.records.spec import Spec
from spareparts.records.training import Train

WORDS = 10_000
"""The vocabulary of a word-level model, which is not known before its text is read."""
TOKEN_BYTES = 8
"""Six as text, and two once it is binarised."""
SMALL_BYTES = 240_000_000
"""About those of T5-small."""


def weight_bytes(spec: Spec) -> float:
    """The memory of its largest model in float32; in training, with gradients and two moments."""
    if isinstance(spec, Train | TrainLanguageModel):
        return 16 * _parameters(spec)
    trained = (4 * _parameters(each) for each in spec.trainings())
    return max([*trained, *map(pretrained_bytes, spec.pretrained())], default=0)


def pretrained_bytes(name: str) -> int:
    """The size of a model's weights in float32, or a small one's where no source states it."""
    if not own.is_name(name):
        return download_sizes().get(f"{name} from Hugging Face", SMALL_BYTES)
    folder = own.folder_of(name)
    stored = max(path.stat().st_size for path in folder.iterdir())
    return 2 * stored if (folder / DESCRIPTION).exists() else stored  # ours are in float16


def checkpoint_bytes(spec: Spec) -> float:
    """What a training from scratch leaves on disk: each checkpoint and the model, in float16."""
    if not isinstance(spec, Train | TrainLanguageModel):
        return 0
    recipe, tokens = spec.recipe, tokens_in(spec.corpus, "train")
    every = recipe.checkpoint_every or max(1, tokens / recipe.tokens_per_update)
    kept = math.ceil(recipe.last_update / every) + len(recipe.checkpoints_at) + 1
    return 2 * _parameters(spec) * kept


def text_bytes(corpus: str, split: str) -> float:
    """A prepared split on disk."""
    return tokens_in(corpus, split) * max(1, len(open_corpus(corpus).languages)) * TOKEN_BYTES


def tokens_in(corpus: str, split: str, items: int | None = None) -> float:
    """About how many tokens one side has, in so many items of a split or in all of it."""
    opened = open_corpus(corpus)
    return opened.item_tokens(split) * (items or opened.rough_size(split))


def _parameters(spec: Spec) -> int:
    """Zero for a pretrained model, whose spec does not give its size."""
    if isinstance(spec, Train):
        return parameters(spec.model, spec.subwords)
    if isinstance(spec, TrainLanguageModel):
        model = spec.model
        return model.width * (8 * model.layers * model.width + (2 - model.tied) * WORDS)
    return 0
