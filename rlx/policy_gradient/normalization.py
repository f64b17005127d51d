"""Running statistics of observations and returns, updated once for each rollout."""

import numpy as np

from rlx.agent import NORMALIZED_LIMIT, Normalizer
from rlx.policy_gradient.advantages import linear_recurrence

VARIANCE_FLOOR = 1e-8


class Moments:
    def __init__(self, size: int) -> None:
        self.count = np.full(1, 1e-4)  # a faint prior of mean 0 and variance 1
        self.mean, self.variance = np.zeros(size), np.ones(size)

    def add(self, samples: np.ndarray) -> None:
        """Merge in a batch (Chan et al. 1979)."""
        self.count += len(samples)
        share = len(samples) / self.count
        shift = samples.mean(0, dtype=np.float64) - self.mean
        self.mean += share * shift
        self.variance += share * (
            samples.var(0, dtype=np.float64) - self.variance + (1 - share) * shift**2
        )

    def normalizer(self) -> Normalizer:
        inverse_std = (self.variance + VARIANCE_FLOOR) ** -0.5
        return Normalizer(self.mean.astype(np.float32), inverse_std.astype(np.float32))

    def arrays(self) -> list[np.ndarray]:
        return [self.count, self.mean, self.variance]


class RewardScaler:
    """Divides rewards by the running spread of the discounted return."""

    def __init__(self, num_envs: int, gamma: float) -> None:
        self._gamma, self._moments = gamma, Moments(1)
        self._carried = np.zeros(num_envs)  # the discounted return of each episode in flight

    def __call__(self, rewards: np.ndarray, ended: np.ndarray) -> np.ndarray:
        factors = self._gamma * ~ended
        returns = rewards.astype(np.float64)
        returns[0] += self._carried
        returns = linear_recurrence(returns, np.roll(factors, 1, axis=0))
        self._carried[:] = returns[-1] * factors[-1]
        self._moments.add(returns.reshape(-1, 1))
        scaled = rewards * self._moments.normalizer().inverse_std
        return scaled.clip(-NORMALIZED_LIMIT, NORMALIZED_LIMIT)

    def restart(self, envs: np.ndarray) -> None:
        self._carried[envs] = 0

    def arrays(self) -> list[np.ndarray]:
        return [self._carried, *self._moments.arrays()]
