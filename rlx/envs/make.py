"""Builds one environment from its settings."""

import dataclasses
import importlib.util
import inspect
import shlex
import sys
import sysconfig
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.wrappers import vector

from rlx.config.base import locate
from rlx.config.env import OBJECT, EnvConfig
from rlx.envs import atari, atari_loading, probing
from rlx.envs.actions import Actions
from rlx.envs.arguments import arguments, decoded, with_shapes_as_tuples
from rlx.envs.observations import Observations
from rlx.envs.singles import OneOfVector, Pooled
from rlx.envs.wrappers import (
    ActionRepeat,
    EndOnLifeLoss,
    FrameStackObservation,
    Score,
    added_wrappers,
    time_limit,
    wrappers_of,
)
from rlx.errors import RlxError, revealed, suggestion

KNOWN_PACKAGES = ("gymnasium.", "ale_py.", "rlx.")
OBSERVATION_NORMALIZERS = gym.wrappers.NormalizeObservation, vector.NormalizeObservation
REWARD_NORMALIZERS = gym.wrappers.NormalizeReward, vector.NormalizeReward

# A long notice from NumPy to the authors of Gymnasium's Acrobot.
warnings.filterwarnings("ignore", "np.append converted", FutureWarning, "gymnasium")

gym.register(
    "rlx/LunarLanderFuel-v0", entry_point="rlx.envs.fuel:LunarLanderFuel", max_episode_steps=1000
)


def make_env(config: EnvConfig, render: bool = False) -> gym.Env:
    """The env, a `Score` that sees its raw rewards, and the configured wrappers around both."""
    env = _make_simulator(config, render)
    _refuse_statistics(env, counts_returns=True)
    env = Score(_in_envpool(env) if config.simulator == "envpool" else env)
    if config.action_repeat > 1:
        env = ActionRepeat(env, config.action_repeat)
    for wrapper in config.wrappers:
        env = _wrap(env, wrapper)
    _refuse_statistics(env, counts_returns=False)
    return env


def check_env(config: EnvConfig) -> tuple[Observations, Actions]:
    """What a policy sees and does in the env. Raises what would keep a learner from using it."""
    with make_env(config) as env:
        actions = Actions.of(env.action_space)
        source = probing.mask_source(env) if actions.mask_size else None
        observations = Observations.of(env.observation_space, source)
        may_remember = added_wrappers(env) and not has_independent_instances(config)
    if config.simulator == "vector":
        _vector_spec(config)
    if may_remember and (wrapper := probing.remembering_wrapper(partial(make_env, config), source)):
        raise _remembering_error(wrapper)
    return observations, actions


def make_gym_vector(
    config: EnvConfig, num_envs: int, limit: int | None, **more: Any
) -> gym.vector.VectorEnv:
    """What the id's own `vector_entry_point` makes."""
    spec = dataclasses.replace(_vector_spec(config), max_episode_steps=limit)
    with _explained(config):
        build = partial(gym.make_vec, spec, num_envs, "vector_entry_point", **more)
        batch = _construct(build, spec.vector_entry_point, _settings(config, render=False))
    _refuse_statistics(batch, counts_returns=True)
    return batch


def _refuse_statistics(env: Any, counts_returns: bool) -> None:
    """Gymnasium's normalisers, of a single env or a vector env, unless they are frozen."""
    for layer in wrappers_of(env):
        if isinstance(layer, OBSERVATION_NORMALIZERS) and layer.update_running_mean:
            raise _remembering_error(layer)
        if counts_returns and isinstance(layer, REWARD_NORMALIZERS):
            raise RlxError(
                "The env's entry point applies NormalizeReward, so its raw returns cannot be "
                "counted. Take that wrapper out, and use algorithm.normalize_rewards=true."
            )


def _remembering_error(wrapper: object) -> RlxError:
    return RlxError(
        f"What the wrapper {type(wrapper).__name__} gives depends on earlier episodes, so "
        "evaluation would show the policy other numbers than training did. Take it out. For "
        "running statistics, algorithm.normalize_observations=true keeps them with the policy."
    )


def has_independent_instances(config: EnvConfig) -> bool:
    """Whether all of the env's code is from packages that keep no state outside an episode."""
    spec = find_spec(config.id)
    parts: list[Any] = [
        spec.entry_point,
        *(wrapper.entry_point for wrapper in spec.additional_wrappers),
    ]
    parts += [wrapper["_target_"] for wrapper in config.wrappers]
    names_objects = OBJECT in str([config.kwargs, config.wrappers])
    return not names_objects and all(str(part).startswith(KNOWN_PACKAGES) for part in parts)


def find_spec(env_id: str) -> EnvSpec:
    module, _, name = env_id.rpartition(":")
    if not module and name not in gym.registry:
        is_atari = name.startswith("ALE/") or importlib.util.find_spec("ale_py")
        module = "ale_py" if is_atari else ""
    if module == "ale_py":
        atari.import_ale()
    elif module:
        locate(module, "env.id")
    if name not in gym.registry:
        hint = f" If a module registers it, name that too, as `module:id`: my_module:{name}"
        raise RlxError(
            f"Unknown env id '{name}'.{suggestion(name, gym.registry)}{hint * (':' not in env_id)}"
        )
    return gym.registry[name]


