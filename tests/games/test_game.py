import random
from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from mcstats.games.game_table import GameTable
from tests.support import FALSE_ALARM, assert_near, craps, pvalue_against, warned


def until_six(state, dice):
    return mc.End() if dice.roll(6) == 6 else state


def drift_home(place, dice):
    """Ends for sure, after 2 steps on average, but has no end of states."""
    place += dice.choice((-1, 1), p=(0.75, 0.25))
    return place or mc.End("home")


def test_craps_is_solved_exactly():
    law = mc.Game(None, craps).exact()
    assert law.outcomes == pytest.approx({"win": 244 / 495, "lose": 251 / 495}, rel=1e-12)
    assert law.mean == pytest.approx(557 / 165, rel=1e-12)
    assert law.variance == pytest.approx(245672 / 27225, rel=1e-12)
    assert law.pmf(1) == pytest.approx(1 / 3)


@pytest.mark.parametrize("engine", ["table", "literal"])
def test_craps_is_played_by_its_law(engine):
    game = mc.Game(None, craps, steps="rolls", outcome="result", engine=engine)
    result = mc.estimate(game, n=30_000, seed=1)
    assert (result.engine, result.name, result.targets) == (engine, "rolls", ["rolls"])
    assert_near(result, 557 / 165)
    assert_near(result["win"], 244 / 495)
    games = mc.sample(game, 30_000, seed=1)
    assert list(games) == ["rolls", "result"]
    assert (games["result"] == "win").mean() == result["win"].value
    assert pvalue_against(games["rolls"], game.exact()) > FALSE_ALARM


def test_the_law_behaves_as_scipy_s_geometric():
    law, expected = mc.Game(0, until_six).exact(), stats.geom(1 / 6)
    k = np.array([-3, 0, 1, 2.5, 7, 500, 1e12])
    for method in ("pmf", "cdf", "sf"):
        np.testing.assert_allclose(getattr(law, method)(k), getattr(expected, method)(k), 1e-10)
    assert list(law.ppf([0.1, 0.5, 0.99])) == list(expected.ppf([0.1, 0.5, 0.99]))


def test_a_state_that_is_seldom_left_keeps_its_digits():
    game = mc.Game(0, lambda state, dice: dice.choice((state, mc.End()), p=(1 - 1e-13, 1e-13)))
    assert game.exact().mean == pytest.approx(1e13, rel=1e-9)


def test_an_ending_can_be_the_target():
    result = mc.estimate(mc.Game(None, craps), target="win", tol=0.005, seed=1)
    assert result.statistic == "probability"
    assert result.half_width <= 0.005 < result["steps"].half_width


def test_games_far_longer_than_a_table_s_stride_are_all_finished():
    game = mc.Game(0, lambda state, dice: mc.End() if dice.roll(500) == 1 else state)
    assert_near(mc.estimate(game, n=50_000, seed=1), 500)


def test_steps_per_draw_shrink_to_fit_the_memory_budget():
    game = mc.get_sampler("dicecoin")
    moves, strides = game._enumerated(), []
    for max_bytes in (1, 200_000, 10**8):
        table = GameTable(moves, ("A", "B"), max_bytes)
        lengths, *_ = table.play(np.random.default_rng(1), 50_000, 10**6, None)
        assert pvalue_against(lengths, game.exact()) > FALSE_ALARM
        strides.append(table.stride)
    assert 1 == strides[0] < strides[1] < strides[2] == 64


def test_a_game_too_large_to_enumerate_is_played_literally():
    game = mc.Game(1, drift_home, max_work=5000)
    with pytest.raises(ValueError, match=r"5,000 calls.*max_work"):
        game.exact()
    result = mc.estimate(game, n=20_000, seed=1)
    assert result.engine == "literal"
    assert "literally" in result.notes[0]
    assert_near(result, 2)


def test_a_larger_budget_solves_the_game_but_does_not_change_its_draws():
    game = mc.Game(None, craps, max_work=50)
    before = mc.estimate(game, n=200, seed=1)
    assert game.exact(max_work=1000).mean == pytest.approx(557 / 165)
    assert mc.estimate(game, n=200, seed=1) == before


