"""Running statistics of observations and returns, updated once for each rollout."""

import numpy as np
import torch
from torch import Tensor

from rlx.agent import NORMALIZED_LIMIT, Normalizer
from rlx.config import PPOConfig
from rlx.networks.network import Network
from rlx.policy_gradient.advantages import linear_recurrence
from rlx.policy_gradient.rollout import Rollout

VARIANCE_FLOOR = 1e-8


class RunningMeanStd:
    def __init__(self, size: int) -> None:
        self.count = np.zeros(1)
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

    def inverse_std(self) -> np.ndarray:
        return ((self.variance + VARIANCE_FLOOR) ** -0.5).astype(np.float32)

    def arrays(self) -> list[np.ndarray]:
        return [self.count, self.mean, self.variance]


class RewardScaler:
    """Divides rewards by the running standard deviation of the discounted return."""

    def __init__(self, num_envs: int, gamma: float) -> None:
        self._gamma, self._returns = gamma, RunningMeanStd(1)
        self._carried = np.zeros(num_envs)  # the discounted return of each episode in flight

    def __call__(self, rewards: np.ndarray, ended: np.ndarray) -> np.ndarray:
        factors = self._gamma * ~ended
        returns = rewards.astype(np.float64)
        returns[0] += self._carried
        returns = linear_recurrence(returns, np.roll(factors, 1, axis=0))
        self._carried[:] = returns[-1] * factors[-1]
        self._returns.add(returns.reshape(-1, 1))
        scaled = rewards * self._returns.inverse_std()
        return scaled.clip(-NORMALIZED_LIMIT, NORMALIZED_LIMIT)

    def restart(self, envs: np.ndarray) -> None:
        self._carried[envs] = 0

    def arrays(self) -> list[np.ndarray]:
        return [self._carried, *self._returns.arrays()]


class Normalization:
    """A learner's statistics, each of which is used only if the settings ask for it."""

    def __init__(self, config: PPOConfig, network: Network, num_envs: int) -> None:
        parts, size = network.observations.vectors, network.observations.vector_size
        self._observations, self._rewards = (
            RunningMeanStd(size),
            RewardScaler(num_envs, config.gamma),
        )
        self._frozen = Normalizer(network.weights.new_zeros(size), network.weights.new_ones(size))
        self.normalizer = self._frozen if config.normalize_observations else None
        self._scales_rewards = config.normalize_rewards
        # A user's module is given categories and bytes as the env gave them.
        has_own_module = network.architecture.has_own_module
        is_kept = [has_own_module and "float" not in part.dtype for part in parts]
        self._is_kept = np.repeat(is_kept, [part.encoded_shape[0] for part in parts]).astype(bool)

    def freeze(self) -> None:
        """Before a rollout, so that its update sees what the policy acted on."""
        if self.normalizer is not None:
            seen, is_kept = self._observations, self._is_kept
            self._frozen.mean.copy_(torch.from_numpy(np.where(is_kept, 0, seen.mean)))
            self._frozen.inverse_std.copy_(
                torch.from_numpy(np.where(is_kept, 1, seen.inverse_std()))
            )

    def absorb(self, rollout: Rollout, raw_vectors: np.ndarray) -> Rollout:
        """Takes a rollout into the statistics, and scales its rewards."""
        if self.normalizer is not None:
            self._observations.add(raw_vectors.reshape(rollout.rewards.numel(), -1))
        if not self._scales_rewards:
            return rollout
        rewards = self._rewards(rollout.rewards.numpy(force=True), rollout.ended.numpy(force=True))
        return rollout.replace(rewards=rollout.rewards.new_tensor(rewards))

    def restart(self, envs: np.ndarray) -> None:
        self._rewards.restart(envs)

    def tensors(self) -> dict[str, list[Tensor]]:
        return {
            "observation_moments": [*map(torch.from_numpy, self._observations.arrays())],
            "normalizer": [*self._frozen],
            "reward_scale": [*map(torch.from_numpy, self._rewards.arrays())],
        }
