"""A shortlist: the target subwords that CTranslate2 scores, beside those of the source itself.

The output layer is about half of a small decoder's arithmetic. Most of its rows stand for subwords
of the other language, which are written only where they are copied, as in a name.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import torch

from spareparts.models.distillation import Lesson
from spareparts.models.export.portable import Portable

MISSED = 0.0003
"""The share of the subwords that a model writes which its shortlist may lack."""
VOCABULARY_MAP = "vmap.txt"
_SEPARATORS = re.compile(r"[ \t\r\n]")


def choose_shortlist(model: Portable, lessons: Sequence[Lesson]) -> tuple[int, ...]:
    """The target ids that the model needs most, from its own lessons.

    Every other sentence ranks them, by the probability that they get where they are no copies. The
    rest show how many must be taken, so little text gives a long list and not a harmful one.
    """
    size, copies = len(model.symbols[1]), _copies(model)
    mass, written = torch.zeros(size, dtype=torch.float64), torch.zeros(size, dtype=torch.long)
    held_out, sentences = 0, 0
    for examples, words, probabilities in lessons:
        numbered = list(enumerate(examples, sentences))
        sentences += len(examples)
        owners = torch.tensor([n for n, each in numbered for _ in each.target])
        targets = torch.tensor([token for each in examples for token in each.target])
        read = [n * size + copies[k] for n, each in numbered for k in each.source if k in copies]
        own = torch.tensor(read, dtype=torch.long)
        ranking = (owners % 2 == 0)[:, None] & ~torch.isin(owners[:, None] * size + words, own)
        mass.index_add_(0, words[ranking], probabilities[ranking].double())
        testing = owners % 2 == 1
        needed = targets[testing & ~torch.isin(owners * size + targets, own)]
        written += torch.bincount(needed, minlength=size)
        held_out += int(testing.sum())
    order = mass.argsort(descending=True, stable=True)
    lacking = written.sum() - written[order].cumsum(0)
    count = 1 + int((lacking > MISSED * held_out).sum()) if held_out else size
    return tuple(sorted(order[:count].tolist()))


def write_vocabulary_map(model: Portable, folder: Path) -> None:
    """CTranslate2's file of it: a line for every sentence, then one for each subword to copy."""
    (source, target), tokens = model.symbols, model.tokens
    always = {*model.shortlist, *tokens.forced, tokens.start, tokens.end, tokens.unknown}
    spelt = {n for n, symbol in enumerate(target) if not _SEPARATORS.search(symbol)}
    lines = ["\t" + " ".join(target[n] for n in sorted(always & spelt))]
    rest = spelt - always
    lines += [f"{source[k]}\t{target[n]}" for k, n in _copies(model).items() if n in rest]
    (folder / VOCABULARY_MAP).write_bytes("".join(f"{line}\n" for line in lines).encode())


def _copies(model: Portable) -> dict[int, int]:
    """The target's id for each of the source's that is spelt alike."""
    ids = {symbol: n for n, symbol in enumerate(model.symbols[1])}
    return {k: ids[symbol] for k, symbol in enumerate(model.symbols[0]) if symbol in ids}
