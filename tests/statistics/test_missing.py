import math
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mcstats as mc
from tests.support import (
    assert_near,
    assert_rate_at_least,
    assert_resumes,
    covers,
    exponential,
    never_called,
    skewed_t_interval,
)

ASKED = ["mean", "std", "> 0.8", "90%", "shortfall 90%"]
#: Of a uniform number that is present only when over a third.
TRUTHS = [2 / 3, 2 / 3 / math.sqrt(12), 0.3, 14 / 15, 29 / 30]


def day(rng):
    u = rng.random()
    return {"u": u, "wait": u if u > 1 / 3 else None, "late": u > 0.8 if u > 1 / 3 else math.nan}


def over_a_third(u):
    return np.where(u > 1 / 3, u, np.nan)


def sticky(rng, state, size):
    return state, over_a_third(np.repeat(rng.random(size), 3)[:size])


@pytest.mark.parametrize("gap", [None, math.nan, np.float32("nan"), pd.NA])
def test_by_default_a_gap_is_an_error_that_names_the_option(gap):
    with pytest.raises(mc.SamplerError, match=r"for 'x' \(.*missing=\"omit\" or --missing omit"):
        mc.estimate(lambda rng: {"x": gap}, n=5)


def test_the_figures_are_those_of_the_values_that_are_present():
    result = mc.estimate(day, statistics={"wait": ASKED}, n=2000, missing="omit", seed=1)
    present = mc.sample(day, 2000, missing="omit", seed=1)["wait"].dropna()
    expected = mc.analyze(present, statistics=ASKED)
    for name in ASKED:
        found = result["wait", name]
        assert (found.n, found.n_missing) == (len(present), 2000 - len(present))
        ends = found.value, found.low, found.high
        assert ends == pytest.approx(
            (expected[name].value, expected[name].low, expected[name].high), rel=1e-4
        )
    assert (result["wait"].low, result["wait"].high) == pytest.approx(skewed_t_interval(present))
    assert result.n == 2000
    assert "conditional on the value being present" in " ".join(result.notes)
    assert re.search(rf"n missing.*\n.* {2000 - len(present)}\n", str(result))


def test_an_event_with_gaps_is_still_an_event():
    result = mc.estimate(day, n=600, missing="omit", seed=1)
    late = result["late"]
    exact = stats.binomtest(round(late.value * late.n), late.n).proportion_ci()
    assert (late.low, late.high) == pytest.approx(exact)
    assert result["u"].n == 600
    never = mc.estimate(
        lambda rng: False if rng.random() < 0.1 else None, n=600, missing="omit", seed=1
    )
    assert never.high == pytest.approx(stats.binomtest(0, never["value"].n).proportion_ci().high)


def test_with_no_gaps_the_option_changes_no_figure():
    plain, omitting = (
        mc.estimate(exponential, statistics=ASKED, rtol=0.1, missing=x, seed=1)
        for x in ("raise", "omit")
    )
    assert omitting.to_frame()[["value", "low", "high", "n"]].to_numpy() == pytest.approx(
        plain.to_frame()[["value", "low", "high", "n"]].to_numpy()
    )


@pytest.mark.slow
@pytest.mark.parametrize("design", ["iid", "antithetic", "sobol", "chain"])
def test_every_statistic_covers_under_every_design(design):
    is_chain = design == "chain"
    model = mc.Chain(lambda rng: 0, sticky) if is_chain else mc.Integrand(over_a_third, 1, design)
    keywords = {"statistics": ASKED, "n": 4096, "min_n": 4096, "missing": "omit", "joint": True}
    runs = [mc.estimate(model, **keywords, seed=seed) for seed in range(25)]
    assert_rate_at_least(sum(all(map(covers, x.outputs.values(), TRUTHS)) for x in runs), 25, 0.95)
    assert max(x.half_width for x in runs[0].outputs.values()) < 0.06
    assert runs[0]["mean"].n == pytest.approx(4096 * 2 / 3, rel=0.1)
    nothing = mc.Integrand(lambda u: u * np.nan, 1, "iid" if is_chain else design)
    nothing = (
        mc.Chain(lambda rng: 0, lambda rng, x, size: (0, [None] * size)) if is_chain else nothing
    )
    assert mc.estimate(nothing, **keywords).warning_codes == ["always_missing"]


def test_a_ratio_uses_the_draws_that_have_both_and_a_function_each_ones_own_mean():
    both = {"ratios": {"r": ("wait", "u")}, "derived": {"d": lambda s: s["wait"] - s["u"]}}
    result = mc.estimate(day, **both, n=3000, missing="omit", seed=1)
    assert result["r"].value == pytest.approx(1)
    assert result["d"].value == pytest.approx(result["wait"].value - result["u"].value)
    assert_near(result["d"], 1 / 6)


