"""Scores an agent on whole, deterministic episodes."""

import math
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlx.agent import Agent
from rlx.config import EnvConfig
from rlx.envs.atari import emulator_of
from rlx.envs.episodes import Episodes, FaultyEpisode, Watcher
from rlx.envs.wrappers import time_limit
from rlx.errors import TrainingError

# Episodes that share a forward pass. The batch always has this size, so an episode's arithmetic,
# and so its score, does not depend on how many others are played.
LANES, IMAGE_LANES = 16, 8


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
    lanes = IMAGE_LANES if agent.observations.images else LANES
    state = agent.initial_state(lanes)

    def policy(envs: Episodes) -> list[Any]:
        nonlocal state
        if state.size:
            state[envs.starts == 1] = 0
        actions, state = agent.act_batch(envs.inputs, envs.masks, state)
        return [actions[index] for index in envs.live.tolist()]

    def cap(env: gym.Env) -> float:
        ale = emulator_of(env)
        has_limit = time_limit(env) or (ale and ale.getInt("max_num_frames_per_episode") > 0)
        return math.inf if has_limit else max_steps

    spaces = agent.observations, agent.actions
    with closing(Episodes(config.on_gymnasium(), *spaces, lanes, cap, watch, render)) as envs:
        try:
            _, *columns = envs.play(np.array(seeds).reshape(-1, 1), policy)
        except FaultyEpisode as error:
            raise TrainingError(f"{error}, during evaluation.") from None
    return list(map(Outcome, seeds, *(column.ravel().tolist() for column in columns), strict=True))
