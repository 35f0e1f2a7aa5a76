import enum
from collections import namedtuple
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mcstats as mc
from tests.support import assert_near, assert_resumes, covers, exponential

Row = namedtuple("Row", "wait late")


@dataclass
class Day:
    wait: float
    late: bool


def polars(columns):
    return pytest.importorskip("polars").DataFrame(columns)


def arrow(columns):
    return pytest.importorskip("pyarrow").table(columns)


def outcome(rng):
    return rng.choice(["win", "lose", "draw"], p=[0.6, 0.39, 0.01])


@pytest.mark.parametrize(
    "form",
    [
        lambda x: Row(**x),
        lambda x: Day(**x),
        pd.Series,
        lambda x: pd.DataFrame([x], index=[7]),
        lambda x: polars([x]),
    ],
    ids=["named tuple", "dataclass", "Series", "DataFrame", "polars"],
)
def test_a_draw_reads_the_same_in_any_container(form):
    def day(rng):
        return {"wait": (wait := rng.exponential()), "late": wait > 1}

    found = mc.estimate(lambda rng: form(day(rng)), n=150, seed=1)
    assert found.outputs == mc.estimate(day, n=150, seed=1).outputs


@pytest.mark.parametrize(
    "form", [lambda x: Row(**x), lambda x: Day(**x), pd.DataFrame, polars, arrow]
)
def test_so_do_many_draws(form):
    def days(rng, size):
        return {"wait": (wait := rng.exponential(size=size)), "late": wait > 1}

    found = mc.estimate(mc.vectorized(lambda rng, size: form(days(rng, size))), n=500, seed=1)
    assert found.outputs == mc.estimate(mc.vectorized(days), n=500, seed=1).outputs


@pytest.mark.parametrize("table", [polars, arrow])
def test_analyze_takes_other_libraries_tables(table):
    columns = {"x": [1.0, 2, 4, None], "ok": [True, None, False, True], "name": list("abcd")}
    found = mc.analyze(table(columns), missing="omit")
    assert [(x.value, x.n) for x in found.outputs.values()] == [(7 / 3, 3), (2 / 3, 3)]
    assert mc.analyze(table({"x": [1, 3]})["x"]).value == 2
    with pytest.raises(ValueError, match='missing="omit"'):
        mc.analyze(table(columns))


def test_nested_names_are_joined_and_a_reused_object_is_copied():
    kept = Day(0.0, False)

    def model(rng):
        kept.wait = rng.random()
        return {"a": {"b": kept}, "c": kept.wait}

    found = mc.estimate(model, n=3000, seed=1)
    assert list(found) == ["a.b.wait", "a.b.late", "c"]
    assert found["a.b.wait"].value == found["c"].value


