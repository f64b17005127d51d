"""Scores a population by stepping the env, in this process and any workers."""

import math
from typing import Any, override

import numpy as np
from threadpoolctl import ThreadpoolController

from rlx.config import EnvConfig
from rlx.envs.actions import Actions
from rlx.envs.episodes import Episodes, Played
from rlx.envs.observations import Observations
from rlx.envs.workers import start_shares
from rlx.evolution.fitness import Draw, Fitness
from rlx.evolution.population import Design, Stack
from rlx.networks.network import Network

MOST_ENVS = 128  # that exist at once in a process


class SteppedFitness(Fitness):
    def __init__(self, env: EnvConfig, network: Network, limit: int | None, cap: int) -> None:
        design = Design.of(network)
        arguments = design, network.observations, network.actions, math.inf if limit else cap
        self._player, self._workers = start_shares(env, Player, [arguments] * env.workers)

    @override
    def play(self, population: np.ndarray, draw: Draw) -> Played:
        return self._play(population, draw.seeds(len(population)))

    @override
    def expected_return(self, individual: np.ndarray, held_out: Draw) -> float:
        # A copy for each episode, so that the episodes share forward passes and workers.
        copies = np.tile(individual, (held_out.episodes, 1))
        return float(self._play(copies, held_out.seeds(1).T).returns.mean())

    @override
    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()
        self._player.close()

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


class Player:
    """One process's envs, with one forward pass for all individuals that are still playing."""

    def __init__(
        self, env: EnvConfig, design: Design, sees: Observations, actions: Actions, cap: float
    ) -> None:
        self._envs = Episodes(env, sees, actions, MOST_ENVS, lambda _: cap)
        self._design, self._thread_pools = design, ThreadpoolController()

    def play(self, population: np.ndarray, seeds: np.ndarray) -> Played:
        """One episode for each of `seeds`, which has a row for each individual."""
        stack = Stack(self._design, population)

        def policy(envs: Episodes) -> Any:
            outputs = stack.outputs(envs.inputs[0].take(envs.live, 0), envs.rows)
            masks = None if envs.masks is None else envs.masks[envs.live]
            return envs.actions.for_envs(outputs, masks)

        with self._thread_pools.limit(limits=1):  # more threads would sum in another order
            return self._envs.play(seeds, policy)

    def close(self) -> None:
        self._envs.close()
