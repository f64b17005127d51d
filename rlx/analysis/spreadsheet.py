"""A CSV file's cells and numbers, in any of the forms that spreadsheets save."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rlx.errors import RlxError

# Each separator and the decimal mark it goes with, for when the numbers do not tell.
USUAL_DECIMAL_MARK = {",": ".", ";": ",", "\t": ".", "|": "."}
MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none")
NUMBER = {
    mark: rf"[+-]?(?:inf(?:inity)?|(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?)"
    for mark, thousands in (".,", ",.")
}
MOST_TITLE_LINES = 50


class Sheet(NamedTuple):
    cells: pd.DataFrame  # text, under the header's names and by line number
    usual_mark: str

    def numbers(self, column: str) -> pd.Series:
        """One decimal mark holds for the whole column, so any clear number settles '1,234'."""
        cells = self.cells[column]
        missing = cells.str.lower().isin(MISSING)
        point, comma = (_as_numbers(cells, mark) for mark in ".,")
        not_point, not_comma = point.isna() & ~missing, comma.isna() & ~missing
        if line := first_line(not_point & not_comma):
            raise RlxError(f"line {line}: the {column} '{cells[line]}' is not a number.")
        line, other = first_line(not_point), first_line(not_comma)
        if line and other:
            raise RlxError(
                f"line {line} has a decimal comma ('{cells[line]}') and line {other} a decimal "
                f"point ('{cells[other]}'). Use one of them throughout."
            )
        if line or other:
            return comma if line else point
        unusual = ~cells.str.contains(self.usual_mark, regex=False)
        if line := first_line((point != comma) & ~missing & unusual):
            raise RlxError(
                f"line {line}: the {column} '{cells[line]}' could be {point[line]:g} or "
                f"{comma[line]:g}. Save the column without thousands separators, and not with "
                "three decimals."
            )
        return point if self.usual_mark == "." else comma


def first_line(where: pd.Series) -> int | None:
    return int(where.idxmax()) if where.any() else None


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise RlxError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (RlxError, csv.Error, pd.errors.ParserError) as error:
        raise RlxError(f"{path}: {error}") from None


def read_sheet(path: Path, is_known: Callable[[str], bool]) -> Sheet:
    """The header is the row, and the separator the one, that gives the most known names."""
    text = path.read_text(encoding="utf-8-sig")
    lines = text.split("\n")
    top, separator = max(
        itertools.product(range(min(len(lines), MOST_TITLE_LINES)), USUAL_DECIMAL_MARK),
        key=lambda at: sum(map(is_known, set(_cells(lines[at[0]], at[1])))),
    )
    header = _cells(lines[top], separator)
    if not any(map(is_known, header)):
        return Sheet(pd.DataFrame(), ".")
    cells = pd.read_csv(
        io.StringIO("\n".join(lines[top:])),
        sep=separator,
        names=range(1 + max(line.count(separator) for line in lines[top:])),
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    ).apply(lambda column: column.fillna("").str.split().str.join(" "))
    cells.index += top + 1
    return Sheet(_under_header(cells, header), USUAL_DECIMAL_MARK[separator])


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [" ".join(cell.split()) for cell in row]


def _under_header(cells: pd.DataFrame, header: Sequence[str]) -> pd.DataFrame:
    named = {place: name for place, name in enumerate(header) if name}
    lowered = pd.Index(named.values()).str.lower()
    if lowered.has_duplicates:
        name = lowered[lowered.duplicated()][0]
        raise RlxError(f"there are {sum(lowered == name)} columns named '{name}'. Keep one.")
    if line := first_line(cells.loc[:, max(named) + 1 :].ne("").any(axis=1)):
        raise RlxError(
            f"line {line} has more cells than the header has names. "
            "A name or number that holds the separator needs quotes."
        )
    cells = cells[list(named)].rename(columns=named)
    # Files that were joined end to end repeat their header.
    is_header = cells.apply(lambda column: column.str.lower() == column.name.lower()).all(axis=1)
    return cells[cells.ne("").any(axis=1) & ~is_header]


def _as_numbers(cells: pd.Series, mark: str) -> pd.Series:
    text = cells.str.lower().str.replace("−", "-")
    text = text.where(text.str.fullmatch(NUMBER[mark]))
    thousands = re.escape("," if mark == "." else ".")
    return (
        text.str.replace(f"[{thousands} '’]", "", regex=True).str.replace(mark, ".").astype(float)
    )
