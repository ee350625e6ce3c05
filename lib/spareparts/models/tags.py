"""Finding a language among the tags of a multilingual model. Needs no PyTorch."""

from collections.abc import Collection, Iterable

from spareparts.data.languages import UNNAMED, base_language
from spareparts.errors import UserError

NAME_LANGUAGES = "Give --languages SOURCE TARGET, which is `languages` in Python and in a chapter."
MANY_DIRECTIONS = f"This model has many directions, and has to be told which. {NAME_LANGUAGES}"


def code_of(tag: str) -> str:
    """`__de__`, `>>de<<` and `deu_Latn` as `de`, `de` and `deu_latn`."""
    return tag.strip("<>[]_").lower().replace("-", "_")


def tags_of(language: str, tags: Iterable[str]) -> list[str]:
    """Those that stand for this language, in any script or region."""
    return sorted(tag for tag in tags if base_language(code_of(tag)) == base_language(language))


def tag_for(language: str, tags: Collection[str]) -> str:
    """The tag that is spelt so, or else the only one of that language, or its only plain one."""
    if language in UNNAMED:
        raise UserError(MANY_DIRECTIONS)
    alike = tags_of(language, tags)
    exact = [tag for tag in alike if code_of(tag) == code_of(language)]
    for fitting in (exact, alike, [tag for tag in alike if "_" not in code_of(tag)]):
        if len(fitting) == 1:
            return fitting[0]
    listed = ", ".join(tag.strip("<>[]_") for tag in alike or sorted(tags))
    if alike:
        raise UserError(f"This model has several kinds of {language}. Name one of {listed}.")
    raise UserError(f"This model has no language {language}. It has {listed}.")
