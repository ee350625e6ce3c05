"""What a notebook uses: its parameters, and the figures, tables, values and claims it shows.

A notebook's first code cell is tagged `parameters`. It sets `profile`, and then names each
field of the chapter's `Parameters`, one to a line, under a comment that says what it means:

    # The set of values that fills in each `...` below: cpu, demo or paper.
    profile = "cpu"
    # One model is trained for each seed.
    train_seeds = ...

The next cell validates them, and the others use `p`, never the bare names:

    chapter = Chapter("baselines", BaselineParameters, globals())
    p = chapter.parameters
    tests = {seed: Translate(model=p.training(seed), ...) for seed in p.train_seeds}

    @chapter.figure("baselines-learning-curves", needs=trainings, caption="...", alt="...")
    def _(records):                      # records[spec]; called only when all are there
        figure, axes = subplots()        # from spareparts.report.theme, with colour and palette
        sns.lineplot(frame, x="update", y="perplexity", ax=axes)
        return figure, frame             # the plotted numbers go to the CSV file

    @chapter.table("baselines-scores", needs=tests, caption="...", formats={"BLEU": ".1f"})
    def _(records):                      # a cell may hold an Interval or a Spread
        rows = [
            {"seed": seed, "BLEU": bootstrap(records[spec].arrays["bleu"], bleu)}
            for seed, spec in tests.items()
        ]
        return pd.DataFrame(rows), "A note under the table."   # or the frame alone

    chapter.glue(tests, best=lambda records: f"{...:.1f}")     # in prose: {glue:text}`best`

    @chapter.claim("H4", "A fifth of the heads can go.", subject="Multi30k baseline", paper="20%",
                   rule=no_loss("BLEU"), needs=[full, pruned], figures=["heads-pruning-curve"])
    def _(records):
        return Evidence(paired_bootstrap(after, before, bleu), n=len(before), seeds=p.train_seeds)

    chapter.release("multi30k-de-en-baseline", trainings[0])

Captions and notes are plain text. `spareparts run` runs the cells twice: first to learn what they
need, when no decorated function is called, and then to draw.
"""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic

from spareparts.errors import UserError
from spareparts.records.record import sources
from spareparts.records.spec import Fitting
from spareparts.report import display
from spareparts.report.claims import Amendment, Check, Claim, Findings, Rule
from spareparts.report.exhibits import Exhibit
from spareparts.report.explorer import Explore
from spareparts.report.figures import Drawing, export_figure
from spareparts.report.origin import Origin, as_python, is_synthetic
from spareparts.report.privacy import withheld
from spareparts.report.tables import Tabulation, export_table
from spareparts.study import outline
from spareparts.study.needs import Needs, Records, gather, satisfy, settled
from spareparts.study.outline import Kind, Message, Outline, Request
from spareparts.study.parameters import P, Parameters
from spareparts.study.settings import PUBLISHED, Settings, read_settings, take_values
from spareparts.study.store import Store


