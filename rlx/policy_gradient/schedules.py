"""Settings that follow the run's budget."""

from torch import Tensor


class LinearDecay:
    """Takes a tensor to zero at the budget's end. From a value that a variant sets, it goes on."""

    def __init__(self, value: Tensor, peak: float) -> None:
        self._value, self.peak = value, peak  # the value at no progress
        self._left, self._written = 1.0, float(value)

    def follow(self, progress: float) -> None:
        if float(self._value) != self._written and self._left:
            self.peak = float(self._value) / self._left
        self.write(progress)

    def write(self, progress: float) -> None:
        self._left = max(1 - progress, 0)
        self._written = float(self._value.fill_(self.peak * self._left))
