"""The report on a reader's model."""

from collections.abc import Iterator

from spareparts.records.record import Record
from spareparts.report.choices import judged, only
from spareparts.report.records import asked
from spareparts.report.speed import ratio
from spareparts.report.tables import Row
from spareparts.study.needs import Records
from spareparts.study.shrinking import ShrinkRecipe


def candidate_rows(recipe: ShrinkRecipe, records: Records) -> Iterator[Row]:
    """Each configuration that was judged on the validation set."""
    safe, chosen = recipe.safe(records, recipe.p.safety_margin), recipe.choose(records)
    races = [records[spec] for spec in recipe.race(records)]
    for form, (point, worst) in recipe.candidates(records).items():
        timed = (ratio(race, form.label()) for race in races if form.label() in race.arrays)
        yield {
            "form": form.label(),
            "MB": point.bytes / 1e6,
            "change in BLEU": point.interval,
            "worst change": -worst,
            **({"× as fast": next(timed, None)} if races else {}),
            "verdict": "chosen" if form == chosen else "safe" if form in safe else "not sure",
        }


def chosen_row(recipe: ShrinkRecipe, records: Records) -> Row:
    tested = only(records[recipe.keep(records)])
    candidate = recipe.candidates(records).get(tested.configuration)
    return {
        "form": tested.configuration.label(),
        "MB": tested.bytes / 1e6,
        "× smaller": tested.rate,
        "on validation": candidate and candidate.point.interval,
        "on test": tested.interval,
        "budget": judged(tested, recipe.p.max_bleu_drop),
    }


def cost_rows(timing: Record) -> Iterator[Row]:
    """Disk, memory and speed of the untouched model and of the chosen one, in each runtime."""
    spec, runtimes = asked(timing), {False: "spareparts", True: "CTranslate2 int8"}
    entries = [("whole", "untouched", spec.peer)]
    entries += [(form.label(), form.but(int8=False).label(), form.int8) for form in spec.forms]
    for name, model, int8 in entries:
        sizes = timing.values["sizes"][name]
        yield {
            "form": model,
            "runtime": runtimes[int8],
            "disk (MB)": sizes["disk"] / 1e6,
            "memory (MB)": sizes["memory"] / 1e6,
            "sentences a second": 1 / timing.arrays[name].mean(),
            "× as fast": ratio(timing, name),
        }
