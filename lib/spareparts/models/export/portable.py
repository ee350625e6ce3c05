"""What an export needs of a translator, whichever network it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spareparts.errors import UserError
from spareparts.heads.interface import paired
from spareparts.heads.names import Site
from spareparts.models.adapter import Adapter
from spareparts.models.network.transformer import Transformer
from spareparts.models.network.vocabulary import BOS, EOS, PAD, UNK
from spareparts.models.subject import TranslatorSubject
from spareparts.models.translator import Ids, Translator

if TYPE_CHECKING:
    from ctranslate2.specs import TransformerSpec

    from spareparts.models.huggingface.t5 import T5

Model = Translator | Adapter
Search = Callable[..., list[Ids]]
"""Takes the arguments of `Translator.search`."""


class Marks(NamedTuple):
    """The ids of the special tokens. A decoder reads `start` first, and then `forced`."""

    start: int
    end: int
    padding: int
    unknown: int
    beginning: int
    forced: tuple[int, ...] = ()


class Portable(ABC):
    """A translator, as another runtime needs it.

    Attributes:
        strict: whether its search never chooses padding, nor an empty translation.
        symbols: the source's and the target's tokens, by id.
    """

    adapter: Any
    marks: Marks
    strict: bool
    symbols: tuple[list[str], list[str]]

    def attentions(self) -> dict[Site, Any]:
        return self.adapter.attentions()

    def nll(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> np.ndarray:
        """(sentences,) each target's negative log-likelihood in nats, by our own code."""
        return np.asarray(self.adapter.nll(paired(sources, targets)))

    @abstractmethod
    def spec(self) -> "TransformerSpec":
        """Its weights as CTranslate2 wants them."""

    @abstractmethod
    def limit(self, source_length: int) -> int:
        """The most tokens that a translation may have."""

    @abstractmethod
    def translate_by(
        self, search: Search, lines: Sequence[str], beam: int, length_penalty: float
    ) -> list[str]:
        """Translations by another search, with the text prepared and restored as usual."""


class PortableTranslator(Portable):
    """A translator in our own Transformer."""

    strict = True

    def __init__(self, adapter: TranslatorSubject) -> None:
        if not isinstance(network := adapter.network, Transformer):
            raise UserError(
                f"Neither CTranslate2 nor transformers has the layers of our {network.shape.family}"
                " model, so it cannot be exported. Run it with `spareparts translate`, or train a "
                "standard Transformer."
            )
        self.adapter, self.translator, self.network = adapter, adapter.translator, network
        self.marks = Marks(EOS, EOS, PAD, UNK, BOS)
        source, target = self.translator.source, self.translator.target
        self.symbols = _distinct(source.symbols, UNK + 1), _distinct(target.symbols, UNK + 1)

    def spec(self) -> "TransformerSpec":
        from spareparts.models.export.specs import transformer_spec

        return transformer_spec(self.network)

    def limit(self, source_length: int) -> int:
        return self.translator.limit(source_length)

    def translate_by(
        self, search: Search, lines: Sequence[str], beam: int, length_penalty: float
    ) -> list[str]:
        twin: Any = copy(self.translator)
        twin.search = search
        adapter = TranslatorSubject(twin, self.adapter.tokenised)
        return adapter.translate(lines, beam, length_penalty)


class PortableT5(Portable):
    """T5, in transformers' network."""

    strict = False

    def __init__(self, adapter: "T5") -> None:
        self.adapter, config, tokeniser = adapter, adapter.network.config, adapter.tokeniser
        start, padding = config.decoder_start_token_id, config.pad_token_id
        self.marks = Marks(start, config.eos_token_id, padding, tokeniser.unk_token_id, padding)
        known = {n: token for token, n in tokeniser.get_vocab().items()}
        symbols = [known.get(n, f"<unused {n}>") for n in range(config.vocab_size)]
        self.symbols = symbols, symbols

    def spec(self) -> "TransformerSpec":
        from spareparts.models.export.specs import t5_spec

        return t5_spec(self.adapter)

    def limit(self, source_length: int) -> int:
        return self.adapter.limit(source_length)

    def translate_by(
        self, search: Search, lines: Sequence[str], beam: int, length_penalty: float
    ) -> list[str]:
        return self.adapter.decode(search(self.adapter.encode(lines), beam, length_penalty))


def portable(model: Model) -> Portable:
    """The model as an export sees it. One that no runtime can take is an error that says why."""
    adapter = TranslatorSubject(model) if isinstance(model, Translator) else model
    if isinstance(adapter, TranslatorSubject):
        return PortableTranslator(adapter)
    from spareparts.models.huggingface.t5 import T5  # transformers is slow to import

    if isinstance(adapter, T5):
        return PortableT5(adapter)
    raise UserError(
        f"A {type(model).__name__} cannot be exported: only T5 and the standard Transformer can."
    )


def _distinct(symbols: Sequence[str], special: int) -> list[str]:
    """A name for each id. Of a piece that a dictionary lists twice, text gets the later id.

    The first `special` keep their names in any case, for a runtime finds them by these.
    """
    owner = {symbol: n for n, symbol in enumerate(symbols)}
    owner |= {symbol: n for n, symbol in enumerate(symbols[:special])}
    return [s if owner[s] == n else f"<unused {n}>" for n, s in enumerate(symbols)]
