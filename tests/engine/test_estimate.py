import math
import random
import time
import tracemalloc
from itertools import count, pairwise

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from tests.support import (
    assert_near,
    assert_resumes,
    exponential,
    never_called,
    normal,
    skewed_t_interval,
    strict_json,
    warned,
)


@mc.vectorized
def pair(rng, size):
    return {"narrow": rng.normal(5, 1, size), "wide": rng.normal(-3, 3, size)}


def scalar(rng):
    return rng.exponential()


@pytest.mark.parametrize("sampler", [scalar, exponential])
def test_a_fixed_n_gives_the_interval_of_the_sample(sampler):
    result = mc.estimate(sampler, n=777, seed=3, confidence_level=0.9)
    x = mc.sample(sampler, 777, seed=3)["value"]
    assert (result.n, result.stop_reason, result.converged) == (777, "n", True)
    assert (result.value, result.std) == pytest.approx((x.mean(), x.std()))
    assert (result.low, result.high) == pytest.approx(skewed_t_interval(x, 0.9))


def test_a_sequential_interval_is_widened_but_its_standard_error_is_not():
    result = mc.estimate(exponential, tol=0.02, seed=1)
    x = mc.sample(exponential, result.n, seed=1)["value"]
    r = math.sqrt((stats.kurtosis(x, fisher=False) - 1) / len(x))
    assert result.converged
    assert result.standard_error == pytest.approx(x.sem())
    expected = skewed_t_interval(x, widening=math.sqrt(1 + r))
    assert (result.low, result.high) == pytest.approx(expected)


@pytest.mark.parametrize("sampler", [scalar, exponential, mc.get_sampler("dicecoin")])
def test_a_shorter_run_is_a_prefix_of_a_longer_one(sampler):
    assert mc.sample(sampler, 1501, seed=1).equals(mc.sample(sampler, 4000, seed=1)[:1501])


def test_the_recorded_seed_repeats_the_run_and_global_state_is_left_alone():
    before = np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002
    first = mc.estimate(normal, tol=0.05)
    assert mc.estimate(normal, tol=0.05, seed=first.seed) == first
    assert mc.estimate(normal, tol=0.05).value != first.value
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before  # noqa: NPY002


@pytest.mark.parametrize(
    ("sampler", "first", "growth"), [(scalar, 1024, 1.0625), (exponential, 8192, 1.125)]
)
def test_a_run_looks_after_every_block_from_its_first_look(sampler, first, growth):
    looks = list(mc.iter_estimates(sampler, tol=0.02, seed=1))
    assert first <= looks[0].n <= first * growth
    assert all(a.n < b.n <= growth * a.n for a, b in pairwise(looks))
    assert all(look.stop_reason is None and look.half_width > 0.02 for look in looks[:-1])
    assert looks[-1] == mc.estimate(sampler, tol=0.02, seed=1)


def test_all_outputs_meet_the_tolerance_jointly_unless_one_is_the_target():
    both = mc.estimate(pair, tol=0.05, seed=1)
    assert both.joint
    assert both["wide"].confidence_level == pytest.approx(0.975)
    assert both["wide"].half_width <= 0.05
    assert both.value == both["narrow"].value
    one = mc.estimate(pair, tol=0.05, target="narrow", seed=1)
    assert one["narrow"].half_width <= 0.05 < one["wide"].half_width
    assert mc.estimate(pair, n=50, target="wide", seed=1).name == "wide"


def test_a_relative_tolerance_uses_the_size_of_a_negative_mean():
    result = mc.estimate(pair, rtol=0.01, target="wide", seed=1)
    assert 0.009 * 3 < result.half_width <= 0.01 * abs(result.value)
    assert_near(result, -3)


def test_either_tolerance_is_enough():
    loose = mc.estimate(exponential, tol=0.03, seed=1).n
    assert mc.estimate(exponential, tol=0.03, rtol=1e-4, seed=1).n == loose


def test_min_n_and_max_n_bound_the_run():
    assert 5000 <= mc.estimate(scalar, tol=1, min_n=5000, seed=1).n <= 5000 * 1.0625
    assert mc.estimate(normal, tol=1, min_n=2000, seed=1).n == 2048
    capped = mc.estimate(normal, tol=0.02, max_n=3001, seed=1)
    assert (capped.n, capped.stop_reason, capped.converged) == (3001, "max_n", False)
    assert warned(capped, "reached max_n")


def test_a_hopeless_run_stops_early_and_says_what_it_would_take():
    result = mc.estimate(normal, tol=1e-7, seed=1)
    assert result.n == 8192
    assert not result.converged
    assert result.n_needed == pytest.approx((1.96 / 1e-7) ** 2, rel=0.25)
    assert warned(result, "It would take about")


def test_a_run_whose_variance_is_unknown_is_not_given_up():
    cauchy = mc.vectorized(lambda rng, size: rng.standard_cauchy(size))
    assert mc.estimate(cauchy, tol=1e-7, max_n=20_000, seed=1).n == 20_000