class Chapter(Generic[P]):
    """A notebook's link to the store and to the book.

    Under `spareparts run` the command has computed its records. In JupyterLab and under bare
    papermill, a missing record is computed on the spot.

    Args:
        name: the chapter's, under which profiles give it values.
        model: its parameters' types and published values. Without one, the notebook's parameters
            are its plain variables.
        namespace: the notebook's `globals()`, from which `model`'s values are taken.
    """

    def __init__(
        self, name: str, model: type[P] | None = None, namespace: dict[str, Any] | None = None
    ) -> None:
        alone = Settings(name, Parameters(), PUBLISHED, synthetic=False, changes=())
        self._handover: outline.Handover | None
        self._handover, self._outline = outline.running or (None, Outline(alone))
        self._planning = bool(self._handover and not self._handover.output)
        settings: Settings = replace(self._outline.settings, chapter=name)
        if model:
            given = take_values(namespace or vars(sys.modules["__main__"]), model.model_fields)
            if self._handover:
                given = {} if self._handover.as_published else {**given, **self._handover.given}
            settings = replace(read_settings(name, model, given), words=settings.words)
            display.values(settings.used())
        self.parameters: P = settings.parameters
        self._settings = self._outline.settings = settings
        self._outline.has_chapter = True

    def records(self, needs: Needs) -> Records:
        """The records of these specs, for a cell that shows them in a way of its own."""
        if (records := self._ask("records", "", needs)) is None:
            raise outline.MissingRecordsError("it reads records that are not stored yet.")
        return records

    def figure(
        self, id: str, *, needs: Needs, caption: str, alt: str, explore: Explore | None = None
    ) -> Callable[[Callable[[Records], Drawing]], None]:
        """Show the figure that the decorated function returns, with the numbers that it plots.

        With `explore`, a reader of the site can also draw those numbers, and hover over them.
        """
        exhibit = Exhibit(id=id, kind="figure", caption=caption, alt=alt)
        return self._exhibit(exhibit, needs, partial(export_figure, explore=explore))

    def table(
        self, id: str, *, needs: Needs, caption: str, formats: Mapping[str, str] | None = None
    ) -> Callable[[Callable[[Records], Tabulation]], None]:
        """Show the frame that the decorated function returns, with or without a note.

        `formats` maps columns to format specifications such as ".1f", for the page and for LaTeX.
        """
        exhibit = Exhibit(id=id, kind="table", caption=caption)
        return self._exhibit(exhibit, needs, partial(export_table, formats=formats or {}))

    def glue(self, needs: Needs, /, **values: Callable[[Records], str]) -> None:
        """Name some results for the prose. Each reads "pending" until its records are stored."""
        records = self._ask("glue", ", ".join(values), needs)
        if not self._planning:
            for name, value in values.items():
                display.glue(name, "pending" if records is None else str(value(records)))

    def claim(
        self,
        id: str,
        claim: str,
        *,
        subject: str,
        paper: str,
        rule: Rule,
        needs: Needs,
        figures: Sequence[str] = (),
        checks: Sequence[Check] = (),
        amendments: Sequence[Amendment] = (),
    ) -> Callable[[Callable[[Records], Findings]], None]:
        """Judge a claim by its rule, on the evidence that the decorated function returns.

        If one of its `checks` fails, the verdict is inconclusive and uninformative.
        """
        chapter = self._settings.chapter
        stated = Claim(id, chapter, claim, subject, paper, rule, tuple(figures), amendments, checks)

        def judge(weigh: Callable[[Records], Findings]) -> None:
            records = self._ask("claim", id, needs)
            if self._planning:
                return
            judgement = stated.pending() if records is None else stated.decide(weigh, records)
            if self._handover and self._handover.output:
                self._handover.output.add_judgement(judgement)
            display.judgement(judgement)

        return judge

    def tell(self, needs: Needs, text: Callable[[Records], str], *, first: bool = False) -> None:
        """Print something for whoever runs the chapter. It is on no page of the site."""
        self._outline.messages.append(Message(needs := settled(needs), text, first))
        if not self._handover:
            print(text(withheld(_computed(needs, Store()))))

    def pending(self, needs: Needs) -> bool:
        """Whether the site is being built without some of these records, as a draft may be."""
        if not self._handover or self._planning or self._handover.computes:
            return False
        return bool(gather(settled(needs), self._handover.store.find).missing)

    def release(self, name: str, training: Fitting) -> None:
        """Have `--publish` put these weights in the book, if the parameters are the published."""
        if self._settings.published and not (self._handover and self._handover.folder):
            self._outline.releases[name] = training

    def _exhibit(
        self,
        exhibit: Exhibit,
        needs: Needs,
        export: Callable[..., tuple[Exhibit, dict[str, bytes]]],
    ) -> Callable[[Callable[[Records], Any]], None]:
        def show(make: Callable[[Records], Any]) -> None:
            records = self._ask(exhibit.kind, exhibit.id, needs)
            if self._planning:
                return
            shown = exhibit.but(command=self._settings.command(only=exhibit.id))
            files: dict[str, bytes] = {}
            if records is not None:
                origin = Origin(
                    tuple(sources(records.values())),
                    rerun=not self._handover or self._handover.rerun,
                    synthetic=self._settings.synthetic or any(map(is_synthetic, records)),
                    changes=self._settings.differences(),
                    authors=self._handover.authors if self._handover else None,
                )
                shown = shown.but(specs=as_python(records))
                shown, files = export(shown, origin, lambda: make(records))
            if self._handover and self._handover.output:
                self._handover.output.add_exhibit(shown, files)
            display.exhibit(shown, files)

        return show

    def _ask(self, kind: Kind, id: str, needs: Needs) -> Records | None:
        """Note a request, and return its records if they can all be had."""
        if kind not in ("glue", "records") and not re.fullmatch(
            r"[A-Za-z][A-Za-z0-9]*(-[A-Za-z0-9]+)*", id
        ):
            raise UserError(f"An id is words joined by hyphens, not {id!r}.")
        needs = settled(needs)
        self._outline.requests.append(Request(kind, id, needs))
        only = self._handover.only if self._handover else ()
        passed_over = only and kind in ("figure", "table") and id not in only
        if passed_over or (self._planning and kind != "records"):
            return None
        if not self._handover or self._handover.computes:
            return withheld(_computed(needs, self._handover.store if self._handover else Store()))
        found = gather(needs, self._handover.store.find)
        return None if found.missing else withheld(found.records)


def _computed(needs: Needs, store: Store) -> Records:
    return satisfy([needs], store.find, store.compute)
