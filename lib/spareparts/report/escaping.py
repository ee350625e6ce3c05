"""Keeping text as text in LaTeX and in spreadsheets."""

import re

_GREEK = {
    "αβγδεζηθικλμ": "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu",
    "νξπρστυφχψω": "nu xi pi rho sigma tau upsilon varphi chi psi omega",
    "ΓΔΘΛΞΠΣΦΨΩ": "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
}
_SYMBOLS = {
    "±×≤≥≈≠∝∼∞": "pm times leq geq approx neq propto sim infty",
    "√∑∂∈‖": "surd Sigma partial in Vert",
    "→←↔↑↓": "rightarrow leftarrow leftrightarrow uparrow downarrow",
}
_IN_T1 = {
    "„‚": "quotedblbase quotesinglbase",
    "«»‹›": "guillemotleft guillemotright guilsinglleft guilsinglright",
}


def _commands(table: dict[str, str], form: str) -> dict[str, str]:
    pairs = (zip(signs, names.split(), strict=True) for signs, names in table.items())
    return {sign: form % name for each in pairs for sign, name in each}


_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_"},
        "{": r"\textbraceleft{}",  # BibTeX counts braces, even after a backslash
        "}": r"\textbraceright{}",
        "`": r"\textasciigrave{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "▁": r"\_",
        **_commands(_GREEK | _SYMBOLS, r"$\%s$"),
        **_commands(_IN_T1, r"\UseTextSymbol{T1}{\%s}"),
        **dict.fromkeys(map(chr, [*range(32), *range(127, 160), 0x2028, 0x2029]), " "),
    }
)
_BEYOND_PDFLATEX = re.compile(r"[ÐðÞþ]|[^\0-\xffŒœ–—‘’“”…†‡€]")


def needs_unicode(text: str) -> bool:
    """Whether it has characters that pdfLaTeX may not know, as Vietnamese and Chinese do."""
    return bool(_BEYOND_PDFLATEX.search(text))


def latex(text: str) -> str:
    """Text that LaTeX prints as it stands."""
    escaped = re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))  # or two hyphens would be a dash
    # At the start of a table's row, these would be read as options of the line break before it.
    return f"{{}}{escaped}" if escaped.lstrip().startswith(("[", "*")) else escaped


def spreadsheet(cell: object) -> object:
    """A cell that no spreadsheet runs as a formula: such text gets a leading apostrophe."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula and cell != "-inf" else cell