def test_a_step_with_no_limit_on_its_dice_is_played_literally():
    def roll_for_a_six(total, dice):
        while dice.roll(6) != 6:
            pass
        return mc.End() if dice.roll(2) == 1 else total

    result = mc.estimate(mc.Game(0, roll_for_a_six), n=3000, seed=1)
    assert result.engine == "literal"
    assert_near(result, 2)


@dataclass(eq=False)
class Hand:
    sixes: int = 0


@pytest.mark.parametrize("start", [[0], Hand()])
def test_a_state_that_changes_in_place_starts_afresh_in_every_game(start):
    def three_heads(state, dice):
        held = state if isinstance(state, list) else vars(state)
        key = 0 if isinstance(state, list) else "sixes"
        held[key] += dice.roll(2) - 1
        return mc.End() if held[key] == 3 else state

    assert_near(mc.estimate(mc.Game(start, three_heads), n=2000, seed=1), 6)


def test_a_game_that_may_never_end_is_refused_with_the_state_to_blame():
    def trap(state, dice):
        return "stuck" if state == "stuck" else dice.choice(("stuck", mc.End()), p=(1e-9, 1 - 1e-9))

    for ask in (mc.Game.exact, lambda game: mc.estimate(game, n=10)):
        with pytest.raises(ValueError, match=r"never end.*'stuck'"):
            ask(mc.Game("start", trap))


def test_an_endless_game_that_cannot_be_enumerated_is_reported():
    game = mc.Game(0, lambda state, dice: state + dice.roll(2), max_work=100, max_steps=5000)
    with pytest.raises(mc.SamplerError, match="5,000 steps of a game that may never end"):
        mc.estimate(game, n=10)


def test_rules_that_take_chance_from_elsewhere_are_refused():
    own = random.Random(1)
    game = mc.Game(0, lambda state, dice: mc.End() if own.random() < 0.5 else state)
    with pytest.raises(mc.SamplerError, match="all its chance from `dice`"):
        game.exact()


