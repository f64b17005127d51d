"""A signal is answered even while the env is in trouble."""

import signal
import subprocess
import time

import pytest

from rlx import records
from rlx.errors import Interrupted
from rlx.policy_gradient.ppo import PPO
from rlx.run.signals import deferred_signals
from tests.probes import small_run
from tests.run.stopping import train
from tests.support import TRAIN

HANGING = """
import hashlib, sys, time
import gymnasium as gym
from gymnasium.envs.classic_control import CartPoleEnv

class Hangs(CartPoleEnv):
    steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps < 200:  # past the checks before training
            return super().step(action)
        print("hanging", file=sys.stderr, flush=True)
        {hang}

gym.register("Hangs-v0", Hangs)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hang", "number"),
    [
        ("time.sleep(600)", signal.SIGTERM),
        ("hashlib.pbkdf2_hmac('sha256', b'a', b'b', 10**9)", signal.SIGINT),
    ],
    ids=["in Python", "in native code"],
)
def test_a_hanging_env_gets_a_message_and_a_second_signal_ends_it(tmp_path, hang, number):
    (tmp_path / "hanging.py").write_text(HANGING.format(hang=hang))
    arguments = ["env=gym", "env.id=hanging:Hangs-v0", "backend=eager", "hydra.run.dir=run"]
    with subprocess.Popen([*TRAIN, *arguments], cwd=tmp_path, stderr=subprocess.PIPE) as run:
        try:
            assert any(b"hanging" in line for line in run.stderr)
            time.sleep(0.2)
            run.send_signal(number)
            assert any(b"A second signal" in line for line in run.stderr)
            assert run.poll() is None
            run.send_signal(number)
            assert run.wait(30) == 128 + number
        finally:
            run.kill()
    assert records.read_result(tmp_path / "run")["status"] in ("interrupted", "running")


def test_a_signal_to_the_process_and_then_to_its_group_is_one(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: signal.raise_signal(signal.SIGTERM))
    with deferred_signals() as received:
        signal.raise_signal(signal.SIGTERM)
        assert received == [signal.SIGTERM]
        with pytest.raises(Interrupted):
            signal.raise_signal(signal.SIGTERM)


def test_a_simulator_that_the_same_signal_killed_does_not_fail_the_run(tmp_path, monkeypatch):
    def iterate(learner):
        signal.raise_signal(signal.SIGTERM)
        raise BrokenPipeError

    with monkeypatch.context() as patch, pytest.raises(Interrupted) as stop:
        patch.setattr(PPO, "iterate", iterate)
        train(small_run("CartPole-v1"), tmp_path)
    assert stop.value.signal_number == signal.SIGTERM
    assert records.read_result(tmp_path)["status"] == "interrupted"
    assert train(small_run("CartPole-v1"), tmp_path)["status"] == "finished"
