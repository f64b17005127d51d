"""Plays many seeded episodes of a tensor env at once, on the CPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map

from rlx.config import EnvConfig
from rlx.envs.actions import Actions
from rlx.envs.episodes import FaultyEpisode, Played
from rlx.tensor_envs.base import as_tensor, checked_transition, make_tensor_env

NOISE_AT_ONCE = 32  # steps

# From observations and their rows of seeds to a network's outputs.
type Outputs = Callable[[np.ndarray, np.ndarray], np.ndarray]


class TensorEpisodes:
    def __init__(self, config: EnvConfig, actions: Actions, cap: int) -> None:
        self._env, limit = make_tensor_env(config, "cpu")
        self._actions, self._steps, self._is_capped = actions, limit or cap, not limit

    @torch.inference_mode()
    def play(self, seeds: np.ndarray, policy: Outputs) -> Played:
        """An episode that ends leaves the batch."""
        env, distinct = self._env, np.unique_inverse(seeds.ravel())
        rngs = list(map(np.random.default_rng, distinct.values.tolist()))
        firsts = torch.cat([as_tensor(env.first_states(rng, 1)) for rng in rngs])
        states = firsts[distinct.inverse_indices]
        returns, lengths = np.zeros(seeds.size), np.full(seeds.size, self._steps)
        live, totals = np.arange(seeds.size), np.zeros(seeds.size)
        rows, noises = live // seeds.shape[1], None

        def require(holds: np.ndarray, otherwise: str, step: int) -> None:
            if np.count_nonzero(holds) < holds.size:
                at = live[holds.reshape(len(live), -1).all(1).argmin()]
                raise FaultyEpisode(
                    f"The env gave {otherwise} at step {step:,} (seed {seeds.flat[at]})"
                )

        for step in range(self._steps):
            vectors = env.observe(states).float().numpy().reshape(len(live), -1)
            require(np.isfinite(vectors), "a NaN or infinite observation", step)
            masks: Any = env.allowed(states)
            if masks is not None:
                masks = masks.bool().numpy()
                require(~self._actions.dead_ends(masks), "a mask that allows no action", step)
            if not step or (noises is not None and not step % NOISE_AT_ONCE):
                noises = self._draw_noise(rngs)
            noise = None
            if noises is not None:
                noise = noises[distinct.inverse_indices[live], step % NOISE_AT_ONCE]
            actions = _as_tensors(self._actions.decode(policy(vectors, rows), np, masks))
            states, rewards, ended = checked_transition(env, states, actions, noise)
            totals += rewards.numpy()
            require(np.isfinite(totals), "a NaN or infinite reward", step + 1)
            if np.count_nonzero(over := ended.numpy()):
                returns[live[over]], lengths[live[over]] = totals[over], step + 1
                going = np.flatnonzero(~over)
                live, totals, rows = live[going], totals[going], rows[going]
                states = states.index_select(0, torch.from_numpy(going))
                if not len(live):
                    break
        capped = np.zeros(seeds.size, bool)
        returns[live], capped[live] = totals, self._is_capped
        return Played(*(x.reshape(seeds.shape) for x in (returns, returns, lengths, capped)))

    def _draw_noise(self, rngs: list[np.random.Generator]) -> torch.Tensor | None:
        drawn = [as_tensor(self._env.draw_noise(rng, NOISE_AT_ONCE)) for rng in rngs]
        return None if drawn[0] is None else torch.stack(drawn)


def _as_tensors(actions: Any) -> Any:
    is_array = isinstance(actions, np.ndarray)  # which spares `tree_map`'s 10 µs
    return torch.from_numpy(actions) if is_array else tree_map(torch.from_numpy, actions)
