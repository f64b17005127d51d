"""Hides an env's velocities, so that a policy must infer them from what it saw before."""

import gymnasium as gym


class Show(gym.wrappers.TransformObservation):
    def __init__(self, env, entries):
        whole, entries = env.observation_space, list(entries)
        space = gym.spaces.Box(whole.low[entries], whole.high[entries])
        super().__init__(env, lambda observation: observation[entries], space)
