"""Statistics in comparisons, sweeps, calibrations and replicate studies."""

import numpy as np
import pytest

import mcstats as mc
from tests.statistics.test_every_design import CV, DESIGNS, SURE, TRUTHS, model
from tests.support import assert_near, assert_rate_at_least, covers, exponential


def shop(scale):
    def day(rng, size):
        customers = 1 + rng.poisson(5, size)
        return {"wait": scale * rng.gamma(customers), "customers": customers}

    return mc.vectorized(day)


SHOPS = {"old": shop(1), "new": shop(0.9)}


@pytest.mark.parametrize("design", DESIGNS)
def test_differences_of_every_statistic_hold_and_gain_from_pairing(design):
    rivals = {"a": model(design), "b": model(design, lambda u: -0.9 * np.log(u))}
    found = mc.compare(rivals, statistics=TRUTHS.keys(), n=2**15, confidence_level=SURE, seed=1)
    truths = {"variance": -0.19, "> 2": np.exp(-2 / 0.9) - np.exp(-2)}
    truths["<= 0.5"] = np.exp(-0.5) - np.exp(-0.5 / 0.9)
    for name, own in TRUTHS.items():
        assert covers(found["b", name], truths.get(name, -0.1 * own)), name
        assert covers(found.means[f"a {name}"], own), name
    assert all(found.savings[f"b {name}"] > 4 for name in ("std", "90%", "shortfall 90%"))


def test_a_comparison_takes_ratios_derived_values_and_tolerances_by_name(tmp_path):
    found = mc.compare(
        SHOPS,
        ratios={"each": ("wait", "customers")},
        derived={"log": lambda s: np.log(s["wait", "std"] + 1)},
        tol={"each": 0.001},
        seed=1,
    )
    assert (found.converged, found.targets) == (True, ["new each"])
    assert_near(found["new", "each"], -0.1)
    assert_near(found["new", "log"], np.log((0.9 * 11**0.5 + 1) / (11**0.5 + 1)))
    assert found.headline().startswith("The ratio 'each' is lower for new than for old")
    mc.report(found, tmp_path)
    assert mc.load(tmp_path)["new", "each"] == found["new"]


def test_asking_for_the_mean_changes_no_figure_of_a_comparison():
    plain = mc.compare(SHOPS, target="wait", tol=0.01, seed=1)
    for more in ({"statistics": {"wait": "mean"}, "tol": 0.01}, {"tol": {"wait": 0.01}}):
        found = mc.compare(SHOPS, seed=1, **more)
        assert (found.n, found["new", "wait"].low) == (plain.n, plain.low)


def test_each_rival_may_have_its_own_tolerance_and_a_checkpoint(tmp_path):
    def run(tol, **more):
        rivals = SHOPS | {"best": shop(0.5)}
        return mc.compare(rivals, statistics={"wait": ["std", "90%"]}, tol=tol, seed=1, **more)

    run({"new": 0.1}, checkpoint=tmp_path / "saved")
    tol = {"new": 0.02, ("best", "90%"): 0.2}
    found = run(tol, checkpoint=tmp_path / "saved", workers=2)
    assert found.targets == ["new wait std", "new wait 90%", "best wait 90%"]
    assert found.outputs == run(tol).outputs


def test_quantiles_that_move_in_steps_are_not_taken_to_cancel():
    """Both medians are 1, but either may well come out as 0."""
    rivals = {p: mc.vectorized(lambda rng, size, p=p: rng.random(size) < p) for p in (0.505, 0.515)}
    found = [mc.compare(rivals, statistics="median", n=1000, seed=seed) for seed in range(40)]
    assert_rate_at_least(sum(covers(x, 0) for x in found), 40, 0.95)


def test_a_sweep_has_a_column_for_each_target():
    tol = {"10%": 0.1, "std": 0.1}
    found = mc.sweep(shop, {"scale": [1, 2]}, statistics={"wait": tol.keys()}, tol=tol, seed=1)
    assert found.table["wait std"].tolist() == pytest.approx([11**0.5, 2 * 11**0.5], abs=0.2)
    assert found.headline().startswith("The 0.1 quantile of wait runs from")


def test_a_calibration_counts_the_statistics_that_it_has_truths_for():
    asked = {"statistics": ["90%", "> 2"], "tol": {"90%": 0.05, "> 2": 0.005}, "seed": 1}
    truths = {name: TRUTHS[name] for name in asked["statistics"]}
    found = mc.calibrate(exponential, truths, 30, **asked)
    assert_rate_at_least(found.coverage * 30, 30, 0.95)
    assert 1 < found.cost < 1.5
    assert mc.calibrate(exponential, truths | {"> 2": 0.3}, 5, **asked).coverage == 0


@pytest.mark.parametrize(
    ("asked", "truth", "std"),
    [
        ({"statistics": ["mean", "90%"], "target": "90%"}, TRUTHS["90%"], 3),
        ({"statistics": "std"}, 1, 2**0.5),
        ({"derived": CV}, 1, 1),
    ],
)
def test_a_replicate_study_studies_any_statistic(asked, truth, std):
    study = mc.replicate_study(
        exponential, [1000, 30_000], 30, confidence_level=SURE, seed=1, **asked
    )
    assert covers(study.slope, -1)
    assert (study.truth, study.std) == pytest.approx((truth, std), rel=0.1)
    assert "variance of the estimated" in study.headline()


def test_a_sweep_shows_the_statistics_that_have_no_tolerance():
    found = mc.sweep(
        shop, {"scale": [1]}, statistics={"wait": ["std", "9%"]}, tol={"9%": 1}, seed=1
    )
    assert found.table["wait std"][0] == found.points[0].result["std"].value


def test_a_replicate_study_owns_up_to_unbounded_intervals():
    study = mc.replicate_study(exponential, [50], 5, statistics="99%", seed=1)
    assert study.warning_codes == ["few_draws"]


def test_a_comparisons_report_gives_each_statistic_an_axis_of_its_own(tmp_path):
    found = mc.compare(SHOPS, statistics={"wait": ["mean", "> 9"]}, n=500, seed=1)
    text = mc.report(found, tmp_path).with_suffix(".md").read_text()
    assert text.count("](figures/intervals") == 2
    assert found.means["old wait mean"].headline().startswith("The mean of old wait is")
