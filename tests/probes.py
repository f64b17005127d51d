"""Tiny environments whose right answers are known. Their ids are `tests.probes:Name-v0`."""

import io
from typing import ClassVar

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces

from rlx.config import EnvConfig, EvalConfig, PPOConfig, RunConfig
from rlx.config.base import locate


class Probe(gym.Env):
    """Lasts `length` steps. Subclasses say what is seen and paid at step `t`."""

    observation_space = spaces.Box(-100, 100, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, length=1):
        self.length, self.t = length, 0

    def __init_subclass__(cls):
        gym.register(f"{cls.__name__}-v0", cls)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        self.begin()
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = self.pay(action)
        self.t += 1
        return self.observe(), reward, self.t == self.length, False, {}

    def begin(self):
        pass

    def observe(self):
        return np.array([self.t], np.float32)

    def pay(self, action):
        return 1.0


class Counting(Probe):
    """Shows the step number and pays 1. With `length=0` it never ends."""


class Featureless(Probe):
    def observe(self):
        return np.zeros(1, np.float32)


class PaysAtTheEnd(Probe):
    def pay(self, action):
        return float(self.t == self.length - 1)


class ReusesItsArray(Probe):
    array = np.zeros(1, np.float32)

    def observe(self):
        self.array[0] = self.t
        return self.array


class RandomStart(Probe):
    def begin(self):
        self.start = self.np_random.random(1, np.float32)

    def observe(self):
        return self.start


class ShortOrLong(Probe):
    def begin(self):
        self.length = int(self.np_random.choice([1, 100]))


class Unrepeatable(Probe):
    """Draws from a generator that no seed reaches."""

    def observe(self):
        return np.random.default_rng().random(1, np.float32)


class Breaks(Probe):
    """Gives NaN as its `what` from its step number `at` on."""

    def __init__(self, what, at):
        super().__init__(length=7)
        self.what, self.at, self.steps = what, at, 0

    def pay(self, action):
        self.steps += 1
        return np.nan if self.what == "reward" and self.steps >= self.at else 1.0

    def observe(self):
        broken = self.what == "observation" and self.steps >= self.at
        return np.array([np.nan if broken else self.t], np.float32)


def _picture(shape, bright):
    return np.full(shape, 200 * bright, np.uint8)


def _box(low, high, dtype=np.float32):
    return spaces.Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype)


class Cue(Probe):
    """Shows a coin in one kind of space, and pays 1 for the matching action in another."""

    # Each space, and its value for a coin of 0 or 1.
    OBSERVATIONS: ClassVar = {
        "box": (_box([-1], [1]), lambda coin: np.float32([2 * coin - 1])),
        "float64": (_box([[-1]], [[1]], np.float64), lambda coin: np.array([[2.0 * coin - 1]])),
        "discrete": (spaces.Discrete(3, start=-1), lambda coin: 2 * coin - 1),
        "multi_discrete": (
            spaces.MultiDiscrete([2, 3], start=[5, -1]),
            lambda coin: np.array([5, coin]),
        ),
        "bytes": (spaces.Box(0, 255, (4,), np.uint8), lambda coin: _picture(4, coin)),
        **{
            name: (spaces.Box(0, 255, shape, np.uint8), lambda coin, s=shape: _picture(s, coin))
            for name, shape in {"channels_first": (3, 36, 38), "channels_last": (36, 38, 3)}.items()
        },
        "nested": (
            spaces.Dict(
                noise=_box([0, 0], [1, 1]),
                pair=spaces.Tuple([spaces.MultiBinary(2), spaces.Discrete(2)]),
            ),
            lambda coin: {"noise": np.zeros(2, np.float32), "pair": (np.int8([0, 1]), coin)},
        ),
        "image_and_vector": (
            spaces.Dict(view=spaces.Box(0, 255, (36, 36), np.uint8), coin=spaces.Discrete(2)),
            lambda coin: {"view": _picture((36, 36), 0), "coin": coin},
        ),
        "text": (spaces.Text(3), lambda coin: "a"),
    }
    # Each space, and the coin that an action stands for.
    ACTIONS: ClassVar = {
        "discrete": (spaces.Discrete(3, start=-1), lambda a: {-1: 0, 1: 1}.get(a)),
        "multi_discrete": (
            spaces.MultiDiscrete([2, 3], start=[1, 0]),
            lambda a: {(1, 2): 0, (2, 0): 1}.get(tuple(a)),
        ),
        "multi_binary": (spaces.MultiBinary(2), lambda a: {(0, 1): 0, (1, 0): 1}.get(tuple(a))),
        "unbounded": (_box([-np.inf], [np.inf]), lambda a: a[0] > 0),
        "far_from_zero": (_box([100], [200]), lambda a: a[0] > 150),
        "float64": (_box([[0.1]], [[0.3]], np.float64), lambda a: a[0, 0] > 0.2),
        "integer_box": (_box([0], [5], np.int64), lambda a: a[0] > 2),
        "dict": (
            spaces.Dict(pick=spaces.Discrete(2), push=_box([-2], [4])),
            lambda a: a["pick"] if a["pick"] == (a["push"][0] > 1) else None,
        ),
        "tuple": (
            spaces.Tuple([_box([-1], [1]), spaces.Tuple([spaces.MultiBinary(1)])]),
            lambda a: a[1][0][0] if a[1][0][0] == (a[0][0] > 0) else None,
        ),
        "text": (spaces.Text(3), None),
    }

    def __init__(self, observation="box", action="discrete"):
        super().__init__()
        self.observation_space, self.show = self.OBSERVATIONS[observation]
        self.action_space, self.meaning = self.ACTIONS[action]

    def begin(self):
        self.coin = int(self.np_random.integers(2))

    def observe(self):
        return self.show(self.coin)

    def pay(self, action):
        return float(self.meaning(action) == self.coin)


