"""An env in PyTorch: steer a point to the origin, through gusts.

rlx-train env=gym env.id=windy_point:WindyPoint-v0 env.simulator=tensor env.num_envs=16
"""

import gymnasium as gym

from rlx.tensor_envs import TensorEnv


class WindyPoint(TensorEnv):
    observation_space = gym.spaces.Box(-2, 2, (2,))
    action_space = gym.spaces.Box(-1, 1, (2,))

    def __init__(self, wind=0.02):
        self.wind = wind

    def first_states(self, rng, count):
        return rng.uniform(-1, 1, (count, 2))

    def draw_noise(self, rng, count):
        return rng.normal(size=(count, 2))

    def transition(self, states, actions, noise):
        states = (states + 0.1 * actions + self.wind * noise).clamp(-2, 2)
        distances = states.norm(dim=1)
        return states, -distances, distances < 0.1


gym.register("WindyPoint-v0", WindyPoint, max_episode_steps=50)
