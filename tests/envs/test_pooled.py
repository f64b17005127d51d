"""EnvPool as the training simulator. Most tests use a stand-in, since it is an optional extra."""

import importlib.metadata
import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import gymnasium as gym
import pytest

import rlx
from rlx import records
from rlx.config import EnvConfig
from rlx.errors import Interrupted, RlxError
from scripts.kills import outcome
from tests.probes import small_run
from tests.support import read_rows


def doubled_cartpole(env_id, num_envs, num_threads, seed, max_episode_steps):
    """A pool of one env, whose doubled rewards show where it was used."""
    pool = gym.make_vec(env_id, 1, "sync", max_episode_steps=max_episode_steps)
    return SimpleNamespace(
        reset=lambda: pool.reset(seed=seed),
        step=gym.wrappers.vector.TransformReward(pool, lambda rewards: 2 * rewards).step,
    )


@pytest.fixture
def stand_in(monkeypatch):
    module = SimpleNamespace(
        __spec__=ModuleSpec("envpool", None),
        make_gymnasium=doubled_cartpole,
        list_all_envs=lambda: ["CartPole-v1"],
    )
    monkeypatch.setitem(sys.modules, "envpool", module)
    version = importlib.metadata.version
    monkeypatch.setattr(
        importlib.metadata, "version", lambda name: "0" if name == "envpool" else version(name)
    )


def reward_per_step(path):
    return {float(row["return"]) / int(row["length"]) for row in read_rows(path)}


def test_training_uses_the_pool_evaluation_does_not_and_the_run_says_so(stand_in, tmp_path):
    env = EnvConfig(id="CartPole-v1", simulator="envpool", max_episode_steps=12)
    result = rlx.train(small_run(env), tmp_path, quiet=True)
    assert result["simulator"] == "envpool" and "envpool" in result["versions"]
    assert reward_per_step(tmp_path / records.EPISODES) == {2}
    assert reward_per_step(tmp_path / records.EVALUATION) == {1}
    assert max(int(row["length"]) for row in read_rows(tmp_path / records.EPISODES)) == 12


def test_an_env_that_the_pool_lacks_is_refused(stand_in, tmp_path):
    with pytest.raises(RlxError, match="cannot stand in for Pendulum-v1"):
        rlx.train(small_run(EnvConfig(id="Pendulum-v1", simulator="envpool")), tmp_path)


def test_settings_that_the_pool_would_ignore_are_refused():
    with pytest.raises(RlxError, match="takes no kwargs"):
        EnvConfig.parse({"id": "CarRacing-v3", "simulator": "envpool", "kwargs": {"a": 1}})


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"id": "CarRacing-v3"}, "envpool"),
        ({"id": "CarRacing-v3", "kwargs": {"continuous": False}}, "gymnasium"),
        ({"id": "Taxi-v4"}, "gymnasium"),
    ],
)
def test_auto_takes_the_pool_only_where_it_pays(stand_in, settings, expected):
    assert EnvConfig.parse(settings | {"simulator": "auto"}).simulator == expected


def test_without_the_extra_auto_falls_back_and_asking_names_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "envpool", None)
    assert EnvConfig.parse({"id": "CarRacing-v3", "simulator": "auto"}).simulator == "gymnasium"
    with pytest.raises(RlxError, match="pip install"):
        rlx.train(small_run(EnvConfig(id="CartPole-v1", simulator="envpool")), tmp_path)


@pytest.mark.slow
def test_a_run_on_a_real_pool_for_each_env_resumes_exactly(tmp_path):
    pytest.importorskip("envpool")
    env = EnvConfig(id="CartPole-v1", simulator="envpool", action_repeat=2, num_envs=2)
    run = small_run(env, rollout_steps=16, epochs=1, steps=96)
    with pytest.raises(Interrupted):
        rlx.train(run, tmp_path / "stopped", True, lambda _, spent: spent >= 0.5)
    for name in ("stopped", "whole"):
        rlx.train(run, tmp_path / name, quiet=True)
    assert outcome(tmp_path / "stopped") == outcome(tmp_path / "whole")
