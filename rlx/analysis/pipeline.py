"""The whole analysis: load, group, compare, report."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rlx.analysis import aggregate, selection, stats
from rlx.analysis.aggregate import Overall
from rlx.analysis.comparisons import DECIDED, Comparison, compare
from rlx.analysis.env_names import env_spellings
from rlx.analysis.findings import find
from rlx.analysis.groups import Group, group_runs
from rlx.analysis.loading import load
from rlx.analysis.metrics import (
    Area,
    ByEnv,
    Logged,
    Metric,
    StepsToThreshold,
    check_logged,
    metric_named,
)
from rlx.analysis.report import Report
from rlx.analysis.report_folder import REPORT
from rlx.analysis.runs import LeftOut, read_run
from rlx.analysis.verdicts import group_notes, verdicts
from rlx.errors import RlxError, suggestion

MOST_PRINTED = 10

type Names = str | Sequence[str]


@dataclass(frozen=True, repr=False)
class Analysis:
    """What was found. As a string, everything that a command should print."""

    verdicts: list[str]
    report: Path
    notes: list[str]
    left_out: list[LeftOut]
    groups: list[Group]
    comparisons: list[Comparison]
    secondary: list[Comparison]
    overall: list[Overall]
    html: str

    def __str__(self) -> str:
        return self._text(self.verdicts)

    def __repr__(self) -> str:
        return self._text(_first_few(self.verdicts))

    def _repr_html_(self) -> str:
        return self.html

    def _text(self, verdicts: list[str]) -> str:
        notes = _first_few([f"Note: {note}" for note in self.notes])
        return "\n".join([*verdicts, *notes, *_listed(self.left_out), f"Report: {self.report}"])


def analyze(
    paths: Iterable[str | Path] | str | Path,
    out: str | Path,
    baseline: str | None = None,
    unit: str = "seed",
    *,
    metric: Names = "final",
    margin: ByEnv = None,
    threshold: ByEnv = None,
    normalize: str | Path | None = None,
    plot: Names = (),
    only: Names = (),
    drop: Names = (),
    rename: Mapping[str, str] | None = None,
    columns: Mapping[str, Names] | None = None,
    env: str | None = None,
) -> Analysis:
    """Compare the runs under `paths`, and write a report to `out`. See docs/analysis.md."""
    paths = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    roles = [(role, name) for role, names in (columns or {}).items() for name in _as_list(names)]
    loaded = load(paths, roles, env)
    groups, repeats = group_runs(loaded.runs)
    groups = selection.select(groups, _as_list(only), _as_list(drop))
    groups = selection.rename(groups, rename or {})
    if not any(group.runs for group in groups):
        problem = "There are no finished runs to analyse."
        raise RlxError("\n".join([problem, *_first_few(loaded.notes), *_listed(loaded.left_out)]))

    _check_numbers(groups, margin, threshold)
    metrics = _metrics(groups, _as_list(metric), threshold, unit)
    plots = [*_as_list(plot), *(each.name for each in metrics if isinstance(each, Logged))]
    for column in plots:
        check_logged(column, groups)
    findings = primary, *others = find(groups, metrics, baseline, unit, margin)
    if all(sample.lack for sample in primary.samples.values()):
        raise RlxError(f"There is nothing to compare: {primary.samples[groups[0]].lack}.")

    normalization = aggregate.observed_range(primary.samples, primary.metric)
    if normalize is not None:
        if not primary.metric.is_return:
            raise RlxError(f"--normalize holds returns, and '{primary.metric.name}' is not one.")
        normalization = aggregate.read_normalization(Path(normalize), groups)
        paths.append(Path(normalize))
    has_many_envs = len({group.env for group in groups}) > 1 and unit == "seed"
    arms = aggregate.arms(primary.samples, normalization) if has_many_envs else []

    said = verdicts(findings, arms)
    notes, left_out = [*loaded.notes, *group_notes(groups)], loaded.left_out + repeats
    report = Report(findings, arms, normalization, said, notes, left_out, unit, plots)
    html = report.write(Path(out), inputs=list(filter(Path.is_file, paths)))
    return Analysis(
        verdicts=list(map(str, said)),
        report=Path(out) / REPORT,
        notes=notes,
        left_out=left_out,
        groups=groups,
        comparisons=primary.comparisons,
        secondary=[each for found in others for each in found.comparisons],
        overall=primary.overall,
        html=html,
    )


def undecided(
    sweep: Path,
    baseline: str | None = None,
    *,
    metric: Names = "final",
    margin: ByEnv = None,
    threshold: ByEnv = None,
) -> set[Path]:
    """The resolved run folders of each group that is in a comparison with no verdict yet."""
    groups, _ = group_runs(load([sweep]).runs)
    _check_numbers(groups, margin, threshold)
    primary = metric_named(_as_list(metric)[0], groups, threshold)
    return {
        run.source.resolve()
        for each in compare(groups, baseline, metric=primary, margin=margin)
        if each.outcome not in DECIDED and not each.obstacle  # which more seeds would not remove
        for run in (*each.baseline.runs, *each.group.runs)
    }


def score_of(run: Path, metric: str = "final") -> float:
    """One run folder's value of a metric, such as `area`. NaN if it has none."""
    groups, _ = group_runs([read_run(run)])
    (sample,) = metric_named(metric, groups).samples(groups).values()
    return stats.mean(sample.values)


def _metrics(groups: list[Group], names: list[str], threshold: ByEnv, unit: str) -> list[Metric]:
    """The ones asked for, then those of sample efficiency that the runs allow."""
    if not names:
        raise RlxError("Name at least one metric.")
    if threshold is not None:
        names = [*names, StepsToThreshold.name]
    is_curved = any(run.curve or run.evaluation_curve for g in groups for run in g.runs)
    if is_curved and unit == "seed":
        names = [*names, Area.name]
    return [metric_named(name, groups, threshold) for name in dict.fromkeys(names)]


def _check_numbers(groups: list[Group], margin: ByEnv, threshold: ByEnv) -> None:
    envs = {name for group in groups for name in env_spellings(group)}
    for option, given, above in (("margin", margin, 0), ("threshold", threshold, -math.inf)):
        for env, value in (given if isinstance(given, Mapping) else {None: given}).items():
            if env is not None and env not in envs:
                raise RlxError(
                    f"The {option} names the unknown env '{env}'.{suggestion(env, envs)}"
                )
            if value is not None and not above < value < math.inf:
                kind = "a positive" if above == 0 else "a finite"
                raise RlxError(f"The {option} must be {kind} number, not {value}.")


def _as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _listed(left_out: list[LeftOut]) -> list[str]:
    return _first_few([f"Left out {source}: {reason}" for source, reason in left_out])


def _first_few(lines: list[str]) -> list[str]:
    hidden = len(lines) - MOST_PRINTED
    return [*lines[:MOST_PRINTED], f"... and {hidden:,} more."] if hidden > 0 else lines
