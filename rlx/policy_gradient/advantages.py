"""Discounted sums over a rollout. All arrays are (steps, envs)."""

import numpy as np


def linear_recurrence(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """y[t] = values[t] + factors[t]·y[t−1], in log₂(steps) passes instead of one for each step."""
    total, factors = values.astype(np.float64), factors.astype(np.float64)
    span = 1
    while span < len(total):
        total[span:] += factors[span:] * total[:-span]
        factors[span:] = factors[span:] * factors[:-span]
        span *= 2
    return total


def generalized_advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    ended: np.ndarray,
    gamma: float,
    gae_lambda: float,
) -> np.ndarray:
    """GAE (Schulman et al. 2016, Eq. 16), with each sum ending where its episode does.

    `next_values` is zero after a termination, and the value of the true final observation after
    a time limit.
    """
    errors = rewards + gamma * next_values - values
    return linear_recurrence(errors[::-1], gamma * gae_lambda * ~ended[::-1])[::-1]
