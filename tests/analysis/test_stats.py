import itertools
import math

import numpy as np
import pytest
import scipy.stats

from rlx.analysis import rank_test, stats
from rlx.analysis.sequential import level_at_each_look


def array(*values):
    return np.array(values, dtype=float)


def test_welch_matches_r_on_students_sleep_data():
    # R: t.test(extra ~ group, data = sleep)
    first = array(0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0)
    second = array(1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4)
    expected = stats.Welch(t=-1.8608, p=0.07939, df=17.776, low=-0.20548, high=3.36548)
    assert stats.welch(first, second) == pytest.approx(expected, rel=1e-4)


def test_complete_separation_of_three_seeds_is_two_orderings_in_twenty():
    assert stats.mann_whitney(array(1, 2, 3), array(4, 5, 6)) == pytest.approx((0, 2 / 20))


def test_holm_steps_down_and_skips_undefined_tests():
    adjusted = stats.holm([0.01, math.nan, 0.04, 0.03, 0.005])
    assert adjusted == pytest.approx([0.03, math.nan, 0.06, 0.06, 0.02], nan_ok=True)
    assert list(stats.holm([0.6, 0.9])) == [1, 1]


def test_hedges_g_is_unbiased_with_few_seeds():
    rng = np.random.default_rng(0)
    effects = [stats.hedges_g(rng.normal(0, 3, 4), rng.normal(6, 3, 4)) for _ in range(3000)]
    assert np.mean(effects) == pytest.approx(2, abs=0.06)


def test_probability_of_improvement_counts_a_tie_as_half():
    assert stats.probability_of_improvement(array(1, 3), array(3, 4)) == 3.5 / 4


def test_interquartile_mean_ignores_outliers():
    assert stats.interquartile_mean(array(-900, 0, 1, 2, 3, 4, 5, 70)) == 2.5


def test_bootstrap_is_repeatable_and_near_the_t_interval_with_many_seeds():
    scores = np.random.default_rng(0).normal(size=200)
    interval = stats.bootstrap_interval(scores)
    assert interval == stats.bootstrap_interval(scores)
    expected = scipy.stats.ttest_1samp(scores, 0).confidence_interval()
    assert interval == pytest.approx(tuple(expected), abs=0.01)


@pytest.mark.parametrize(
    ("effect", "seeds"), [(0.2, 394), (0.5, 64), (0.8, 26), (1e3, 2), (1e6, 4)]
)
def test_seeds_needed_matches_the_usual_power_tables(effect, seeds):
    assert stats.seeds_needed(array(-1, 0, 1), array(-1, 0, 1) + effect) == seeds


def test_no_number_of_seeds_finds_no_difference():
    assert stats.seeds_needed(array(1, 2, 3), array(3, 2, 1)) == math.inf


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("baseline", "scores", "reason"),
    [
        (array(1), array(2, 3), "one seed"),
        (array(1, 2), array(3, math.nan), "NaN"),
        (array(1, 2), array(3, math.inf), "infinite"),
        (array(0, 0), array(0, 0), "all scores are equal"),
        (array(0.3, 0.3), array(0.1 + 0.2, 0.1 + 0.2), "all scores are equal"),
    ],
)
def test_undefined_cases_give_a_reason_and_no_number(baseline, scores, reason):
    assert reason in stats.why_undefined(baseline, scores)
    assert np.isnan(stats.welch(baseline, scores)).all()
    assert math.isnan(stats.hedges_g(baseline, scores))
    assert math.isnan(stats.seeds_needed(baseline, scores))


@pytest.mark.filterwarnings("error")
def test_one_constant_side_is_a_one_sample_test():
    scores = array(410, 480, 455)
    expected = scipy.stats.ttest_1samp(scores, 500).pvalue
    assert stats.welch(array(500, 500, 500), scores).p == pytest.approx(expected)


def test_ties_do_not_make_the_rank_test_asymptotic():
    assert stats.mann_whitney(array(200, 200, 200), array(500, 500, 500)).p == pytest.approx(0.1)


@pytest.mark.parametrize("sizes", [[(4, 6)], [(5, 2)], [(3, 3), (2, 4)], [(3, 2), (1, 3), (2, 2)]])
def test_the_rank_test_matches_trying_every_exchange(sizes):
    def improvement(baseline, scores):
        return np.mean(np.sign(scores[:, None] - baseline)) / 2 + 0.5

    def exchanges(baseline, scores):
        both = np.r_[baseline, scores]
        for chosen in map(list, itertools.combinations(range(len(both)), len(scores))):
            yield improvement(np.delete(both, chosen), both[chosen])

    rng = np.random.default_rng(0)
    strata = [(rng.integers(0, 4, n) * 1.0, rng.integers(1, 5, m) * 1.0) for n, m in sizes]
    observed = np.mean([improvement(*each) for each in strata])
    null = np.mean(list(itertools.product(*(exchanges(*each) for each in strata))), axis=1)
    tail = min(np.mean(null >= observed - 1e-9), np.mean(null <= observed + 1e-9))
    assert rank_test.rank_test(strata) == pytest.approx((observed, min(1, 2 * tail)))


def test_the_rank_test_of_large_samples_matches_scipy():
    a, b = np.random.default_rng(0).integers(0, 9, (2, 80)) * 1.0
    assert stats.mann_whitney(a, b) == pytest.approx(tuple(scipy.stats.mannwhitneyu(a, b)))


def test_equivalence_is_the_weaker_of_two_one_sided_tests():
    a, b = array(1, 2, 4, 5), array(2, 3, 7)
    expected = scipy.stats.ttest_ind(a + 6, b, equal_var=False, alternative="greater").pvalue
    assert stats.equivalence_p(a, b, 6) == stats.equivalence_p(b, a, 6) == pytest.approx(expected)
    assert stats.equivalence_p(a, b, 0.5) > 0.5


@pytest.mark.parametrize(("looks", "level"), [(2, 0.0294), (5, 0.0158), (10, 0.0106)])
def test_the_level_at_each_look_matches_pococks_table(looks, level):
    counts = tuple(range(5, 5 * looks + 1, 5))
    assert level_at_each_look(0.05, counts) == pytest.approx(level, abs=1e-4)
