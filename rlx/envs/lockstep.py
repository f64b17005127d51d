"""Training envs that step together, and can be brought back to where they stood."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlx.config import EnvConfig
from rlx.envs.make import make_env, score_of
from rlx.envs.observations import Inputs, Observations

LONGEST_REPLAY = 20_000  # actions kept for one episode, so that an endless one cannot fill memory


class Ending(NamedTuple):
    row: int  # of the observation that followed the last step
    cut_at: Inputs | None  # the true final observation, if a time limit ended the episode
    games: list[tuple[float, int]]  # the raw returns and lengths that this completed


class Lane:
    """One env, with what is needed to play its episode in flight again.

    Envs cannot be trusted to pickle, so the state that is saved is the env's generator at the
    last reset and the actions since.
    """

    def __init__(self, config: EnvConfig) -> None:
        self.env = make_env(config)
        self.score = score_of(self.env)
        self.actions: list[Any] = []
        self.reward: Any = 0.0
        self._generator_state: Any = None

    def reset(self) -> Any:
        self._generator_state = self.env.unwrapped.np_random.bit_generator.state
        self.actions, self.reward = [], 0.0
        return self.env.reset()[0]

    def start(self, seed: int) -> Any:
        self.env.reset(seed=seed)
        observation = self.reset()
        self.score.finished.clear()
        return observation

    def forget_if_endless(self) -> None:
        if len(self.actions) > LONGEST_REPLAY:
            self._generator_state, self.actions = None, []

    def snapshot(self) -> dict[str, Any]:
        return {
            "generator": self._generator_state,
            "actions": np.array(self.actions).tolist(),
            "rewards": self._rewards(),
        }

    def replay(self, snapshot: dict[str, Any], seed: int) -> Any:
        """The observation that the saved actions lead to, or None if they went another way."""
        if snapshot["generator"] is None:
            return None
        self.env.reset(seed=seed)
        self.env.unwrapped.np_random.bit_generator.state = snapshot["generator"]
        observation = self.reset()
        space = self.env.action_space
        for saved in snapshot["actions"]:
            action = saved if isinstance(saved, int) else np.array(saved, space.dtype)
            self.actions.append(action)
            observation, self.reward, terminated, truncated, _ = self.env.step(action)
            if terminated or truncated:
                return None
        return observation if self._rewards() == snapshot["rewards"] else None

    def _rewards(self) -> list[float]:
        return [self.score.total, float(self.reward)]


class Lockstep:
    """Steps each env once for each call, writing into consecutive rows of `inputs`.

    An env whose episode ends is reset at once, so no reset is ever stored as a transition.
    """

    def __init__(self, lanes: Sequence[Lane], observations: Observations, inputs: Inputs) -> None:
        self._lanes, self._observations, self._inputs = lanes, observations, inputs
        self._write = observations.writer(inputs)
        self._rewards: list[Any] = []
        self._endings: list[Ending] = []
        self._counted = 0

    def start(self, seeds: Sequence[int], row: int) -> None:
        for offset, (lane, seed) in enumerate(zip(self._lanes, seeds, strict=True)):
            self._write(row + offset, lane.start(seed))
        self.take()

    def step(self, actions: Sequence[Any], row: int) -> None:
        for index, lane in enumerate(self._lanes):
            action = actions[index]
            lane.actions.append(action)
            observation, lane.reward, terminated, truncated, _ = lane.env.step(action)
            self._rewards.append(lane.reward)
            if terminated or truncated:
                cut_at = None if terminated else self._observations.encode([observation])
                observation = lane.reset()
                self._endings.append(Ending(row + index, cut_at, lane.score.finished))
                lane.score.finished = []
            self._write(row + index, observation)

    def take(self) -> tuple[np.ndarray, list[Ending], int]:
        """Since the last call: the rewards (steps, envs), the endings and the simulator steps."""
        rewards = np.array(self._rewards, np.float32).reshape(-1, len(self._lanes))
        endings, before = self._endings, self._counted
        self._rewards, self._endings = [], []
        self._counted = sum(lane.score.steps + lane.score.length for lane in self._lanes)
        for lane in self._lanes:
            lane.forget_if_endless()
        return rewards, endings, self._counted - before

    def snapshot(self) -> list[dict[str, Any]]:
        return [lane.snapshot() for lane in self._lanes]

    def restore(self, snapshots: Sequence[Any], seeds: Sequence[int], row: int) -> list[bool]:
        """Replay each episode up to its observation in `inputs`. Says which had to restart."""
        restarted = []
        for at, (lane, snapshot, seed) in enumerate(
            zip(self._lanes, snapshots, seeds, strict=True), row
        ):
            observation = lane.replay(snapshot, seed)
            arrived = observation is not None and all(
                np.array_equal(replayed[0], saved[at])
                for replayed, saved in zip(
                    self._observations.encode([observation]), self._inputs, strict=True
                )
            )
            if not arrived:
                self._write(at, lane.start(seed))
            restarted.append(not arrived)
        self.take()
        return restarted

    def close(self) -> None:
        for lane in self._lanes:
            lane.env.close()
