"""What a result promises: one flag, a headline that says why, and notes where no action is due."""

from itertools import count

import numpy as np
import pandas as pd
import pytest

import mcstats as mc
from mcstats.cli.main import main
from tests.support import assert_rate_at_least, autoregression, craps, exponential, noted

PARETO = mc.vectorized(lambda rng, size: 1 + rng.pareto(1.5, size))


def keeping_state():
    last = [0.0]

    def model(rng):
        last[0] = 0.9 * last[0] + rng.normal()
        return last[0]

    return model


DOUBTED = {
    "correlated": lambda: mc.estimate(keeping_state(), tol=0.5, seed=1),
    "heavy_tail": lambda: mc.estimate(PARETO, n=100_000, seed=1),
    "constant": lambda: mc.analyze(np.zeros(30)),
}


@pytest.mark.parametrize("code", DOUBTED)
def test_a_doubt_leaves_a_run_unconverged_with_its_estimate_and_its_report(code, tmp_path):
    result = DOUBTED[code]()
    assert (result.converged, result.warning_codes) == (False, [code])
    assert result.headline().startswith("Not converged: ")
    assert np.isfinite(result.value)
    assert "Not converged: " in mc.report(result, tmp_path).read_text()
    assert not mc.load(tmp_path).converged


def test_a_sound_run_of_fixed_size_converges_and_so_does_a_sound_analysis():
    assert mc.estimate(exponential, n=500, seed=1).converged
    assert mc.analyze([4, 7, 13, 16]).converged


def test_thirty_zeros_have_no_interval_and_the_command_exits_3(tmp_path):
    found = mc.analyze(np.zeros(30))
    assert (found.low, found.high) == (-np.inf, np.inf)
    (path := tmp_path / "runs.csv").write_text("loss\n" + "0\n" * 30)
    assert main(["analyze", str(path), "--no-report"]) == 3
    path.write_text("loss,wait\n" + "".join(f"0,{x * 7 % 11}\n" for x in range(30)))
    assert main(["analyze", str(path), "--no-report"]) == 0


def test_another_outputs_doubt_stays_with_it():
    model = mc.vectorized(lambda rng, n: {"x": rng.random(n), "wild": rng.standard_cauchy(n)})
    result = mc.estimate(model, target="x", tol=0.01, seed=1)
    assert (result.converged, result["wild"].warning_codes) == (True, ["heavy_tail"])
    assert not mc.estimate(model, n=10_000, seed=1).converged


def test_a_constant_beside_outputs_that_vary_is_a_note_and_not_the_headline():
    result = mc.estimate(lambda rng: {"beds": 3, "wait": rng.random()}, tol=0.05, seed=1)
    assert (result.converged, result.warnings, result.name) == (True, [], "wait")
    assert noted(result, "'beds'")


@pytest.mark.parametrize("how", [{"min_n": 50}, {"max_n": 500}])
def test_bringing_the_first_look_forward_gets_a_note(how):
    def model(rng):
        return rng.normal()

    options, note = {"a": model, "b": lambda rng: 1 + rng.normal()}, "may have been missed"
    for ask in (
        lambda **more: mc.estimate(model, tol=0.5, seed=1, **more),
        lambda **more: mc.decide(model, threshold=5, seed=1, **more),
        lambda **more: mc.compare(options, tol=0.5, seed=1, **more),
        lambda **more: mc.select_best(options, best="min", indifference=0.1, seed=1, **more),
    ):
        assert (noted(ask(**how), note), noted(ask(), note)) == (True, False)
    assert noted(mc.decide(model, threshold=5, n=100, seed=1), note)
    assert not noted(mc.estimate(model, n=100, seed=1), note)


def test_a_run_that_has_seen_nothing_spends_the_budget_that_it_was_given():
    silent = mc.vectorized(lambda rng, size: rng.binomial(1, 1e-12, size))
    found = mc.estimate(silent, rtol=0.1, max_n=3_000_000, seed=1)
    assert (found.n, found.converged, found.high) == (3_000_000, False, np.inf)


def test_a_rate_of_errors_is_never_negative():
    table = {"errors": [0] * 99 + [1], "bits": [1000] * 100}
    assert mc.analyze(table, False, ratios={"rate": ("errors", "bits")}).low == 0


def test_a_band_covers_where_a_curve_has_hardly_ever_left_zero():
    chances = np.array([0.0005, 0.0005, 0.01, 0.3])
    found = mc.calibrate(lambda rng: 1.0 * (rng.random() < chances), chances, 60, tol=0.05, seed=1)
    assert_rate_at_least(found.coverage * 60, 60, 0.95)


def yahtzee(_, dice):
    return mc.End("yahtzee" if dice.roll(6) == dice.roll(6) == dice.roll(6) else "not")


