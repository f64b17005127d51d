"""Checks that the policy which is trained, and the one which is stored, is the one that acted."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from rlx.agent import Agent
from rlx.errors import TrainingError
from rlx.networks.distributions import Distribution
from rlx.policy_gradient.rollout import Rollout

if TYPE_CHECKING:
    from rlx.policy_gradient.loop import PolicyGradient

_REMEDY = (
    "Change the forward pass with algorithm.encoder, algorithm.model or algorithm.distribution, "
    "which serve acting, training and export alike"
)


class _Seen(Exception):
    """Leaves a loss, with the policy that it got as far as."""


def _stop_at(policy: Distribution, batch: Any) -> None:
    raise _Seen(policy)


def check_training(learner: PolicyGradient, acted_with: Tensor) -> None:
    """On the first minibatch of an update."""
    if not torch.equal(learner.weights, acted_with):  # a variant has moved them already
        return
    network, batch = learner.network, learner.main_step.minibatches.current()
    with torch.no_grad(), torch.random.fork_rng([]):
        (outputs, _, _), log_std = network.forward(network.weights, batch.inputs)
        if _differ(outputs, batch.old_outputs, 1e-2):
            raise TrainingError(
                "The model gives other outputs on a minibatch than it gave while acting. It must "
                "not be random, look across rows, or remember anything outside its state, which "
                "it wipes at `starts`. And `batch.inputs` must be what the policy saw."
            )
        acted = network.head(outputs, log_std, batch.inputs.masks).log_prob(batch.actions)
    vars(learner)["policy_loss"] = _stop_at
    try:
        with torch.random.fork_rng([]):
            learner.loss_terms(learner.weights.detach().requires_grad_(), learner.minibatch())
    except _Seen as seen:
        if _differ(seen.args[0].log_prob(batch.actions), acted, 1e-5):
            raise TrainingError(
                f"The policy that reaches `policy_loss` is not the one that acted. {_REMEDY}. A "
                "deliberate difference belongs inside `policy_loss`."
            ) from None
    finally:
        del vars(learner)["policy_loss"]


@torch.no_grad()
def check_stored(learner: PolicyGradient, rollout: Rollout) -> None:
    """Before the weights move on."""
    inputs = rollout.inputs.map(lambda x: x.flatten(0, 1)[:32])
    on_cpu = inputs.map(Tensor.cpu)
    stored = Agent.from_state_dict(learner.agent().state_dict()).network
    policy = stored.policy(stored.weights, on_cpu)
    live = learner.network.policy(learner.weights, inputs)
    (outputs, _, _), _ = stored.forward(stored.weights, on_cpu)
    (live_outputs, _, _), _ = learner.network.forward(learner.weights, inputs)
    if type(policy) is not type(live) or _differ(outputs, live_outputs.cpu(), 1e-2):
        raise TrainingError(
            f"The policy that would be stored and evaluated is not the one that acted. {_REMEDY}."
        )


def _differ(ours: Tensor, theirs: Tensor, tolerance: float) -> bool:
    return bool((ours - theirs).abs().mean() > tolerance * theirs.abs().mean() + 1e-6)
