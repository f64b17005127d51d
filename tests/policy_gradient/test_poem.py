import numpy as np
import pytest
import torch

from rlx.config import POEMConfig
from rlx.networks.distributions import Categorical
from rlx.policy_gradient.poem import DetachedPOEM, mutation_scale
from tests.probes import learner_for, probe, small_run

ENVS = ["CartPole-v1", "Pendulum-v1", probe("Cue", observation="channels_last")]


def loaded(env="Pendulum-v1", **settings):
    """A learner with a minibatch loaded, and weights that have left their average."""
    return learner_for(small_run(env, POEMConfig, **settings), updates=1)


@pytest.mark.parametrize("env", ENVS, ids=["discrete", "continuous", "images"])
@pytest.mark.parametrize("estimate", ["exact", "sampled"])
def test_without_threshold_and_bonus_it_is_exactly_ppo(env, estimate):
    run = small_run(env, POEMConfig, delta=0, diversity_coef=0, kl_estimate=estimate)
    assert torch.equal(learner_for(run, 3).weights, learner_for(small_run(env), 3).weights)


@pytest.mark.parametrize(
    ("divergence", "sigma"), [(0.0, 0.5), (0.05, 0.4), (0.1, 0.3), (0.2, 0.1), (-1, 0.5), (9, 0.1)]
)
def test_sigma_is_interpolated_and_clamped(divergence, sigma):
    assert mutation_scale(divergence, 0.2, 0.1, 0.5) == pytest.approx(sigma)


def test_the_average():
    learner = loaded(delta=0, ema_decay=0.75)
    learner.state.average = 8.0
    learner.weights.fill_(4.0)
    for expected in (7, 6.25):
        learner.after_step()
        assert learner.state.average.unique().tolist() == [expected]


def test_the_divergence_is_from_the_policy_to_its_average_and_is_rewarded():
    learner = loaded(delta=0, diversity_coef=2.0, diversity_limit=None)
    learner.state.average = learner.weights
    learner.network.log_std(learner.state.average).add_(np.log(2))
    batch = learner.minibatch()
    policy = learner.network.policy(learner.weights, batch.inputs)
    # KL(N(0, 1) ‖ N(0, 4)) = ln 2 + 1/8 − 1/2. The other way round it is 0.807.
    assert float(learner.divergence(policy, batch)) == pytest.approx(0.318147, abs=1e-5)
    with_bonus = learner.policy_loss(policy, batch)
    learner.coef.diversity_coef = 0.0
    assert float(learner.policy_loss(policy, batch) - with_bonus) == pytest.approx(0.6363, abs=1e-4)


@pytest.mark.parametrize(("limit", "pushes"), [(0.3, False), (0.4, True)])
def test_the_bonus_stops_pushing_at_its_limit(limit, pushes):
    learner = loaded(delta=0, diversity_limit=limit)
    learner.state.average = learner.weights
    learner.network.log_std(learner.state.average).add_(np.log(2))  # a divergence of 0.318
    weights, gradients = learner.weights.clone().requires_grad_(), []
    for learner.coef.diversity_coef in (0.0, 2.0):
        loss = learner.loss_terms(weights, learner.minibatch())["loss"]
        gradients += torch.autograd.grad(loss, weights)
    assert torch.equal(*gradients) != pushes


def test_the_sampled_estimate_is_the_mean_log_ratio_of_the_taken_actions():
    learner = loaded("CartPole-v1", kl_estimate="sampled")
    learner.state.average = 0.0  # takes both actions with probability ½
    batch = learner.minibatch().replace(actions=torch.tensor([[0.0]] * 48 + [[1.0]] * 16))
    policy = Categorical(torch.tensor([[[0.8, 0.2]]] * 64).log())
    # ¾·ln 1.6 + ¼·ln 0.4
    assert float(learner.divergence(policy, batch)) == pytest.approx(0.123430, abs=1e-5)


@pytest.mark.parametrize(("score", "term"), [("total", "loss"), ("policy", "policy_loss")])
def test_a_mutation_is_kept_exactly_when_it_lowers_the_loss(score, term):
    learner = loaded(delta=0, score=score)
    outcomes = set()
    for _ in range(20):
        before, accepted = learner.weights.clone(), int(learner.state.accepted)
        learner.mutate(0.01)
        batch = learner.minibatch()
        kept = int(learner.state.accepted) > accepted
        outcomes.add(kept)
        if kept:
            losses = [learner.loss_terms(w, batch)[term] for w in (learner.weights, before)]
            assert losses[0] < losses[1]
            assert float((learner.weights - before).std()) == pytest.approx(0.01, rel=0.05)
        else:
            assert torch.equal(learner.weights, before)
    assert outcomes == {True, False}
    assert learner.summary()["mutations_tried"] == 20


def test_the_best_of_several_candidates_wins_and_a_tie_loses(monkeypatch):
    learner = loaded(delta=0, candidates=3)
    seen = []

    def script(*losses):
        queue = list(losses)
        seen.clear()
        monkeypatch.setattr(
            learner,
            "loss_terms",
            lambda w, _: seen.append(w.clone()) or {"loss": torch.tensor(queue.pop(0))},
        )
        learner.mutate(0.1)

    script(5, 4, 2, 3)
    assert torch.equal(learner.weights, seen[2])
    script(5, 5, 6, np.nan)
    assert torch.equal(learner.weights, seen[0])


def test_it_mutates_only_below_the_threshold():
    learner = loaded(delta=1e-9, sigma_min=0.1, sigma_max=0.5)
    for divergence, tried in [(2e-9, 0), (0.5e-9, 1)]:
        learner.state.divergence = divergence
        learner.after_step()
        assert learner.summary()["mutations_tried"] == tried
    assert learner.after_update(None)["sigma"] == pytest.approx(0.3)


def test_mutation_has_its_own_random_stream():
    idle = small_run("Pendulum-v1", POEMConfig, delta=9, sigma_min=0, sigma_max=0, diversity_coef=0)
    learner = learner_for(idle, 3)
    assert learner.summary()["mutations_tried"] == 6
    assert torch.equal(learner.weights, learner_for(small_run("Pendulum-v1"), 3).weights)


def test_without_candidates_the_trigger_fires_and_only_the_bonus_acts():
    rejecting, quiet = (
        learner_for(small_run("Pendulum-v1", POEMConfig, delta=delta, candidates=0), 3)
        for delta in (9, 0)
    )
    assert rejecting.summary()["mutations_tried"] == 6
    assert torch.equal(rejecting.weights, quiet.weights)
    assert not torch.equal(rejecting.weights, learner_for(small_run("Pendulum-v1"), 3).weights)


def test_a_detached_bonus_judges_candidates_and_leaves_the_step_to_ppo():
    run = small_run("Pendulum-v1", POEMConfig, learner=DetachedPOEM, delta=0, diversity_coef=2.0)
    learner = learner_for(run, 3)
    assert torch.equal(learner.weights, learner_for(small_run("Pendulum-v1"), 3).weights)
    with_bonus = learner.loss_terms(learner.weights, learner.minibatch())["policy_loss"]
    learner.coef.diversity_coef = 0.0
    assert with_bonus < learner.loss_terms(learner.weights, learner.minibatch())["policy_loss"]
