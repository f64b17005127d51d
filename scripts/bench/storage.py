"""Checkpoints beside writing and reading their bytes, and evaluation beside the bare env."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import rlx
from rlx import records
from rlx.run import checkpoints
from scripts.bench.timing import Row, bare_rate, composed, in_turns, seconds

ROUNDS = 5
BRIEF = ("env.workers=1", "eval.episodes=1", "device=cpu")


def checkpoint_rows(folder: Path) -> Iterator[Row]:
    path = folder / records.CHECKPOINT
    checkpoint, content = checkpoints.read(path), path.read_bytes()

    def write_bytes() -> None:
        with (folder / "plain").open("wb", buffering=0) as file:
            file.write(content)
            os.fsync(file.fileno())

    saving, loading, writing = in_turns(
        ROUNDS,
        lambda: 1000 * seconds(lambda: checkpoints.save(folder, checkpoint)),
        lambda: 1000 * seconds(lambda: rlx.load(folder)),
        lambda: 1000 * seconds(write_bytes),
    )
    size = f"a checkpoint of {len(content) / 2**20:.1f} MiB"
    for what, ours in [("saving", saving), ("loading", loading)]:
        times = f"{ours:.1f} ms) against writing its bytes ({writing:.1f} ms"
        yield f"{what} {size} ({times})", ours / writing, ""


def evaluation_row(folder: Path, episodes: int, bare: float) -> Row:
    outcomes = []
    elapsed = seconds(lambda: outcomes.extend(rlx.evaluate(folder, episodes).outcomes))
    rate = sum(outcome.length for outcome in outcomes) / elapsed
    what = f"evaluating {episodes} episodes of {folder.name} ({rate:,.0f} steps/s)"
    return f"{what} against the bare env ({bare:,.0f})", rate / bare, ""


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        for name, steps, sizes in [("cartpole", 50_000, (15, 1500)), ("asterix", 1, ())]:
            run, folder = composed(f"env={name}", f"steps={steps}", *BRIEF), Path(scratch, name)
            rlx.train(run, folder, quiet=True)
            yield from checkpoint_rows(folder)
            bare = bare_rate(run.env, 4096)
            yield from (evaluation_row(folder, episodes, bare) for episodes in sizes)
