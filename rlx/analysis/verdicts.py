"""The findings in plain language, with what a reader should know before trusting them."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rlx.analysis import stats
from rlx.analysis.comparisons import Comparison
from rlx.analysis.formatting import count, number, p_value
from rlx.analysis.groups import Group, bucket, setting_text, varying_settings

# Budgets are rounded up to whole rollouts or generations, so a small gap means nothing.
BUDGET_TOLERANCE = 0.1

EPISODE_CAUTION = (
    "This tests the evaluation episodes of these particular trained models, "
    "and says nothing about training."
)


class Verdict(NamedTuple):
    env: str
    outcome: str
    headline: str
    evidence: Sequence[str]
    cautions: Sequence[str] = ()

    def __str__(self) -> str:
        return " ".join([f"{self.env}: {self.headline}", *self.evidence, *self.cautions])


def verdicts(groups: Sequence[Group], comparisons: Sequence[Comparison]) -> list[Verdict]:
    """One for each comparison, then a summary of each group that had nothing to face."""
    compared = {group for each in comparisons for group in (each.baseline, each.group)}
    return [
        *(
            Verdict(c.group.env, c.outcome, _headline(c), list(_evidence(c)), list(_cautions(c)))
            for c in comparisons
        ),
        *(_summary(group) for group in groups if group not in compared),
    ]


def group_notes(groups: Sequence[Group]) -> Iterator[str]:
    for names in ({group.algorithm for group in groups}, {group.env for group in groups}):
        for spellings in bucket(sorted(names), _bare_name).values():
            if len(spellings) > 1:
                quoted = " and ".join(map(repr, spellings))
                yield f"{quoted} are kept apart. If they are the same, spell them alike."
    for group in groups:
        yield from _flaws(group)


def _bare_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(" .\0")


def _flaws(group: Group) -> Iterator[str]:
    subject = f"{group.label} on {group.env}"
    if capped := sum(run.capped_episodes for run in group.runs):
        yield f"{subject}: {count(capped, 'evaluation episode')} stopped at the step cap."
    commits = {str(run.result.get("git_commit")) for run in group.runs}
    if len(commits) > 1:
        yield f"{subject} pools runs from {len(commits)} different git commits."
    if seeds := [run.seed for run in group.runs if not math.isfinite(run.score)]:
        yield f"{subject} has no finite score for seed {', '.join(seeds)}."


def _summary(group: Group) -> Verdict:
    headline = (
        f"{group.label} scores {number(stats.mean(group.scores))} "
        f"over {count(len(group.runs), 'seed')}."
    )
    return Verdict(group.env, "summary", headline, ["This env has no baseline to compare it with."])


def _headline(c: Comparison) -> str:
    name, baseline = c.group.label, c.baseline.label
    if c.outcome == "undefined":
        return f"{name} against {baseline} is undefined: {c.why_undefined}."
    if c.outcome == "inconclusive":
        return f"{name} is not shown to differ from {baseline}."
    if c.unit == "episode":
        return f"The trained models of {name} score {c.outcome} than those of {baseline}."
    return f"{name} is {c.outcome} than {baseline}."


def _evidence(c: Comparison) -> Iterator[str]:
    means = (
        f"Mean return {number(c.mean)} over {count(c.n, c.unit)} against "
        f"{number(c.mean_baseline)} over {c.n_baseline:,}"
    )
    if c.outcome == "undefined":
        yield f"{means}."
        return
    yield (
        f"{means}: a difference of {number(c.difference)} "
        f"({stats.CONFIDENCE:.0%} interval {number(c.welch.low)} to {number(c.welch.high)})."
    )
    yield (
        f"Welch's t = {c.welch.t:z.4f}, p = {p_value(c.welch.p)}, "
        f"Holm-corrected p = {p_value(c.holm_p)}."
    )
    if c.outcome == "inconclusive" and c.unit == "seed":
        seeds = f"about {c.seeds_needed:,}"
        if math.isinf(c.seeds_needed):
            seeds = f"more than {stats.MOST_SEEDS:,}"
        yield f"A true difference of this size would need {seeds} seeds a side."


def _cautions(c: Comparison) -> Iterator[str]:
    if c.unit == "episode":
        yield EPISODE_CAUTION
    run, baseline_run = c.group.runs[0], c.baseline.runs[0]
    if run.from_csv != baseline_run.from_csv:
        yield "One side comes from a CSV file, so budgets and env settings could not be checked."
    steps, baseline_steps = c.group.env_steps, c.baseline.env_steps
    if abs(steps - baseline_steps) > BUDGET_TOLERANCE * max(steps, baseline_steps):
        yield f"The budgets differ: {steps:,.0f} env steps a run against {baseline_steps:,.0f}."
    unequal = [
        f"{key} is {setting_text(run, key)} against {setting_text(baseline_run, key)}"
        for key in varying_settings([run, baseline_run])
        if not key.startswith("algorithm.")
    ]
    if unequal:
        yield f"The settings differ: {'; '.join(unequal)}."
