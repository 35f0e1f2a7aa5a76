"""Rare events, heavy tails, constants, and extremes of size."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mcstats as mc
from tests.support import (
    assert_rate_at_least,
    assert_rate_at_most,
    exponential,
    normal,
    noted,
    warned,
)


def event(chance):
    return mc.vectorized(lambda rng, size: rng.random(size) < chance)


def count(share, found):
    return round(share * found.repeats), found.repeats


def test_a_rare_event_is_followed_until_it_has_been_seen_often_enough():
    result = mc.estimate(event(1e-4), rtol=0.1, seed=1)
    assert (result.converged, result.value * result.n > 350) == (True, True)


def test_an_event_never_seen_gets_its_upper_bound_at_the_cap():
    result = mc.estimate(event(0), rtol=0.1, max_n=10_000, seed=1)
    assert (result.stop_reason, result.low) == ("max_n", 0)
    assert result.high == pytest.approx(1 - 0.025 ** (1 / 10_000))
    assert warned(result, "at most 0.000369")


def test_zeros_are_no_event_until_there_has_been_a_one():
    zeros = mc.estimate(mc.vectorized(lambda rng, size: np.zeros(size)), tol=0.1, seed=1)
    assert (zeros.stop_reason, 10**6 <= zeros.n < 1.1e6) == ("constant", True)
    assert warned(zeros, "have been missed")
    ones = mc.estimate(
        mc.vectorized(lambda rng, size: 1.0 * (rng.random(size) < 0.01)), n=500, seed=1
    )
    assert ones.method == "Clopper–Pearson"


def test_a_rare_payout_is_covered_and_the_long_run_explained():
    @mc.vectorized
    def payout(rng, size):
        return np.where(rng.random(size) < 1e-3, rng.exponential(1000, size), 0)

    found = mc.calibrate(payout, 1, 40, tol=0.88, seed=1)
    assert_rate_at_least(*count(found.coverage, found), 0.94)
    # Most runs pass through a narrow interval, before they have seen a large payout.
    runs = [mc.estimate(payout, tol=0.88, seed=seed) for seed in range(10)]
    assert sum(noted(x, "looked narrow enough") for x in runs) >= 4


@pytest.mark.parametrize(
    "draw",
    [lambda rng, size: rng.pareto(1.5, size), lambda rng, size: rng.standard_cauchy(size)],
)
def test_an_infinite_variance_is_hardly_ever_trusted(draw):
    found = mc.calibrate(mc.vectorized(draw), 0, 60, tol=5, max_n=50_000, seed=1)
    assert_rate_at_most(*count(found.share_trusted, found), 0.01)


def test_light_tails_are_hardly_ever_warned_about():
    found = mc.calibrate(exponential, 1, 200, tol=0.0196, seed=1)
    assert_rate_at_most(*count(found.share_warned, found), 0.01)
    assert_rate_at_least(*count(found.coverage, found), 0.95)
    assert 1 < found.cost < 1.2


def test_a_low_min_n_gets_a_note_and_does_not_hold():
    result = mc.estimate(lambda rng: rng.exponential(), tol=5, min_n=10, seed=1)
    assert (result.n, result.converged, noted(result, "3 in 10")) == (10, True, True)


def test_an_rtol_that_looks_like_a_percentage_is_remarked_on():
    assert "5% is 0.05" in mc.estimate(exponential, rtol=5, seed=1).notes[0]


def test_rtol_alone_on_a_zero_mean_asks_for_tol():
    assert warned(mc.estimate(normal, rtol=0.1, max_n=20_000, seed=1), "absolute tol is needed")
    symmetric = mc.vectorized(lambda rng, size: np.resize([1.5, -1.5], size) * rng.random())
    uncapped = mc.estimate(symmetric, rtol=0.1, seed=1)
    assert (uncapped.stop_reason, warned(uncapped, "absolute tol is needed")) == ("zero", True)


def pair(shift, scale):
    @mc.vectorized
    def draw(rng, size):
        u = rng.random(size)
        return {"x": (np.exp(u) + shift) * scale, "u": (u + shift) * scale}

    return draw


@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**32),
    move=st.sampled_from([(1e9, 1), (0, 1e-100), (0, 1e100), (-1e9, 1e100)]),
    method=st.sampled_from(["mean", "quantile", "bounds", "controls", "chain"]),
)
def test_shifting_and_scaling_change_nothing_that_matters(seed, move, method):
    def run(shift, scale):
        more = {
            "quantile": {"quantile": 0.3},
            "bounds": {"bounds": (shift * scale, (shift + 3) * scale)},
            "controls": {"controls": {"u": (0.5 + shift) * scale}},
        }.get(method, {})
        sampler = draw = pair(shift, scale)
        if method == "chain":
            sampler = mc.Chain(lambda rng: 0, lambda rng, state, size: (0, draw(rng, size)))
        found = mc.estimate(sampler, tol=0.025 * scale, target="x", seed=seed, **more)
        return found.n, found.value / scale - shift, found.half_width / scale, len(found.warnings)

    assert run(*move) == pytest.approx(run(0, 1), abs=1e-5)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_large_integers_do_not_wrap(dtype):
    top = np.iinfo(dtype).max
    large = mc.vectorized(lambda rng, size: rng.integers(top // 2, top, size, dtype))
    assert mc.estimate(large, rtol=0.01, seed=1).value == pytest.approx(0.75 * top, rel=0.03)
    opposite = mc.vectorized(lambda rng, size: np.full(size, -np.iinfo(np.int64).max))
    assert mc.compare({"a": opposite, "b": large}, n=100, seed=1).value > 2**63
