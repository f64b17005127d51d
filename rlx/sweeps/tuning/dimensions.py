"""From a sweep's syntax to Optuna's distributions."""

import itertools
import math
from typing import Any

from hydra.core.override_parser.types import Override, Transformer
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import BaseModel

from rlx import records
from rlx.config import RunConfig
from rlx.errors import RlxError

MOST_CHOICES = 100_000


def dimension_of(item: Override) -> BaseDistribution:
    if not item.is_sweep_override():
        raise RlxError(
            f"tuning.space: {str(item.input_line).lstrip('+')} is one value. Write "
            "interval(LOW,HIGH), choice(A,B), or null to leave the key out."
        )
    try:
        return _distribution(item)
    except ValueError as error:
        raise RlxError(f"{str(item.input_line).lstrip('+')}: {error}") from None


def around(base: RunConfig, share: float) -> dict[str, BaseDistribution]:
    settings = records.flatten(base.algorithm.model_dump(), "algorithm.")
    return {
        key: FloatDistribution(value - share * abs(value), value + share * abs(value))
        for key, value in settings.items()
        if isinstance(value, float) and value
    }


def valid_range(base: RunConfig, key: str) -> tuple[float, float]:
    *path, name = key.split(".")
    owner: object = base
    for part in path:
        owner = getattr(owner, part, None)
    field = type(owner).model_fields.get(name) if isinstance(owner, BaseModel) else None
    low, high = -math.inf, math.inf
    for limit in field.metadata if field else ():
        low, high = getattr(limit, "ge", low), getattr(limit, "le", high)
        # Open ends keep a margin that float32, which training uses, can still tell apart.
        if hasattr(limit, "gt"):
            low = limit.gt + max(abs(limit.gt) * 1e-6, 1e-30)
        if hasattr(limit, "lt"):
            high = limit.lt - max(abs(limit.lt) * 1e-6, 1e-30)
    return low, high


def _distribution(item: Override) -> BaseDistribution:
    sweep: Any = item.value()
    if item.is_interval_sweep():
        kind = IntDistribution if isinstance(sweep.start, int) else FloatDistribution
        return kind(sweep.start, sweep.end, log="log" in sweep.tags)
    is_even = item.is_range_sweep() and not (sweep.shuffle or sweep.transformers)
    if is_even and isinstance(steps := sweep.range(), range) and steps:
        low, high = sorted((steps[0], steps[-1]))
        return IntDistribution(low, high, step=abs(steps.step))
    encoded = item.sweep_iterator(Transformer.encode)
    values: list[Any] = list(itertools.islice(encoded, MOST_CHOICES + 1))
    if not 0 < len(values) <= MOST_CHOICES:
        raise ValueError(f"Give from 1 to {MOST_CHOICES:,} values, or an interval.")
    if is_even:
        return FloatDistribution(min(values), max(values), step=float(abs(sweep.step)))
    return CategoricalDistribution(values)
