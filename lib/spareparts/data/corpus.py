"""A corpus by name: what it is, where its text lies, and whether that is the pinned text."""

import difflib
import hashlib
import os
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import cast

from spareparts.data import own
from spareparts.data.items import Example, Item, Kind, SplitFiles, Summary, summarise
from spareparts.data.registry import Entry, Split, corpus_folder, registry
from spareparts.errors import UserError
from spareparts.files import locked

_KINDS = {"parallel": "parallel text", "text": "running text", "labelled": "labelled examples"}


def resolve(name_or_folder: str, languages: tuple[str, str] | None = None) -> str:
    """The name by which specs and records know a corpus.

    A user's folder is copied into the workspace and named by its content, so no record holds a
    path. `languages` gives its direction. A name wins over a folder of that name: write `./NAME`.
    """
    folder = _expand(name_or_folder)
    if name_or_folder not in registry() and not own.is_name(name_or_folder):
        if name_or_folder and folder.is_dir():
            return own.adopt(folder, languages)
        if folder.is_file():
            raise UserError(f"{folder} is a file. Name the folder that holds the corpus's splits.")
    corpus = open_corpus(name_or_folder)
    if languages and tuple(languages) != corpus.languages:
        raise UserError(
            f"{corpus.name} is {'-'.join(corpus.languages)}, not {'-'.join(languages)}. "
            "Leave the languages out, or name a folder: only a folder's direction can be chosen."
        )
    return corpus.name


def open_corpus(name: str) -> "Corpus":
    """The corpus of a name that `resolve` gave. None of its text is read yet."""
    if name in registry():
        return Corpus(registry()[name])
    if own.is_name(name):
        return Corpus(own.entry(name))
    close = difflib.get_close_matches(name.lower(), registry(), n=1, cutoff=0.5)
    raise UserError(
        f"{name!r} is neither a known corpus nor a folder."
        + (f" Did you mean {close[0]!r}?" if close else "")
        + f" The known ones are {', '.join(registry())}."
    )


