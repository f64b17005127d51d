"""The one interface through which training, evaluation and evolution step their envs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlx.config import EnvConfig
from rlx.config.env import is_atari
from rlx.envs.actions import Actions
from rlx.envs.make import check_env
from rlx.envs.observations import Inputs, Observations
from rlx.errors import RlxError, TrainingError, suggestion


class Finished(NamedTuple):
    """Whole episodes as the simulator counts them, ordered by `rows`."""

    returns: np.ndarray
    lengths: np.ndarray
    rows: np.ndarray  # where each ended: step × envs + env

    @classmethod
    def of(cls, episodes: Sequence[tuple[float, int, int]] | np.ndarray) -> Finished:
        table = np.array(episodes, np.float64).reshape(-1, 3)
        returns, lengths, rows = table[table[:, 2].argsort(kind="stable")].T
        return cls(returns, lengths.astype(int), rows.astype(int))


class Taken(NamedTuple):
    """All that happened since the last `take`. Arrays are (steps, envs) unless marked."""

    rewards: np.ndarray  # float32, as the wrappers give them
    ended: np.ndarray
    truncated: np.ndarray  # ended, and not terminated
    final_inputs: Inputs  # the true last observation of each truncated step, in row-major order
    episodes: Finished
    env_steps: int  # of the simulators
    infos: dict[str, np.ndarray]  # float32 (steps, envs, ...)
    # Steps that a simulator spent on a reset, as Gymnasium's next-step mode does. They count as
    # ended, and are no transitions to learn from.
    idle: np.ndarray


class VectorEnv(ABC):
    """`config.num_envs` envs that step together. One whose episode ends is reset in that step.

    `inputs`, `masks` and `starts` are only ever overwritten in place: compiled code reads them.
    """

    def __init__(
        self,
        config: EnvConfig,
        observations: Observations,
        actions: Actions,
        info_keys: Sequence[str] = (),
    ) -> None:
        self.config, self.num_envs = config, config.num_envs
        self.observations, self.actions, self.info_keys = observations, actions, tuple(info_keys)
        self.inputs: Any = observations.allocate(self.num_envs)
        self.masks: Any = None
        if observations.mask_source:
            if config.action_repeat > 1:
                raise RlxError(
                    f"{config.name} has action masks, and env.action_repeat="
                    f"{config.action_repeat} would repeat actions that they forbid. Set it to 1."
                )
            self.masks = np.ones((self.num_envs, actions.mask_size), bool)
        self.starts: Any = np.ones(self.num_envs, np.float32)  # 1 at an episode's first observation
        self.env_steps = 0  # up to the last `take`, for errors to name. A resumed run sets it.

    @abstractmethod
    def start(self, seeds: Sequence[int]) -> None:
        """Begin an episode in each env."""

    @abstractmethod
    def step(self, actions: Any) -> None:
        """One action for each env. Their memory must stay as it is until the next `take`."""

    def take(self) -> Taken:
        taken = self.drain()
        broken_finals = ~np.isfinite(taken.final_inputs[0]).all(1)
        broken = {
            "reward": np.flatnonzero(~np.isfinite(taken.rewards)),
            "final observation": np.flatnonzero(taken.truncated)[broken_finals],
        }
        if firsts := [(rows[0], source) for source, rows in broken.items() if len(rows)]:
            row, source = min(firsts)
            step, env = divmod(row, self.num_envs)
            at = self.env_steps + (step + 1) * taken.env_steps // len(taken.rewards)
            raise TrainingError(
                f"The env gave a NaN or infinite {source} at step {at:,} (env {env})."
            )
        self.env_steps += taken.env_steps
        return taken

    @abstractmethod
    def drain(self) -> Taken:
        """`take`, without its checks."""

    def snapshot(self) -> Any:
        """Plain values and tensors from which `restore` goes on. Taken right after `take`."""
        return None

    def restore(self, snapshot: Any, seeds: Sequence[int], saved_inputs: Inputs) -> np.ndarray:
        """Returns which envs could not be brought back, and so started anew from their seed."""
        self.start(seeds)
        return np.ones(self.num_envs, bool)

    def close(self) -> None:  # noqa: B027
        """Release simulators and processes."""

    def _require_choices(self, steps: int) -> None:
        """Called `steps` steps after the last `take`, before anything acts on the new masks."""
        dead = self.actions.dead_ends(self.masks)
        if dead.any():
            raise self._dead_end(steps, int(dead.argmax()))

    def _dead_end(self, steps: int, env: int) -> TrainingError:
        at = self.env_steps + steps * self.num_envs
        return TrainingError(
            f"The env's mask allows no action at step {at:,} (env {env}). A state that does not "
            "end the episode must allow one."
        )


def info_value(info: Mapping[str, Any], key: str) -> np.ndarray:
    if key not in info:
        raise RlxError(
            f"The algorithm reads info['{key}'], which the env's step did not give. It gave "
            f"{list(info)}.{suggestion(key, map(str, info))}"
        )
    try:
        return np.array(info[key], np.float32)
    except TypeError, ValueError:
        raise RlxError(f"info['{key}'] must be numbers, and is {info[key]!r}.") from None


def make_vector_env(
    config: EnvConfig, info_keys: Sequence[str] = (), observations: Observations | None = None
) -> VectorEnv:
    """`observations` are those of a stored policy, which may have been trained without masks."""
    # Each of these modules imports this one.
    from rlx.envs import batched, parallel, serial

    kind: type[VectorEnv] = serial.SerialVectorEnv
    if config.simulator == "vector":
        kind = batched.AtariVectorEnv if is_atari(config.id) else batched.BatchedVectorEnv
    elif config.shares_one_pool:
        kind = batched.PoolVectorEnv
    elif min(config.workers, config.num_envs) > 1:
        kind = parallel.ParallelVectorEnv
    found, actions = check_env(config)
    return kind(config, observations or found, actions, info_keys)
