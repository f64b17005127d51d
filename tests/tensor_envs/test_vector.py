"""The vector-env interface on tensor envs."""

import io

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from torch.fx.experimental.proxy_tensor import make_fx

from rlx.config import EnvConfig
from rlx.errors import RlxError, TrainingError
from rlx.tensor_envs import TensorVectorEnv
from tests.tensor_envs.envs import TensorWalk, walk

POLES = EnvConfig(id="CartPole-v1", simulator="tensor", num_envs=3, max_episode_steps=15)
STEPS = 21


def started(config, first_seed=0):
    envs = TensorVectorEnv(config, STEPS)
    envs.start(range(first_seed, first_seed + config.num_envs))
    return envs


def play(envs, step=None):
    rng, shown = np.random.default_rng(0), []
    for actions in torch.tensor(rng.integers(2, size=(STEPS, envs.num_envs))):
        (step or envs.step)(actions)
        shown.append([envs.inputs[0].tolist(), envs.starts.tolist()])
    return shown, envs.take()


def test_endings_time_limits_and_scores_across_takes():
    envs = started(walk())
    drawn = envs.inputs[0][0, 1].item()
    for actions in [[1, 0], [0, 2], [1, 1], [0, 0], [1, 0]]:
        envs.step(torch.tensor(actions))
    taken = envs.take()
    assert taken.rewards[:, 0].tolist() == [1, 0, 1, 0, 1]
    assert np.flatnonzero(taken.ended).tolist() == [3, 6]
    assert np.flatnonzero(taken.truncated).tolist() == [6]
    assert taken.final_inputs[0].tolist() == [[4, drawn]] and envs.inputs[0][0, 1] != drawn
    assert [x.tolist() for x in taken.episodes] == [[2, 2], [2, 4], [3, 6]]
    envs.step(torch.tensor([0, 2]))  # terminated at the limit
    taken = envs.take()
    assert (envs.inputs[0][:, 0].tolist(), envs.starts.tolist()) == ([2, 0], [0, 1])
    assert [x.tolist() for x in taken.episodes] == [[3], [4], [1]]
    assert not taken.truncated.any() and envs.env_steps == 12


def test_a_repeated_action_stops_where_its_episode_ends():
    envs = started(walk().model_copy(update={"action_repeat": 3}))
    envs.step(torch.tensor([1, 2]))
    envs.step(torch.tensor([1, 1]))
    taken = envs.take()
    assert (taken.rewards.tolist(), taken.env_steps) == ([[3, 2], [1, 3]], 8)
    assert [x.tolist() for x in taken.episodes] == [[2, 4], [1, 4], [1, 2]]
    assert taken.truncated.tolist() == [[False, False], [True, False]]
    assert taken.final_inputs[0][:, 0].tolist() == [4]


@pytest.mark.parametrize("config", [POLES, walk(noisy=True)], ids=["poles", "noisy"])
def test_seeds_decide_and_a_snapshot_is_exact(config):
    original, resumed = started(config), started(config, 7)
    assert play(original)[0] == play(started(config))[0] != play(resumed)[0]
    torch.save(original.snapshot(), file := io.BytesIO())
    assert not resumed.restore(torch.load(io.BytesIO(file.getvalue())), [], []).any()
    for _ in range(2):
        np.testing.assert_equal(play(resumed), play(original))


@pytest.mark.slow
@pytest.mark.parametrize("config", [POLES, walk(noisy=True, dead_at=4)], ids=["poles", "noisy"])
def test_a_traced_step_is_the_step(config):
    eager, traced = started(config), started(config)
    graph = make_fx(lambda actions: traced.step(actions))(torch.zeros(config.num_envs, dtype=int))
    traced.start(range(config.num_envs))
    for _ in range(2):
        np.testing.assert_equal(play(traced, graph), play(eager))


def test_a_step_stays_on_its_device():
    envs = TensorVectorEnv(walk(noisy=True, dead_at=4), STEPS, "meta")
    envs.step(torch.zeros(2, dtype=int, device="meta"))
    assert all(x.is_meta for x in (*envs.inputs, envs.masks, envs.starts))


def test_masks_follow_the_state_and_a_dead_end_is_named():
    envs = started(walk(dead_at=3))
    for t in range(3):
        assert envs.masks[0].tolist() == [t % 2 == 0, t % 2 == 1, False]
        envs.step(torch.tensor([t % 2] * 2))
    with pytest.raises(TrainingError, match=r"allows no action at step 6 \(env 0\)"):
        envs.take()


@pytest.mark.parametrize(
    ("settings", "chosen"),
    [
        ({}, "tensor"),
        ({"max_episode_steps": 9}, "tensor"),
        ({"kwargs": {"g": 9}}, "gymnasium"),
        ({"action_repeat": 2}, "tensor"),
        ({"wrappers": [{"_target_": "gymnasium.wrappers.ClipAction"}]}, "gymnasium"),
        ({"id": "MountainCar-v0"}, "gymnasium"),
    ],
)
def test_a_tensor_form_stands_in_only_for_the_very_same_task(settings, chosen):
    settings = {"id": "Pendulum-v1"} | settings
    assert EnvConfig(simulator="auto", **settings).simulator == chosen
    if chosen != "tensor":
        with pytest.raises(RlxError, match="simulator=gymnasium"):
            TensorVectorEnv(EnvConfig.parse(settings | {"simulator": "tensor"}), 1)


def test_a_shape_that_would_be_broadcast_is_refused(monkeypatch):
    envs = started(walk())
    monkeypatch.setattr(TensorWalk, "transition", lambda _, x, a, n: (x, a, (a == 2).any()))
    with pytest.raises(RlxError, match=r"endings have the shape \(\), and need \(2,\)"):
        envs.step(torch.tensor([0, 2]))


def test_a_wrapper_that_only_evaluation_would_apply_is_refused(monkeypatch):
    spec = EnvSpec("Own-v0", lambda: gym.wrappers.ClipReward(TensorWalk(), 0, 1))
    monkeypatch.setitem(gym.registry, spec.id, spec)
    with pytest.raises(RlxError, match="cannot apply the wrapper ClipReward"):
        TensorVectorEnv(EnvConfig(id=spec.id, simulator="tensor"), 1)
