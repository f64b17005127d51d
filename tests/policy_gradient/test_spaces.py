"""Each kind of space learns, and the probe itself checks that every action lies inside its own."""

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

import rlx
from rlx.envs.actions import Continuous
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


@pytest.mark.parametrize("powers", [[], [3]])
def test_the_first_mean_action_can_be_chosen_in_the_envs_units(powers):
    run = small_run("Pendulum-v1", action_init=[1.5], action_powers=powers)  # its bounds are ±2
    observation, _ = make_env(run.env).reset(seed=0)
    assert learner_for(run).agent().act(observation) == pytest.approx([1.5], abs=0.1)


@pytest.mark.parametrize("env", ["Pendulum-v1", "CartPole-v1"])
@pytest.mark.parametrize("key", ["action_init", "action_powers"])
def test_a_setting_for_each_action_must_fit_the_env(env, key):
    with pytest.raises(RlxError, match=f"{key}=.* needs an env with 2 continuous actions"):
        learner_for(small_run(env, **{key: [1, 1]}))


def test_powers_give_finer_actions_near_zero_and_still_reach_the_bounds():
    actions = Continuous((3,), "float32", [-2, 0, 1], [2, 1, 5], powers=[2, 3, 2])
    samples = np.float32([-3, -1, -0.5, 0, 1, 3]).repeat(3).reshape(-1, 3)
    expected = [[-2, -2, -0.5, 0, 2, 2], [0, 0, 1 / 64, 1 / 8, 1, 1], [1, 1, 1.25, 2, 5, 5]]
    np.testing.assert_allclose(actions.from_samples(samples).T, expected)
    np.testing.assert_allclose(actions.from_samples(torch.tensor(samples), torch).T, expected)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["eager", "compiled"])
def test_the_env_gets_the_powers_of_the_samples_that_the_loss_sees(backend):
    for power in (1.5, 3):  # the second finds the first one's build
        learner = learner_for(small_run("Pendulum-v1", action_powers=[power], backend=backend))
        rollout = learner.collect()[0]
        cos, sin, speed = rollout.inputs.vectors[:, 0].T
        # Pendulum charges for its angle, its speed and the torque that it was given.
        torque_cost = -rollout.rewards[:, 0] - sin.atan2(cos) ** 2 - 0.1 * speed**2
        torques = 2 * rollout.actions.flatten().abs().clamp(max=1) ** power
        torch.testing.assert_close(torque_cost, 0.001 * torques**2, atol=2e-5, rtol=0)


@pytest.mark.slow
def test_powers_travel_with_a_stored_or_exported_policy(tmp_path):
    run = small_run("Pendulum-v1", steps=1, lr=1e-9, action_powers=[3], action_init=[0.25])
    rlx.train(run, tmp_path, quiet=True)
    agent, observation = rlx.load(tmp_path), torch.tensor([1.0, 0, 0])
    agent.export(tmp_path / "policy.pt2")
    exported = torch.export.load(tmp_path / "policy.pt2").module()
    actions = [agent.act(observation.numpy()).item(), exported(observation).item()]
    assert actions == pytest.approx([0.25, 0.25], abs=0.03)


def test_a_scheduled_deviation_follows_the_budget():
    run = small_run("Pendulum-v1", steps=256, log_std_init=0, log_std_final=np.log(1 / 16))
    learner = learner_for(run)
    deviations = [learner.iterate()[0]["action_std"] for _ in range(4)]
    assert deviations == pytest.approx([1, 1 / 2, 1 / 4, 1 / 8], rel=1e-6)
