"""Small envs with known answers. Their ids are `tests.envs.envs:rlx_test/Name-v0`."""

import os
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlx.config import EnvConfig


def own(name, **settings):
    """Settings that `EnvConfig` does not have go to the env's constructor."""
    known = {key: settings.pop(key) for key in list(settings) if key in EnvConfig.model_fields}
    return EnvConfig(id=f"tests.envs.envs:rlx_test/{name}-v0", kwargs=settings, **known)


class Walk(gym.Env):
    """Shows its step and a number drawn at the reset. It pays the action, and 2 ends it."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(3)

    def __init_subclass__(cls):
        gym.register(f"rlx_test/{cls.__name__}-v0", cls, max_episode_steps=4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.drawn = 0, self.np_random.random()
        return self.observe(), self.info()

    def step(self, action):
        self.t += 1
        return self.observe(), self.pay(action), self.ends(action), False, self.info()

    def observe(self):
        return np.float32([self.t, self.drawn])

    def info(self):
        return {"t": self.t, "pair": [self.t, -self.t]}

    def pay(self, action):
        return action

    def ends(self, action):
        return action == 2


class Plain(Walk):
    pass


class Masked(Walk):
    """Allows only the action `t % 2`, and nothing from step `dead_at` on."""

    def __init__(self, source, dead_at=4):
        self.source, self.dead_at = source, dead_at
        if source == "method":
            self.action_masks = self.mask
        if source == "observation":
            self.observation_space = spaces.Dict(
                action_mask=spaces.MultiBinary(3), seen=Walk.observation_space
            )

    def mask(self):
        return np.int8(np.arange(3) == self.t % 2) * (self.t < self.dead_at)

    def observe(self):
        seen = super().observe()
        return {"action_mask": self.mask(), "seen": seen} if self.source == "observation" else seen

    def info(self):
        return {"action_mask": self.mask()} if self.source == "info" else {}

    def pay(self, action):
        return float(action == (self.t - 1) % 2)


class MixedActions(Walk):
    action_space = spaces.Dict(
        push=spaces.Box(-1, 1, (2,)), pick=spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)])
    )

    def pay(self, action):
        assert self.action_space.contains(action)
        self.drawn += action["push"].sum() + action["pick"][0] + action["pick"][1].sum()
        return self.drawn

    def ends(self, action):
        return False


class Faulty(Walk):
    """Goes wrong from its second step on, in the way that `fault` names."""

    def __init__(self, fault):
        self.fault = fault

    def reset(self, *, seed=None, options=None):
        result = super().reset(seed=seed)
        return result[0] if self.fault == "old reset" else result

    def step(self, action):
        result = super().step(action)
        return result[:4] if self.fault == "old step" else result

    def observe(self):
        wrong = {"short": np.float32([1]), "scalar": 1.0, "nan": np.float32([np.nan, 0])}
        return wrong.get(self.t >= 2 and self.fault, super().observe())

    def pay(self, action):
        wrong = {"array reward": np.array([1.5]), "two rewards": np.ones(2), "inf": np.inf}
        return wrong.get(self.t >= 2 and self.fault, 1.5)


class SeedlessReset(Walk):
    def reset(self):
        return np.zeros(2, np.float32)


class DrawsGlobally(Walk):
    def pay(self, action):
        return np.random.random()


class Shaped(Walk):
    """Needs tuples, at the top and deeper down, and a list."""

    def __init__(self, goal=(0, 0), config=None, table=None):
        self.goal, self.table = goal, table
        if config:
            self.shape, self.names = (4,) + config["shape"], config["names"] + ["z"]


PRICES = np.arange(3)


class Centred(gym.ObservationWrapper):
    """Subtracts a running mean, or with `noise`, an unseeded draw."""

    def __init__(self, env, noise=False):
        super().__init__(env)
        self.noise, self.seen = noise, []

    def observation(self, observation):
        self.seen.append(observation)
        shift = np.random.default_rng().random() if self.noise else np.mean(self.seen, 0)
        return observation - shift


class Curriculum(Walk):
    resets = 0

    def observe(self):
        self.resets += self.t == 0
        return np.float32([self.t, self.resets])


for wrapper in (gym.wrappers.NormalizeObservation, gym.wrappers.NormalizeReward, Centred):
    gym.register(f"rlx_test/Own{wrapper.__name__}-v0", lambda wrap=wrapper: wrap(Plain()))


class Singleton(Walk):
    """All instances share one clock, as if it were a simulator's. Alone, an episode pays 20."""

    clock = 0

    def reset(self, **arguments):
        Singleton.clock = 0
        return super().reset(**arguments)

    def pay(self, action):
        Singleton.clock += 1
        return 5.0 * (Singleton.clock == self.t)

    def ends(self, action):
        return False


class Counted(Walk):
    """Pays the number of instances that are open."""

    instances = 0

    def __init__(self):
        Counted.instances += 1

    def pay(self, action):
        return Counted.instances / 4

    def ends(self, action):
        return False

    def close(self):
        Counted.instances -= 1


class SignsOff(Walk):
    def __init__(self, folder):
        self.close = Path(folder, str(os.getpid())).touch
