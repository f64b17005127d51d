"""Chooses a study's winner, and writes what the study found."""

import csv
import io
import math
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from hydra.types import RunMode
from omegaconf import OmegaConf
from optuna.trial import FrozenTrial, TrialState

from rlx import records
from rlx.errors import RlxError
from rlx.sweeps.planning import Arm
from rlx.sweeps.resolving import unresolved
from rlx.sweeps.tuning import pictures, scores
from rlx.sweeps.tuning.search import Search
from rlx.sweeps.tuning.space import Params, Space

BEST = "best.yaml"
TRIALS = "trials.csv"


def write(search: Search) -> tuple[Params, str]:
    """Returns the winner's settings, and what to tell the user."""
    folder, space, retested = search.stored.folder, search.space, search.retested
    view = scores.with_one_score(search.study)
    trials, best = view.trials, scores.ranked(view)
    _write_text(folder / TRIALS, _table(trials, search))
    if not best:
        raise RlxError(
            f"{search.label}All {len(trials)} trials failed. "
            f"The first: {trials[0].user_attrs.get('error')}"
        )
    unit = "area under the curve" if space.metric == "area" else "evaluation return"
    is_ranked = len(space.arms) > 1
    pictures.draw(folder, view, retested, f"mean rank of {unit}" if is_ranked else unit)
    sound = {number: mean for number, mean in retested.items() if math.isfinite(mean)}
    if retested and not sound:
        raise RlxError(f"Each of the best trials had a failed run in {folder / 'retest'}.")
    winner = trials[max(sound, key=sound.__getitem__)] if sound else best[0]
    scored = "had a mean rank of" if is_ranked else "scored"
    verdict = f"Trial {winner.number} {scored} {winner.value:.5g} in the search"
    if sound:
        verdict += f", and {sound[winner.number]:.5g} on {space.tuning.retest_seeds} fresh seeds."
    else:
        verdict += ". It was not retested, so expect less on other seeds."
    _write_text(folder / BEST, f"# {verdict}\n{_best_yaml(space, winner.params)}")
    count = Counter(trial.state for trial in trials)
    lines = [
        f"{search.label}{count[TrialState.COMPLETE]} trials completed, "
        f"{count[TrialState.PRUNED]} stopped early and {count[TrialState.FAIL]} failed.",
        *(f"Retest of trial {number}: {mean:.5g}" for number, mean in retested.items()),
        f"Best: {verdict}",
        *(f"  {key}={value}" for key, value in winner.params.items()),
        f"To train with {folder / BEST}: rlx-train -cd {shlex.quote(str(folder))} -cn best",
    ]
    if search.label:  # one of several
        lines = [lines[0], f"  {verdict} Its settings: {folder / BEST}"]
    return winner.params, "\n".join(lines)


def _best_yaml(space: Space, params: Params) -> str:
    """The chosen groups, and each algorithm and env setting that they alone would not give."""
    values: dict[str, Any] = {}
    for arm in space.arms:
        runtime = space.composer.compose(arm.overrides).whole.hydra.runtime
        groups = {group: runtime.choices[group] for group in ("env", "algorithm", "recipe")}
        values |= _own_values(space, params, arm, groups)
    if len(space.arms) > 1:  # the env is the new command's to choose
        del groups["env"]
        values = {key: value for key, value in values.items() if key not in ("env.id", "env.name")}
    best = OmegaConf.create(
        {"defaults": ["config", "_self_", *({f"override {g}": c} for g, c in groups.items())]}
    )
    for key, value in values.items():
        OmegaConf.update(best, key, value)
    if own_folders := [f"file://{s.path}" for s in runtime.config_sources if s.schema == "file"]:
        best.hydra = {"searchpath": own_folders}
    return (
        "# Use: rlx-train -cd THIS_FOLDER -cn best\n"
        "# The budget, the seed and the evaluation are the new command's to set.\n"
        + OmegaConf.to_yaml(best)
    )


def _own_values(space: Space, params: Params, arm: Arm, groups: dict[str, str]) -> dict[str, Any]:
    composer = space.composer
    overrides = [f"{group}='{choice}'" for group, choice in groups.items() if choice]
    if searchpath := list(composer.master.hydra.searchpath):
        overrides.append(f"hydra.searchpath={searchpath}")
    loader = composer.context.config_loader
    of_groups = records.flatten(
        unresolved(loader.load_configuration("config", overrides, RunMode.RUN))
    )
    asked = records.flatten(unresolved(composer.with_values(arm.overrides, space.values(params))))
    # As a run stores them: with the study's own recipe, and references in place of secrets.
    fresh = records.flatten(composer.config(arm.overrides, space.values(params)).model_dump())
    stored = records.flatten(space.config(params, arm).model_dump())
    left_out = {*space.base.budget_keys, *records.MECHANICS}
    return {
        key: value
        for key, value in stored.items()
        if key.startswith(("algorithm.", "env.")) and (key in params or key not in left_out)
        if key in params or asked.get(key) != of_groups.get(key) or value != fresh.get(key)
    }


def _table(trials: list[FrozenTrial], search: Search) -> str:
    keys, raw = list(search.space.dimensions), search.study.trials
    envs = search.space.envs if len(search.space.envs) > 1 else []
    text = io.StringIO()
    writer = csv.writer(text)
    by_env = [f"score_{env}" for env in envs]
    writer.writerow(["trial", "state", "score", "retest_score", *by_env, *keys, "error"])
    for trial in trials:
        is_complete = trial.state == TrialState.COMPLETE
        score, retest = trial.value if is_complete else None, search.retested.get(trial.number)
        on_each = raw[trial.number].values[: len(envs)] if is_complete else [None] * len(envs)
        outcome = [trial.number, trial.state.name.lower(), score, retest, *on_each]
        writer.writerow([*outcome, *map(trial.params.get, keys), trial.user_attrs.get("error")])
    return text.getvalue()


def _write_text(path: Path, text: str) -> None:
    with records.atomic_write(path) as file:
        file.write(text.encode())
