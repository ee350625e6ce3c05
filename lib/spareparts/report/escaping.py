"""Keeping text as text in LaTeX and in spreadsheets."""

from typing import Any

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": r"$-$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "≈": r"$\approx$",
        "→": r"$\rightarrow$",
        "Δ": r"$\Delta$",
        "\n": " ",
    }
)


def latex(text: str) -> str:
    """Text that LaTeX prints as it stands."""
    escaped = text.translate(_LATEX)
    # At the start of a table's row, these would be read as options of the line break before it.
    return f"{{}}{escaped}" if escaped.startswith(("[", "*")) else escaped


def spreadsheet(cell: Any) -> Any:
    """A cell that no spreadsheet runs as a formula: such text gets a leading apostrophe."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
