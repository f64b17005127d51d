"""Muon (Jordan et al. 2024) for the hidden matrices, and Adam for all other weights.

It needs no learner: `algorithm.optimizer=muon.Muon` works with any variant.
"""

import torch

NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
THINNEST = 16  # an input or output layer is narrower


def orthogonalized(matrix):
    """The matrix with all its singular values brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = a * x + (b * gram + c * (gram @ gram)) @ x
    return x


class Muon(torch.optim.Adam):
    def __init__(self, parameters, lr, momentum=0.95):
        super().__init__(parameters, lr, eps=1e-5)
        self.momentum = momentum

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None or weight.dim() != 2 or min(weight.shape) < THINNEST:
                continue
            state = self.state[weight]
            if not state:
                state.update(velocity=torch.zeros_like(weight), step=torch.zeros(()))
            velocity = state["velocity"].lerp_(weight.grad, 1 - self.momentum)
            direction = orthogonalized(weight.grad.lerp(velocity, self.momentum))
            # Steps as large as Adam's, so that one rate serves both (Liu et al. 2025).
            weight -= group["lr"] * 0.2 * max(weight.shape) ** 0.5 * direction
            weight.grad = None  # so Adam leaves it alone
        super().step()
