"""The modules, parameters and optimisers that a variant makes attributes of itself in `setup`."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import keystr, tree_leaves_with_path

from rlx.errors import RlxError


class Parts:
    """Anything with `state_dict` and `load_state_dict` counts, also inside a list or dict."""

    def __init__(self, owner: object, own: Iterable[str], device: torch.device) -> None:
        self._owner, self._own = owner, set(own)
        self._parts = dict(self._find())
        to_device(self._parts.values(), device)

    def _find(self) -> Iterator[tuple[str, Any]]:
        attributes = {k: v for k, v in vars(self._owner).items() if k not in self._own}
        for (first, *rest), value in tree_leaves_with_path(attributes):
            is_parameter = isinstance(value, Tensor) and value.requires_grad and value.is_leaf
            if is_parameter or hasattr(type(value), "load_state_dict"):
                yield first.key + keystr(tuple(rest)), value  # type: ignore[attr-defined]

    def parameters(self) -> list[Tensor]:
        return parameters_of(self._parts.values())

    def with_own_optimizer(self) -> list[Tensor]:
        groups = [g for part in self._parts.values() for g in getattr(part, "param_groups", ())]
        return [parameter for group in groups for parameter in group["params"]]

    def refuse_latecomers(self) -> None:
        for name, value in self._find():
            if self._parts.get(name) is not value:
                raise RlxError(
                    f"self.{name} was assigned after `setup`, so it would not be trained, and a "
                    "resumed run would lose it. Make it in `setup`, and change it in place."
                )

    def state_dict(self) -> dict[str, Any]:
        self.refuse_latecomers()
        return {
            name: part.detach() if isinstance(part, Tensor) else part.state_dict()
            for name, part in self._parts.items()
        }

    @torch.no_grad()
    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state.keys() != self._parts.keys():
            raise RlxError(f"The checkpoint holds {[*state]}, but `setup` made {[*self._parts]}.")
        for name, part in self._parts.items():
            (part.copy_ if isinstance(part, Tensor) else part.load_state_dict)(state[name])


def parameters_of(parts: Iterable[Any]) -> list[Tensor]:
    found = (
        x for part in parts for x in (part.parameters() if isinstance(part, nn.Module) else [part])
    )
    return [*{id(x): x for x in found if isinstance(x, Tensor) and x.requires_grad}.values()]


def to_device(parts: Iterable[Any], device: torch.device) -> None:
    for part in parts:
        if isinstance(part, nn.Module):
            part.to(device)
        elif isinstance(part, Tensor):
            part.data = part.to(device)
