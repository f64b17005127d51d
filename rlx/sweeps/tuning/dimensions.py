"""From a sweep's syntax to Optuna's distributions."""

import itertools
import math

from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep, Transformer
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
    match sweep := item.value():
        case IntervalSweep(start=int(low), end=int(high), tags=tags):
            return IntDistribution(low, high, log="log" in tags)
        case IntervalSweep(start=float(low), end=float(high), tags=tags):
            return FloatDistribution(low, high, log="log" in tags)
    is_even = isinstance(sweep, RangeSweep) and not (sweep.shuffle or sweep.transformers)
    if is_even and isinstance(steps := sweep.range(), range) and steps:
        return IntDistribution(*sorted((steps[0], steps[-1])), step=abs(steps.step))
    values = list(itertools.islice(item.sweep_iterator(Transformer.encode), MOST_CHOICES + 1))
    if not 0 < len(values) <= MOST_CHOICES:
        raise ValueError(f"Give from 1 to {MOST_CHOICES:,} values, or an interval.")
    if is_even:
        return FloatDistribution(min(values), max(values), step=float(abs(sweep.step)))
    return CategoricalDistribution(values)
