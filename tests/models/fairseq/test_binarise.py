from collections import Counter

import pytest
from fairseq.data import Dictionary
from fairseq.data.indexed_dataset import MMapIndexedDataset

from spareparts.data.corpus import open_corpus, resolve
from spareparts.data.subwords import SentencePieces
from spareparts.errors import UserError
from spareparts.models.fairseq.binarise import SUBWORDS, Binarised, binarise
from spareparts.models.network.vocabulary import EOS, UNK, Vocabulary


def binarised(folder, sources, targets):
    folder.mkdir()
    pairs = list(zip(sources, targets, strict=True))
    for split, rows in {"train": pairs, "valid": list(filter(all, pairs))}.items():
        for language, lines in zip(("de", "en"), zip(*rows, strict=True), strict=True):
            (folder / f"{split}.{language}").write_bytes("".join(f"{x}\n" for x in lines).encode())
    return binarise(open_corpus(resolve(str(folder), ("de", "en"))), 28)


def read_back(data, language):
    """The training text, as fairseq's own classes read it."""
    words, subwords = (
        Dictionary.load(str(data / f"dict.{language}.txt")),
        SentencePieces(data / SUBWORDS),
    )
    rows = MMapIndexedDataset(str(data / f"train.de-en.{language}"))
    return [subwords.join(words.string(rows[n]).split()) for n in range(len(rows))]


@pytest.mark.parametrize("mark", ["\r", "\u2028", "\x85"])
def test_a_stray_line_break_does_not_shift_the_pairs(tmp_path, mark):
    data = binarised(
        tmp_path / "c", [f"eins{mark}a", "zwei b", "drei c"], ["one a", "two b", f"three{mark}c"]
    )
    assert read_back(data, "de") == ["eins a", "zwei b", "drei c"]
    assert read_back(data, "en") == ["one a", "two b", "three c"]


def test_blank_and_overlong_pairs_are_dropped_whole_and_counted(tmp_path):
    sources = ["eins a", "", "", "vier " * 300, "zwei b"]
    data = binarised(tmp_path / "c", sources, ["one a", "two b", "c", "four", "three b"])
    assert read_back(data, "de") == ["eins a", "zwei b"]
    assert read_back(data, "en") == ["one a", "three b"]
    tally = Binarised.load(data).train
    assert (tally.pairs, tally.blank, tally.overlong) == (2, 2, 1)


def test_a_corpus_with_no_usable_pair_is_refused_and_nothing_is_kept(tmp_path, home):
    with pytest.raises(UserError, match="no usable pair"):
        binarised(tmp_path / "c", ["eins zwei drei", "a " * 300], ["", "one two three b"])
    assert not [path for path in (home / "binarised").iterdir() if path.is_dir()]


@pytest.mark.parametrize("name", ["train.de-en.en.bin", "corpus.json"])
def test_a_damaged_file_is_named_and_not_trained_on(tmp_path, name):
    data = binarised(tmp_path / "c", ["eins a", "zwei b", "drei c"], ["one a", "two b", "three c"])
    (data / name).write_bytes(b"x" + (data / name).read_bytes()[1:])
    with pytest.raises(UserError, match=f"{name} is missing or damaged"):
        binarise(open_corpus(resolve(str(tmp_path / "c"), ("de", "en"))), 28)


def test_the_dictionary_counts_come_from_the_training_text(trained):
    subwords = SentencePieces(trained.data / SUBWORDS)
    pairs = open_corpus("toy").pairs("train")
    counted = Counter(piece for pair in pairs for side in pair for piece in subwords.split(side))
    vocabulary = Vocabulary.load(trained.data / "dict.xx.txt")
    assert vocabulary.counts == [counted[piece] for piece in vocabulary.symbols[4:]]
    assert max(vocabulary.counts) > 1000


def test_text_that_spells_a_special_symbol_is_an_unknown_word():
    assert Vocabulary(["a"], [1]).encode(["a", "<pad>", "</s>"]) == [4, UNK, UNK, EOS]
