"""A gradient step, made from a loss, the tensors that it trains and an optimiser."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlx.compilation.compiler import Compiled
from rlx.errors import RlxError
from rlx.policy_gradient.minibatches import Batch, Minibatches
from rlx.policy_gradient.optimizers import Optimizer, clipping_factor

MOST_TERMS = 64

# From the network's weights and a minibatch, to the loss or to named terms with `loss` among them.
type Loss = Callable[[Tensor, Batch], Tensor | Mapping[str, Tensor]]


class Terms:
    """Running sums of a loss's named terms, in memory that compiled code can add to."""

    def __init__(self, device: torch.device) -> None:
        spare = [torch.zeros(2, device=device) for _ in range(MOST_TERMS)]
        self._sums: dict[str, Tensor] = defaultdict(spare.pop)  # each with its count
        self._is_sum = torch.tensor([True, False], device=device)

    def add(self, terms: Mapping[str, Any]) -> None:
        if len(self._sums.keys() | terms.keys()) > MOST_TERMS:
            raise RlxError(f"A loss may have at most {MOST_TERMS} named terms.")
        for name, term in terms.items():
            mean = torch.as_tensor(term, device=self._is_sum.device).detach().float().mean()
            self._sums[name].add_(torch.where(self._is_sum, mean, 1))

    def totals(self) -> dict[str, list[float]]:
        return {name: pair.tolist() for name, pair in self._sums.items()}

    def means(self, since: Mapping[str, list[float]] | None = None) -> dict[str, float]:
        means = {}
        for name, (total, count) in self.totals().items():
            total_before, count_before = (since or {}).get(name, (0, 0))
            if count > count_before:
                means[name] = (total - total_before) / (count - count_before)
        return means

    def clear(self) -> None:
        for pair in self._sums.values():
            pair.zero_()


@dataclass(eq=False)
class Step:
    name: str
    loss: Loss
    weights: Tensor  # the network's
    trained: list[Tensor]  # `weights` or not, and a variant's parameters
    known: Callable[[], list[Tensor]]  # all that any step trains
    optimizer: Optimizer
    lr: Tensor
    max_grad_norm: Tensor
    minibatches: Minibatches
    terms: Terms
    # What the learner sets afterwards, or for its main step only.
    compiled: Compiled = None  # type: ignore[assignment]
    generator: np.random.Generator = None  # type: ignore[assignment]
    before_first: Callable[[], None] | None = None
    after_each: Callable[[], None] | None = None
    should_stop: Callable[[dict[str, float]], bool] | None = None  # given an epoch's means

    def run(self, batch: Batch, epochs: int = 1) -> bool:
        """Steps on each minibatch of each epoch. Returns False if it was stopped early."""
        if self.minibatches.store(batch):
            self.compiled.forget()
        for _ in range(epochs):
            before = self.terms.totals() if self.should_stop else None
            self._epoch()
            if self.should_stop and self.should_stop(self.terms.means(before)):
                return False
        return True

    def _epoch(self) -> None:
        program, after_each = None, self.after_each
        for _ in self.minibatches.epoch(self.generator):
            if program is None:
                if check := self.before_first:
                    self.before_first = None
                    check()
                program = self.compiled.program() if self.optimizer.is_ready else None
            (program or self.compiled.eagerly)(1)
            if after_each:
                after_each()
                program = None

    def descend(self, batch: Batch) -> None:
        weights = self.weights.detach().requires_grad_(any(x is self.weights for x in self.trained))
        with torch.enable_grad():
            terms = self.loss(weights, batch)
        terms = {"loss": terms} if isinstance(terms, Tensor) else terms
        self._check(terms.get("loss"), weights)
        leaves = [weights if x is self.weights else x for x in self.trained]
        gradients = torch.autograd.grad(terms["loss"], leaves, allow_unused=True)
        with torch.no_grad():
            shrink = clipping_factor(gradients, self.max_grad_norm)
            self.optimizer.step(gradients, shrink, self.lr)
        self.terms.add(terms)

    def _check(self, loss: Any, weights: Tensor) -> None:
        if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
            raise RlxError(
                f"`{self.name}` must give one number that depends on what it trains, alone or "
                "under the key `loss`."
            )
        known = {id(x) for x in (weights, *self.known())}
        if strays := [tuple(x.shape) for x in _parameters_behind(loss) if id(x) not in known]:
            raise RlxError(
                f"`{self.name}` depends on parameters that nothing trains or saves, of shapes "
                f"{strays}. Make their module an attribute in `setup`, or freeze it with "
                "`requires_grad_(False)`. Reach the network through `network.policy(weights, ...)`."
            )


def _parameters_behind(loss: Tensor) -> Iterator[Tensor]:
    """A plain tensor that asks for a gradient, as for a gradient penalty, is no parameter."""
    seen, pending = set(), [loss.grad_fn]
    while pending:
        if (node := pending.pop()) is not None and node not in seen:
            seen.add(node)
            pending += [following for following, _ in node.next_functions]
            if isinstance(leaf := getattr(node, "variable", None), torch.nn.Parameter):
                yield leaf
