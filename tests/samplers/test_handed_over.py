"""Arrays with hidden gaps, narrow types, counters and tuples."""

import sys
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.signal import lfilter

import mcstats as mc
from tests.support import assert_near, draws_counted, noted


def masked(values):
    hidden = np.arange(np.size(values)).reshape(np.shape(values)) % 3 == 1
    return np.ma.masked_array(np.where(hidden, -999.0, values), hidden)


@pytest.mark.parametrize(
    "model",
    [
        mc.Integrand(masked, 1),
        mc.Chain(lambda rng: 0, lambda rng, _, size: (0, masked(rng.random((size, 2))))),
    ],
    ids=["integrand", "chain"],
)
def test_what_a_mask_hides_is_missing(model):
    with pytest.raises(mc.SamplerError, match="NaN"):
        mc.estimate(model, n=3000, seed=1)
    found = mc.estimate(model, n=3000, missing="omit", seed=1)
    assert_near(found, 0.5)
    assert found.n_missing > 800


def test_and_so_it_is_in_data():
    runs = masked(np.random.default_rng(1).normal(5, 0.1, (20, 50)))
    assert [round(mc.warm_up(x).level) for x in (runs, list(runs))] == [5, 5]
    with pytest.raises(ValueError, match="hold gaps"):
        mc.Model(lambda x: x, {"x": runs[0]})


def test_arrows_null_categories_are_missing():
    def ends(rng, size):
        cells = pd.Categorical(np.resize(["a", None, "b", "a"], size))
        return pa.Table.from_pandas(pd.DataFrame({"end": cells}))

    found = mc.estimate(mc.vectorized(ends), n=64, missing="omit", seed=1)
    assert found["end", "b"].value == pytest.approx(1 / 3)
    numbers = pa.table({"x": pa.array([1.0, None, 5.0]).dictionary_encode()})
    assert mc.analyze(numbers, missing="omit").value == 3


@pytest.mark.parametrize(
    ("data", "function"),
    [
        (np.array([70_000, 75_000], np.int32), lambda x, y: x * y),
        (np.array([3, 200], np.uint8), lambda x, y: x - y),
        (np.array([True, False]), lambda x, y: x + y),
        (np.array([True, False]), lambda x, y: x * y + x - y),
        (np.array([True, False]), lambda x, y: (x & y) + (x | y)),
    ],
)
def test_a_vectorised_models_arithmetic_is_that_of_single_numbers(data, function):
    draws = mc.sample(mc.Model(function, {"x": data, "y": data}, vectorized=True), 50, seed=1)
    assert draws["value"].tolist() == list(map(function, draws["x"].tolist(), draws["y"].tolist()))


def test_its_bools_are_still_masks():
    def cost(fails):
        costs = np.ones(len(fails))
        costs[fails] = 10
        return costs * ~fails

    draws = mc.sample(mc.Model(cost, {"fails": [True, False]}, vectorized=True), 50, seed=1)
    assert draws["value"].tolist() == [0 if x else 1 for x in draws["fails"]]


def faults(rng):
    return Counter(["leak"] * rng.poisson(0.15) + ["fire"] * rng.poisson(0.004))


@pytest.mark.parametrize("model", [faults, lambda rng: {"x": rng.normal(), "of": faults(rng)}])
def test_an_absent_key_of_a_counter_is_zero(model, tmp_path):
    found, draws = mc.estimate(model, n=3000, seed=1), mc.sample(model, 3000, seed=1)
    assert {name: x.value for name, x in found.outputs.items()} == pytest.approx(dict(draws.mean()))
    assert {x.n for x in found.outputs.values()} == {3000}
    assert_near(found["leak" if model is faults else "of.leak"], 0.15)
    mc.estimate(model, n=100, seed=1, checkpoint=tmp_path / "run")
    with draws_counted() as made:
        assert mc.estimate(model, n=3000, checkpoint=tmp_path / "run").value == found.value
    assert sum(made) < 3000


def test_a_key_may_be_named_before_it_is_seen():
    found = mc.estimate(faults, statistics={"fire": ["mean", "std"]}, n=3000, seed=1)
    assert_near(found["fire", "mean"], 0.004)
    assert_near(mc.estimate(faults, target="leak", tol=0.03, seed=1), 0.15)
    rivals = {"a": faults, "b": lambda rng: faults(rng) + faults(rng)}
    assert_near(mc.compare(rivals, target="leak", n=1000, seed=1), 0.15)
    with pytest.raises(mc.SamplerError, match="name it among the statistics"):
        mc.estimate(faults, statistics="std", n=3000, seed=1)
    misspelt = mc.decide(faults, statistics={"laek": "> 0"}, threshold=0.05, seed=1)
    assert (misspelt.converged, misspelt.warning_codes) == (False, ["event_not_seen"])
    with pytest.raises(ValueError, match="empty in all 50 draws"):
        mc.estimate(lambda rng: Counter(), n=50)


