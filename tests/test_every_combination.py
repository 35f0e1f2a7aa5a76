"""Every function, on every kind of sampler, with every option: it works, or says why it cannot."""

import itertools
import math

import numpy as np
import pytest

import mcstats as mc
from tests.support import FALSE_ALARM

#: That of each interval, so that no cell of the table should miss.
LEVEL = 1 - FALSE_ALARM / 1000


def many(form, u, shift):
    """A draw for each row of two uniform numbers. The mean of "y" is 1 + `shift`."""
    y = (u[:, 0] + u[:, 1] ** 2 * 1.5) * (1 + shift)
    if form == "curve":
        return {"y": np.outer(y, [1, 0.5, 0.25, 0.125])}
    if form == "text":
        return {"y": np.where(u[:, 0] < 0.3 + shift, "win", "lose").tolist()}
    if form == "observations":
        return {"y": [mc.Observations([x] * (1 + i % 3)) for i, x in enumerate(y)]}
    if form == "weighted":  # under these weights, u[:, 0] has the density 2 u
        return {"y": u[:, 0] ** 2 * 2 * (1 + shift), "w": u[:, 0]}
    if form == "gaps":
        y = np.where(u[:, 0] * 1000 % 1 < 0.2, np.nan, y)
    return {"y": y, "u": (u[:, 0] + 0.3) % 1}


def one(form, rng, shift):
    return {name: x[0] for name, x in many(form, rng.random((1, 2)), shift).items()}


def integrand(points):
    return lambda form, shift: mc.Integrand(lambda u: many(form, u, shift), 2, points)


def chain(form, shift):
    return mc.Chain(lambda rng: 0, lambda rng, _, n: (0, many(form, rng.random((n, 2)), shift)))


SAMPLERS = {
    "function": lambda form, shift: lambda rng: one(form, rng, shift),
    "vectorised": lambda form, shift: mc.vectorized(
        lambda rng, n: many(form, rng.random((n, 2)), shift)
    ),
    "seeded": lambda form, shift: mc.seeded(
        lambda seed: one(form, np.random.default_rng(seed), shift)
    ),
    "antithetic": integrand("antithetic"),
    "sobol": integrand("sobol"),
    "chain": chain,
}

SPREAD = math.sqrt(1 / 12 + 0.2)
#: The form of the draws, the keywords, the true value, and how fast that grows with the shift.
OPTIONS = {
    "mean": ("numbers", {"target": "y"}, 1, 1),
    "std": ("numbers", {"statistics": {"y": "std"}}, SPREAD, SPREAD),
    "quantile": ("numbers", {"statistics": {"u": "80%"}}, 0.8, 0),
    "probability": ("numbers", {"statistics": {"u": "< 0.3"}}, 0.3, 0),
    "ratios": ("numbers", {"ratios": {"r": ("y", "u")}}, 2, 2),
    "derived": ("numbers", {"derived": {"d": lambda s: s["y"] / s["u"] ** 2}}, 4, 4),
    "controls": ("numbers", {"controls": {"u": 0.5}}, 1, 1),
    "bounds": ("numbers", {"bounds": (0, 4), "target": "y"}, 1, 1),
    "chains": ("numbers", {"chains": 3, "target": "y"}, 1, 1),
    "missing": ("gaps", {"missing": "omit", "target": "y"}, 1, 1),
    "observations": ("observations", {}, 1, 1),
    "text": ("text", {"target": "y win"}, 0.3, 1),
    "curve": ("curve", {}, 1, 1),
    "curve's event": ("curve", {"statistics": "> 9"}, 0, 0),
    "curve's std": ("curve", {"statistics": "std"}, SPREAD, SPREAD),
    "joined": ("numbers", {"derived": {"d": lambda s: s["u", "P80"] + s["y"]}}, 1.8, 1),
    "weights": ("weighted", {"weights": "w"}, 1, 1),
    "weighted quantile": ("weighted", {"weights": "w", "quantile": 0.5}, 1, 1),
}
SHIFT = 0.25


def estimate(make, **keywords):
    return mc.estimate(make(0), **keywords), 0


def decide(make, **keywords):
    return mc.decide(make(0), threshold=0.5, **keywords), 0


def sweep(make, **keywords):
    [point] = mc.sweep(lambda shift: make(shift), {"shift": [SHIFT]}, **keywords)
    if point.failure:
        raise ValueError(point.failure)
    return point.result, SHIFT


