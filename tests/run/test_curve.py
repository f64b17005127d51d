"""Evaluation during training, and logs that gain columns."""

import pytest

import rlx
from rlx import records
from rlx.config import CheckpointConfig, EnvConfig, EvalConfig, GAConfig, RunConfig
from rlx.policy_gradient.ppo import PPO
from tests.probes import small_run
from tests.run.stopping import finish, stop_at, train
from tests.support import read_rows

ONE_SIMULATOR = """
    import gymnasium as gym
    import numpy as np

    world = {"t": 0}

    class Own(gym.Env):
        observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            world["t"] = 0
            return np.zeros(1, np.float32), {}

        def step(self, action):
            world["t"] += 1
            return np.float32([world["t"]]), action + np.random.rand(), world["t"] == 7, False, {}

    gym.register("Own-v0", Own)
"""


def ppo(every, env="Pendulum-v1", steps=320):
    env, evaluation = EnvConfig(id=env, max_episode_steps=30), EvalConfig(episodes=2, **every)
    return small_run(env, steps=steps, normalize_observations=True, eval=evaluation)


def ga(every):
    return RunConfig(
        env=EnvConfig(id="Pendulum-v1", max_episode_steps=16),
        algorithm=GAConfig(population=4, episodes=1, generations=5),
        eval=EvalConfig(episodes=2, **every),
    )


EVERY = {"every_steps": 100}


@pytest.mark.slow
@pytest.mark.parametrize("run", [ppo, ga])
def test_it_changes_no_weight_and_resumes_exactly(tmp_path, run):
    plain = finish(run({}), tmp_path / "plain")
    assert not (tmp_path / "plain/evaluations.csv").exists()
    assert finish(run(EVERY), tmp_path / "whole") == plain
    rows = read_rows(tmp_path / "whole/evaluations.csv")
    assert [row["env_steps"] for row in rows] == ["0", "128", "256", "320"]
    final = records.read_result(tmp_path / "whole")["eval_return_mean"]
    assert float(rows[-1]["return_mean"]) == pytest.approx(final)

    stop_at(0.4, run(EVERY), tmp_path / "stopped")
    at_128 = rlx.evaluate(tmp_path / "stopped").mean
    assert float(rows[1]["return_mean"]) == pytest.approx(at_128)
    for share in (0.6, 1):
        stop_at(share, run({}), tmp_path / "stopped")  # the stored interval holds
    assert finish(run(EVERY), tmp_path / "stopped") == plain
    assert read_rows(tmp_path / "stopped/evaluations.csv") == rows


@pytest.mark.parametrize("first", [128, 192], ids=["on the grid", "off it"])
def test_an_extended_run_has_the_rows_of_a_direct_one(tmp_path, first):
    train(ppo(EVERY, steps=first), tmp_path / "extended")
    for name in ("extended", "direct"):
        train(ppo(EVERY), tmp_path / name)
    extended, direct = (read_rows(tmp_path / n / "evaluations.csv") for n in ("extended", "direct"))
    assert extended == direct


def test_an_env_with_one_simulator_is_not_disturbed(tmp_path, save_module):
    save_module("own_env.py", ONE_SIMULATOR)
    plain = finish(ppo({}, "own_env:Own-v0"), tmp_path / "plain")
    run = ppo(EVERY, "own_env:Own-v0")
    assert finish(run, tmp_path / "whole") == plain
    rows = read_rows(tmp_path / "whole/evaluations.csv")
    assert [row["env_steps"] for row in rows] == ["0", "128", "256", "320"]
    stop_at(0.6, run, tmp_path / "stopped")
    train(run, tmp_path / "stopped")
    assert read_rows(tmp_path / "stopped/evaluations.csv")[:2] == rows[:2]
    assert not (tmp_path / "stopped" / records.POLICIES).exists()


def test_progress_gains_a_column_and_still_resumes_from_before_it(tmp_path, monkeypatch):
    def after_update(learner, episodes):
        return {"late": 7} if learner.env_steps >= 192 else {}

    monkeypatch.setattr(PPO, "after_update", after_update)
    run = small_run("CartPole-v1", checkpoint=CheckpointConfig(every_steps=1))
    whole = finish(run, tmp_path / "whole")
    assert [row["late"] for row in read_rows(tmp_path / "whole/progress.csv")] == ["", "", "7", "7"]
    stop_at(0.75, run, tmp_path / "stopped")
    (tmp_path / "stopped/checkpoint.pt").unlink()
    assert finish(run, tmp_path / "stopped") == whole
