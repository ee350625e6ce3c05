"""Time a sweep over all single heads, beside a fresh evaluation per head with the stock library.

The heads are dealt out to the rounds, so ours sweeps each head once and sets itself up again in
every round. The stock evaluation costs about the same whatever the head, so it is timed on a few.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from random import Random
from typing import Any, NamedTuple

import torch

from spareparts.data.corpus import Corpus, open_corpus
from spareparts.errors import UserError
from spareparts.experiments.stopwatch import take_turns, timed
from spareparts.experiments.time_decoding import stock_copy
from spareparts.experiments.workbench import Workbench
from spareparts.heads.inventory import all_heads
from spareparts.heads.names import Head
from spareparts.models.huggingface import stock
from spareparts.models.huggingface.loading import load_bert, load_t5
from spareparts.models.huggingface.tiny import tiny_bert, tiny_t5
from spareparts.models.peers import Fairseq
from spareparts.models.subject import TranslatorSubject
from spareparts.records.record import Measurement
from spareparts.records.timing import OURS, Pretrained, TimeSweep
from spareparts.records.training import Train

Sweep = Callable[[Sequence[Head]], Iterator[tuple[Head, Any]]]
T5_LANGUAGES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}
TOLERANCE = 1e-3
"""Logits that differ by less count as the same."""


class Contest(NamedTuple):
    """Two ways to sweep one model on the same items."""

    heads: list[Head]
    items: int
    ours: Sweep
    peer: str
    stock: Sweep


def run(spec: TimeSweep, bench: Workbench) -> Measurement:
    """The arrays hold seconds per head and sentence. `same` of the `compared` answers agree."""
    contest = _contest(spec, bench)
    rounds = [contest.heads[turn :: spec.repeats] for turn in range(spec.repeats)]
    if not all(rounds):
        raise UserError(f"{len(contest.heads)} heads cannot be dealt out to {spec.repeats} rounds.")
    few = [Random(0).sample(heads, min(spec.peer_heads, len(heads))) for heads in rounds]
    sweeps = {OURS: (contest.ours, rounds), contest.peer: (contest.stock, few)}
    answers: dict[str, dict[Head, Any]] = {name: {} for name in sweeps}

    def sweep(name: str, turn: int) -> float:
        work, heads = sweeps[name]
        seconds, found = timed(lambda: dict(work(heads[turn])), bench.device)
        answers[name] |= found
        return seconds / (len(found) * contest.items)

    for work, _ in sweeps.values():
        list(work(contest.heads[-1:]))
    seconds = take_turns({name: partial(sweep, name) for name in sweeps}, spec.repeats, bench)
    same = [
        _agree(theirs, ours)
        for head, items in answers[contest.peer].items()
        for theirs, ours in zip(items, answers[OURS][head], strict=True)
    ]
    values = {
        "heads": len(contest.heads),
        "sentences": contest.items,
        "compared": len(same),
        "same": {contest.peer: sum(same)},
    }
    return Measurement(values, seconds)


def _agree(one: str | torch.Tensor, other: Any) -> bool:
    return one == other if isinstance(one, str) else torch.allclose(one, other, atol=TOLERANCE)


def _contest(spec: TimeSweep, bench: Workbench) -> Contest:
    corpus = open_corpus(spec.corpus)
    if isinstance(spec.model, Train):
        return _translator(spec.model, corpus, spec.sentences, bench)
    prepare = _t5 if spec.model.family == "t5" else _bert
    return prepare(spec.model, corpus, spec.sentences, bench)


def _sample(items: Iterator[Any], count: int) -> list[Any]:
    """A seeded sample: the first lines of a test set all come from one document."""
    pool = list(islice(items, 100_000))
    return Random(0).sample(pool, min(count, len(pool)))


def _translator(training: Train, corpus: Corpus, count: int, bench: Workbench) -> Contest:
    translator = bench.translator(training)
    subject = TranslatorSubject(translator, corpus.tokenised)
    peer = Fairseq(stock_copy(translator, bench), bench.device)
    lines = [source for source, _ in _sample(corpus.pairs("valid"), count)]

    def afresh(heads: Sequence[Head]) -> Iterator[tuple[Head, list[str]]]:
        sources = translator.encode(lines, tokenised=corpus.tokenised)
        for head in heads:
            with peer.masked(head):
                found = peer.search(sources, beam=1)
            yield head, translator.decode(found, corpus.tokenised)

    ours = partial(subject.sweep, lines)
    return Contest(all_heads(subject), len(lines), ours, "fairseq, tuned", afresh)


def _t5(model: Pretrained, corpus: Corpus, count: int, bench: Workbench) -> Contest:
    pairs = _sample(corpus.pairs("valid"), count)
    if model.name:
        source, target = (T5_LANGUAGES.get(code, code) for code in corpus.languages)
        t5 = load_t5(model.name, f"translate {source} to {target}: ", str(bench.device))
    else:
        t5 = tiny_t5(side for pair in pairs for side in pair)
        t5.network.to(bench.device)
    lines = [line for line, _ in pairs]
    ours, afresh = partial(t5.sweep, lines), partial(stock.sweep_t5, t5, lines)
    return Contest(all_heads(t5), len(lines), ours, "transformers", afresh)


def _bert(model: Pretrained, corpus: Corpus, count: int, bench: Workbench) -> Contest:
    """A classifier's speed does not depend on its weights, so this one is not fine-tuned."""
    items = corpus.pairs("valid") if corpus.kind == "parallel" else corpus.examples("valid")
    firsts, seconds, *_ = zip(*_sample(items, count), strict=True)
    if model.name:
        bert = load_bert(model.name, labels=len(corpus.labels) or 2, device=str(bench.device))
    else:
        bert = tiny_bert([*firsts, *filter(None, seconds)])
        bert.network.to(bench.device)
    examples = bert.examples(firsts, seconds if all(seconds) else None)
    ours, afresh = partial(bert.sweep, examples), partial(stock.sweep_bert, bert, examples)
    return Contest(all_heads(bert), len(examples), ours, "transformers", afresh)
