import copy
import json
import pickle
import re
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from mcstats.runtime.warning_codes import DOUBTS, Code
from mcstats.storage.schema import SCHEMA
from tests.formats.make_samples import HERE
from tests.support import ROOT, craps, exponential, normal

QUICK = {"n_resamples": 299, "seed": 1}
X = np.random.default_rng(1).exponential(size=200)
WAVE = np.sin(np.arange(500) / 9)
PARETO = mc.vectorized(lambda rng, size: rng.pareto(1.2, size))


def controlled(rng, size):
    return {"x": rng.normal(size=size), "y": rng.random(size)}


CASES = {
    "max_n": lambda: mc.estimate(normal, tol=0.01, max_n=2000, seed=1),
    "max_time": lambda: mc.estimate(normal, tol=1e-4, max_time=0.01, seed=1),
    "mean_near_zero": lambda: mc.estimate(normal, rtol=0.1, seed=1),
    "below_resolution": lambda: mc.estimate(lambda rng: 1e15 + rng.normal(), tol=0.01, seed=1),
    "not_enough_data": lambda: mc.analyze(X, tol=0.01),
    "heavy_tail": lambda: mc.estimate(PARETO, n=10_000, seed=1),
    "correlated": lambda: mc.bootstrap(WAVE, **QUICK),
    "not_independent": lambda: mc.ecdf(mc.estimate(mc.Integrand(np.exp, 1, "sobol"), n=128)),
    "constant": lambda: mc.analyze([1.5, 1.5]),
    "event_not_seen": lambda: mc.estimate(
        mc.Game(None, craps, engine="literal"), n=9, target="wni"
    ),
    "few_draws": lambda: mc.analyze([1.5]),
    "denominator_near_zero": lambda: mc.analyze(
        {"a": WAVE, "b": 0 * WAVE}, ratios={"r": ("a", "b")}
    ),
    "not_smooth": lambda: mc.analyze(X, derived={"gap": lambda s: abs(s["mean"] - X.mean())}),
    "unsettled": lambda: mc.analyze(np.arange(5000), correlated=True),
    "chains_disagree": lambda: mc.analyze([X, X[::-1] + 9], correlated=True),
    "level_shift": lambda: mc.analyze(np.concatenate([X + 9, X, X[::-1], X]), correlated=True),
    "control_mismatch": lambda: mc.estimate(
        mc.vectorized(controlled),
        n=10_000,
        controls={"x": 0.05 + mc.estimate(mc.vectorized(controlled), n=10_000, seed=1).value},
        seed=1,
    ),
    "not_repeatable": lambda: mc.estimate(lambda rng: np.random.default_rng().random(), n=50),
    "divergences": lambda: mc.analyze({"x": X, "divergent__": X > 3}),
    "calls_failed": lambda: mc.estimate(
        mc.external(lambda seed: 1 / (seed % 3)), n=60, missing="omit", seed=1
    ),
    "point_failed": lambda: mc.sweep(lambda k: 1 / k, {"k": [0]}, n=5),
    "extreme_statistic": lambda: mc.bootstrap(X, max, **QUICK),
    "resamples_undefined": lambda: mc.bootstrap([0, 0, 1], "skewness", **QUICK),
    "few_resamples": lambda: mc.bootstrap(X, n_resamples=20, seed=1),
    "ties": lambda: mc.goodness_of_fit(X.round(1), stats.expon(), **QUICK),
    "rounding": lambda: mc.two_sample_test([0.3] * 9, [0.1 + 0.2] * 9, **QUICK),
    "impossible_values": lambda: mc.goodness_of_fit([0, 1, 5], stats.binom(2, 0.5), **QUICK),
    "poisson_limit": lambda: mc.rank_fits([3, 4, 3, 4, 5], ["negative-binomial"], **QUICK),
    "low_coverage": lambda: mc.calibrate(normal, 9, 20, n=50, seed=1),
    "power_not_reached": lambda: mc.find_sample_size(lambda rng, n: False, max_size=99, seed=1),
    "other": lambda: replace(mc.analyze(X), warnings=["Mind the gap."]),
}


def test_the_page_explains_every_code_and_no_other():
    page = (ROOT / "docs/warnings.md").read_text()
    listed = re.findall(r"^\| `(\w+)`( †)? \|", page, re.MULTILINE)
    assert sorted(code for code, _ in listed) == sorted(get_args(Code))
    assert not {code for code, is_harmless in listed if is_harmless} & set(DOUBTS)


@pytest.mark.parametrize("code", CASES)
def test_each_warning_has_its_code_which_is_stored_with_it(code, tmp_path):
    result = CASES[code]()
    assert code in result.warning_codes
    assert ("other" in result.warning_codes) == (code == "other")
    assert len(result.warning_codes) == len(result.warnings)
    (tmp_path / "results.json").write_text(json.dumps(result.to_dict()))
    for again in (mc.load(tmp_path), pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert (again, again.warning_codes) == (result, result.warning_codes)


def as_first_released(stored):
    if isinstance(stored, list):
        return [as_first_released(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    later = ["extras", *SCHEMA[stored["kind"]].added.split()] if "kind" in stored else []
    return {k: as_first_released(x) for k, x in stored.items() if k not in later}


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("max_n", "The run reached max_n after 2,000 draws, before the tolerance was met."),
        ("constant", "Every one of the 2 values gave 1.5, so the interval means nothing."),
        ("other", "Mind the gap."),
    ],
)
def test_a_file_stored_without_codes_is_given_them(code, text, tmp_path):
    stored = json.loads((HERE / "results-1/a02e803/means.json").read_text())
    (tmp_path / "results.json").write_text(json.dumps(stored | {"warnings": [text]}))
    assert mc.load(tmp_path).warning_codes == [code]


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("results-1/a02e803/*")), ids=lambda path: path.name
)
def test_every_warning_in_the_first_releases_samples_is_known(path):
    assert "other" not in mc.load(path).warning_codes


def test_a_sweep_keeps_the_codes_of_its_points():
    found = mc.sweep(lambda k: exponential, {"k": [1, 2]}, tol=0.01, max_n=2000, seed=1)
    assert found.warning_codes == ["max_n", "max_n"]


def test_a_users_own_key_of_that_name_keeps_its_place(tmp_path):
    result = mc.analyze([1.5]).with_extras(warning_codes="mine")
    old = as_first_released(result.to_dict()) | {"warning_codes": "mine"}
    for stored in (result.to_dict(), old):
        (tmp_path / "results.json").write_text(json.dumps(stored))
        loaded = mc.load(tmp_path)
        assert loaded.to_dict()["warning_codes"] == loaded.extras["warning_codes"] == "mine"
        assert loaded.warning_codes == ["few_draws"]


@pytest.mark.parametrize("key", ["output", "statistic_name", "rival"])
def test_a_users_key_survives_a_result_gaining_a_field_of_that_name(key, tmp_path):
    result = mc.analyze(X).with_extras(**{key: [7]})
    for stored in (result.to_dict(), as_first_released(result.to_dict()) | {key: [7]}):
        (tmp_path / "results.json").write_text(json.dumps(stored))
        loaded = mc.load(tmp_path)
        assert loaded.to_dict()[key] == loaded.extras[key] == [7]
        assert loaded.headline() == result.headline()
