"""Turns an actor's outputs into a distribution over an env's actions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlx.config.base import locate
from rlx.envs.actions import Actions, Choices, Continuous, Mixed
from rlx.errors import RlxError, suggestion
from rlx.networks.distributions import Beta, Categorical, Distribution, Gaussian, Joint

DISTRIBUTIONS = {"gaussian": Gaussian, "beta": Beta}


class Head:
    def __init__(self, actions: Actions, distribution: str, explores: bool = True) -> None:
        self.parts = list(_leaves(actions))
        self.kind = kind = _distribution_class(distribution)
        continuous = [part for part in self.parts if isinstance(part, Continuous)]
        if kind is not Gaussian and not continuous:
            raise RlxError(
                f"algorithm.distribution={distribution} is for continuous actions, and this env's "
                "are all discrete."
            )
        if issubclass(kind, Beta) and not all(part.is_bounded for part in continuous):
            raise RlxError("A Beta policy needs actions with bounds, and this env's have none.")
        self._outputs = [
            p.outputs * (kind.outputs_each if p in continuous else 1) for p in self.parts
        ]
        self._log_stds = [
            p.outputs * (explores and kind.has_log_std and p in continuous) for p in self.parts
        ]
        self.outputs, self.log_stds = sum(self._outputs), sum(self._log_stds)
        # For each column of the noise, whether it is for a discrete choice.
        self.is_choice = np.repeat(
            [part not in continuous for part in self.parts], [part.outputs for part in self.parts]
        )

    def __call__(self, outputs: Tensor, log_std: Tensor, masks: Tensor | None) -> Distribution:
        if len(self.parts) == 1:
            return self._part(self.parts[0], outputs, log_std, masks)
        mask_sizes = [part.mask_size for part in self.parts]
        shares = (
            outputs.split(self._outputs, -1),
            log_std.split(self._log_stds, -1),
            [None] * len(self.parts) if masks is None else masks.split(mask_sizes, -1),
        )
        return Joint(
            list(map(self._part, self.parts, *shares, strict=True)),
            [part.components for part in self.parts],
            [part.outputs for part in self.parts],
        )

    def _part(self, part: Actions, outputs: Tensor, log_std: Tensor, masks: Any) -> Distribution:
        if isinstance(part, Choices):
            return Categorical(part.logits(outputs, masks, torch))
        return self.kind(outputs, log_std)


def _leaves(actions: Actions) -> Iterator[Actions]:
    if isinstance(actions, Mixed):
        for part in actions.parts.values():
            yield from _leaves(part)
    else:
        yield actions


def _distribution_class(name: str) -> Any:
    if name in DISTRIBUTIONS:
        return DISTRIBUTIONS[name]
    if "." not in name and ":" not in name:
        raise RlxError(
            f"algorithm.distribution={name}: it takes gaussian, beta or `module.Class`."
            f"{suggestion(name, DISTRIBUTIONS)}"
        )
    kind = locate(name, "algorithm.distribution")
    if not (isinstance(kind, type) and issubclass(kind, Distribution)):
        raise RlxError(
            f"algorithm.distribution: '{name}' is not a subclass of {__package__}.distributions."
            "Distribution."
        )
    return kind
