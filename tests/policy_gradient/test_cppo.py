import math

import numpy as np
import pytest
import torch

from rlx.config import CPPOConfig, KLPPOConfig
from rlx.learner import Episodes
from rlx.networks.distributions import Categorical
from rlx.policy_gradient.cppo import corrected_beta
from rlx.policy_gradient.fragments import evaluate_policy_distribution
from rlx.policy_gradient.kl_ppo import adapted_beta
from tests.probes import learner_for, probe, small_run

WIDE, NARROW = [0, 30, 60, 100], [50, 51, 52, 53]


@pytest.mark.parametrize(("kl", "beta"), [(0.19, 2), (0.21, 4), (0.44, 4), (0.46, 8)])
def test_beta_halves_and_doubles_outside_its_band(kl, beta):
    assert adapted_beta(4, kl, target=0.3) == beta


@pytest.mark.parametrize(("target", "limit"), [(1e9, 1e-3), (1e-30, 1e3)])
def test_a_target_that_is_never_reached_leaves_beta_finite_and_positive(target, limit):
    learner = learner_for(small_run("Pendulum-v1", KLPPOConfig, kl_target=target), 14)
    assert float(learner.state.beta) == pytest.approx(limit)
    assert learner.weights.isfinite().all()


def test_the_penalised_loss_worked_by_hand():
    learner = learner_for(small_run("CartPole-v1", KLPPOConfig), 1)
    learner.set_beta(2)
    new = Categorical(torch.tensor([[[0.8, 0.2]]]).log())
    batch = learner.minibatch().replace(
        actions=torch.zeros(1, 1),
        old_outputs=torch.zeros(1, 2),
        old_log_probs=torch.tensor([0.5]).log(),
        advantages=torch.tensor([3.0]),
    )
    # KL(old ‖ new) = ln 1.25, and the ratio is 1.6.
    assert float(learner.policy_loss(new, batch)) == pytest.approx(2 * 0.223144 - 4.8, abs=1e-5)


@pytest.mark.parametrize(("earlier", "later", "beta"), [(4, 3, 1.5), (2, 5, 5)], ids=["ξ>0", "ξ<0"])
def test_both_branches_of_equation_15(earlier, later, beta):
    assert corrected_beta(2, earlier, later) == beta


@pytest.mark.parametrize(
    "env",
    ["CartPole-v1", probe("Cue", action="unbounded"), probe("Cue", observation="channels_last")],
    ids=["discrete", "continuous", "images"],
)
def test_with_the_printed_thresholds_it_is_exactly_kl_ppo(env):
    printed = {"divergence_threshold": 7.45, "entropy_threshold": 16.93, "fragment_episodes": 2}
    learner = learner_for(small_run(env, CPPOConfig, **printed), 4)
    assert learner.summary()["fragments"] > 2
    assert learner.summary()["corrections"] == 0
    assert torch.equal(learner.weights, learner_for(small_run(env, KLPPOConfig), 4).weights)


def after(*batches, **settings):
    """β as a multiple of `kl_ppo`'s, and the last metrics, once these returns have come in."""
    env = probe("Counting", length=0)
    learner = learner_for(small_run(env, CPPOConfig, fragment_episodes=4, **settings), 1)
    base = learner_for(small_run(env, KLPPOConfig), 1)
    for returns in batches:
        episodes = Episodes(np.array(returns, float), None, None)
        metrics, plain = learner.after_update(episodes), base.after_update(episodes)
    return metrics["beta"] / plain["beta"], metrics


def test_a_correction_follows_the_equation_or_the_prose():
    (shift,) = evaluate_policy_distribution(WIDE + NARROW, 4)
    ratio = shift.later_entropy / shift.earlier_entropy
    assert ratio < 0.8
    assert after(WIDE + NARROW)[0] == pytest.approx(ratio)
    assert after(NARROW + WIDE)[0] == pytest.approx(1 / ratio)
    assert after(WIDE + NARROW, direction="prose")[0] == pytest.approx(1 / ratio)


@pytest.mark.parametrize("threshold", ["divergence_threshold", "entropy_threshold"])
def test_either_threshold_alone_prevents_a_correction(threshold):
    assert after(WIDE + NARROW, **{threshold: 100})[0] == 1


def test_a_correction_that_the_limits_undo_is_not_counted():
    _, metrics = after(WIDE + NARROW, beta_min=1, beta_max=1)
    assert (metrics["beta"], metrics["corrections"]) == (1, 0)


def test_fragments_span_updates():
    returns = WIDE + NARROW + WIDE + [7]
    ratio, metrics = after(returns[:3], [], returns[3:9], returns[9:])
    assert (ratio, metrics["corrections"]) == (pytest.approx(1), 2)


@pytest.mark.parametrize("returns", [[0] * 8, [0] * 4 + WIDE, WIDE + [0] * 4, [0] * 4 + [5] * 4])
def test_equal_returns_give_a_finite_beta(returns):
    ratio, metrics = after(returns, divergence_threshold=0, entropy_threshold=0)
    assert 0.2 < ratio < 5
    assert math.isfinite(metrics["divergence"])
