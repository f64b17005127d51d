"""Any table as CSV, Markdown or LaTeX, with its text kept as text."""

import html
import itertools
import re
import unicodedata
from collections.abc import Sequence

import pandas as pd

# A cell that is wholly a number or an interval of numbers, as formatting.py writes them.
NUMERIC = re.compile(r"\[?-?\d[\d.,e+\-\[ ]*\]?|\d+ vs \d+|undefined|unknown|")
LONGEST_UNWRAPPED = 50
GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return name.capitalize() if letter.isupper() else name


SYMBOLS = {"±": "pm", "↑": "uparrow", "↓": "downarrow", "≈": "approx", "†": "dagger", "×": "times"}
SYMBOLS |= {letter: _greek_command(letter) for letter in GREEK}
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {symbol: f"$\\{command}$" for symbol, command in SYMBOLS.items()}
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


def to_markdown(table: pd.DataFrame, notes: Sequence[str] = ()) -> str:
    header, *rows = ([_markdown_text(cell) for cell in row] for row in _lines(table))
    rule = ["--:" if numeric else ":--" for numeric in numeric_columns(table)]
    lines = [f"| {' | '.join(row)} |\n" for row in [header, rule, *rows]]
    return "".join([*lines, *(f"\n{_markdown_text(_one_line(note))}\n" for note in notes)])


def to_latex(
    table: pd.DataFrame, notes: Sequence[str] = (), most_columns: int | None = None
) -> str:
    """A tabular for the booktabs package. Columns past `most_columns` go into blocks below."""
    places = range(1, table.shape[1])
    blocks = itertools.batched(places, most_columns or table.shape[1], strict=False)
    parts = [_tabular(table.iloc[:, [0, *block]]) for block in list(blocks) or [()]]
    if notes:
        text = "\\par\n".join(_latex_text(_one_line(note)) for note in notes)
        parts.append(f"\\parbox{{\\linewidth}}{{\\footnotesize\\raggedright\n{text}}}\n")
    if len(parts) == 1:
        return parts[0]
    stacked = "\\\\ \\addlinespace\n".join(parts)  # one box, so that it can be scaled as a whole
    return f"\\begin{{tabular}}{{@{{}}c@{{}}}}\n{stacked}\\end{{tabular}}\n"


def _tabular(table: pd.DataFrame) -> str:
    header, *rows = (" & ".join(map(_latex_cell, row)) + r" \\" for row in _lines(table))
    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(table))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def numeric_columns(table: pd.DataFrame) -> list[bool]:
    return [all(NUMERIC.fullmatch(str(cell)) for cell in cells) for _, cells in table.items()]


def _lines(table: pd.DataFrame) -> list[list[str]]:
    rows = [table.columns, *table.itertuples(index=False)]
    return [[_one_line(cell) for cell in row] for row in rows]


def _one_line(cell: object) -> str:
    return " ".join(str(cell).split())


def _spreadsheet_text(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def _markdown_text(cell: str) -> str:
    if NUMERIC.fullmatch(cell):
        return cell
    return re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", html.escape(cell, quote=False))


def _latex_cell(cell: str) -> str:
    if len(cell) <= LONGEST_UNWRAPPED:
        return _latex_text(cell)
    return rf"\parbox[t]{{0.5\linewidth}}{{\raggedright {_latex_text(cell)}\strut}}"


def _latex_text(cell: str) -> str:
    text = re.sub(r"(?<![^\s}=])-(?=\d)", "$-$", cell.translate(LATEX_ESCAPES))
    return re.sub("-(?=-)", "-{}", text)  # or two hyphens would become a dash