@pytest.mark.parametrize("engine", ["table", "literal"])
def test_the_endings_are_the_targets_of_a_game_whose_length_is_constant(engine):
    result = mc.estimate(mc.Game(None, yahtzee, engine=engine), rtol=0.1, seed=1)
    assert (result.converged, result.statistic) == (True, "probability")
    assert result["yahtzee"].half_width <= 0.1 * result["yahtzee"].value
    assert result.n < 50_000


@pytest.mark.parametrize("engine", ["table", "literal"])
def test_other_games_say_how_to_pick_their_endings(engine):
    game = mc.Game(None, craps, engine=engine)
    assert noted(mc.estimate(game, tol=0.1, seed=1), 'target="outcome"')
    picked = mc.estimate(game, target="outcome", tol=0.01, seed=1)
    assert (sorted(picked.targets), picked["win"].half_width <= 0.01) == (["lose", "win"], True)


def test_a_runs_own_seed_or_number_is_left_out():
    def draw(seed):
        return np.random.default_rng(seed).random()

    calls = count()
    for model in (
        mc.seeded(lambda seed: {"mine": seed, "wait": draw(seed)}),
        mc.seeded(lambda seed: {"mine": next(calls), "wait": draw(seed)}),
        lambda rng: {"mine": next(calls), "wait": rng.random()},
    ):
        result = mc.estimate(model, tol=0.05, max_n=5000, seed=1)
        assert (list(result), result.converged, noted(result, "'mine'")) == (["wait"], True, True)
    named = mc.estimate(model, target="mine", n=100, seed=1)
    assert named.name == "mine"


def test_so_is_that_of_existing_runs(tmp_path, capsys):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"run": range(40), "seed": rng.integers(2**31, size=40)})
    frame["wait"] = rng.random(40)
    assert list(mc.analyze(frame, tol=0.5)) == ["wait"]
    frame.to_csv(path := tmp_path / "runs.csv", index=False)
    assert main(["analyze", str(path), "--tol", "0.5", "--no-report"]) == 0
    assert "'run', 'seed'" in capsys.readouterr().out


def test_divergences_are_a_doubt_that_more_draws_will_not_lift(tmp_path):
    draws = mc.sample(autoregression(0.3), 4000, seed=1)["value"].to_numpy().reshape(4, -1)
    diverging = np.arange(4000).reshape(4, -1) % 100 == 0
    found = mc.analyze({"mu": draws, "divergent__": diverging}, correlated=True)
    assert (list(found), found.converged, found.warning_codes) == (["mu"], False, ["divergences"])
    for place in range(4):
        table = pd.DataFrame({"divergent__": 1 * diverging[place], "mu": draws[place]})
        table.to_csv(tmp_path / f"{place}.csv", index=False)
    assert main(["analyze", *map(str, tmp_path.glob("*.csv")), "--correlated", "--no-report"]) == 3


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_so_are_those_in_arvizs_data():
    found = mc.analyze(pytest.importorskip("arviz").load_arviz_data("centered_eight"))
    assert (found.warning_codes[0], "48 of 2,000" in found.warnings[0]) == ("divergences", True)


def test_a_result_has_no_truth_value():
    values = np.arange(20) % 7 / 2
    for result in (mc.analyze(values), mc.goodness_of_fit(values, "normal", n_resamples=9)):
        with pytest.raises(TypeError, match="neither true nor false"):
            bool(result)


def test_the_headline_names_a_doubted_target_that_it_does_not_give():
    def model(rng, size):
        return {"tame": rng.normal(size=size), "wild": rng.pareto(1.2, size)}

    result = mc.estimate(mc.vectorized(model), n=10_000, seed=1)
    assert "'wild'" in result.headline().split(". ")[0]
    assert not noted(result, "The interval allows for that")


def test_a_counter_that_starts_again_in_each_call_is_left_out():
    model = mc.vectorized(lambda rng, size: {"k": np.arange(size), "x": rng.normal(size=size)})
    result = mc.estimate(model, tol=0.1, max_n=10**5, seed=1)
    assert (result.converged, list(result)) == (True, ["x"])


@pytest.mark.parametrize("name", ["run", "seed"])
def test_so_is_a_run_number_that_starts_again_in_each_group(name, tmp_path, capsys):
    costs = np.random.default_rng(1).normal(10, 1, 300)
    table = {name: np.tile(np.arange(100), 3), "plan": np.repeat(list("abc"), 100), "cost": costs}
    pd.DataFrame(table).to_csv(path := tmp_path / "runs.csv", index=False)
    assert main(["analyze", str(path), "--by", "plan", "--tol", "0.3", "--no-report"]) == 0
    assert f"{name}, plan" not in capsys.readouterr().out


def test_a_single_chain_that_was_not_asked_for_gets_a_note():
    assert noted(mc.estimate(autoregression(0.5), n=9000, seed=1), "a single chain")
    assert not noted(mc.estimate(autoregression(0.5), n=9000, chains=1, seed=1), "a single chain")
