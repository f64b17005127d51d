"""Scores a population by stepping the env, in this process and any workers."""

import math

import numpy as np

from rlx import seeding
from rlx.config import EnvConfig
from rlx.envs.workers import start_shares
from rlx.evolution.fitness import Draw, Fitness, Played
from rlx.evolution.player import Player
from rlx.networks.network import Network


class SteppedFitness(Fitness):
    def __init__(self, env: EnvConfig, network: Network, limit: int | None, cap: int) -> None:
        arguments = network, math.inf if limit else cap
        self._player, self._workers = start_shares(env, Player, [arguments] * env.workers)

    def play(self, population: np.ndarray, draw: Draw) -> Played:
        return self._play(population, _seeds(draw, len(population)))

    def expected_return(self, individual: np.ndarray, held_out: Draw) -> float:
        # A copy for each episode, so that the episodes share forward passes and workers.
        copies = np.tile(individual, (held_out.episodes, 1))
        return float(self._play(copies, _seeds(held_out, 1).T).returns.mean())

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()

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


def _seeds(draw: Draw, individuals: int) -> np.ndarray:
    count = draw.episodes * (1 if draw.shared else individuals)
    seeds = seeding.training_seeds(draw.seed, draw.purpose, count, draw.generation)
    return np.broadcast_to(np.reshape(seeds, (-1, draw.episodes)), (individuals, draw.episodes))
