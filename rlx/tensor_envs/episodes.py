"""Plays many seeded episodes of a tensor env at once, on the CPU."""

from collections.abc import Callable, Sequence
from typing import Any, override

import numpy as np
import torch

from rlx.config import EnvConfig
from rlx.envs.episodes import FaultyEpisode, Played
from rlx.envs.tally import Tally
from rlx.tensor_envs.base import as_tensor
from rlx.tensor_envs.vector import OUTCOMES, TensorVectorEnv

STEPS_AT_ONCE = 50  # between looks at which episodes have ended


class TensorEpisodes(TensorVectorEnv):
    """Each env's first episode counts, and all of its randomness comes from its own seed."""

    def __init__(self, config: EnvConfig, width: int, cap: int) -> None:
        super().__init__(config.model_copy(update={"num_envs": width}), STEPS_AT_ONCE)
        self._is_capped = self._limit is None
        self._limit = self._limit or cap

    def play(self, seeds: np.ndarray, run: Callable[[int], None]) -> Played:
        """At most `num_envs` seeds. `run(n)` calls `step` n times, with the policy's actions."""
        self.start(np.resize(seeds, self.num_envs).tolist())
        played, going = Played.allocate(self.num_envs, 1), np.arange(self.num_envs) < len(seeds)
        while going.any():
            run(STEPS_AT_ONCE)
            if not np.isfinite(record := self._record.numpy()).all():
                _, env, column = np.argwhere(~np.isfinite(record))[0]
                what = "reward" if column < OUTCOMES else "observation"
                seed = seeds[env % len(seeds)]
                raise FaultyEpisode(f"The env gave a NaN or infinite {what} with the seed {seed}")
            taken = self.drain()
            returns, lengths, rows = taken.episodes
            envs, first = np.unique(rows % self.num_envs, return_index=True)
            envs, first = envs[going[envs]], first[going[envs]]
            capped = taken.truncated.flat[rows[first]] & self._is_capped
            played.put((envs, 0), (returns[first], returns[first], lengths[first], capped))
            going[envs] = False
        return Played(*(column[: len(seeds)] for column in played))

    @override
    def start(self, seeds: Sequence[int]) -> None:
        distinct, self._rng_of_env = np.unique_inverse(seeds)
        self._rngs = list(map(np.random.default_rng, distinct.tolist()))
        self._tally = Tally(self.num_envs)
        self._firsts[:] = self._each(self._env.first_states, 1)  # later episodes repeat the first
        self._stand_at(self._firsts[0], torch.zeros_like(self._elapsed))

    @override
    def _draw_ahead(self) -> None:
        if self._noise is not None:
            noise = self._noise.flatten(0, 1)
            noise.copy_(self._each(self._env.draw_noise, len(noise)))

    def _each(self, draw: Callable[[np.random.Generator, int], Any], count: int) -> Any:
        drawn = [as_tensor(draw(rng, count)) for rng in self._rngs]
        return torch.stack(drawn, 1)[:, self._rng_of_env]
