"""The settings of an environment."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from rlx.config.base import Count, Name, Settings
from rlx.redaction import hide_passwords

MOST_AUTO_WORKERS = 8  # so that one run does not take over a large machine

# The keys of what plain data cannot hold: `{_tuple_: [1, 2]}`, and `{_object_: module.name}`.
TUPLE, OBJECT = "_tuple_", "_object_"
ATARI_PREPROCESSING = "rlx.envs.atari.Preprocessing"

# Gymnasium's envs that rlx also has in PyTorch.
TENSOR_TWINS = {
    "CartPole-v1": "rlx.tensor_envs.classic.CartPole",
    "Pendulum-v1": "rlx.tensor_envs.classic.Pendulum",
    "MountainCarContinuous-v0": "rlx.tensor_envs.classic.MountainCarContinuous",
    "Acrobot-v1": "rlx.tensor_envs.classic.Acrobot",
}


class EnvConfig(Settings):
    id: Name  # a Gymnasium id, or `module:id` to import the module first
    name: str = Field("", coerce_numbers_to_str=True)  # the label in results; the id if empty
    kwargs: dict[str, JsonValue] = {}  # for the env's constructor
    wrappers: list[dict[str, JsonValue]] = []  # `_target_` and arguments; or `auto`
    max_episode_steps: Count | None = None  # replaces the env's own time limit
    action_repeat: Count = 1
    num_envs: Annotated[int, Field(ge=1, le=4096)] = 1
    workers: Annotated[int, Field(ge=1, le=256)] = 1  # processes; or `auto`
    simulator: Literal["gymnasium", "tensor", "vector", "envpool"] = "gymnasium"  # or `auto`
    default_steps: Count = 100_000  # the budget when neither `steps` nor `episodes` is given

    @model_validator(mode="before")
    @classmethod
    def _name_after_id(cls, values: Any) -> Any:
        if isinstance(values, dict) and not values.get("name"):
            return {**values, "name": str(values.get("id")).rpartition(":")[2]}
        return values

    @model_validator(mode="wrap")
    @classmethod
    def _settle_auto(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        """A stored config never says `auto`, and a stored run keeps what that once came to."""
        if not isinstance(values, dict):
            return validate(values)
        values, settled = {"wrappers": "auto"} | values, set()
        for key, choose in [("wrappers", _usual_wrappers), ("simulator", _fastest_simulator)]:
            if values.get(key) == "auto":
                values[key] = choose(values)
                settled.add(key)
        config = validate(values)
        config.model_fields_set.difference_update(settled)
        return config

    def on_gymnasium(self) -> Self:
        """As single envs. Training had one instance of a batched simulator."""
        if self.simulator == "gymnasium":
            return self
        return self.model_copy(update={"simulator": "gymnasium", "num_envs": 1})

    @property
    def shares_one_pool(self) -> bool:
        """Gymnasium's wrappers take single envs, so under them each env has a pool of its own."""
        is_bare = not self.wrappers and self.action_repeat == 1
        return self.simulator == "envpool" and self.num_envs > 1 and is_bare

    @field_validator("kwargs", "wrappers", mode="before")
    @classmethod
    def _as_plain_data(cls, value: Any) -> Any:
        return hide_passwords(_plain(list(value) if isinstance(value, tuple) else value))

    @field_validator("workers", mode="before")
    @classmethod
    def _count_cores(cls, workers: Any) -> Any:
        if workers != "auto":
            return workers
        import joblib  # which knows about containers' limits, and is slow to import

        return min(joblib.cpu_count(), MOST_AUTO_WORKERS)

    @field_validator("wrappers")
    @classmethod
    def _have_targets(cls, wrappers: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if not all(isinstance(wrapper.get("_target_"), str) for wrapper in wrappers):
            raise ValueError("Each wrapper needs a `_target_`, the dotted path of its class")
        return wrappers

    @model_validator(mode="after")
    def _simulator_honours_the_rest(self) -> Self:
        if unmet := _unmet(self.simulator, dict(self)):
            raise ValueError(f"simulator={self.simulator} {unmet}; use simulator=gymnasium")
        return self

    @model_validator(mode="after")
    def _no_rendering(self) -> Self:
        if self.kwargs.get("render_mode") == "human":
            raise ValueError("kwargs.render_mode=human cannot train; use `rlx-evaluate --video`")
        return self


def is_atari(env_id: Any) -> bool:
    return str(env_id).rpartition(":")[2].startswith("ALE/")


def _plain(value: Any) -> Any:
    match value:
        case None | str() | int() | float():
            return value
        case tuple():
            return {TUPLE: _plain(list(value))}
        case list():
            return list(map(_plain, value))
        case Mapping():
            return {key: _plain(part) for key, part in value.items()}
    raise ValueError(
        f"A {type(value).__name__} cannot be stored in a config. Keep it in a module and name it "
        f"as {{{OBJECT}: module.name}}, or give it to gymnasium.register(id, kwargs=...)"
    )


def _usual_wrappers(values: dict[str, Any]) -> list[dict[str, Any]]:
    kwargs = values.get("kwargs")
    shows_ram = isinstance(kwargs, Mapping) and kwargs.get("obs_type") == "ram"
    needs_them = is_atari(values.get("id")) and not shows_ram
    return [{"_target_": ATARI_PREPROCESSING}] if needs_them else []


def _unmet(simulator: str, values: dict[str, Any]) -> str | None:
    """What this simulator would need, in order to play the very env that these settings name."""
    env_id, wrappers = str(values.get("id")), values.get("wrappers") or []
    unused = {
        "gymnasium": [],
        "envpool": ["kwargs"],
        "tensor": ["wrappers", "kwargs"] if env_id in TENSOR_TWINS else ["wrappers"],
        "vector": ["wrappers", "action_repeat"],
    }[simulator]
    if simulator == "vector" and is_atari(env_id):
        unused.remove("wrappers")
        if [wrapper.get("_target_") for wrapper in wrappers] != [ATARI_PREPROCESSING]:
            return f"needs {ATARI_PREPROCESSING} as an Atari game's only wrapper"
    given = (key for key in unused if values.get(key) not in (None, 1, [], {}))
    return next((f"takes no {key}" for key in given), None)


def _fastest_simulator(values: dict[str, Any]) -> str:
    env_id, fastest = str(values.get("id")), "gymnasium"
    if env_id in TENSOR_TWINS:
        fastest = "tensor"
    elif is_atari(env_id) and values["wrappers"] == _usual_wrappers(values):
        fastest = "gymnasium" if values.get("kwargs") else "vector"
    elif env_id == "CarRacing-v3" and find_spec("envpool"):
        fastest = "envpool"
    return "gymnasium" if _unmet(fastest, values) else fastest
