"""How the time of an analysis grows with the number of runs."""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

from rlx import records
from rlx.analysis import analyze
from scripts.bench.timing import Row

ALGORITHMS = ("ppo", "kl_ppo", "poem", "cppo", "ga")
UPDATES = 200
EVAL_EPISODES = 20


def write_sweep(root: Path, envs: int, seeds: int) -> Path:
    rng = np.random.default_rng(0)
    steps = 2048 * np.arange(1, UPDATES + 1)
    for algorithm, env, seed in itertools.product(ALGORITHMS, range(envs), range(seeds)):
        folder = root / f"{algorithm}-{env}-{seed}"
        folder.mkdir(parents=True)
        curve = rng.normal(1, 3, UPDATES).cumsum()
        returns = rng.normal(curve[-1], 10, EVAL_EPISODES)
        config = {"seed": seed, "env": {"id": env}, "algorithm": {"name": algorithm, "lr": 3e-4}}
        result = {"status": "finished", "algorithm": algorithm, "env": f"env{env}", "seed": seed}
        records.write_config(folder, config)
        records.write_result(
            folder, result | {"env_steps": int(steps[-1]), "eval_return_mean": returns.mean()}
        )
        progress = "".join(f"{x},{y}\n" for x, y in zip(steps, curve, strict=True))
        (folder / records.PROGRESS).write_text(f"env_steps,return_mean\n{progress}")
        evaluation = "".join(f"{value},False\n" for value in returns)
        (folder / records.EVALUATION).write_text(f"return,capped\n{evaluation}")
    return root


def seconds_to_analyse(sweep: Path) -> float:
    # CPU time, so that other work on the machine does not tilt the ratio.
    start = time.process_time()
    analyze([sweep], sweep / "analysis")
    return time.process_time() - start


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        seconds_to_analyse(write_sweep(root / "warm-up", envs=1, seeds=2))
        hundred = seconds_to_analyse(write_sweep(root / "hundred", envs=10, seeds=2))
        thousand = seconds_to_analyse(write_sweep(root / "thousand", envs=10, seeds=20))
    what = f"analysing 1,000 runs on 10 envs ({thousand:.1f} s) against 100 ({hundred:.1f} s)"
    return [(what, thousand / hundred, "at most 12×")]
