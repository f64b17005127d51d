import gymnasium as gym
import torch

from rlx.config import EnvConfig
from rlx.tensor_envs import TensorEnv


def walk(num_envs=2, simulator="tensor", **kwargs):
    env_id = "tests.tensor_envs.envs:rlx_test/TensorWalk-v0"
    return EnvConfig(id=env_id, simulator=simulator, num_envs=num_envs, kwargs=kwargs)


class TensorWalk(TensorEnv):
    """Shows its step and a drawn number. It pays the action, and 2 ends it."""

    observation_space = gym.spaces.Box(0, 9, (2,))
    action_space = gym.spaces.Discrete(3)

    def __init__(self, noisy=False, dead_at=None):
        self.noisy, self.dead_at, self.tick = noisy, dead_at, torch.tensor([1.0, 0])

    def first_states(self, rng, count):
        return rng.random((count, 2)) * [0, 1]

    def draw_noise(self, rng, count):
        return rng.random(count) if self.noisy else None

    def transition(self, states, actions, noise):
        return states + self.tick, actions + (noise if self.noisy else 0), actions == 2

    def allowed(self, states):
        if self.dead_at is None:
            return None
        t = states[:, :1]
        return (torch.arange(3, device=t.device) == t % 2) & (t < self.dead_at)


gym.register("rlx_test/TensorWalk-v0", TensorWalk, max_episode_steps=4)
