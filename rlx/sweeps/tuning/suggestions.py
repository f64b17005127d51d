"""Adds new trials to a study."""

import optuna
from hydra.utils import instantiate
from omegaconf import DictConfig
from optuna.samplers import RandomSampler
from optuna.trial import FrozenTrial, TrialState

from rlx import seeding
from rlx.errors import RlxError
from rlx.sweeps.tuning.scores import with_one_score
from rlx.sweeps.tuning.space import Space

SAMPLER_DRAWS = 10  # after which it may be stuck on one invalid corner, and chance takes over
DRAWS = 200
# These need nothing but the earlier trials. The others keep a state, which no restart would find.
SAMPLERS = tuple(f"optuna.samplers.{name}Sampler" for name in ("TPE", "GP", "Random"))


def check_sampler(settings: DictConfig) -> None:
    if settings.get("_target_") not in SAMPLERS:
        raise RlxError(
            "hydra/sweeper/sampler: rlx cannot tune with this sampler. Choose batched_tpe, tpe, gp "
            "or random. For a grid, drop tuning."
        )


def add_trial(study: optuna.Study, space: Space, sampler: DictConfig) -> bool:
    """Add a running trial whose settings are valid and new. False if none could be found.

    Each draw is seeded by the trial's number, so a resumed study goes on as if it had not stopped.
    Draws are made on a copy, so neither a rejected one nor a kill leaves half a trial behind.
    """
    trials = _with_mishaps_as_worst(with_one_score(study).get_trials(deepcopy=False))
    seeds = seeding.training_seeds(space.base.seed, "suggestion", DRAWS, len(trials))
    problem = None
    for draw, seed in enumerate(seeds):
        is_guided = draw < SAMPLER_DRAWS
        chosen = (
            instantiate(sampler, seed=seed, _execution_whitelist_="optuna.samplers.*")
            if is_guided
            else RandomSampler(seed)
        )
        copy = optuna.create_study(direction="maximize", sampler=chosen)
        copy.add_trials(trials if is_guided else [])
        params = copy.ask(space.dimensions).params
        if any(params == trial.params for trial in trials):
            continue
        try:
            for arm in space.arms:
                space.config(params, arm)
        except RlxError as error:
            problem = error
            continue
        study.add_trial(
            optuna.create_trial(
                state=TrialState.RUNNING, params=params, distributions=space.dimensions
            )
        )
        return True
    if not trials:
        raise RlxError(f"None of {DRAWS} draws from the search space was valid: {problem}")
    return False


def _with_mishaps_as_worst(trials: list[FrozenTrial]) -> list[FrozenTrial]:
    """Samplers ignore failed trials, and GP pruned ones too, and so would keep going there."""
    scores = [trial.values[0] for trial in trials if trial.state == TrialState.COMPLETE] or [0.0]
    worst = min(scores) - ((max(scores) - min(scores)) / 10 or 1.0)
    return [
        optuna.create_trial(value=worst, params=trial.params, distributions=trial.distributions)
        if trial.state in (TrialState.FAIL, TrialState.PRUNED)
        else trial
        for trial in trials
    ]
