"""Plays individuals in a simulator, with one forward pass for all that are still playing.

An individual's episodes depend on its weights and seeds alone, never on who plays beside it. That
is why neither the number of workers nor a resume changes a result.
"""

import math
import pickle
import random
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from rlx.config import EnvConfig
from rlx.envs.make import make_env
from rlx.envs.wrappers import score_of
from rlx.errors import TrainingError
from rlx.evolution.fitness import Played, stacked_layers
from rlx.networks.network import NUMPY_ACTIVATIONS, Network, mlp

MOST_LANES = 128  # envs that exist at once


class NotFinite(TrainingError):
    """The env gave a NaN or an infinity."""


class Player:
    def __init__(self, env: EnvConfig, network: Network, cap: float) -> None:
        self._env, self._network, self._cap = env, network, cap
        self._uses_global_generators = False
        self._thread_pools = ThreadpoolController()
        (self._scratch,) = network.observations.allocate(1)
        self._write_scratch = network.observations.writer([self._scratch])

    def play(self, population: np.ndarray, seeds: np.ndarray) -> Played:
        """One episode for each of `seeds`, which has a row for each individual."""
        played = Played.allocate(*seeds.shape)
        with self._thread_pools.limit(limits=1):  # more threads would sum in another order
            for first in range(0, len(population), MOST_LANES):
                rows = slice(first, first + MOST_LANES)
                played.put(rows, self._play_unmixed(population[rows], seeds[rows]))
        return played

    def _play_unmixed(self, population: np.ndarray, seeds: np.ndarray) -> Played:
        """Envs that draw from a global generator would affect each other, so they take turns."""
        if not self._uses_global_generators:
            before = _global_generator_states()
            played = self._play_together(population, seeds)
            if _global_generator_states() == before:
                return played
            self._uses_global_generators = True
        played = Played.allocate(*seeds.shape)
        for row, seed in enumerate(seeds[:, 0].tolist()):
            random.seed(seed)
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
            alone = slice(row, row + 1)
            played.put(alone, self._play_together(population[alone], seeds[alone]))
        return played

    def _play_together(self, population: np.ndarray, seeds: np.ndarray) -> Played:
        with ExitStack() as stack:
            # A new env for each individual: some simulators and wrappers remember across `reset`.
            lanes = [
                _Lane(stack.enter_context(make_env(self._env)), own, self._cap, self._is_finite)
                for own in seeds.tolist()
            ]
            self._step_to_the_end(population, list(lanes))
        columns = np.moveaxis(np.array([lane.results for lane in lanes]), -1, 0)
        return Played(*columns)

    def _is_finite(self, observation: Any) -> bool:
        self._write_scratch(0, observation)
        return _all_finite(self._scratch)

    def _step_to_the_end(self, population: np.ndarray, live: list[_Lane]) -> None:
        network = self._network
        activation = NUMPY_ACTIVATIONS[network.architecture.activation]
        layers = stacked_layers(network, population)
        (inputs,) = network.observations.allocate(len(live))
        write = network.observations.writer([inputs])
        by_row = [inputs, *(x for layer in layers for x in layer if x is not None)]
        for row, lane in enumerate(live):
            write(row, lane.start_episode())
        while count := len(live):
            x = inputs[:count, None]
            layers = [(w[:count], None if b is None else b[:count]) for w, b in layers]
            finished: list[int] = []
            while not finished:
                if not _all_finite(x):
                    raise live[np.isfinite(x).all(axis=(1, 2)).argmin()].not_finite("observation")
                actions = network.actions.for_envs(mlp(layers, x, activation, np.matmul)[:, 0])
                for row, action in enumerate(actions):
                    observation = live[row].step(action)
                    if observation is None:
                        finished.append(row)
                    else:
                        write(row, observation)
            # The last row fills each gap, so the live rows stay together at a small cost.
            for row in reversed(finished):
                live[row] = live[-1]
                live.pop()
                for array in by_row:
                    array[row] = array[len(live)]


class _Lane:
    """One individual's env, which plays its episodes one after another."""

    def __init__(
        self, env: gym.Env, seeds: list[int], cap: float, is_finite: Callable[[Any], bool]
    ) -> None:
        self._env, self._seeds, self._cap = env, seeds, cap
        self._score, self._is_finite = score_of(env), is_finite
        self._rewards = 0.0
        self.results: list[tuple[float, float, int, bool]] = []  # the fields of `Played`

    def start_episode(self) -> Any:
        observation, _ = self._env.reset(seed=self._seeds[len(self.results)])
        self._score.finished.clear()
        self._rewards = 0.0
        return observation

    def step(self, action: Any) -> Any:
        """The next observation, or None after the last episode."""
        observation, reward, terminated, truncated, _ = self._env.step(action)
        score = self._score
        self._rewards += float(reward)
        if not math.isfinite(self._rewards + score.total):
            raise self.not_finite("reward")
        if terminated or truncated or score.finished or score.length >= self._cap:
            return self._end_episode(observation, terminated or truncated)
        return observation

    def _end_episode(self, observation: Any, env_ended: bool) -> Any:
        score = self._score
        if not self._is_finite(observation):
            raise self.not_finite("final observation")
        if env_ended and not score.finished:
            # A wrapper ended it. If that was a lost life, the game goes on through this reset.
            observation, _ = self._env.reset()
            if 0 < score.length < self._cap and not score.finished:
                return observation
        capped = not score.finished and score.length >= self._cap
        score.close_episode()
        total, length = score.finished[0] if score.finished else (0.0, 0)
        if not math.isfinite(total):
            raise self.not_finite("reward")
        self.results.append((self._rewards, total, length, capped))
        return self.start_episode() if len(self.results) < len(self._seeds) else None

    def not_finite(self, source: str) -> NotFinite:
        score = self._score
        step = score.finished[0][1] if score.finished else score.length
        return NotFinite(
            f"The env gave a NaN or infinite {source} at step {step:,} of the episode with seed "
            f"{self._seeds[len(self.results)]}"
        )


def _all_finite(values: np.ndarray) -> bool:
    return np.count_nonzero(np.isfinite(values)) == values.size  # quicker than `all`


def _global_generator_states() -> bytes:
    torch_state = torch.default_generator.get_state().numpy()
    return pickle.dumps((random.getstate(), np.random.get_state(), torch_state))
