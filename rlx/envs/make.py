"""Builds one environment from its settings."""

import dataclasses
import importlib
import importlib.util
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym

from rlx.config.base import locate
from rlx.config.env import EnvConfig
from rlx.envs.actions import Actions
from rlx.envs.observations import MASK_KEY, MaskSource, Observations
from rlx.envs.pooled import Pooled
from rlx.envs.wrappers import ActionRepeat, EndOnLifeLoss, Score
from rlx.errors import RlxError, suggestion

gym.register(
    "rlx/LunarLanderFuel-v0", entry_point="rlx.envs.fuel:LunarLanderFuel", max_episode_steps=1000
)


def make_env(config: EnvConfig, render: bool = False) -> gym.Env:
    """The env, a `Score` that sees its raw rewards, and the configured wrappers around both."""
    env = _make_simulator(config, render)
    env = Score(_in_envpool(env) if config.simulator == "envpool" else env)
    if config.action_repeat > 1:
        env = ActionRepeat(env, config.action_repeat)
    for wrapper in config.wrappers:
        env = _wrap(env, wrapper)
    return env


def check_env(config: EnvConfig) -> tuple[Observations, Actions]:
    """What a policy sees and does in the env. Raises what would keep a learner from using it."""
    with make_env(config) as env:
        actions = Actions.of(env.action_space)
        source = _mask_source(env) if actions.mask_size else None
        return Observations.of(env.observation_space, source), actions


def _mask_source(env: gym.Env) -> MaskSource | None:
    space = env.observation_space
    if isinstance(space, gym.spaces.Dict) and MASK_KEY in space.spaces:
        return "observation"
    _, info = env.reset(seed=0)
    if env.has_wrapper_attr("action_masks"):
        return "method"
    return "info" if MASK_KEY in info else None


def score_of(env: gym.Env) -> Score:
    while not isinstance(env, Score):
        assert isinstance(env, gym.Wrapper)
        env = env.env
    return env


def wrappers_of(env: gym.Env) -> Iterator[gym.Wrapper]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def time_limit(env: gym.Env) -> int | None:
    limits = (x for x in wrappers_of(env) if isinstance(x, gym.wrappers.TimeLimit))
    return min((limit._max_episode_steps for limit in limits), default=None)


def _make_simulator(config: EnvConfig, render: bool) -> gym.Env:
    kwargs: dict[str, Any] = dict(config.kwargs)
    # Drawing slows some simulators severalfold, so only a wrapper that observes it may keep it.
    if not any("Render" in str(wrapper["_target_"]) for wrapper in config.wrappers):
        kwargs.pop("render_mode", None)
    if render:
        kwargs["render_mode"] = "rgb_array"
    # rlx always resets first, and the wrapper that checks this costs time on every step.
    spec = dataclasses.replace(_find_spec(config.id), order_enforce=False)
    try:
        return gym.make(spec, config.max_episode_steps, disable_env_checker=True, **kwargs)
    except gym.error.DependencyNotInstalled as error:
        raise RlxError(f"{config.id} needs a package that is missing: {error}") from None
    except (TypeError, ValueError, KeyError, AssertionError, gym.error.Error) as error:
        raise RlxError(
            f"Cannot build {config.id} with env.kwargs={kwargs}: {type(error).__name__}: {error}"
        ) from None


def _in_envpool(original: gym.Env) -> gym.Env:
    with original:
        pooled, limit = Pooled(original), original.spec and original.spec.max_episode_steps
    return gym.wrappers.TimeLimit(pooled, limit) if limit else pooled


def _find_spec(env_id: str) -> gym.envs.registration.EnvSpec:
    module, _, name = env_id.rpartition(":")
    if not module and name not in gym.registry:
        is_atari = name.startswith("ALE/") or importlib.util.find_spec("ale_py")
        module = "ale_py" if is_atari else ""
    if module == "ale_py":
        _start_atari()
    elif module:
        locate(module, "env.id")
    if name not in gym.registry:
        raise RlxError(f"Unknown env id '{name}'.{suggestion(name, gym.registry)}")
    return gym.registry[name]


def _start_atari() -> None:
    try:
        ale_py = importlib.import_module("ale_py")
    except ImportError:
        raise RlxError('Atari games need the `atari` extra: pip install "ale-py<0.13"') from None
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def _wrap(env: gym.Env, settings: Mapping[str, Any]) -> gym.Env:
    arguments = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
    target = str(arguments.pop("_target_"))
    wrapper = locate(target, "env.wrappers")
    # A stored config may come from anyone, so it cannot name just any callable.
    if not (inspect.isclass(wrapper) and issubclass(wrapper, gym.Wrapper)):
        raise RlxError(f"env.wrappers: '{target}' is not a subclass of gymnasium.Wrapper.")
    # Gymnasium's own option starts a new game after each life, so no whole game would be scored.
    end_on_life_loss = wrapper is gym.wrappers.AtariPreprocessing and arguments.pop(
        "terminal_on_life_loss", False
    )
    try:
        env = wrapper(env, **arguments)
    except (TypeError, ValueError, AssertionError, gym.error.Error) as error:
        raise RlxError(f"env.wrappers: cannot apply {target}: {error}") from None
    return EndOnLifeLoss(env) if end_on_life_loss else env
