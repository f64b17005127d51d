"""Adds new trials to a study."""

import optuna
from hydra.utils import instantiate
from omegaconf import DictConfig
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import TrialState

from rlx import seeding
from rlx.errors import RlxError
from rlx.sweeps.tuning.space import Space

SAMPLER_DRAWS = 10  # after which it may be stuck on one invalid corner, and chance takes over
DRAWS = 200


def add_trial(study: optuna.Study, space: Space, sampler: DictConfig) -> bool:
    """Add a running trial whose settings are valid and new. False if none could be found.

    Each draw is seeded by the trial's number, so a resumed study goes on as if it had not stopped.
    Draws are made on a copy, so neither a rejected one nor a kill leaves half a trial behind.
    """
    trials = study.get_trials(deepcopy=False)
    seeds = seeding.training_seeds(space.base.seed, "suggestion", DRAWS, len(trials))
    problem = None
    for draw, seed in enumerate(seeds):
        is_guided = draw < SAMPLER_DRAWS
        chosen = _sampler(sampler, seed) if is_guided else RandomSampler(seed)
        copy = optuna.create_study(direction="maximize", sampler=chosen)
        copy.add_trials(trials if is_guided else [])
        params = copy.ask(space.dimensions).params
        if any(params == trial.params for trial in trials):
            continue
        try:
            space.config(params)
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


def _sampler(settings: DictConfig, seed: int) -> BaseSampler:
    allowed = ("optuna.samplers.*", "hydra_plugins.hydra_optuna_sweeper.*")
    sampler = instantiate(settings, seed=seed, _execution_whitelist_=allowed)
    if not isinstance(sampler, BaseSampler):
        raise RlxError("hydra/sweeper/sampler: this sampler cannot tune. For a grid, drop tuning.")
    return sampler
