"""Policy distribution evaluation (the CPPO paper's Algorithm 2), for any series of returns."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from rlx.config import CPPOConfig
from rlx.errors import RlxError, suggestion

# Each has unit variance, so one bandwidth smooths all three alike.
KERNELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "gaussian": lambda u: np.exp(-u * u / 2) / np.sqrt(2 * np.pi),
    "laplace": lambda u: np.exp(-np.sqrt(2) * np.abs(u)) / np.sqrt(2),
    "polynomial": lambda u: np.maximum(1 - u * u / 5, 0) * 0.75 / np.sqrt(5),  # Epanechnikov's
}
GRID_MARGIN = 3.0  # bandwidths beyond the lowest and highest return
PROBABILITY_FLOOR = 1e-12  # keeps the divergence finite where only one density reaches

_DEFAULTS = CPPOConfig()


@dataclass(frozen=True)
class Comparison:
    """Of two neighbouring fragments, in nats."""

    earlier_entropy: float
    later_entropy: float
    divergence: float  # D(earlier ‖ later)
    changed: bool  # Algorithm 2's answer

    @property
    def xi(self) -> float:
        """Eq. 13."""
        return self.earlier_entropy - self.later_entropy


def density(sample: np.ndarray, points: np.ndarray, bandwidth: float, kernel: str) -> np.ndarray:
    """Eq. 8."""
    if kernel not in KERNELS:
        raise RlxError(f"Unknown kernel '{kernel}'.{suggestion(kernel, KERNELS)}")
    return KERNELS[kernel]((points[:, None] - sample) / bandwidth).mean(1) / bandwidth


def entropy(p: np.ndarray) -> float:
    """Eq. 10."""
    return float(-(p * np.log(p)).sum())


def divergence(p: np.ndarray, q: np.ndarray) -> float:
    """Eq. 11."""
    return max(float((p * np.log(p / q)).sum()), 0.0)


def distributions(
    earlier: np.ndarray, later: np.ndarray, kernel: str, grid_points: int
) -> list[np.ndarray]:
    """Both fragments' probabilities on one shared grid."""
    low = min(earlier.min(), later.min())
    span = max(earlier.max(), later.max()) - low or 1.0
    samples = [(sample - low) / span for sample in (earlier, later)]
    # Scott's rule, but wide enough for the grid to see a fragment of equal returns.
    bandwidths = [max(s.std(ddof=1) * len(s) ** -0.2, 4 / grid_points) for s in samples]
    margin = GRID_MARGIN * max(bandwidths)
    grid = np.linspace(-margin, 1 + margin, grid_points)
    densities = [density(s, grid, h, kernel) for s, h in zip(samples, bandwidths, strict=True)]
    floored = [np.maximum(d / d.sum(), PROBABILITY_FLOOR) for d in densities]
    return [p / p.sum() for p in floored]


def evaluate_policy_distribution(
    returns: ArrayLike,
    fragment_episodes: int = _DEFAULTS.fragment_episodes,
    divergence_threshold: float = _DEFAULTS.divergence_threshold,
    kernel: str = _DEFAULTS.kernel,
    grid_points: int = _DEFAULTS.grid_points,
) -> list[Comparison]:
    """Compare each whole fragment of consecutive returns with the one before it."""
    series = np.asarray(returns, float)
    if series.ndim != 1 or not np.isfinite(series).all():
        raise RlxError("The returns must be one series of finite numbers.")
    if fragment_episodes < 2 or grid_points < 8:
        raise RlxError("A fragment needs at least 2 episodes, and the grid 8 points.")
    whole = len(series) - len(series) % fragment_episodes
    comparisons = []
    for earlier, later in pairwise(series[:whole].reshape(-1, fragment_episodes)):
        p, q = distributions(earlier, later, kernel, grid_points)
        distance = divergence(p, q)
        changed = distance > divergence_threshold
        comparisons.append(Comparison(entropy(p), entropy(q), distance, changed))
    return comparisons
