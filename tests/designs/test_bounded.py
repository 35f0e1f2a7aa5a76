import numpy as np
import pytest

import mcstats as mc
from tests.support import assert_rate_at_least, covers, craps


def coin(chance):
    return mc.vectorized(lambda rng, size: rng.random(size) < chance)


@pytest.mark.parametrize("chance", [0.5, 0.01])
def test_the_interval_holds_at_every_look_at_once(chance):
    def always_covers(seed):
        keywords = {"bounds": (0, 1), "tol": 0.05, "confidence_level": 0.8, "seed": seed}
        return all(covers(look, chance) for look in mc.iter_estimates(coin(chance), **keywords))

    assert_rate_at_least(sum(map(always_covers, range(150))), 150, 0.8)


def test_a_guarantee_costs_little_more_than_an_oracle():
    beta = mc.vectorized(lambda rng, size: rng.beta(10, 30, size))
    assert mc.calibrate(beta, 0.25, 40, bounds=(0, 1), tol=0.01, seed=1).cost < 3.2


def test_bounds_let_a_constant_converge_and_allow_for_what_it_missed():
    result = mc.estimate(lambda rng: 0.0, bounds=(0, 1000), tol=1, seed=1)
    assert (result.converged, result.warnings, result.low) == (True, [], 0)
    assert 1000 * np.log(40) / result.n < result.high <= 2


def test_a_draw_outside_the_bounds_is_an_error_that_names_it():
    draws = mc.sample(lambda rng: rng.exponential(), 5000, seed=1)["value"]
    with pytest.raises(mc.SamplerError, match=f"on draw {(draws > 5).argmax() + 1},.*outside"):
        mc.estimate(lambda rng: rng.exponential(), bounds=(0, 5), tol=0.001, seed=1)


def test_bounds_are_on_the_targets_alone():
    result = mc.estimate(mc.Game(None, craps), target="win", bounds=(0, 1), rtol=0.05, seed=1)
    assert ("betting" in result.method, "betting" in result["steps"].method) == (True, False)


def test_a_guarantee_out_of_reach_is_given_up_early():
    result = mc.estimate(coin(0.5), bounds=(0, 1), tol=1e-9, seed=1)
    assert (result.stop_reason, result.n < 2000, result.n_needed > 1e18) == ("max_n", True, True)
