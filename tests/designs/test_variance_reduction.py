import math

import numpy as np
import pytest

import mcstats as mc
from tests.support import assert_near, assert_rate_at_least, craps, warned

GROWTH = (5 * math.expm1(0.2)) ** 5


@mc.vectorized
def exp_and_u(rng, size):
    u = rng.random(size)
    return {"y": np.exp(u), "u": u, "square": u * u, "zero": 0 * u}


def growth(u):
    return np.exp(u.mean(axis=1))


def quarter_circle(u):
    return u[:, 0] ** 2 + u[:, 1] ** 2 < 1


def test_controls_give_the_intercept_of_a_regression_with_its_error():
    controls = {"u": 1 / 2, "square": 1 / 3}
    result = mc.estimate(exp_and_u, n=200, controls=controls, seed=1)
    draws = mc.sample(exp_and_u, 200, seed=1)
    x = np.column_stack([np.ones(200), draws[list(controls)] - list(controls.values())])
    fit, (squares,), *_ = np.linalg.lstsq(x, draws["y"])
    error = math.sqrt(squares / 197 * np.linalg.inv(x.T @ x)[0, 0])
    assert (result.value, result.standard_error) == pytest.approx((fit[0], error), rel=1e-8)


def test_a_control_saves_over_forty_times_the_draws():
    result = mc.estimate(exp_and_u, tol=0.001, target="y", controls={"u": 0.5}, seed=1)
    assert_near(result, math.e - 1)
    assert 40 * result.n < (1.96 * result.std / 0.001) ** 2
    assert result.effective_n / result.n == pytest.approx(61.4, rel=0.1)


def test_an_ending_can_be_controlled_by_a_games_length():
    game = mc.Game(None, craps)
    result = mc.estimate(game, tol=0.01, target="win", controls={"steps": 557 / 165}, seed=1)
    assert_near(result, 244 / 495)


@pytest.mark.parametrize(
    ("controls", "words"),
    [
        ({"v": 0.5}, "'v' is not among the outputs 'y', 'u'"),
        ({"zero": 0}, "'zero' was constant"),
        ({"zero": 5}, "'zero' was constant"),
        ({"u": 0.6}, "said to have the mean 0.6"),
        (dict.fromkeys(["y", "u", "square", "zero"], 1), "nothing left"),
    ],
)
def test_a_bad_control_is_refused(controls, words):
    with pytest.raises(ValueError, match=words):
        mc.estimate(exp_and_u, tol=0.001, controls=controls, seed=1)


def test_a_doubtful_control_is_warned_about():
    seen = mc.estimate(exp_and_u, n=1000, target="u", seed=1)
    controls = {"u": seen.value + 5 * seen.standard_error}
    assert warned(mc.estimate(exp_and_u, n=1000, controls=controls, seed=1), "If the stated mean")


@pytest.mark.parametrize("points", ["iid", "antithetic", "sobol"])
def test_n_counts_evaluations_and_no_point_is_on_the_edge(points):
    seen = []
    integrand = mc.Integrand(lambda u: seen.append(u) or growth(u), 5, points)
    result = mc.estimate(integrand, tol=0.004, seed=1)
    u = np.concatenate(seen)
    assert (result.n, result.converged, result.warnings) == (len(u), True, [])
    assert (u * 2**53 % 2 == 1).all()  # each is the middle of a cell
    assert result.value == pytest.approx(growth(u).mean(), rel=1e-12)
    assert (result.effective_n or 0) > 20 * result.n or points == "iid"


@pytest.mark.parametrize(("points", "tol"), [("antithetic", 0.015), ("sobol", 0.003)])
def test_dependent_points_cover_on_a_discontinuous_function(points, tol):
    found = mc.calibrate(mc.Integrand(quarter_circle, 2, points), math.pi / 4, 60, tol=tol, seed=1)
    assert_rate_at_least(round(60 * found.coverage), 60, 0.93)


def test_sobol_points_reach_five_decimals_in_few_evaluations():
    runs = [mc.estimate(mc.Integrand(growth, 5, "sobol"), tol=1e-5, seed=seed) for seed in range(9)]
    assert np.median([run.n for run in runs]) <= 32_768
    assert all(run.n.bit_count() == 1 for run in runs)
    assert_near(runs[0], GROWTH)


def test_each_replicate_is_balanced():
    u = mc.sample(mc.Integrand(lambda u: u[:, 1], 2, "sobol"), 32 * 64, seed=1)["value"]
    assert (np.arange(64) == np.sort(np.floor(64 * u.to_numpy().reshape(64, 32)), axis=0).T).all()


@pytest.mark.parametrize(("points", "n"), [("sobol", 4096), ("antithetic", 5000)])
def test_a_fixed_n_is_cut_to_suit_the_points(points, n):
    result = mc.estimate(mc.Integrand(growth, 5, points), n=5001, seed=1)
    assert (result.n, f"cut to {n:,}" in result.notes[0]) == (n, True)


def test_bad_integrands_are_refused():
    with pytest.raises(ValueError, match="at most 21,201 dimensions"):
        mc.Integrand(growth, 30_000, "sobol")
    with pytest.raises(ValueError, match="iid, antithetic, sobol"):
        mc.Integrand(growth, 5, "halton")
    with pytest.raises(ValueError, match="at least 128"):
        mc.estimate(mc.Integrand(growth, 5, "sobol"), n=100)
