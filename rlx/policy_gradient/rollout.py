"""What the policy did in the envs between two updates."""

from operator import itemgetter

import torch
from torch import Tensor

from rlx.networks.inputs import Inputs
from rlx.networks.network import Network
from rlx.policy_gradient.minibatches import Batch, in_passes


class Rollout(Batch):
    """Its tensors are (steps, envs, ...), and the next rollout may overwrite them."""

    # The observations that follow a step, but that no step acted on: the last ones, and the true
    # final ones of truncated episodes. And which steps they follow.
    _tail: Inputs
    _tail_rows: Tensor

    @property
    def next_inputs(self) -> Inputs:
        """What each step led to. After a termination, it is the next episode's start."""
        return self.inputs.map(self._next, self._tail)

    @torch.no_grad()
    def with_values(self, values: Tensor, network: Network) -> Rollout:
        """Sets `values`, and `next_values`, which is zero after a termination."""
        tail, at_once = self._tail, 64 if self._tail.images else 4096
        pieces = (
            tail.map(itemgetter(slice(i, i + at_once)))
            for i in range(0, len(tail.vectors), at_once)
        )
        following = torch.cat([network.forward(network.weights, x)[0][1] for x in pieces])
        next_values = self._next(values, following).masked_fill_(self.ended & ~self.truncated, 0)
        return self.replace(values=values, next_values=next_values)

    def revalued(self, network: Network, length: int) -> Rollout:
        def judge(batch: Batch) -> dict[str, Tensor]:
            (outputs, values, _), log_std = network.forward(network.weights, batch.inputs)
            log_probs = network.head(outputs, log_std, batch.inputs.masks).log_prob(batch.actions)
            log_std = log_std.expand(len(outputs), -1)
            return {
                "outputs": outputs,
                "log_std": log_std,
                "log_probs": log_probs,
                "values": values,
            }

        now = in_passes(self, judge, length)
        return self.replace(**now).with_values(now["values"], network)

    def _next(self, current: Tensor, tail: Tensor) -> Tensor:
        following = current.roll(-1, 0).flatten(0, 1)
        following[self._tail_rows] = tail
        return following.unflatten(0, current.shape[:2])
