"""Learning curves with different grids and lengths, averaged over seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlx.analysis import stats
from rlx.analysis.runs import Curve
from rlx.analysis.stats import Floats

GRID_POINTS = 150
RESAMPLES = 1000


class Band(NamedTuple):
    x: Floats
    mean: Floats
    low: Floats
    high: Floats


def mean_band(curves: Sequence[Curve]) -> Band | None:
    """The mean and its bootstrap interval over the stretch that every curve covers, if any.

    Going on with fewer seeds would bend the mean towards whichever runs lasted longest.
    """
    start, end = max(curve.x[0] for curve in curves), min(curve.x[-1] for curve in curves)
    if start > end:
        return None
    x = np.unique(np.linspace(start, end, GRID_POINTS))
    values = np.array([np.interp(x, curve.x, curve.y) for curve in curves])
    low, high = stats.bootstrap_interval(values, resamples=RESAMPLES)
    return Band(*np.broadcast_arrays(x, values.mean(axis=0), low, high))