@pytest.mark.parametrize("engine", ["table", "literal"])
@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda dice: dice.roll(0), "sides must be at least 1"),
        (lambda dice: dice.roll(2.5), "sides must be a whole number"),
        (lambda dice: dice.choice([]), "at least one option"),
        (lambda dice: dice.choice("ab", p=[1]), "2 options but 1 prob"),
        (lambda dice: dice.choice("ab", p=[0.5, 0.6]), "sum to 1"),
        (lambda dice: dice.choice("ab", p=[1.5, -0.5]), "sum to 1"),
        (lambda dice: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_step_that_fails_is_reported_with_its_cause(engine, use, message):
    with pytest.raises(mc.SamplerError, match=message) as caught:
        mc.estimate(mc.Game(0, lambda _, dice: mc.End(use(dice)), engine=engine), n=5)
    assert caught.value.__cause__ is not None


def test_an_option_that_cannot_occur_is_never_taken():
    game = mc.Game(0, lambda _, dice: mc.End(dice.choice("abc", p=[0, 1, 0])))
    assert game.exact().outcomes == {"b": 1}


def test_an_ending_first_seen_late_is_counted_over_all_games():
    def rare(_, dice):
        return mc.End(7 if dice.roll(500) == 1 else 0)

    game = mc.Game(0, rare, engine="literal")
    seen = (mc.sample(game, 5000, seed=1)["outcome"] == 7).mean()
    assert mc.estimate(game, n=5000, seed=1)[7].value == seen > 0
    assert warned(mc.estimate(game, n=50, target="typo", seed=1), "No game has ended as 'typo'")


def test_labels_that_would_be_confused_are_refused():
    with pytest.raises(ValueError, match="read the same"):
        mc.Game(0, lambda _, dice: mc.End(dice.choice([1, "1"]))).exact()
    with pytest.raises(ValueError, match="labelled 'steps'"):
        mc.estimate(mc.Game(0, lambda _, dice: mc.End("steps")), n=5)
    with pytest.raises(ValueError, match="labels lists only 'win'"):
        mc.Game(None, craps, labels=["win"]).exact()


@pytest.mark.parametrize("side", [12, 60])
def test_a_rare_ending_is_accurate_relative_to_its_size(side):
    """A walk that must climb `side` rungs against the odds, while a second one wanders."""

    def step(state, dice):
        rung, place = state
        rung += dice.choice([1, -1], [0.2, 0.8])
        if rung in (0, side):
            return mc.End("top" if rung else "bottom")
        return rung, (place + dice.choice([0, 1, 7])) % 50

    law = mc.Game((1, 0), step).exact()
    assert (law.n_states > 2000) == (side == 60)
    assert law.outcomes["top"] == pytest.approx(3 / (4.0**side - 1), rel=1e-9, abs=0)


def three_sixes(ending):
    sixes = 0

    def step(state, dice):
        nonlocal sixes
        sixes = sixes + 1 if (face := dice.roll()) == 6 else 0
        if sixes == 3 or face == 1:
            sixes, label = 0, "sixes" if sixes else "one"
            return ending(label)
        return state if ending is mc.End else (state, [])

    return step


@dataclass(frozen=True)
class Tired:
    turns: int = field(default=0, compare=False, repr=False)


def tiring(state, dice):
    return mc.End() if dice.roll(12) == 1 or state.turns == 6 else Tired(state.turns + 1)


def ones(state, dice):
    if state is True or (type(state) is float and dice.roll() == 1):
        return mc.End()
    return dice.choice([1, 1.0, True], [0.8, 0.1, 0.1])


def straying(chance, draw):
    return lambda state, dice: mc.End() if draw() < chance or dice.roll() == 1 else state


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        (lambda: mc.Game(0, three_sixes(mc.End)), "memory in the state"),
        (lambda: mc.Process(0, three_sixes(lambda label: (0, [label]))), "memory in the state"),
        (lambda: mc.Game(Tired(), tiring), "count as equal.*compare=False"),
        (lambda: mc.Game(1, ones), "states 1 and (True|1.0) count as equal"),
        (lambda: mc.Game(0, straying(0.002, random.Random(1).random)), "chance from `dice`"),
        (lambda: mc.Game(0, straying(1e-12, random.random)), "chance from `dice`"),
        (lambda: mc.Game(0, straying(1e-12, np.random.mtrand.rand)), "chance from `dice`"),
    ],
)
def test_rules_whose_tables_would_be_of_another_game_are_refused(rules, cause):
    with pytest.raises(mc.SamplerError, match=cause):
        mc.estimate(rules(), n=100, seed=1)
    with pytest.raises(mc.SamplerError, match=cause):
        rules().exact()


def test_equal_states_that_play_alike_are_accepted():
    def step(state, dice):
        return mc.End() if dice.roll() == 1 else dice.choice([1, 1.0, True, Tired(9), Tired(2)])

    assert mc.Game(1, step).exact().mean == pytest.approx(6)


SIDES, HOUSE = 6, {"sides": 6}


def by_global(state, dice):
    return mc.End() if dice.roll(SIDES) == 1 else state


def by_helper(state, dice):
    return by_global(state, dice)


@pytest.mark.parametrize(
    "step",
    [by_global, by_helper, lambda x, dice: mc.End() if dice.roll(HOUSE["sides"]) == 1 else x],
)
def test_a_game_follows_a_variable_that_is_changed_between_runs(step, monkeypatch):
    game = mc.Game(0, step)
    assert_near(mc.estimate(game, n=5000, seed=1), 6)
    monkeypatch.setitem(globals(), "SIDES", 12)
    monkeypatch.setitem(HOUSE, "sides", 12)
    assert mc.estimate(game, n=5000, seed=1) == mc.estimate(mc.Game(0, step), n=5000, seed=1)
    monkeypatch.undo()
    assert game.exact().mean == pytest.approx(6)


def test_rules_that_have_not_changed_are_enumerated_once():
    calls = []
    game = mc.Game(0, lambda state, dice: calls.append(1) or by_global(state, dice))
    game.exact()
    before = len(calls)
    assert_near(mc.estimate(game, n=5000, seed=1), 6)
    assert len(calls) == before
