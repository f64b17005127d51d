"""Plays seeded episodes to their ends, for evaluation and evolution.

What an env's episodes give depends on their seeds and the policy alone, never on what plays beside
them. So neither the number of episodes nor that of workers changes a score.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import batched
from typing import Any, NamedTuple, override

import gymnasium as gym
import numpy as np

from rlx.config import EnvConfig
from rlx.envs import global_generators
from rlx.envs.actions import Actions
from rlx.envs.lane import Lane
from rlx.envs.make import has_independent_instances, make_env
from rlx.envs.observations import Observations
from rlx.envs.serial import SerialVectorEnv
from rlx.envs.wrappers import Step
from rlx.errors import TrainingError

type Watcher = Callable[[gym.Env], None]
type Policy = Callable[[Episodes], Sequence[Any]]  # an action for each of the `live` envs


class Played(NamedTuple):
    """Arrays shaped like the seeds: (rows, episodes)."""

    rewards: np.ndarray  # each episode's sum, as the wrappers give it
    returns: np.ndarray  # raw
    lengths: np.ndarray  # in the simulator's steps
    capped: np.ndarray  # ended by the cap, not by the env

    @classmethod
    def allocate(cls, rows: int, episodes: int) -> Played:
        return cls(*(np.zeros((rows, episodes), kind) for kind in (float, float, int, bool)))

    def put(self, rows: Any, part: Sequence[Any]) -> None:
        for whole, values in zip(self, part, strict=True):
            whole[rows] = values

    @property
    def scores(self) -> np.ndarray:
        return self.rewards.mean(axis=1)


class FaultyEpisode(TrainingError):
    """Its message lacks a full stop, for the caller to say when this was."""


class _DrawsGlobally(Exception):
    """Envs that draw from a global generator would affect each other, so they must take turns."""


class Episodes(SerialVectorEnv):
    """A vector env of `width`, in which a new env plays each row of seeds and then retires.

    `cap` gives the steps after which an env's episodes are cut. `watch` sees it after each step.
    """

    def __init__(
        self,
        config: EnvConfig,
        observations: Observations,
        actions: Actions,
        width: int,
        cap: Callable[[gym.Env], float],
        watch: Watcher | None = None,
        render: bool = False,
    ) -> None:
        self._cap, self._watch, self._render = cap, watch, render
        # A user's env may have one simulator for each process, or only so many.
        in_training = math.ceil(config.num_envs / config.workers)
        self._at_once = width if has_independent_instances(config) else in_training
        super().__init__(config.model_copy(update={"num_envs": width}), observations, actions)
        self.live = self.rows = np.arange(0)  # the envs in play and their rows of seeds

    def play(self, seeds: np.ndarray, policy: Policy) -> Played:
        self._seeds, self._played = seeds, Played.allocate(*seeds.shape)
        with global_generators.kept():
            if self._at_once > 1 and not self._watch:
                places = range(min(self.num_envs, len(seeds)))
                queues = [range(place, len(seeds), self.num_envs) for place in places]
                with suppress(_DrawsGlobally):
                    for group in batched(queues, self._at_once, strict=False):
                        self._play(group, policy, global_generators.digest())
                    return self._played
                self._at_once = 1
            for row in range(len(seeds)):
                global_generators.seed(int(seeds[row, 0]))
                self._play([range(row, row + 1)], policy, None)
        return self._played

    def _play(self, queues: Sequence[range], policy: Policy, digest: int | None) -> None:
        """Each queue's rows one after another. A row always has the same place in the batch."""
        self._digest, vectors = digest, self.inputs[0]
        try:
            for rows in queues:
                self._enter(rows)
            while self._live:
                if np.count_nonzero(np.isfinite(vectors)) < vectors.size:  # quicker than `all`
                    index = int(np.isfinite(vectors).all(1).argmin())
                    raise self._lane(index).fault("a NaN or infinite observation")
                self.step(dict(zip(self.live.tolist(), policy(self), strict=True)))
        finally:
            for lane in self._lanes:
                lane.env.close()
            self._set_live([])

    def _enter(self, rows: range) -> None:
        # A new env, since some simulators and wrappers remember across `reset`.
        env = make_env(self.config, self._render)
        lane = _Player(rows[0] % self.num_envs, env, self._cap(env), self._watch)
        lane.rows, lane.seeds = rows, self._seeds[rows[0]].tolist()
        self._set_live([*self._lanes, lane])
        self._next_episode(lane)

    def _leave(self, lane: _Player) -> None:
        self._set_live([other for other in self._lanes if other is not lane])
        lane.env.close()
        if self._digest is not None and self._digest != global_generators.digest():
            raise _DrawsGlobally
        if len(lane.rows) > 1:
            self._enter(lane.rows[1:])

    def _set_live(self, lanes: list[Any]) -> None:
        self._live = self._lanes = lanes
        self.rows = np.array([lane.rows[0] for lane in lanes], int)
        self.live = self.rows % self.num_envs

    def _lane(self, index: int) -> Any:
        return next(lane for lane in self._lanes if lane.index == index)

    def _next_episode(self, lane: _Player) -> None:
        lane.episode += 1
        lane.rewards = []
        self._begin_episode(lane, lane.reset(lane.seeds[lane.episode]))
        lane.score.finished.clear()
        self._check_masks()

    @override
    def _check_masks(self) -> None:
        if self.masks is not None and (dead := self.actions.dead_ends(self.masks)).any():
            raise self._lane(int(dead.argmax())).fault("a mask that allows no action")

    @override
    def _open_lanes(self) -> list[Lane]:
        return []

    @override
    def _end_episode(self, lane: Any, final: Any, terminated: bool) -> None:
        score = lane.score
        self._write_final(0, final)
        if not np.isfinite(self._final[0]).all():
            raise lane.fault("a NaN or infinite final observation")
        if lane.is_bare:
            score.close_episode()
        if not score.finished and score.length < lane.cap:
            # A wrapper ended it. If that was a lost life, the game goes on through this reset.
            observation = lane.reset()
            if not score.finished and 0 < score.length < lane.cap:
                return self._begin_episode(lane, observation)
        capped = not score.finished and score.length >= lane.cap
        score.close_episode()
        rewards, (raw, length) = sum(lane.rewards), score.finished[0] if score.finished else (0, 0)
        if not math.isfinite(rewards + raw):
            broken = np.flatnonzero(~np.isfinite(lane.rewards)) + 1
            raise lane.fault("a NaN or infinite reward", *broken[:1].tolist())
        self._played.put((lane.rows[0], lane.episode), (rewards, raw, length, capped))
        if lane.episode + 1 < len(lane.seeds):
            return self._next_episode(lane)
        return self._leave(lane)


class _Player(Lane):
    """Ends an episode at the cap, and when the simulator does, even if a wrapper hides that."""

    rows: range  # the first is in play
    seeds: list[int]

    def __init__(self, index: int, env: gym.Env, cap: float, watch: Watcher | None) -> None:
        super().__init__(index, env)
        self.episode, self.cap = -1, cap
        score = self.score

        def step(action: Any) -> Step:
            observation, reward, terminated, truncated, info = env.step(action)
            if watch:
                watch(env)
            is_over = truncated or bool(score.finished) or score.length >= cap
            return observation, reward, terminated, is_over, info

        if watch or not self.is_bare or cap < math.inf:
            self.step, self.is_bare = step, False

    def fault(self, what: str, step: int | None = None) -> FaultyEpisode:
        length = self.score.finished[0][1] if self.score.finished else self.score.length
        return FaultyEpisode(
            f"The env gave {what} at step {step or length:,} of the episode with seed "
            f"{self.seeds[self.episode]}"
        )
