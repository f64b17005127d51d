"""Whole processes on one core: start-up, compilation, training, evaluation and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scripts.bench.timing import TRAIN, Row

PEER = """
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
model = PPO("MlpPolicy", "CartPole-v1", seed=0, device="cpu").learn(100_000)
evaluate_policy(model, model.get_env(), 15)
"""
EDITED = """
from rlx.policy_gradient.ppo import PPO
class Edited(PPO):
    def policy_loss(self, policy, batch):
        return super().policy_loss(policy, batch) + 0.1 * batch.old_policy.kl(policy).mean()
"""
# Linux counts the memory of the parent into a child's peak, so a small process starts each one.
LAUNCHER = """
import os, resource, subprocess, sys
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def cost(command: list[str], cache: str) -> Cost:
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *command],
        env=os.environ | {"RLX_CACHE_DIR": cache, "PYTHONPATH": cache},
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise RuntimeError(process.stderr)
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(time.perf_counter() - start, int(process.stdout) / unit)


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "edited.py").write_text(EDITED)
        cold, warm, edited, long = (
            cost([*TRAIN, "recipe=plain", *more, f"hydra.run.dir={scratch}/{index}"], scratch)
            for index, more in enumerate([[], [], ["algorithm=edited.Edited"], ["steps=1000000"]])
        )
        theirs = cost([sys.executable, "-c", PEER], scratch)
    for when, ours, target in [
        ("with an empty cache", cold, "at least 2.5×"),
        ("after an edit to the loss", edited, "at least 3×"),
        ("with a warm cache", warm, ""),
    ]:
        times = f"{ours.seconds:.1f} s against {theirs.seconds:.1f} s"
        what = f"100k CartPole steps {when}, speed-up ({times})"
        yield what, theirs.seconds / ours.seconds, target
    for what, ours, other, target in [
        ("against Stable-Baselines3's", warm, theirs, "at most 1.2×"),
        ("at 1M steps against 100k", long, warm, "flat"),
    ]:
        sizes = f"{ours.mebibytes:.0f} MiB against {other.mebibytes:.0f} MiB"
        yield f"peak memory {what} ({sizes})", ours.mebibytes / other.mebibytes, target
