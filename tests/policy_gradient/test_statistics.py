"""Recurrences, running moments and exploration noise."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, special

from rlx.policy_gradient.advantages import generalized_advantages, linear_recurrence
from rlx.policy_gradient.exploration import Exploration
from rlx.policy_gradient.normalization import RewardScaler, RunningMeanStd


@given(st.lists(st.floats(-10, 10), min_size=1, max_size=70), st.floats(0, 1))
def test_the_recurrence_is_a_first_order_filter(values, factor):
    ours = linear_recurrence(np.array(values), np.full(len(values), factor))
    np.testing.assert_allclose(ours, signal.lfilter([1], [1, -factor], values), atol=1e-9)


def test_advantages_worked_by_hand():
    rewards, values, next_values = torch.tensor([[1.0, 2, 3], [4, 2, 8], [2, 0, 4]])[..., None]
    ended = torch.tensor([[False], [True], [False]])
    advantages = generalized_advantages(rewards, values, next_values, ended, 0.5, 0.5)
    assert advantages.ravel().tolist() == [-2, 0, -3]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5))
def test_moments_do_not_depend_on_the_batches(sizes):
    samples = np.random.default_rng(0).normal(3, 2, (sum(sizes), 2))
    moments = RunningMeanStd(2)
    for batch in np.split(samples, np.cumsum(sizes)[:-1]):
        moments.add(batch)
    np.testing.assert_allclose(moments.mean, samples.mean(0), atol=1e-3)
    np.testing.assert_allclose(moments.variance, samples.var(0), atol=1e-2)


def test_rewards_are_scaled_by_the_spread_of_returns_across_rollouts():
    scale = RewardScaler(1, gamma=0.5)
    scale(np.array([[4.0], [4.0]]), np.array([[False], [False]]))
    scaled = scale(np.array([[4.0], [4.0]]), np.array([[True], [False]]))
    assert scaled.ravel() == pytest.approx(4 / np.std([4, 6, 7, 4]), rel=1e-3)


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_noise_is_standard_and_correlated_across_rollouts(correlation):
    generator = np.random.default_rng(0)
    exploration = Exploration(correlation, generator.standard_normal((4000, 1)))
    noise = np.concatenate([exploration.normal(generator, 3) for _ in range(2)])[..., 0]
    assert noise.std(1) == pytest.approx(1, abs=0.05)
    assert np.diag(np.corrcoef(noise), 1) == pytest.approx(correlation, abs=0.05)


def test_gumbel_noise_samples_the_softmax():
    logits = np.array([1.0, 0.0, -1.5])
    exploration = Exploration(0, np.zeros((1, 3)))
    noise = exploration.draw(np.random.default_rng(0), 20_000, np.ones(3, bool)).numpy()
    shares = np.bincount((logits + noise).argmax(-1).ravel()) / 20_000
    assert shares == pytest.approx(special.softmax(logits), abs=0.01)
