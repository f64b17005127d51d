"""A `Lockstep` on Gymnasium's vectorised CartPole, the one env that it ships in that form.

That env resets a step late and from one shared generator. Here each lane's own env begins its
episodes, so the results and checkpoints are the same as `Lockstep`'s.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv

from rlx.config import EnvConfig
from rlx.envs.lockstep import Lockstep, Taken
from rlx.envs.observations import Inputs, Observations

FEWEST_ENVS = 8  # fewer are quicker one at a time


class CartPoles(Lockstep):
    @staticmethod
    def suits(config: EnvConfig) -> bool:
        labels = config.model_dump(include={"name", "num_envs", "default_steps"})
        return config.num_envs >= FEWEST_ENVS and config == EnvConfig(id="CartPole-v1", **labels)

    def __init__(self, config: EnvConfig, observations: Observations, count: int) -> None:
        super().__init__(config, observations, count)
        self._poles: Any = CartPoleVectorEnv(count)
        self._poles.reset(seed=0)
        self._actions: list[Sequence[int]] = []  # since the last `take`
        self._write = self._adopt

    def step(self, actions: Sequence[Any]) -> Inputs:
        vectors = self._inputs[0]
        vectors[:], rewards, terminated, _, _ = self._poles.step(np.array(actions))
        self._rewards.append(rewards)
        self._actions.append(actions)
        for index in self._poles.prev_done.nonzero()[0].tolist():
            self._update_score(index)
            step = len(self._rewards) - 1
            self._adopt(index, self._next_episode(step, index, vectors[index], terminated[index]))
        return self._inputs

    def take(self) -> Taken:
        for index, lane in enumerate(self._lanes):
            self._update_score(index)
            if unseen := lane.score.length - len(lane.actions):
                lane.actions += [actions[index] for actions in self._actions[-unseen:]]
                lane.reward = 1.0
        self._actions = []
        return super().take()

    def _update_score(self, index: int) -> None:
        score = self._lanes[index].score
        score.length = int(self._poles.steps[index])
        score.total = float(score.length)

    def _adopt(self, index: int, observation: Any) -> None:
        """Go on from where the lane's own env stands."""
        lane, poles = self._lanes[index], self._poles
        self._inputs[0][index] = observation
        poles.state[:, index] = lane.env.get_wrapper_attr("state")
        poles.steps[index], poles.prev_done[index] = lane.score.length, False
