"""Load a pretrained model by name, at its pinned revision, or from a folder, sliced or not."""

from pathlib import Path

from spareparts.models.huggingface.bert import Bert
from spareparts.models.huggingface.gpt2 import Gpt2
from spareparts.models.huggingface.llama import Llama
from spareparts.models.huggingface.t5 import T5


def load_t5(name: str | Path, prefix: str = "", device: str = "auto") -> T5:
    """A T5 model that puts `prefix`, such as "translate English to French: ", before its input.

    A folder that we wrote has the prefix with which it was saved.
    """
    t5 = T5.load(name, device)
    t5.prefix = prefix or t5.prefix
    return t5


def load_bert(
    name: str | Path,
    labels: int | None = None,
    seed: int = 1,
    device: str = "auto",
    cut: int | None = None,
) -> Bert:
    """A classifier of the BERT family.

    Args:
        labels: needed by a model that was not fine-tuned, which gets a classifier drawn by `seed`.
        cut: the tokens to which texts are cut. Without it, one too long for the model is refused.
    """
    bert = Bert.load_classifier(name, labels, seed, device)
    bert.cut = cut
    return bert


def load_gpt2(name: str | Path, device: str = "auto") -> Gpt2:
    """A GPT-2 language model."""
    return Gpt2.load(name, device)


def load_llama(name: str | Path, device: str = "auto") -> Llama:
    """A language model of the architecture `llama`, `mistral`, `qwen2` or `qwen3`."""
    return Llama.load(name, device)
