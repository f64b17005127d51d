"""Scores a population on a tensor env, whose step is compiled together with the networks."""

from typing import override

import numpy as np
import torch

from rlx.compilation.compiler import Compiler
from rlx.config import EnvConfig, GAConfig
from rlx.envs.episodes import Played
from rlx.evolution.fitness import Draw, Fitness
from rlx.evolution.population import Design, tensor_outputs
from rlx.networks.network import Network
from rlx.tensor_envs.episodes import TensorEpisodes

MOST_ENVS = 512  # each with a copy of its network, which should stay in the cache


class TensorFitness(Fitness):
    def __init__(
        self, env: EnvConfig, network: Network, config: GAConfig, compiler: Compiler
    ) -> None:
        width = min(MOST_ENVS, config.population * config.episodes)
        self._envs, self._design = TensorEpisodes(env, width, config.max_steps), Design.of(network)
        self._weights = torch.zeros(network.size, width)  # a column for each env
        self._compiled = compiler.bind(self._step, "the population")
        self._compiled.program()

    def _step(self) -> None:
        envs = self._envs
        outputs = tensor_outputs(self._design, self._weights.T, envs.inputs[0])
        envs.step(envs.actions.decode(outputs, torch, envs.masks))

    @override
    def play(self, population: np.ndarray, draw: Draw) -> Played:
        seeds, width = draw.seeds(len(population)).ravel(), self._envs.num_envs
        played = Played.allocate(len(seeds), 1)
        for first in range(0, len(seeds), width):
            episodes = np.arange(first, min(first + width, len(seeds)))
            players = np.resize(episodes // draw.episodes, width)
            self._weights.numpy()[:] = population[players].T
            played.put(episodes, self._envs.play(seeds[episodes], self._compiled.program()))
        return Played(*(column.reshape(-1, draw.episodes) for column in played))

    @override
    def expected_return(self, individual: np.ndarray, held_out: Draw) -> float:
        return float(self.play(individual[None], held_out).returns.mean())
