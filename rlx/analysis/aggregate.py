"""One answer across envs: normalised scores as in Agarwal et al. (2021), and a rank test."""

import copy
import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlx.analysis import stats
from rlx.analysis.cautions import edited_files
from rlx.analysis.comparisons import (
    Comparison,
    Outcome,
    corrected,
    direction,
    looks_of,
    no_difference_shown,
)
from rlx.analysis.env_names import env_spellings
from rlx.analysis.groups import Group, bucket
from rlx.analysis.metrics import Metric, Samples
from rlx.analysis.rank_test import RankTest, rank_test
from rlx.analysis.sequential import level_at_each_look
from rlx.analysis.spreadsheet import errors_naming, first_line, read_sheet
from rlx.analysis.stats import Floats
from rlx.errors import RlxError


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def _iqm(envs: Sequence[Floats], alpha: float = stats.ALPHA) -> Estimate:
    def statistic(*envs: Floats, axis: int) -> Any:
        return stats.interquartile_mean(np.concatenate(envs, axis), axis)

    interval = stats.bootstrap_interval(*envs, statistic=statistic, alpha=alpha)
    return Estimate(statistic(*envs, axis=0), *interval)


def _mean(envs: Sequence[Floats], alpha: float = stats.ALPHA) -> Estimate:
    def statistic(*envs: Floats, axis: int) -> Any:
        return np.mean([scores.mean(axis) for scores in envs], axis=0)

    interval = stats.bootstrap_interval(*envs, statistic=statistic, alpha=alpha)
    return Estimate(statistic(*envs, axis=0), *interval)


def _median(envs: Sequence[Floats], alpha: float = stats.ALPHA) -> Estimate:
    """Between the medians of the envs' own limits. A bootstrap of it covered as little as 86%."""
    each = [(scores.mean(axis=0), *stats.mean_interval(scores, alpha)) for scores in envs]
    return Estimate(*np.median(each, axis=0))


# Each takes an array of normalised scores for each env.
STATISTICS = {"iqm": _iqm, "mean": _mean, "median": _median}


class Normalization(NamedTuple):
    name: str
    bounds: Mapping[str, tuple[float, float]]  # for each env, the values that count as 0 and 1

    def apply(self, env: str, values: Floats) -> Floats:
        low, high = self.bounds[env]
        return np.full_like(values, 0.5) if low == high else (values - low) / (high - low)


@dataclass(frozen=True, eq=False)
class Arm:
    """The groups that have one label, on all their envs."""

    groups: Sequence[Group]
    scores: Sequence[Floats]  # normalised

    @property
    def label(self) -> str:
        return self.groups[0].label

    @functools.cached_property
    def estimates(self) -> dict[str, Estimate]:
        if any(math.isnan(stats.mean(scores)) for scores in self.scores):
            return dict.fromkeys(STATISTICS, Estimate())
        alpha = level_at_each_look(stats.ALPHA, looks_of(self.groups))
        return {name: estimate(self.scores, alpha) for name, estimate in STATISTICS.items()}

    def profile(self, thresholds: Floats) -> Floats:
        """The share of runs above each threshold, with every env weighing the same."""
        return np.mean([(env[:, None] > thresholds).mean(axis=0) for env in self.scores], axis=0)


