import numpy as np
import pandas as pd
import pytest
from scipy import signal

import mcstats as mc


def runs(start, replications=30, steps=1000, seed=1):
    """AR(1) at 0.95, with a long-run mean of 0 and standard deviation of 1."""
    rng = np.random.default_rng(seed)
    shocks = rng.normal(scale=np.sqrt(1 - 0.95**2), size=(replications, steps))
    first = start + rng.normal(size=(replications, 1))
    return signal.lfilter([1], [1, -0.95], shocks, zi=0.95 * first)[0]


@pytest.mark.parametrize("replications", [10, 3000])
def test_what_is_left_of_the_start_is_lost_in_the_noise(replications):
    found = mc.warm_up(runs(10, replications))
    error = np.sqrt(39 / (1000 * replications))  # of the mean of all the values
    assert 10 * 0.95**found.steps * 20 / 1000 < error
    assert found.steps < 300
    assert not found.warnings


def test_a_queue_that_starts_empty_is_not_kept_whole_merely_because_it_is_noisy():
    rng = np.random.default_rng(1)
    walk = (rng.exponential(1, (50, 2000)) - rng.exponential(1.25, (50, 2000))).cumsum(axis=1)
    assert 40 < mc.warm_up(walk - np.minimum(np.minimum.accumulate(walk, axis=1), 0)).steps < 600


def test_a_steady_series_needs_none_and_a_drifting_one_is_warned_about():
    assert mc.warm_up(runs(0)).steps == mc.warm_up(np.ones((9, 50))).steps == 0
    drifting = mc.warm_up(runs(0) + np.linspace(0, 5, 1000))
    assert drifting.warning_codes == ["unsettled"]
    assert "has not settled" in drifting.headline()


def test_a_short_curve_that_is_flat_for_its_later_half_has_settled():
    hours = 5 * (1 - np.exp(-np.arange(24) / 2)) + np.random.default_rng(1).normal(
        0, 0.3, (200, 24)
    )
    assert (mc.warm_up(hours).steps, mc.warm_up(hours).warnings) == (12, [])


def test_a_result_a_curve_and_a_table_agree():
    def model(rng):
        return {
            "queue": pd.Series(
                1 - 0.8 ** np.arange(100) + rng.normal(0, 0.1, 100), np.arange(100) / 2
            )
        }

    result = mc.estimate(model, n=50, seed=1)
    cells = mc.sample(model, 50, seed=1)["queue"]
    table = pd.DataFrame(list(cells), columns=result.x)
    assert mc.warm_up(cells).steps == mc.warm_up(table).steps
    found = [mc.warm_up(x) for x in (result, result["queue"], table)]
    assert len({(x.steps, x.time) for x in found}) == 1
    assert found[0].time == found[0].steps / 2 > 0


def test_welchs_plot_is_drawn_and_reported(tmp_path):
    found = mc.warm_up(runs(10), window=5)
    assert found.smoothed[[1, 50]] == pytest.approx(
        [found.mean[:3].mean(), found.mean[45:56].mean()]
    )
    assert found.plot().lines[1].get_ydata().tolist() == found.smoothed.tolist()
    mc.report(found, tmp_path)
    assert mc.load(tmp_path).steps == found.steps


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (np.ones(50), "For one long run"),
        ([[1, 2], [1]], "of one length"),
        (np.ones((5, 3)), "at least 10 points"),
        (np.full((5, 30), np.inf), "finite"),
        (mc.analyze([1, 2]), "has none"),
        (mc.analyze([1, 2])["value"], "not a curve"),
    ],
)
def test_bad_input_is_refused(data, problem):
    with pytest.raises(ValueError, match=problem):
        mc.warm_up(data)
