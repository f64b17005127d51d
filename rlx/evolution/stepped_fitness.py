"""Scores a population by stepping the env: in this process and any workers, or in tensors."""

import math
from typing import Any, override

import numpy as np
from threadpoolctl import ThreadpoolController

from rlx import seeding
from rlx.config import EnvConfig
from rlx.envs.actions import Actions
from rlx.envs.episodes import Episodes, Played
from rlx.envs.observations import Observations
from rlx.envs.workers import start_shares
from rlx.evolution.fitness import Draw, Fitness
from rlx.evolution.population import Design, Stack
from rlx.networks.network import Network
from rlx.tensor_envs.episodes import TensorEpisodes

MOST_ENVS = 128  # that exist at once in a process
WEIGHTS_AT_ONCE = 2**21  # with a copy of its network for each episode of a tensor env


class SteppedFitness(Fitness):
    def __init__(self, env: EnvConfig, network: Network, limit: int | None, cap: int) -> None:
        self._design, self._actions = Design.of(network), network.actions
        arguments = self._design, network.observations, network.actions, math.inf if limit else cap
        self._player, self._workers = start_shares(env, Player, [arguments] * env.workers)

    @override
    def play(self, population: np.ndarray, draw: Draw) -> Played:
        return self._play(population, _seeds(draw, len(population)))

    @override
    def expected_return(self, individual: np.ndarray, held_out: Draw) -> float:
        # A copy for each episode, so that the episodes share forward passes and workers.
        copies = np.tile(individual, (held_out.episodes, 1))
        return float(self._play(copies, _seeds(held_out, 1).T).returns.mean())

    @override
    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()
        self._player.envs.close()

    def _play(self, population: np.ndarray, seeds: np.ndarray) -> Played:
        # Dealt out in turn, because the elites, whose episodes differ in length, come first.
        processes = len(self._workers) + 1
        own, *shares = (slice(first, None, processes) for first in range(processes))
        for worker, share in zip(self._workers, shares, strict=True):
            worker.send("play", population[share], seeds[share])
        played = Played.allocate(*seeds.shape)
        played.put(own, self._player.play(population[own], seeds[own]))
        for worker, share in zip(self._workers, shares, strict=True):
            played.put(share, worker.receive())
        return played


class TensorFitness(SteppedFitness):
    """Held-out episodes, which are few, are played on Gymnasium's env, as evaluation's are."""

    def __init__(self, env: EnvConfig, network: Network, limit: int | None, cap: int) -> None:
        super().__init__(env.on_gymnasium().model_copy(update={"workers": 1}), network, limit, cap)
        self._envs = TensorEpisodes(env, network.actions, cap)

    @override
    def play(self, population: np.ndarray, draw: Draw) -> Played:
        seeds = _seeds(draw, len(population))
        played = Played.allocate(*seeds.shape)
        count = max(1, WEIGHTS_AT_ONCE // (draw.episodes * population.shape[1]))
        for first in range(0, len(population), count):
            rows = slice(first, first + count)
            stack = Stack(self._design, population[rows])
            played.put(rows, self._envs.play(seeds[rows], stack.outputs))
        return played


class Player:
    """One process's envs, with one forward pass for all individuals that are still playing."""

    def __init__(
        self, env: EnvConfig, design: Design, sees: Observations, actions: Actions, cap: float
    ) -> None:
        self.envs = Episodes(env, sees, actions, MOST_ENVS, lambda _: cap)
        self._design, self._thread_pools = design, ThreadpoolController()

    def play(self, population: np.ndarray, seeds: np.ndarray) -> Played:
        """One episode for each of `seeds`, which has a row for each individual."""
        stack = Stack(self._design, population)

        def policy(envs: Episodes) -> Any:
            outputs = stack.outputs(envs.inputs[0].take(envs.live, 0), envs.rows)
            masks = None if envs.masks is None else envs.masks[envs.live]
            return envs.actions.for_envs(outputs, masks)

        with self._thread_pools.limit(limits=1):  # more threads would sum in another order
            return self.envs.play(seeds, policy)


def _seeds(draw: Draw, individuals: int) -> np.ndarray:
    count = draw.episodes * (1 if draw.shared else individuals)
    seeds = seeding.training_seeds(draw.seed, draw.purpose, count, draw.generation)
    return np.broadcast_to(np.reshape(seeds, (-1, draw.episodes)), (individuals, draw.episodes))
