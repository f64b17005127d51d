"""The `hydra.sweeper` keys."""

from typing import Annotated, Any

from pydantic import Field, FilePath

from rlx.config.base import Count, Name, Positive, Settings

MOST_RUNS = 10_000


class SweepSettings(Settings):
    params: dict[str, Any] | None
    seeds: Any
    most_seeds: Annotated[int, Field(ge=2, le=1000)] | None
    most_queued: Count
    dry_run: bool
    report: bool
    baseline: Name | None
    metric: Name | Annotated[list[Name], Field(min_length=1)] | None
    margin: Positive | dict[str, Positive] | None
    threshold: float | dict[str, float] | None
    normalize: FilePath | None

    @property
    def primary_metric(self) -> str:
        return self.metric[0] if isinstance(self.metric, list) else self.metric or "final"

    @property
    def question(self) -> dict[str, Any]:
        """What a verdict depends on, as the analysis takes it."""
        keys = {"baseline", "metric", "margin", "threshold"}
        return self.model_dump(include=keys, exclude_none=True)
