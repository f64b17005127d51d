"""A tensor env behind the vector-env interface, with a `step` that can be compiled."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, override

import numpy as np
import torch
from torch import Tensor

from rlx.config import EnvConfig
from rlx.envs.make import check_env
from rlx.envs.observations import Inputs
from rlx.envs.tally import Tally
from rlx.envs.vector import Taken, VectorEnv
from rlx.errors import RlxError
from rlx.tensor_envs.base import as_tensor, checked_transition, make_tensor_env, require_shape

OUTCOMES = 4  # the record's first columns: the reward, terminated, ended and the env's steps


class TensorVectorEnv(VectorEnv):
    """`inputs`, `masks` and `starts` are tensors, and `step` takes tensors.

    `step` only changes fixed tensors in place, and may be called `steps` times between `take`s.
    Its randomness is drawn beforehand: a first state for each step, in case an episode ends there.
    """

    def __init__(
        self,
        config: EnvConfig,
        steps: int,
        device: torch.device | str = "cpu",
        info_keys: Sequence[str] = (),
    ) -> None:
        if info_keys:
            raise RlxError(
                f"The algorithm reads info['{info_keys[0]}'], and a tensor env has no info."
            )
        self._env, limit = make_tensor_env(config, device)
        super().__init__(config, *check_env(config))
        self._limit, self._steps, self._device = limit, steps, device
        self._rng, self._tally = np.random.default_rng(0), Tally(self.num_envs)
        self.inputs = [as_tensor(self.inputs[0], device)]
        self.masks, self.starts = as_tensor(self.masks, device), as_tensor(self.starts, device)
        self.counter = torch.zeros(1, dtype=torch.int64, device=device)  # steps since `take`
        self._elapsed = torch.zeros(self.num_envs, dtype=torch.int32, device=device)
        self._firsts = self._draw(self._env.first_states)
        self._noise = self._draw(self._env.draw_noise, self.config.action_repeat)
        self._states = self._firsts[0].clone()
        width = OUTCOMES + self.observations.vector_size
        self._record = torch.zeros(steps, self.num_envs, width, device=device)
        self._past_masks = None if self.masks is None else self.masks.repeat(steps, 1, 1)

    @override
    def start(self, seeds: Sequence[int]) -> None:
        self._rng, self._tally = np.random.default_rng(list(seeds)), Tally(self.num_envs)
        states = as_tensor(self._env.first_states(self._rng, self.num_envs), self._device)
        self._stand_at(states, torch.zeros_like(self._elapsed))

    @override
    def step(self, actions: Any) -> None:
        at = self.counter
        states, elapsed, *outcomes = self._advance(self._states, self._elapsed, actions, 0)
        for repeat in range(1, self.config.action_repeat):
            before = states, elapsed, *outcomes
            states, elapsed, rewards, *endings = self._advance(states, elapsed, actions, repeat)
            after = states, elapsed, rewards + outcomes[0], *endings
            states, elapsed, *outcomes = map(
                partial(_where, outcomes[2]), before, after, strict=True
            )
        row = torch.stack([x.float() for x in (*outcomes, elapsed - self._elapsed)], 1)
        self._record[at] = torch.cat([row, self._features(states)], 1)[None]
        ended = outcomes[2]
        self._move_to(_where(ended, self._firsts[at][0], states), torch.where(ended, 0, elapsed))
        if self._past_masks is not None:
            self._past_masks[at] = self.masks[None]
        at.add_(1)

    @override
    def drain(self) -> Taken:
        steps = int(self.counter)
        if self._past_masks is not None:
            masks = self._past_masks[:steps].flatten(0, 1).numpy(force=True)
            for row in np.flatnonzero(self.actions.dead_ends(masks))[:1].tolist():
                raise self._dead_end(row // self.num_envs + 1, row % self.num_envs)
        record = self._record[:steps].numpy(force=True)
        rewards, ended, lengths = record[..., 0].copy(), record[..., 2] != 0, record[..., 3]
        truncated, idle = ended & (record[..., 1] == 0), np.zeros_like(ended)
        episodes = self._tally.add(rewards, lengths, ended)
        finals = [record[truncated][:, OUTCOMES:]]
        env_steps = int(lengths.sum(dtype=np.float64))
        self._prepare()
        return Taken(rewards, ended, truncated, finals, episodes, env_steps, {}, idle)

    @override
    def snapshot(self) -> dict[str, Any]:
        return {
            "generator": self._rng_before_draw,
            "states": as_tensor(self._states),
            "in_flight": self._tally.in_flight.tolist(),
        }

    @override
    def restore(self, snapshot: Any, seeds: Sequence[int], saved_inputs: Inputs) -> np.ndarray:
        self._rng.bit_generator.state = snapshot["generator"]
        self._tally.in_flight[:] = snapshot["in_flight"]
        elapsed = torch.tensor(self._tally.in_flight[1]).to(self._elapsed)
        self._stand_at(snapshot["states"].to(self._device), elapsed)
        return np.zeros(self.num_envs, bool)

    def _advance(self, states: Tensor, elapsed: Tensor, actions: Any, repeat: int) -> list[Tensor]:
        noise = None if self._noise is None else self._noise[self.counter][0, repeat]
        states, rewards, terminated = checked_transition(self._env, states, actions, noise)
        elapsed = elapsed + 1
        ended = terminated | (elapsed >= self._limit) if self._limit else terminated
        return [states, elapsed, rewards.float(), terminated, ended]

    def _features(self, states: Tensor) -> Tensor:
        shown = self._env.observe(states)
        require_shape("observations", shown, (self.num_envs, *self.observations.parts[0].shape))
        return shown.reshape(self.num_envs, -1).float()

    def _move_to(self, states: Tensor, elapsed: Tensor) -> None:
        self._states.copy_(states)
        self._elapsed.copy_(elapsed)
        self.inputs[0].copy_(self._features(states))
        self.starts.copy_(elapsed == 0)
        if (masks := self._env.allowed(states)) is not None:
            require_shape("masks", masks, self.masks.shape)
            self.masks.copy_(masks)

    def _stand_at(self, states: Tensor, elapsed: Tensor) -> None:
        self._move_to(states, elapsed)
        if self.masks is not None:
            dead = self.actions.dead_ends(self.masks.numpy(force=True))
            if dead.any():
                raise self._dead_end(0, int(dead.argmax()))
        self._prepare()

    def _prepare(self) -> None:
        self._draw_ahead()
        self.counter.zero_()

    def _draw_ahead(self) -> None:
        self._rng_before_draw = self._rng.bit_generator.state
        self._firsts.copy_(self._draw(self._env.first_states))
        if self._noise is not None:
            self._noise.copy_(self._draw(self._env.draw_noise, self.config.action_repeat))

    def _draw(self, draw: Callable[[np.random.Generator, int], Any], *repeats: int) -> Any:
        shape = self._steps, *repeats, self.num_envs
        drawn = as_tensor(draw(self._rng, math.prod(shape)), self._device)
        return None if drawn is None else drawn.unflatten(0, shape).clone()


def _where(of_envs: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
    return torch.where(of_envs.view(-1, *[1] * (then.ndim - 1)), then, otherwise)
