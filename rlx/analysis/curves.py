"""Learning curves with different grids and lengths, averaged over seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlx.analysis import stats
from rlx.analysis.runs import Curve
from rlx.analysis.stats import Floats

GRID_POINTS = 150


class Band(NamedTuple):
    x: Floats
    mean: Floats
    low: Floats
    high: Floats


def common_stretch(curves: Sequence[Curve]) -> tuple[float, float]:
    return max(curve.x[0] for curve in curves), min(curve.x[-1] for curve in curves)


def mean_height(curve: Curve, start: float, end: float) -> float:
    """The area under a stretch of the curve, divided by its length."""
    x = np.unique(curve.x.clip(start, end))
    return float(np.trapezoid(np.interp(x, *curve), x) / (end - start))


def mean_band(curves: Sequence[Curve]) -> Band | None:
    """The mean and its interval over the stretch that every curve covers, if any.

    Going on with fewer seeds would bend the mean towards whichever runs lasted longest.
    """
    start, end = common_stretch(curves)
    if start > end:
        return None
    x = np.unique(np.linspace(start, end, GRID_POINTS))
    values = np.array([np.interp(x, curve.x, curve.y) for curve in curves])
    low, high = stats.mean_interval(values)
    return Band(*np.broadcast_arrays(x, values.mean(axis=0), low, high))
