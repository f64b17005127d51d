"""The noise that turns the actor's outputs into samples, drawn ahead for a whole rollout."""

import numpy as np
import torch
from torch import Tensor

from rlx.policy_gradient.advantages import linear_recurrence


class Exploration:
    """Standard normal noise whose consecutive steps have the given correlation.

    Correlated noise pushes one way for about 1/(1 − correlation) steps, as gSDE does, while each
    step alone keeps the distribution that the loss assumes.
    """

    def __init__(self, correlation: float, first: np.ndarray) -> None:
        self._correlation = correlation
        self.last = first  # (envs, outputs)

    def normal(self, generator: np.random.Generator, steps: int) -> np.ndarray:
        noise = generator.standard_normal((steps, *self.last.shape))
        if self._correlation:
            noise *= np.sqrt(1 - self._correlation**2)
            noise[0] += self._correlation * self.last
            noise = linear_recurrence(noise, np.full((steps, 1, 1), self._correlation))
        self.last[:] = noise[-1]
        return noise

    def draw(self, generator: np.random.Generator, steps: int, is_choice: np.ndarray) -> Tensor:
        """The same noise, turned into Gumbel's in the columns of discrete choices."""
        noise = self.normal(generator, steps)
        if is_choice.any():
            log_uniform = torch.special.log_ndtr(torch.from_numpy(noise[..., is_choice]))
            noise[..., is_choice] = -np.log(-log_uniform.numpy())
        return torch.from_numpy(noise)
