"""Statistics, derived values and tolerances by name."""

import math

import numpy as np
import pytest

import mcstats as mc
from mcstats.stopping import precision
from tests.support import assert_near, craps, exponential, never_called, normal, queue


@mc.vectorized
def project(rng, size):
    z = rng.normal(size=size)
    return {"npv": 50 + 40 * z + 9 * rng.normal(size=size), "days": rng.gamma(9, size=size), "z": z}


ASKED = {"npv": ["mean", "10%", "90%", "< 0"], "days": "mean"}


def test_an_estimate_is_found_by_its_output_its_statistic_or_both(tmp_path):
    result = mc.estimate(project, statistics=ASKED, n=2000, seed=1)
    mc.report(result, tmp_path)
    for found in (result, mc.load(tmp_path)):
        assert list(found) == ["npv mean", "npv 10%", "npv 90%", "npv < 0", "days mean"]
        assert found["npv"] is found["npv", "mean"]
        assert found["npv", "10%"] is found["npv", "10.0 %"] is found["npv", 0.1] is found["10%"]
        assert found["npv", "<0.0"] is found["npv<0"] is found.outputs["npv < 0"]
        assert ("npv", "std") not in found
        assert "z" not in found
        with pytest.raises(KeyError, match="could be any of 'npv mean', 'days mean'"):
            found["mean"]


def test_a_sole_outputs_statistics_go_by_their_own_names():
    found = mc.estimate(normal, statistics=["std", "50%", "median"], quantile=0.999, n=9000, seed=1)
    assert list(found) == ["std", "median", "99.9%"]
    assert found["value"] is found["std"]
    assert found["50%"] is found[0.5] is found["value", "median"]
    assert found["99.9%"].quantile == 0.999


def test_a_quantile_by_its_level_is_the_statistic_of_that_name():
    ratios = {"r": ("npv", "days")}
    found = mc.estimate(project, quantile=[0.1, 0.5], ratios=ratios, n=2000, seed=1)
    assert list(found)[:3] == ["r", "npv 10%", "npv median"]
    assert found["days", "median"] is found["days", 0.5]


def test_an_output_named_like_a_statistic_is_still_that_output():
    data = {"mean": np.arange(9.0), "std": np.arange(9.0) ** 2, "other": np.ones(9)}
    assert mc.analyze(data, target="mean").targets == ["mean"]
    assert mc.analyze(data, target=("std", "mean")).targets == ["std", "mean"]
    assert mc.analyze(data, derived={"d": lambda s: 2 * s["mean"]}).value == 8


def test_each_statistic_meets_the_most_specific_of_its_tolerances():
    tol = {"npv": 3, ("npv", "< 0"): 0.004, "90%": 1.5}
    found = mc.estimate(project, statistics=ASKED, tol=tol, seed=1)
    assert found.converged
    assert found.targets == ["npv mean", "npv 10%", "npv 90%", "npv < 0"]
    for name, allowed in zip(found.targets, (3, 3, 1.5, 0.004), strict=True):
        x = found[name]
        # The allowance for skewness falls at another rate, but is a small part of the width.
        assert x.n_needed == pytest.approx(found.n * (x.half_width / allowed) ** 2, rel=0.01)
        assert x.n_needed <= found.n
    assert found.n_needed == found["npv", "< 0"].n_needed > 0.9 * found.n
    assert (found["days"].n_needed, found["days"].confidence_level) == (None, 0.95)


def test_a_named_relative_tolerance_is_not_undone_by_a_plain_absolute_one():
    found = mc.estimate(project, statistics=ASKED, tol=9, rtol={("npv", "< 0"): 0.03}, seed=1)
    assert len(found.targets) == 5
    assert found["npv", "< 0"].half_width <= 0.03 * found["npv", "< 0"].value


def test_tolerances_by_name_need_no_statistics_and_may_name_an_ending():
    found = mc.estimate(project, tol={"days": 0.05}, seed=1)
    assert (found.name, found.targets, found.n) == (
        "days",
        ["days"],
        mc.estimate(project, target="days", tol=0.05, seed=1).n,
    )
    for engine in ("table", "literal"):
        game = mc.estimate(mc.Game(None, craps, engine=engine), tol={"win": 0.02}, seed=1)
        assert game.targets == ["win"]
        assert_near(game, 244 / 495)


