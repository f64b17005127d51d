"""Holds a rollout with its targets, and loads one minibatch at a time into fixed tensors.

The compiled update reads those tensors, so it does not depend on the rollout's length.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlx.envs.actions import Choices
from rlx.networks.distributions import Distribution
from rlx.networks.network import Network

PASS_BYTES = 2**21  # of observations in one pass over a rollout, which bounds its memory


class Batch(NamedTuple):
    inputs: Sequence[Tensor]
    actions: Tensor
    old_policy: Distribution  # the policy that collected the rollout
    old_log_probs: Tensor
    advantages: Tensor
    returns: Tensor


def in_passes(inputs: Sequence[Tensor]) -> Iterator[Sequence[Tensor]]:
    """Splits many rows into pieces that a network can take at once."""
    bytes_each = sum(x[:1].nbytes for x in inputs)
    rows = min(max(PASS_BYTES // max(bytes_each, 1), 1), 1024)
    return zip(*(x.split(rows) for x in inputs), strict=True)


def _loader(stored: Tensor, loaded: Tensor) -> Callable[[np.ndarray], Any]:
    """A function that copies the given rows. NumPy's call costs a quarter of PyTorch's."""
    if stored.is_cpu:
        return partial(stored.numpy().take, axis=0, out=loaded.numpy(), mode="clip")
    return lambda rows: loaded.copy_(stored[torch.from_numpy(rows)])


class Minibatches:
    def __init__(self, network: Network, size: int, batch_size: int, device: torch.device) -> None:
        self._network, self._size = network, size
        self.batch_size = min(batch_size, size)
        actions = network.actions
        components = actions.table[0] if isinstance(actions, Choices) else actions.outputs
        # All floats of a transition share a row, so a minibatch is gathered with one call.
        self._columns = [network.observations.vector_size, components, actions.outputs, 1, 1, 1]
        self._loaded = [torch.zeros(self.batch_size, sum(self._columns), device=device)] + [
            torch.zeros(self.batch_size, *shape, dtype=torch.uint8, device=device)
            for shape in network.observations.image_shapes
        ]
        self._stored = self._loaded
        self._old_log_std = torch.zeros(actions.outputs, device=device)

    def store(self, rollout: Batch) -> None:
        vectors, *images = rollout.inputs
        old = rollout.old_policy
        columns = [vectors, rollout.actions, old.outputs, *rollout[3:]]
        self._stored = [torch.column_stack([x.float() for x in columns]), *images]
        self._old_log_std[:] = getattr(old, "log_std", 0)

    def epochs(self, count: int, generator: np.random.Generator) -> Iterator[None]:
        """Loads each minibatch in turn. An epoch's last one is filled up from its first."""
        steps = -(-self._size // self.batch_size)
        loaders = list(map(_loader, self._stored, self._loaded, strict=True))
        for _ in range(count):
            order = np.resize(generator.permutation(self._size), (steps, self.batch_size))
            for rows in order:
                for load in loaders:
                    load(rows)
                yield

    def current(self) -> Batch:
        return self._as_batch(self._loaded)

    def whole_rollout(self) -> Iterator[Batch]:
        """Every transition once, in pieces."""
        return map(self._as_batch, in_passes(self._stored))

    def _as_batch(self, tensors: Sequence[Tensor]) -> Batch:
        rows, *images = tensors
        vectors, actions, outputs, *scalars = rows.split(self._columns, dim=1)
        old_policy = self._network.distribution(outputs, self._old_log_std)
        return Batch([vectors, *images], actions, old_policy, *(x.squeeze(1) for x in scalars))
