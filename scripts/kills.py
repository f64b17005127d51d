"""Kills runs with SIGKILL at random moments, resumes them, and checks that nothing was lost.

python -m scripts.kills [KILLS]
"""

import itertools
import math
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rlx import records

TRAIN = [sys.executable, str(Path(__file__).parent.parent / "train.py")]
ALGORITHMS = ("ppo", "poem", "kl_ppo", "cppo", "ga", "ga_msm", "ga_directed", "ga_msm_directed")
ENVS = ("cartpole", "frozen_lake")
ROWS_FOR_EACH_KILL = 12


def outcome(folder: Path) -> dict[str, Any]:
    """All that a run stores, apart from its timings."""
    events = EventAccumulator(str(folder / records.TENSORBOARD)).Reload()
    return {
        "weights_sha256": records.read_result(folder)["weights_sha256"],
        "progress": pd.read_csv(folder / records.PROGRESS).drop(columns="seconds").to_csv(),
        "episodes": (folder / records.EPISODES).read_bytes(),
        "evaluation": (folder / records.EVALUATION).read_bytes(),
        "events": [(event.step, event.value) for event in events.Scalars("episodes")],
    }


def run_with_kills(
    algorithm: str, env: str, kills: int, parent: Path, seed: int
) -> tuple[int, bool]:
    """How many kills landed, and whether the run ended as an uninterrupted one does."""
    rows = ROWS_FOR_EACH_KILL * (kills + 2)
    if algorithm.startswith("ga"):
        settings = [f"algorithm.generations={rows}", "algorithm.population=20"]
        settings += ["algorithm.episodes=2", "env.max_episode_steps=50", "checkpoint.every_steps=1"]
    else:
        settings = [f"steps={rows * 256}", "env.num_envs=16", "algorithm.rollout_steps=16"]
        settings += ["algorithm.epochs=1", "algorithm.normalize_observations=true"]
        settings += ["algorithm.lr_schedule=linear", "checkpoint.every_steps=512", "backend=eager"]
    settings += ["eval.every_steps=4096", "eval.episodes=3"]
    command = [*TRAIN, f"algorithm={algorithm}", f"env={env}", *settings]
    whole, killed = parent / "whole", parent / "killed"
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    chance, landed = random.Random(seed), 0
    for _ in range(kills):
        target = _rows(killed) + chance.randint(1, ROWS_FOR_EACH_KILL)
        with subprocess.Popen([*command, f"hydra.run.dir={killed}"], **quiet) as process:
            while process.poll() is None and _rows(killed) < target:
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.02))  # into an update, a log or a checkpoint
            process.kill()
        landed += process.returncode < 0
    for folder in (killed, whole):
        subprocess.run([*command, f"hydra.run.dir={folder}"], check=True, **quiet)
    curves = {(folder / records.EVALUATIONS).read_bytes() for folder in (killed, whole)}
    return landed, outcome(killed) == outcome(whole) and len(curves) == 1


def _rows(folder: Path) -> int:
    path = folder / records.PROGRESS
    return path.read_bytes().count(b"\n") if path.exists() else 0


def main(total: int) -> None:
    cases = list(itertools.product(ALGORITHMS, ENVS))
    each, results = math.ceil(total / len(cases)), []
    for seed, (algorithm, env) in enumerate(cases):
        with tempfile.TemporaryDirectory() as parent:
            kills, same = run_with_kills(algorithm, env, each, Path(parent), seed)
        print(f"{algorithm} on {env}: {kills} kills, {'identical' if same else 'DIFFERENT'}")
        results.append((kills, same))
    different = sum(not same for _, same in results)
    print(f"{sum(kills for kills, _ in results)} kills; {different} runs differ.")
    sys.exit(different)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