@pytest.mark.parametrize("target", [("npv", "10%"), [("npv", "10%")], "npv 10%", "10%"])
def test_a_target_may_be_one_statistic(target):
    found = mc.estimate(project, statistics=ASKED, target=target, tol=3, seed=1)
    assert found.targets == ["npv 10%"]
    assert mc.describe(found).name == "npv"
    assert mc.estimate(project, **found.settings, seed=1) == found


def test_intervals_stand_alone_or_hold_at_once_as_asked():
    def run(**keywords):
        return mc.estimate(project, statistics=ASKED, seed=1, **keywords)

    together, apart = run(tol=2), run(tol=2, joint=False)
    assert (together.joint, together["npv"].confidence_level) == (True, 0.99)
    assert (apart.joint, apart["npv"].confidence_level) == (False, 0.95)
    assert apart.n < 0.8 * together.n
    assert (run(n=99).joint, run(n=99, joint=True).joint) == (False, True)


def test_controls_improve_the_means_and_leave_the_rest():
    asked = {"statistics": ["mean", "std", "90%"], "n": 5000, "seed": 1}
    plain, controlled = (mc.estimate(project, controls=x, **asked) for x in (None, {"z": 0}))
    assert controlled["npv", "mean"].standard_error < plain["npv", "mean"].standard_error / 4
    assert_near(controlled["npv", "mean"], 50)
    for name in ("std", "90%"):
        assert controlled["npv", name].high == plain["npv", name].high
    assert "z" not in controlled.targets


def test_bounds_guarantee_a_probability_too():
    uniform = mc.vectorized(lambda rng, size: 10 * rng.random(size))
    tol = {"mean": 0.2, "> 9": 0.01}
    found = mc.estimate(uniform, statistics=tol.keys(), bounds=(0, 10), tol=tol, seed=1)
    assert found.converged
    assert {x.method for x in found.outputs.values()} == {"betting confidence sequence"}
    assert_near(found["> 9"], 0.1)


def test_a_derived_ratio_is_the_ratio():
    derived = {"d": lambda s: s["npv"] / s["days"], "log": lambda s: math.log(s["r"])}
    found = mc.estimate(
        project,
        ratios={"r": ("npv", "days")},
        derived=derived,
        rtol=0.02,
        n=None,
        target="r",
        seed=1,
    )
    assert found["d"].value == pytest.approx(found["r"].value, rel=1e-12)
    assert found["d"].half_width == pytest.approx(found["r"].half_width, rel=1e-7)
    expected = found["r"].standard_error / found["r"].value
    assert found["log"].standard_error == pytest.approx(expected, rel=1e-7)


def test_a_derived_value_replaces_its_ingredients_among_the_targets_unless_they_are_asked_for():
    derived = {"sharpe": lambda s: s["npv"] / s["npv", "std"]}
    assert mc.estimate(project, derived=derived, n=9).targets == ["sharpe", "days", "z"]
    found = mc.estimate(project, derived=derived, statistics={"npv": "mean"}, n=9)
    assert found.targets == ["sharpe", "npv mean"]


@pytest.mark.parametrize("engine", ["table", "literal"])
def test_a_process_takes_ratios_and_functions_of_its_shares(engine):
    def day(today, dice):
        tomorrow = dice.choice(["dry", "wet"], [0.9, 0.1] if today == "dry" else [0.5, 0.5])
        return tomorrow, [tomorrow]

    found = mc.estimate(
        mc.Process("dry", day, engine=engine),
        ratios={"odds": ("dry", "wet")},
        derived={"gap": lambda s: s["dry"] - s["wet"]},
        tol={"odds": 0.2, "gap": 0.01},
        seed=1,
    )
    assert (found.converged, found.targets) == (True, ["odds", "gap"])
    assert_near(found["odds"], 5)
    assert_near(found["gap"], 2 / 3)
    assert found["gap"].standard_error == pytest.approx(2 * found["wet"].standard_error)


def test_a_function_of_many_shares_works():
    board = mc.get_sampler("monopoly")
    derived = {"half": lambda s: sum(s[square] for square in range(1, 21))}
    found = mc.estimate(board, derived=derived, target="half", n=100_000, seed=1)
    assert_near(found, sum(board.exact().shares[square] for square in range(1, 21)))


def test_a_function_may_divide_by_an_event_that_is_yet_to_be_seen():
    found = mc.estimate(exponential, derived={"wait": lambda s: 1 / s["> 9"]}, rtol=0.3, seed=1)
    assert found.converged
    assert_near(found, math.exp(9))


