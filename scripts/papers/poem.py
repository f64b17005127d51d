"""The POEM paper's protocol: tune each algorithm alike, then train ten seeds with the winner."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import pandas as pd

import rlx
from rlx import records
from rlx.envs.wrappers import score_of
from scripts.papers.protocol import Outcome, Run, Study, runs_in

ALGORITHMS = ("ppo", "poem")
POINTS = 50  # kept of each curve


class Extent(NamedTuple):
    trials: int
    trial_steps: int
    seeds: int
    steps: int
    changes: tuple[str, ...] = ()  # to the experiment's other settings


ENVS = {
    "mountain_car": Extent(20, 50_000, 10, 150_000),
    "lunar_lander_fuel": Extent(20, 100_000, 10, 250_000),
    "bipedal_walker": Extent(20, 100_000, 10, 1_500_000),
    "car_racing": Extent(20, 100_000, 10, 500_000),
}
_SMOKE = ("algorithm.rollout_steps=32", "algorithm.epochs=1", "env.max_episode_steps=20")
SMALLER = {
    "reduced": {"car_racing": Extent(2, 4096, 2, 20_480, ("eval.episodes=5",))},
    "quick": {
        "mountain_car": Extent(4, 20_000, 5, 100_000),
        "lunar_lander_fuel": Extent(4, 20_000, 5, 150_000),
        "bipedal_walker": Extent(4, 20_000, 3, 150_000),
        "car_racing": Extent(1, 512, 2, 512, ("algorithm.rollout_steps=512", "eval.episodes=2")),
    },
    "smoke": dict.fromkeys(ENVS, Extent(2, 32, 2, 64, (*_SMOKE, "eval.episodes=2"))),
}
# For one core: the seconds of a training step, and of an evaluation episode.
COSTS = {
    "mountain_car": (60e-6, 0.02),
    "lunar_lander_fuel": (110e-6, 0.03),
    "bipedal_walker": (260e-6, 0.3),
    "car_racing": (24e-3, 8),
}


def extent_of(study: Study) -> Extent:
    return SMALLER.get(study.scale, {}).get(study.env, ENVS[study.env])


def seconds(study: Study) -> float:
    extent, (step, episode) = extent_of(study), COSTS[study.env]
    tuning = extent.trials * (extent.trial_steps * step + 4 * episode)
    episodes = 2 if extent.changes else 15
    final = extent.seeds * (extent.steps * step + episodes * episode)
    return len(ALGORITHMS) * tuning + (len(ALGORITHMS) + 1) * final


def run(study: Study) -> Outcome:
    extent = extent_of(study)
    final_runs = ["experiment=poem_table1", f"seed=range({extent.seeds})", f"steps={extent.steps}"]
    final_runs += extent.changes
    for algorithm in ALGORITHMS:
        tuned = study.sweep(
            f"tuning_{algorithm}",
            *("experiment=poem_tuning", f"env={study.env}", f"algorithm={algorithm}"),
            "env.simulator=gymnasium",  # the paper's; the winners' configs carry it on
            *(f"tuning.trials={extent.trials}", f"steps={extent.trial_steps}", *extent.changes),
        )
        final = study.sweep("table1", "-cd", str(tuned), "-cn", "best", *final_runs)
    # Each study also picks its own γ and learning rate, which can outweigh the mutations.
    control = study.sweep(
        "control",
        *("-cd", str(study.folder / "tuning_ppo"), "-cn", "best", "algorithm=poem"),
        *final_runs,
    )
    runs, controls = list(runs_in(final)), list(runs_in(control))
    first = [run for run in runs if run.result["seed"] == 0]
    episodes = pd.concat(run.read(records.EVALUATION).assign(**run.labels) for run in runs)
    tables = {
        "seeds": pd.DataFrame(map(_summary, runs)),
        "control": pd.DataFrame(map(_summary, controls)),
        "episodes": episodes[["algorithm", "seed", "episode", "return"]],
        "tuned": pd.DataFrame(map(_tuned_values, first)),
        "learning": pd.concat(map(_learning_curve, runs)),
        "cumulative": pd.concat(map(_cumulative_rewards, first)),
    }
    words = (
        f"{extent.trials} trials of {extent.trial_steps:,} steps, then {extent.seeds} seeds of "
        f"{extent.steps:,} steps, for each algorithm"
    )
    return Outcome(tables, runs + controls, words, extent == ENVS[study.env])


def _summary(run: Run) -> dict[str, Any]:
    config, result = records.read_config(run.folder)["algorithm"], run.result
    minibatches = math.ceil(config["rollout_steps"] / config["batch_size"]) * config["epochs"]
    return run.labels | {
        "return": result["eval_return_mean"],
        "minibatches": minibatches * len(run.read(records.PROGRESS)),
        "mutations_tried": result.get("mutations_tried", 0),
        "mutations_accepted": result.get("mutations_accepted", 0),
    }


def _tuned_values(run: Run) -> dict[str, Any]:
    config = records.read_config(run.folder)["algorithm"]
    searched = {key: value for key, value in config.items() if isinstance(value, float) and value}
    return {"algorithm": config["name"], **searched}


def _thinned(length: int) -> np.ndarray:
    return np.unique(np.linspace(0, length - 1, POINTS).round().astype(int))


def _learning_curve(run: Run) -> pd.DataFrame:
    progress = run.read(records.PROGRESS)[["env_steps", "return_mean"]]
    return progress.iloc[_thinned(len(progress))].round(1).assign(**run.labels)


def _cumulative_rewards(run: Run) -> pd.DataFrame:
    """Plays the run's evaluation episodes again, noting the return after each step."""
    totals: dict[gym.Env, list[float]] = defaultdict(lambda: [0.0])

    def note(env: gym.Env) -> None:
        score = score_of(env)
        totals[env].append(score.finished[0][0] if score.finished else score.total)

    rlx.evaluate(run.folder, watch=note)
    return pd.DataFrame(
        {"algorithm": run.result["algorithm"], "episode": episode, "step": step, "reward": reward}
        for episode, rewards in enumerate(totals.values())
        for step in _thinned(len(rewards))
        for reward in [round(rewards[step], 2)]
    )
