"""What a variant's author may well write either works, or stops the run with its cause."""

import random

import pytest
import torch
from torch import nn

from rlx.errors import RlxError, TrainingError
from rlx.networks.distributions import Categorical
from rlx.networks.network import Network
from rlx.policy_gradient.ppo import PPO
from tests.probes import advanced, learner_for, probe, resumed_after, small_run

SCALE = {"value": 1.0}


def run_of(variant, env="CartPole-v1", **settings):
    globals()[variant.__name__] = variant  # so that its dotted path can be imported
    return small_run(env, learner=f"{__name__}.{variant.__name__}", **{"hidden": [], **settings})


class Periodic(PPO):
    def policy_loss(self, policy, batch):
        return super().policy_loss(policy, batch) * (-1 if self.is_odd() else 1)

    def is_odd(self):
        return self.updates % 8 == 5


class ByGlobal(Periodic):
    def is_odd(self):
        return SCALE["value"] < 0

    def after_update(self, episodes):
        SCALE["value"] = -1 if self.updates == 4 else 1
        return {}


class ByProgress(Periodic):
    def is_odd(self):
        return 0.3 < self.progress() < 0.4


class WithinAnUpdate(Periodic):
    odd = False

    def is_odd(self):
        return self.odd

    def after_step(self):
        self.odd = self.updates == 2 and not self.odd


@pytest.mark.slow
@pytest.mark.parametrize("variant", [Periodic, ByGlobal, ByProgress, WithinAnUpdate])
def test_a_python_value_that_changes_for_a_while_is_followed(variant):
    eager, compiled, plain = (
        learner_for(run_of(kind, backend=backend, steps=1024), 7)
        for kind, backend in [(variant, "eager"), (variant, "compiled"), (PPO, "eager")]
    )
    assert (eager.weights - plain.weights).abs().max() > 1e-4
    torch.testing.assert_close(compiled.weights, eager.weights, rtol=0, atol=1e-5)


@pytest.mark.slow
def test_a_python_number_that_keeps_changing_is_named(monkeypatch):
    class Annealed(PPO):
        def policy_loss(self, policy, batch):
            return super().policy_loss(policy, batch) * (1 - 2 * self.updates)

    monkeypatch.setattr("rlx.compilation.compiler.MOST_FORMS", 2)
    with pytest.raises(TrainingError, match=r"self\.updates.*self\.state"):
        learner_for(run_of(Annealed, backend="auto"), 3)


class Counts(PPO):
    def setup(self):
        self.calls, self.losses = 0, []

    def policy_loss(self, policy, batch):
        self.calls += 1
        self.losses.append(None)
        return super().policy_loss(policy, batch) / self.calls


class Gambles(PPO):
    def policy_loss(self, policy, batch):
        return super().policy_loss(policy, batch) * (random.random() < 0.99)


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "reason"), [(Counts, "self.calls"), (Gambles, "`random`")])
def test_python_effects_in_a_loss_make_it_run_eagerly(variant, reason, caplog):
    learner = learner_for(run_of(variant, backend="auto"), 2)
    assert learner.backend == "eager"
    assert reason in caplog.text
    if variant is Counts:
        assert learner.calls == len(learner.losses) == 4


class WithModule(PPO):
    def setup(self):
        self.heads = [nn.Linear(4, 1)]

    def head(self):
        return self.heads[0]

    def loss_terms(self, weights, batch):
        terms = super().loss_terms(weights, batch)
        error = (self.head()(batch.inputs.vectors) - 1).square().mean()
        return terms | {"loss": terms["loss"] + error, "head_error": error}


def test_a_module_in_the_loss_is_trained_logged_and_resumed():
    run = run_of(WithModule, lr=0.05)
    learner = learner_for(run)
    errors = [learner.iterate()[0]["head_error"] for _ in range(12)]
    assert errors[-1] < errors[0] / 4
    assert torch.equal(resumed_after(run, 5, 7).head().weight, learner.head().weight)


class Hidden(WithModule):
    def setup(self):
        layer = nn.Linear(4, 1)
        self.head = lambda: layer


class Late(WithModule):
    def setup(self):
        pass

    def head(self):
        if "layer" not in vars(self):
            self.layer = nn.Linear(4, 1)
        return self.layer


class LateAndFrozen(PPO):
    def after_update(self, episodes):
        self.target = nn.Linear(4, 1).requires_grad_(False)
        return {}


class InState(PPO):
    def setup(self):
        self.state.temperature = nn.Parameter(torch.zeros(1))


class PastTheWeights(WithModule):
    def head(self):
        return self.network.model.critic


