"""BibTeX entries. Only the published book's are credited to its authors."""

import re

from spareparts import __version__
from spareparts.records.keys import digest
from spareparts.report.escaping import latex
from spareparts.report.origin import Origin

TITLE = "Spare Parts: what a translation model can do without"
RELEASED = "2027-01-02"
"""The date of this version, as in CITATION.cff."""
_TOOL = "Made with Spare Parts"
_SENTENCE_END = re.compile(
    r"(?<!\bvs)(?<!\bcf)(?<!\bet al)(?<!\bFig)(?<!\b[a-zA-Z]\.[a-zA-Z])\.(\s|$)"
)


def first_sentence(caption: str) -> str:
    """Without its full stop. The stop of "vs.", "et al." or "e.g." does not end it."""
    return _SENTENCE_END.split(caption)[0]


def bibtex(origin: Origin, kind: str, id: str, title: str) -> str:
    """An entry that names an exhibit or a page, the version, the records and all that changed.

    Args:
        title: the entry's title if the notebook is a reader's own. Otherwise it is the book's.
    """
    mark = digest([origin.hash, origin.changes])[:8]
    date = max((record.provenance.date for record in origin.records), default="")
    if origin.authors is not None:
        key = f"{id}-{mark}"
        authors = " and ".join(map(_name, origin.authors))
        fields = {"author": authors, "title": f"{{{latex(title)}}}", "howpublished": _TOOL}
    elif origin.rerun:
        key = f"spareparts-{id}-rerun-{mark}"
        fields = {"title": f"{{A rerun of {TITLE}}}", "howpublished": _TOOL}
    else:
        key, date = f"spareparts-{id}", RELEASED
        fields = {"author": "{The Spare Parts authors}", "title": f"{{{TITLE}}}"}
    note = [f"{kind.capitalize()} {id}", f"version {__version__}", f"records {origin.hash}"]
    fields["year"] = date[:4]
    fields["note"] = latex(", ".join(note + origin.marks()))
    lines = [f"  {name} = {{{value}}},\n" for name, value in fields.items() if value]
    return f"@misc{{{key},\n{''.join(lines)}}}\n"


def _name(author: str) -> str:
    """BibTeX refuses a name with three commas, unless it is in braces."""
    return f"{{{latex(author)}}}" if author.count(",") > 2 else latex(author)


def with_url(entry: str, url: str) -> str:
    """One of those entries, with its address."""
    return entry.removesuffix("}\n") + f"  url = {{{url}}},\n}}\n"
