"""Helpers that many tests share."""

import csv
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
TRAIN = [sys.executable, str(ROOT / "train.py")]


def rlx_train(*arguments, cwd=ROOT, **options):
    command = [*TRAIN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, **options)


def read_rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))
