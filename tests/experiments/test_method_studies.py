import math
from collections import namedtuple

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from benchmarks.decisions import studied
from tests.support import FALSE_ALARM, Z, assert_rate_at_least, never_called, warned


def generate(rng, size=5, mean=0.5):
    return rng.normal(mean, 1, size)


def known(data):
    return data.mean(), 1 / math.sqrt(len(data))


def study(methods, grid=None, **keywords):
    return mc.method_study(generate, methods, grid, **{"truth": 0.5, "seed": 1} | keywords)


def of(found, method):
    return found.table.set_index(["method", "measure"]).loc[method]


def test_the_measures_cover_and_have_the_published_standard_errors():
    found = np.array([studied({"n": 400}, seed) for seed in range(40)])
    for covered in found[:, 0].sum(axis=0):
        assert_rate_at_least(covered, 40, 0.95)
    assert found[:, 1] == pytest.approx(1, abs=0.02)


def test_heavy_tails_raise_the_error_of_the_empirical_standard_error():
    skewed = of(study({"a": lambda x: (math.exp(x[0]), 1)}, n=2000), "a").loc["empirical_se"]
    assert skewed["standard_error"] > 2 * skewed["value"] / math.sqrt(2 * 1999)


def test_each_condition_runs_to_its_tolerance_with_its_own_truth():
    grid = {"size": [4, 100], "mean": [0, 2]}
    found = study({"z": known}, grid, truth=lambda mean: mean, null=2, tol={"bias": 0.02})
    table = found.table
    assert list(table) == [
        *("size", "mean", "method", "measure", "value", "standard_error", "low", "high"),
        *("replications", "failed"),
    ]
    assert (len(table), found.warnings, found.stop_reason) == (24, [], "tolerance")
    bias, power = (table[table["measure"] == name] for name in ("bias", "power"))
    assert (bias["value"].abs() < Z * bias["standard_error"]).all()
    assert (bias["high"] - bias["low"] <= 0.04).all()
    assert list(bias["replications"] > 2000) == [True, True, False, False]
    assert list(power["value"].round()) == [1, 0, 1, 0]


def spoiler(data):
    answer = known(data)
    data[:] = 0
    return answer


def flaky(data):
    if data[0] > 2:
        raise np.linalg.LinAlgError(f"singular at {data[0]}")
    return (math.nan, 1) if data[0] < -1.5 else known(data)


def test_every_method_sees_the_same_data_whatever_the_others_do():
    methods = {"spoiler": spoiler, "flaky": flaky, "random": lambda x, rng: (rng.normal(), 1)}
    found, alone = study(methods | {"z": known}, n=300), study({"z": known}, n=300)
    assert of(found, "z").equals(of(alone, "z"))
    assert of(found, "spoiler").equals(of(alone, "z"))
    assert of(found, "random").loc["empirical_se", "value"] == pytest.approx(1, abs=0.2)


def test_failures_are_counted_by_kind_and_replay():
    found = study({"flaky": flaky, "z": known}, {"size": [3]}, n=1000)
    first, second = found.failures.itertuples()
    assert first.message.startswith("raised LinAlgError: singular at 2.")
    assert (second.message, first.count > second.count) == ("returned NaN", True)
    assert set(of(found, "flaky")["failed"]) == {first.count + second.count}
    assert (found.warning_codes, set(found.table["replications"])) == (["method_failed"], {1000})
    with pytest.raises(np.linalg.LinAlgError, match=first.message.partition(": ")[2]):
        eval(first.replay, {"np": np, "generate": generate, "methods": {"flaky": flaky}})


def test_a_few_failures_are_no_warning():
    found = study({"a": lambda x: known(x) if x[0] < 2.5 else None}, n=1000)
    assert (found.warnings, of(found, "a")["failed"].min() > 0) == ([], True)


@pytest.mark.parametrize(
    ("method", "words"),
    [
        (lambda x: 1 / 0, "raised ZeroDivisionError"),
        (lambda x: {"mean": 1}, "and not a number"),
        (lambda x: (x, x), "and not a number"),
        (lambda x: (1, -1), "a negative standard error"),
        (lambda x: (1, 1, 2, 0), "a low above its high"),
    ],
)
def test_a_method_that_always_fails_is_shown_so_and_holds_up_no_other(method, words):
    found = study({"bad": method, "z": known}, tol={"coverage": 0.05}, min_n=50)
    assert (found.stop_reason, of(found, "bad")["value"].isna().all()) == ("tolerance", True)
    assert warned(found, "'bad' failed on every data set")
    assert (warned(found, words), "bad always failed" in found.headline()) == (True, True)


