"""The genetic algorithm's speed against a bare Gymnasium loop, and its growth with population."""

import tempfile
import time
import tracemalloc
from contextlib import closing
from typing import Any

import gymnasium as gym

from rlx import train
from rlx.config import EnvConfig, GAConfig, RunConfig
from rlx.evolution.loop import GeneticAlgorithm
from rlx.run.process import limited_threads
from scripts.bench.timing import Row

LAKE, CARTPOLE, LANDER = "FrozenLake-v1", "CartPole-v1", "LunarLanderContinuous-v3"
# As conf/recipe/ga/any_env/best.yaml, with a final selection that takes no time.
STEPPED = {
    "episodes": 3,
    "bias": True,
    "shared_seeds": True,
    "mutation_scale": 0.3,
    "mutation_decay": 0.97,
    "final_episodes": 1,
}


def run_of(env_id: str, simulator: str = "gymnasium", **settings: Any) -> RunConfig:
    env = EnvConfig(id=env_id, simulator=simulator)
    return RunConfig(env=env, algorithm=GAConfig(**settings))


class BareLoop:
    """`env.step` and `env.reset` alone: the random actions are drawn beforehand."""

    def __init__(self, env_id: str) -> None:
        self.env = gym.make(env_id)
        self.env.action_space.seed(0)
        self.env.reset(seed=0)
        drawn = [self.env.action_space.sample() for _ in range(1000)]
        self.actions = [action if action.shape else int(action) for action in drawn]
        self.steps, self.seconds = 0, 0.0

    def run_until(self, seconds: float) -> None:
        while self.seconds < seconds:
            start = time.perf_counter()
            for action in self.actions:
                _, _, terminated, truncated, _ = self.env.step(action)
                if terminated or truncated:
                    self.env.reset()
            self.seconds += time.perf_counter() - start
            self.steps += len(self.actions)


def rate_against_bare_loop(env_id: str, target: str, **settings: Any) -> Row:
    """A whole run, logs included. The bare loop runs between generations, to share the noise."""
    bare = BareLoop(env_id)

    def interleave(row: dict[str, float], progress: float) -> None:
        bare.run_until((row["seconds"] - bare.seconds) / 3)

    with tempfile.TemporaryDirectory() as folder:
        result = train(run_of(env_id, **settings), folder, quiet=True, observer=interleave)
    rate = result["env_steps"] / (result["train_seconds"] - bare.seconds)
    bare_rate = bare.steps / bare.seconds
    what = f"GA on {env_id}, {result['simulator']} ({rate:,.0f} steps/s)"
    return f"{what} against a bare loop ({bare_rate:,.0f})", rate / bare_rate, target


def first_generation(run: RunConfig) -> None:
    with closing(GeneticAlgorithm(run)) as learner:
        learner.iterate()


def growth_with_population(env_id: str, **settings: Any) -> list[Row]:
    """Of the first generation, where both sizes play episodes of the same mean length."""
    runs = [run_of(env_id, population=size, **settings) for size in (100, 1000)]
    seconds, peaks = [0.0, 0.0], []
    for seed in range(5):
        for index, run in enumerate(runs):
            with closing(GeneticAlgorithm(run.model_copy(update={"seed": seed}))) as learner:
                start = time.process_time()
                learner.iterate()
                seconds[index] += time.process_time() - start
    for run in runs:
        tracemalloc.start()
        first_generation(run)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    what, target = f"GA on {env_id}, population 1,000 against 100", "at most about 10×"
    return [
        (f"{what}: time", seconds[1] / seconds[0], target),
        (f"{what}: peak memory", peaks[1] / peaks[0], target),
    ]


def measure() -> list[Row]:
    with limited_threads(1):
        return [
            rate_against_bare_loop(LAKE, "at least 200×"),
            rate_against_bare_loop(
                CARTPOLE, "at least 5×", simulator="auto", generations=15, **STEPPED
            ),
            rate_against_bare_loop(CARTPOLE, "", generations=15, **STEPPED),
            rate_against_bare_loop(LANDER, "at least 0.7×", generations=3, **STEPPED),
            *growth_with_population(LAKE),
            *growth_with_population(CARTPOLE, **STEPPED),
        ]
