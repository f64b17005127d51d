"""Finds out by trying: where an env gives its masks, and whether a wrapper remembers episodes."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, override

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from rlx.envs import global_generators
from rlx.envs.actions import Actions
from rlx.envs.observations import MASK_KEY, MaskSource
from rlx.envs.wrappers import Step, wrappers_of

STEPS = 8  # of each trial episode

type Shown = list[list[Any]]  # for each wrapper, outermost first, and for the env: its observations


def mask_source(env: gym.Env) -> MaskSource | None:
    space = env.observation_space
    if isinstance(space, gym.spaces.Dict) and MASK_KEY in space.spaces:
        return "observation"
    _, info = env.reset(seed=0)
    if env.has_wrapper_attr("action_masks"):
        return "method"
    return "info" if MASK_KEY in info else None


def read_mask(env: gym.Env, source: MaskSource | None, observation: Any, info: Any) -> Any:
    if source == "method":
        return env.get_wrapper_attr("action_masks")()
    return source and (info if source == "info" else observation).get(MASK_KEY)


def remembering_wrapper(make: Callable[[], gym.Env], source: MaskSource | None) -> gym.Env | None:
    """The wrapper that, as running statistics do, shows one episode otherwise the second time."""
    with global_generators.kept():
        with make() as env:
            wrappers, play = list(wrappers_of(env)), _player(env, source)
            first, _, again = play(0), play(1), play(0)
        differs = [not data_equivalence(*pair, True) for pair in zip(first, again, strict=True)]
        if differs[-1] or not differs[0]:  # an env may change by itself, as in a curriculum
            return None
        with make() as env:
            is_noise = not data_equivalence(_player(env, source)(0), first, True)
    return None if is_noise else wrappers[differs.index(False) - 1]


def _player(env: gym.Env, source: MaskSource | None) -> Callable[[int], Shown]:
    actions, taps = Actions.of(env.action_space), [_Tap(env)]
    for wrapper in list(wrappers_of(env)):
        wrapper.env = _Tap(wrapper.env)
        taps.append(wrapper.env)

    def play(seed: int) -> Shown:
        for tap in taps:
            tap.seen = []
        global_generators.seed(seed)
        observation, info = taps[0].reset(seed=seed)
        for outputs in np.random.default_rng(seed).normal(size=(STEPS, 1, actions.outputs)):
            mask = read_mask(env, source, observation, info)
            masks = None if mask is None else actions.flat_mask(mask)[None]
            (action,) = actions.for_envs(outputs.astype(np.float32), masks)
            observation, _, terminated, truncated, info = taps[0].step(action)
            if terminated or truncated:
                break
        return [tap.seen for tap in taps]

    return play


class _Tap(gym.Wrapper):
    """Passes on whatever it gets, and keeps the observations."""

    seen: list[Any]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)  # the wrapper above may read its env's attributes

    @override
    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        return self._keep(self.env.reset(**arguments))

    @override
    def step(self, action: Any) -> Step:
        return self._keep(self.env.step(action))

    def _keep(self, result: Any) -> Any:
        self.seen.append(deepcopy(result[0]))
        return result