class Corpus:
    """A named corpus. Its description and fingerprints come from committed files alone."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self.name, self.title, self.kind = entry.name, entry.title, entry.kind
        self.languages, self.labels = entry.languages, entry.labels
        self.splits = tuple(entry.splits)
        self.tokenised = entry.tokenised
        self.synthetic, self.partial = entry.synthetic, entry.partial
        self.credit, self.licence = entry.credit, entry.licence
        self.source, self.preparation = entry.source, entry.preparation

    def __repr__(self) -> str:
        return f"open_corpus({self.name!r})"

    def size(self, split: str) -> int | None:
        """The number of items, where it is pinned."""
        pin = self._split(split).pin
        return pin.size if pin else None

    def rough_size(self, split: str) -> int:
        """About how many items there are, for estimates of cost."""
        return self.size(split) or self._split(split).roughly

    def fingerprint(self, split: str) -> str:
        """The pinned hash of the text. A split without one is known by its names instead."""
        pin = self._split(split).pin
        return pin.sha256 if pin else hashlib.sha256(f"{self.name}/{split}".encode()).hexdigest()

    def content_hash(self, split: str) -> str:
        """The hash of the text that is read here: the fingerprint, where the text is pinned."""
        return _summary(self._files(split)).sha256

    def downloads(self, splits: Iterable[str]) -> list[str]:
        """The addresses that `fetch` would download."""
        missing = (split for split in splits if not self._find(split))
        return list(dict.fromkeys(url for split in missing for url in self._pending(split)))

    def fetch(self, splits: Iterable[str]) -> None:
        """Have these splits at hand, and check them against their pins."""
        found = {split: self._find(split) or self._prepare(split) for split in splits}
        for split, files in found.items():
            pin = self._split(split).pin
            if pin and _summary(files) != pin:
                raise self._not_as_pinned(split, files, pin)

    def pairs(self, split: str) -> Iterator[tuple[str, str]]:
        """Stream (source, target), with the pairs that have a blank side."""
        return cast(Iterator[tuple[str, str]], self._items(split, "parallel"))

    def lines(self, split: str) -> Iterator[str]:
        """Stream running text, with its blank lines."""
        return (line for (line,) in self._items(split, "text"))

    def texts(self, split: str) -> Iterator[str]:
        """Stream a corpus of any kind as text: its lines, its sources or its first sentences."""
        return (item[0] for item in self._items(split, self.kind))

    def examples(self, split: str) -> Iterator[Example]:
        """Stream labelled examples."""
        items = self._items(split, "labelled")
        return (Example(text, pair or None, label) for text, pair, label in items)

    def _split(self, split: str) -> Split:
        if split not in self.splits:
            raise UserError(f"{self.name} has no {split!r} split, only {', '.join(self.splits)}.")
        return self._entry.splits[split]

    def _items(self, split: str, kind: Kind) -> Iterator[Item]:
        if kind != self.kind:
            raise UserError(f"{self.name} is {_KINDS[self.kind]}, but this needs {_KINDS[kind]}.")
        return self._files(split).read()

    def _files(self, split: str) -> SplitFiles:
        self.fetch([split])
        return cast(SplitFiles, self._find(split))

    def _in(self, folder: Path, split: str) -> SplitFiles:
        return SplitFiles.at(folder, split, self.kind, self.languages)

    def _find(self, split: str) -> SplitFiles | None:
        """Look in SPAREPARTS_DATA, also under sets that share the split, then in the workspace."""
        folders = [corpus_folder(self.name)]
        about = self._split(split)
        if data := _prepared_corpora():
            twins = [name for name, entry in registry().items() if entry.splits.get(split) == about]
            folders[:0] = [data / name for name in (self.name, *twins)]
        candidates = (self._in(folder, split) for folder in folders)
        return next((files for files in candidates if files.exist()), None)

    def _pending(self, split: str) -> list[str]:
        return [file.url for file in self._split(split).downloads if not file.path.exists()]

    def _prepare(self, split: str) -> SplitFiles:
        from spareparts.data.recipes import make

        folder = corpus_folder(self.name)
        files = self._in(folder, split)
        with locked(folder / split):
            if not files.exist():
                files.write(make(self._entry, split))
        return files

    def _not_as_pinned(self, split: str, files: SplitFiles, pin: Summary) -> UserError:
        found, folder = _summary(files), files.paths[0].parent
        if folder == corpus_folder(self.name):
            # Make the folder as whole as the downloads allow, since the message offers it.
            for other in self.splits:
                if not self._pending(other):
                    self._prepare(other)
        held = [other for other in self.splits if self._in(folder, other).exist()]
        return UserError(
            f"The {split} split of {self.name} is not the text that was pinned: {files} came to "
            f"{found.size:,} items with hash {found.sha256[:12]}, where the pin has {pin.size:,} "
            f"with {pin.sha256[:12]}. To use this text, bring it as your own corpus: in place of "
            f"the name, give the folder {folder} (which holds {', '.join(held)}). Its results are "
            "then kept apart from the published ones. If the files were changed by accident, "
            "delete them and run again."
        )


def _prepared_corpora() -> Path | None:
    if not (setting := os.environ.get("SPAREPARTS_DATA")):
        return None
    if not (folder := _expand(setting)).is_dir():
        raise UserError(f"SPAREPARTS_DATA is {setting}, which is no folder. Correct or unset it.")
    return folder


def _expand(path: str) -> Path:
    """The path that is meant, whether its accents were typed or stored composed or decomposed."""
    typed = os.path.expanduser(path)  # noqa: PTH111 (Path's own method raises on "~typo")
    spellings = [typed, unicodedata.normalize("NFC", typed), unicodedata.normalize("NFD", typed)]
    return Path(next(filter(os.path.exists, spellings), typed))


def _summary(files: SplitFiles) -> Summary:
    """Read the files once in each process, and again if they change."""
    stats = (path.stat() for path in files.paths)
    return _summary_when(files, tuple((stat.st_size, stat.st_ctime_ns) for stat in stats))


@cache
def _summary_when(files: SplitFiles, _stamp: object) -> Summary:
    return summarise(files.read())
