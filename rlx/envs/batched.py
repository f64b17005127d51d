"""Simulators that step all their envs in one call: Gymnasium's vector envs, EnvPool and ale-py.

None can replay an episode in flight, so after a resume every env starts a new one.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, override

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate

from rlx.envs import atari
from rlx.envs.make import make_env, make_gym_vector
from rlx.envs.observations import MASK_KEY, Inputs, Part
from rlx.envs.singles import joined, make_pool, row_of, vector_masks
from rlx.envs.tally import Tally
from rlx.envs.vector import Taken, VectorEnv, info_value
from rlx.envs.wrappers import time_limit
from rlx.errors import RlxError


class BatchedVectorEnv(VectorEnv):
    """What an id's `vector_entry_point` makes, in any of Gymnasium's autoreset modes."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        with make_env(self.config) as self._single:  # which says what the batch must match
            self._limit, self._action_space = time_limit(self._single), self._single.action_space
        self._batch: Any = None
        self._last_infos: dict[str, np.ndarray] = {}
        self._write = self.observations.writer(self.inputs)
        first, *others = self.observations.parts
        flat = Part((), "numbers", first.encoded_shape, first.dtype)
        self._is_flat = not others and first == flat

    def _open(self, seeds: Sequence[int]) -> tuple[Any, dict[str, Any]]:
        """Make `_batch`, and reset it."""
        self._batch = batch = make_gym_vector(self.config, self.num_envs, limit=self._limit)
        theirs = batch.single_observation_space, batch.single_action_space
        ours = self._single.observation_space, self._single.action_space
        if theirs[0].shape != ours[0].shape or theirs[1] != ours[1]:
            raise RlxError(
                f"The vector env of {self.config.id} has the spaces {theirs}, and the single env, "
                f"which evaluation plays, has {ours}."
            )
        return batch.reset(seed=seeds[0])

    @cached_property
    def _mode(self) -> AutoresetMode:
        return AutoresetMode(self._batch.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))

    def _reset(self, which: np.ndarray) -> tuple[Any, dict[str, Any]]:
        return self._batch.reset(options={"reset_mask": which})

    def _each(self, observations: Any) -> Sequence[Any]:
        if isinstance(observations, np.ndarray):
            return observations  # type: ignore[return-value]
        return list(iterate(self._batch.observation_space, observations))

    @override
    def start(self, seeds: Sequence[int]) -> None:
        self.close()
        self._show(*self._open(seeds))
        self._tally, self._lengths = Tally(self.num_envs), np.zeros(self.num_envs, int)
        self._idle = np.zeros(self.num_envs, bool)  # in the next step
        self.starts.fill(1)
        self._forget()
        if self.masks is not None:
            self._require_choices(0)

    @override
    def step(self, actions: Any) -> None:
        actions = joined(actions, self._action_space)
        observations, rewards, terminated, truncated, info = self._batch.step(actions)
        idle = self._idle
        self._lengths += 1
        ended = np.logical_or(terminated, truncated)
        if self._limit and self._lengths.max() >= self._limit:
            ended = ended | self._overdue(ended)
        for key, values in self._infos.items():
            values.append(self._info_values(info, key, ended))
        rewards = np.reshape(rewards, ended.shape)
        self._rows.append(np.array([rewards, terminated, ended, idle], np.float64))
        if is_over := ended.any():
            self._keep_finals(observations, info, ended & np.logical_not(terminated))
        if self._mode == AutoresetMode.SAME_STEP or not is_over:
            self._show(observations, info)
        else:
            self._show(observations, info, ~ended)
            if self._mode == AutoresetMode.DISABLED:
                self._show(*self._reset(ended), ended)
        if self._mode == AutoresetMode.NEXT_STEP:
            self._idle = ended
        self.starts[:] = starts = ended | idle
        self._lengths[starts] = 0
        if self.masks is not None:
            self._require_choices(len(self._rows))

    @override
    def drain(self) -> Taken:
        raw, *flags = np.reshape(self._rows, (-1, 4, self.num_envs)).swapaxes(0, 1)
        terminated, ended, idle = (flag != 0 for flag in flags)
        raw = np.where(idle, 0, raw)
        finals = zip(self.observations.allocate(0), *self._finals, strict=True)
        infos = {key: np.array(values) for key, values in self._infos.items()}
        self._forget()
        return Taken(
            raw.astype(np.float32),
            ended | idle,
            ended & ~terminated,
            [np.concatenate(arrays) for arrays in finals],
            self._tally.add(raw, ~idle, ended),
            int((~idle).sum()),
            infos,
            idle,
        )

    @override
    def close(self) -> None:
        if self._batch is not None:
            self._batch.close()
            self._batch = None

    def _forget(self) -> None:
        self._rows: list[np.ndarray] = []
        self._finals: list[Inputs] = []
        self._infos: dict[str, list[np.ndarray]] = {key: [] for key in self.info_keys}

    def _overdue(self, ended: np.ndarray) -> np.ndarray:
        overdue = (self._lengths >= self._limit) & ~ended & ~self._idle
        if overdue.any() and self._mode != AutoresetMode.DISABLED:
            raise RlxError(
                f"The vector env of {self.config.id} went past its time limit of {self._limit:,} "
                "steps. It must honour `max_episode_steps`, or use AutoresetMode.DISABLED."
            )
        return overdue

    def _keep_finals(self, observations: Any, info: dict[str, Any], truncated: np.ndarray) -> None:
        if not truncated.any():
            return
        if self._mode == AutoresetMode.SAME_STEP:
            if "final_obs" not in info:
                raise RlxError(
                    f"The vector env of {self.config.id} resets in the same step, and so must "
                    "give the last observations in info['final_obs']."
                )
            observations = info["final_obs"]
        each = self._each(observations)
        self._finals.append(self.observations.encode([each[i] for i in truncated.nonzero()[0]]))

    def _info_values(self, info: dict[str, Any], key: str, ended: np.ndarray) -> np.ndarray:
        """Of the step itself, and not of a reset in it."""
        if self._mode == AutoresetMode.SAME_STEP and "final_info" in info:
            finals = info_value(info["final_info"], key)
            values = info_value({key: finals} | info, key)
            values[ended] = finals[ended]
            return values
        if not self._idle.all():
            self._last_infos[key] = info_value(info, key)
        return self._last_infos[key]

    def _show(self, observations: Any, info: Any, rows: Any = slice(None)) -> None:
        """Copy in these envs' observations and masks."""
        each, indices = self._each(observations), np.arange(self.num_envs)[rows]
        if len(each) != self.num_envs:
            raise RlxError(f"A vector env of {self.num_envs} gave {len(each)} observations.")
        if self._is_flat and np.shape(each) == self.inputs[0].shape:
            self.inputs[0][rows] = each[rows]
        else:
            for index in indices:
                self._write(index, each[index])
        if self.masks is not None and len(indices):
            masks = self._masks_of(each, info)
            if isinstance(masks, np.ndarray) and masks.shape == self.masks.shape:
                self.masks[rows] = masks[rows]
            else:
                self.masks[rows] = [self.actions.flat_mask(row_of(masks, i)) for i in indices]

    def _masks_of(self, each: Sequence[Any], info: dict[str, Any]) -> Any:
        source = self.observations.mask_source
        if source == "observation":
            return [observation[MASK_KEY] for observation in each]
        masks = info.get(MASK_KEY) if source == "info" else vector_masks(self._batch)
        if masks is None:
            raise RlxError(
                f"The vector env of {self.config.id} gave no action masks, and the single env's "
                f"{source} does."
            )
        return masks


