import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rlx.errors import RlxError
from rlx.policy_gradient import fragments
from rlx.policy_gradient.fragments import KERNELS, evaluate_policy_distribution

SAMPLE = np.array([-1.0, 0.5, 0.7, 3.0])
POINTS = np.linspace(-6, 8, 57)


def test_the_gaussian_density_is_scipys():
    reference = stats.gaussian_kde(SAMPLE)
    ours = fragments.density(SAMPLE, POINTS, float(np.sqrt(reference.covariance[0, 0])), "gaussian")
    np.testing.assert_allclose(ours, reference(POINTS))


@pytest.mark.parametrize(
    ("kernel", "shape"), [("laplace", stats.laplace()), ("polynomial", stats.rdist(4))]
)
def test_the_other_densities_are_mixtures_of_scipys(kernel, shape):
    scale = 0.8 / shape.std()
    mixture = np.mean([shape.pdf((POINTS - centre) / scale) / scale for centre in SAMPLE], axis=0)
    np.testing.assert_allclose(fragments.density(SAMPLE, POINTS, 0.8, kernel), mixture, atol=1e-12)


def test_entropy_and_divergence_worked_by_hand():
    p, q = np.array([0.5, 0.25, 0.25]), np.array([0.125, 0.125, 0.75])
    assert fragments.entropy(p) == pytest.approx(1.5 * np.log(2))
    assert fragments.divergence(p, q) == pytest.approx(0.591781, abs=1e-6)


def test_large_normal_fragments_give_the_known_figures():
    normal = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    (shift,) = evaluate_policy_distribution([*normal, *(2 * normal + 1)], 2000)
    assert shift.xi == pytest.approx(-np.log(2), abs=0.02)
    assert shift.divergence == pytest.approx(0.443, abs=0.02)  # KL(N(0, 1) ‖ N(1, 4))


@pytest.mark.parametrize("kernel", KERNELS)
def test_it_finds_the_one_change_in_a_series(kernel):
    block = [1, 2, 3, 4, 5]
    series = block * 2 + [x + 50 for x in block] * 2 + [0]
    changes = [c.changed for c in evaluate_policy_distribution(series, 5, kernel=kernel)]
    assert changes == [False, True, False]


@given(st.lists(st.floats(-1e9, 1e9), min_size=6, max_size=6), st.sampled_from(list(KERNELS)))
def test_any_returns_give_positive_entropies_and_a_finite_divergence(returns, kernel):
    (shift,) = evaluate_policy_distribution(returns, 3, kernel=kernel)
    assert 0.5 < min(shift.earlier_entropy, shift.later_entropy) <= np.log(256)
    assert 0 <= shift.divergence < 30


def test_bad_input_is_named():
    with pytest.raises(RlxError, match="finite"):
        evaluate_policy_distribution([1, np.nan])
    with pytest.raises(RlxError, match="Did you mean 'laplace'"):
        evaluate_policy_distribution([1, 2, 3, 4], 2, kernel="laplce")