@pytest.mark.parametrize("variant", [Hidden, Late, LateAndFrozen, InState, PastTheWeights])
def test_parameters_that_nothing_would_train_or_save_are_an_error(variant):
    with pytest.raises(RlxError, match="in `setup`"):
        learner_for(run_of(variant), 1)


class Warmer(Network):
    def policy_and_value(self, weights, inputs):
        policy, values = super().policy_and_value(weights, inputs)
        return Categorical(policy.logits / 2), values


class OtherTrainingPass(PPO):
    def setup(self):
        self.network.__class__ = Warmer


class OtherTrainingInputs(PPO):
    def minibatch(self):
        batch = super().minibatch()
        return batch.replace(inputs=batch.inputs._replace(vectors=2 * batch.inputs.vectors))


class NotStored(PPO):
    def setup(self):
        self.network.model.actor.append(nn.Softplus())


@pytest.mark.parametrize("variant", [OtherTrainingPass, OtherTrainingInputs, NotStored])
def test_one_policy_acts_is_trained_and_is_stored(variant):
    with pytest.raises(TrainingError, match="not the one that acted"):
        learner_for(run_of(variant), 1)


class SetsTheRate(PPO):
    def after_update(self, episodes):
        if self.updates < 2:
            self.coef.lr = 0.5
        return {}


def test_a_rate_from_after_update_stands_and_the_schedule_goes_on_from_it():
    run = run_of(SetsTheRate, lr=0.1, lr_schedule="linear", steps=6 * 64)
    learner = learner_for(run)
    rates = [learner.iterate()[0]["lr"] for _ in range(6)]
    assert rates == pytest.approx([0.1, 0.5, 0.5, 0.375, 0.25, 0.125])
    for stop in (1, 2, 4):
        assert torch.equal(resumed_after(run, stop, 6 - stop).weights, learner.weights)


def test_a_scheduled_deviation_takes_no_gradient_steps():
    class Watches(PPO):
        def after_step(self):
            seen.add(self.network.policy(self.weights, self.minibatch().inputs).log_std.item())

    seen = set()
    learner_for(run_of(Watches, "Pendulum-v1", log_std_final=-4, lr=0.1, entropy_coef=1), 2)
    assert seen == {0, -1}


def test_info_keys_and_added_fields_reach_the_loss_row_by_row():
    class Reads(PPO):
        info_keys = ("t",)

        def targets(self, rollout):
            return super().targets(rollout).replace(twice=2 * rollout.info["t"].long())

        def loss_terms(self, weights, batch):
            same = batch.twice == 2 * batch.info["t"]
            return super().loss_terms(weights, batch) | {"same": same, "t": batch.info["t"]}

    metrics, _ = learner_for(run_of(Reads, probe("Recall"), batch_size=16)).iterate()
    assert (metrics["same"], metrics["t"]) == (1, 2.5)


def test_a_field_of_the_wrong_shape_is_named():
    class Flat(PPO):
        def targets(self, rollout):
            return super().targets(rollout).replace(bonus=torch.zeros(7))

    with pytest.raises(RlxError, match=r"batch\.bonus"):
        learner_for(run_of(Flat), 1)


def test_the_kl_stop_ends_the_epochs_early():
    class CountsSteps(PPO):
        steps = 0

        def after_step(self):
            self.steps += 1

    free, stopped = (
        learner_for(run_of(CountsSteps, lr=0.1, epochs=20, stop_kl=kl), 1) for kl in (None, 1e-4)
    )
    assert (free.steps, stopped.steps) == (20, 2)  # the first is taken at a divergence of 0


def test_value_clipping_stops_the_pull_on_a_value_that_has_moved_far_enough():
    learner = advanced(learner_for(small_run("CartPole-v1", value_clip=0.5)), 1)
    values = torch.tensor([0.25, 1, -1], requires_grad=True)
    batch = learner.minibatch().replace(old_values=torch.zeros(3), returns=torch.full((3,), 2.0))
    (gradient,) = torch.autograd.grad(3 * learner.value_loss(values, batch), values)
    assert gradient.tolist() == [-3.5, 0, -6]


def test_a_variant_may_train_on_an_earlier_rollout_again():
    class Reuses(PPO):
        def update(self, rollout):
            if not self.updates:
                batch = self.targets(rollout)
                self.kept = batch.with_tensors({k: x.clone() for k, x in batch.tensors().items()})
            self.main_step.run(self.kept)

    metrics, _ = learner_for(run_of(Reuses, lr=0.05), 3).iterate()  # the last, which is checked
    assert metrics["approx_kl"] > 1e-3
