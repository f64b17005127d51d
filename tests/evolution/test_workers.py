import os
import signal
import subprocess
import sys
import time

import joblib
import numpy as np
import psutil
import pytest

from rlx.errors import TrainingError
from rlx.evolution.loop import GeneticAlgorithm
from rlx.run.folder import locked
from tests.evolution.support import BOTH_MODIFICATIONS, own_env, small_run
from tests.support import ROOT

pytestmark = pytest.mark.slow


def history(env, workers):
    learner = GeneticAlgorithm(small_run(env | {"workers": workers}, **BOTH_MODIFICATIONS))
    try:
        generations = [learner.iterate() for _ in range(3)]
    finally:
        learner.close()
    rows = [(row, episodes.returns.tolist()) for row, episodes in generations]
    return rows, learner.population.tobytes()


def test_results_do_not_depend_on_workers_even_with_a_global_generator():
    env = own_env("Untidy", uses_global=True) | {"num_envs": 6}
    np.random.seed(0)
    assert history(env, 1) == history(env, 3)


def test_workers_start_inside_a_joblib_worker():
    env = own_env("Untidy")
    (inside,) = joblib.Parallel(n_jobs=2, backend="loky")([joblib.delayed(history)(env, 2)])
    assert inside == history(env, 1)


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        ("reward", TrainingError, "infinite reward at step 3 .* after 0 generations"),
        ("raise", RuntimeError, "ZeroDivisionError: the env's own bug"),
        ("die", TrainingError, "worker process died with exit code -9"),
    ],
)
def test_a_workers_failure_reaches_the_run(learner_on, fault, kind, message):
    before = psutil.Process().children()
    env = own_env("Probe", fault=fault, main_pid=os.getpid()) | {"workers": 2}
    learner = learner_on(env, max_steps=5)
    with pytest.raises(kind, match=message):
        learner.iterate()
    learner.close()
    assert set(psutil.Process().children()) <= set(before)


# It has no `__main__` guard, and registers an env of its own.
SCRIPT = """
import os, sys
import gymnasium as gym
import rlx
from tests.evolution.envs import Probe
from tests.evolution.support import small_run

class Mine(Probe):
    pass

gym.register("Mine-v0", Mine)
kwargs = {"fault": "stall", "main_pid": os.getpid(), "flag": sys.argv[1]}
rlx.train(small_run({"id": "Mine-v0", "kwargs": kwargs, "workers": 2}, max_steps=5), sys.argv[2])
"""


def wait_for(condition):
    deadline = time.monotonic() + 50
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_busy_worker_leaves_signals_to_the_run_and_ends_with_a_killed_parent(tmp_path):
    flags, folder = tmp_path / "flags", tmp_path / "run"
    flags.mkdir()
    with subprocess.Popen([sys.executable, "-c", SCRIPT, flags, folder], cwd=ROOT) as parent:
        try:
            (flag,) = wait_for(lambda: list(flags.iterdir()))
            worker = psutil.Process(int(flag.name))
            assert not any(file.path.endswith(".lock") for file in worker.open_files())
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2):
                worker.send_signal(number)
            time.sleep(0.3)
            assert not has_ended(worker)
        finally:
            parent.kill()
    with locked(folder):
        assert wait_for(lambda: has_ended(worker))
