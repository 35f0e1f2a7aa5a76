"""Quantiles, probabilities and spreads of a curve."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mcstats as mc
from mcstats.summaries.curve_windows import CurveWindow
from tests.support import FALSE_ALARM, assert_rate_at_least, assert_resumes

TIMES = np.arange(1, 21)
LEVELS = {"10%": 0.1, "median": 0.5, "90%": 0.9}


@mc.vectorized
def floored(rng, size):
    """A walk that drifts down, cut off at 0: from a sixth to over half of the paths are there."""
    return (1 + rng.normal(-0.1, 1, (size, 20)).cumsum(axis=1)).clip(0)


def quantile(level):
    return stats.norm(1 - 0.1 * TIMES, np.sqrt(TIMES)).ppf(level).clip(0)


def holds(curve, truth):
    return bool(((curve.low <= truth) & (truth <= curve.high)).all())


def test_each_statistic_is_numpys():
    found = mc.estimate(floored, statistics=[*LEVELS, "<= 0", "std", "variance"], n=30_000, seed=1)
    paths = np.stack(mc.sample(floored, 30_000, seed=1)["value"])
    for name, level in LEVELS.items():
        assert found[name].value == pytest.approx(np.quantile(paths, level, axis=0))
    assert found["<= 0"].value == pytest.approx((paths <= 0).mean(axis=0))
    assert found["std"].value == pytest.approx(paths.std(axis=0, ddof=1))
    assert found["variance"].value == pytest.approx(paths.var(axis=0, ddof=1))


def test_the_bands_of_three_quantiles_hold_together_though_many_paths_are_at_zero():
    runs = (mc.estimate(floored, statistics=list(LEVELS), n=400, seed=x) for x in range(150))
    hits = sum(all(holds(x[k], quantile(level)) for k, level in LEVELS.items()) for x in runs)
    assert_rate_at_least(hits, 150, 0.95)


def test_the_band_of_a_skewed_spread_holds():
    model = mc.vectorized(lambda rng, size: rng.exponential(size=(size, 20)))
    runs = (mc.estimate(model, statistics="std", n=300, seed=seed) for seed in range(200))
    assert_rate_at_least(sum(holds(x, 1) for x in runs), 200, 0.95)


def test_a_quantile_that_is_asked_of_every_output_is_the_curves_too():
    def plan(rng):
        path = floored(rng, 1)[0]
        return {"final": path[-1], "wealth": path}

    found = mc.estimate(plan, quantile=0.1, n=2000, seed=1)
    assert found["wealth"].value[-1] == found["final"].value == 0


def test_a_fixed_start_does_not_hold_up_a_spread():
    model = mc.vectorized(lambda rng, size: rng.normal(size=(size, 5)) * np.arange(5))
    found = mc.estimate(model, statistics="std", tol=0.2, seed=1)
    assert (found.converged, found.n) == (True, 8192)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.sampled_from([0.02, 0.5, 0.9]), st.sampled_from([0, 1, 9]))
def test_a_window_keeps_the_ranks_near_its_level_through_ties_and_gaps(seed, level, digits):
    rng, window = np.random.default_rng(seed), CurveWindow.around(level, 4)
    paths = rng.normal(size=(4, 6000)).round(digits).clip([[-9], [-1], [0], [9]])
    paths[1, rng.random(6000) < 0.3] = np.nan
    for block in np.split(
        paths, np.sort(rng.choice(np.arange(1, 6000), 12, replace=False)), axis=1
    ):
        window = window.add(np.sort(block))
    for offset in (-40, 0, 40):
        ranks = np.rint(window.n * level).astype(int) + offset
        assert (
            window.narrowed.ranked(ranks).tolist() == np.sort(paths)[range(4), ranks - 1].tolist()
        )


def test_a_window_grows_as_the_root_of_the_draws():
    rng, window, widths = np.random.default_rng(1), CurveWindow.around(0.5, 2), []
    for _ in range(100):
        window = window.add(np.sort(rng.normal(size=(2, 1000)).clip([[-9], [0.5]])))
        widths.append(window.narrowed.inside[0].shape[1])
    assert widths[99] <= np.sqrt(10) * widths[9]


def test_quantiles_resume(tmp_path):
    assert_resumes(floored, tmp_path / "run", statistics=["median", "<= 0", "std"])


def test_the_difference_of_two_curves_quantiles_covers():
    rivals = {"a": floored, "b": mc.vectorized(lambda rng, size: 2 * floored(rng, size))}
    found = mc.compare(rivals, statistics="90%", n=4000, confidence_level=1 - FALSE_ALARM, seed=1)
    assert holds(found["b"], quantile(0.9))
    assert found.verdicts == {"b": "differs"}


def test_a_curves_table_has_its_range_and_its_last_value():
    found = mc.estimate(lambda rng: {"cash": rng.normal([0, -420, 310, 200])}, n=200, seed=1)
    table = found.table.set_index("name")["value"].round(-1)
    assert table.to_dict() == {"cash (lowest)": -420, "cash (highest)": 310, "cash (last)": 200}


def test_a_table_indexed_by_time_is_a_curve_for_each_column():
    def table(rng):
        return pd.DataFrame({"day": [1, 2, 4], "a": rng.random(3), "b": rng.random(3)})

    found = mc.estimate(lambda rng: table(rng).set_index("day"), n=20, seed=1)
    assert [(k, x.x.tolist(), x.x_name) for k, x in found.outputs.items()] == [
        (name, [1, 2, 4], "day") for name in "ab"
    ]
    with pytest.raises(mc.SamplerError, match="set_index"):
        mc.estimate(table, n=20, seed=1)


def test_a_fan_holds_the_first_paths_and_their_percentiles():
    fan = mc.estimate(floored, n=5000, seed=1).fan
    paths = np.stack(mc.sample(floored, 1000, seed=1)["value"])
    typical = paths[paths.sum(axis=1).argsort()[100::200]]
    assert (fan.n, fan.paths.tolist()) == (1000, typical.tolist())
    assert fan.percentiles == pytest.approx(np.percentile(paths, [5, 25, 50, 75, 95], axis=0))


def test_a_running_mean_is_told_from_a_slow_warm_up():
    noise = np.random.default_rng(1).exponential(size=(30, 400))
    running = mc.warm_up(noise.cumsum(axis=1) / np.arange(1, 401) - 3 / np.arange(1, 401))
    assert "running mean" in running.warnings[0]
    dying = mc.warm_up(noise * np.exp(-np.arange(400) / 180))
    assert "running mean" not in " ".join(dying.warnings)
