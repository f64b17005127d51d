"""The one genetic loop: score the population, then breed the next one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rlx import seeding
from rlx.agent import Agent
from rlx.compilation.compiler import Compiler
from rlx.config import RunConfig
from rlx.config.evolution import GAConfig
from rlx.envs.episodes import FaultyEpisode, Played
from rlx.envs.make import check_env, make_env
from rlx.envs.observations import Observations
from rlx.envs.wrappers import time_limit
from rlx.errors import RlxError, TrainingError
from rlx.evolution.breeding import STRATEGIES, fittest
from rlx.evolution.fitness import Draw, Fitness
from rlx.evolution.lake_picture import draw_policy, lake_of
from rlx.evolution.operators import Variation, initial_population
from rlx.evolution.stepped_fitness import SteppedFitness
from rlx.evolution.table import UntrueTable, read_table
from rlx.evolution.table_fitness import TableFitness
from rlx.evolution.tensor_fitness import TensorFitness
from rlx.learner import Episodes, Learner
from rlx.memory import require_memory
from rlx.networks.network import Architecture, Network

log = logging.getLogger(__name__)

POLICY_PICTURE = "policy.png"
BYTES_PER_WEIGHT = 64  # the population, and the copies that the operators hold at their peak
BYTES_PER_EPISODE = 200  # its results and its row of episodes.csv


class GeneticAlgorithm(Learner):
    """Between generations, `population` begins with the last one's elites, best first."""

    Config = GAConfig
    diagnostics = ("top_score", "champion_return", "mutation_scale")

    def __init__(self, run: RunConfig) -> None:
        super().__init__(run)
        assert isinstance(run.algorithm, GAConfig)
        self.config = config = run.algorithm
        observations, actions = check_env(run.env)
        with make_env(run.env) as env:
            self._time_limit, self._lake = time_limit(env), lake_of(env)
        if observations.images:
            raise RlxError(
                f"{config.name} takes vector or discrete observations, and {run.env.name} gives "
                "images. Use algorithm=ppo, or a form of the env that observes numbers."
            )
        if run.env.simulator == "vector":
            raise RlxError(
                f"{config.name} seeds each episode, which a Gymnasium vector env does not allow. "
                "Use env.simulator=gymnasium."
            )
        design = Architecture(tuple(config.hidden), config.activation, config.bias, actor_only=True)
        self.network = Network(observations, actions, design)
        self._require_memory()
        rng = seeding.stream(run.seed, "population")
        self.population = initial_population(config, self.network.size, rng)
        self.generation = self.lookaheads_accepted = self.episodes_capped = 0
        self._champion = 0  # its row
        self._selection: dict[str, float] = {}
        is_compilable = run.env.simulator == "tensor"
        self._compiler = Compiler(run.backend if is_compilable else "eager", torch.device("cpu"))
        self.fitness = self._choose_fitness()
        self.backend, self.build_seconds = self._compiler.backend, self._compiler.seconds

    def progress(self) -> float:
        return max(super().progress(), self.generation / self.config.generations)

    def iterate(self) -> tuple[dict[str, float], Episodes]:
        config = self.config
        rounds: list[Played] = []

        def score(population: np.ndarray) -> np.ndarray:
            # With shared seeds, a look-ahead meets the episodes of the population it may replace.
            purpose = "fitness" if config.shared_seeds else f"fitness {len(rounds)}"
            draw = self._draw(purpose, config.episodes, config.shared_seeds)
            rounds.append(self.fitness.play(population, draw))
            return rounds[-1].scores

        scale = config.mutation_scale_at(self.generation)
        variation = Variation(
            config, seeding.stream(self.run.seed, "breeding", self.generation), scale
        )
        with self._placing_faults():
            scores = score(self.population)
            (top,) = fittest(scores, 1)
            champion_return = self._expected_return(self.population[top])
            connections = int(np.count_nonzero(self.population)) / config.population
            bred = STRATEGIES[config.breeding](self.population, scores, variation, score)

        self.population, self._champion, self._selection = bred.population, 0, {}
        self.generation += 1
        self.lookaheads_accepted += bred.lookahead_accepted
        episodes = self._count(rounds, top)
        return {
            "return_mean": float(rounds[0].returns.mean()),
            "generation": self.generation,
            "top_score": float(scores[top]),
            "mean_score": float(scores.mean()),
            "champion_return": champion_return,
            "mutation_scale": scale,
            "live_connections": connections,
            "lookaheads_accepted": self.lookaheads_accepted,
            "episodes_capped": self.episodes_capped,
        }, episodes

    def finish(self, folder: Path) -> None:
        """Choose among the elites on fresh episodes, since the top score is partly luck."""
        config = self.config
        draw = self._draw("final", config.finalist_episodes, shared=True)
        with self._placing_faults():
            played = self.fitness.play(self.population[: config.elites], draw)
        self._champion = int(played.scores.argmax())
        self._selection = {
            "selection_episodes": played.lengths.size,
            "selection_steps": int(played.lengths.sum()),
        }
        if self._lake is not None:
            title = f"The champion of {config.name}, seed {self.run.seed}"
            draw_policy(folder / POLICY_PICTURE, self._lake, self.agent(), title)

    def agent(self) -> Agent:
        return Agent(self.network, torch.tensor(self.population[self._champion]), None)

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "generations": self.generation,
            "weights": self.network.size,
            "lookaheads_accepted": self.lookaheads_accepted,
            "episodes_capped": self.episodes_capped,
            "episode_step_limit": self._time_limit or self.config.max_steps,
            "table_drawn": isinstance(self.fitness, TableFitness),
            **self._selection,
        }
        if isinstance(self.fitness, TableFitness):
            summary["exact_return"] = self._expected_return(self.population[self._champion])
            summary["optimal_return"] = self.fitness.optimal_return
        return summary

    def state_dict(self) -> dict[str, Any]:
        return {
            "population": torch.from_numpy(self.population),
            "generation": self.generation,
            "lookaheads_accepted": self.lookaheads_accepted,
            "episodes_capped": self.episodes_capped,
            "mask_source": self.network.observations.mask_source,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        sees, network = self.network.observations, self.network
        if sees.mask_source and not state.get("mask_source"):  # it was bred without masks
            assert sees.space is not None
            unmasked = Observations.of(sees.space)
            self.network = Network(unmasked, network.actions, network.architecture)
            self.fitness.close()
            self.fitness = self._choose_fitness()
        self.population = state["population"].numpy()
        self.generation = state["generation"]
        self.lookaheads_accepted = state["lookaheads_accepted"]
        self.episodes_capped = state["episodes_capped"]

    def close(self) -> None:
        self.fitness.close()

    def _require_memory(self) -> None:
        config, size = self.config, self.network.size
        episodes = max(
            2 * config.population * config.episodes,
            config.elites * config.finalist_episodes,
            config.holdout_episodes,
        )
        networks = max(config.population, config.holdout_episodes)
        require_memory(
            BYTES_PER_WEIGHT * networks * size + BYTES_PER_EPISODE * episodes,
            f"A population of {config.population:,} networks of {size:,} weights, with up to "
            f"{episodes:,} episodes at a time,",
            "Lower algorithm.population, algorithm.hidden or the numbers of episodes.",
        )

    def _choose_fitness(self) -> Fitness:
        arguments = self.network, self._time_limit, self.config.max_steps
        if self.run.env.simulator == "tensor":
            return TensorFitness(self.run.env, self.network, self.config, self._compiler)
        masked = bool(self.network.observations.mask_source)
        try:
            if self.config.use_table and (table := read_table(self.run.env, masked)):
                return TableFitness(table, *arguments)
        except UntrueTable as reason:
            log.info("Stepping the env, and not drawing from its transition table: %s.", reason)
        return SteppedFitness(self.run.env, *arguments)

    def _draw(self, purpose: str, episodes: int, shared: bool) -> Draw:
        return Draw(self.run.seed, purpose, self.generation, episodes, shared)

    def _expected_return(self, individual: np.ndarray) -> float:
        held_out = self._draw("held out", self.config.holdout_episodes, shared=True)
        return self.fitness.expected_return(individual, held_out)

    @contextmanager
    def _placing_faults(self) -> Iterator[None]:
        try:
            yield
        except FaultyEpisode as error:
            raise TrainingError(
                f"{error}, after {self.generation:,} generations and {self.env_steps:,} steps."
            ) from None

    def _count(self, rounds: list[Played], top: int) -> Episodes:
        """Add a generation's episodes to the counters, and return those for episodes.csv."""
        _, returns, lengths, capped = map(np.concatenate, zip(*rounds, strict=True))
        ends = self.env_steps + lengths.cumsum().reshape(lengths.shape)
        self.env_steps = int(ends[-1, -1])
        self.episodes += lengths.size
        if capped.any() and not self.episodes_capped:
            log.warning(
                "%s has no time limit, so episodes are cut at algorithm.max_steps=%d.",
                self.run.env.name,
                self.config.max_steps,
            )
        self.episodes_capped += int(capped.sum())
        logs_all = self.config.log_all_episodes or not isinstance(self.fitness, TableFitness)
        rows = slice(None) if logs_all else top
        return Episodes(*(x[rows].ravel() for x in (returns, lengths, ends)))
