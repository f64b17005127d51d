"""Each kind of space learns, and the probe itself checks that every action lies inside its own."""

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

import rlx
from rlx.envs.make import make_env
from rlx.errors import RlxError
from tests.probes import Cue, learner_for, probe, small_run

SPACES = [{"observation": name} for name in Cue.OBSERVATIONS if name != "text"] + [
    {"action": name} for name in Cue.ACTIONS if name not in ("text", "discrete")
]


@pytest.mark.slow
@pytest.mark.parametrize("spaces", SPACES, ids=lambda spaces: "-".join(*spaces.items()))
def test_it_learns_and_exports(spaces, tmp_path):
    run = small_run(
        probe("Cue", **spaces), lr=1e-3, epochs=4, steps=768, normalize_observations=True
    )
    assert rlx.train(run, tmp_path, quiet=True)["eval_return_mean"] == 1
    assert rlx.evaluate(tmp_path, episodes=20).mean == 1

    agent = rlx.load(tmp_path)
    agent.export(tmp_path / "policy.pt2")
    exported = torch.export.load(tmp_path / "policy.pt2").module()
    env = make_env(run.env)
    for seed in range(4):
        observation, _ = env.reset(seed=seed)
        action = tree_map(torch.Tensor.numpy, exported(tree_map(torch.as_tensor, observation)))
        assert env.action_space.contains(action)
        for ours, acted in zip(*map(tree_leaves, (action, agent.act(observation))), strict=True):
            np.testing.assert_allclose(ours, acted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("spaces", "name"), [({"observation": "text"}, "Text"), ({"action": "text"}, "Text")]
)
def test_other_spaces_are_refused_by_name(spaces, name):
    with pytest.raises(RlxError, match=f"{name} space"):
        learner_for(small_run(probe("Cue", **spaces)))


def test_pixels_stay_bytes():
    learner = learner_for(small_run(probe("Cue", observation="channels_first")), updates=1)
    assert learner.collect()[0].inputs.images[0].dtype == torch.uint8
    assert learner.minibatch().inputs.images[0].dtype == torch.uint8


def test_the_first_mean_action_can_be_chosen_in_the_envs_units():
    run = small_run("Pendulum-v1", action_init=[1.5])  # its bounds are ±2
    observation, _ = make_env(run.env).reset(seed=0)
    assert learner_for(run).agent().act(observation) == pytest.approx([1.5], abs=0.1)


@pytest.mark.parametrize("env", ["Pendulum-v1", "CartPole-v1"])
def test_a_first_action_must_fit_the_env(env):
    with pytest.raises(RlxError, match="needs an env with 2 continuous actions"):
        learner_for(small_run(env, action_init=[0, 1]))


def test_a_scheduled_deviation_follows_the_budget():
    run = small_run("Pendulum-v1", steps=256, log_std_init=0, log_std_final=np.log(1 / 16))
    learner = learner_for(run)
    deviations = [learner.iterate()[0]["action_std"] for _ in range(4)]
    assert deviations == pytest.approx([1, 1 / 2, 1 / 4, 1 / 8], rel=1e-6)
