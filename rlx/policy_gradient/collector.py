"""Plays the policy in the training envs and returns what happened."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from rlx import seeding
from rlx.agent import Agent
from rlx.config import PPOConfig, RunConfig
from rlx.envs.actions import Actions, Choices
from rlx.envs.lockstep import Ending, Lane, Lockstep
from rlx.envs.observations import Inputs, Observations
from rlx.errors import RlxError, TrainingError
from rlx.learner import Episodes
from rlx.memory import require_memory
from rlx.policy_gradient.exploration import Exploration


@dataclass(frozen=True)
class Rollout:
    """Rows are ordered by step, then env."""

    inputs: Inputs  # one more step than the rest: the observations that follow the last
    actions: np.ndarray  # (rows, components), before clipping to the env's bounds
    rewards: np.ndarray  # (steps, envs)
    ended: np.ndarray  # (steps, envs)
    cut_rows: list[int]  # the rows at which a time limit ended an episode
    cut_inputs: Inputs  # the true final observations of those
    env_steps: int
    episodes: Episodes


class Collector:
    def __init__(self, run: RunConfig, config: PPOConfig) -> None:
        self._run, self._steps, self._width = run, config.rollout_steps, run.env.num_envs
        lanes = [Lane(run.env)]
        self.observations = Observations.of(lanes[0].env.observation_space)
        self.actions = Actions.of(lanes[0].env.action_space)
        self.size = self._steps * self._width
        # Vectors are also held normalised, and packed beside their targets.
        copies = 12 * self.observations.vector_size + 48 * self.actions.outputs + 200
        require_memory(
            self.size * (self.observations.bytes_each + copies),
            f"A rollout of {self._steps:,} steps × {self._width:,} envs",
            "Lower algorithm.rollout_steps or env.num_envs.",
        )
        lanes += [Lane(run.env) for _ in range(self._width - 1)]
        self._inputs = self.observations.allocate(self.size + self._width)
        self._envs = Lockstep(lanes, self.observations, self._inputs)
        try:
            self._envs.start(seeding.training_seeds(run.seed, "envs", self._width), self.size)
        except (ValueError, KeyError, IndexError) as error:
            raise RlxError(
                f"{run.env.id}: `reset` must return an observation from "
                f"{lanes[0].env.observation_space} and an info dict: {error!r}"
            ) from error
        shape = (self._width, self.actions.outputs)
        first = seeding.stream(run.seed, "first noise").standard_normal(shape)
        self._exploration = Exploration(config.noise_correlation, first)

    def collect(self, agent: Agent, std: np.ndarray, update: int, env_steps: int) -> Rollout:
        """One rollout, which is valid until the next."""
        inputs, width = self._inputs, self._width
        for array in inputs:
            array[:width] = array[self.size :]
        generator = seeding.stream(self._run.seed, "noise", update)
        if isinstance(self.actions, Choices):
            samples = self._exploration.gumbel(generator, self._steps).astype(np.float32)
        else:
            samples = (self._exploration.normal(generator, self._steps) * std).astype(np.float32)

        by_step = [array.reshape(self._steps + 1, width, *array.shape[1:]) for array in inputs]
        outputs, for_envs, step = agent.outputs, self.actions.for_envs, self._envs.step
        row = 0
        for sample, current in zip(samples, zip(*by_step, strict=True), strict=False):
            row += width
            sample += outputs(current)
            step(for_envs(sample), row)
        return self._rollout(samples.reshape(self.size, -1), env_steps)

    def _rollout(self, samples: np.ndarray, steps_before: int) -> Rollout:
        rewards, endings, steps = self._envs.take()
        width = self._width
        ended = np.zeros(self.size, bool)
        ended[[ending.row - width for ending in endings]] = True
        cut = {ending.row - width: ending.cut_at for ending in endings if ending.cut_at}
        cut_inputs = [
            np.concatenate(arrays)
            for arrays in zip(self.observations.allocate(0), *cut.values(), strict=True)
        ]

        def env_step(row: Any) -> Any:
            """The run's count once the step that leads to this row of the inputs was taken."""
            return steps_before + row // width * steps // self._steps

        broken = {
            "reward": np.flatnonzero(~np.isfinite(rewards)) + width,
            "observation": np.flatnonzero(~np.isfinite(self._inputs[0]).all(1)),
            "final observation": np.array(list(cut), int)[~np.isfinite(cut_inputs[0]).all(1)]
            + width,
        }
        for row, source in sorted((rows[0], name) for name, rows in broken.items() if len(rows)):
            raise TrainingError(
                f"The env gave a NaN or infinite {source} at step {env_step(row):,} "
                f"(env {row % width})."
            )
        return Rollout(
            inputs=self._inputs,
            actions=self.actions.choose(samples) if isinstance(self.actions, Choices) else samples,
            rewards=rewards,
            ended=ended.reshape(rewards.shape),
            cut_rows=list(cut),
            cut_inputs=cut_inputs,
            env_steps=steps,
            episodes=_episodes(endings, env_step),
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            "envs": self._envs.snapshot(),
            "observations": [torch.tensor(array[self.size :]) for array in self._inputs],
            "noise": torch.tensor(self._exploration.last),
        }

    def load_state_dict(self, state: dict[str, Any], update: int) -> np.ndarray:
        """Returns which envs could not be restored, and so start a new episode."""
        self._exploration.last[:] = state["noise"].numpy()
        if not update:  # the envs stand at their start, as they did then
            return np.zeros(self._width, bool)
        for array, saved in zip(self._inputs, state["observations"], strict=True):
            array[self.size :] = saved.numpy()
        seeds = seeding.training_seeds(self._run.seed, "resumed envs", self._width, update)
        return np.array(self._envs.restore(state["envs"], seeds, self.size))

    def close(self) -> None:
        self._envs.close()


def _episodes(endings: list[Ending], env_step: Any) -> Episodes:
    games = [(*game, ending.row) for ending in endings for game in ending.games]
    returns, lengths, rows = np.array(games, np.float64).reshape(-1, 3).T
    return Episodes(returns, lengths.astype(int), env_step(rows.astype(int)))