def test_a_run_gives_up_on_a_function_at_its_turning_point(monkeypatch):
    monkeypatch.setattr(precision, "PATIENCE", 1024)
    found = mc.estimate(normal, derived={"square": lambda s: s["mean"] ** 2}, tol=1, seed=1)
    assert (found.stop_reason, found.warning_codes) == ("not_smooth", ["not_smooth"] * 2)


def test_every_look_has_every_statistic():
    looks = list(mc.iter_estimates(project, statistics=ASKED, tol={"90%": 2}, seed=1))
    assert all(len(look.outputs) == 5 and look.name == "npv 90%" for look in looks)
    assert looks[-1] == mc.estimate(project, statistics=ASKED, tol={"90%": 2}, seed=1)


@pytest.mark.parametrize("sampler", [exponential, queue(0.5)], ids=["independent", "chain"])
def test_existing_data_give_what_the_run_gave(sampler):
    asked = {"statistics": ["std", "> 2", "90%", "shortfall 90%"]}
    run = mc.estimate(sampler, n=50_000, chains=1, seed=1, **asked)
    data = mc.analyze(mc.sample(sampler, 50_000, seed=1), sampler is not exponential, **asked)
    for name in run:
        assert (data[name].low, data[name].high) == pytest.approx((run[name].low, run[name].high))


def test_a_checkpoint_follows_new_tolerances_but_not_new_statistics(tmp_path):
    def run(tol, statistics=ASKED, **more):
        return mc.estimate(project, statistics=statistics, tol=tol, seed=1, **more)

    run({"days": 0.1}, checkpoint=tmp_path / "saved")
    resumed, fresh = run({"10%": 1}, checkpoint=tmp_path / "saved"), run({"10%": 1})
    assert resumed.outputs == fresh.outputs
    assert resumed.history == fresh.history[-len(resumed.history) :]
    with pytest.raises(ValueError, match="was made with statistics="):
        run(1, ["std"], checkpoint=tmp_path / "saved")


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"statistics": ["mean", "q95"]}, "no statistic is named 'q95'.*'shortfall 99%'"),
        ({"statistics": [0.95]}, "no statistic is named 0.95.*'95%'"),
        ({"statistics": "100%"}, "below 100%"),
        ({"statistics": "> nan"}, "no statistic is named"),
        ({"statistics": []}, "must list 1 to 1,000"),
        ({"statistics": {}}, "is empty"),
        ({"statistics": {"a": ["mode"]}}, "no statistic is named 'mode'"),
        ({"statistics": "95%", "bounds": (0, 1)}, "bounds cannot be combined with '95%'.*betting"),
        ({"ratios": {"r": ("a", "b")}, "bounds": (0, 1)}, "bounds cannot be combined with ratios"),
        ({"statistics": "std", "controls": {"a": 0}}, "correct only means"),
        ({"statistics": ["mean"], "tol": {"95%": 1}}, "'95%', which is not estimated"),
        ({"statistics": {"a": "mean"}, "tol": {("a", "std"): 1}}, "not estimated"),
        ({"tol": {}}, "tol is empty"),
        ({"tol": {"a": -1}}, "tol for 'a' must be above 0"),
        ({"joint": "no"}, "True or False"),
        ({"derived": {"d": 3}}, "must be a function"),
        ({"derived": {"d": lambda s: 1 / 0}}, "'d' raised ZeroDivisionError"),
        ({"derived": {"d": lambda s: s["a"].nope}}, "'d' raised AttributeError"),
        ({"derived": {"d": lambda s: sum(s)}}, "must name each value"),
        ({"derived": {"d": lambda s: 3}}, "reads no output"),
    ],
)
def test_a_bad_request_is_refused_before_any_draw(keywords, words):
    with pytest.raises(ValueError, match=words):
        mc.estimate(never_called, **{"tol": 0.1} | keywords)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"statistics": {"nvp": "mean"}}, "'nvp', which is not among the outputs 'npv', 'days'"),
        ({"tol": {"dsys": 1}}, "'dsys', which is not estimated.*'npv', 'days', 'z'"),
        ({"statistics": ASKED, "tol": {"z": 1}}, "'z', which is not estimated"),
        ({"tol": {"npv": 1}, "target": "days"}, "'days' has no tolerance"),
        ({"tol": {"npv": 1, "days": 1}, "target": "days"}, "target leaves that out"),
        ({"derived": {"d": lambda s: s["nvp"]}}, "reads 'nvp', which is not among the outputs"),
        ({"derived": {"d": lambda s: s["npv", "sd"]}}, "no statistic is named 'sd'"),
        ({"derived": {"npv": lambda s: s["days"]}}, "has the name of an output"),
        ({"derived": {"d": lambda s: math.log(-s["days"])}}, r"ValueError.*s\['days'\] = [89]"),
        ({"derived": {"d": lambda s: np.sqrt(-s["days"])}}, "not a finite number but nan"),
        (
            {"derived": {"d": lambda s: s["days"] / 0}, "target": "npv"},
            "not a finite number but inf",
        ),
        ({"derived": {"d": lambda s: s["days"] > 0}}, "not a finite number but True"),
        ({"derived": {"d": lambda s: s["z"] if s["days"] > 5 else 0}}, "same values every time"),
    ],
)
def test_what_needs_the_outputs_is_refused_by_the_first_look(keywords, words):
    sizes = []

    def counted(rng, size):
        sizes.append(size)
        return project(rng, size)

    with pytest.raises(ValueError, match=words):
        mc.estimate(mc.vectorized(counted), **{"tol": 1e-9} | keywords, seed=1)
    assert sum(sizes) <= 8192


