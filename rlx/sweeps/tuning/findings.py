"""Chooses a study's winner, and writes what the study found."""

import csv
import io
import math
import shlex
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

import optuna
from hydra.types import RunMode
from omegaconf import OmegaConf
from optuna.trial import FrozenTrial, TrialState

from rlx import records
from rlx.errors import RlxError
from rlx.sweeps.naming import budget_keys
from rlx.sweeps.resolving import plain
from rlx.sweeps.tuning import pictures
from rlx.sweeps.tuning.space import Space

BEST = "best.yaml"
TRIALS = "trials.csv"


def ranked(study: optuna.Study) -> list[FrozenTrial]:
    completed = study.get_trials(states=[TrialState.COMPLETE])
    return sorted(completed, key=lambda trial: trial.values[0], reverse=True)


def write(folder: Path, study: optuna.Study, space: Space, retested: dict[int, list[float]]) -> str:
    """Returns what to tell the user."""
    trials = study.trials
    means = {number: statistics.fmean(scores) for number, scores in retested.items()}
    _write_text(folder / TRIALS, _table(trials, list(space.dimensions), means))
    best = ranked(study)
    if not best:
        raise RlxError(
            f"All {len(trials)} trials failed. The first: {trials[0].user_attrs.get('error')}"
        )
    pictures.draw(folder, study, retested)
    sound = {number: mean for number, mean in means.items() if math.isfinite(mean)}
    if means and not sound:
        raise RlxError(f"Each of the best trials had a failed run in {folder / 'retest'}.")
    winner = trials[max(sound, key=sound.__getitem__)] if sound else best[0]
    verdict = f"Trial {winner.number} scored {winner.value:.5g} in the search"
    if sound:
        verdict += f", and {sound[winner.number]:.5g} on {space.tuning.retest_seeds} fresh seeds."
    else:
        verdict += ". It was not retested, so expect less on other seeds."
    _write_text(folder / BEST, f"# {verdict}\n{_best_yaml(space, winner)}")
    count = Counter(trial.state for trial in trials)
    return "\n".join(
        [
            f"{count[TrialState.COMPLETE]} trials completed, {count[TrialState.PRUNED]} stopped "
            f"early and {count[TrialState.FAIL]} failed.",
            *(f"Retest of trial {number}: {mean:.5g}" for number, mean in means.items()),
            f"Best: {verdict}",
            *(f"  {key}={value}" for key, value in winner.params.items()),
            f"To train with {folder / BEST}: rlx-train -cd {shlex.quote(str(folder))} -cn best",
        ]
    )


def _best_yaml(space: Space, winner: FrozenTrial) -> str:
    """The chosen groups, and each algorithm and env setting that they alone would not give."""
    composer = space.composer
    runtime = composer.compose(space.fixed)[1].hydra.runtime
    groups = {group: runtime.choices[group] for group in ("env", "algorithm", "recipe")}
    own_folders = [f"file://{s.path}" for s in runtime.config_sources if s.schema == "file"]
    overrides = [f"{group}='{choice}'" for group, choice in groups.items() if choice]
    if searchpath := list(composer.master.hydra.searchpath):
        overrides.append(f"hydra.searchpath={searchpath}")
    of_groups: Any = composer.loader.load_configuration("config", overrides, RunMode.RUN)
    of_groups = records.flatten(OmegaConf.to_container(of_groups))  # type: ignore[arg-type]
    tuned = plain(composer.with_values(space.fixed, space.values(winner.params)))
    left_out = {*budget_keys(space.base), *records.MECHANICS}
    best = OmegaConf.create(
        {"defaults": ["config", "_self_", *({f"override {g}": c} for g, c in groups.items())]}
    )
    for key, value in records.flatten({key: tuned[key] for key in ("algorithm", "env")}).items():
        if key in winner.params or (key not in left_out and of_groups.get(key, ...) != value):
            OmegaConf.update(best, key, value)
    if own_folders:
        best.hydra = {"searchpath": own_folders}
    return (
        "# Use: rlx-train -cd THIS_FOLDER -cn best\n"
        "# The budget, the seed and the evaluation are the new command's to set.\n"
        + OmegaConf.to_yaml(best)
    )


def _table(trials: list[FrozenTrial], keys: list[str], retest: dict[int, float]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["trial", "state", "score", "retest_score", *keys, "error"])
    for trial in trials:
        score = trial.value if trial.state == TrialState.COMPLETE else None
        outcome = [trial.number, trial.state.name.lower(), score, retest.get(trial.number)]
        writer.writerow([*outcome, *map(trial.params.get, keys), trial.user_attrs.get("error")])
    return text.getvalue()


def _write_text(path: Path, text: str) -> None:
    with records.atomic_write(path) as file:
        file.write(text.encode())
