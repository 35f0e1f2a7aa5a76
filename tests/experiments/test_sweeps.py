import sys
from functools import partial

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from tests.support import assert_near, never_called, warned


def waits(mean, shift=0):
    if mean < 0:
        raise KeyError("negative")
    return mc.vectorized(lambda rng, size: shift + rng.exponential(mean, size) / bool(mean))


def test_each_point_meets_its_own_tolerance():
    found = mc.sweep("dicecoin", {"coins": [1, 3], "pot": [0, 2]}, rtol=0.02, seed=1)
    table = found.table
    assert list(table)[:5] == ["coins", "pot", "value", "low", "high"]
    assert ((table["high"] - table["low"]) / 2 <= 0.02 * table["value"]).all()
    for point in found:
        assert_near(point.result, mc.get_sampler("dicecoin", **point.parameters).exact().mean)


def test_a_point_depends_on_nothing_but_its_own_parameters():
    (alone,) = mc.sweep(waits, {"mean": [2], "shift": [1]}, n=100, seed=1)
    more = mc.sweep(waits, {"shift": [0, 1.0], "mean": np.array([1, 2])}, n=100, seed=1)
    assert more.points[3].result.value == alone.result.value
    assert mc.estimate(waits(2, 1), n=100, seed=alone.result.seed).value == alone.result.value
    assert more.points[1].result.value != pytest.approx(alone.result.value - 1)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_failing_point_is_reported_and_the_others_kept(tmp_path):
    found = mc.sweep(waits, {"mean": [-1, 0, 1]}, tol=0.1, seed=1)
    assert found.table["stop_reason"].tolist() == ["failed", "failed", "tolerance"]
    assert warned(found, "mean=-1 failed: it raised KeyError")
    assert warned(found, "returned NaN")
    mc.report(found, tmp_path)
    assert mc.load(tmp_path).points == found.points


def test_further_targets_get_columns_and_names_never_clash():
    found = mc.sweep(
        lambda n: lambda rng: {"a": n * rng.random(), "b": rng.random()}, {"n": [3]}, n=50, seed=1
    )
    assert found.table[["n", "result_n"]].to_numpy().tolist() == [[3, 50]]
    assert found.table["b_low"][0] < found.table["b"][0]


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ({}, "grid is empty"),
        ({"x": []}, "grid is empty"),
        ({"x": 5}, "must list the values"),
        ({"y": [1]}, "takes 'x'"),
        ({"x": range(10**12)}, "more than 100,000"),
    ],
)
def test_a_bad_grid_is_refused(grid, words):
    with pytest.raises(ValueError, match=words):
        mc.sweep(lambda x: never_called, grid, n=10)


def rarely(prize):
    return lambda u: u + prize * (u > 0.999)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (
            [rarely(0), rarely(9000)],
            ["<lambda> #1", "<lambda> #2"],
        ),
        ([stats.norm(), stats.expon(scale=9)], ["norm()", "expon(scale=9)"]),
    ],
)
def test_values_that_print_alike_are_distinct_points(values, labels, tmp_path):
    def model(x):
        return mc.Integrand(getattr(x, "ppf", x), 1)

    run = partial(mc.sweep, model, n=5000, seed=1)
    found = run({"x": values}, checkpoint=tmp_path / "run")
    assert list(found.table["x"]) == labels
    assert len({point.result.seed for point in found}) == 2
    assert run({"x": values}, checkpoint=tmp_path / "run") == found == run({"x": values})
    assert run({"x": values[:1]}).points[0].result == found.points[0].result


def test_a_factory_that_exits_fails_only_its_own_point():
    found = mc.sweep(lambda k: sys.exit(3) if k else lambda rng: rng.random(), {"k": [1, 0]}, n=9)
    assert [point.failure for point in found] == ["it called sys.exit(3)", None]


def test_a_checkpoint_takes_a_distribution_that_is_added_at_the_front(tmp_path):
    run = partial(mc.sweep, lambda law: mc.Integrand(law.ppf, 1), n=200, seed=1)
    laws = [stats.norm(k) for k in range(3)]
    run({"law": laws[1:]}, checkpoint=tmp_path / "run")
    assert run({"law": laws}, checkpoint=tmp_path / "run") == run({"law": laws})
