"""Helpers that many tests share."""

import csv
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from rlx.sweeps.worker import kill_tree

ROOT = Path(__file__).parent.parent
TRAIN = [sys.executable, str(ROOT / "train.py")]
TIMEOUT_SECONDS = 600

_WARM = multiprocessing.get_context("forkserver")
_WARM.set_forkserver_preload(["rlx.run.training", "rlx.run.pictures", "rlx.analysis", "optuna"])


def rlx_train(*arguments, cwd=ROOT, **options):
    """In a new interpreter, as users start it."""
    command = [*TRAIN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, **options)


def warm(program, *arguments, cwd=ROOT, env=None, draws=False):
    """`rlx-<program>`, in a process that is forked with its libraries already imported."""
    argv = [f"rlx-{program}", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as scratch:
        streams = Path(scratch, "stdout"), Path(scratch, "stderr")
        settings = argv, cwd, dict(env or os.environ), streams, draws
        process = _WARM.Process(target=_command, args=(program, *settings))
        process.start()
        process.join(TIMEOUT_SECONDS)
        if process.is_alive():
            kill_tree(process.pid)
            raise subprocess.TimeoutExpired(argv, TIMEOUT_SECONDS)
        output = [stream.read_text("utf-8") for stream in streams]
    return subprocess.CompletedProcess(argv, process.exitcode, *output)


def _command(program, argv, cwd, env, streams, draws):
    for number, stream in enumerate(streams, 1):
        os.dup2(os.open(stream, os.O_WRONLY | os.O_CREAT), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = argv
    if not draws:
        skip_pictures(pytest.MonkeyPatch())
    pkgutil.resolve_name(f"rlx.cli.{program}:main")()


def skip_pictures(monkeypatch):
    """They take most of a tiny sweep's time."""
    monkeypatch.setattr("rlx.run.pictures.draw", lambda *_: None)
    monkeypatch.setattr("rlx.sweeps.tuning.pictures.draw", lambda *_: None)
    monkeypatch.setattr("rlx.analysis.figures.render", lambda _: {"png": b"", "pdf": b""})


def read_rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))
