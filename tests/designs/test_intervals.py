"""An interval's ends are right, or are not offered."""

import math

import numpy as np
import pytest
from scipy import special

import mcstats as mc
from mcstats.statistics import intervals
from tests.support import warned


def test_counts_that_scipy_inverts_wrongly():
    found = mc.analyze(np.arange(10_089) < 999)
    assert (found.low, found.high) == pytest.approx((0.0932572, 0.1050128), abs=1e-7)
    low, _ = intervals.clopper_pearson(1000, 250_000_000, 0.95)
    assert low == pytest.approx(3.7558925e-6, rel=1e-7)


@pytest.mark.parametrize("level", [0.95, 1 - 1e-7])
@pytest.mark.parametrize(
    "size",
    [
        *(lambda k, more=more: max(k + more, 1) for more in (0, 1, 999, 1000)),
        *(
            lambda k, n=n: n
            for n in (3000, 10_089, 10**5, 10**6, 10**7, 250_000_000, 10**9, 10**10)
        ),
    ],
)
def test_the_binomial_interval_is_a_root_of_betainc_to_seven_digits(size, level):
    k = np.arange(3001)
    n = np.array([size(x) for x in k.tolist()])
    low, high = np.array([intervals.clopper_pearson(*x, level) for x in zip(k, n, strict=True)]).T
    assert (low[0], *high[k == n]) == (0, *[1] * np.sum(k == n))
    tail = (1 - level) / 2
    for ends, a, b, chance in ((low, k, n - k + 1, tail), (high, k + 1, n - k, 1 - tail)):
        inside = (a > 0) & (b > 0)
        below, above = (np.minimum(ends * (1 + by), 1)[inside] for by in (-1e-7, 1e-7))
        assert (special.betainc(a[inside], b[inside], below) <= chance).all()
        assert (special.betainc(a[inside], b[inside], above) >= chance).all()


@pytest.mark.parametrize("ends", [(0.6, 0.4), (math.nan, 0.5), (0.4, math.nan)])
def test_an_inverted_or_nan_interval_never_ends_a_run(monkeypatch, ends):
    monkeypatch.setattr(intervals, "clopper_pearson", lambda *_: ends)
    found = mc.estimate(lambda rng: rng.random() < 0.5, tol=0.2, max_n=3000, seed=1)
    assert (found.n, found.converged, found.low, found.high) == (3000, False, 0, 1)
    assert warned(found, "could not be computed")


def huge(rng, size):
    return 1e15 + rng.normal(size=size)


@pytest.mark.parametrize(
    ("sampler", "more"),
    [
        (mc.vectorized(huge), {}),
        (mc.vectorized(huge), {"quantile": 0.5}),
        (mc.vectorized(huge), {"bounds": (1e15 - 10, 1e15 + 10)}),
        (mc.Chain(lambda rng: 0, lambda rng, _, size: (0, huge(rng, size))), {}),
        (mc.Integrand(lambda u: 1e15 + 9 * u, 1, "sobol"), {}),
    ],
)
def test_a_tolerance_below_the_resolution_of_the_numbers_is_named(sampler, more):
    found = mc.estimate(sampler, tol=0.01, seed=1, **more)
    assert found.stop_reason == "resolution"
    assert warned(found, "below the resolution of numbers of this size, which are 0.125 apart")


def test_rounding_never_closes_an_interval():
    found = mc.analyze(huge(np.random.default_rng(1), 10_000), tol=0.01)
    assert (found.low < 1e15 < found.high, found.converged) == (True, False)
    assert warned(found, "resolution")
    assert mc.estimate(mc.vectorized(huge), tol=0.2, seed=1).converged


@pytest.mark.parametrize(("points", "trials"), [("antithetic", 2048), ("sobol", 4096)])
def test_an_event_that_dependent_points_never_see_gets_a_bound(points, trials):
    event = mc.Integrand(lambda u: {"never": u[:, 0] < 1e-9, "always": u[:, 0] > 1e-9}, 1, points)
    found, bound = mc.estimate(event, n=4096, seed=1), 1 - 0.025 ** (1 / trials)
    assert (found["never"].low, found["never"].high) == pytest.approx((0, bound))
    assert (found["always"].low, found["always"].high) == pytest.approx((1 - bound, 1))
    assert warned(found, "never happened")


@pytest.mark.parametrize("seed", range(5))
def test_a_chains_ratio_waits_for_a_denominator_that_is_clear_of_zero(seed):
    def advance(rng, state, size):
        return state, {"top": rng.normal(1, 1, size), "bottom": rng.normal(0, 1, size)}

    ratios = {"r": ("top", "bottom")}
    found = mc.estimate(
        mc.Chain(lambda rng: 0, advance), tol=1e4, ratios=ratios, max_n=9000, seed=seed
    )
    assert not found.converged
    assert warned(found, "can hardly be told from zero")
