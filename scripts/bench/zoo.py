"""The time to RL Zoo's published scores: rlx's whole command against the Zoo's budget."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import joblib

from rlx import records
from rlx.config import EnvConfig, PPOConfig
from rlx.run.process import limited_threads
from scripts.bench.timing import TRAIN, Row, composed, peer_rate, seconds


class Published(NamedTuple):
    """The Zoo's PPO: its score, and the settings that decide its speed."""

    score: int
    steps: int
    envs: int
    epochs: int


PUBLISHED = {
    "lunar_lander": Published(271, 1_000_000, envs=16, epochs=4),
    "bipedal_walker": Published(288, 5_000_000, envs=32, epochs=10),
}
STEPS = 8192  # as one rollout. The Zoo's are longer, with the same work for each step.


def their_seconds(env_id: str, zoo: Published) -> float:
    """With one thread or all, whichever is faster."""
    env = EnvConfig(id=env_id, num_envs=zoo.envs)
    algorithm = PPOConfig(rollout_steps=STEPS // zoo.envs, epochs=zoo.epochs)
    rates = []
    for threads in (1, joblib.cpu_count()):
        with limited_threads(threads):
            rates.append(peer_rate(env, algorithm, STEPS))
    return zoo.steps / max(rates)


def train(name: str, *overrides: str) -> tuple[float, float]:
    """The seconds and the score of one command."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*TRAIN, f"env={name}", f"hydra.run.dir={folder}", *overrides]
        elapsed = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        return elapsed, records.read_result(Path(folder))["eval_return_mean"]


def measure() -> Iterator[Row]:
    for name, zoo in PUBLISHED.items():
        train(name, "steps=1", "eval.episodes=1")  # fills the cache
        ours, score = train(name)
        theirs = their_seconds(composed(f"env={name}").env.id, zoo)
        what = f"{name}: {score:.0f} in {ours:.1f} s against {zoo.score} in {theirs:,.0f} s"
        yield f"{what}, speed-up", theirs / ours, "at least 10×"
