"""The analysis's tables for people: rounded, with the cautions as footnotes."""

import itertools
import math
import string
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from rlx.analysis import stats
from rlx.analysis.aggregate import Arm, Normalization
from rlx.analysis.comparisons import Comparison
from rlx.analysis.findings import Findings
from rlx.analysis.formatting import fixed, interval, number, p_value, plus_minus
from rlx.analysis.groups import bucket, caption
from rlx.analysis.tables import aggregate_rows, aggregate_verdict, group_cautions, tabulate

INTERVAL = f"{stats.CONFIDENCE:.0%} CI"
MOST_COLUMNS = 4  # of scores that fit across a page
OVERALL = "IQM, normalised"


class Table(NamedTuple):
    cells: pd.DataFrame
    notes: Sequence[str] = ()
    most_columns: int | None = None  # after the first; more go into another block


def _footnotes(cautions: Sequence[Iterable[str]]) -> tuple[list[str], list[str]]:
    """Each row's marks, and the notes. One that holds for every row needs no mark."""
    rows = [list(dict.fromkeys(row)) for row in cautions]
    texts = dict.fromkeys(text for row in rows for text in row)
    everywhere = _shared(rows)
    letters = (
        "".join(word)
        for length in itertools.count(1)
        for word in itertools.product(string.ascii_lowercase, repeat=length)
    )
    mark = dict(zip((text for text in texts if text not in everywhere), letters, strict=False))
    marks = [",".join(letter for text, letter in mark.items() if text in row) for row in rows]
    notes = [*everywhere, *(f"({letter}) {text}" for text, letter in mark.items())]
    return [f"({letters})" if letters else "" for letters in marks], notes


def _shared(rows: Sequence[Sequence[str]]) -> list[str]:
    return [text for first in rows[:1] for text in first if all(text in row for row in rows)]


def _noted(cells: pd.DataFrame, cautions: Sequence[Iterable[str]], *about: str) -> Table:
    marks, notes = _footnotes(cautions)
    if len(baselines := set(cells.get("Baseline", ())) - {""}) == 1:
        cells, about = cells.drop(columns="Baseline"), (*about, f"Baseline: {baselines.pop()}.")
    return Table(cells.assign(Notes=marks) if any(marks) else cells, [*about, *notes])


def _with_reason(verdict: tuple[str, str | None], cautions: Iterable[str]) -> list[str]:
    outcome, reason = verdict
    return [*([f"{outcome.capitalize()}: {reason}."] if reason else []), *cautions]


def summary(table: pd.DataFrame, findings: Findings) -> Table:
    cells = tabulate(
        list(table.itertuples()),
        {
            "Env": lambda row: row.env,
            "Algorithm": lambda row: caption(row.algorithm),
            "Seeds": lambda row: str(row.n),
            "Failed": lambda row: str(row.failed),
            "Mean": lambda row: number(row.mean),
            f"Mean, {INTERVAL}": lambda row: interval(row.mean_low, row.mean_high),
            "SD": lambda row: number(row.std),
            "IQM": lambda row: number(row.iqm),
            f"IQM, {INTERVAL}": lambda row: interval(row.iqm_low, row.iqm_high),
            "Env steps": lambda row: (
                "unknown" if math.isnan(row.env_steps) else f"{row.env_steps:,.0f}"
            ),
        },
    )
    cautions = list(itertools.starmap(group_cautions, findings.samples.items()))
    return _noted(cells, cautions, f"Values: {findings.measure}.")


def comparisons(rows: Sequence[Comparison], about: str, unit: str = "seed") -> Table:
    columns: dict[str, Callable[[Comparison], object]] = {
        "Env": lambda c: c.group.env,
        "Algorithm": lambda c: c.group.caption,
        "Baseline": lambda c: c.baseline.caption,
        "Metric": lambda c: c.metric.name,
        "Verdict": lambda c: c.outcome,
        f"{unit.capitalize()}s": lambda c: f"{c.n} vs {c.n_baseline}",
        "Failed": lambda c: f"{len(c.group.failed)} vs {len(c.baseline.failed)}",
        "Difference": lambda c: number(c.difference),
        INTERVAL: lambda c: interval(c.welch.low, c.welch.high),
        "Welch t": lambda c: fixed(c.welch.t),
        "Welch p": lambda c: p_value(c.welch.p),
        "Holm p": lambda c: p_value(c.holm_p),
        "MWU p": lambda c: p_value(c.mann_whitney.p),
        "Hedges g": lambda c: fixed(c.hedges_g),
        "P(better)": lambda c: fixed(c.probability_of_improvement),
    }
    if len({c.metric.name for c in rows}) < 2:
        del columns["Metric"]
    if not any(c.has_failures for c in rows):
        del columns["Failed"]
    cautions = [_with_reason(c.verdict, c.cautions) for c in rows]
    return _noted(tabulate(rows, columns), cautions, about)


