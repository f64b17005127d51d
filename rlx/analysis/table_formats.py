"""Any table as CSV, Markdown or LaTeX, with its text kept as text."""

import html
import re

import pandas as pd

# A cell that is wholly a number or an interval of numbers, as formatting.py writes them.
NUMERIC = re.compile(r"\[?-?\d[\d.,e+\- ]*\]?|\d+ vs \d+|undefined|unknown")
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, the line break before would take these as its options.
        "[": "{[}",
        "*": "{*}",
    }
)


def to_csv(table: pd.DataFrame) -> str:
    return table.map(_spreadsheet_text).to_csv(index=False, lineterminator="\n")


def to_markdown(table: pd.DataFrame) -> str:
    header, *rows = ([_markdown_text(cell) for cell in row] for row in _lines(table))
    rule = ["--:" if numeric else ":--" for numeric in numeric_columns(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def to_latex(table: pd.DataFrame) -> str:
    """A tabular for the booktabs package."""
    header, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in _lines(table))
    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(table))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def numeric_columns(table: pd.DataFrame) -> list[bool]:
    return [all(NUMERIC.fullmatch(str(cell)) for cell in cells) for _, cells in table.items()]


def _lines(table: pd.DataFrame) -> list[list[str]]:
    rows = [table.columns, *table.itertuples(index=False)]
    return [[" ".join(str(cell).split()) for cell in row] for row in rows]


def _spreadsheet_text(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def _markdown_text(cell: str) -> str:
    if NUMERIC.fullmatch(cell):
        return cell
    return re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", html.escape(cell, quote=False))


def _latex_text(cell: str) -> str:
    text = cell.translate(LATEX_ESCAPES)
    if NUMERIC.fullmatch(cell):
        return re.sub(r"(?<![\de])-", "$-$", text)
    return re.sub("-(?=-)", "-{}", text)  # or two hyphens would become a dash
