"""Checks that the policy which is trained, and the one which is stored, is the one that acted."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from rlx.agent import Agent
from rlx.errors import TrainingError
from rlx.networks.distributions import Distribution
from rlx.networks.network import Network
from rlx.policy_gradient.minibatches import Batch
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


@torch.no_grad()
def check_rollout(learner: PolicyGradient, rollout: Rollout) -> None:
    """Before the weights move on."""
    part = rollout.with_tensors({name: x[:32, :2] for name, x in rollout.tensors().items()})
    live, stored = learner.network, Agent.from_state_dict(learner.agent().state_dict()).network

    def outputs(network: Network) -> Tensor:
        def of_rows(batch: Batch) -> Tensor:
            inputs = batch.inputs.map(lambda x: x.to(network.weights.device))
            return network.forward(network.weights, inputs)[0][0].to(learner.device)

        with torch.random.fork_rng([]):
            return learner.over_rows(part, of_rows)

    if _differ(outputs(live), part.old_outputs, 1e-2):
        raise TrainingError(
            "The model gives other outputs on a minibatch than it gave while acting. It must not "
            "be random, look across rows, or remember anything outside its state, which it wipes "
            "at `starts`."
        )
    is_same_head = (type(stored.head), stored.head.kind) == (type(live.head), live.head.kind)
    if not is_same_head or _differ(outputs(stored), part.old_outputs, 1e-2):
        raise TrainingError(
            f"The policy that would be stored and evaluated is not the one that acted. {_REMEDY}."
        )


def check_training(learner: PolicyGradient) -> None:
    """On a loaded minibatch."""
    network, batch = learner.network, learner.main_step.minibatches.current()
    with torch.no_grad():
        (outputs, _, _), log_std = network.forward(network.weights, batch.inputs)
        acting = network.head(outputs, log_std, batch.inputs.masks).log_prob(batch.actions)
    vars(learner)["policy_loss"] = _stop_at
    try:
        with torch.random.fork_rng([]):
            learner.loss_terms(learner.weights.detach().requires_grad_(), learner.minibatch())
    except _Seen as seen:
        if _differ(seen.args[0].log_prob(batch.actions), acting, 1e-5):
            raise TrainingError(
                f"The policy that reaches `policy_loss` is not the one that acted. {_REMEDY}. A "
                "deliberate difference belongs inside `policy_loss`."
            ) from None
    finally:
        del vars(learner)["policy_loss"]


def _differ(ours: Tensor, theirs: Tensor, tolerance: float) -> bool:
    return bool((ours - theirs).abs().mean() > tolerance * theirs.abs().mean() + 1e-6)
