import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mcstats as mc
from tests.support import assert_rate_at_least, exponential, warned

METHODS = [
    mc.describe,
    mc.ecdf,
    mc.bootstrap,
    lambda data: mc.goodness_of_fit(data, "normal"),
    mc.rank_fits,
    lambda data: mc.two_sample_test(data, [1, 2, 3]),
]


@pytest.mark.parametrize("whole", [True, False])
def test_the_figures_are_numpy_s_and_scipy_s(whole):
    x = np.random.default_rng(1).gamma(2, 5, 501)
    x = x.round() if whole else x
    found = mc.describe(pd.Series(x))
    expected = x.mean(), x.std(ddof=1), stats.skew(x), stats.kurtosis(x, fisher=False), x.max()
    figures = found.mean, found.std, found.skewness, found.kurtosis, found.maximum
    assert figures == pytest.approx(expected)
    assert found.quantiles == pytest.approx({q: np.quantile(x, q) for q in found.quantiles})
    assert found.mode == (stats.mode(x).mode if whole else None)


def test_a_result_of_whole_numbers_is_described_in_full():
    game = mc.get_sampler("dicecoin")
    from_counts = mc.describe(mc.estimate(game, n=150_000, seed=1))
    assert from_counts == mc.describe(mc.sample(game, 150_000, seed=1))


def test_a_result_of_other_numbers_says_which_draws_are_described():
    found = mc.describe(mc.estimate(exponential, n=150_000, seed=1))
    assert found.n == 100_000
    assert "the first 100,000 of 150,000" in found.notes[0]


@pytest.mark.parametrize("law", [stats.norm(), stats.poisson(3)])
def test_the_band_holds_the_whole_curve(law):
    rng, held = np.random.default_rng(1), 0
    for _ in range(500):
        found = mc.ecdf(law.rvs(200, random_state=rng))
        x = np.concatenate([found.x, found.x - 1e-9])
        held += np.abs(found(x) - law.cdf(x)).max() <= found.half_width
    assert_rate_at_least(held, 500, 0.95)
    assert found.half_width < 1.02 * stats.kstwo.isf(0.05, 200)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        ([1, math.nan, 3], "NaN or infinity in 1 of its 3 places, first at index 1"),
        ([1, None, 3], "NaN"),
        (pd.Series([1, None, 3], dtype="Int64"), "NaN"),
        ([1, 2, "3"], "'3' at index 2"),
        ("123", "list or array"),
        (np.ones((3, 3, 3)), "shape"),
    ],
)
def test_bad_data_get_a_clear_error(method, data, message):
    with pytest.raises(ValueError, match=message):
        method(data)


def test_constant_data_and_one_value_get_a_warned_answer():
    assert warned(mc.describe([2, 2, 2]), "the same")
    assert warned(mc.describe([2]), "only one value")
    assert warned(mc.ecdf([2]), "only one")
    assert "nan" not in str(mc.describe([2]))
