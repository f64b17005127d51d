"""The time to published scores: rlx's whole command against Stable-Baselines3 for their budget."""

import subprocess
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import joblib

from rlx import records
from rlx.config import EnvConfig, PPOConfig
from rlx.run.process import limited_threads
from scripts.bench.timing import TRAIN, Row, composed, peer_rate, seconds


class Published(NamedTuple):
    """A published PPO: its score, and the settings that decide its speed."""

    score: int
    steps: int
    envs: int
    epochs: int
    ours: tuple[str, ...] = ()  # changes to rlx's command


PUBLISHED = {  # RL Zoo's
    "lunar_lander": Published(271, 1_000_000, envs=16, epochs=4),
    "bipedal_walker": Published(
        288, 5_000_000, envs=32, epochs=10, ours=("experiment=bipedal_walker_quick",)
    ),
}
if find_spec("mujoco"):  # CleanRL's
    PUBLISHED["hopper"] = Published(2383, 1_000_000, envs=1, epochs=10, ours=("steps=5e5",))
STEPS = 8192  # as one rollout. Theirs have other lengths, with the same work for each step.


def their_seconds(env_id: str, published: Published) -> float:
    """With one thread or all, whichever is faster."""
    env = EnvConfig(id=env_id, num_envs=published.envs)
    algorithm = PPOConfig(rollout_steps=STEPS // published.envs, epochs=published.epochs)
    rates = []
    for threads in (1, joblib.cpu_count()):
        with limited_threads(threads):
            rates.append(peer_rate(env, algorithm, STEPS))
    return published.steps / max(rates)


def train(name: str, *overrides: str) -> tuple[float, float]:
    """The seconds and the score of one command."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*TRAIN, f"env={name}", f"hydra.run.dir={folder}", *overrides]
        elapsed = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        return elapsed, records.read_result(Path(folder))["eval_return_mean"]


def measure() -> Iterator[Row]:
    for name, published in PUBLISHED.items():
        train(name, "steps=1", "eval.episodes=1")  # fills the cache
        ours, score = train(name, *published.ours)
        theirs = their_seconds(composed(f"env={name}").env.id, published)
        what = f"{score:.0f} in {ours:.1f} s against {published.score} in {theirs:,.0f} s"
        yield f"{name}: {what}, speed-up", theirs / ours, "at least 10×"
