import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mcstats as mc
from mcstats.summaries.windows import Window
from tests.support import assert_rate_at_least, exponential, never_called, queue, warned


@pytest.mark.parametrize("level", [0.001, 0.5, 0.99])
def test_at_a_fixed_n_the_interval_is_scipys(level):
    result = mc.estimate(exponential, n=300_000, quantile=level, seed=1)
    draws = mc.sample(exponential, 300_000, seed=1)["value"]
    assert result.value == pytest.approx(np.quantile(draws, level), rel=1e-12)
    assert (result.low, result.high) == tuple(
        stats.quantile_test(draws, p=level).confidence_interval()
    )
    assert mc.analyze(np.sort(draws), quantile=level).high == result.high


@pytest.mark.parametrize(("level", "tol"), [(0.5, 0.04), (0.99, 0.3)])
def test_a_quantile_covers_after_sequential_stopping(level, tol):
    found = mc.calibrate(exponential, -math.log1p(-level), 120, quantile=level, tol=tol, seed=1)
    assert_rate_at_least(round(120 * found.coverage), 120, 0.94)


def test_several_quantiles_hold_jointly_and_are_found_by_level():
    result = mc.estimate(mc.get_sampler("dicecoin"), quantile=[0.25, 0.75], tol=0.1, seed=1)
    assert (result[0.25].value, result["cycles", 0.75].value, result.joint) == (8, 22, True)
    assert result.headline().startswith("The 0.25 quantile of cycles is 8")


def test_a_step_on_the_level_ends_by_naming_both_values():
    game = mc.get_sampler("dicecoin")
    result = mc.estimate(game, quantile=0.99, tol=0.1, max_n=10**7, seed=1)
    assert (result.stop_reason, result.low, result.high) == ("max_n", 63, 64)
    assert warned(result, "is 63 or 64")


def test_a_quantile_beyond_the_draws_has_no_upper_end():
    result = mc.estimate(exponential, n=50, quantile=0.999, seed=1)
    assert (result.high, warned(result, "too few")) == (math.inf, True)


def test_draws_that_drift_away_are_reported():
    clock = iter(range(10**6))
    result = mc.estimate(lambda rng: next(clock), n=20_000, quantile=0.5)
    assert warned(result, "drifted")


@given(seed=st.integers(0, 99), level=st.floats(0.001, 0.999), ties=st.booleans())
def test_a_window_keeps_the_right_ranks_in_little_memory(seed, level, ties):
    values = np.random.default_rng(seed).normal(size=40_000).round(1 if ties else 15)
    window = Window.around(level)
    for part in np.array_split(values, 30):
        window = window.add(part)
    window, rank = window.narrowed(), math.ceil(level * len(values))
    assert window.ranked(rank) == np.sort(values)[rank - 1]
    assert len(window.inside.values) < 15 * math.sqrt(len(values)) + 210


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"quantile": 1}, "between 0 and 1"),
        ({"quantile": [0.5, math.nan]}, "finite"),
        ({"quantile": []}, "must list"),
        ({"bounds": (1, 0)}, "in that order"),
        ({"bounds": (0, math.inf)}, "finite"),
        ({"bounds": 1}, "a pair"),
        ({"bounds": (0, 1), "quantile": 0.5}, "cannot be combined"),
        ({"controls": {"a": 1}, "quantile": 0.5}, "cannot be combined"),
        ({"controls": {"a": "half"}}, "finite number"),
    ],
)
def test_bad_questions_are_refused_before_any_draw(keywords, words):
    with pytest.raises(ValueError, match=words):
        mc.estimate(never_called, tol=0.1, **keywords)


@pytest.mark.parametrize("keywords", [{"bounds": (0, 1)}, {"controls": {"value": 1}}])
def test_a_chain_has_no_bounds_or_controls(keywords):
    with pytest.raises(ValueError, match="needs independent draws"):
        mc.estimate(queue(0.5), tol=0.1, **keywords)
