"""A generated pair of languages, small enough to learn in seconds.

Word counts follow Zipf's law. The source puts its verb last, adjectives after their noun and
postpositions after their phrase, and marks plurals on the noun alone. The target puts the verb
second, adjectives and prepositions first, and makes articles, adjectives and verbs agree.

Only `Random.random` is used: it alone gives the same numbers in every version of Python.
"""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, islice
from random import Random
from typing import NamedTuple

_LEXICON_SIZES = {"noun": 60, "verb": 24, "adjective": 20, "adposition": 4}
_ARTICLES = (("el", "ul"), ("els", "uls"))  # by number, then gender


class Word(NamedTuple):
    source: str
    target: str
    gender: int


class Phrase(NamedTuple):
    source: list[str]
    target: list[str]
    plural: bool = False


@dataclass(frozen=True)
class Domain:
    """How the language is used: which words are common, and how long sentences run."""

    seed: int
    sizes: dict[str, int]
    rank_shift: float  # the share of each word list that moves from its front to its back
    adjective_rate: float
    adjunct_rate: float


DOMAINS = {
    "toy": Domain(1, {"valid": 200, "test": 200, "train": 6000}, 0.0, 0.4, 0.35),
    "toy-shifted": Domain(2, {"valid": 200, "test": 200}, 0.25, 0.65, 0.6),
}


def generate_labelled(split: str) -> Iterator[tuple[str, str, str]]:
    """Source sentences, labelled by their subject's number, which the target's article shows."""
    for source, target in generate("toy", split):
        yield source, "", "plural" if target.split()[0] in _ARTICLES[1] else "singular"


def generate(name: str, split: str) -> Iterator[tuple[str, str]]:
    """The pairs of one split. No sentence comes twice in a domain, so no split leaks."""
    domain = DOMAINS[name]
    ends = dict(zip(domain.sizes, accumulate(domain.sizes.values()), strict=True))
    return islice(_Speaker(domain).sentences(), ends[split] - domain.sizes[split], ends[split])


class _Speaker:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.random = Random(domain.seed).random

    def sentences(self) -> Iterator[tuple[str, str]]:
        said = set()
        while True:
            pair = self.sentence()
            if pair not in said:
                said.add(pair)
                yield pair

    def sentence(self) -> tuple[str, str]:
        subject, verb, thing = self.noun_phrase(), self.word("verb"), self.noun_phrase()
        adjunct = self.adjunct() if self.random() < self.domain.adjunct_rate else Phrase([], [])
        agreeing = verb.target + ("n" if subject.plural else "")
        source = [*subject.source, *adjunct.source, *thing.source, verb.source]
        target = [*subject.target, agreeing, *thing.target, *adjunct.target]
        return " ".join(source) + ".", " ".join(target) + "."

    def adjunct(self) -> Phrase:
        link, place = self.word("adposition"), self.noun_phrase()
        return Phrase([*place.source, link.source], [link.target, *place.target])

    def noun_phrase(self) -> Phrase:
        noun, plural = self.word("noun"), self.random() < 0.3
        adjectives = [self.word("adjective")] if self.random() < self.domain.adjective_rate else []
        source = [noun.source, *["ki"] * plural, *(word.source for word in adjectives)]
        agreeing = (word.target + "s" * plural for word in adjectives)
        return Phrase(source, [_ARTICLES[plural][noun.gender], *agreeing, noun.target], plural)

    def word(self, part: str) -> Word:
        words = _lexicon()[part]
        bounds = _zipf_bounds(len(words))
        rank = bisect(bounds, self.random() * bounds[-1])
        return words[(rank + int(self.domain.rank_shift * len(words))) % len(words)]


@cache
def _zipf_bounds(size: int) -> list[float]:
    return list(accumulate(1 / rank for rank in range(1, size + 1)))


@cache
def _lexicon() -> dict[str, list[Word]]:
    random = Random(0).random

    def stems(consonants: str, vowels: str) -> Iterator[str]:
        syllables = [consonant + vowel for consonant in consonants for vowel in vowels]
        words = [first + second for first in syllables for second in syllables]
        return iter(sorted(words, key=lambda _: random()))

    source, target = stems("hkptwz", "aiu"), stems("bdfgmrv", "aeo")
    return {
        part: [Word(next(source), next(target), int(random() < 0.5)) for _ in range(size)]
        for part, size in _LEXICON_SIZES.items()
    }