def compare(make, **keywords):
    return mc.compare({"a": make(0), "b": make(SHIFT)}, **keywords), None


def select_best(make, n, **keywords):
    options = {"a": make(0), "b": make(SHIFT)}
    limits = {"min_n": n // 2, "max_n": 2 * n}
    return mc.select_best(options, best="max", indifference=0.1, **limits, **keywords)["b"], SHIFT


FUNCTIONS = {x.__name__: x for x in (estimate, decide, sweep, compare, select_best)}
#: The keywords that it does not take, as its guarantee is of another kind.
NOT_OF_CHOICES = ("controls", "bounds", "chains", "weights", "weighted quantile")


def refusal(function, sampler, option):
    """Words from the reason for refusing this cell, or None if it must work."""
    is_dependent = sampler in ("antithetic", "sobol", "chain")
    if function == "select_best" and is_dependent:
        return "needs independent draws"
    if option == "chains" and sampler != "chain":
        return "is for an mc.Chain"
    if option == "bounds" and is_dependent:
        return "needs independent draws"
    if option == "controls" and sampler in ("sobol", "chain"):
        return "needs independent draws"
    if option == "text" and sampler == "chain" and function != "compare":
        return "need independent draws"
    if option == "curve's std" and is_dependent:
        return "needs independent draws"
    if function == "select_best" and (option in ("quantile", "joined") or "curve" in option):
        return "only those can be ranked"
    if function == "decide" and "curve" in option:
        return "is a curve"
    return None


CELLS = [
    (function, sampler, option)
    for function, sampler, option in itertools.product(FUNCTIONS, SAMPLERS, OPTIONS)
    if not (function == "select_best" and option in NOT_OF_CHOICES)
    if not (sampler == "chain" and "curve" in option)  # its vector is an output for each element
]


@pytest.mark.parametrize(("function", "sampler", "option"), CELLS)
def test_it_covers_the_truth_or_is_refused_with_a_reason(function, sampler, option):
    form, keywords, truth, slope = OPTIONS[option]

    n = 8192 if sampler == "chain" else 512  # a short chain has few degrees of freedom

    def run():
        def make(shift):
            return SAMPLERS[sampler](form, shift)

        return FUNCTIONS[function](make, n=n, confidence_level=LEVEL, seed=1, **keywords)

    if words := refusal(function, sampler, option):
        with pytest.raises(ValueError, match=words):
            run()
        return
    found, shift = run()
    truth = slope * SHIFT if shift is None else truth + slope * shift
    value, low, high = (np.ravel(x)[0] for x in (found.value, found.low, found.high))
    assert low - 1e-12 <= truth <= high + 1e-12
    # An interval may be unbounded only for a difference that never varied, which is then exact.
    assert high - low < max(2 * truth, 1) or value == pytest.approx(truth, abs=1e-12)


def growth(rng, rate=1):
    u = rng.random()
    return {"y": np.exp(rate * u), "u": u}


def test_a_doubted_control_casts_doubt_on_what_it_corrects():
    mean = mc.estimate(growth, n=1024, seed=1)["u"]
    asked = {"controls": {"u": mean.value + 5 * mean.standard_error}, "n": 1024, "seed": 1}
    rivals = {"a": growth, "b": lambda rng: growth(rng, 2)}
    for found in (mc.estimate(growth, **asked), mc.compare(rivals, **asked)):
        assert (found.converged, "control_mismatch" in found.warning_codes) == (False, True)


def test_a_comparison_of_stuck_chains_is_not_converged():
    def stuck(spread):
        return mc.Chain(
            lambda rng: 5.0 * rng.integers(4), lambda rng, x, n: (x, rng.normal(x, spread, n))
        )

    found = mc.compare({"a": stuck(1), "b": stuck(1.2)}, tol=0.02, seed=1)
    assert found.headline().startswith("Not converged: the chains disagree")


def test_a_median_that_every_antithetic_pair_straddles_is_found():
    model = mc.Integrand(lambda u: -np.log(u), 1, "antithetic")
    found = mc.estimate(model, statistics="median", tol=0.005, max_n=10**5, seed=1)
    assert (found.converged, found.low < np.log(2) < found.high) == (True, True)


def test_rounding_in_a_constant_difference_is_not_taken_for_correlation():
    rivals = {"a": lambda rng: rng.normal(), "b": lambda rng: rng.normal() + 0.3}
    assert "correlated" not in mc.compare(rivals, tol=0.01, seed=1).warning_codes
