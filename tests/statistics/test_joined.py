"""Derived values that read quantiles, and the names P80 and == 5."""

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from mcstats.cli.main import main
from tests.support import (
    FALSE_ALARM,
    assert_rate_at_least,
    assert_resumes,
    covers,
    exponential,
    normal,
)

IQR = {"iqr": lambda s: s["P75"] - s["25%"]}
SURE = 1 - FALSE_ALARM


@pytest.mark.parametrize(("model", "law"), [(normal, stats.norm), (exponential, stats.expon)])
def test_an_interquartile_range_covers(model, law):
    truth = law.ppf(0.75) - law.ppf(0.25)
    found = [mc.estimate(model, derived=IQR, n=500, seed=seed) for seed in range(150)]
    assert_rate_at_least(sum(covers(x, truth) for x in found), 150, 0.95)


def test_its_value_is_numpys_and_its_error_is_that_of_theory():
    values = np.random.default_rng(1).normal(size=40_000)
    found = mc.analyze(values, derived=IQR)
    assert found.value == pytest.approx(stats.iqr(values))
    error = np.sqrt(0.25 / len(values)) / stats.norm.pdf(stats.norm.ppf(0.75))
    assert found.standard_error == pytest.approx(error, rel=0.2)


def test_the_errors_of_a_quantile_and_a_mean_partly_cancel():
    derived = {"over": lambda s: s["median"] - s["mean"], "both": lambda s: s["median"] + s["mean"]}
    found = mc.estimate(normal, derived=derived, n=100_000, seed=1)
    # The variances of the median and the mean are π/2 and 1, and their covariance is 1.
    for name, variance in (("over", np.pi / 2 - 1), ("both", np.pi / 2 + 3)):
        assert found[name].standard_error == pytest.approx(np.sqrt(variance / 1e5), rel=0.25)


def test_a_function_that_turns_within_an_interval_is_doubted():
    found = mc.estimate(normal, derived={"d": lambda s: abs(s["median"])}, n=2000, seed=1)
    assert "not_smooth" in found.warning_codes


def test_a_quantile_of_zero_cannot_be_divided_by():
    with pytest.raises(ValueError, match="derived 'd' is not a finite number"):
        mc.analyze([0.0] * 900 + [1.0] * 100, False, derived={"d": lambda s: s["P95"] / s["P10"]})


def test_it_resumes(tmp_path):
    assert_resumes(exponential, tmp_path / "run", derived={"d": lambda s: s["P80"] - s["mean"]})


def test_a_percentile_may_be_spelled_with_a_p():
    def costs(scale):
        return lambda rng: {"cost": rng.exponential(scale), "days": rng.random()}

    asked = {"statistics": {"cost": ["P5", "P99.5"]}, "tol": {("cost", "P5"): 0.05}, "seed": 1}
    found = mc.estimate(costs(1), **asked)
    assert found["cost", "P99.5"] is found["cost P99.5"] is found["cost", "99.5%"]
    assert found.targets == ["cost 5%"]
    assert mc.compare({"a": costs(1), "b": costs(2)}, **asked).targets == ["b cost 5%"]
    with pytest.raises(ValueError, match="below 100%"):
        mc.estimate(costs(1), statistics="P100", n=10)


def test_the_bootstrap_takes_the_same_names():
    values = [1, 2, 1, 3, 5, 7, 9, 4] * 10
    assert mc.bootstrap(values, "P80", seed=1).value == np.quantile(values, 0.8)
    assert mc.bootstrap(values, "== 1", seed=1).value == 0.25


def test_the_difference_of_a_quantile_and_its_multiple_is_never_too_narrow():
    rivals = {"a": exponential, "b": mc.vectorized(lambda rng, n: 0.9 * rng.exponential(size=n))}
    for seed in range(30):
        found = mc.compare(rivals, quantile=0.9, n=20_000, seed=seed)
        least = 0.1 * found.means["a"].half_width
        assert min(found.value - found.low, found.high - found.value) >= least


def test_an_output_or_a_category_may_still_be_called_p1():
    def winner(chance):
        return lambda rng: "P1" if rng.random() < chance else "P2"

    rivals = {"a": winner(0.3), "b": winner(0.5)}
    assert covers(mc.compare(rivals, target="P1", n=2000, confidence_level=SURE, seed=1), 0.2)
    found = mc.analyze({"P10": [1, 2, 6], "P90": [4, 4, 7]}, derived={"d": lambda s: s["P90"]})
    assert (found["P10"].value, found["d"].value) == (3, 5)


def test_equality_is_a_probability():
    found = mc.analyze({"roll": [5, 2, 5, 6]}, statistics="==5")
    assert (found["roll", "== 5"].value, found.statistic) == (0.5, "probability")


@pytest.mark.parametrize("word", ["== 5", "roll == 5", "roll===5", "roll=== 5,P50"])
def test_the_command_takes_equality(word, tmp_path, capsys):
    (path := tmp_path / "rolls.csv").write_text("roll\n5\n2\n5\n6\n")
    main(["analyze", str(path), "--no-report", "--statistics", word])
    assert "probability that roll == 5 is 0.5" in capsys.readouterr().out
