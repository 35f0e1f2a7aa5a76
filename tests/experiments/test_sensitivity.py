import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from benchmarks.models import SOBOL_CASES
from tests.support import assert_rate_at_least, covers, exponential

ISHIGAMI = SOBOL_CASES["Ishigami"][0]
NORMALS = {"a": stats.norm(), "b": stats.norm()}


def all_hold(found, names, truths):
    shown = [found[name, index] for index in ("first", "total") for name in names]
    return all(map(covers, shown, np.ravel(truths)))


@pytest.mark.parametrize(
    ("case", "points", "tol"),
    [
        ("Ishigami", "sobol", 0.01),
        ("Ishigami", "iid", 0.05),
        ("Sobol's g, eight inputs", "sobol", 0.05),
    ],
)
def test_the_indices_hold_jointly(case, points, tol):
    model, *truths = SOBOL_CASES[case]
    found = [mc.sensitivity(model, tol=tol, points=points, seed=seed) for seed in range(20)]
    assert_rate_at_least(sum(all_hold(x, model.inputs, truths) for x in found), 20, 0.95)
    assert all(x.converged and x.joint and x.n <= 330_000 for x in found)
    assert all(x[name].half_width <= tol for x in found for name in x)


def test_the_outputs_level_changes_nothing():
    raised = mc.Model(lambda **x: ISHIGAMI.function(**x) + 1e6, ISHIGAMI.inputs, vectorized=True)
    plain, moved = (mc.sensitivity(x, tol=0.03, seed=1).to_frame() for x in (ISHIGAMI, raised))
    assert moved.iloc[:, 2:].to_numpy() == pytest.approx(plain.iloc[:, 2:].to_numpy(), abs=1e-9)


def test_n_counts_evaluations_and_an_unused_input_is_named():
    calls = []

    def function(a, b):
        calls.append(a)
        return {"y": a, "z": b}

    found = mc.sensitivity(mc.Model(function, NORMALS), target="y", n=3000, seed=1)
    assert found.n == found["b", "total"].n == len(calls) == 2048
    assert (found.quantity, found.ranking, found["b", "total"].value) == ("y", ["a", "b"], 0)
    assert 0 < found["b", "total"].high < 0.02  # it might matter at a few points
    assert (found.warnings, found["a"].statistic) == ([], "first-order index")
    assert "Changing 'b' never changed the output." in found.notes


def test_an_integrands_inputs_are_numbered():
    found = mc.sensitivity(mc.Integrand(lambda u: u[:, 0] + 2 * u[:, 1], 2), seed=1)
    assert found["u[1]", "first"].value == pytest.approx(0.8, abs=0.01)


def test_a_cap_says_so_and_a_checkpoint_goes_on(tmp_path):
    short = mc.sensitivity(ISHIGAMI, tol=0.02, max_n=6000, seed=1, checkpoint=tmp_path / "run")
    assert (short.n, short.warning_codes[0]) == (5120, "max_n")
    resumed = mc.sensitivity(ISHIGAMI, tol=0.02, checkpoint=tmp_path / "run")
    assert resumed == mc.sensitivity(ISHIGAMI, tol=0.02, seed=1)


@pytest.mark.parametrize(
    ("model", "keywords", "words"),
    [
        (
            mc.Model(lambda a, b: a, NORMALS, correlation={("a", "b"): 0.5}),
            {},
            "'a' and 'b' are corr",
        ),
        (mc.Model(lambda a, b: 3.5, NORMALS), {}, "no variance to share out"),
        (mc.Model(lambda a, b: 3.5, NORMALS, vectorized=True), {}, "no variance to share out"),
        (mc.Model(lambda a, b: {"x": a, "y": b}, NORMALS), {}, "'x', 'y': choose one with target"),
        (mc.Model(lambda a, b: "text", NORMALS), {}, "must be one number"),
        (exponential, {}, "needs an mc.Model"),
        (ISHIGAMI, {"n": 100}, "n must be at least 640"),
        (ISHIGAMI, {"tol": -1}, "tol must be above 0"),
        (ISHIGAMI, {"points": "lhs"}, "points must be one of"),
    ],
)
def test_bad_input_is_refused_with_the_reason(model, keywords, words):
    with pytest.raises(ValueError, match=words):
        mc.sensitivity(model, **keywords)


def test_a_function_with_chance_of_its_own_is_refused():
    def noisy(a, b):
        return a + np.random.default_rng().normal(size=len(a))

    with pytest.raises(ValueError, match="two answers for the same inputs"):
        mc.sensitivity(mc.Model(noisy, NORMALS, vectorized=True), seed=1)


@pytest.mark.parametrize(
    ("law", "is_heavy"), [(stats.binom(4, 0.01), False), (stats.pareto(2.5), True)]
)
def test_a_heavy_tail_is_judged_of_the_output(law, is_heavy):
    model = mc.Model(lambda a, b: a + b, {"a": stats.norm(), "b": law}, vectorized=True)
    found = mc.sensitivity(model, n=2**18, seed=1)
    assert found.warning_codes.count("heavy_tail") == is_heavy