def test_an_output_that_is_always_missing_says_so_and_holds_up_no_other(tmp_path):
    def model(rng):
        return {"never": None, "x": rng.random()}

    result = mc.estimate(model, statistics=ASKED, rtol=0.2, missing="omit", seed=1)
    assert result.converged
    assert result.n < 2000
    assert (result["never"].n, result.warning_codes) == (0, ["always_missing"])
    assert math.isnan(result["never"].value)
    assert result.headline().startswith("The mean of x is 0.")
    assert_near(result, 0.5)
    assert mc.load(mc.report(result, tmp_path).parent)["never"].n_missing == result.n


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.choice(["a", "b"]),
        lambda rng: rng.random(3),
        lambda rng: mc.Observations(rng.random(2)),
    ],
    ids=["text", "curve", "observations"],
)
def test_any_form_of_output_may_be_missing_from_the_first_draws(draw, tmp_path):
    def model(rng):
        return {"y": draw(rng) if rng.random() < 0.05 else None, "x": rng.random()}

    assert math.isnan(mc.replay(model, seed=1, draw=1, missing="omit")["y"])
    keywords = {"statistics": ["mean", "median"], "missing": "omit"}
    result = mc.estimate(model, n=3000, seed=1, **keywords)
    present = mc.sample(model, 3000, missing="omit", seed=1)["y"].dropna()
    is_text = isinstance(present.iloc[0], str)
    expected = (present == "a").mean() if is_text else np.concatenate(list(present)).mean()
    assert np.mean(result["y"].value) == pytest.approx(expected)
    assert result["y"].n_missing == 3000 - sum(map(bool, map(len, present)))
    assert_resumes(model, tmp_path / "run", **keywords)


@pytest.mark.parametrize("bare", [None, 1.0, "text", [1.0, 2.0]])
def test_a_model_with_several_outputs_must_name_those_that_it_lacks(bare):
    def model(rng):
        return {"x": 1.0} if rng.random() < 0.5 else bare

    # Either may come first, and the other in the same block or in a later one.
    for seed in range(40):
        with pytest.raises(mc.SamplerError, match="or None if it has no value"):
            mc.estimate(model, n=500, missing="omit", seed=seed)


def test_a_comparison_subtracts_each_models_own_conditional_figure():
    def over(least):
        return lambda rng: u if (u := rng.random()) > least else None

    found = mc.compare(
        {"a": over(0.2), "b": over(0.6)},
        statistics=["mean", "median"],
        n=3000,
        missing="omit",
        seed=1,
    )
    assert found["b", "mean"].value == pytest.approx(
        found.means["b mean"].value - found.means["a mean"].value
    )
    assert_near(found["b", "mean"], 0.2)
    assert_near(found["b", "median"], 0.2)


def test_the_other_studies_take_it():
    omit = {"missing": "omit", "seed": 1}
    assert mc.sweep(lambda x: day, {"x": [1]}, n=50, **omit).stop_reason == "n"
    assert mc.calibrate(day, {"wait": 2 / 3}, 5, n=50, **omit).repeats == 5
    study = mc.replicate_study(day, [30, 300], 30, target="wait", **omit)
    assert study.std == pytest.approx(TRUTHS[1] * math.sqrt(1.5), rel=0.1)


def test_an_error_under_omit_is_replayed_under_it():
    def model(rng):
        return None if (u := rng.random()) < 0.5 else 1 / int(u * 3000 - 1500)

    with pytest.raises(mc.SamplerError, match="ZeroDivision") as caught:
        mc.estimate(model, n=50_000, missing="omit", seed=1)
    with pytest.raises(mc.SamplerError, match="ZeroDivision"):
        eval(re.search(r"mc\.replay.*", str(caught.value))[0], {"mc": mc, "sampler": model})


@pytest.mark.parametrize(
    "keywords",
    [
        {"missing": "drop"},
        {"missing": "omit", "bounds": (0, 1)},
        {"missing": "omit", "controls": {"x": 1}},
    ],
)
def test_what_cannot_allow_for_gaps_is_refused(keywords):
    with pytest.raises(ValueError, match="omit"):
        mc.estimate(never_called, n=5, **keywords)


def test_infinity_is_no_gap():
    with pytest.raises(mc.SamplerError, match="infinity"):
        mc.estimate(lambda rng: math.inf, n=5, missing="omit")


def test_a_comparison_passes_over_text_that_is_sometimes_missing():
    def model(rng):
        return {"note": "late" if rng.random() < 0.2 else None, "x": rng.random()}

    models, keywords = {"a": model, "b": model}, {"n": 200, "missing": "omit", "seed": 1}
    assert list(mc.compare(models, **keywords)) == ["b"]
    assert mc.compare(models, target="note late", **keywords).means["a"].value == 1


def test_a_curve_that_is_sometimes_missing_may_stand_beside_a_variance():
    def model(rng):
        return {"curve": rng.random(3) if rng.random() < 0.9 else None, "x": rng.random()}

    assert list(mc.estimate(model, statistics="std", n=200, missing="omit", seed=1)) == [
        "curve std",
        "x std",
    ]


def test_a_run_with_nothing_to_estimate_soon_gives_up():
    result = mc.estimate(lambda rng: None, tol=1, min_n=20, missing="omit")
    assert (result.converged, result.warning_codes) == (False, ["always_missing"])
    assert 200 <= result.n < 220
