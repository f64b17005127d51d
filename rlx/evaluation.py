"""Scores an agent on whole, deterministic episodes."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlx.agent import Agent
from rlx.config import EnvConfig
from rlx.envs.make import make_env
from rlx.envs.wrappers import score_of
from rlx.errors import RlxError, TrainingError

# Episodes that share a forward pass. The batch always has this size, so an episode's arithmetic,
# and so its score, does not depend on how many others are played.
LANES = 16

Watcher = Callable[[gym.Env], None]


class Outcome(NamedTuple):
    seed: int
    total: float  # the raw return
    length: int
    capped: bool  # ended by `max_steps`, not by the env


def evaluate(
    agent: Agent,
    config: EnvConfig,
    seeds: Sequence[int],
    max_steps: int,
    watch: Watcher | None = None,
    render: bool = False,
) -> list[Outcome]:
    """Play one episode for each seed, to its end. `watch` sees each env after every step."""
    config = config.model_copy(update={"simulator": "gymnasium"})
    lanes = 1 if agent.observations.images else LANES
    outcomes: list[Outcome] = []
    for first in range(0, len(seeds), lanes):
        with ExitStack() as stack:
            # A new env for each episode: some simulators carry state across `reset`.
            episodes = [
                _Episode(stack.enter_context(make_env(config, render)), seed, max_steps, watch)
                for seed in seeds[first : first + lanes]
            ]
            _play(agent, episodes, lanes)
        outcomes += [episode.outcome for episode in episodes if episode.outcome]
    return outcomes


def _play(agent: Agent, episodes: list[_Episode], lanes: int) -> None:
    inputs = agent.observations.allocate(lanes)
    write = agent.observations.writer(inputs)
    live = list(enumerate(episodes))
    while live:
        try:
            for lane, episode in live:
                write(lane, episode.observation)
        except (ValueError, KeyError) as error:
            raise RlxError(f"The env's observations do not fit this agent: {error}") from None
        if not np.isfinite(inputs[0]).all():
            raise TrainingError("The env gave a NaN or infinite observation during evaluation.")
        actions = agent.actions.for_envs(agent.outputs(inputs))
        for lane, episode in live:
            episode.step(actions[lane])
        live = [(lane, episode) for lane, episode in live if episode.outcome is None]


class _Episode:
    def __init__(self, env: gym.Env, seed: int, max_steps: int, watch: Watcher | None) -> None:
        self.env, self.seed, self.watch = env, seed, watch
        self.score = score_of(env)
        has_limit = self.score.spec is not None and self.score.spec.max_episode_steps is not None
        self.max_steps = np.inf if has_limit else max_steps
        self.observation, _ = env.reset(seed=seed)
        self.outcome: Outcome | None = None

    def step(self, action: Any) -> None:
        self.observation, _, terminated, truncated, _ = self.env.step(action)
        if self.watch:
            self.watch(self.env)
        if (terminated or truncated) and not self.score.finished:
            # A wrapper ended it. If that was a lost life, the game goes on through this reset.
            self.observation, _ = self.env.reset()
        capped = self.score.length >= self.max_steps
        if capped:
            self.score.close_episode()
        if self.score.finished:
            self.outcome = Outcome(self.seed, *self.score.finished[0], capped)
            if not np.isfinite(self.outcome.total):
                raise TrainingError("The env gave a NaN or infinite reward during evaluation.")
