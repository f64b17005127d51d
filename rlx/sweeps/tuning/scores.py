"""One score for each trial, also where its envs have different scales."""

import math
from pathlib import Path

import numpy as np
import optuna
from numpy.typing import ArrayLike
from optuna.trial import TrialState
from scipy.stats import rankdata

from rlx import records

REACHED = "reached"  # a trial's attribute: by pause, its training return on each env


def run_score(folder: Path, metric: str) -> float:
    """NaN for a run that did not finish."""
    result = records.read_result(folder)
    if result["status"] != "finished":
        return math.nan
    if metric == "area":
        from rlx.analysis import score_of  # takes seconds to import

        if math.isfinite(area := score_of(folder, metric)):  # a run of one update has no curve
            return area
    return math.nan if result["eval_return_mean"] is None else result["eval_return_mean"]


def combined(scores: ArrayLike) -> list[float]:
    """For rows of scores on several envs, each row's mean rank, from 0 to 1. On one, its score."""
    table = np.asarray(scores, dtype=float)
    if table.size and table.shape[1] > 1:
        table = (rankdata(table, axis=0, nan_policy="omit") - 0.5) / np.isfinite(table).sum(axis=0)
    return table.mean(axis=1).tolist() if table.size else []


def with_one_score(study: optuna.Study) -> optuna.Study:
    """A study of several envs stores each env's score, since a rank changes with each trial."""
    if len(study.directions) == 1:
        return study
    trials = study.trials
    completed = {
        trial.number: trial.values for trial in trials if trial.state == TrialState.COMPLETE
    }
    values = dict(zip(completed, combined(list(completed.values())), strict=True))
    pauses: dict[str, dict[int, list[float]]] = {}
    for trial in trials:
        for step, returns in trial.user_attrs.get(REACHED, {}).items():
            pauses.setdefault(step, {})[trial.number] = returns
    ranks = {
        int(step): dict(zip(returns, combined(list(returns.values())), strict=True))
        for step, returns in pauses.items()
    }
    view = optuna.create_study(direction="maximize", study_name=study.study_name)
    view.add_trials(
        optuna.create_trial(
            state=trial.state,
            value=values.get(trial.number),
            params=trial.params,
            distributions=trial.distributions,
            user_attrs=trial.user_attrs,
            intermediate_values={s: r[trial.number] for s, r in ranks.items() if trial.number in r},
        )
        for trial in trials
    )
    return view


def ranked(study: optuna.Study) -> list[optuna.trial.FrozenTrial]:
    completed = with_one_score(study).get_trials(states=[TrialState.COMPLETE])
    return sorted(completed, key=lambda trial: trial.values[0], reverse=True)
