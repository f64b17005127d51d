"""What a reader must know beside a verdict, so that it is not taken for a verdict on less."""

from collections.abc import Iterator

import numpy as np

from rlx.analysis.formatting import count
from rlx.analysis.groups import Group, settings_text
from rlx.analysis.metrics import BUDGET_TOLERANCE
from rlx.analysis.runs import RLX
from rlx.identity import changed_files

LONGEST_VALUE = 40
# Their releases change results, and the fingerprint of a run's code leaves them out.
LIBRARIES = ("rlx", "gymnasium")
EVENTS = {
    "extended": "went on from a smaller budget",
    "restarted": "restarted episodes on resuming",
    "code_": "ran under earlier code, wholly or in part",
}


def about_group(group: Group) -> Iterator[str]:
    runs, seeds = group.runs, len(group.runs) + len(group.failed)
    if group.failed:
        yield f"{len(group.failed)} of {seeds} seeds of {group.label} failed or did not finish."
    events = [[(e["event"], e.get("files", ())) for e in run.identity.history] for run in runs]
    for kind, words in EVENTS.items():
        found = [
            [files for event, files in own if event.startswith(kind) and event != "code_unknown"]
            for own in events
        ]
        if affected := sum(map(bool, found)):
            files = sorted({name for own in found for files in own for name in files})
            where = f" ({', '.join(files)})" if files else ""
            yield f"{affected} of {seeds} seeds of {group.label} {words}{where}."
    if capped := sum(run.capped_episodes for run in runs):
        yield f"{count(capped, 'evaluation episode')} of {group.label} stopped at the step cap."
    steps = [run.env_steps for run in runs]
    if group.first.tool != RLX and runs and _differ(np.min(steps), np.max(steps)):
        yield f"Runs of {group.label} end between steps {min(steps):,.0f} and {max(steps):,.0f}."
    yield from dict.fromkeys(caution for run in runs for caution in run.cautions)


def about_pair(baseline: Group, group: Group) -> Iterator[str]:
    if baseline.first.tool != group.first.tool:
        yield "The sides come from different tools, so their settings could not be checked."
    else:
        yield from _unequal_settings(baseline, group)
    match [side for side in (group, baseline) if side.first.tuned]:
        case [side]:
            yield f"Only {side.label} was tuned, in {', '.join(side.first.tuned)}."
        case [one, other]:
            keys = sorted({*one.first.tuned, *other.first.tuned})
            yield f"Each side was tuned on its own, in {', '.join(keys)}."
    if _differ(group.env_steps, baseline.env_steps):
        yield (
            f"The budgets differ: {group.env_steps:,.0f} env steps a run "
            f"against {baseline.env_steps:,.0f}."
        )
    own = [run for run in (*group.runs, *baseline.runs) if run.tool == RLX]
    if unknown := sum(not run.identity.code_is_known for run in own):
        which = "these runs" if unknown == len(own) else f"{unknown} of these {len(own)} runs"
        yield f"The code of {which} is unknown, so it may have changed between them."
    if files := edited_files(baseline, group):
        yield f"The sides ran different versions of {', '.join(files)}."
    for library in LIBRARIES:
        versions = {run.result.get("versions", {}).get(library) for run in own} - {None}
        if len(versions) > 1:
            yield f"These runs used different releases of {library}: {', '.join(sorted(versions))}."


def edited_files(baseline: Group, group: Group) -> list[str]:
    """The user's files that both sides ran, in different versions."""
    one, other = (
        next(filter(None, (run.identity.code for run in side.runs)), {})
        for side in (baseline, group)
    )
    return [name for name in changed_files(one, other) if name in one and name in other]


def _unequal_settings(baseline: Group, group: Group) -> Iterator[str]:
    own, theirs = settings_text(group.first), settings_text(baseline.first)
    told = {*group.first.tuned, *baseline.first.tuned}
    if group.algorithm != baseline.algorithm:
        told.add("algorithm.learner")
    named = [
        f"{key} is {own[key]} against {theirs[key]}"
        if len(own[key] + theirs[key]) <= 2 * LONGEST_VALUE
        else key
        for key in own
        if key not in told and theirs.get(key, own[key]) != own[key]
    ]
    if named:
        yield f"The settings differ: {'; '.join(named)}."


def _differ(steps: float, other: float) -> bool:
    return abs(steps - other) > BUDGET_TOLERANCE * max(steps, other)
