"""Small integers in close to their entropy, by asymmetric numeral systems (Duda's rANS).

Each integer is coded under one of a fixed set of distributions, which differ in their spread. The
code is part of a table's file format, so it is written out here, where no upgrade can change it.
"""

import math
from functools import cache

import numpy as np

REACH = 2047
"""The integers lie within so much of zero."""
SPREADS = 64
"""Spread 0 is for integers that are all zero, which need no code."""
PRECISION = 24
"""The bits of a probability."""
WORD = 32
"""A coder's state has between one and two words, and is written out a word at a time."""


@cache
def frequencies() -> np.ndarray:
    """(SPREADS, 2 REACH + 1): rounded logistic distributions, each summing to 2^PRECISION."""
    scales = np.geomspace(0.04, REACH / 4, SPREADS)[:, None]
    shares = np.diff(np.tanh((np.arange(-REACH, REACH + 2) - 0.5) / (2 * scales))) / 2
    counts = 1 + (shares * (2**PRECISION - shares.shape[1])).astype(np.int64)
    counts[:, REACH] += 2**PRECISION - counts.sum(axis=1)
    return counts


def spreads_of(columns: np.ndarray) -> np.ndarray:
    """(n, k) integers -> (k,) the spread whose mean magnitude is nearest to each column's."""
    magnitudes = np.abs(columns).mean(axis=0)
    return np.where(magnitudes > 0, np.searchsorted(_boundaries(), magnitudes).clip(min=1), 0)


def code_bytes(numbers: np.ndarray, spreads: np.ndarray) -> int:
    """About the length of `encode`'s result, in a small part of its time."""
    return math.ceil(_bits()[_symbols(numbers, spreads)].sum() / 8) + 8 * _lanes(len(numbers))


def encode(numbers: np.ndarray, spreads: np.ndarray) -> bytes:
    """(n,) integers, each under its own of (n,) spreads. Several coders take turns at them."""
    symbols, lanes = _symbols(numbers, spreads), _lanes(len(numbers))
    counts, starts = _intervals()
    states, words = np.full(lanes, 1 << WORD, np.uint64), []
    for first in reversed(range(0, len(symbols), lanes)):
        turn = symbols[first : first + lanes]
        state, count = states[: len(turn)], counts[turn]
        full = state >> (2 * WORD - PRECISION) >= count
        words.append(state[full].astype("<u4"))
        state[full] >>= WORD
        quotient, remainder = np.divmod(state, count)
        state[:] = (quotient << PRECISION) + remainder + starts[turn] % (1 << PRECISION)
    return b"".join(part.tobytes() for part in (states.astype("<u8"), *reversed(words)))


def decode(code: bytes, spreads: np.ndarray) -> np.ndarray:
    """The inverse of `encode`."""
    lanes, (counts, starts) = _lanes(len(spreads)), _intervals()
    states = np.frombuffer(code, "<u8", lanes).astype(np.uint64)
    words = np.frombuffer(code, "<u4", offset=8 * lanes)
    symbols = np.empty(len(spreads), np.int32)
    for first in range(0, len(spreads), lanes):
        base = spreads[first : first + lanes].astype(np.uint64) << PRECISION
        state = states[: len(base)]
        slot = base + state % (1 << PRECISION)
        turn = symbols[first : first + lanes] = starts.searchsorted(slot, side="right") - 1
        state[:] = counts[turn] * (state >> PRECISION) + slot - starts[turn]
        [low] = (state < 1 << WORD).nonzero()
        state[low] = state[low] << WORD | words[: len(low)]
        words = words[len(low) :]
    return symbols % (2 * REACH + 1) - REACH


def _lanes(count: int) -> int:
    """More coders are faster, and each costs eight bytes."""
    return 1 + math.isqrt(count) // 12


def _symbols(numbers: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Places in all the distributions, laid end to end."""
    return spreads.astype(np.int32) * (2 * REACH + 1) + (numbers + REACH)


@cache
def _intervals() -> tuple[np.ndarray, np.ndarray]:
    counts = frequencies().ravel().astype(np.uint64)
    return counts, counts.cumsum() - counts


@cache
def _bits() -> np.ndarray:
    return PRECISION - np.log2(frequencies().ravel())


@cache
def _boundaries() -> np.ndarray:
    magnitudes = (frequencies() - 1) @ np.abs(np.arange(-REACH, REACH + 1)) / 2**PRECISION
    return np.sqrt(magnitudes[:-1] * magnitudes[1:])
