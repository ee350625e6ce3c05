"""Undoing the Penn Treebank's tokenisation, as far as a word-piece tokeniser could tell."""

import re

_WRITTEN = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "``": '"',
    "''": '"',
}
_CUT_WORD = re.compile(r"(?<=\w) (?=n't\b)|(?<=\bcan) (?=not\b)|(?<=\b[gw][oa]n) (?=na\b)", re.I)


def untokenised(text: str) -> str:
    """`do n't -LRB- yet -RRB-` -> `don't ( yet )`. Word pieces part at punctuation anyway.

    Raw text goes through it too, so that a raw split and a tokenised one are read alike.
    """
    for token, written in _WRITTEN.items():
        text = text.replace(token, written)
    return _CUT_WORD.sub("", text)
