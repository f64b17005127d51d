"""Whole runs on each kind of simulator."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

import rlx
from rlx import records
from rlx.config import EnvConfig
from rlx.errors import Interrupted
from scripts.kills import outcome
from tests.probes import small_run
from tests.support import ROOT, read_rows


def stopped_and_resumed(run, folder):
    with pytest.raises(Interrupted):
        rlx.train(run, folder, True, lambda _, spent: spent >= 0.5)
    return rlx.train(run, folder, quiet=True)


def test_a_run_on_the_example_tensor_env_resumes_exactly(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "examples/own_env")
    env = EnvConfig(id="windy_point:WindyPoint-v0", simulator="tensor", num_envs=4)
    run = small_run(env, rollout_steps=20, epochs=1, steps=320)
    assert stopped_and_resumed(run, tmp_path / "stopped")["simulator"] == "tensor"
    rlx.train(run, tmp_path / "whole", quiet=True)
    assert outcome(tmp_path / "stopped") == outcome(tmp_path / "whole")


def test_a_run_on_a_vector_env_counts_its_restarts_and_no_idle_steps(tmp_path):
    env = EnvConfig(id="CartPole-v1", simulator="vector", num_envs=3, max_episode_steps=4)
    result = stopped_and_resumed(small_run(env, rollout_steps=10, epochs=1, steps=96), tmp_path)
    assert (result["env_steps"], result["episodes"]) == (96, 24)  # 8 of each rollout's 10 steps
    assert [event["event"] for event in result["history"]] == ["restarted"]
    assert {row["return"] for row in read_rows(tmp_path / records.EPISODES)} == {"4.0"}


@pytest.mark.slow
def test_sigterm_to_every_process_saves_the_run(tmp_path):
    settings = "env=gym env.id=CartPole-v1 env.num_envs=2 env.workers=2 recipe=plain backend=eager"
    endless = "algorithm.rollout_steps=256 algorithm.epochs=1 steps=100000000"
    command = [sys.executable, "train.py", *f"{settings} {endless}".split()]
    progress, deadline = tmp_path / records.PROGRESS, time.monotonic() + 100
    with subprocess.Popen([*command, f"hydra.run.dir={tmp_path}"], cwd=ROOT) as run:
        try:
            while not (progress.exists() and read_rows(progress)):
                assert run.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            main = psutil.Process(run.pid)
            for process in (*main.children(), main):
                process.send_signal(signal.SIGTERM)
            assert run.wait(60) == 143
        finally:
            run.kill()
    result = records.read_result(tmp_path)
    assert result["status"] == "interrupted"
    assert result["env_steps"] == int(read_rows(progress)[-1]["env_steps"])
