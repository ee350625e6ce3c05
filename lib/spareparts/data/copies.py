"""A split on this machine: where its files lie, and whether they hold the pinned text."""

import hashlib
import os
import unicodedata
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path

from spareparts.data import selection, survey
from spareparts.data.items import SplitFiles, Summary, summarise
from spareparts.data.registry import Entry, corpus_folder, registry
from spareparts.errors import UserError
from spareparts.files import locked, write_text


class Copy:
    """This machine's copy of one split of a corpus, which may not have been made yet."""

    def __init__(self, entry: Entry, split: str) -> None:
        self._entry, self._split, self._about = entry, split, entry.split(split)

    @property
    def _home(self) -> Path:
        return corpus_folder(self._entry.name)

    def find(self) -> SplitFiles | None:
        """Look in SPAREPARTS_DATA, also under sets that share the split, then in the workspace."""
        folders = [self._home]
        if data := _prepared_corpora():
            twins = (n for n, e in registry().items() if e.splits.get(self._split) == self._about)
            folders[:0] = [data / name for name in (self._entry.name, *twins)]
        return next((files for files in map(self._in, folders) if files.exist()), None)

    def downloads(self) -> list[str]:
        """The addresses that `prepare` would download."""
        return [file.url for file in self._about.downloads if not file.path.exists()]

    def prepare(self) -> SplitFiles:
        """Make it in the workspace from the published files, unless it is there."""
        from spareparts.data.recipes import make

        files = self._in(self._home)
        with locked(self._home / self._split):
            if not files.exist():
                files.write(make(self._entry, self._split))
        return files

    def check(self, files: SplitFiles) -> None:
        """Refuse other text than the pinned. Other spacing or punctuation may get a warning."""
        if not (pin := self._about.pin) or summary_of(files) == pin:
            return
        if not self.has_pinned_letters(files):
            raise self._not_as_pinned(files, pin)
        warnings.warn(
            f"The {self._split} split of {self._entry.name} has the pinned words, but some of its "
            "spacing or punctuation differs, so a score may differ slightly from the published "
            "one. Each new record notes this text's hash in its provenance.",
            stacklevel=1,
        )

    def checked(self) -> SplitFiles:
        """Its files, found or prepared, and checked."""
        self.check(files := self.find() or self.prepare())
        return files

    def noted_hash(self) -> str | None:
        """The hash of its text, if that is at hand. Reading may take minutes, so it is noted."""
        if not (files := self.find()):
            return None
        note = self._home / f".{self._split}.sha256"
        state = hashlib.sha256(repr((files, _stamp(files))).encode()).hexdigest()
        with suppress(OSError, ValueError):
            noted, found = note.read_text().split()
            if noted == state:
                return found
        found = summary_of(files).sha256
        write_text(note, f"{state} {found}\n")
        return found

    def has_pinned_letters(self, files: SplitFiles) -> bool:
        """Raw references in place of tokenised ones would have them too, but give another BLEU."""
        entry, letters = self._entry, self._about.letters
        if not letters:
            return False
        found, tokenised = _outline_when(files, _stamp(files), entry.languages)
        return found == letters and (entry.kind != "parallel" or tokenised == entry.tokenised)

    def _in(self, folder: Path) -> SplitFiles:
        entry, references = self._entry, self._about.references
        return SplitFiles.at(folder, self._split, entry.kind, entry.languages, references)

    def _not_as_pinned(self, files: SplitFiles, pin: Summary) -> UserError:
        found, folder = summary_of(files), files.paths[0].parent
        copies = {split: Copy(self._entry, split) for split in self._entry.splits}
        if folder == self._home:
            # Make the folder as whole as the downloads allow, since the message offers it.
            for copy in copies.values():
                if not copy.downloads():
                    copy.prepare()
        held = ", ".join(split for split, copy in copies.items() if copy._in(folder).exist())
        return UserError(
            f"The {self._split} split of {self._entry.name} is not the text that was pinned: "
            f"{files} came to {found.size:,} items with hash {found.sha256[:12]}, where the pin "
            f"has {pin.size:,} with {pin.sha256[:12]}. To use this text, bring it as your own "
            f"corpus: in place of the name, give the folder {folder} (which holds {held}). Its "
            "results are then kept apart from the published ones. If the files were changed by "
            "accident, or made by an earlier version, delete them and run again."
        )


def expand(path: str) -> Path:
    """The path that is meant, whether its accents were typed or stored composed or decomposed."""
    typed = os.path.expanduser(path)  # noqa: PTH111 (Path's own method raises on "~typo")
    spellings = [typed, unicodedata.normalize("NFC", typed), unicodedata.normalize("NFD", typed)]
    return Path(next(filter(os.path.exists, spellings), typed))


def summary_of(files: SplitFiles) -> Summary:
    """Their items' number and hash."""
    return _summary_when(files, _stamp(files))


def _prepared_corpora() -> Path | None:
    if not (setting := os.environ.get("SPAREPARTS_DATA")):
        return None
    if not (folder := expand(setting)).is_dir():
        raise UserError(f"SPAREPARTS_DATA is {setting}, which is no folder. Correct or unset it.")
    return folder


def _stamp(files: SplitFiles) -> object:
    """What changes when the files do, so that they are read once for as long as they do not."""
    stats = (path.stat() for path in files.paths)
    return tuple((stat.st_size, stat.st_ctime_ns) for stat in stats)


@cache
def _summary_when(files: SplitFiles, _stamp: object) -> Summary:
    return summarise(files.read())


@cache
def _outline_when(
    files: SplitFiles, _stamp: object, languages: tuple[str, ...]
) -> tuple[str, bool]:
    """The hash of the letters and digits, and whether the last side is tokenised."""
    style = survey.styles(files.read(), languages)[-1]
    return selection.of_letters(files.read()).sha256, survey.is_tokenised(style)
