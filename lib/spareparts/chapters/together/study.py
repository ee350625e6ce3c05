"""The specs that one subject stands for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from spareparts.chapters.together.report import rules
from spareparts.experiments.pretrained import Pretrained
from spareparts.experiments.shrinking.configuration import Shrinking
from spareparts.experiments.shrinking.specs import KeepShrunk, Shrink
from spareparts.records.record import Record
from spareparts.records.training import Attentive, Train
from spareparts.report import choices
from spareparts.study.needs import Records
from spareparts.study.shrinking_specs import ShrinkSpecs

if TYPE_CHECKING:
    from spareparts.chapters.together.parameters import TogetherParameters


@dataclass(frozen=True)
class Study(ShrinkSpecs):
    """The methods on one model, whose speed is set against that of `reference`."""

    p: "TogetherParameters"
    reference: Train | Pretrained

    def choose(self, search: Record) -> Shrinking:
        """A reader's model is chosen by the recipe's rule, and the book's subjects uncorrected."""
        rule = choices.smallest if self.p.corpus else rules.uncorrected
        return rule(search, self.p.max_bleu_drop - self.p.safety_margin)

    def chosen(self, records: Records) -> Shrink | KeepShrunk:
        """Once the search is stored: its choice, on the test set. Only a new model is kept."""
        kept = self.kept(self.choose(records[self.search()]))
        return kept if self.p.finetune_updates else kept.of

    def narrower(self) -> dict[int, Train]:
        """The same training at other widths. A reader's model has none."""
        training = self.own.model
        if self.p.corpus or not isinstance(training, Train):
            return {}
        if not isinstance(shape := training.model, Attentive):
            return {}
        return {
            width: training.but(
                model=shape.but(width=width, feed_forward=shape.feed_forward * width // shape.width)
            )
            for width in self.p.narrower
        }
