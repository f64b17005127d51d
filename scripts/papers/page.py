"""Builds a results page in Markdown."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlx.analysis import stats
from rlx.analysis.figures import draw_band, styles_for
from rlx.analysis.runs import Curve
from rlx.analysis.table_formats import to_markdown
from scripts.papers.findings import Finding

REPRODUCED, NOT_REPRODUCED = "reproduced", "not reproduced"
NOT_RUN, NOT_TESTED = "not run", "not tested at this scale"
ABOVE, WITHIN, BELOW = "ours is above", "within our interval", "ours is below"


class Claim(NamedTuple):
    claim: str
    published: str
    ours: str
    verdict: str


def judge(claim: str, published: str, ours: str, holds: Any, finding: Finding) -> Claim:
    if not finding.is_full:  # a shorter run's figure must not pass for a rival of the paper's
        return Claim(claim, published, f"{finding.about['scale']} scale: {ours}", NOT_TESTED)
    return Claim(claim, published, ours, REPRODUCED if holds else NOT_REPRODUCED)


def place(claim: str, published: float, digits: int, seeds: np.ndarray, finding: Finding) -> Claim:
    """A published value beside the interval of our mean. Exceeding it is no failure."""
    low, high = stats.mean_interval(seeds)
    ours = f"{number(seeds.mean(), digits)} {interval(low, high, digits)}"
    judged = judge(claim, number(published, digits), ours, True, finding)
    if not finding.is_full:
        return judged
    return judged._replace(
        verdict=ABOVE if low > published else BELOW if high < published else WITHIN
    )


def not_run(claim: str, published: str) -> Claim:
    return Claim(claim, published, "", NOT_RUN)


def number(value: float, digits: int = 1) -> str:
    return f"{value:z,.{digits}f}" if math.isfinite(value) else "undefined"


def interval(low: float, high: float, digits: int = 1) -> str:
    return f"({number(low, digits)} to {number(high, digits)})"


def difference(baseline: np.ndarray, values: np.ndarray, test: stats.Welch, digits: int = 1) -> str:
    gain = number(values.mean() - baseline.mean(), digits)
    if math.isnan(test.p):
        return f"{gain}, test undefined"
    return f"{gain} {interval(test.low, test.high, digits)}, {p_value(test.p)}"


def p_value(p: float) -> str:
    return "p undefined" if math.isnan(p) else "p < 0.0001" if p < 1e-4 else f"p = {p:.4f}"


def column(table: pd.DataFrame, algorithm: str, name: str) -> np.ndarray:
    return table.loc[table["algorithm"] == algorithm, name].to_numpy(float)


def draw_seeds(axes: Any, table: pd.DataFrame, x: str, y: str, algorithms: Sequence[str]) -> None:
    """For each algorithm, the mean over seeds with its 95% interval."""
    for algorithm, style in styles_for(algorithms).items():
        seeds = table[table["algorithm"] == algorithm].dropna(subset=y).groupby("seed")
        curves = [Curve(rows[x].to_numpy(float), rows[y].to_numpy(float)) for _, rows in seeds]
        if curves:
            draw_band(axes, curves, style)
            axes.plot([], [], label=algorithm, **style)


class Page:
    def __init__(self, folder: Path, title: str, opening: Sequence[str], introduction: str) -> None:
        """`opening` says what held, what did not, and why."""
        self._folder = folder
        notice = "<!-- Written by scripts/papers from the tables in data/. Do not edit. -->"
        self._blocks = [notice, f"# {title}", " ".join(opening), introduction]
        self._verdicts: Counter[str] = Counter()

    def add(self, *blocks: str) -> None:
        self._blocks += blocks

    def table(self, rows: pd.DataFrame | Iterable[Mapping[str, Any]]) -> None:
        self.add(to_markdown(pd.DataFrame(rows)).rstrip().replace("\\_", "_"))

    def claims(self, claims: Sequence[Claim]) -> None:
        self._verdicts.update(claim.verdict for claim in claims)
        self.table([claim._asdict() for claim in claims])

    def panels(self, rows: int, columns: int, **options: Any) -> tuple[Figure, np.ndarray]:
        figure = Figure(figsize=(min(4.2 * columns, 12), 3 * rows), layout="constrained")
        grid = figure.subplots(rows, columns, squeeze=False, **options)
        for axes in grid.flat:
            axes.grid(alpha=0.3)
        return figure, grid

    def figure(self, figure: Figure, name: str, caption: str) -> None:
        figure.savefig(self._folder / f"{name}.png", dpi=90)
        self.add(f"![{name.replace('_', ' ')}]({name}.png)", caption)

    def finish(self, findings: Mapping[str, Finding]) -> str:
        """Write the page, and return a summary for the terminal."""
        self.add("## How each row was obtained")
        self.table([{"env": env, **finding.about} for env, finding in findings.items()])
        links = [
            f"[{env}/{name}](data/{env}/{name}.csv)"
            for env, finding in findings.items()
            for name in sorted(finding.tables)
        ]
        self.add(f"Tables: {', '.join(links)}.")
        path = self._folder / "README.md"
        path.write_text("\n\n".join(self._blocks) + "\n", "utf-8")
        tally = ", ".join(f"{count} {verdict}" for verdict, count in self._verdicts.most_common())
        return f"\nClaims: {tally}.\nReport: {path}"
