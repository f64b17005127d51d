"""PPO's settings for an env that has no recipe file, chosen from its spaces alone."""

from importlib import resources

from gymnasium import Space, spaces

from rlx import records
from rlx.config import EnvConfig, PPOConfig, RunConfig
from rlx.envs.make import make_env
from rlx.envs.observations import Observations
from rlx.run.continuation import with_values


def with_default_recipe(config: RunConfig) -> RunConfig:
    """It replaces only what neither the user nor a variant's own class has set."""
    if not isinstance(config.algorithm, PPOConfig):
        return config
    textbook = dict(PPOConfig())
    open_keys = {
        f"algorithm.{name}"
        for name, value in config.algorithm
        if name in textbook.keys() - {"name", "learner"} and value == textbook[name]
    } - config.given()
    if config.algorithm.model:  # it is the whole network
        open_keys -= {"algorithm.encoder", "algorithm.hidden"}
    if not open_keys:
        return config
    file = resources.files("rlx.conf") / "recipe/ppo/default" / f"{_kind(config.env)}.yaml"
    recipe = records.flatten(records.from_yaml(file.read_bytes()))
    return with_values(config, {key: recipe[key] for key in recipe.keys() & open_keys})


def _kind(config: EnvConfig) -> str:
    with make_env(config) as env:
        observation_space, action_space = env.observation_space, env.action_space
    if Observations.of(observation_space).images:
        return "pixels"
    return "continuous" if _has_box(action_space) else "discrete"


def _has_box(space: Space) -> bool:
    if isinstance(space, spaces.Dict):
        return any(map(_has_box, space.values()))
    if isinstance(space, spaces.Tuple):
        return any(map(_has_box, space))
    return isinstance(space, spaces.Box)