@dataclass(frozen=True, eq=False)
class Overall:
    """One label against one baseline, over the envs where they were compared."""

    parts: Sequence[Comparison]
    envs: int  # in the whole analysis
    holm_p: float = math.nan

    @property
    def label(self) -> str:
        return self.parts[0].group.label

    @property
    def baseline(self) -> str:
        return self.parts[0].baseline.label

    @functools.cached_property
    def obstacle(self) -> tuple[Outcome, str] | None:
        if len(self.parts) < 2:
            return "undefined", f"they share only {self.parts[0].group.env}"
        for part in self.parts:
            if part.obstacle:
                return part.obstacle[0], f"on {part.group.env}, {part.obstacle[1]}"
            if math.isnan(part.difference):
                return "undefined", f"on {part.group.env}, some scores are NaN or infinite"
        return None

    @functools.cached_property
    def survivors(self) -> RankTest:
        return RankTest() if self.obstacle else rank_test([_rounded(c.values) for c in self.parts])

    @property
    def probability_of_improvement(self) -> float:
        higher = self.survivors.improvement
        return 1 - higher if self.parts[0].metric.sign < 0 else higher

    @functools.cached_property
    def p(self) -> float:
        """Each missing seed counts as ranking first or last, against the difference."""
        if self.obstacle or not any(part.has_failures for part in self.parts):
            return self.survivors.p
        lead = self.survivors.improvement - 0.5
        filled = rank_test([_rounded(c.against(lead, -math.inf, math.inf)) for c in self.parts])
        return max(self.survivors.p, filled.p) if (filled.improvement - 0.5) * lead > 0 else 1.0

    @property
    def verdict(self) -> tuple[Outcome, str | None]:
        if self.obstacle:
            return self.obstacle
        if all(part.outcome == "equivalent" for part in self.parts):
            return "equivalent", None
        if self.holm_p < stats.ALPHA:
            return direction(self.survivors.improvement - 0.5, self.parts[0].metric), None
        return no_difference_shown(self.survivors.p, self.p)

    @property
    def outcome(self) -> Outcome:
        return self.verdict[0]

    @property
    def own_cautions(self) -> Iterator[str]:
        """Those that no single env's verdict has."""
        if len(self.parts) < self.envs:
            yield f"This covers {len(self.parts)} of the {self.envs} envs."
        for side in ([c.group for c in self.parts], [c.baseline for c in self.parts]):
            pairs = itertools.combinations(side, 2)
            if files := sorted({name for pair in pairs for name in edited_files(*pair)}):
                yield f"{side[0].label} ran different versions of {', '.join(files)} across envs."

    @property
    def cautions(self) -> list[str]:
        found = [(text, part.group.env) for part in self.parts for text in part.cautions]
        inherited = [
            text if len(on) == len(self.parts) else f"{', '.join(env for _, env in on)}: {text}"
            for text, on in bucket(found, lambda pair: pair[0]).items()
        ]
        return [*self.own_cautions, *inherited]


def overall(comparisons: Sequence[Comparison], envs: int, metrics: int = 1) -> list[Overall]:
    """Holm's correction covers these verdicts, as a family of their own."""
    pairs = bucket(comparisons, lambda each: (each.baseline.label, each.group.label))
    alone = [Overall(parts, envs) for parts in pairs.values()]
    looks = [looks_of(g for c in each.parts for g in (c.baseline, c.group)) for each in alone]
    adjusted = corrected(zip((each.p for each in alone), looks, strict=True), metrics)
    return [copy.replace(e, holm_p=float(p)) for e, p in zip(alone, adjusted, strict=True)]


def arms(samples: Samples, normalization: Normalization) -> list[Arm]:
    return [
        Arm(groups, [normalization.apply(group.env, samples[group].values) for group in groups])
        for groups in bucket(samples, lambda group: group.label).values()
    ]


def observed_range(samples: Samples, metric: Metric) -> Normalization:
    bounds = {}
    for env, groups in bucket(samples, lambda group: group.env).items():
        values = np.concatenate([samples[group].values for group in groups])
        values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        low, high = values.min(), values.min() if stats.constant(values) else values.max()
        bounds[env] = (high, low) if metric.sign < 0 else (low, high)
    ends = "worst and the best" if metric.sign else "lowest and the highest"
    return Normalization(f"min-max: 0 and 1 are the {ends} run on each env", bounds)


def read_normalization(path: Path, groups: Sequence[Group]) -> Normalization:
    names = ["env", "low", "high"]
    with errors_naming(path):
        sheet = read_sheet(path, lambda name: name.lower() in names)
        sheet = sheet._replace(cells=sheet.cells.rename(columns=str.lower))
        if missing := [name for name in names if name not in sheet.cells]:
            raise RlxError(
                f"no row names the columns env, low, high. Missing: {', '.join(missing)}."
            )
        envs, low, high = sheet.cells["env"], sheet.numbers("low"), sheet.numbers("high")
        if line := first_line(~np.isfinite(high - low) | (high <= low)):
            raise RlxError(f"line {line} needs two numbers, with high above low.")
        if line := first_line(envs.duplicated()):
            raise RlxError(f"line {line} repeats the env '{envs[line]}'.")
        given = dict(zip(envs, zip(low, high, strict=True), strict=True))
        bounds = {
            group.env: given[name]
            for group in groups
            for name in reversed(env_spellings(group))
            if name in given
        }
        if missing := sorted({group.env for group in groups} - set(bounds)):
            raise RlxError(f"there is no row for {', '.join(missing)}.")
    return Normalization(f"0 and 1 are low and high in {path.name}", bounds)


def _rounded(samples: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Equal returns summed in another order must tie."""
    baseline, scores = (np.char.mod("%.12g", side).astype(float) for side in samples)
    return baseline, scores
