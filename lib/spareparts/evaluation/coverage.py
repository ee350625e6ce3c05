"""How many of a sentence's source words a translation covers, judged by a lexicon.

A source word can be checked if the reference has one of its translations. It is covered if the
hypothesis has one too. No model's attention comes into it, so all designs are judged alike.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import regex

LIKELY = 0.1
"""The least p(target word | source word) of a translation."""
ITERATIONS = 5
NOTHING = ""
"""The source word from which a target word comes if it translates none."""
_WORD = regex.compile(r"[\p{L}\p{N}_][\p{L}\p{M}\p{N}_]*")

Options = Sequence[str]
"""A source word's translations, the likeliest first."""


def words(line: str) -> list[str]:
    """Runs of letters, vowel signs and digits, in lower case, without escapes like `&apos;`."""
    return _WORD.findall(regex.sub(r"&\w+;", " ", line.lower()))


def learn_lexicon(pairs: Iterable[tuple[str, str]]) -> dict[str, Options]:
    """Each source word's likely translations, by IBM Model 1 (Brown et al., 1993)."""
    ids: dict[str, int] = {}
    sources, targets, rivals = [], [], []
    for source, target in pairs:
        f, e = (
            np.array([ids.setdefault(word, len(ids)) for word in side], dtype=np.int64)
            for side in ([NOTHING, *words(source)], words(target))
        )
        sources.append(np.tile(f, len(e)))
        targets.append(e.repeat(len(f)))
        rivals += [len(f)] * len(e)
    # A link joins a target token to one of its rival source tokens. Its kind is their two words.
    links = np.concatenate(sources) * len(ids) + np.concatenate(targets)
    kinds, kind = np.unique(links, return_inverse=True)
    (f, e), token = np.divmod(kinds, len(ids)), np.arange(len(rivals)).repeat(rivals)
    chance: np.ndarray = np.ones(len(kinds))
    for _ in range(ITERATIONS):
        counts = np.bincount(kind, chance[kind] / np.bincount(token, chance[kind])[token])
        chance = counts / np.bincount(f, counts)[f]
    names = list(ids)
    lexicon: dict[str, list[str]] = {}
    for n in sorted(np.flatnonzero(chance >= LIKELY), key=lambda n: -chance[n]):
        lexicon.setdefault(names[f[n]], []).append(names[e[n]])
    return {word: tuple(options) for word, options in lexicon.items() if word != NOTHING}


def found_in(line: str, wanted: Iterable[Options]) -> list[Options]:
    """Those of some source words that a line translates. Each of its words serves only one."""
    left, found = Counter(words(line)), []
    for options in wanted:
        if word := next((word for word in options if left[word]), None):
            left[word] -= 1
            found.append(options)
    return found


def checkable(source: str, reference: str, lexicon: dict[str, Options]) -> list[Options]:
    """The translations of each source word that can be checked, those with the fewest first."""
    known = (lexicon[word] for word in words(source) if word in lexicon)
    return found_in(reference, sorted(known, key=lambda options: (len(options), options)))


def coverage_statistics(
    hypotheses: Sequence[str], wanted: Sequence[Sequence[Options]]
) -> np.ndarray:
    """(sentences, 2) the words that are covered and checkable, for `scores.accuracy`."""
    pairs = zip(hypotheses, wanted, strict=True)
    return np.array([(len(found_in(line, each)), len(each)) for line, each in pairs])


def pack(wanted: Sequence[Sequence[Options]]) -> np.ndarray:
    """As UTF-8: a line for each sentence, with spaces between words and bars between options."""
    text = "\n".join(" ".join(map("|".join, each)) for each in wanted)
    return np.frombuffer(text.encode(), dtype=np.uint8)


def unpack(packed: np.ndarray) -> list[list[Options]]:
    lines = packed.tobytes().decode().split("\n")
    return [[tuple(word.split("|")) for word in line.split()] for line in lines]
