"""A translator whose text goes through a Hugging Face tokeniser."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spareparts.checks import check_lines
from spareparts.models.huggingface.tokeniser import Symbols, Tokeniser
from spareparts.models.network.base import Network
from spareparts.models.translator import Conventions, Ids, Translator


@dataclass
class HubTranslator(Translator):
    """Marian, BART, mBART or M2M100, as our `Transformer` and set to one direction.

    It takes and gives raw text. `model.tokens` has the ids of its end mark and its language tags,
    `source.symbols` and `target.symbols` name every row of its tables, and `subwords_path` is the
    tokeniser's folder.
    """

    tokeniser: Tokeniser = field(kw_only=True)

    @classmethod
    def of(cls, model: Network, tokeniser: Tokeniser, conventions: Conventions) -> "HubTranslator":
        source, target = (
            Symbols(tokeniser.ids(side), words.vocabulary, model.tokens)
            for side, words in enumerate((model.shape.encoder, model.shape.decoder))
        )
        return cls(model, source, target, tokeniser.folder, conventions, tokeniser=tokeniser)

    def encode(self, lines: Sequence[str], side: int = 0, tokenised: bool = False) -> list[Ids]:
        check_lines(lines)
        rows, unknown = len((self.source, self.target)[side]), self.model.tokens.unknown
        return [
            self._framed([n if n < rows else unknown for n in ids], side)
            for ids in self.tokeniser.encode(lines, side)
        ]

    def decode(self, translations: Sequence[Ids], tokenised: bool = False) -> list[str]:
        return [self.tokeniser.decode(self._bare(ids)) for ids in translations]

    def is_lowercase(self, side: int) -> bool:
        return False

    def save_text_files(self, folder: Path) -> None:
        """Write the tokeniser's files, as transformers does."""
        self.tokeniser.save(folder)
