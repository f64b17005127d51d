"""Adam on one flat vector, after clipping the gradient's norm.

`torch.optim` reads its step count into Python, so it cannot be compiled with the loss.
"""

import torch
from torch import Tensor

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-5


class Adam:
    def __init__(self, weights: Tensor) -> None:
        self._weights = weights
        self._mean, self._square = torch.zeros_like(weights), torch.zeros_like(weights)
        self._corrections = weights.new_zeros(2)  # 1 − βᵗ for each moment
        self._rates = weights.new_tensor([1 - BETA1, 1 - BETA2])

    def step(self, gradient: Tensor, lr: Tensor, max_norm: Tensor) -> None:
        """Uses up `gradient` as scratch space."""
        self._corrections += self._rates * (1 - self._corrections)
        first, root = self._corrections[0], self._corrections[1].sqrt()
        shrink = (max_norm / (torch.linalg.vector_norm(gradient) + 1e-6)).clamp(max=1)
        # Stacking makes the compiler work these out once, not again for every weight.
        shrink, epsilon, size = torch.stack([shrink, EPSILON * root, lr * root / first]).unbind()
        self._mean.lerp_(gradient.mul_(shrink), 1 - BETA1)
        self._square.lerp_(gradient.mul_(gradient), 1 - BETA2)
        spread = gradient.copy_(self._square).sqrt_().add_(epsilon)
        self._weights -= spread.reciprocal_().mul_(self._mean).mul_(size)

    def tensors(self) -> list[Tensor]:
        return [self._mean, self._square, self._corrections]
