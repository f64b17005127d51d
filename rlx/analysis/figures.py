"""Figures, drawn without pyplot so that no display or global state is involved."""

import io
import math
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
from rlx.analysis.aggregate import Estimate
from rlx.analysis.curves import mean_band
from rlx.analysis.runs import Curve
from rlx.analysis.stats import Floats

type Style = Mapping[str, Any]
type Curves = Mapping[str, Sequence[Curve]]  # each label's seeds

# Okabe and Ito's palette, which colour-blind readers can tell apart; its yellow is too pale.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
DASHES = ("solid", "dashed", "dotted", "dashdot")
WIDTH, HEIGHT = 6.0, 3.6  # inches
PANEL_WIDTH, PANEL_HEIGHT = 3.4, 2.6
LINE_HEIGHT = 0.2
CHARACTERS_AN_INCH = 11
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


def draw_band(axes: Axes, curves: Sequence[Curve | None], style: Style) -> None:
    """The seeds' mean and its interval; runs that outlast the shortest go on as faint lines."""
    if not (drawn := [curve for curve in curves if curve and len(curve.x)]):
        return
    if band := mean_band(drawn):
        axes.plot(band.x, band.mean, marker="o" if len(band.x) == 1 else "", **style)
        axes.fill_between(band.x, band.low, band.high, color=style["color"], alpha=0.18, lw=0)
    end = band.x[-1] if band else -np.inf
    tails = [np.column_stack(curve)[curve.x >= end] for curve in drawn]
    axes.add_collection(LineCollection(tails, color=style["color"], alpha=0.35, linewidth=0.6))
    axes.autoscale_view()


def curves_figure(
    curves: Curves,
    title: str,
    styles: Mapping[str, Style] | None = None,
    xlabel: str = "Environment steps",
    ylabel: str = "Training return",
) -> Figure:
    """A band for each label."""
    return curve_panels({title: curves}, {title: ylabel}, styles, xlabel)


@matplotlib.rc_context(RC)
def curve_panels(
    panels: Mapping[str, Curves],
    ylabels: Mapping[str, str],
    styles: Mapping[str, Style] | None = None,
    xlabel: str = "Environment steps",
) -> Figure:
    """A panel for each title, with a band for each label."""
    labels = [label for curves in panels.values() for label in curves]
    styles = styles or styles_for(labels)
    figure, grid = _panels(ylabels, xlabel, {label: styles[label] for label in labels})
    for axes, curves in zip(grid, panels.values(), strict=True):
        for label, seeds in curves.items():
            draw_band(axes, seeds, styles[label])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


@matplotlib.rc_context(RC)
def scores_figure(
    scores: Mapping[str, Floats],
    title: str,
    styles: Mapping[str, Style] | None = None,
    xlabel: str = "Evaluation return",
) -> Figure:
    """A row for each label: a point a seed, above their mean and its interval."""
    styles = styles or styles_for(scores)
    figure, (axes,) = _rows(list(scores), [title], WIDTH, HEIGHT + LINE_HEIGHT)
    for row, (label, values) in enumerate(scores.items()):
        offsets = np.linspace(-0.25, 0, len(values) + 2)[1:-1]  # equal scores stay visible
        axes.plot(values, row + offsets, "o", color=styles[label]["color"], alpha=0.7, mew=0)
        axes.plot(stats.mean_interval(values), [row + 0.15] * 2, color="#222222")
        axes.plot(stats.mean(values), row + 0.15, "D", color="#222222", markersize=5)
    axes.set(xlabel=xlabel)
    return figure


@matplotlib.rc_context(RC)
def estimates_figure(
    panels: Mapping[str, Mapping[str, Estimate]], styles: Mapping[str, Style], xlabel: str
) -> Figure:
    """A panel for each statistic, with a bar for each label's interval."""
    labels = list(next(iter(panels.values())))
    figure, grid = _rows(labels, list(panels), PANEL_WIDTH * len(panels), 0)
    for axes, estimates in zip(grid, panels.values(), strict=True):
        for row, (label, (value, low, high)) in enumerate(estimates.items()):
            axes.barh(row, high - low, 0.6, low, color=styles[label]["color"], alpha=0.6)
            axes.plot([value] * 2, [row - 0.3, row + 0.3], color="#222222")
        axes.use_sticky_edges = False
    figure.supxlabel(xlabel, fontsize="medium")
    return figure


@matplotlib.rc_context(RC)
def profile_figure(profiles: Mapping[str, Curve], styles: Mapping[str, Style]) -> Figure:
    legend = {label: styles[label] for label in profiles}
    ylabels = {"Performance profiles": "Share of runs above τ"}
    figure, (axes,) = _panels(ylabels, "Normalised score τ", legend)
    for label, profile in profiles.items():
        axes.step(*profile, where="post", **styles[label])
    return figure


