from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from mcstats.games.game_table import GameTable
from tests.support import FALSE_ALARM, assert_near, assert_resumes, craps, pvalue_against

ENGINES = ["table", "literal"]


def pass_line(point, dice):
    after = craps(point, dice)
    if type(after) is mc.End:
        dice.add("money", 1 if after.label == "win" else -1)
    return after


def board(square, dice):
    """Tolls in tenths, and a six gives another roll within the same turn."""
    roll = dice.roll(6)
    dice.add("turns", roll < 6)
    dice.add("tolls", 0.1 * (square % 3))
    return mc.End("home") if square + roll >= 40 else square + roll


def lottery(_, dice):
    if dice.roll(5000) == 1:
        dice.add("jackpot", 1000)
    return mc.End()


def test_a_pass_line_bet_loses_seven_in_495():
    law = mc.Game(None, pass_line).exact()
    assert law.means == {"money": pytest.approx(-7 / 495, rel=1e-12)}
    assert law.outcomes["win"] == pytest.approx(244 / 495)


def test_a_total_changes_neither_the_states_nor_the_law_of_the_length():
    plain, paid = (mc.Game(None, step).exact() for step in (craps, pass_line))
    assert paid.n_states == plain.n_states
    assert paid.pmf(range(30)) == pytest.approx(plain.pmf(range(30)))
    assert plain.means == {}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("start", "step"), [(None, pass_line), (0, board)])
def test_play_agrees_with_the_exact_means(start, step, engine):
    game = mc.Game(start, step, engine=engine)
    found = mc.estimate(game, n=10**6 if engine == "table" else 10**4, seed=1)
    assert found.engine == engine
    for name, mean in game.exact().means.items():
        assert_near(found[name], mean)


def test_the_tables_keep_a_total_with_its_own_game():
    games = mc.sample(mc.Game(None, pass_line), 5000, seed=1)
    assert list(games) == ["steps", "money", "outcome"]
    assert (games["money"] == np.where(games["outcome"] == "win", 1, -1)).all()


def test_a_total_has_the_same_law_at_every_stride_and_in_literal_play():
    game = mc.Game(0, board)
    literal = mc.sample(mc.Game(0, board, engine="literal"), 5000, seed=1)
    strides = set()
    for max_bytes in (1, 10**5, 10**8):
        table = GameTable(game._enumerated(), ("home",), max_bytes, game.totals)
        steps, _, (tolls, turns) = table.play(np.random.default_rng(1), 50_000, 100, None)
        assert pvalue_against(steps, game.exact()) > FALSE_ALARM
        pairs = [(tolls, literal["tolls"]), (steps - turns, literal["steps"] - literal["turns"])]
        assert all(stats.ks_2samp(a.round(9), b.round(9)).pvalue > FALSE_ALARM for a, b in pairs)
        strides.add(table.stride)
    assert len(strides) == 3


@pytest.mark.parametrize("settings", [{}, {"engine": "literal"}, {"max_work": 10}])
def test_a_rare_total_is_zero_in_the_games_that_do_not_add_to_it(settings):
    games = mc.sample(mc.Game(0, lottery, **settings), 100_000, seed=1)
    assert set(games["jackpot"]) == {0, 1000}


def test_a_total_that_no_trial_meets_asks_to_be_listed():
    def hidden(state, dice):
        getattr(dice, "ADD".lower())("prize", 2)
        return mc.End()

    with pytest.raises(ValueError, match=r"totals=\['prize'\]"):
        mc.estimate(mc.Game([], hidden), n=5)
    listed = mc.Game([], hidden, totals=["prize", "fine"])
    assert mc.sample(listed, 1).iloc[0].tolist() == [1, 2, 0, "end"]


def test_rules_without_totals_get_no_trial():
    calls = []
    mc.sample(mc.Game(0, lambda *_: calls.append(1) or mc.End(), engine="literal"), 3)
    assert len(calls) < 10


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("name", "amount", "message"),
    [
        ("x", np.nan, "'x' must stay finite, but nan"),
        ("x", -np.inf, "must stay finite"),
        ("x", 1e308, "must stay finite|too large to hold"),
        ("x", 10**400, "too large"),
        ("x", "3", "needs a number for 'x', got '3'"),
        ("x", None, "needs a number"),
        ("x", 1j, "needs a number"),
        (3, "x", "name of a total first"),
    ],
    ids=lambda x: str(x)[:12],
)
def test_a_total_that_is_not_a_finite_number_is_the_model_s_error(name, amount, message, engine):
    def step(state, dice):
        dice.add(name, amount)
        return mc.End() if state == 3 else state + 1

    with pytest.raises(mc.SamplerError, match=message):
        mc.estimate(mc.Game(0, step, engine=engine), n=10)


@pytest.mark.parametrize("amount", [Fraction(1, 2), Decimal("0.5"), np.float32(0.5)])
def test_any_kind_of_number_can_be_added(amount):
    game = mc.Game(0, lambda _, dice: dice.add("x", amount) or mc.End())
    assert game.exact().means["x"] == 0.5


@pytest.mark.parametrize("name", ["steps", "outcome", "end"])
def test_a_total_cannot_take_another_output_s_name(name):
    with pytest.raises(ValueError, match=f"the total '{name}' has the name"):
        mc.estimate(mc.Game(0, lambda _, dice: dice.add(name, 1) or mc.End()), n=10)


def test_amounts_that_take_chance_from_elsewhere_are_refused():
    rng = np.random.default_rng(1)
    with pytest.raises(mc.SamplerError, match="different things with the same dice"):
        mc.Game(0, lambda _, dice: dice.add("x", rng.random()) or mc.End()).exact()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_run_with_totals_resumes(tmp_path, engine):
    assert_resumes(mc.Game(None, pass_line, engine=engine), tmp_path / "saved", target="money")


def day(today, dice):
    tomorrow = dice.choice(["dry", "wet"], [0.9, 0.1] if today == "dry" else [0.5, 0.5])
    dice.add("rain", dice.roll(4) * (tomorrow == "wet"))
    return tomorrow, [tomorrow]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_process_s_total_is_a_mean_per_step(engine):
    weather = mc.Process("dry", day, engine=engine)
    assert weather.exact().means["rain"] == pytest.approx(2.5 / 6)
    found = mc.estimate(weather, tol=0.02, seed=1)
    assert found.headline().startswith("The mean per step of rain is 0.4")
    assert_near(found["rain"], 2.5 / 6)
    assert_near(found["wet"], 1 / 6)


def test_a_process_may_have_totals_and_no_labels():
    rain = mc.Process("dry", lambda *x: (day(*x)[0], []))
    assert_near(mc.estimate(rain, n=10**5, seed=1), rain.exact().means["rain"])
