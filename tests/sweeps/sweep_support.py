"""Tiny sweeps, and ways to catch one in the middle."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil

from rlx import records
from tests.support import ROOT, TRAIN, warm

TINY = ["backend=eager", "steps=64", "algorithm.rollout_steps=16", "algorithm.epochs=1"]
SCRIPTED = [*TINY, "eval.episodes=2", "env=gym", "env.id=tests.sweeps.scripted_env:Scripted-v0"]
# A policy that stays at `algorithm.action_init`, so that its settings decide its score.
STILL = ["backend=eager", "steps=8", "algorithm.rollout_steps=4", "algorithm.epochs=1"]
STILL += ["algorithm.lr=1e-9", "algorithm.hidden=[]", "eval.episodes=1"]
NO_REPORT = "hydra.sweeper.report=false"
NO_WORKERS = "hydra/launcher=basic"  # each would import torch


def dials(*names):
    return "env=" + ",".join(f"tests.sweeps.scripted_env:{name}-v0" for name in names)


def configs(folder):
    return [records.read_config(path.parent) for path in sorted(folder.glob("*/config.yaml"))]


def command(folder, *arguments):
    return ["-m", *SCRIPTED, f"hydra.sweep.dir='{folder}'", *arguments]


def sweep(folder, *arguments, **options):
    return warm("train", *command(folder, *arguments), **options)


def results(folder):
    paths = sorted(folder.glob("**/result.json"))
    return {path.parent: json.loads(path.read_bytes()) for path in paths}


def weights(folder):
    return {run.relative_to(folder): r["weights_sha256"] for run, r in results(folder).items()}


def finished_files(folder):
    """When each file of each finished run was written."""
    runs = [run for run, result in results(folder).items() if result["status"] == "finished"]
    return {path: path.stat().st_mtime_ns for run in runs for path in run.glob("[a-z]*.*")}


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def held_sweep(folder, *arguments, after):
    """A sweep with a run held in mid-training. On leaving, checks that its workers end."""
    process = subprocess.Popen(
        [*TRAIN, *command(folder, *arguments)],
        cwd=ROOT,
        env=os.environ | {"HOLD_IN": str(folder.parent), "HOLD_AFTER": str(after)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        wait_until(lambda: (folder.parent / "held").exists() or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        workers = psutil.Process(process.pid).children(recursive=True)
        assert workers
        yield process
        wait_until(lambda: not any(map(is_alive, workers)))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stderr.close()
