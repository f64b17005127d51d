"""How long a user waits for an answer, beside the time that `import torch` takes."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from scripts.bench.timing import TRAIN, Row, in_turns, seconds

ROUNDS = 3
ANSWERS = {
    "train.py --help": [*TRAIN, "--help"],
    "a config error": [*TRAIN, "algorithm.lr=-1"],
    "rlx-analyze --help": [str(Path(sys.executable).with_name("rlx-analyze")), "--help"],
}
# Runs the command in the same process, and prints when its first update begins.
FIRST_UPDATE = """
import os, time, torch
start = time.perf_counter()
from rlx.cli.train import main
from rlx.policy_gradient.loop import PolicyGradient
PolicyGradient.iterate = lambda _: (print(time.perf_counter() - start, flush=True), os._exit(0))
main()
"""


def wait_for(command: list[str]) -> float:
    return seconds(lambda: subprocess.run(command, capture_output=True))


def to_first_update(env: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", FIRST_UPDATE, f"env={env}", f"hydra.run.dir={folder}"]
        return float(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def measure() -> Iterator[Row]:
    commands = [[sys.executable, "-c", "import torch"], *ANSWERS.values()]
    torch, *waits = in_turns(ROUNDS, *(partial(wait_for, command) for command in commands))
    for what, wait in zip(ANSWERS, waits, strict=True):
        yield f"{what} ({wait:.2f} s) against importing torch ({torch:.2f} s)", wait / torch, ""
    for env in ("cartpole", "lunar_lander", "asterix"):
        to_first_update(env)  # fills the cache
        (wait,) = in_turns(ROUNDS, partial(to_first_update, env))
        yield f"seconds from `import torch` to training on {env}", wait, "under 1"
