"""The POEM paper's protocol, and a paired comparison in which all arms have PPO's settings."""

import math
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import pandas as pd

import rlx
from rlx import records
from rlx.envs.wrappers import score_of
from scripts.papers.protocol import Outcome, Run, Study, random_policy, runs_in

BASELINE, WITH_GRADIENT, DETACHED = "ppo", "poem_unbounded", "poem_detached"
REJECTING, TUNED_APART = "poem_rejecting", "poem_tuned"
ARMS = (BASELINE, WITH_GRADIENT, DETACHED, REJECTING, "poem", TUNED_APART)
EXPLORING = "mountain_car_exploring"
POINTS = 50  # kept of each curve
SEARCH_EXTENT = "extent.txt"

# The minutes that each env's full protocol takes on one core.
ENVS = {
    "mountain_car": 5,
    EXPLORING: 8,
    "lunar_lander_fuel": 35,
    "bipedal_walker": 410,
    "car_racing": 1700,
}


class Changes(NamedTuple):
    """To the experiments of the search and of the final runs."""

    search: tuple[str, ...] = ()
    final: tuple[str, ...] = ()
    seeds: int = 10
    share: float = 1.0  # of the full protocol's time


_TINY = ("algorithm.rollout_steps=16", "algorithm.epochs=1", "env.max_episode_steps=10")
_TINY += ("eval.episodes=2", "steps=32")
SMALLER = {
    "quick": Changes(("tuning.trials=4", "steps=10000"), ("steps=50000",), 3, 0.05),
    "smoke": Changes(("tuning.trials=1", *_TINY), _TINY, 2, 0.001),
}


def separable_seeds(study: Study) -> int:
    return 0 if study.env == EXPLORING else SMALLER.get(study.scale, Changes()).seeds


def seconds(study: Study) -> float:
    return 60 * ENVS[study.env] * SMALLER.get(study.scale, Changes()).share


def run(study: Study) -> Outcome:
    changes = SMALLER.get(study.scale, Changes())
    protocol = _exploration if study.env == EXPLORING else _tuned_comparison
    tables, runs, words = protocol(study, changes)
    episodes = pd.concat(run.read(records.EVALUATION).assign(**run.labels) for run in runs)
    first = [run for run in runs if run.result["seed"] == runs[0].result["seed"]]
    shown = [run for run in first if run.result["algorithm"] in (BASELINE, WITH_GRADIENT)]
    tables |= {
        "seeds": pd.DataFrame(map(_summary, runs)),
        "episodes": episodes[["algorithm", "seed", "episode", "return"]],
        "learning": pd.concat(map(_learning_curve, runs)),
        "cumulative": pd.concat(map(_cumulative_rewards, shown)),
        "random": random_policy(runs[0], runs[0].settings("eval")["episodes"]),
    }
    steps = records.read_config(runs[0].folder)["steps"]
    seeds = separable_seeds(study) or len(runs) // len(first)
    words += f", then {seeds} seeds of {steps:,} steps for each arm"
    return Outcome(tables, runs, words)


def _tuned_comparison(study: Study, changes: Changes) -> Outcome:
    winners = (study.parts if study.part else study.folder) / "winners"
    if not (study.part and (winners / SEARCH_EXTENT).exists()):  # parts share one search
        _search(study, changes, winners)
    ppo, poem = (("-cd", str(winners / name), "-cn", "best") for name in (BASELINE, WITH_GRADIENT))
    final = (study.seeds_of(changes.seeds), *changes.final)
    paired = study.sweep("paired", *ppo, "experiment=poem_paired", *final)
    apart = study.sweep(
        "table1", *poem, "experiment=poem_table1", f"algorithm.name={TUNED_APART}", *final
    )
    runs = [*runs_in(paired), *runs_in(apart)]
    examples = {run.result["algorithm"]: run for run in runs}
    tuned = pd.DataFrame(_tuned_values(examples[name]) for name in (BASELINE, TUNED_APART))
    return Outcome({"tuned": tuned}, runs, (winners / SEARCH_EXTENT).read_text("utf-8"))


def _search(study: Study, changes: Changes, winners: Path) -> None:
    experiment = "poem_tuning_pixels" if study.env == "car_racing" else "poem_tuning"
    search = [f"experiment={experiment}", f"env={study.env}", *changes.search]
    if study.env == "mountain_car" and not changes.search:
        search.append("steps=50000")
    for algorithm in (BASELINE, WITH_GRADIENT):
        sweep = study.sweep(f"tuning_{algorithm}", f"algorithm={algorithm}", *search)
        (winners / algorithm).mkdir(parents=True, exist_ok=True)
        shutil.copy(sweep / "best.yaml", winners / algorithm)
    trials = [path.parent for path in sweep.glob(f"trials/*/*/{records.CONFIG}")]
    words = f"{len(trials)} trials of {records.read_config(trials[0])['steps']:,} steps a search"
    (winners / SEARCH_EXTENT).write_text(words, "utf-8")


def _exploration(study: Study, changes: Changes) -> Outcome:
    # In full, each experiment has seeds of its own.
    final = () if study.scale == "full" else (*changes.final, study.seeds_of(changes.seeds))
    tried = list(runs_in(study.sweep("calibration", "experiment=poem_calibration", *final)))
    runs = list(runs_in(study.sweep("paired", "experiment=poem_exploration", *final)))
    calibration = pd.DataFrame(
        run.labels
        | {"noise_correlation": run.settings("algorithm")["noise_correlation"]}
        | {"return": run.result["eval_return_mean"]}
        for run in tried
    )
    words = (
        f"PPO alone on {calibration['seed'].nunique()} seeds for each noise correlation, which "
        f"gave {runs[0].settings('algorithm')['noise_correlation']}"
    )
    return Outcome({"calibration": calibration}, runs, words)


def _summary(run: Run) -> dict[str, Any]:
    config, result, progress = run.settings("algorithm"), run.result, run.read(records.PROGRESS)
    rows = config["rollout_steps"] * run.settings("env")["num_envs"]
    return run.labels | {
        "return": result["eval_return_mean"],
        "minibatches": math.ceil(rows / config["batch_size"]) * config["epochs"] * len(progress),
        "mutations_tried": result.get("mutations_tried", 0),
        "mutations_accepted": result.get("mutations_accepted", 0),
        "largest_divergence": progress.max(numeric_only=True).get("kl_to_average"),
    }


def _tuned_values(run: Run) -> dict[str, Any]:
    config = run.settings("algorithm")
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