@pytest.mark.parametrize(
    ("draw", "problem"),
    [
        (pd.DataFrame({"wait": [1, 2]}), "table of 2 rows.*mc.Observations"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns of the same name"),
        ({"a.b": 1, "a": {"b": 2}}, "two outputs of the same name"),
        ("1.5", "looks like a number"),
        ({"x": "1.78 s"}, "looks like a number"),
        (np.ones((2, 2)), "a draw must be"),
        (np.ones(1), "length 1.*mc.Observations"),
        ({"x": [1, "a"]}, "the text '1'|the text 'a'"),
        ({"x": [1, [2]]}, "for 'x'"),
        (mc.Observations([1, np.inf]), "infinity among the observations"),
    ],
)
def test_what_is_no_draw_is_refused(draw, problem):
    with pytest.raises(mc.SamplerError, match=f"on draw 1,.*({problem})"):
        mc.estimate(lambda rng: draw, n=5)


@pytest.mark.parametrize("at", [1, 1000, 1001])
@pytest.mark.parametrize(
    ("first", "later"),
    [
        (np.ones(3), np.ones(4)),
        (pd.Series([1, 2], [0, 5]), pd.Series([1, 2], [0, 6])),
        (np.ones(3), 1.0),
        (1.0, mc.Observations([1])),
        ("win", 1.0),
    ],
)
def test_an_output_that_changes_its_form_is_told_of_observations(first, later, at):
    calls = count()
    with pytest.raises(mc.SamplerError, match=f"on draw {at + 1},.*for 'x'.*mc.Observations"):
        mc.estimate(lambda rng: {"x": first if next(calls) < at else later}, n=2000)


def test_text_gets_a_probability_for_each_category():
    result = mc.estimate(outcome, tol=0.02, seed=1)
    shares = mc.sample(outcome, result.n, seed=1)["value"].value_counts(normalize=True)
    assert {name: result[name].value for name in result.targets} == shares.to_dict()
    assert result.converged
    assert max(x.half_width for x in result.outputs.values()) <= 0.02
    assert result.headline().startswith("The probability of 'draw' is")


def test_beside_numbers_text_is_a_target_only_by_name():
    def model(rng):
        return {"cost": rng.random(), "a": outcome(rng), "b": outcome(rng)}

    assert mc.estimate(model, rtol=0.1, seed=1).targets == ["cost"]
    assert mc.estimate(model, tol={"a": 0.05}, seed=1).targets == ["a draw", "a lose", "a win"]
    for key in ("b draw", ("b", "draw")):  # which the first blocks lack
        result = mc.estimate(model, target=key, rtol=0.3, seed=1)
        assert result.targets == ["b draw"]
        assert_near(result["b", "draw"], 0.01)
    derived = {"odds": lambda s: s["a", "win"] / s["a lose"]}
    assert_near(mc.estimate(model, derived=derived, n=2000, seed=1)["odds"], 0.6 / 0.39)
    assert "spelled right" in mc.estimate(model, target="a wni", n=50).warnings[0]
    with pytest.raises(ValueError, match="not among the outputs"):
        mc.estimate(model, target="cots", n=50)
    with pytest.raises(ValueError, match="'a' is text, so it has no '95%'"):
        mc.estimate(model, statistics={"a": "95%"}, n=50)


def test_enums_and_arrays_of_text_are_categories_too(tmp_path):
    Side = enum.Enum("Side", "HEADS TAILS")
    assert list(mc.estimate(lambda rng: Side(rng.integers(1, 3)), n=50, seed=1)) == [
        "HEADS",
        "TAILS",
    ]
    many = mc.vectorized(lambda rng, size: np.where(rng.random(size) < 0.3, "a", "b"))
    assert_near(mc.estimate(many, n=5000, seed=1)["a"], 0.3)
    assert_resumes(outcome, tmp_path / "run")


def test_categories_are_compared_by_name_and_swept_in_one_column():
    def rule(p):
        return lambda rng: "a" if rng.random() < p else "b"

    assert_near(mc.compare({1: rule(0.2), 2: rule(0.3)}, target="a", n=2000, seed=1), 0.1)
    with pytest.raises(ValueError, match="name a category"):
        mc.compare({1: rule(0.2), 2: rule(0.3)}, n=20)
    table = mc.sweep(rule, {"p": [0, 1]}, n=20).table
    assert table[["value", "a"]].to_numpy().tolist() == [[1, 0], [0, 1]]
    assert table["high"][1] == pytest.approx(1 - 0.025 ** (1 / 20))


@pytest.mark.parametrize("is_vectorised", [False, True])
def test_too_many_categories_are_refused_at_the_limit(is_vectorised):
    calls = count()
    one = lambda rng: {"id": f"run {next(calls)}"}  # noqa: E731
    many = mc.vectorized(lambda rng, size: {"id": [one(rng)["id"] for _ in range(size)]})
    with pytest.raises(mc.SamplerError, match="over 1,000 different texts for 'id'"):
        mc.estimate(many if is_vectorised else one, n=10**6)
    assert next(calls) < 1100


def test_a_chain_cannot_give_text():
    chain = mc.Chain(lambda rng: 0, lambda rng, state, size: (0, ["a"] * size))
    with pytest.raises(ValueError, match="need independent draws"):
        mc.estimate(chain, n=256)


def test_a_distribution_and_a_registered_name_are_samplers():
    result = mc.estimate(stats.gamma(3, scale=2), tol=0.05, seed=1)
    assert result.model == "gamma(3, scale=2)"
    assert_near(result, 6)
    assert_near(mc.estimate(stats.norm, n=1000, seed=1), 0)
    assert (
        mc.estimate("dicecoin", n=500, seed=1).value
        == mc.estimate(mc.get_sampler("dicecoin"), n=500, seed=1).value
    )
    with pytest.raises(ValueError, match="known ones are"):
        mc.estimate("dicecion", n=5)


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="this SciPy lacks the new distributions")
def test_so_is_one_of_scipys_new_distributions():
    assert covers(mc.estimate(stats.Normal(mu=3), n=1000, confidence_level=0.9999, seed=1), 3)


@pytest.mark.parametrize(
    "call",
    [
        lambda seed: mc.estimate(exponential, n=50, seed=seed),
        lambda seed: mc.compare({"a": exponential, "b": stats.norm}, n=50, seed=seed),
        lambda seed: mc.sweep(lambda x: exponential, {"x": [1]}, n=50, seed=seed),
        lambda seed: mc.replicate_study(exponential, [10], 3, seed=seed),
        lambda seed: mc.calibrate(exponential, 1, 3, n=50, seed=seed),
        lambda seed: mc.bootstrap([1, 2, 4, 8, 9.5], n_resamples=99, seed=seed),
    ],
)
def test_a_generator_stands_for_a_seed_that_repeats_the_result(call):
    rng = np.random.default_rng(1)
    first, second = call(rng), call(rng)
    assert first == call(np.random.default_rng(1)) == call(first.seed)
    assert first.seed != second.seed


def test_a_replicate_study_needs_one_category_or_number():
    assert mc.replicate_study(outcome, [20], 3, target="draw", seed=1).name == "draw"
    for model in (outcome, lambda rng: rng.random(3)):
        with pytest.raises(ValueError, match="give target"):
            mc.replicate_study(model, [20], 3)