def test_max_time_ends_a_run_inside_a_block():
    calls = count()

    def slows_down(rng):
        if next(calls) >= 2000:
            time.sleep(0.2)
        return rng.random()

    result = mc.estimate(slows_down, n=10**6, max_time=0.5, seed=1)
    assert (result.stop_reason, result.converged) == ("max_time", False)
    assert next(calls) <= 2004


def test_an_interrupt_carries_the_result_so_far():
    calls = count()

    def interrupted(rng):
        if next(calls) == 500:
            raise KeyboardInterrupt
        return rng.exponential()

    with pytest.raises(KeyboardInterrupt) as caught:
        mc.estimate(interrupted, tol=1e-3, seed=1)
    partial = caught.value.result
    assert partial.stop_reason == "interrupted"
    assert partial.value == mc.estimate(scalar, n=partial.n, seed=1).value


def test_memory_does_not_grow_with_n():
    def peak(n):
        tracemalloc.start()
        mc.estimate(normal, n=n, seed=1)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(10)
    assert peak(20_000_000) < 1.2 * peak(2_000_000)


def test_a_model_may_reuse_its_buffers():
    row, buffer = {}, np.empty(10**5)

    def refills_a_dict(rng):
        row["value"] = rng.random()
        return row

    refills_an_array = mc.vectorized(lambda rng, size: rng.random(out=buffer[:size]))
    for sampler in (refills_a_dict, refills_an_array):
        assert mc.sample(sampler, 3000, seed=1)["value"].is_unique
        assert mc.describe(mc.estimate(sampler, n=3000, seed=1)).mode is None


def test_one_draw_gives_a_warned_answer_in_strict_json():
    import json

    result = mc.estimate(scalar, n=1, seed=1)
    assert (result.low, result.high) == (-math.inf, math.inf)
    assert warned(result, "too few")
    assert strict_json(json.dumps(result.to_dict()))["low"] is None


def test_a_result_prints_and_makes_a_frame():
    result = mc.estimate(pair, n=1000, seed=1)
    assert "narrow" in str(result).splitlines()[0]
    assert list(result.to_frame()["value"]) == [result["narrow"].value, result["wide"].value]
    with pytest.raises(KeyError, match="'narrow', 'wide'"):
        result["other"]


@pytest.mark.parametrize("call", [mc.estimate, mc.iter_estimates])
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "give tol or rtol"),
        ({"tol": 0}, "tol must be above 0"),
        ({"tol": -1}, "tol must be above 0, got -1"),
        ({"tol": math.nan}, "tol must be a finite number"),
        ({"tol": "0.1"}, "tol must be a finite number"),
        ({"rtol": 0}, "rtol must be"),
        ({"tol": 1, "confidence_level": 95}, "give 0.95"),
        ({"tol": 1, "confidence_level": 1}, "between 0 and 1"),
        ({"tol": 1, "n": 10}, "either a tolerance or a fixed n"),
        ({"n": 0}, "n must be at least 1"),
        ({"n": 2.5}, "whole number"),
        ({"n": 100, "max_n": 10}, "n must be at most 10"),
        ({"tol": 1, "min_n": 100, "max_n": 10}, "min_n must be at most max_n"),
        ({"tol": 1, "max_time": 0}, "max_time must be above 0"),
        ({"tol": 1, "seed": -1}, "seed must be at least 0"),
        ({"tol": 1, "target": []}, "at least one output"),
    ],
)
def test_bad_arguments_are_refused_before_any_draw(call, keywords, message):
    with pytest.raises(ValueError, match=message):
        call(never_called, **keywords)


def test_an_unknown_target_lists_the_outputs():
    with pytest.raises(ValueError, match=r"'width' is not among the outputs 'narrow', 'wide'"):
        mc.estimate(pair, tol=1, target="width")


def test_an_undecorated_vectorised_function_is_told_about_the_decorator():
    with pytest.raises(ValueError, match=r"@mc\.vectorized"):
        mc.estimate(lambda rng, size: rng.random(size), tol=1)


def test_early_blocks_are_summarised_together_until_one_has_a_gap(tmp_path):
    def model(rng):
        return {"x": rng.normal(), "y": None if rng.random() < 0.004 else rng.normal()}

    keywords = {"missing": "omit", "statistics": ["mean", "std", "90%"]}
    assert_resumes(model, tmp_path / "run", **keywords)
    draws = mc.sample(model, 900, seed=1, missing="omit")
    assert 20 < draws["y"].isna().idxmax() < 800
    found = mc.estimate(model, n=900, seed=1, **keywords)
    assert [found[x, "std"].value for x in "xy"] == pytest.approx(list(draws.std()))


def test_a_bad_term_in_an_early_block_names_its_own_draw():
    def model(rng):
        return 1e200 if rng.random() < 0.01 else 1.0

    first = mc.sample(model, 1000, seed=1)["value"].idxmax() + 1
    with pytest.raises(mc.SamplerError, match=f"on draw {first}, .* is not finite"):
        mc.estimate(model, statistics="std", n=1000, seed=1)
