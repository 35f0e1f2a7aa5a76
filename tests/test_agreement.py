"""A keyword or a field means the same wherever it appears."""

import numpy as np
import pytest

import mcstats as mc
from tests.support import exponential


def doubled(rng):
    return 2 * rng.exponential()


def scaled(rng, scale):
    return scale * rng.exponential()


def pair(rng):
    return {"u": (u := rng.random()), "y": np.exp(u)}


@pytest.mark.parametrize(
    "ask",
    [
        lambda **what: mc.compare({"a": exponential, "b": doubled}, n=2000, seed=1, **what).value,
        lambda **what: mc.decide(exponential, threshold=1.5, seed=1, **what).value,
        lambda **what: mc.replicate_study(exponential, [50], 5, seed=1, **what).means,
    ],
    ids=["compare", "decide", "replicate_study"],
)
def test_a_quantile_may_be_given_by_its_level(ask):
    assert ask(quantile=0.9) == ask(statistics="90%") != ask()


def test_controls_bring_a_verdict_sooner():
    asked = {"threshold": 1.7, "target": "y", "seed": 1}
    plain, controlled = mc.decide(pair, **asked), mc.decide(pair, controls={"u": 0.5}, **asked)
    assert plain.verdict == controlled.verdict == "above"
    assert controlled.n < plain.n / 5


def test_every_result_has_its_table():
    for found in (mc.estimate(pair, n=100, seed=1), mc.bootstrap([1, 2, 4], seed=1)):
        assert found.table.equals(found.to_frame())
        assert found.table["value"][0] == found.value


@pytest.mark.parametrize(
    "ask",
    [
        lambda **when: mc.estimate(exponential, seed=1, **when),
        lambda **when: mc.sweep(scaled, {"scale": [0.1, 1]}, seed=1, **when),
        lambda **when: mc.method_study(
            doubled, {"itself": lambda x: (x, x)}, truth=2, seed=1, **when
        ),
    ],
    ids=["estimate", "sweep", "method_study"],
)
def test_converged_says_whether_the_run_did_what_was_asked(ask):
    assert ask(tol=0.3).converged
    assert not ask(tol=0.02, max_n=1100).converged
    assert ask(n=100).converged