class PoolVectorEnv(BatchedVectorEnv):
    """One EnvPool for all envs."""

    _mode = AutoresetMode.DISABLED  # it would reset in the next step, but is asked before that

    @override
    def _open(self, seeds: Sequence[int]) -> tuple[Any, dict[str, Any]]:
        threads = min(self.config.workers, self.num_envs)
        self._batch = make_pool(self.config.id, list(seeds), threads)
        return self._batch.reset()

    @override
    def _reset(self, which: np.ndarray) -> tuple[Any, dict[str, Any]]:
        observations, info = self._batch.reset(which.nonzero()[0].astype(np.int32))
        whole = np.empty((self.num_envs, *observations.shape[1:]), observations.dtype)
        whole[info["env_id"]] = observations
        return whole, info


class AtariVectorEnv(BatchedVectorEnv):
    """ale-py's vector env, set to do what the single env does under `atari.Preprocessing`."""

    _mode = AutoresetMode.DISABLED  # as for the pool

    @override
    def _open(self, seeds: Sequence[int]) -> tuple[Any, dict[str, Any]]:
        usual = self._single
        assert isinstance(usual, atari.Preprocessing)
        self._clips_rewards = usual.clip_rewards
        self._batch = make_gym_vector(
            self.config,
            self.num_envs,
            limit=None,
            num_threads=min(self.config.workers, self.num_envs),
            img_height=usual.size,
            img_width=usual.size,
            stack_num=usual.stack,
            noop_max=0,
            use_fire_reset=False,
            reward_clipping=False,
        )
        return self._batch.reset(seed=np.array(seeds))

    @override
    def drain(self) -> Taken:
        taken = super().drain()
        return taken._replace(rewards=taken.rewards.clip(-1, 1)) if self._clips_rewards else taken
