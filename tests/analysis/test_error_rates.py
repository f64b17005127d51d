"""Seeded simulations. `-s` prints the rates."""

import numpy as np
import pytest

from rlx.analysis import stats
from rlx.analysis.aggregate import STATISTICS
from rlx.analysis.design import MOST_SEEDS
from tests.analysis.simulation import SHAPES, findings, group, until_a_verdict

pytestmark = pytest.mark.slow

DIFFERS = ("better", "worse")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def share(events):
    rate = np.mean(list(events))
    print(f" {rate:.3f}", end="")
    return rate


@pytest.mark.parametrize("shape", SHAPES)
def test_the_overall_verdict_is_seldom_wrong(rng, shape):
    def study():
        groups = [
            group(name, scale * SHAPES[shape](rng, 5), env=str(scale))
            for scale in (1, 30, 1000)
            for name in ("ppo", "mine")
        ]
        return findings(groups).overall[0].outcome

    assert 0.02 < share(study() in DIFFERS for _ in range(2000)) <= 0.06


@pytest.mark.parametrize("shape", SHAPES)
def test_adding_seeds_until_a_verdict_is_seldom_wrong(rng, shape):
    studies = (
        until_a_verdict(*(SHAPES[shape](rng, MOST_SEEDS) for _ in "ab")) for _ in range(2000)
    )
    assert 0.01 < share(each.outcome in DIFFERS for each in studies) <= 0.06


def test_adding_seeds_finds_one_standard_deviation_with_fewer_than_a_fixed_design(rng):
    ends = [until_a_verdict(*rng.normal([[0], [1]], 1, (2, MOST_SEEDS))) for _ in range(2000)]
    assert share(each.outcome == "better" for each in ends) >= 0.8
    assert share(each.n for each in ends) < 17


def test_a_difference_at_the_margin_is_seldom_called_equivalent(rng):
    ends = (until_a_verdict(*rng.normal([[0], [1]], 1, (2, MOST_SEEDS)), 1) for _ in range(500))
    assert share(each.outcome == "equivalent" for each in ends) <= 0.05


@pytest.mark.parametrize(
    ("baseline_survives", "survives"),
    [
        (lambda s: s > -np.inf, lambda s: s > 0.3),
        (lambda s: s > -np.inf, lambda s: s > -1),
        (lambda s: s < 0.5, lambda s: s > -np.inf),
        (lambda s: s < 1, lambda s: s > -1),
    ],
    ids=["most fail", "the weakest fail", "the baseline's best fail", "both"],
)
def test_seeds_that_fail_by_their_score_do_not_make_an_equal_algorithm_better(
    rng, baseline_survives, survives
):
    def side(name, env, lives):
        scores = rng.normal(size=16)
        return group(name, scores[lives(scores)], env, failed=int((~lives(scores)).sum()))

    sides = {"ppo": baseline_survives, "mine": survives}
    alone = [findings([side(n, "a", s) for n, s in sides.items()]) for _ in range(500)]
    across = [findings([side(n, e, s) for e in "ab" for n, s in sides.items()]) for _ in range(150)]
    comparisons = [each.comparisons[0] for each in alone]
    assert share(c.survivors_p < 0.05 and c.difference > 0 for c in comparisons) > 0.08
    assert share(c.outcome == "better" for c in comparisons) <= 0.05
    assert share(each.overall[0].outcome == "better" for each in across) <= 0.05


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_intervals_cover_the_truth(rng, seeds):
    def covered(interval):
        low, high = interval
        return share((low <= 0) & (high >= 0))

    a, b, c = rng.normal(size=(3, seeds, 1000))  # a study in each column
    intervals = [
        stats.mean_interval(a),
        np.transpose([stats.welch(*two)[3:] for two in zip(a.T, 3 * b.T, strict=True)]),
        stats.bootstrap_interval(a, 3 * b, statistic=stats.mean_difference, resamples=200),
        stats.bootstrap_interval(a, statistic=stats.interquartile_mean, resamples=200),
        *(estimate([a - 1, 3 * b, c + 1])[1:] for estimate in STATISTICS.values()),
    ]
    assert min(map(covered, intervals)) >= 0.93


@pytest.mark.parametrize(("shape", "sizes"), [("two-peaked", (3, 10)), ("skewed", (5, 25))])
def test_unequal_numbers_of_seeds_do_not_raise_the_error_rate(rng, shape, sizes):
    def study():
        sides = zip(("ppo", "mine"), sizes, strict=True)
        return findings([group(name, SHAPES[shape](rng, n)) for name, n in sides]).comparisons[0]

    studies = [study() for _ in range(600)]
    assert share(each.welch.p < 0.05 for each in studies) > 0.08
    assert share(each.outcome in DIFFERS for each in studies) <= 0.05


def test_the_limits_that_the_manual_states(rng):
    def coverage(shape, truth, seeds):
        low, high = stats.mean_interval(SHAPES[shape](rng, (seeds, 5000)))
        return share((low <= truth) & (truth <= high))

    pairs = SHAPES["two-peaked"](rng, (2000, 2, 2))
    assert share(stats.confirmed_p(*pair) < 0.05 for pair in pairs) == pytest.approx(0.11, abs=0.02)
    assert coverage("skewed", np.exp(0.5), 5) == pytest.approx(0.82, abs=0.02)
    assert coverage("two-peaked", 2, 3) == pytest.approx(0.71, abs=0.02)
