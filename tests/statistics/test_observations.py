import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import mcstats as mc
from mcstats.samplers.columns import Observed
from mcstats.summaries.ragged_sketches import MOST_UNTHINNED, RaggedSketch
from tests.clinic import CLINIC, clinic_day
from tests.support import assert_near, assert_rate_at_least, assert_resumes, covers, noted, warned


def test_the_figures_are_those_of_all_patients_with_errors_clustered_by_day():
    result = mc.estimate(clinic_day, statistics=list(CLINIC), n=800, seed=1)
    days = mc.sample(clinic_day, 800, seed=1)["value"]
    waits, groups = np.concatenate(days), np.repeat(days.index, days.map(len))
    for name, values in (("mean", waits), ("> 4", 1.0 * (waits > 4))):
        fit = sm.OLS(values, np.ones(len(waits))).fit(
            cov_type="cluster", cov_kwds={"groups": groups}
        )
        assert result[name].value == pytest.approx(fit.params[0])
        assert result[name].standard_error == pytest.approx(fit.bse[0], rel=1e-4)
    assert result["95%"].value == pytest.approx(np.quantile(waits, 0.95), rel=1e-12)
    assert result["std"].value == pytest.approx(waits.std(ddof=1), rel=1e-3)
    assert (result["mean"].n, result["mean"].n_observations) == (800, len(waits))
    assert result["mean"].std == pytest.approx(waits.std(ddof=1))
    assert not result.warnings


def test_every_statistic_covers_after_stopping():
    runs = [
        mc.estimate(clinic_day, statistics=list(CLINIC), rtol=0.3, min_n=200, seed=x)
        for x in range(60)
    ]
    held = sum(all(covers(run[name], x) for name, x in CLINIC.items()) for run in runs)
    assert_rate_at_least(held, 60, 0.95)


def test_a_quantiles_error_comes_from_the_days():
    def copies(rng):  # a day's patients add nothing to the first
        return mc.Observations([rng.normal()] * 50)

    alone = mc.estimate(lambda rng: rng.normal(), quantile=0.9, n=3000, seed=1)
    pooled = mc.estimate(copies, quantile=0.9, n=3000, seed=1)
    assert pooled.value == pytest.approx(alone.value, rel=1e-12)
    assert pooled.half_width == pytest.approx(alone.half_width, rel=0.25)


@pytest.mark.parametrize("form", [list, tuple, iter, pd.Series, np.array])
def test_days_may_be_empty_and_events_stay_events(form):
    def day(rng):
        return mc.Observations(form((rng.random(rng.poisson(0.5)) < 0.3).tolist()))

    result = mc.estimate(day, n=600, seed=1)
    assert_near(result, 0.3)
    never = mc.estimate(lambda rng: mc.Observations(form([False] * rng.poisson(9))), n=200, seed=1)
    assert (never.converged, noted(never, "only a bound")) == (True, True)
    assert never.high == pytest.approx(1 - 0.025 ** (1 / 200))  # a bound from the days


def test_with_none_at_all_it_says_so():
    result = mc.estimate(lambda rng: {"a": mc.Observations([]), "b": rng.random()}, tol=0.1, seed=1)
    assert (result.converged, result.warning_codes) == (True, ["always_missing"])


def test_a_missing_observation_is_an_error_or_is_counted():
    def day(rng):
        return mc.Observations([rng.random(), None, np.nan])

    with pytest.raises(mc.SamplerError, match=r"among the observations.*omit"):
        mc.estimate(day, n=10)
    result = mc.estimate(day, n=10, missing="omit")
    assert (result.n_observations, result.n_missing) == (10, 20)


def test_they_go_into_ratios_and_functions_beside_numbers():
    def day(rng):
        waits = clinic_day(rng)
        return {"wait": waits, "patients": len(waits.values), "hours": 10}

    result = mc.estimate(
        day,
        ratios={"each": ("wait", "patients")},
        derived={"queue": lambda s: s["wait"] * s["patients"] / s["hours"]},
        n=1000,
        seed=1,
    )
    assert result["each"].low == pytest.approx(result["wait"].low)
    assert_near(result["queue"], 3)


@pytest.mark.parametrize("statistics", [None, ["mean", "95%"]])
def test_models_with_different_numbers_of_patients_are_compared(statistics):
    def faster(rng):
        return mc.Observations(0.9 * clinic_day(rng).values[1:])

    found = mc.compare({"now": clinic_day, "new": faster}, statistics=statistics, n=2000, seed=1)
    for name, difference in found.outputs.items():
        own = [found.means[name.replace("new", x)].value for x in ("new", "now")]
        assert difference.value == pytest.approx(own[0] - own[1])
        assert found.verdicts[name] == "lower"
        assert found.savings[name] > 3


def test_it_resumes_and_is_the_same_on_workers(tmp_path):
    assert_resumes(clinic_day, tmp_path / "run", statistics=list(CLINIC))
    one, two = (
        mc.estimate(clinic_day, statistics=list(CLINIC), n=900, seed=1, workers=x) for x in (1, 2)
    )
    assert one == two


def test_what_takes_them_for_independent_draws_warns():
    result = mc.estimate(clinic_day, n=100, seed=1)
    assert warned(mc.bootstrap(result, n_resamples=99, seed=1), "may depend on one another")
    with pytest.raises(ValueError, match="one number in each draw"):
        mc.estimate(clinic_day, n=100, bounds=(0, 99))


@pytest.mark.parametrize("values", [3.0, {"a": 1}, np.ones((2, 2)), "text"])
def test_only_a_row_of_values_is_taken(values):
    with pytest.raises(ValueError, match="Observations needs"):
        mc.Observations(values)


def test_many_observations_are_thinned_at_little_cost():
    rng, sketch, kept = np.random.default_rng(1), RaggedSketch.empty(), []
    for _ in range(12):
        counts = rng.poisson(1000, 250)
        kept.append(rng.random(counts.sum()))
        sketch = sketch.add(Observed(kept[-1], counts, 0))
    values, window = np.sort(np.concatenate(kept)), sketch.window()
    assert len(sketch.values) <= MOST_UNTHINNED
    assert window.n == len(values)
    for level in (0.01, 0.5, 0.999):
        rank = round(level * len(values))
        assert abs(window.ranked(rank) - values[rank - 1]) < np.sqrt(
            level * (1 - level) / len(values)
        )


def test_only_what_is_estimated_is_remarked_on_and_an_event_has_its_own_spread():
    def day(rng):
        return {"wait": mc.Observations(rng.exponential(10, 50)), "cost": rng.random()}

    assert "wait" not in str(mc.estimate(day, statistics={"cost": "mean"}, n=100, seed=1))
    found = mc.estimate(day, statistics={"wait": "> 2"}, n=100, seed=1)
    assert found.std == pytest.approx((found.value * (1 - found.value)) ** 0.5)
