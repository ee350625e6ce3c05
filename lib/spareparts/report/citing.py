"""BibTeX entries. Only the published book's are credited to its authors."""

from spareparts import __version__
from spareparts.records.keys import digest
from spareparts.report.escaping import latex
from spareparts.report.origin import Origin

TITLE = "Spare Parts: what a translation model can do without"
_TOOL = "Made with Spare Parts"


def bibtex(origin: Origin, kind: str, id: str, title: str) -> str:
    """An entry that names an exhibit or a page, the version, the records and all that changed.

    Args:
        title: is used for what a reader's own notebook shows.
    """
    mark = digest([origin.hash, origin.changes])[:8]
    if origin.authors is not None:
        key = f"{id}-{mark}"
        authors = " and ".join(map(latex, origin.authors))
        fields = {"author": authors, "title": f"{{{latex(title)}}}", "howpublished": _TOOL}
    elif origin.rerun:
        key = f"spareparts-{id}-rerun-{mark}"
        fields = {"title": f"{{A rerun of {TITLE}}}", "howpublished": _TOOL}
    else:
        key = f"spareparts-{id}"
        fields = {"author": "{The Spare Parts authors}", "title": f"{{{TITLE}}}"}
    note = [f"{kind.capitalize()} {id}", f"version {__version__}", f"records {origin.hash}"]
    fields["year"] = max((record.provenance.date[:4] for record in origin.records), default="")
    fields["note"] = latex(", ".join(note + origin.marks()))
    lines = [f"  {name} = {{{value}}},\n" for name, value in fields.items() if value]
    return f"@misc{{{key},\n{''.join(lines)}}}\n"


def with_url(entry: str, url: str) -> str:
    """One of those entries, with its address."""
    return entry.removesuffix("}\n") + f"  url = {{{url}}},\n}}\n"
