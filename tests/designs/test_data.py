"""Data that are not quite what a method takes them for."""

from decimal import Decimal
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mcstats as mc
from tests.support import autoregression, exponential, queue, warned

QUICK = {"n_resamples": 299, "seed": 1}
METHODS = {
    "ecdf": mc.ecdf,
    "bootstrap": partial(mc.bootstrap, method="percentile", **QUICK),
    "two samples": lambda data: mc.two_sample_test(np.linspace(0, 1, 50), data, **QUICK),
    "fit": lambda data: mc.goodness_of_fit(data, "normal", **QUICK),
    "ranking": lambda data: mc.rank_fits(data, ["normal"], **QUICK),
}


def slowly_drifting(rng, level, size):
    """Neighbours are hardly correlated, but the series remembers for long."""
    level, levels = autoregression(0.999).advance(rng, level, size)
    return level, 0.1 * levels + rng.normal(size=size)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "data",
    [
        lambda: mc.estimate(queue(0.8), n=2000, seed=1),
        lambda: mc.estimate(mc.Chain(lambda rng: 0.0, slowly_drifting), n=2000, seed=1)["value"],
        lambda: mc.sample(queue(0.8), 2000, seed=1),
        lambda: mc.analyze(mc.sample(queue(0.8), 2000, seed=1).round()),
    ],
    ids=["chain", "weak chain", "its draws", "counted draws"],
)
def test_correlated_draws_are_not_taken_as_independent_in_silence(method, data):
    assert warned(METHODS[method](data()), "correlated")


@pytest.mark.parametrize("method", METHODS)
def test_nor_are_sobol_points(method):
    result = mc.estimate(mc.Integrand(np.exp, 1, "sobol"), n=1024, seed=1)
    assert warned(METHODS[method](result), "Sobol")


@pytest.mark.parametrize("method", METHODS)
def test_independent_draws_are_not_warned_about(method):
    result = mc.estimate(exponential, n=2000, seed=1)
    assert METHODS[method](result).warnings == []
    if method != "bootstrap":
        assert METHODS[method](np.sort(result["value"].draws.values)).warnings == []


@pytest.mark.parametrize("clock", [10, 1e6])
def test_samples_that_differ_only_by_rounding_are_warned_about(clock):
    rng = np.random.default_rng(1)
    lengths, start = np.repeat([0.1, 0.2, 0.3], 40), clock * rng.random(120)
    found = mc.two_sample_test(rng.permutation(lengths), (start + lengths) - start, **QUICK)
    assert warned(found, "differ only by rounding")
    assert warned(found, "would be 0.000")


@pytest.mark.parametrize("centre", [0, 1e9])
@pytest.mark.parametrize("shift", [0, 1])
def test_samples_that_really_differ_are_not(centre, shift):
    a, b = centre + np.random.default_rng(1).normal(size=(2, 5000))
    assert mc.two_sample_test(a, b + shift, n_resamples=9, seed=1).warnings == []


def test_numbers_held_as_objects_are_read_and_the_rest_named():
    frame = pd.DataFrame(
        {
            "cost": [Decimal("1.5"), Decimal("2.5")],
            "plain": [1.0, 2.0],
            "mixed": pd.Series([1, Fraction(1, 2)], dtype=object),
            "typed in": ["1.5", "n/a"],
            "gap": [Decimal(1), None],
            "name": ["a", "b"],
        }
    )
    found = mc.analyze(frame)
    assert {k: found[k].value for k in found} == {"plain": 1.5, "cost": 2.0, "mixed": 0.75}
    assert found.notes == [
        "Left out, as they do not have a numeric type: the columns 'typed in', 'gap'."
    ]
    assert mc.describe(frame[["cost", "name"]]).mean == 2
    assert "'cost'" in mc.describe(frame[["cost", "plain"]]).notes[0]


def test_the_ecdf_of_nan_is_nan():
    curve = mc.ecdf([1, 2, 2, 5])
    assert np.isnan(curve(np.nan))
    assert curve([np.nan, 2, np.inf, -np.inf]) == pytest.approx([np.nan, 0.75, 1, 0], nan_ok=True)


def test_the_lognormal_fit_is_scipys_maximum_likelihood():
    x = np.random.default_rng(1).lognormal(1, 0.5, 12)
    s, _, scale = stats.lognorm.fit(x, floc=0)
    found = mc.goodness_of_fit(x, "lognormal", **QUICK)
    assert found.params == pytest.approx({"s": s, "scale": scale}, rel=1e-9)


def test_a_level_is_found_whatever_its_rounding():
    levels, x = np.linspace(0, 1, 11)[1:-1], np.arange(100.0)
    assert 0.6 not in levels
    found = mc.analyze({"x": x, "y": -x}, quantile=levels)
    assert (found[0.6].value, found["y", 0.6].value) == pytest.approx((59.4, -39.6))
    assert 0.61 not in found
    assert mc.describe(x, quantiles=levels).quantiles[0.6] == pytest.approx(59.4)
    with pytest.raises(KeyError):
        mc.describe(x).quantiles[0.6]


def test_a_column_of_integers_beyond_the_floats_is_left_out_with_a_note():
    frame = pd.DataFrame({"x": [1.0, 2, 4], "key": pd.Series([1, 2, 10**400], dtype=object)})
    result = mc.analyze(frame)
    assert list(result.outputs) == ["x"]
    assert any("Left out" in note and "'key'" in note for note in result.notes)
