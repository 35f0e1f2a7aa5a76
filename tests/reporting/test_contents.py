"""What the standard reports say."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import mcstats as mc
from mcstats.reporting.exact import exact_of
from mcstats.reporting.standard import standard_sections
from tests.games.test_totals import day, pass_line
from tests.support import exponential

SIDES = 4


def until_a_one(state, dice):
    return mc.End() if dice.roll(SIDES) == 1 else state


def parts_of(result, kind):
    return [x for each in standard_sections(result) for x in each.parts if isinstance(x, kind)]


def words(result):
    captions = (x.caption for x in parts_of(result, mc.Table | mc.Figure))
    headings = (name for x in parts_of(result, mc.Table) for name in x.columns)
    return " ".join(
        [result.headline(), *result.notes, *parts_of(result, str), *captions, *headings]
    )


@pytest.mark.parametrize("engine", ["table", "literal"])
def test_a_game_s_report_has_its_exact_answers_and_law(engine, tmp_path):
    game = mc.Game(None, pass_line, engine=engine)
    mc.report(mc.estimate(game, n=500, ratios={"edge": ("money", "steps")}, seed=1), tmp_path)
    exact = pd.read_csv(tmp_path / "tables/estimate.csv", index_col="name")["exact"]
    expected = {"steps": 557 / 165, "money": -7 / 495, "win": 244 / 495, "lose": 251 / 495}
    assert exact.to_dict() == pytest.approx(expected | {"edge": -7 / 1671})
    law = pd.read_csv(tmp_path / "tables/distribution-of-steps-2.csv", index_col="k")
    assert law.loc[1, "exact P(X = k)"] == pytest.approx(1 / 3)
    loaded = mc.load(tmp_path)
    assert "law" in next(x for x in parts_of(loaded, mc.Figure) if x.plot == "histogram").options
    page = (tmp_path / "report.html").read_text()
    assert mc.report(loaded, tmp_path / "again").read_text() == page


def test_every_statistic_of_a_length_has_its_exact_value():
    k = np.arange(1, 400)
    pmf = 0.25 * 0.75 ** (k - 1)
    expected = {
        "mean": 4,
        "variance": 12,
        "std": 12**0.5,
        "median": 3,
        "90%": 9,
        "> 2": 0.75**2,
        ">= 2": 0.75,
        "< 2.5": 1 - 0.75**2,
        "<= 1": 0.25,
        "shortfall 90%": 9 + pmf @ np.maximum(k - 9, 0) / 0.1,
        "shortfall 40%": 2 - 0.25 / 0.4,
    }
    found = mc.estimate(mc.Game(0, until_a_one), statistics=list(expected), n=2000, seed=1)
    assert list(exact_of(found).values.values()) == pytest.approx([*expected.values(), 1])


def test_a_process_s_report_has_its_exact_shares():
    found = mc.estimate(mc.Process("dry", day), n=20_000, seed=1)
    assert exact_of(found).values == pytest.approx({"rain": 2.5 / 6, "dry": 5 / 6, "wet": 1 / 6})
    assert parts_of(found, mc.Figure)[-1].options["exact"].keys() == {"dry", "wet"}


@pytest.mark.parametrize(("engine", "expected"), [("table", 4), ("literal", None)])
def test_rules_edited_since_the_run_never_give_its_exact_answers(engine, expected, monkeypatch):
    game = mc.Game(0, until_a_one, engine=engine)
    found = mc.estimate(game, n=50, seed=1)
    monkeypatch.setitem(globals(), "SIDES", 9)
    assert game.exact().mean == pytest.approx(9)
    assert ((exact := exact_of(found)) and round(exact.values["steps"], 9)) == expected


def test_rules_that_cannot_be_solved_are_reported_without():
    found = mc.estimate(mc.Game([], until_a_one, engine="literal"), n=50, seed=1)
    assert "exact" not in words(found)


def test_a_game_s_result_can_still_be_pickled():
    found = mc.estimate(mc.Game(0, lambda *x: until_a_one(*x)), n=50, seed=1)
    assert pickle.loads(pickle.dumps(found)) == found


def scaled(factor, *more):
    return lambda rng: dict.fromkeys(["wait", *more], factor * rng.exponential())


@pytest.mark.parametrize(
    ("more", "keywords", "quantity"),
    [
        ((), {}, "mean of wait"),
        ((), {"workers": 2}, "mean of wait"),
        (("cost",), {}, "mean of wait"),
        (("cost",), {"target": "cost"}, "mean of cost"),
        ((), {"statistics": ["90%", "mean"]}, "0.9 quantile of wait"),
    ],
)
def test_a_comparison_names_the_quantity_and_leads_with_the_largest(more, keywords, quantity):
    plans = {"now": scaled(1, *more), "a": scaled(1.1, *more), "b": scaled(0.5, *more)}
    found = mc.compare(plans, n=2000, seed=1, **keywords)
    assert found.headline().startswith(f"The {quantity} is lower for b than for now")
    assert [row[:2] for row in parts_of(found, mc.Table)[0].rows] == [
        ["b", "lower"],
        ["a", "higher"],
    ]
    assert parts_of(found, mc.Figure)[0].options["label"] == f"difference in {quantity}"
    assert found.headline().endswith("It is higher for 'a'.")
    assert "saving" not in words(found)


def test_a_comparison_of_the_first_release_keeps_its_quantities_apart(tmp_path):
    found = mc.compare({k: scaled(k, "cost") for k in (1, 2, 3)}, n=50, seed=1)
    old = {k: x for k, x in found.to_dict().items() if k not in ("extras", "compared")}
    (tmp_path / "results.json").write_text(json.dumps(old))
    assert words(mc.load(tmp_path)) == words(found)


def test_a_sweep_s_report_shows_every_target_with_its_error():
    found = mc.sweep(lambda k: scaled(k, "cost", "stock"), {"k": [1, 2]}, n=50, seed=1)
    assert [x.options["name"] for x in parts_of(found, mc.Figure)] == ["wait", "cost", "stock"]
    stock = parts_of(found, mc.Table)[2].to_frame()
    assert list(stock["standard_error"]) == [x.result["stock"].standard_error for x in found]


def test_small_probabilities_have_exponents_but_narrow_intervals_do_not():
    rare = mc.analyze(np.arange(10**6) < 12)
    assert "1.20e-05 (95% interval 6.2e-06 to 2.10e-05)" in rare.headline()
    assert "0.0000" not in str(rare.to_table())
    assert "e-0" not in mc.analyze(0.5 + 1e-4 * np.arange(9)).headline()


def test_a_p_value_at_its_floor_says_so_and_stays_a_number():
    waits = mc.sample(exponential, 500, seed=1)
    ranking = mc.rank_fits(waits, ["normal"], n_resamples=199, seed=1)
    [pvalue] = ranking.to_frame()["pvalue"]
    assert f"≤ {pvalue:.3g}" in ranking._repr_html_()
    assert f"<= {pvalue:.3g}" in str(ranking.to_table())
    assert "≤" not in mc.Table(["p"], [[0.01]], floors={"p": [0.005]})._repr_html_()


def test_a_miss_that_is_beyond_chance_is_a_warning(tmp_path):
    def lottery(state, dice):
        dice.add("money", dice.choice([1e12, -1], [1e-12, 1 - 1e-12]))
        return until_a_one(state, dice)

    found = mc.estimate(mc.Game(0, lottery), n=2000, seed=1)
    page = mc.report(found, tmp_path).read_text()
    assert page.index("much too far from its interval") < page.index("<h2>")
    assert "By chance" not in page


def test_years_and_ids_take_no_commas():
    table = mc.Table(["year", "customer_id", "paid"], [[2024, 100234, 1500]])
    assert str(table).split()[-3:] == ["2024", "100234", "1,500"]