@pytest.mark.parametrize(
    "model",
    [
        lambda rng: (rng.random() < 0.3, rng.poisson(7)),
        mc.vectorized(lambda rng, size: (rng.random(size) < 0.3, rng.poisson(7, size))),
    ],
)
def test_a_tuples_items_are_outputs(model):
    found = mc.estimate(model, n=500, seed=1)
    assert_near(found["value[0]"], 0.3)
    assert_near(found["value[1]"], 7)


def test_a_short_list_and_a_coroutine_are_told_what_to_do():
    async def later(rng):
        return 1

    with pytest.raises(mc.SamplerError, match="return a tuple or a dict"):
        mc.estimate(lambda rng: [rng.random() < 0.3, rng.poisson(7)], n=9)
    assert noted(mc.estimate(lambda rng: [rng.random(), 2.5], n=9), "return a tuple or a dict")
    with pytest.raises(mc.SamplerError, match=r"mc\.external"):
        mc.estimate(mc.seeded(later), n=9)


def test_a_lazy_frame_and_a_seed_sequence_are_taken():
    assert mc.analyze(pl.LazyFrame({"x": [1.0, 5.0, 3.0]})).value == 3
    runs = (
        mc.estimate(lambda rng: rng.random(), n=9, seed=np.random.SeedSequence(k))
        for k in (1, 1, 2)
    )
    assert len({x.value for x in runs}) == 2


def test_chains_whose_squares_would_overflow_are_refused():
    with pytest.raises(ValueError, match="give them in larger units"):
        mc.analyze(1e170 * np.random.default_rng(1).normal(size=(4, 100)), correlated=True)


@pytest.mark.parametrize("scale", [1e140, 1e-170])
def test_chains_of_any_other_size_have_the_same_interval(scale):
    draws = 9 + lfilter([1], [1, -0.5], np.random.default_rng(1).normal(size=(4, 3000)))
    plain, scaled = (mc.analyze(x, correlated=True) for x in (draws, scale * draws))
    assert (scaled.low / scale, scaled.r_hat) == pytest.approx((plain.low, plain.r_hat))
    chain = mc.Chain(lambda rng: 0, lambda rng, _, size: (0, scale * rng.normal(9, 1, size)))
    assert mc.estimate(chain, rtol=0.01, seed=1).value / scale == pytest.approx(9, rel=0.01)


@pytest.mark.parametrize("unit", [1e-310, 5e-324])
@pytest.mark.parametrize("wrap", [mc.Observations, max])
def test_denormal_values_have_a_mean(wrap, unit):
    def model(unit):
        return lambda rng: wrap(unit * rng.poisson(2, 3))

    plain, tiny = (mc.estimate(model(x), n=2000, seed=1).value for x in (1.0, unit))
    assert tiny == pytest.approx(plain * unit, abs=1e-323)


def test_chains_keep_their_own_labels():
    xarray = pytest.importorskip("xarray")
    draws = np.random.default_rng(1).normal(size=(4, 500)) + np.c_[[0, 0, 5, 0]]
    data = xarray.DataArray(draws, {"chain": range(4), "draw": range(500)}, name="x")
    assert "chain 2 most" in mc.analyze(data).warnings[0]
    schools = data.expand_dims(school=list("abc"), axis=2).to_dataframe()
    with pytest.raises(ValueError, match="a row for every 'school'"):
        mc.analyze(schools, chain="chain")
    assert mc.analyze(schools.xs("a", level="school"), chain="chain").n == 2000


def test_more_walkers_than_steps_can_be_said_to_be_right():
    draws = np.random.default_rng(1).normal(size=(60, 50))
    with pytest.raises(ValueError, match=r"giving list\(x\)"):
        mc.analyze(draws, correlated=True)
    assert mc.analyze(list(draws), correlated=True).settings["chains"] == 60


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14 on")
def test_an_annotation_may_name_what_only_a_type_checker_imports():
    def model(rng: Generator, mean: Decimal = 3):  # noqa: F821
        return rng.normal(mean)

    assert_near(mc.estimate(model, n=100, seed=1, workers=2), 3)
    assert mc.sweep(model, {"mean": [1]}, n=20, seed=1).converged