@matplotlib.rc_context(RC)
def ablation_figure(
    panels: Mapping[str, Mapping[str, Mapping[str | None, Floats]]],
    ylabels: Mapping[str, str],
    values: Sequence[str],
    styles: Mapping[str, Style],
    xlabel: str,
) -> Figure:
    """For each title and label, the scores at each of a setting's `values`, or at None: at any."""
    legend = {label: styles[label] for lines in panels.values() for label in lines}
    figure, grid = _panels(ylabels, xlabel, legend)
    for axes, lines in zip(grid, panels.values(), strict=True):
        for place, (label, scores) in enumerate(lines.items()):
            style = styles[label]
            means = np.array([stats.mean(each) for each in scores.values()])
            low, high = np.transpose([stats.mean_interval(each) for each in scores.values()])
            if None in scores:
                axes.axhline(means[0], **style)
                axes.axhspan(low[0], high[0], color=style["color"], alpha=0.12, lw=0)
            else:
                apart = 0.2 * (place / len(lines) - 0.5) * (len(lines) > 2)
                x = np.array([values.index(str(value)) for value in scores]) + apart
                axes.errorbar(x, means, (high - low) / 2, marker="o", capsize=3, **style)
        is_crowded = sum(map(len, values)) > 24
        axes.set_xticks(range(len(values)), [value[:24] for value in values])
        axes.tick_params("x", labelrotation=45 * is_crowded)
    return figure


@matplotlib.rc_context(RC)
def render(figure: Figure) -> dict[str, bytes]:
    """A PNG for the screen and a PDF for print."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks is still legible in the page and the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(png, format="png", dpi=160)
        figure.set_layout_engine("none")  # laid out already, and that is half the cost
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def save_figure(figure: Figure, folder: Path, name: str) -> Path:
    """Write a PNG and a PDF, and return the PNG's path."""
    folder.mkdir(parents=True, exist_ok=True)
    for kind, content in render(figure).items():
        (folder / f"{name}.{kind}").write_bytes(content)
    return folder / f"{name}.png"


def _panels(
    ylabels: Mapping[str, str], xlabel: str, legend: Mapping[str, Style]
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, above one legend."""
    rows = math.ceil(len(ylabels) / max(4, math.sqrt(len(ylabels))))
    columns = math.ceil(len(ylabels) / rows)
    width, height = PANEL_WIDTH * columns, PANEL_HEIGHT * rows
    if len(ylabels) == 1:
        width, height = WIDTH, HEIGHT
    names = [textwrap.fill(label, 70) for label in legend]
    across = max(1, int(CHARACTERS_AN_INCH * width) // (8 + max(map(len, legend))))
    lines = math.ceil(sum(name.count("\n") + 1 for name in names) / across)
    figure = Figure(figsize=(width, height + LINE_HEIGHT * lines), layout="constrained")
    grid, cells = [], figure.add_gridspec(rows, columns)
    for place, (title, ylabel) in enumerate(ylabels.items()):
        grid.append(axes := figure.add_subplot(cells[place]))
        axes.set_title(textwrap.fill(title, int(10 * width / columns)))
        axes.grid()
        if place + columns >= len(ylabels):
            axes.set_xlabel(xlabel)
        if place % columns == 0 or len(set(ylabels.values())) > 1:
            axes.set_ylabel(textwrap.fill(ylabel, 28))
    handles = [Line2D([], [], **style) for style in legend.values()]
    box = figure.legend(
        handles, ["?"] * len(names), loc="outside lower center", ncols=across, frameon=False
    )
    # Named afterwards, because legend() may drop a label that starts with an underscore.
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)
    return figure, grid


def _rows(
    labels: Sequence[str], titles: Sequence[str], width: float, least_height: float
) -> tuple[Figure, list[Axes]]:
    """Panels side by side that share a row for each label."""
    names = [textwrap.fill(label, 28) for label in labels]
    row_lines = max(1.7, *(name.count("\n") + 1 for name in names))
    height = max(least_height, 1 + LINE_HEIGHT * row_lines * len(names))
    figure = Figure(figsize=(width, height), layout="constrained")
    grid = list(figure.subplots(1, len(titles), sharey=True, squeeze=False)[0])
    for axes, title in zip(grid, titles, strict=True):
        axes.set_title(textwrap.fill(title, 40))
        axes.grid(axis="x")
    grid[0].set_yticks(range(len(names)), names, parse_math=False)
    grid[0].set_ylim(len(names) - 0.5, -0.5)
    return figure, grid
