"""The settings of one run."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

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


def algorithm_settings(learner: str) -> type[AlgorithmConfig]:
    """The class that checks the settings of the learner at this dotted path."""
    for built_in in BUILT_IN_ALGORITHMS:
        if built_in.model_fields["learner"].default == learner:
            return built_in
    settings = getattr(locate(learner, "algorithm.learner"), "Config", None)
    if not (isinstance(settings, type) and issubclass(settings, AlgorithmConfig)):
        raise RlxError(f"algorithm.learner: '{learner}' is not an rlx learner class.")
    return settings


class EvalConfig(Settings):
    episodes: Annotated[int, Field(ge=1, le=1_000_000)] = 15
    max_steps: Count = 30_000  # ends an episode of an env that has no time limit


class CheckpointConfig(Settings):
    every_steps: Count | None = None  # null: every 30 seconds


class RunConfig(Settings):
    seed: Annotated[int, Field(ge=0)] = 0
    steps: Count | None = None
    episodes: Count | None = None
    threads: Annotated[int, Field(ge=1, le=1024)] = 1
    device: Literal["auto", "cpu", "cuda"] = "auto"
    backend: Literal["auto", "compiled", "eager"] = "auto"
    env: EnvConfig
    algorithm: SerializeAsAny[AlgorithmConfig] = Field(default_factory=PPOConfig)
    eval: EvalConfig = Field(default_factory=EvalConfig)
    checkpoint: CheckpointConfig = Field(default_factory=CheckpointConfig)

    @field_validator("algorithm", mode="before")
    @classmethod
    def _as_its_own_class(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        learner = values.get("learner", PPOConfig.model_fields["learner"].default)
        return algorithm_settings(str(learner)).parse(values, "algorithm.")

    @model_validator(mode="after")
    def _default_budget(self) -> Self:
        if self.steps is None and self.episodes is None and not self.algorithm.budget_keys:
            self.__dict__["steps"] = self.env.default_steps  # past the frozen model's guard
        return self
