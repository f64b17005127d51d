"""Named tensors that keep their memory, so that compiled code always reads their latest value."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from rlx.errors import RlxError


class State:
    """The first assignment to a name makes a tensor, and later ones copy into it."""

    __slots__ = ("__dict__", "_device")

    def __init__(self, device: torch.device) -> None:
        object.__setattr__(self, "_device", device)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            if isinstance(value, torch.nn.Module | torch.nn.Parameter):
                raise RlxError(
                    f"state.{name} would never be trained. Make it `self.{name}` in `setup`."
                )
            vars(self)[name] = torch.as_tensor(value, device=self._device).detach().clone()
            return
        tensor, value = vars(self)[name], torch.as_tensor(value).detach()
        if value.is_floating_point() and not tensor.is_floating_point():
            raise TypeError(f"state.{name} began as a whole number. Begin it as a float, like 1.0.")
        tensor.copy_(value)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class Coefficients(State):
    """Numbers that share one tensor, which enters compiled code as a single input."""

    def __init__(self, device: torch.device, values: Mapping[str, float]) -> None:
        super().__init__(device)
        shared: Tensor = torch.tensor(list(values.values()), device=device)
        vars(self).update(zip(values, shared.unbind(), strict=True))
