"""The critic, discounting and time limits, on envs with known values."""

import numpy as np
import pytest
import torch

from rlx.networks.inputs import Inputs
from tests.probes import learner_for, probe, small_run


def values(learner, *observations):
    inputs = Inputs(torch.tensor(observations, dtype=torch.float32).view(-1, 1))
    return learner.network.policy_and_value(learner.weights, inputs)[1].tolist()


def trained(env, gamma):
    run = small_run(env, gamma=gamma, lr=5e-3, lr_schedule="linear", epochs=5, steps=64 * 40)
    return learner_for(run, updates=40)


def test_one_reward_is_worth_itself():
    assert values(trained(probe("Counting"), 0.9), 0) == pytest.approx([1], abs=0.02)


def test_a_later_reward_is_discounted():
    learner = trained(probe("PaysAtTheEnd", length=3), 0.5)
    assert values(learner, 0, 1, 2) == pytest.approx([0.25, 0.5, 1], abs=0.03)


def test_a_time_limit_does_not_lower_the_value():
    learner = trained(probe("Featureless", length=0, max_episode_steps=3), 0.5)
    assert values(learner, 0) == pytest.approx([2], abs=0.05)  # 1.4 if the limit ended the world


def test_a_time_limit_bootstraps_from_the_final_observation_and_ends_the_sum():
    env = probe("Counting", length=0, max_episode_steps=3)
    learner = learner_for(small_run(env, rollout_steps=6, gamma=0.5, gae_lambda=1))
    returns = learner.targets(learner.collect()[0]).returns.ravel()
    (after_limit,) = values(learner, 3)
    assert abs(after_limit - values(learner, 0)[0]) > 0.01
    expected = [1.75 + after_limit / 8, 1.5 + after_limit / 4, 1 + after_limit / 2]
    assert returns.tolist() == pytest.approx(expected * 2, abs=1e-6)


def test_a_termination_on_the_last_allowed_step_is_a_termination():
    env = probe("Counting", length=2, max_episode_steps=2)
    learner = learner_for(small_run(env, rollout_steps=4, gamma=0.5, gae_lambda=1))
    assert learner.targets(learner.collect()[0]).returns.ravel().tolist() == pytest.approx(
        [1.5, 1] * 2
    )


@pytest.mark.parametrize("name", ["Counting", "ReusesItsArray"])
def test_each_row_is_a_real_step_with_its_own_observation(name):
    learner = learner_for(small_run(probe(name, length=2, num_envs=3), rollout_steps=4))
    rollout, episodes = learner.collect()
    assert rollout.inputs.vectors.view(4, 3).T.tolist() == [[0, 1, 0, 1]] * 3
    assert rollout.rewards.tolist() == [[1] * 3] * 4
    assert episodes.lengths.tolist() == [2] * 6
    assert episodes.env_steps.tolist() == [6, 6, 6, 12, 12, 12]


def test_a_reused_array_does_not_overwrite_the_final_observation():
    env = probe("ReusesItsArray", length=0, max_episode_steps=3)
    rollout, _ = learner_for(small_run(env, rollout_steps=7)).collect()
    assert rollout.next_inputs.vectors.ravel().tolist() == [1, 2, 3, 1, 2, 3, 1]


@pytest.mark.parametrize(("rows", "batch_size", "steps"), [(65, 64, 2), (1, 64, 1), (3, 1, 3)])
def test_no_minibatch_size_gives_nan(rows, batch_size, steps):
    learner = learner_for(small_run("CartPole-v1", rollout_steps=rows, batch_size=batch_size), 2)
    assert learner.weights.isfinite().all()
    minibatches = learner.main_step.minibatches
    seen = [
        minibatches.current().returns.clone() for _ in minibatches.epoch(np.random.default_rng(0))
    ]
    assert len(seen) == steps
    assert set(torch.cat(seen).tolist()) == set(minibatches.stored.returns.ravel().tolist())


def test_no_two_envs_of_two_runs_share_a_stream():
    env = probe("RandomStart", num_envs=4)
    starts = [learner_for(small_run(env, seed=seed)).collect()[0].inputs.vectors for seed in (0, 1)]
    assert len(np.unique(starts)) == np.size(starts)


def test_action_repeat_counts_simulator_steps():
    learner = learner_for(small_run(probe("Counting", length=5, action_repeat=2), rollout_steps=6))
    rollout, episodes = learner.collect()
    assert rollout.rewards.ravel().tolist() == [2, 2, 1] * 2
    assert (learner.env_steps, episodes.lengths.tolist()) == (10, [5, 5])
