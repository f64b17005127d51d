"""Results of other tools, from a CSV file in any of the forms that spreadsheets save."""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rlx.analysis.runs import Run
from rlx.errors import RlxError

COLUMNS = ("algorithm", "env", "seed", "return")
# Known to describe an episode; any other column might be a setting.
EPISODE_COLUMNS = frozenset({"episode", "length", "capped", ""})
# Each separator and the decimal mark it goes with, for when the numbers do not tell.
USUAL_DECIMAL_MARK = {",": ".", ";": ",", "\t": ".", "|": "."}
MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none"})
NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:inf(?:inity)?|(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?)"
    )
    for mark, thousands in (".,", ",.")
}

Row = tuple[int, list[str]]  # a line number and its cells


def read_csv(path: Path) -> tuple[list[Run], list[str]]:
    """The file's runs, and the names of unread columns that could hide a setting."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        separator, header, rows = _find_table(text)
        table = list(_select_columns(header, rows))
        returns = _parse_returns([(line, cells[3]) for line, cells in table], separator)
    except UnicodeDecodeError:
        raise RlxError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (RlxError, csv.Error) as error:
        raise RlxError(f"{path}: {error}") from None
    if not table:
        raise RlxError(f"{path} has no rows under its header.")

    episodes = defaultdict(list)
    for (_, (algorithm, env, seed, _)), value in zip(table, returns, strict=True):
        episodes[algorithm, env, _plain_seed(seed)].append(value)
    runs = [
        Run(path, *identity, score=sum(values) / len(values), episode_returns=np.array(values))
        for identity, values in episodes.items()
    ]
    return runs, [name for name in header if name not in {*COLUMNS, *EPISODE_COLUMNS}]


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(cells := [" ".join(cell.split()) for cell in cells]):
            yield reader.line_num, cells


def _find_table(text: str) -> tuple[str, list[str], Iterator[Row]]:
    """The header is the first row that names every column, which also settles the separator."""
    fewest_missing = list(COLUMNS)
    for separator in USUAL_DECIMAL_MARK:
        rows = _rows(text, separator)
        for _, cells in rows:
            header = [cell.lower() for cell in cells]
            missing = [name for name in COLUMNS if name not in header]
            if not missing:
                return separator, header, rows
            fewest_missing = min(fewest_missing, missing, key=len)
    raise RlxError(
        f"no row names the columns {', '.join(COLUMNS)}. Missing: {', '.join(fewest_missing)}."
    )


def _select_columns(header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    for name in COLUMNS:
        if header.count(name) > 1:
            raise RlxError(f"there are {header.count(name)} columns named '{name}'. Keep one.")
    places = [header.index(name) for name in COLUMNS]
    unnamed = [place for place, name in enumerate(header) if not name and place > max(places)]
    for line, cells in rows:
        if any(cells[len(header) :]) or any(cells[at] for at in unnamed if at < len(cells)):
            raise RlxError(
                f"line {line} has more cells than the header has names. "
                "A name or number that holds the separator needs quotes."
            )
        cells += [""] * (len(header) - len(cells))
        selected = [cells[place] for place in places]
        if tuple(cell.lower() for cell in selected) == COLUMNS:
            continue  # files joined end to end repeat their header
        if "" in selected[:3]:
            raise RlxError(
                f"line {line} has no {COLUMNS[selected.index('')]}. "
                "Fill it in, or remove the line if it is a total or a remark."
            )
        yield line, selected


def _parse_returns(cells: list[tuple[int, str]], separator: str) -> list[float]:
    """One decimal mark holds for the whole column, so any clear number settles '1,234'."""
    readings = {mark: [_number(cell, mark) for _, cell in cells] for mark in NUMBER}
    rows = list(zip(cells, readings["."], readings[","], strict=True))
    for (line, cell), with_point, with_comma in rows:
        if with_point is None and with_comma is None:
            raise RlxError(f"line {line}: the return '{cell}' is not a number.")
    marks = [mark for mark, values in readings.items() if None not in values]
    if not marks:
        (line, cell), (other_line, other) = (cells[v.index(None)] for v in readings.values())
        raise RlxError(
            f"line {line} has a decimal comma ('{cell}') and line {other_line} a decimal point "
            f"('{other}'). Use one of them throughout."
        )
    if len(marks) == 2:
        usual = USUAL_DECIMAL_MARK[separator]
        for (line, cell), with_point, with_comma in rows:
            if with_point != with_comma and cell.lower() not in MISSING and usual not in cell:
                raise RlxError(
                    f"line {line}: the return '{cell}' could be {with_point:g} or {with_comma:g}. "
                    "Save the column without thousands separators, and not with three decimals."
                )
        marks = [usual]
    return [value for value in readings[marks[0]] if value is not None]


def _number(cell: str, mark: str) -> float | None:
    cell = cell.lower().replace("−", "-")
    if cell in MISSING:
        return math.nan
    if not NUMBER[mark].fullmatch(cell):
        return None
    thousands = "," if mark == "." else "."
    return float(re.sub(f"[{thousands} '’]", "", cell).replace(mark, "."))


def _plain_seed(seed: str) -> str:
    """Seeds 7, 07 and 7.0 are one run."""
    whole = re.fullmatch(r"0*(\d+)(?:[.,]0{1,2})?", seed)
    return whole[1] if whole else seed