def test_a_study_whose_only_method_always_fails_ends_and_reports(tmp_path):
    found = study({"bad": lambda x: None}, tol=0.1, min_n=10)
    assert (found.stop_reason, found.warning_codes) == ("constant", ["method_failed"])
    mc.report(found, tmp_path)
    assert mc.load(tmp_path).measures == found.measures


def test_a_condition_whose_data_cannot_be_made_costs_the_others_nothing():
    found = study({"z": known}, {"size": [-1, 5]}, n=500)
    assert (found.stop_reason, set(found.table["size"])) == ("failed", {5})
    assert warned(found, "At size=-1: No data could be made")


def test_data_that_ignore_the_rng_are_warned_of():
    found = mc.method_study(
        lambda rng: np.random.default_rng().random(3), {"z": known}, truth=0.5, n=20
    )
    assert "not_repeatable" in found.warning_codes


def test_ctrl_c_keeps_what_is_done_and_a_checkpoint_goes_on(tmp_path):
    class Impatient:
        calls = 0

        def __call__(self, data):
            Impatient.calls += 1
            if Impatient.calls == 800:
                raise KeyboardInterrupt
            return flaky(data)

    methods, grid = {"a": Impatient()}, {"size": [3, 4, 5]}
    with pytest.raises(mc.Interrupted) as stop:
        study(methods, grid, n=500, checkpoint=tmp_path / "run")
    assert set(stop.value.result.table["size"]) == {3, 4}
    resumed = study(methods, grid, n=500, checkpoint=tmp_path / "run")
    assert Impatient.calls < 2000
    whole = study(methods, grid, n=500)
    assert (resumed.measures, resumed.messages) == (whole.measures, whole.messages)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"methods": {}}, "methods must be a dict"),
        ({"methods": {"a": 3}}, "'a' must be a function"),
        ({"grid": {"sise": [1]}}, "unexpected keyword argument 'sise'"),
        ({"tol": {"cover": 0.1}}, "tol names 'cover'"),
        ({"tol": {("b", "bias"): 0.1}}, r"tol names \('b', 'bias'\)"),
        ({"tol": None}, "say when to stop"),
        ({"truth": "half"}, "truth must be a finite number"),
        ({"truth": lambda slope: slope}, "truth must take the grid's parameters"),
    ],
)
def test_bad_input_is_refused_at_once(keywords, words):
    with pytest.raises(ValueError, match=words):
        study(**{"methods": {"a": never_called}, "tol": 0.1} | keywords)


def test_the_headline_names_a_sole_condition_and_many_failures():
    found = study({"z": lambda x: known(x) if x[0] > 0.5 else None}, {"size": [5]}, n=400)
    failed = found.table["failed"][0] / 400
    assert " at size=5: z covered " in found.headline()
    assert found.headline().endswith(f"but failed on {failed:.0%}.")


def two_groups(rng):
    return rng.normal(size=(2, 12))


FORMS = {
    "test": (lambda d: stats.ttest_ind(*d), ["power"]),
    "number": (np.mean, ["bias", "empirical_se", "rmse"]),
    "interval": (lambda d: {"low": d.mean() - 0.4, "high": d.mean() + 0.4}, ["coverage", "power"]),
    "named": (
        lambda d: namedtuple("Found", "estimate se")(d.mean(), 24**-0.5),
        ["bias", "empirical_se", "model_se", "rmse", "coverage", "power"],
    ),
}


def test_a_method_gets_the_measures_that_its_answers_allow(tmp_path):
    methods = {name: method for name, (method, _) in FORMS.items()}
    study = mc.method_study(two_groups, methods, truth=0, n=600, seed=1)
    table = study.table
    assert {k: list(x) for k, x in table.groupby("method")["measure"]} == {
        name: measures for name, (_, measures) in FORMS.items()
    }
    assert (study.converged, table["failed"].max()) == (True, 0)
    for power in table.query("measure == 'power'")["value"]:
        assert stats.binomtest(round(600 * power), 600, 0.05).pvalue > FALSE_ALARM
    assert "test rejected in" in study.headline()
    assert mc.report(study, tmp_path).exists()


def test_a_huge_answer_is_that_methods_failure():
    methods = {"wild": lambda d: (1e160 if d[0, 0] > 2 else d.mean(), 1), "tame": np.mean}
    study = mc.method_study(two_groups, methods, truth=0, n=300, seed=1)
    assert study.converged
    assert study.failures["method"].tolist() == ["wild"]
