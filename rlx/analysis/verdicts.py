"""The findings in plain language."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rlx.analysis import cautions, stats
from rlx.analysis.aggregate import Arm, Overall
from rlx.analysis.comparisons import Comparison, Outcome
from rlx.analysis.findings import Findings
from rlx.analysis.formatting import count, fixed, number, p_value
from rlx.analysis.groups import Group, bucket
from rlx.analysis.metrics import Sample

ACROSS_ENVS = "across envs"


class Verdict(NamedTuple):
    env: str
    outcome: str
    headline: str
    evidence: Sequence[str]
    cautions: Sequence[str] = ()
    secondary: Sequence[str] = ()

    def __str__(self) -> str:
        parts = [*self.evidence, *self.secondary, *self.cautions]
        return " ".join([f"{self.env}: {self.headline}", *parts])


def verdicts(findings: Sequence[Findings], arms: Sequence[Arm] = ()) -> list[Verdict]:
    """One for each comparison, each group that had nothing to face, and each overall answer."""
    primary = findings[0]
    compared = {group for c in primary.comparisons for group in (c.baseline, c.group)}
    by_label = {arm.label: arm for arm in arms}
    each_env = zip(*(found.comparisons for found in findings), strict=True)
    across = zip(*(found.overall for found in findings), strict=True)
    return [
        *(_on_one_env(c, others) for c, *others in each_env),
        *(_summary(g, sample) for g, sample in primary.samples.items() if g not in compared),
        *(_across_envs(o, others, by_label) for o, *others in across if len(o.parts) > 1),
    ]


def group_notes(groups: Sequence[Group]) -> Iterator[str]:
    for names in ({group.algorithm for group in groups}, {group.first.env for group in groups}):
        for spellings in bucket(sorted(names), _bare_name).values():
            if len(spellings) > 1:
                quoted = " and ".join(map(repr, spellings))
                yield f"{quoted} are kept apart. If they are the same, spell them alike."
    for group in groups:
        subject = f"{group.label} on {group.env}"
        commits = {str(run.result.get("git_commit")) for run in group.runs}
        if len(commits) > 1:
            yield f"{subject} pools runs from {len(commits)} different git commits."
        scored = [run for run in group.runs if len(run.episode_returns)]
        if seeds := [run.seed for run in scored if not math.isfinite(run.score)]:
            yield f"{subject} has no finite score for seed {', '.join(seeds)}."


def _bare_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(" .\0")


def _summary(group: Group, sample: Sample) -> Verdict:
    mean, seeds = number(stats.mean(sample.values)), count(len(group.runs), "seed")
    evidence = [
        f"That is its mean {sample.measure}.",
        "This env has no baseline to compare it with.",
    ]
    warnings = [*cautions.about_group(group), *sample.cautions]
    headline = f"{group.label} scores {mean} over {seeds}."
    return Verdict(group.env, "summary", headline, evidence, warnings)


def _on_one_env(c: Comparison, others: Sequence[Comparison]) -> Verdict:
    headline = _headline(c.group.label, c.baseline.label, c.verdict)
    if c.outcome == "equivalent":
        headline = f"{headline.removesuffix('.')}, within ±{c.margin:g}."
    elif c.unit == "episode" and c.outcome in ("better", "worse"):
        name, baseline = c.group.label, c.baseline.label
        headline = f"The trained models of {name} score {c.outcome} than those of {baseline}."
    others = [other for other in others if other.outcome != "undefined" and not other.obstacle]
    secondary = [
        f"Secondary, by {o.sample.measure}: {o.outcome} ({number(o.mean)} against "
        f"{number(o.mean_baseline)}, corrected p = {p_value(o.holm_p)})."
        for o in others
    ]
    warnings = dict.fromkeys(caution for each in (c, *others) for caution in each.cautions)
    return Verdict(c.group.env, c.outcome, headline, list(_evidence(c)), list(warnings), secondary)


def _across_envs(o: Overall, others: Sequence[Overall], arms: dict[str, Arm]) -> Verdict:
    evidence = []
    if not o.obstacle:
        beats = "beats" if o.parts[0].metric.sign else "is above"
        evidence.append(
            f"Over {len(o.parts)} envs, one of its runs {beats} one of the baseline's with "
            f"probability {fixed(o.probability_of_improvement)} (stratified rank test, corrected "
            f"p = {p_value(o.holm_p)})."
        )
        sides = [arms[label] for label in (o.label, o.baseline) if label in arms]
        if {len(arm.groups) for arm in sides} == {len(o.parts)}:
            iqm, baseline_iqm = (fixed(arm.estimates["iqm"].value) for arm in sides)
            evidence.append(f"Normalised IQM {iqm} against {baseline_iqm}.")
    secondary = [
        f"Secondary, by {other.parts[0].metric.name}: {other.outcome} (probability "
        f"{fixed(other.probability_of_improvement)}, corrected p = {p_value(other.holm_p)})."
        for other in others
        if not other.obstacle
    ]
    headline = _headline(o.label, o.baseline, o.verdict)
    return Verdict(ACROSS_ENVS, o.outcome, headline, evidence, o.cautions, secondary)


def _headline(name: str, baseline: str, verdict: tuple[Outcome, str | None]) -> str:
    match verdict:
        case "undefined", reason:
            return f"{name} against {baseline} is undefined: {reason}."
        case "withheld", reason:
            return f"The verdict on {name} against {baseline} is withheld: {reason}."
        case "inconclusive", _:
            return f"{name} is not shown to differ from {baseline}."
        case "equivalent", _:
            return f"{name} is equivalent to {baseline}."
    return f"{name} is {verdict[0]} than {baseline}."


def _evidence(c: Comparison) -> Iterator[str]:
    if not c.n or not c.n_baseline:
        return
    means = (
        f"Mean {c.sample.measure}: {number(c.mean)} over {count(c.n, c.unit)} against "
        f"{number(c.mean_baseline)} over {c.n_baseline:,}"
    )
    if math.isnan(c.welch.p) or c.obstacle:
        yield f"{means}."
    else:
        yield (
            f"{means}, a difference of {number(c.difference)} "
            f"({stats.CONFIDENCE:.0%} interval {number(c.welch.low)} to {number(c.welch.high)})."
        )
    if not math.isnan(c.holm_p):
        test = f"Welch's t = {c.welch.t:z.4f}"
        if math.isnan(c.welch.p):
            test = "Neither side varies, so by the exact rank test"
        yield f"{test}, p = {p_value(c.survivors_p)}, {_corrected(c)} = {p_value(c.holm_p)}."
    if not math.isnan(c.holm_equivalence_p):
        yield f"For lying within ±{c.margin:g}, corrected p = {p_value(c.holm_equivalence_p)}."
    if c.outcome == "inconclusive" and c.unit == "seed" and not c.has_failures:
        seeds = f"about {c.seeds_needed:,}"
        if math.isinf(c.seeds_needed):
            seeds = f"more than {stats.MOST_SEEDS:,}"
        yield f"A true difference of this size would need {seeds} seeds a side."


def _corrected(c: Comparison) -> str:
    also = [f"over {len(c.looks)} looks"] * (len(c.looks) > 1)
    also += ["with the missing seeds against it"] * c.has_failures
    also += ["by the weaker of this and the rank test"] * (
        c.p > c.survivors_p and not c.has_failures
    )
    return " ".join(["Holm-corrected p", *also])
