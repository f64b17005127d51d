"""The whole analysis: load, group, compare, report."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rlx.analysis.comparisons import Comparison, compare
from rlx.analysis.design import read_design
from rlx.analysis.groups import Group, group_runs
from rlx.analysis.loading import load
from rlx.analysis.report import write_report
from rlx.analysis.runs import LeftOut
from rlx.analysis.sequential import over_all_looks
from rlx.analysis.stats import ALPHA
from rlx.analysis.verdicts import group_notes, verdicts
from rlx.errors import RlxError

MOST_PRINTED = 10


@dataclass(frozen=True)
class Analysis:
    """What was found. As a string, everything that a command should print."""

    verdicts: list[str]
    report: Path
    notes: list[str]
    left_out: list[LeftOut]
    groups: list[Group]
    comparisons: list[Comparison]

    def __str__(self) -> str:
        notes = _first_few([f"Note: {note}" for note in self.notes])
        return "\n".join(
            [*self.verdicts, *notes, *_listed(self.left_out), f"Report: {self.report}"]
        )


def analyze(
    paths: Iterable[str | Path] | str | Path,
    out: str | Path,
    baseline: str | None = None,
    unit: str = "seed",
) -> Analysis:
    """Compare the runs in run folders, sweep folders and CSV files, and write a report to `out`."""
    loaded = load([paths] if isinstance(paths, str | Path) else paths)
    if not loaded.runs:
        problem = "There are no finished runs to analyse."
        raise RlxError("\n".join([problem, *_first_few(loaded.notes), *_listed(loaded.left_out)]))
    groups, repeats = group_runs(loaded.runs)
    comparisons = compare(groups, baseline, unit)
    findings = verdicts(groups, comparisons)
    notes = [*loaded.notes, *group_notes(groups)]
    left_out = loaded.left_out + repeats
    report = write_report(Path(out), groups, comparisons, findings, notes, left_out, unit)
    return Analysis(list(map(str, findings)), report, notes, left_out, groups, comparisons)


def undecided(sweep: Path, baseline: str | None = None) -> set[Path]:
    """The resolved run folders of each group that is in a comparison with no verdict yet."""
    looks = tuple(read_design(sweep).looks)
    groups, _ = group_runs(load([sweep]).runs)
    return {
        run.source.resolve()
        for each in compare(groups, baseline)
        if not over_all_looks(each.holm_p, looks) < ALPHA
        for run in (*each.baseline.runs, *each.group.runs)
    }


def _listed(left_out: list[LeftOut]) -> list[str]:
    return _first_few([f"Left out {source}: {reason}" for source, reason in left_out])


def _first_few(lines: list[str]) -> list[str]:
    hidden = len(lines) - MOST_PRINTED
    return [*lines[:MOST_PRINTED], f"... and {hidden:,} more."] if hidden > 0 else lines
