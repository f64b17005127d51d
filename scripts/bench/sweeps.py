"""What a sweep adds to its runs: compilations, time between jobs, and contention."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from rlx import records
from scripts.bench.timing import TRAIN, Row, seconds

RUNS = 10
WARM_UP_RUNS = 2  # each worker's first run also imports torch
BATCH_SIZES = (64, 128)


def sweep(folder: Path, *arguments: str) -> str:
    """PPO on CartPole, with a cache of compiled code beside the folder. Returns its notices."""
    common = ["backend=compiled", "hydra.sweeper.report=false", f"hydra.sweep.dir={folder}"]
    done = subprocess.run(
        [*TRAIN, "-m", *common, *arguments],
        env=os.environ | {"RLX_CACHE_DIR": str(folder.parent / "cache")},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stderr


def timed_sweep(folder: Path, jobs: int) -> tuple[float, float]:
    """For each run after the warm-up: seconds on the clock, and seconds in the training loop."""
    shape = f"algorithm.batch_size={BATCH_SIZES[0]}"
    sweep(folder, shape, "steps=60000", f"seed=range({RUNS})", f"hydra.launcher.n_jobs={jobs}")
    ends = sorted(
        (path.stat().st_mtime, path.parent) for path in folder.glob(f"*/{records.RESULT}")
    )
    times = [end for end, _ in ends]
    # The mean of the workers' last ends, less that of their warm-up ends.
    elapsed = (sum(times[-jobs:]) - sum(times[WARM_UP_RUNS - jobs : WARM_UP_RUNS])) / jobs
    counted = [records.read_result(run)["train_seconds"] for _, run in ends[WARM_UP_RUNS:]]
    return elapsed / len(counted), sum(counted) / len(counted)


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        shapes = f"algorithm.batch_size={','.join(map(str, BATCH_SIZES))}"
        notices = sweep(root / "cold", "steps=2048", "seed=0,1", "algorithm.lr=1e-3,2e-3", shapes)
        alone, training = timed_sweep(root / "one", jobs=1)
        paired, _ = timed_sweep(root / "two", jobs=2)
        tiny = (f"algorithm.batch_size={BATCH_SIZES[0]}", "steps=1024")
        few, many = (
            seconds(partial(sweep, root / str(runs), *tiny, f"seed=range({runs})"))
            for runs in (6, 60)
        )
    return [
        ("throughput of two jobs against one, after start-up", alone / paired, "at least 1.8×"),
        ("seconds a job outside its training loop", alone - training, "under 1"),
        (f"60 tiny runs ({many:.1f} s) against 6 ({few:.1f} s)", many / few, "at most 10×"),
        (
            f"compilations a shape ({4 * len(BATCH_SIZES)} runs, {len(BATCH_SIZES)} shapes)",
            notices.count("Compiling the update") / len(BATCH_SIZES),
            "1",
        ),
    ]
