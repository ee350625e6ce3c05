"""The specs that one subject stands for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from spareparts.chapters.groupreduce.specs import Compress, Model, Tuning
from spareparts.chapters.groupreduce.subjects import Subject
from spareparts.chapters.groupreduce.tuning import stages
from spareparts.groupreduce.compressors import COMPRESSORS, method_named
from spareparts.methods import GroupReduce, Method, is_whitened

if TYPE_CHECKING:
    from spareparts.chapters.groupreduce.parameters import GroupReduceParameters

ALONE, QUANTISED = 6.6, 26.0
"""The paper's two rates on One Billion Word."""
TARGET, AIM = 20.0, 32.0
"""Our own."""
TUNED_BITS = "GroupReduce quantised"
STATED = {"-bit": "bits", "clipped": "clipped"}
"""Words in a compressor's name, and the settings that they fix."""


@dataclass(frozen=True)
class Study:
    """A subject's specs."""

    subject: Subject
    model: Model
    p: "GroupReduceParameters"
    tuned: bool

    @property
    def untuned(self) -> "Study":
        """The same subject, with each method at its defaults."""
        return replace(self, tuned=False)

    @property
    def quantised(self) -> str:
        """The name of GroupReduce with quantisation: at tuned bits, or else at eight."""
        return TUNED_BITS if TUNED_BITS in self.methods else "GroupReduce 8-bit"

    @property
    def family(self) -> str:
        """`lstm`, `translator`, or `gpt2` for any Transformer language model."""
        families = {"lstm": "lstm", "gpt2": "gpt2", "llama": "gpt2"}
        return families.get(self.model.lineage().family, "translator")

    @property
    def methods(self) -> dict[str, Method]:
        """Those of the parameter `methods`, or else the subject's own."""
        chosen = self.p.methods or self.subject.methods
        return {name: self.method(name) for name in COMPRESSORS if name in chosen}

    def method(self, name: str) -> Method:
        """A registered compressor. The paper's method gets this run's number of blocks."""
        method = method_named(name)
        paper = isinstance(method, GroupReduce) and name.startswith("GroupReduce")
        return method.but(blocks=self.p.blocks) if paper else method

    def on(self, *methods: Method, sentences: int | None = None) -> dict[str, Any]:
        """The fields of a spec that say which model and text these methods are measured on."""
        test, seed = self.subject.test, self.p.sample_seed
        whitened = any(map(is_whitened, methods))
        return {
            "model": self.model,
            "sample": test.but(size=sentences or self.p.sentences or test.size).seeded(seed),
            "counted": self.subject.counted,
            "states": self.subject.states.seeded(seed) if whitened else None,
            "centred": self.subject.centred,
        }

    def compress(
        self,
        methods: Mapping[str, Method],
        rates: Iterable[float],
        ablated: bool = False,
    ) -> dict[str, Compress]:
        """A spec for each of these methods, at these rates. `stages` explains `ablated`."""
        rates = tuple(sorted(set(rates)))
        return {
            name: Compress(**self.on(method), **self._tuning(name, method, ablated), rates=rates)
            for name, method in methods.items()
        }

    def _tuning(self, name: str, method: Method, ablated: bool) -> dict[str, Any]:
        """The fields `method` and `tuning`. What a method's name states is not tuned."""
        if not self.tuned:
            return {"method": method}
        kept = [field for word, field in STATED.items() if word in name]
        tuning = Tuning(
            rule="least loss, stage by stage",
            held_out=self.subject.held_out.seeded(self.p.sample_seed),
            stages=stages(method, self.family != "lstm", kept, ablated),
        )
        if isinstance(method, GroupReduce) and not ablated:
            method = method.but(refinements=0)  # the blocks are chosen before their refinement
        return {"method": method, "tuning": tuning}

    def retrained(self, *names: str) -> dict[str, Compress]:
        """Those of these methods (by default, of all) that the subject retrains, in this order."""
        recipe, lessons = self.subject.retraining, self.subject.distillation
        if not (recipe or lessons):
            return {}
        seed = self.p.sample_seed ^ 1  # never that of `states`, which comes from the same split
        lessons = lessons and lessons.but(on=lessons.on.seeded(seed))
        return {
            name: curve.but(rates=rates, retraining=recipe, distillation=lessons)
            for name, curve in self.curves(*names).items()
            if (rates := self.subject.retrained.get(name)) and name in self.methods
        }

    def retrained_again(self) -> dict[str, Compress]:
        """GroupReduce without and with quantisation, by the subject's second recipe, if any."""
        first = self.subject
        again = first.but(
            retraining=first.second_retraining, distillation=first.second_distillation
        )
        return replace(self, subject=again).retrained("GroupReduce", self.quantised)

    def curves(self, *names: str) -> dict[str, Compress]:
        """A curve for each of these registered compressors. With no names, for `methods`."""
        methods = {name: self.method(name) for name in names} or self.methods
        return self.compress(methods, self.p.curve_rates)

    def if_listed(self, *names: str) -> dict[str, Compress]:
        """The curves of these compressors if all are among `methods`, or else none."""
        curves = self.curves(*names)
        return curves if curves.keys() <= self.methods.keys() else {}
