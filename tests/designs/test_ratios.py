import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcstats as mc
from mcstats.summaries.regressions import Regressions
from tests.support import (
    assert_near,
    assert_rate_at_least,
    covers,
    craps,
    never_called,
    queue,
    warned,
)

PER_CUSTOMER = {"each": ("cost", "customers")}


@mc.vectorized
def day(rng, size):
    customers = rng.poisson(4, size)
    return {"cost": rng.gamma(customers**2), "customers": customers}  # 20 over 4


def test_a_ratio_is_of_totals_with_the_delta_methods_error():
    result, days = (
        mc.estimate(day, n=5000, ratios=PER_CUSTOMER, seed=1),
        mc.sample(day, 5000, seed=1),
    )
    ratio = days["cost"].sum() / days["customers"].sum()
    error = (days["cost"] - ratio * days["customers"]).sem() / days["customers"].mean()
    assert (result.value, result.standard_error) == pytest.approx((ratio, error), rel=1e-10)
    assert (result.targets, list(result)) == (["each"], ["each", "cost", "customers"])


def test_a_ratios_interval_covers_after_sequential_stopping():
    runs = (mc.estimate(day, rtol=0.02, ratios=PER_CUSTOMER, seed=seed) for seed in range(100))
    assert_rate_at_least(sum(covers(run, 5) for run in runs), 100, 0.95)


def test_games_and_chains_take_ratios_too():
    wins = {"wins per roll": ("win", "steps")}
    assert_near(mc.estimate(mc.Game(None, craps), tol=0.002, ratios=wins, seed=1), 244 / 1671)

    def advance(rng, wait, size):
        wait, waits = queue(0.5).advance(rng, wait, size)
        return wait, {"wait": waits, "waited": waits > 0}

    chain, ratios = mc.Chain(lambda rng: 0.0, advance), {"if any": ("wait", "waited")}
    assert_near(mc.estimate(chain, rtol=0.02, ratios=ratios, seed=1), 2)


def test_a_ratio_that_has_never_varied_is_not_converged():
    @mc.vectorized
    def lossless(rng, size):
        return {"cost": (arrived := rng.poisson(30, size)) * 0.1, "customers": arrived}

    result = mc.estimate(lossless, tol=0.1, ratios=PER_CUSTOMER, max_n=5000, seed=1)
    assert not result.converged
    assert warned(result, "never varied")


@pytest.mark.parametrize("spread", [0, 1])
def test_dividing_by_nothing_is_never_converged(spread):
    @mc.vectorized
    def model(rng, size):
        return {"cost": rng.random(size), "customers": spread * rng.normal(size=size)}

    result = mc.estimate(model, tol=1e9, ratios=PER_CUSTOMER, max_n=5000, seed=1)
    assert not result.converged
    assert warned(result, "divides by")


def test_bad_ratios_are_refused_by_name():
    with pytest.raises(ValueError, match=r"name: \(numerator, denominator"):
        mc.estimate(never_called, n=10, ratios={"a": "b"})
    with pytest.raises(ValueError, match=r"needs 'price'.*'cost', 'customers'"):
        mc.estimate(day, n=10, ratios={"a": ("price", "cost")})
    with pytest.raises(ValueError, match="has the name of an output"):
        mc.estimate(day, n=10, ratios={"cost": ("cost", "customers")})


@given(
    cuts=st.sets(st.integers(1, 199), max_size=12),
    size=st.sampled_from([1e-100, 1.0, 1e100]),
    noise=st.sampled_from([1e-7, 1.0]),
)
def test_joint_moments_survive_any_split_scale_and_closeness_of_fit(cuts, size, noise):
    rng = np.random.default_rng(len(cuts))
    x, error = rng.exponential(size=(2, 200))
    y = (3 * x + noise * error) * size
    parts = zip(np.split(x, sorted(cuts)), np.split(y, sorted(cuts)), strict=True)
    joint, *others = (Regressions.of({"r": list(part)}) for part in parts)
    for other in others:
        joint = joint.merge(other)
    spread, skewness, kurtosis = joint.spread("r", [-3 * size, 1])
    error -= error.mean()
    assert spread / size == pytest.approx(noise * np.sqrt(np.sum(error**2)), rel=1e-6)
    assert skewness == pytest.approx(np.mean(error**3) / np.mean(error**2) ** 1.5, rel=1e-5)
    assert kurtosis == pytest.approx(np.mean(error**4) / np.mean(error**2) ** 2, rel=1e-5)
