"""The settings of an environment."""

from importlib.util import find_spec
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from rlx.config.base import Count, Name, Settings

MOST_AUTO_WORKERS = 8  # so that one run does not take over a large machine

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
    wrappers: list[dict[str, JsonValue]] = []  # `_target_` and arguments, innermost first
    max_episode_steps: Count | None = None  # replaces the env's own time limit
    action_repeat: Count = 1
    num_envs: Annotated[int, Field(ge=1, le=4096)] = 1
    workers: Annotated[int, Field(ge=1, le=256)] = 1  # processes; or `auto`
    simulator: Literal["gymnasium", "tensor", "envpool"] = "gymnasium"  # for training; or `auto`
    default_steps: Count = 100_000  # the budget when neither `steps` nor `episodes` is given

    @model_validator(mode="before")
    @classmethod
    def _name_after_id(cls, values: Any) -> Any:
        if isinstance(values, dict) and not values.get("name"):
            return {**values, "name": str(values.get("id")).rpartition(":")[2]}
        return values

    @model_validator(mode="before")
    @classmethod
    def _choose_simulator(cls, values: Any) -> Any:
        """Settled here, so that a stored config never says `auto`."""
        if isinstance(values, dict) and values.get("simulator") == "auto":
            return {**values, "simulator": _fastest_simulator(values)}
        return values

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
            raise ValueError(
                f"simulator={self.simulator} takes no {unmet}; use simulator=gymnasium"
            )
        return self

    @model_validator(mode="after")
    def _no_rendering(self) -> Self:
        if self.kwargs.get("render_mode") == "human":
            raise ValueError("kwargs.render_mode=human cannot train; use `rlx-evaluate --video`")
        return self


def _unmet(simulator: str, values: dict[str, Any]) -> str | None:
    """The first setting that this simulator would have to ignore."""
    keys = ["kwargs"] if simulator == "envpool" else []
    if simulator == "tensor":
        keys = ["wrappers", "action_repeat", *["kwargs"] * (str(values["id"]) in TENSOR_TWINS)]
    return next((key for key in keys if values.get(key) not in (None, 1, [], {})), None)


def _fastest_simulator(values: dict[str, Any]) -> str:
    env_id, fastest = str(values.get("id")), "gymnasium"
    if env_id in TENSOR_TWINS:
        fastest = "tensor"
    elif env_id == "CarRacing-v3" and find_spec("envpool"):
        fastest = "envpool"
    return "gymnasium" if _unmet(fastest, values) else fastest
