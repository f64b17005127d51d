"""Figures, drawn without pyplot so that no display or global state is involved."""

import textwrap
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from rlx.analysis import stats
from rlx.analysis.curves import mean_band
from rlx.analysis.runs import Curve
from rlx.analysis.stats import Floats

Style = Mapping[str, Any]

# Okabe and Ito's palette, which colour-blind readers can tell apart; its yellow is too pale.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
DASHES = ("solid", "dashed", "dotted", "dashdot")
WIDTH, HEIGHT = 6.0, 3.6  # inches
LINE_HEIGHT = 0.2
# Names are the user's text: a dollar sign in one is not mathematics.
RC: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "pdf.fonttype": 42,  # publishers reject the default Type 3 fonts
}


def styles_for(labels: Iterable[str]) -> dict[str, Style]:
    """A colour and a dash for each label, to keep them the same from figure to figure."""
    return {
        label: {
            "color": COLOURS[place % len(COLOURS)],
            "linestyle": DASHES[place // len(COLOURS) % len(DASHES)],
        }
        for place, label in enumerate(dict.fromkeys(labels))
    }


def draw_band(axes: Axes, curves: Sequence[Curve], style: Style) -> None:
    """The seeds' mean and its interval; runs that outlast the shortest go on as faint lines."""
    if not (curves := [curve for curve in curves if len(curve.x)]):
        return
    if band := mean_band(curves):
        axes.plot(band.x, band.mean, marker="o" if len(band.x) == 1 else "", **style)
        axes.fill_between(band.x, band.low, band.high, color=style["color"], alpha=0.18, lw=0)
    end = band.x[-1] if band else -np.inf
    tails = [np.column_stack(curve)[curve.x >= end] for curve in curves]
    axes.add_collection(LineCollection(tails, color=style["color"], alpha=0.35, linewidth=0.6))
    axes.autoscale_view()


@matplotlib.rc_context(RC)
def curves_figure(
    curves: Mapping[str, Sequence[Curve]],
    title: str,
    styles: Mapping[str, Style] | None = None,
    xlabel: str = "Environment steps",
    ylabel: str = "Training return",
) -> Figure:
    """A band for each label."""
    styles = styles or styles_for(curves)
    names = [textwrap.fill(label, 70) for label in curves]
    columns = max(1, min(4, 64 // (8 + max(map(len, curves)))))
    legend_lines = sum(name.count("\n") + 1 for name in names) / columns
    figure, axes = _blank(title, HEIGHT + LINE_HEIGHT * legend_lines)
    for label, seeds in curves.items():
        draw_band(axes, seeds, styles[label])
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid()
    handles = [Line2D([], [], **styles[label]) for label in curves]
    legend = figure.legend(
        handles, ["?"] * len(names), loc="outside lower center", ncols=columns, frameon=False
    )
    # Named afterwards, because legend() may drop a label that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    return figure


@matplotlib.rc_context(RC)
def scores_figure(
    scores: Mapping[str, Floats], title: str, styles: Mapping[str, Style] | None = None
) -> Figure:
    """A row for each label: a point a seed, above their mean and its interval."""
    styles = styles or styles_for(scores)
    names = [textwrap.fill(label, 28) for label in scores]
    row_lines = max(2, *(name.count("\n") + 1 for name in names))
    figure, axes = _blank(
        title, max(HEIGHT + LINE_HEIGHT, 1 + LINE_HEIGHT * row_lines * len(names))
    )
    for row, (label, values) in enumerate(scores.items()):
        spread = np.linspace(-0.25, 0, len(values) + 2)[1:-1]  # equal scores stay visible
        axes.plot(values, row + spread, "o", color=styles[label]["color"], alpha=0.7, mew=0)
        axes.plot(stats.bootstrap_interval(values), [row + 0.15] * 2, color="#222222")
        axes.plot(stats.mean(values), row + 0.15, "D", color="#222222", markersize=5)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="Evaluation return", ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="x")
    return figure


@matplotlib.rc_context(RC)
def save_figure(figure: Figure, folder: Path, name: str) -> Path:
    """Write a PNG for the screen and a PDF for print, and return the PNG's path."""
    folder.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings():
        # A name in a script that the font lacks is still legible in the page and the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(folder / f"{name}.png", dpi=160)
        figure.set_layout_engine("none")  # laid out already, and that is half the cost
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    return folder / f"{name}.png"


def _blank(title: str, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    figure.suptitle(textwrap.fill(title, 60), fontsize="large")
    return figure, figure.add_subplot()
