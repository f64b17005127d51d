"""Gymnasium envs that step one after another in this process."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, override

import numpy as np

from rlx.envs.lane import Lane
from rlx.envs.make import make_env
from rlx.envs.observations import Inputs
from rlx.envs.probing import read_mask
from rlx.envs.vector import Finished, Taken, VectorEnv, info_value
from rlx.envs.wrappers import as_number, name_old_step
from rlx.errors import RlxError


class SerialVectorEnv(VectorEnv):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._lanes = self._open_lanes()
        self._live = list(self._lanes)
        self._write = self.observations.writer(self.inputs)
        self._final = self.observations.allocate(1)
        self._write_final = self.observations.writer(self._final)
        self._has_starts = False
        self._counted = 0
        self._forget()

    def _open_lanes(self) -> list[Lane]:
        with ExitStack() as unless_all_build:
            keep = unless_all_build.enter_context
            lanes = [Lane(index, keep(make_env(self.config))) for index in range(self.num_envs)]
            unless_all_build.pop_all()
        return lanes

    def _forget(self) -> None:
        self._ended: list[int] = []  # rows
        self._finals: dict[int, Inputs] = {}
        self._episodes: list[tuple[float, int, int]] = []
        self._infos: dict[str, list[np.ndarray]] = {key: [] for key in self.info_keys}
        for lane in self._lanes:
            lane.rewards = []

    @override
    def start(self, seeds: Sequence[int]) -> None:
        for lane, seed in zip(self._lanes, seeds, strict=True):
            self._show(lane, lane.start(seed))
        self.starts.fill(1)
        self._stand_ready()

    @override
    def step(self, actions: Any) -> None:
        if self._has_starts:
            self.starts.fill(0)
            self._has_starts = False
        for lane in self._live:
            index = lane.index
            action = actions[index]
            lane.actions.append(action)
            try:
                observation, reward, terminated, truncated, lane.info = lane.step(action)
            except ValueError as error:
                name_old_step(error)
                raise
            try:
                reward = float(reward)
            except TypeError:
                reward = as_number(reward)
            lane.rewards.append(reward)
            if lane.is_bare:
                score = lane.score
                score.total += reward
                score.length += 1
                if score.length == lane.limit:
                    truncated = True
            if self.info_keys:
                for key, values in self._infos.items():
                    values.append(info_value(lane.info, key))
            if terminated or truncated:
                self._end_episode(lane, observation, terminated)
            elif self.masks is None:
                self._write(index, observation)
            else:
                self._show(lane, observation)
        if self.masks is not None:
            self._check_masks()

    def _check_masks(self) -> None:
        self._require_choices(len(self._lanes[0].rewards))

    def _end_episode(self, lane: Lane, final: Any, terminated: bool) -> None:
        row = (len(lane.rewards) - 1) * self.num_envs + lane.index
        self._ended.append(row)
        if not terminated:
            self._write_final(0, final)
            self._finals[row] = [array.copy() for array in self._final]
        self._begin_episode(lane, lane.reset())
        self._episodes += [(*game, row) for game in lane.score.finished]
        lane.score.finished.clear()

    def _begin_episode(self, lane: Lane, observation: Any) -> None:
        self._show(lane, observation)
        self.starts[lane.index], self._has_starts = 1, True

    def _show(self, lane: Lane, observation: Any) -> None:
        self._write(lane.index, observation)
        if not (source := self.observations.mask_source):
            return
        mask = read_mask(lane.env, source, observation, lane.info)
        if mask is None:
            raise RlxError(
                f"The env's {source} has no action mask at step {lane.score.length:,} of an "
                "episode. An env with masks must give one after each `reset` and `step`."
            )
        self.masks[lane.index] = self.actions.flat_mask(mask)

    @override
    def drain(self) -> Taken:
        rewards = np.array([lane.rewards for lane in self._lanes], np.float32).T.copy()
        ended, truncated, idle = np.zeros((3, *rewards.shape), bool)
        ended.flat[self._ended] = truncated.flat[list(self._finals)] = True
        finals = zip(self.observations.allocate(0), *self._finals.values(), strict=True)
        final_inputs = [np.concatenate(arrays) for arrays in finals]
        infos = {key: _by_step(key, values, rewards.shape) for key, values in self._infos.items()}
        episodes, before = Finished.of(self._episodes), self._counted
        for lane in self._lanes:
            lane.keep_actions()
        self._counted = sum(lane.score.steps + lane.score.length for lane in self._lanes)
        self._forget()
        steps = self._counted - before
        return Taken(rewards, ended, truncated, final_inputs, episodes, steps, infos, idle)

    @override
    def snapshot(self) -> list[dict[str, Any]]:
        return [lane.snapshot() for lane in self._lanes]

    @override
    def restore(self, snapshot: Any, seeds: Sequence[int], saved_inputs: Inputs) -> np.ndarray:
        restarted = np.ones(self.num_envs, bool)
        for index, lane in enumerate(self._lanes):
            observation = lane.replay(snapshot[index], seeds[index])
            if observation is not None:
                self._show(lane, observation)
                pairs = zip(self.inputs, saved_inputs, strict=True)
                restarted[index] = not all(np.array_equal(a[index], b[index]) for a, b in pairs)
            if restarted[index]:
                self._show(lane, lane.start(seeds[index]))
            self.starts[index] = restarted[index] or not snapshot[index]["actions"]
        self._stand_ready()
        return restarted

    def _stand_ready(self) -> None:
        self._has_starts = True
        self._forget()
        self.drain()
        if self.masks is not None:
            self._require_choices(0)

    @override
    def close(self) -> None:
        while self._lanes:
            self._lanes.pop().env.close()


def _by_step(key: str, values: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    if len(shapes := {value.shape for value in values}) > 1:
        raise RlxError(f"info['{key}'] must keep one shape, and had {sorted(shapes)}.")
    return np.array(values, np.float32).reshape(*shape, *next(iter(shapes), ()))