def test_a_process_and_a_label_have_no_distribution():
    with pytest.raises(ValueError, match=r"counts visits.*no '95%'"):
        mc.estimate(mc.get_sampler("monopoly"), statistics="95%", tol=1)
    with pytest.raises(ValueError, match="'win' is a label"):
        mc.estimate(mc.Game(None, craps), statistics={"win": "std"}, tol=1)


@pytest.mark.parametrize("beside", ["99%", "> 0"])
def test_a_constant_outputs_quantile_or_event_does_not_end_the_wait_for_its_shortfall(beside):
    rare = mc.vectorized(lambda rng, size: 1e6 * (rng.random(size) < 1e-4))
    found = mc.estimate(rare, statistics=[beside, "shortfall 99%"], tol=5000, seed=1)
    assert found.converged
    assert_near(found["shortfall 99%"], 10_000)


@pytest.mark.parametrize("corner", [abs, lambda x: max(x, 0)])
def test_a_corner_is_warned_about_wherever_the_interval_would_miss(corner):
    for z in (-3, -2.1, 0, 2.1, 3):
        data = np.random.default_rng(1).permutation([-1, 1] * 500) + z / 1000**0.5
        assert mc.analyze(data, derived={"d": lambda s: corner(s["mean"])}).warning_codes == [
            "not_smooth"
        ]
    assert not mc.analyze(data + 0.1, derived={"d": lambda s: corner(s["mean"])}).warnings


def test_a_function_of_an_event_never_seen_costs_the_other_estimates_nothing():
    found = mc.estimate(normal, derived={"wait": lambda s: 1 / s["> 9"]}, n=2000, seed=1)
    assert found["wait"].warning_codes == ["no_interval"]
    assert_near(found["value"], 0)


def test_a_variance_is_never_negative_and_two_values_have_varied():
    assert mc.analyze([0, 0, 0, 0, 1, 9], statistics="variance").low == 0
    assert mc.analyze([1, 2], statistics="std").warning_codes == ["few_draws"]


def test_a_run_that_gives_up_names_the_target_that_held_it():
    found = mc.estimate(project, tol={"npv": 1e-5, "days": 1}, seed=1)
    assert found.warnings[0].endswith("draws, for 'npv'.")
    assert found.to_frame()["n_needed"].idxmax() == 0


def test_the_key_mean_picks_neither_an_ending_nor_a_control():
    game = mc.estimate(mc.Game(None, craps), statistics=["mean", "std"], tol={"mean": 0.2}, seed=1)
    assert game.targets == [game["mean"].name] == ["steps mean"]
    found = mc.estimate(project, statistics={"npv": "mean"}, controls={"z": 0}, n=99, seed=1)
    assert found["mean"] is found["npv"]


@pytest.mark.parametrize("target", [("a", "90%"), ("a", "b"), ("b", 0.5)])
def test_the_recorded_settings_repeat_a_run_whose_target_is_a_tuple(target):
    def pair(rng):
        return {"a": rng.random(), "b": rng.random()}

    first = mc.estimate(pair, quantile=[0.5, 0.9], target=target, n=200, seed=1)
    assert mc.estimate(pair, **first.settings, seed=1).targets == first.targets


def test_a_share_of_the_error_rate_is_shown_to_two_digits():
    found = mc.estimate(
        lambda rng: rng.random(), statistics=["mean", "80%", "90%"], n=100, joint=True, seed=1
    )
    assert "(98.3% interval" in found["mean"].headline()
