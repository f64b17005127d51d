"""What evaluation during training costs, at the intervals that docs/runs.md suggests."""

import tempfile
import time
from collections.abc import Iterator
from unittest import mock

import rlx
from rlx.run.curve import Curve
from scripts.bench.timing import Row, composed

EPISODES, POINTS = 5, 4
CASES = [
    ("cartpole", "tensor", 100_000),
    ("pendulum", "tensor", 40_000),
    ("cartpole", "gymnasium", 100_000),
    ("lunar_lander", "gymnasium", 25_000),
]


def share(env: str, simulator: str, every: int) -> float:
    """CPU time in evaluations, over the rest of the loop, once the first interval has compiled."""
    settings = [f"steps={POINTS * every}", f"eval.every_steps={every}", f"eval.episodes={EPISODES}"]
    run = composed(f"env={env}", f"env.simulator={simulator}", "env.workers=1", *settings)
    add = Curve.add
    spans = []

    def timed(*arguments: object) -> None:
        start = time.process_time()
        add(*arguments)
        spans.append((start, time.process_time()))

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(Curve, "add", timed):
        rlx.train(run, folder, quiet=True)
    evaluating = sum(end - start for start, end in spans[2:])
    return evaluating / (spans[-1][1] - spans[1][1] - evaluating)


def measure() -> Iterator[Row]:
    for env, simulator, every in CASES:
        what = f"{EPISODES} episodes of {env} ({simulator}) every {every:,} steps, against training"
        yield what, share(env, simulator, every), "< 0.1"
