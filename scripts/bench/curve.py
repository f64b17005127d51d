"""What evaluation during training costs, at the intervals that docs/runs.md suggests."""

import tempfile
import time
from collections.abc import Iterator
from unittest import mock

import rlx
from rlx.run.curve import Curve
from scripts.bench.timing import Row, composed

# The interval is 20 × eval.episodes × the longest episode.
CASES = [
    ("cartpole", 50_000, 5),
    ("pendulum", 20_000, 5),
    ("lunar_lander", 100_000, 5),
]
POINTS = 4


def share(env: str, every: int, episodes: int) -> float:
    """CPU time in evaluations, over the rest of the loop, once the first interval has compiled."""
    settings = [f"steps={POINTS * every}", f"eval.every_steps={every}", f"eval.episodes={episodes}"]
    run, add = composed(f"env={env}", "env.workers=1", *settings), Curve.add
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
    for env, every, episodes in CASES:
        what = f"{episodes} episodes of {env} every {every:,} steps, against training"
        yield what, share(env, every, episodes), "< 0.1"
