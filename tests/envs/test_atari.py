"""Atari games: preprocessing, seeded resets, and ale-py's vector env."""

import sys
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest

from rlx.config import EnvConfig
from rlx.envs.atari import emulator_of
from rlx.envs.make import make_env
from rlx.envs.vector import make_vector_env
from rlx.errors import RlxError


def episode(env, seed, steps=150):
    actions = np.random.default_rng(seed).integers(env.action_space.n, size=steps).tolist()
    first, info = env.reset(seed=seed)
    return first, info, [env.step(action) for action in actions]


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("ale_py:Asterix-v0", {}),
        pytest.param("ALE/Breakout-v5", {"mode": 4}, marks=pytest.mark.slow),  # with paddles
        pytest.param("ALE/SpaceInvaders-v5", {"difficulty": 1}, marks=pytest.mark.slow),
    ],
)
def test_a_seeded_reset_is_ale_pys_own_without_its_reload(monkeypatch, env_id, kwargs):
    kwargs = kwargs | {"obs_type": "grayscale"}
    ours = make_env(EnvConfig(id=env_id, kwargs=kwargs, wrappers=[]))
    theirs, seeds = gym.make(env_id, **kwargs), [3, 2**31 + 5, 4, 3]
    expected = [episode(theirs, seed) for seed in seeds]
    monkeypatch.setattr("ale_py.roms.get_rom_path", None)
    np.testing.assert_equal([episode(ours, seed) for seed in seeds], expected)


def test_a_new_game_takes_a_closed_ones_emulator_and_nothing_of_its_past(monkeypatch):
    with make_env(EnvConfig(id="ALE/Asterix-v5")) as earlier:  # whose wrapper alters the game
        episode(earlier, 1)
    expected = episode(gym.make("ALE/Asterix-v5"), 2)
    with monkeypatch.context() as patch:
        patch.setattr("ale_py.roms.get_rom_path", None)
        later = make_env(EnvConfig(id="ALE/Asterix-v5", wrappers=[]))
    np.testing.assert_equal(episode(later, 2), expected)


def test_an_emulator_serves_one_open_game_of_its_own_settings():
    config = EnvConfig(id="ALE/Pong-v5", wrappers=[])
    with make_env(config) as closed_twice:
        spare = emulator_of(closed_twice)
    closed_twice.close()
    other_mode = config.model_copy(update={"kwargs": {"mode": 1}})
    own_code = config.model_copy(update={"wrappers": [{"_target_": f"{__name__}.OwnWrapper"}]})
    games = [make_env(each) for each in (other_mode, own_code, config, config)]
    assert [emulator_of(game) is spare for game in games] == [False, False, True, False]


class OwnWrapper(gym.Wrapper):
    pass


def test_any_ale_id_gets_the_usual_preprocessing_unless_its_config_says_otherwise():
    env = make_env(EnvConfig(id="ALE/Asterix-v5"))
    first, _, steps = episode(env, 0)
    assert first in env.observation_space and first.shape == (4, 84, 84)
    assert {step[1] for step in steps} == {0, 1}
    assert env.get_wrapper_attr("total") == 50 * sum(step[1] for step in steps)
    assert EnvConfig(id="ALE/Pong-v5", wrappers=[]).wrappers == []  # as a stored run has it
    assert EnvConfig(id="ALE/Pong-v5", kwargs={"obs_type": "ram"}).wrappers == []


@pytest.mark.slow
def test_ale_pys_vector_env_plays_the_game_that_evaluation_does():
    def play(simulator):
        settings = {"kwargs": {"repeat_action_probability": 0.0}, "max_episode_steps": 130}
        config = EnvConfig(id="ALE/Asterix-v5", num_envs=2, simulator=simulator, **settings)
        with closing(make_vector_env(config)) as envs:
            envs.start([0, 1])
            frames = [envs.inputs[1].astype(int)]
            for actions in np.random.default_rng(0).integers(9, size=(140, 2)).tolist():
                envs.step(actions)
                frames.append(envs.inputs[1].astype(int))
            return np.array(frames), envs.take()

    (frames, taken), (expected_frames, expected) = play("vector"), play("gymnasium")
    assert np.abs(frames - expected_frames).max() <= 1
    assert np.abs(taken.final_inputs[1].astype(int) - expected.final_inputs[1]).max() <= 1
    np.testing.assert_equal(taken._replace(final_inputs=0), expected._replace(final_inputs=0))
    assert taken.rewards.max() == 1 and taken.episodes.returns.max() >= 50


@pytest.mark.parametrize(
    ("version", "message"), [((3, 14), "pip install"), ((3, 15), "no build for Python 3.15")]
)
def test_without_ale_py_the_cause_is_named(monkeypatch, version, message):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    monkeypatch.setattr(sys, "version_info", version)
    with pytest.raises(RlxError, match=message):
        make_env(EnvConfig(id="ale_py:Alien-v0"))


@pytest.mark.parametrize(
    ("settings", "chosen"),
    [({}, "vector"), ({"wrappers": []}, "gymnasium"), ({"kwargs": {"mode": 1}}, "gymnasium")],
)
def test_auto_takes_the_vector_env_only_for_the_usual_game(settings, chosen):
    assert EnvConfig(id="ALE/Pong-v5", simulator="auto", **settings).simulator == chosen
