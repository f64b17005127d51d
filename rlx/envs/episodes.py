"""Plays seeded episodes to their ends, for evaluation and evolution.

What an env's episodes give depends on their seeds and the policy alone, never on what plays beside
them. So neither the number of episodes nor that of workers changes a score.
"""

import math
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any, NamedTuple, override

import gymnasium as gym
import numpy as np

from rlx.config import EnvConfig
from rlx.envs import global_generators
from rlx.envs.actions import Actions
from rlx.envs.atari import emulator_of
from rlx.envs.lane import Lane
from rlx.envs.make import has_independent_instances, make_env
from rlx.envs.observations import Observations
from rlx.envs.serial import SerialVectorEnv
from rlx.envs.wrappers import Step, as_number, score_of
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
    @classmethod
    def at(cls, fault: str, step: int, seed: int) -> FaultyEpisode:
        return cls(f"The env gave {fault} at step {step:,} of the episode with seed {seed}")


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
        self._is_independent = has_independent_instances(config)
        # A user's env may have one simulator for each process, or only so many.
        in_training = math.ceil(config.num_envs / config.workers)
        self._at_once = width if self._is_independent else in_training
        self._spares: list[gym.Env] = []
        super().__init__(config.model_copy(update={"num_envs": width}), observations, actions)
        self.live = self.rows = np.arange(0)  # the envs in play and their rows of seeds

    def play(self, seeds: np.ndarray, policy: Policy) -> Played:
        self._seeds, self._played = seeds, Played.allocate(*seeds.shape)
        with global_generators.kept():
            for wave in batched(range(len(seeds)), self.num_envs, strict=False):
                if not self._played_together(wave, policy):
                    for row in wave:
                        global_generators.seed(int(seeds[row, 0]))
                        self._play_rows([row], policy)
        return self._played

    @override
    def close(self) -> None:
        super().close()
        while self._spares:
            self._spares.pop().close()

    def _played_together(self, wave: Sequence[int], policy: Policy) -> bool:
        """Envs that draw from a global generator would affect each other, so they take turns."""
        if self._at_once == 1 or self._watch:
            return False
        before = global_generators.digest()
        for rows in batched(wave, self._at_once, strict=False):
            self._play_rows(rows, policy)
            if global_generators.digest() != before:
                self._at_once = 1
                return False
        return True

    def _play_rows(self, rows: Sequence[int], policy: Policy) -> None:
        self._first_row = rows[0] - rows[0] % self.num_envs
        try:
            for row in rows:
                self._lanes.append(lane := Lane(row - self._first_row, self._new_env(row)))
                self._next_episode(lane)
            self._set_live(list(self._lanes))
            vectors = self.inputs[0]
            while self._live:
                if np.count_nonzero(np.isfinite(vectors)) < vectors.size:  # quicker than `all`
                    index = int(np.isfinite(vectors).all(1).argmin())
                    raise self._game(index).fault("a NaN or infinite observation")
                self.step(dict(zip(self.live.tolist(), policy(self), strict=True)))
        finally:
            for lane in self._lanes:
                self._release(lane.env)
            self._lanes = []

    def _new_env(self, row: int) -> gym.Env:
        """Some simulators and wrappers remember across `reset`."""
        env = self._spares.pop() if self._spares else make_env(self.config, self._render)
        return _Game(env, self._seeds[row].tolist(), self._cap(env), self._watch)

    def _release(self, game: Any) -> None:
        # An Atari game takes long to load, and a seeded reset leaves nothing of its past.
        if self._is_independent and emulator_of(game):
            self._spares.append(game.env)
        else:
            game.close()

    def _set_live(self, lanes: list[Lane]) -> None:
        self._live, self.live = lanes, np.array([lane.index for lane in lanes], int)
        self.rows = self.live + self._first_row

    def _game(self, index: int) -> Any:
        return next(lane.env for lane in self._lanes if lane.index == index)

    def _next_episode(self, lane: Lane) -> None:
        game: Any = lane.env
        game.episode += 1
        game.rewards, lane.rewards = 0.0, []
        self._begin_episode(lane, lane.reset(game.seeds[game.episode]))
        lane.score.finished.clear()
        if self.masks is not None:
            self._require_choices(0)

    @override
    def _open_lanes(self) -> list[Lane]:
        return []

    @override
    def _end_episode(self, lane: Lane, final: Any, terminated: bool) -> None:
        game: Any = lane.env
        score = lane.score
        if not np.isfinite(self.observations.encode([final])[0]).all():
            raise game.fault("a NaN or infinite final observation")
        if not score.finished and score.length < game.cap:
            # A wrapper ended it. If that was a lost life, the game goes on through this reset.
            observation = lane.reset()
            if not score.finished and 0 < score.length < game.cap:
                return self._begin_episode(lane, observation)
        capped = not score.finished and score.length >= game.cap
        score.close_episode()
        raw = score.finished[0] if score.finished else (0.0, 0)
        if not math.isfinite(raw[0]):
            raise game.fault("a NaN or infinite reward")
        self._played.put((self._first_row + lane.index, game.episode), (game.rewards, *raw, capped))
        if game.episode + 1 < len(game.seeds):
            return self._next_episode(lane)
        return self._set_live([other for other in self._live if other is not lane])

    @override
    def _dead_end(self, steps: int, env: int) -> TrainingError:
        return self._game(env).fault("a mask that allows no action")


class _Game(gym.Wrapper):
    """Ends an episode at the cap, and when the simulator does, even if a wrapper hides that."""

    def __init__(self, env: gym.Env, seeds: list[int], cap: float, watch: Watcher | None) -> None:
        super().__init__(env)
        self.seeds, self.cap, self._watch, self._score = seeds, cap, watch, score_of(env)
        self.episode, self.rewards = -1, 0.0

    @override
    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        score = self._score
        self.rewards += as_number(reward)
        if not math.isfinite(self.rewards + score.total):
            raise self.fault("a NaN or infinite reward")
        if self._watch:
            self._watch(self.env)
        is_over = truncated or bool(score.finished) or score.length >= self.cap
        return observation, reward, terminated, is_over, info

    def fault(self, what: str) -> FaultyEpisode:
        step = self._score.finished[0][1] if self._score.finished else self._score.length
        return FaultyEpisode.at(what, step, self.seeds[self.episode])
