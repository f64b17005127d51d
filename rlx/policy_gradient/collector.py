"""Plays the policy in the training envs and returns what happened."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from rlx import seeding
from rlx.agent import Agent
from rlx.config import PPOConfig, RunConfig
from rlx.envs.actions import Choices
from rlx.envs.cartpoles import CartPoles
from rlx.envs.lockstep import Lockstep
from rlx.envs.make import check_env
from rlx.envs.observations import Inputs
from rlx.envs.spread import SpreadLockstep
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
        self.observations, self.actions = check_env(run.env)
        self.size = self._steps * self._width
        # Vectors are also held normalised, and packed beside their targets.
        copies = 12 * self.observations.vector_size + 48 * self.actions.outputs + 200
        require_memory(
            self.size * (self.observations.bytes_each + copies),
            f"A rollout of {self._steps:,} steps × {self._width:,} envs",
            "Lower algorithm.rollout_steps or env.num_envs.",
        )
        self._inputs = self.observations.allocate(self.size + self._width)
        in_process = CartPoles if CartPoles.suits(run.env) else Lockstep
        kind = in_process if min(run.env.workers, self._width) == 1 else SpreadLockstep
        self._envs = kind(run.env, self.observations, self._width)
        try:
            self._keep(self._envs.start(seeding.training_seeds(run.seed, "envs", self._width)))
        except (ValueError, KeyError, IndexError) as error:
            raise RlxError(
                f"{run.env.id}: `reset` must return an observation from the observation space, "
                f"and an info dict: {error!r}"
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
        current: Inputs = [array[0] for array in by_step]
        stores = list(enumerate(by_step))
        for following, sample in enumerate(samples, 1):
            sample += outputs(current)
            current = step(for_envs(sample))
            for part, store in stores:
                store[following] = current[part]
        return self._rollout(samples.reshape(self.size, -1), env_steps)

    def _rollout(self, samples: np.ndarray, steps_before: int) -> Rollout:
        rewards, endings, steps = self._envs.take()
        width = self._width
        ended = np.zeros(self.size, bool)
        by_row = {ending.step * width + ending.env: ending for ending in endings}
        ended[list(by_row)] = True
        cut = {row: ending.cut_at for row, ending in by_row.items() if ending.cut_at}
        cut_inputs = [
            np.concatenate(arrays)
            for arrays in zip(self.observations.allocate(0), *cut.values(), strict=True)
        ]

        def env_step(row: Any) -> Any:
            """The run's count once this row's step was taken."""
            return steps_before + (row // width + 1) * steps // self._steps

        broken = {
            "reward": np.flatnonzero(~np.isfinite(rewards)),
            "observation": _broken_rows(self._inputs) - width,
            "final observation": np.array(list(cut), int)[_broken_rows(cut_inputs)],
        }
        if firsts := [(rows[0], source) for source, rows in broken.items() if len(rows)]:
            row, source = min(firsts)
            raise TrainingError(
                f"The env gave a NaN or infinite {source} at step {env_step(row):,} "
                f"(env {row % width})."
            )
        games = [(*game, row) for row, ending in by_row.items() for game in ending.games]
        returns, lengths, rows = np.array(games, np.float64).reshape(-1, 3).T
        return Rollout(
            inputs=self._inputs,
            actions=self.actions.best(samples),
            rewards=rewards,
            ended=ended.reshape(rewards.shape),
            cut_rows=list(cut),
            cut_inputs=cut_inputs,
            env_steps=steps,
            episodes=Episodes(returns, lengths.astype(int), env_step(rows.astype(int))),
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
        seeds = seeding.training_seeds(self._run.seed, "resumed envs", self._width, update)
        saved = [tensor.numpy() for tensor in state["observations"]]
        restarted, *current = self._envs.restore(state["envs"], seeds, *saved)
        self._keep(current)
        return restarted

    def close(self) -> None:
        self._envs.close()

    def _keep(self, current: Inputs) -> None:
        """Put the envs' observations where a rollout ends, and the next begins from."""
        for array, rows in zip(self._inputs, current, strict=True):
            array[self.size :] = rows


def _broken_rows(inputs: Inputs) -> np.ndarray:
    return np.flatnonzero(~np.isfinite(inputs[0]).all(1))
