"""The CPPO paper's protocol. An "iteration" is read as an episode."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml

from rlx import records
from rlx.config import CPPOConfig
from rlx.policy_gradient.fragments import evaluate_policy_distribution
from scripts.papers.protocol import ROOT, Outcome, Run, Study, random_policy, runs_in

ALGORITHMS = ("ppo", "kl_ppo", "cppo")
POINTS = 60  # kept of each curve
EARLY_SHARE = 0.1  # of the episodes: the paper's "initial stage"


class Extent(NamedTuple):
    episodes: int
    seeds: int
    random_episodes: int
    changes: tuple[str, ...] = ()  # to the experiment's other settings


ENVS = {
    "alien_ram": Extent(1200, 10, 100),
    "space_invaders_ram": Extent(1000, 10, 100),
    "asterix": Extent(1200, 3, 100),
    "enduro": Extent(1200, 3, 20),
}
_FEW = ("env.num_envs=2", "eval.episodes=1")
_SMOKE = (*_FEW, "env.max_episode_steps=8", "algorithm.rollout_steps=32", "algorithm.epochs=1")
SMALLER = {
    "quick": {
        "alien_ram": Extent(60, 2, 20, ("eval.episodes=1",)),
        "space_invaders_ram": Extent(60, 2, 20, ("eval.episodes=1",)),
        "asterix": Extent(20, 2, 20, _FEW),
        "enduro": Extent(2, 2, 2, _FEW),
    },
    "smoke": dict.fromkeys(ENVS, Extent(24, 2, 2, _SMOKE)),
}
# Of a training episode on one core.
SECONDS = {"alien_ram": 0.5, "space_invaders_ram": 0.3, "asterix": 1, "enduro": 9}


def extent_of(study: Study) -> Extent:
    return SMALLER.get(study.scale, {}).get(study.env, ENVS[study.env])


def separable_seeds(study: Study) -> int:
    return extent_of(study).seeds


def seconds(study: Study) -> float:
    extent = extent_of(study)
    episode = 0.1 if study.scale == "smoke" else SECONDS[study.env]
    return len(ALGORITHMS) * extent.seeds * extent.episodes * episode


def run(study: Study) -> Outcome:
    extent = extent_of(study)
    experiment = "cppo_table1" if study.env.endswith("_ram") else "cppo_table1_pixels"
    sweep = study.sweep(
        "table1",
        *(f"experiment={experiment}", f"env={study.env}", f"episodes={extent.episodes}"),
        *(study.seeds_of(extent.seeds), *extent.changes),
    )
    runs = list(runs_in(sweep))
    tables = {
        "seeds": pd.DataFrame(_summary(run, extent.episodes) for run in runs),
        "rewards": pd.concat(_reward_curve(run, extent.episodes) for run in runs),
        "losses": pd.concat(map(_loss_curve, runs)),
        "random": random_policy(runs[0], extent.random_episodes),
    }
    words = f"{extent.seeds} seeds of {extent.episodes:,} episodes for each algorithm"
    return Outcome(tables, runs, words)


def printed_thresholds() -> CPPOConfig:
    experiment = yaml.safe_load(
        (ROOT / "conf/experiment/cppo_printed_thresholds.yaml").read_bytes()
    )
    return CPPOConfig(**experiment["algorithm"])


def _summary(run: Run, episodes: int) -> dict[str, Any]:
    everything = run.read(records.EPISODES)["return"].to_numpy()
    returns = everything[:episodes]  # the last rollout may have finished a few more
    printed = printed_thresholds()
    shifts = evaluate_policy_distribution(
        everything, divergence_threshold=printed.divergence_threshold
    )
    return run.labels | {
        "episodes": len(returns),
        "env_steps": run.result["env_steps"],
        "total": returns.sum(),
        "early_mean": returns[: max(1, round(EARLY_SHARE * episodes))].mean(),
        "mean_loss": run.read(records.PROGRESS)["loss"].mean(),
        "eval_return": run.result["eval_return_mean"],
        "fragments": run.result.get("fragments"),
        "corrections": run.result.get("corrections"),
        "printed_corrections": sum(
            shift.changed and abs(shift.xi) >= printed.entropy_threshold for shift in shifts
        ),
        "largest_xi": max((abs(shift.xi) for shift in shifts), default=0),
    }


def _block_means(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby(np.arange(len(table)) * POINTS // len(table)).mean()


def _reward_curve(run: Run, episodes: int) -> pd.DataFrame:
    returns = run.read(records.EPISODES)[["return"]].head(episodes)
    return _block_means(returns.assign(episode=returns.index + 1)).assign(**run.labels)


def _loss_curve(run: Run) -> pd.DataFrame:
    losses = run.read(records.PROGRESS)[["episodes", "loss"]]
    return _block_means(losses).round(4).assign(**run.labels)
