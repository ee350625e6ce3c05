"""When a model is called ruined, in place of a number that would say no more than that."""

RUINED = "ruined"
HIGHEST_RISE = 10_000
"""Percent: a hundred times the perplexity with which it is compared."""
HIGHEST_PERPLEXITY = 100_000
"""Worse than guessing evenly among more words than any of our models has."""


def is_ruined(quantity: str, value: float) -> bool:
    """`quantity` names the value, as a column or a rule does: "change in perplexity (%)"."""
    if "perplexity" not in quantity.lower():
        return False
    return value > (HIGHEST_RISE if "%" in quantity else HIGHEST_PERPLEXITY)
