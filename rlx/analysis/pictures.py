"""Which figures a report has, and what goes into each."""

import hashlib
import heapq
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rlx.analysis import figures, stats
from rlx.analysis.aggregate import STATISTICS, Arm, Normalization
from rlx.analysis.findings import Findings
from rlx.analysis.groups import Group, bucket, natural_order
from rlx.analysis.metrics import CURVES, logged_curve, most_common_kind
from rlx.analysis.runs import Curve, Run

MOST_DRAWN = 20  # groups in a figure; more are illegible
MOST_ABLATIONS = 6
INTERVAL = f"{stats.CONFIDENCE:.0%} interval"
BANDS = f"The mean over seeds, with its {INTERVAL}. Faint lines are runs that outlast the shortest."


class Picture(NamedTuple):
    name: str  # of its files
    figure: Figure
    caption: str
    is_shown: bool = True  # on the page, as well as being saved


class Pictures:
    def __init__(self, findings: Findings) -> None:
        self._findings, self._samples = findings, findings.samples
        self._styles = figures.styles_for(group.caption for group in findings.baselines_first)
        self._by_title: dict[str, list[Group]] = {}
        for env, groups in bucket(findings.baselines_first, lambda group: group.env).items():
            if len(groups) > MOST_DRAWN:
                env = f"{env}: the best {MOST_DRAWN} of {len(groups)}"
                groups = heapq.nlargest(MOST_DRAWN, groups, key=self._merit)
            failed = sum(len(group.failed) for group in groups)
            self._by_title[f"{env} ({failed} failed)" if failed else env] = groups

    def learning_curves(self) -> Iterator[Picture]:
        panels: dict[str, dict[str, list[Curve]]] = {}
        ylabels, styles = {}, dict(self._styles)
        for title, groups in self._by_title.items():
            usual = most_common_kind(groups, CURVES)
            drawn = {}  # a group without the usual kind of curve shows the other, and says so
            for group in groups:
                kinds = [(kind, _seeds(group, CURVES[kind])) for kind in (usual, *CURVES)]
                if kinds := [(kind, seeds) for kind, seeds in kinds if seeds]:
                    drawn[group] = kinds[0]
            if drawn:
                panels[title], ylabels[title] = {}, f"{usual.capitalize()} return"
                for group, (kind, seeds) in drawn.items():
                    name = group.caption + (f", {kind} return" if kind != usual else "")
                    panels[title][name], styles[name] = seeds, styles[group.caption]
        if is_split := len(self._by_title) > 1 and bool(panels):
            yield Picture("curves", figures.curve_panels(panels, ylabels, styles), BANDS)
        for title, curves in panels.items():
            figure = figures.curves_figure(curves, title, styles, ylabel=ylabels[title])
            name = f"curves-{_file_name(self._by_title[title][0].env)}"
            yield Picture(name, figure, BANDS, is_shown=not is_split)

    def across_envs(self, arms: Sequence[Arm], normalization: Normalization) -> Iterator[Picture]:
        """Only the arms that ran on every env: scores over different envs do not compare."""
        whole = [a for a in arms if len(a.groups) == len(self._by_title)]
        whole = [arm for arm in whole if not math.isnan(arm.estimates["iqm"].value)]
        if len(whole) > MOST_DRAWN:
            whole = heapq.nlargest(MOST_DRAWN, whole, key=lambda arm: arm.estimates["iqm"].value)
        if not whole:
            return
        named = {_name(*arm.groups): arm for arm in whole}
        styles = {name: self._styles[arm.groups[0].caption] for name, arm in named.items()}
        panels = {
            key.upper() if key == "iqm" else key.capitalize(): {
                name: arm.estimates[key] for name, arm in named.items()
            }
            for key in STATISTICS
        }
        yield Picture(
            "aggregate",
            figures.estimates_figure(panels, styles, f"Normalised {self._findings.measure}"),
            f"Over all envs, with stratified {INTERVAL}s. The median is of the envs' means. "
            f"Normalisation: {normalization.name}.",
        )
        levels = np.unique(np.concatenate([scores for arm in whole for scores in arm.scores]))
        levels = np.r_[levels[0] - 0.02 * np.ptp(levels), levels]
        profiles = {name: Curve(levels, arm.profile(levels)) for name, arm in named.items()}
        caption = "The share of runs above each normalised score, with every env weighing the same."
        yield Picture("profiles", figures.profile_figure(profiles, styles), caption)

    def ablations(self) -> Iterator[Picture]:
        swept = {key: None for g in self._samples for key in g.swept if key in g.first.settings}
        for key in list(swept)[:MOST_ABLATIONS]:
            panels, ylabels, values = {}, {}, set()
            for env, groups in bucket(self._samples, lambda group: group.env).items():
                if lines := self._lines(groups, key):
                    panels[env], ylabels[env] = lines, self._axis(groups)
                    values |= {str(value) for line in lines.values() for value in line if value}
            if panels:
                names = [name for lines in panels.values() for name in lines]
                styles = figures.styles_for([*list(self._styles)[:1], *names])
                xlabel, ticks = key.removeprefix("algorithm."), sorted(values, key=natural_order)
                yield Picture(
                    f"ablation-{_file_name(xlabel)}",
                    figures.ablation_figure(panels, ylabels, ticks, styles, xlabel),
                    f"The mean over seeds at each value of {key}, with its {INTERVAL}.",
                )

    def diagnostic(self, column: str) -> Iterator[Picture]:
        panels = {}
        for title, groups in self._by_title.items():
            seeds = {g.caption: _seeds(g, lambda run: logged_curve(run, column)) for g in groups}
            if logged := {name: curves for name, curves in seeds.items() if curves}:
                panels[title] = logged
        if panels:
            figure = figures.curve_panels(panels, dict.fromkeys(panels, column), self._styles)
            yield Picture(f"logged-{_file_name(column)}", figure, BANDS)

    def scores(self) -> Iterator[Picture]:
        for title, groups in self._by_title.items():
            scores = {_name(group): self._samples[group].values for group in groups}
            styles = {_name(group): self._styles[group.caption] for group in groups}
            yield Picture(
                f"scores-{_file_name(groups[0].env)}",
                figures.scores_figure(scores, title, styles, self._axis(groups)),
                f"A point for each seed; in black, their mean and its {INTERVAL}.",
            )

    def _lines(
        self, groups: Sequence[Group], key: str
    ) -> dict[str, dict[str | None, stats.Floats]]:
        """A line for each set of groups that differ only in `key`, and a level for a baseline."""

        def rest(group: Group) -> str:
            others = [
                f"{k.removeprefix('algorithm.')}={v}" for k, v in group.swept.items() if k != key
            ]
            name = group.caption.partition(" (")[0]
            return f"{name} ({', '.join(others)})" if others else name

        varied = bucket([g for g in groups if key in g.swept and not g.first.tuned], rest)
        lines: dict[str, dict[str | None, stats.Floats]] = {
            _name(*line, name=name): {g.swept[key]: self._samples[g].values for g in line}
            for name, line in varied.items()
            if len(line) > 1
        }
        baselines = [c.baseline for c in self._findings.comparisons if c.group in groups]
        for group in baselines if lines else ():
            if key not in group.swept and len(self._samples[group].values) > 1:
                lines[_name(group)] = {None: self._samples[group].values}
        return lines if len(lines) <= MOST_DRAWN else {}

    def _axis(self, groups: Sequence[Group]) -> str:
        measure = self._samples[groups[0]].measure
        return measure[0].upper() + measure[1:]

    def _merit(self, group: Group) -> float:
        merit = stats.mean(self._samples[group].values) * (self._findings.metric.sign or 1)
        return -math.inf if math.isnan(merit) else merit


def _name(*groups: Group, name: str | None = None) -> str:
    failed = sum(len(group.failed) for group in groups)
    return (name or groups[0].caption) + (f", {failed} failed" if failed else "")


def _seeds(group: Group, read: Callable[[Run], Curve | None]) -> list[Curve]:
    return list(filter(None, map(read, group.runs)))


def _file_name(label: str) -> str:
    """A name that no other label gets, even where the file system ignores case."""
    plain = re.sub(r"[^a-z0-9_-]+", "_", label.lower())[:60]
    if plain == label:
        return plain
    return f"{plain}-{hashlib.sha256(label.encode()).hexdigest()[:6]}"
