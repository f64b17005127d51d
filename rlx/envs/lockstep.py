"""Training envs that step together, and can be brought back to where they stood."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlx.config import EnvConfig
from rlx.envs.make import make_env
from rlx.envs.observations import Inputs, Observations
from rlx.envs.wrappers import score_of

LONGEST_REPLAY = 20_000  # actions kept for one episode, so that an endless one cannot fill memory


class Ending(NamedTuple):
    step: int  # since the last `take`
    env: int
    cut_at: Inputs | None  # the true final observation, if a time limit ended the episode
    games: list[tuple[float, int]]  # the raw returns and lengths that this completed


Taken = tuple[np.ndarray, list[Ending], int]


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
    """Steps each env once for each call. What a method returns is overwritten by the next.

    An env whose episode ends is reset at once, so no reset is ever stored as a transition.
    """

    def __init__(self, config: EnvConfig, observations: Observations, count: int) -> None:
        self._lanes = [Lane(config) for _ in range(count)]
        self._observations, self._inputs = observations, observations.allocate(count)
        self._write = observations.writer(self._inputs)
        self._rewards: list[Any] = []
        self._endings: list[Ending] = []
        self._counted = 0

    def start(self, seeds: Sequence[int]) -> Inputs:
        for index, (lane, seed) in enumerate(zip(self._lanes, seeds, strict=True)):
            self._write(index, lane.start(seed))
        self.take()
        return self._inputs

    def step(self, actions: Sequence[Any]) -> Inputs:
        rewards, write = self._rewards, self._write
        for index, lane in enumerate(self._lanes):
            action = actions[index]
            lane.actions.append(action)
            observation, lane.reward, terminated, truncated, _ = lane.env.step(action)
            rewards.append(lane.reward)
            if terminated or truncated:
                step = (len(rewards) - 1) // len(self._lanes)
                observation = self._next_episode(step, index, observation, terminated)
            write(index, observation)
        return self._inputs

    def _next_episode(self, step: int, index: int, final: Any, terminated: bool) -> Any:
        """Note an episode's end, and return the first observation of the next."""
        lane = self._lanes[index]
        cut_at = None if terminated else self._observations.encode([final])
        observation = lane.reset()
        self._endings.append(Ending(step, index, cut_at, lane.score.finished))
        lane.score.finished = []
        return observation

    def take(self) -> Taken:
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

    def restore(
        self, snapshots: Sequence[Any], seeds: Sequence[int], *saved: np.ndarray
    ) -> list[np.ndarray]:
        """Replay each episode up to its saved inputs. Returns which restarted, then the inputs."""
        restarted = np.ones(len(self._lanes), bool)
        for index, lane in enumerate(self._lanes):
            observation = lane.replay(snapshots[index], seeds[index])
            if observation is not None:
                self._write(index, observation)
                pairs = zip(self._inputs, saved, strict=True)
                restarted[index] = not all(np.array_equal(a[index], b[index]) for a, b in pairs)
            if restarted[index]:
                self._write(index, lane.start(seeds[index]))
        self.take()
        return [restarted, *self._inputs]

    def close(self) -> None:
        for lane in self._lanes:
            lane.env.close()
