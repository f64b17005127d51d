"""The pictures of one run, drawn from its progress.csv."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlx import records

LOGARITHMIC = {"beta", "kl", "kl_to_average"}


def draw(folder: Path, title: str, diagnostics: Sequence[str]) -> None:
    with (folder / records.PROGRESS).open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        header = next(rows)
        names = ["env_steps", "return_mean", *diagnostics]
        wanted = [header.index(name) for name in names]
        values = np.fromiter((row[i] or "nan" for row in rows for i in wanted), float)
    columns = dict(zip(names, values.reshape(-1, len(names)).T, strict=True))
    _panels(folder / "learning_curve.png", title, columns, ["return_mean"])
    if diagnostics:
        _panels(folder / "diagnostics.png", title, columns, diagnostics)


def _panels(path: Path, title: str, columns: dict[str, np.ndarray], names: Sequence[str]) -> None:
    height = max(4.0, 1.6 * len(names) + 1)
    figure = Figure(figsize=(7, height))
    # Fixed margins: an automatic layout would draw everything twice.
    figure.subplots_adjust(left=0.14, right=0.97, top=1 - 0.4 / height, bottom=0.55 / height)
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for panel, name in zip(panels, names, strict=True):
        values = columns[name]
        sparse = len(values) < 30 or np.isnan(values).mean() > 0.2
        panel.plot(columns["env_steps"], values, marker="." if sparse else "")
        if name in LOGARITHMIC and (values > 0).all():
            panel.set_yscale("log")
            panel.minorticks_off()
            panel.yaxis.set_major_formatter("{x:g}")
        label = "training return" if name == "return_mean" else name.replace("_", " ")
        panel.set_ylabel(label, parse_math=False)
        panel.grid(alpha=0.3)
    panels[0].set_title(title, parse_math=False)
    panels[-1].set_xlabel("env steps")
    panels[-1].xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.savefig(path, dpi=100, pil_kwargs={"compress_level": 3})