def _vector_spec(config: EnvConfig) -> EnvSpec:
    spec = find_spec(config.id)
    if not spec.vector_entry_point:
        raise RlxError(
            f"env.simulator=vector: {config.id} was registered without a `vector_entry_point`. "
            "Use env.simulator=gymnasium."
        )
    return spec


def _make_simulator(config: EnvConfig, render: bool) -> gym.Env:
    # rlx always resets first, and the wrapper that checks this costs time on every step.
    spec = dataclasses.replace(find_spec(config.id), order_enforce=False)
    limit = config.max_episode_steps or spec.max_episode_steps
    if not spec.entry_point:
        return _limited(OneOfVector(make_gym_vector(config, 1, limit=limit)), limit)
    settings = _settings(config, render)

    def load() -> gym.Env:
        with _explained(config):
            build = partial(gym.make, spec, limit, disable_env_checker=True)
            env = _construct(build, spec.entry_point, settings)
        if atari.emulator_of(env):
            atari_loading.skip_reloads(env.unwrapped)
        return env

    is_bare_game = spec.entry_point == atari_loading.ENTRY_POINT and not spec.additional_wrappers
    if is_bare_game and has_independent_instances(config):  # a user's code may alter an emulator
        return _limited(atari_loading.borrow_game(repr([spec, limit, settings]), load), limit)
    return load()


def _limited(env: gym.Env, limit: int | None) -> gym.Env:
    return gym.wrappers.TimeLimit(env, limit) if limit else env


def _settings(config: EnvConfig, render: bool) -> dict[str, Any]:
    kwargs: dict[str, Any] = revealed(config.kwargs)
    # Drawing slows some simulators severalfold, so only a wrapper that observes it may keep it.
    if not any("Render" in str(wrapper["_target_"]) for wrapper in config.wrappers):
        kwargs.pop("render_mode", None)
    return kwargs | {"render_mode": "rgb_array"} if render else kwargs


def _construct[T](build: Callable[..., T], entry_point: Any, settings: dict[str, Any]) -> T:
    """YAML and the command line have no tuples, so an env that fails on a list gets one."""
    if not settings:
        return build()
    constructor = load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point
    try:
        return build(**arguments(settings, constructor))
    except TypeError, ValueError, AssertionError, gym.error.Error:
        if (retry := with_shapes_as_tuples(settings)) == settings:
            raise
        return build(**arguments(retry, constructor))


@contextmanager
def _explained(config: EnvConfig) -> Iterator[None]:
    try:
        yield
    except gym.error.DependencyNotInstalled as error:
        if "box2d" not in str(error).lower():
            raise RlxError(f"{config.id} needs a package that is missing: {error}") from None
        pip, scripts = f"{shlex.quote(sys.executable)} -m pip", sysconfig.get_path("scripts")
        raise RlxError(
            f"{config.id} needs Box2D (the `box2d` extra), which is built from source with a C++ "
            f"compiler and swig:\n  {pip} install swig setuptools\n"
            f'  PATH={shlex.quote(scripts)}:"$PATH" {pip} install --no-build-isolation '
            '"gymnasium[box2d]"'
        ) from None
    except (TypeError, ValueError, KeyError, AssertionError, gym.error.Error) as error:
        raise RlxError(
            f"Cannot build {config.id} with env.kwargs={config.kwargs}: "
            f"{type(error).__name__}: {error}"
        ) from None


def _in_envpool(original: gym.Env) -> gym.Env:
    with original:
        pooled, limit = Pooled(original), time_limit(original)
    return _limited(pooled, limit)


def _wrap(env: gym.Env, settings: Mapping[str, Any]) -> gym.Env:
    given = decoded(revealed(settings))
    given |= {key: tuple(value) for key, value in given.items() if isinstance(value, list)}
    target = str(given.pop("_target_"))
    wrapper = locate(target, "env.wrappers")
    # A stored config may come from anyone, so it cannot name just any callable.
    if not (inspect.isclass(wrapper) and issubclass(wrapper, gym.Wrapper)):
        raise RlxError(f"env.wrappers: '{target}' is not a subclass of gymnasium.Wrapper.")
    # Gymnasium's own option starts a new game after each life, so no whole game would be scored.
    end_on_life_loss = wrapper is gym.wrappers.AtariPreprocessing and given.pop(
        "terminal_on_life_loss", False
    )
    is_array = isinstance(env.observation_space, gym.spaces.Box)
    if wrapper is gym.wrappers.FrameStackObservation and is_array:
        wrapper = FrameStackObservation
    try:
        env = wrapper(env, **given)
    except (TypeError, ValueError, AssertionError, gym.error.Error) as error:
        raise RlxError(f"env.wrappers: cannot apply {target}: {error}") from None
    return EndOnLifeLoss(env) if end_on_life_loss else env
