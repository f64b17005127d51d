"""Discounted sums over a rollout. Pure functions of arrays that are (steps, envs)."""

import numpy as np
import torch
from torch import Tensor


def linear_recurrence(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """y[t] = values[t] + factors[t]·y[t−1], in log₂(steps) passes instead of one for each step."""
    total, factors = values.astype(np.float64), factors.astype(np.float64)
    span = 1
    while span < len(total):
        total[span:] += factors[span:] * total[:-span]
        factors[span:] = factors[span:] * factors[:-span]
        span *= 2
    return total


def discounted_sums(values: Tensor, factors: Tensor) -> Tensor:
    """y[t] = values[t] + factors[t]·y[t+1]."""
    sums = linear_recurrence(*(x.numpy(force=True)[::-1] for x in (values, factors)))
    return torch.tensor(sums[::-1].astype(np.float32), device=values.device)


def generalized_advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    ended: Tensor,
    gamma: Tensor | float,
    gae_lambda: Tensor | float,
) -> Tensor:
    """GAE (Schulman et al. 2016, Eq. 16), with each sum ending where its episode does.

    `next_values` is zero after a termination, and the value of the true final observation after
    a time limit.
    """
    return discounted_sums(rewards + gamma * next_values - values, gamma * gae_lambda * ~ended)