class Recall(Probe):
    """Shows a coin at the first step only, and pays at the last for naming it.

    With `masks`, one pair of the four actions is allowed at each step, and the other raises.
    """

    action_space = spaces.Discrete(4)

    def __init__(self, length=4, masks=None):
        super().__init__(length)
        self.masks = masks
        if masks == "observation":
            mask_space = spaces.MultiBinary(4)
            self.observation_space = spaces.Dict(x=Probe.observation_space, action_mask=mask_space)
        elif masks == "method":
            self.action_masks = lambda: self.allowed

    def begin(self):
        self.coin = int(self.np_random.integers(2))

    def observe(self):
        self.allowed = np.repeat(np.int8(self.np_random.permutation(2)), 2)
        x = np.float32([0 if self.t else 2 * self.coin - 1])
        return {"x": x, "action_mask": self.allowed} if self.masks == "observation" else x

    def pay(self, action):
        assert not self.masks or self.allowed[action], "a masked action was taken"
        return float(self.t == self.length - 1 and action % 2 == self.coin)

    def reset(self, **options):
        return super().reset(**options)[0], self.info()

    def step(self, action):
        return *super().step(action)[:4], self.info()

    def info(self):
        return {"t": self.t} | ({"action_mask": self.allowed} if self.masks == "info" else {})


def probe(name, **settings):
    """The config of a probe. Settings that `EnvConfig` does not have go to its constructor."""
    own = {key: settings.pop(key) for key in list(settings) if key in EnvConfig.model_fields}
    return EnvConfig(id=f"tests.probes:{name}-v0", kwargs=settings, **own)


def small_run(env, config=PPOConfig, **settings):
    """A quick eager textbook run. Settings that `RunConfig` does not have go to the algorithm."""
    own = {key: settings.pop(key) for key in list(settings) if key in RunConfig.model_fields}
    return RunConfig(
        env=EnvConfig(id=env) if isinstance(env, str) else env,
        algorithm=config(**{"rollout_steps": 64, "epochs": 2, **settings}),
        **{
            "backend": "eager",
            "device": "cpu",
            "steps": 256,
            "eval": EvalConfig(episodes=4),
            **own,
        },
    ).plain()


def learner_for(run, updates=0):
    learner = locate(run.algorithm.learner, "learner")(run)
    return advanced(learner, updates)


def advanced(learner, updates):
    for _ in range(updates):
        torch.manual_seed(learner.env_steps)  # as a run does
        learner.iterate()
    return learner


def resumed_after(run, first, more):
    """A learner that went through a checkpoint after `first` updates, and made `more`."""
    before, after, file = learner_for(run, first), learner_for(run), io.BytesIO()
    torch.save(before.state_dict(), file)
    file.seek(0)
    after.env_steps, after.episodes = before.env_steps, before.episodes
    after.load_state_dict(torch.load(file, weights_only=True))
    return advanced(after, more)
