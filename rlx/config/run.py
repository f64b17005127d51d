"""The settings of one run."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from rlx import records
from rlx.config.base import AlgorithmConfig, Count, Settings, locate
from rlx.config.env import EnvConfig
from rlx.config.evolution import GAConfig
from rlx.config.policy_gradient import CPPOConfig, KLPPOConfig, POEMConfig, PPOConfig
from rlx.errors import RlxError

# Listed so that checking them does not import their learners, and torch with those.
BUILT_IN_ALGORITHMS: tuple[type[AlgorithmConfig], ...] = (
    PPOConfig,
    POEMConfig,
    KLPPOConfig,
    CPPOConfig,
    GAConfig,
)
_BUILT_IN_LEARNERS = {each.model_fields["learner"].default: each for each in BUILT_IN_ALGORITHMS}


def algorithm_settings(learner: str) -> type[AlgorithmConfig]:
    """The class that checks the settings of the learner at this dotted path."""
    if learner in _BUILT_IN_LEARNERS:
        return _BUILT_IN_LEARNERS[learner]
    settings = getattr(locate(learner, "algorithm.learner"), "Config", None)
    if not (isinstance(settings, type) and issubclass(settings, AlgorithmConfig)):
        raise RlxError(f"algorithm.learner: '{learner}' is not an rlx learner class.")
    return settings


def _refuse_another_learners_settings(config: AlgorithmConfig) -> None:
    """A variant's config inherits `learner`, which would train PPO under the variant's name."""
    own, expected = type(config), algorithm_settings(config.learner)
    is_inherited = own is not expected and config.learner in _BUILT_IN_LEARNERS
    if unread := [key for key in own.model_fields if key not in expected.model_fields]:
        problem = f"does not read {', '.join(unread)}"
    elif is_inherited and "learner" not in config.model_fields_set:
        problem = "is built in"
    else:
        return
    raise RlxError(
        f"This {own.__name__} would be trained by {config.learner}, which {problem}. "
        f"Give your own class: {own.__name__}(learner=...)."
    )


class EvalConfig(Settings):
    episodes: Annotated[int, Field(ge=1, le=1_000_000)] = 15
    max_steps: Count = 30_000  # ends an episode of an env that has no time limit
    every_steps: Count | None = None  # also evaluates during training, into evaluations.csv


class CheckpointConfig(Settings):
    every_steps: Count | None = None  # null: every 30 seconds


class RunConfig(Settings):
    seed: Annotated[int, Field(ge=0)] = 0
    steps: Count | None = None
    episodes: Count | None = None
    threads: Annotated[int, Field(ge=1, le=1024)] = 1
    device: Literal["auto", "cpu", "cuda"] = "auto"
    backend: Literal["auto", "compiled", "eager"] = "auto"
    changed_code: Literal["refuse", "redo", "accept"] = "refuse"  # for a stored run of other code
    env: EnvConfig
    algorithm: SerializeAsAny[AlgorithmConfig] = Field(default_factory=PPOConfig)
    eval: EvalConfig = Field(default_factory=EvalConfig)
    checkpoint: CheckpointConfig = Field(default_factory=CheckpointConfig)

    @field_validator("algorithm", mode="before")
    @classmethod
    def _as_its_own_class(cls, values: Any) -> Any:
        if isinstance(values, AlgorithmConfig):
            _refuse_another_learners_settings(values)
        if not isinstance(values, Mapping):
            return values
        learner = values.get("learner", PPOConfig.model_fields["learner"].default)
        return algorithm_settings(str(learner)).parse(values, "algorithm.")

    @model_validator(mode="after")
    def _default_budget(self) -> Self:
        if self.steps is None and self.episodes is None and not self.algorithm.budget_keys:
            self.__dict__["steps"] = self.env.default_steps  # past the frozen model's guard
            self.model_fields_set.discard("steps")
        return self

    @property
    def budget_keys(self) -> list[str]:
        return ["steps", "episodes", *(f"algorithm.{key}" for key in self.algorithm.budget_keys)]

    def plain(self) -> Self:
        """As `recipe=plain`: all of PPO's keys count as given, so no recipe sets one."""
        copy = self.model_copy(deep=True)
        if isinstance(copy.algorithm, PPOConfig):
            copy.algorithm.model_fields_set.update(PPOConfig.model_fields)
        return copy

    def pack(self) -> str:
        """For another process. Unlike `model_dump`, it keeps which keys were given."""
        return records.to_yaml({"config": self.model_dump(), "given": sorted(self.given())})

    @classmethod
    def unpack(cls, text: str) -> Self:
        packed = records.from_yaml(text)
        return cls.parse(packed["config"]).with_given(packed["given"])
