"""The `tuning` keys."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from rlx.config.base import Count, Settings

MOST_SEEDS = 1000
Share = Annotated[float, Field(gt=0, lt=1)]
Seeds = Annotated[int, Field(ge=1, le=MOST_SEEDS)]


class TuningConfig(Settings):
    scope: Literal["env", "suite"] = "env"  # a study for each env, or one across all of them
    trials: Count = 40
    seeds: Seeds = 2  # runs a trial
    batch: Count | None = None  # trials suggested together; null: 4, or enough to fill the cores
    eval_episodes: Count | None = None  # replaces eval.episodes, unless that is typed
    # Shares of a run's budget. Off by default, since it favours what learns early or risks nothing.
    prune_at: list[Share] | None = None
    prune_below: Share = 0.33  # a quantile of what the completed trials had reached by then
    retest: Annotated[int, Field(ge=0)] = 3  # the best trials that run again
    retest_seeds: Seeds = 4
    around: Share | None = None  # also search each float setting, within this share of its value
    space: dict[str, Any] = Field(default_factory=dict)

    @field_validator("prune_at")
    @classmethod
    def _in_order(cls, shares: list[float] | None) -> list[float] | None:
        return shares and sorted(set(shares))
