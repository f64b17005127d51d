"""Gymnasium envs that are shared out between this process and workers.

The policy still acts on all envs at once, here, so results do not depend on the sharing.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, override

import numpy as np

from rlx.envs import global_generators
from rlx.envs.observations import Inputs
from rlx.envs.serial import SerialVectorEnv
from rlx.envs.vector import Finished, Taken, VectorEnv
from rlx.envs.workers import start_shares


class ParallelVectorEnv(VectorEnv):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        processes = min(self.config.workers, self.num_envs)
        edges = [-(-self.num_envs * share // processes) for share in range(processes + 1)]
        self._shares = [slice(*pair) for pair in pairwise(edges)]
        each = [(share.stop - share.start, *arguments[1:]) for share in self._shares]
        self._own, self._workers = start_shares(self.config, _Share, each)
        self._steps = 0  # since the last `take`

    @override
    def start(self, seeds: Sequence[int]) -> None:
        self._seed_workers()
        self._steps = 0
        self._advance("start", seeds)

    @override
    def step(self, actions: Sequence[Any]) -> None:
        if not self._steps:
            self._seed_workers()
        self._steps += 1
        self._advance("step", actions)

    @override
    def drain(self) -> Taken:
        self._steps = 0
        parts: list[Taken] = self._each("drain")
        episodes: list[tuple[float, int, int]] = []
        final_rows = []
        for share, part in zip(self._shares, parts, strict=True):
            steps, envs = np.indices(part.rewards.shape).reshape(2, -1)
            rows = steps * self.num_envs + envs + share.start
            episodes += zip(*part.episodes[:2], rows[part.episodes.rows], strict=True)
            final_rows.append(rows[part.truncated.ravel()])
        order = np.concatenate(final_rows).argsort()
        rewards, ended, truncated, finals, _, steps, infos, idle = zip(*parts, strict=True)
        return Taken(
            np.hstack(rewards),
            np.hstack(ended),
            np.hstack(truncated),
            [np.concatenate(arrays)[order] for arrays in zip(*finals, strict=True)],
            Finished.of(episodes),
            sum(steps),
            {key: np.hstack([own[key] for own in infos]) for key in self.info_keys},
            np.hstack(idle),
        )

    @override
    def snapshot(self) -> list[dict[str, Any]]:
        return [lane for share in self._each("snapshot") for lane in share]

    @override
    def restore(self, snapshot: Any, seeds: Sequence[int], saved_inputs: Inputs) -> np.ndarray:
        self._seed_workers()
        self._steps = 0
        return np.concatenate(self._advance("restore_rows", snapshot, seeds, *saved_inputs))

    @override
    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()
        self._own.close()

    def _seed_workers(self) -> None:
        """A run seeds the global generators of its own process only."""
        state = global_generators.digest()
        for number, worker in enumerate(self._workers, 1):
            worker.send("seed_globals", state ^ number)
            worker.receive()

    def _advance(self, method: str, *per_env: Any) -> list[Any]:
        replies = self._each("advance", *per_env, first=(method,))
        for share, (_, arrays) in zip(self._shares, replies, strict=True):
            for whole, rows in zip(_current(self), arrays, strict=True):
                whole[share] = rows
        if self.masks is not None:
            self._require_choices(self._steps)
        return [result for result, _ in replies]

    def _each(self, method: str, *per_env: Any, first: Sequence[Any] = ()) -> list[Any]:
        """Call a method of every share at the same time, each with its part of the arguments."""
        own, *others = ([*first, *(values[share] for values in per_env)] for share in self._shares)
        for worker, arguments in zip(self._workers, others, strict=True):
            worker.send(method, *arguments)
        return [getattr(self._own, method)(*own), *(worker.receive() for worker in self._workers)]


class _Share(SerialVectorEnv):
    seed_globals = staticmethod(global_generators.seed)

    def __init__(self, config: Any, num_envs: int, *arguments: Any) -> None:
        super().__init__(config.model_copy(update={"num_envs": num_envs}), *arguments)

    def advance(self, method: str, *arguments: Any) -> tuple[Any, list[np.ndarray]]:
        return getattr(self, method)(*arguments), _current(self)

    def restore_rows(self, snapshot: Any, seeds: Sequence[int], *saved: np.ndarray) -> np.ndarray:
        return self.restore(snapshot, seeds, saved)

    @override
    def _require_choices(self, steps: int) -> None:
        """Left to the whole, which knows the numbers of the step and the env."""


def _current(envs: VectorEnv) -> list[np.ndarray]:
    return [*envs.inputs, envs.starts, *([] if envs.masks is None else [envs.masks])]
