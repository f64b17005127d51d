"""A study's history, and how much each setting mattered."""

import warnings
from pathlib import Path

import numpy as np
import optuna
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.trial import TrialState


def draw(folder: Path, study: optuna.Study, retested: dict[int, float], unit: str) -> None:
    _history(study, retested, unit).savefig(folder / "history.png", dpi=120)
    _importance(study).savefig(folder / "importance.png", dpi=120)


def _history(study: optuna.Study, retested: dict[int, float], unit: str) -> Figure:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    completed = study.get_trials(states=[TrialState.COMPLETE])
    numbers, scores = [t.number for t in completed], [t.values[0] for t in completed]
    axes.plot(numbers, scores, "o", label="trial")
    axes.step(numbers, np.maximum.accumulate(scores), where="post", label="best so far")
    if retested:
        axes.plot(list(retested), list(retested.values()), "D", fillstyle="none", label="retest")
    for state, mark, label in (
        (TrialState.PRUNED, "|", "stopped early"),
        (TrialState.FAIL, "x", "failed"),
    ):
        # Along the bottom edge, since these have no score.
        if unscored := [trial.number for trial in study.get_trials(states=[state])]:
            edge = axes.get_xaxis_transform()
            axes.plot(unscored, [0.02] * len(unscored), f"k{mark}", transform=edge, label=label)
    axes.set(xlabel="trial", ylabel=unit, xlim=(-0.5, len(study.trials) - 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_title(study.study_name, parse_math=False)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def _importance(study: optuna.Study) -> Figure:
    scores = {trial.value for trial in study.get_trials(states=[TrialState.COMPLETE])}
    shares = {}
    if len(scores) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about small studies, which the label counts
            shares = optuna.importance.get_param_importances(study)
    figure = Figure(figsize=(8, 1.8 + 0.3 * len(shares)), layout="constrained")
    axes = figure.subplots()
    axes.set_title(study.study_name, parse_math=False)
    if shares:
        count = len(study.get_trials(states=[TrialState.COMPLETE]))
        axes.barh(list(shares), list(shares.values()))
        axes.invert_yaxis()
        axes.set_xlabel(f"importance (PED-ANOVA over {count} completed trials)")
    else:
        axes.text(0.5, 0.5, "Undefined: no two completed trials differ in score.", ha="center")
        axes.set_axis_off()
    return figure
