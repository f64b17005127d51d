"""A `Lockstep` whose envs are shared out between this process and workers.

The policy still acts on all envs at once, here, so results do not depend on the sharing.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from rlx.config import EnvConfig
from rlx.envs.lockstep import Lockstep, Taken
from rlx.envs.observations import Inputs, Observations
from rlx.envs.workers import start_shares


class SpreadLockstep:
    def __init__(self, config: EnvConfig, observations: Observations, count: int) -> None:
        processes = min(config.workers, count)
        edges = [-(-count * share // processes) for share in range(processes + 1)]
        self._shares = [slice(*pair) for pair in pairwise(edges)]
        arguments = [(observations, share.stop - share.start) for share in self._shares]
        self._own, self._workers = start_shares(config, Lockstep, arguments)

    def start(self, seeds: Sequence[int]) -> Inputs:
        return _joined(self._each("start", seeds))

    def step(self, actions: Sequence[Any]) -> Inputs:
        return _joined(self._each("step", actions))

    def take(self) -> Taken:
        rewards, endings, steps = zip(*self._each("take"), strict=True)
        renumbered = [
            ending._replace(env=share.start + ending.env)
            for share, own in zip(self._shares, endings, strict=True)
            for ending in own
        ]
        return np.hstack(rewards), sorted(renumbered, key=lambda ending: ending[:2]), sum(steps)

    def snapshot(self) -> list[dict[str, Any]]:
        return [lane for share in self._each("snapshot") for lane in share]

    def restore(
        self, snapshots: Sequence[Any], seeds: Sequence[int], *saved: np.ndarray
    ) -> list[np.ndarray]:
        return _joined(self._each("restore", snapshots, seeds, *saved))

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._own.close()

    def _each(self, method: str, *per_env: Any) -> list[Any]:
        """Call a method of every share at the same time, each with its part of the arguments."""
        own, *others = ([values[share] for values in per_env] for share in self._shares)
        for worker, arguments in zip(self._workers, others, strict=True):
            worker.send(method, *arguments)
        return [getattr(self._own, method)(*own), *(worker.receive() for worker in self._workers)]


def _joined(shares: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(arrays) for arrays in zip(*shares, strict=True)]