def aggregate(arms: Sequence[Arm], findings: Findings, normalization: Normalization) -> Table:
    rows, cautions = [], []
    shared = _shared([answer.cautions for answer in findings.overall])
    for arm, answer in aggregate_rows(arms, findings.overall):
        row = {
            "Algorithm": caption(arm.label),
            "Baseline": caption(answer.baseline if answer else ""),
        }
        row["Verdict"] = aggregate_verdict(arm, answer, findings.overall)
        row["Envs"] = str(len(arm.groups))
        row["Failed"] = str(sum(len(group.failed) for group in arm.groups))
        for name, estimate in arm.estimates.items():
            value, low, high = map(fixed, estimate)
            row["IQM" if name == "iqm" else name.capitalize()] = f"{value} [{low}, {high}]"
        row["P(better)"] = fixed(answer.probability_of_improvement) if answer else ""
        row["Holm p"] = p_value(answer.holm_p) if answer else ""
        rows.append(row)
        cautions.append(_with_reason(answer.verdict, answer.cautions) if answer else shared)
    about = f"Normalised {findings.measure} with its {INTERVAL} ({normalization.name})."
    return _noted(pd.DataFrame(rows), cautions, about)


def results(
    table: pd.DataFrame, findings: Findings, arms: Sequence[Arm], normalization: Normalization
) -> Table:
    """The paper's table of envs against algorithms. `table` is the exact summary."""
    faced = bucket(findings.comparisons, lambda c: c.group)
    cells, cautions = {}, []
    summaries = dict(zip(findings.samples, table.itertuples(), strict=True))
    shared = _shared([c.cautions for c in findings.comparisons])
    for group in findings.baselines_first:
        own, sample, row = faced.get(group, []), findings.samples[group], summaries[group]
        marks = [_mark(c.outcome, c.difference) for c in own]
        text = plus_minus(row.mean, row.mean_low, row.mean_high)
        cells[group.env, group.caption] = [text, _agreed(marks)]
        said = [text for c in own for text in _with_reason(c.verdict, c.cautions)]
        cautions.append([*shared, *group_cautions(group, sample), *said])

    about = [_legend(table, findings)]
    envs, answers = table["env"].nunique(), bucket(findings.overall, lambda o: o.label)
    for arm in (arm for arm in arms if len(arm.groups) == envs):
        own_answers = answers.get(arm.label, [])
        sign = findings.metric.sign or 1  # normalised scores rise as they improve
        marks = [_mark(o.outcome, sign * (o.survivors.improvement - 0.5)) for o in own_answers]
        text = plus_minus(*arm.estimates["iqm"], decimals=2)
        cells[OVERALL, arm.groups[0].caption] = [text, _agreed(marks)]
        said = [text for o in own_answers for text in _with_reason(o.verdict, o.own_cautions)]
        cautions.append([*shared, *said])
        about[1:] = [f"The IQM is over all envs ({normalization.name}), marked by the rank test."]

    marks, notes = _footnotes(cautions)
    for cell, mark in zip(cells.values(), marks, strict=True):
        cell.append(mark)
    texts = pd.Series({key: " ".join(filter(None, cell)) for key, cell in cells.items()})
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    grid = texts.unstack().reindex(index=rows, columns=columns).fillna("")
    grid = grid.rename_axis(index="Env", columns="Algorithm")
    if len(columns) > max(MOST_COLUMNS, len(rows)):
        grid = grid.T
    return Table(grid.reset_index(allow_duplicates=True), [*about, *notes], MOST_COLUMNS)


def _mark(outcome: str, difference: float) -> str:
    if outcome in ("better", "worse", "higher", "lower"):
        return "↑" if difference > 0 else "↓"
    return {"equivalent": "≈", "withheld": "†"}.get(outcome, "")


def _agreed(marks: Sequence[str]) -> str:
    """A group that faced several baselines earns a mark only against all of them."""
    return marks[0] if len(set(marks)) == 1 else ""


def _legend(table: pd.DataFrame, findings: Findings) -> str:
    seeds = " to ".join(map(str, sorted({table["n"].min(), table["n"].max()})))
    legend = f"Mean {findings.measure} ± its {INTERVAL}, over {seeds} seeds."
    if baselines := dict.fromkeys(c.baseline.caption for c in findings.comparisons):
        outcomes = {c.outcome for c in findings.comparisons}
        legend += (
            f" ↑ higher and ↓ lower than {' or '.join(baselines)}, at a corrected "
            f"p < {stats.ALPHA}."
        )
        legend += " ≈ equivalent." * ("equivalent" in outcomes)
        legend += " † verdict withheld." * ("withheld" in outcomes)
    return legend


def settings(table: pd.DataFrame) -> Table:
    pairs = table["key"].str.removeprefix("algorithm.") + "=" + table["value"].map(_rounded)
    joined = pairs.groupby([table["env"], table["algorithm"].map(caption)], sort=False).agg(
        ", ".join
    )
    return Table(joined.rename_axis(["Env", "Algorithm"]).reset_index(name="Settings"))


def _rounded(text: str) -> str:
    """A tuned value has seventeen digits."""
    try:
        return f"{float(text):.4g}" if "." in text and len(text) > 12 else text
    except ValueError:
        return text
