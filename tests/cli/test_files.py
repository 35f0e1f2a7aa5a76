"""``mcstats analyze`` on several files, chains and groups."""

import numpy as np
import pandas as pd
import pytest

import mcstats as mc
from mcstats.cli.main import main
from tests.support import strict_json

# Short enough for pandas to read exactly, as a last digit can break a tie in the ranks of R-hat.
DRAWS = np.random.default_rng(1).normal(size=(3, 400)).round(9)


@pytest.fixture
def analyze(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frames = [pd.DataFrame({"draw": range(400), "x": x, "stepsize__": x[0]}) for x in DRAWS]
    for number, frame in enumerate(frames, 1):
        frame.to_csv(f"run_{number}.csv", index=False)
    joined = pd.concat(frames, keys=list("abc"), names=["walker"]).reset_index(0)
    joined.assign(half=joined["draw"] // 200).sort_values("draw").to_csv("all.csv", index=False)

    def analyze(line, code=0):
        assert main(["analyze", *line.split(), "--json"]) == code
        out, err = capsys.readouterr()
        return strict_json(out) if out else err

    return analyze


FILES = "run_1.csv run_2.csv run_3.csv"


@pytest.mark.parametrize("given", [f"{FILES} --correlated", "all.csv --chain walker --column x"])
def test_files_or_a_column_give_the_chains(analyze, given):
    found, expected = analyze(f"{given} --no-report"), mc.analyze(DRAWS, correlated=True)
    assert list(found["outputs"]) == ["x"]
    for name in ("n", "value", "low", "high", "r_hat", "effective_n"):
        assert found[name] == pytest.approx(getattr(expected, name), rel=1e-9)


def test_a_stuck_file_is_named_and_the_report_overlays_the_chains(analyze, tmp_path):
    pd.read_csv("run_2.csv").eval("x = x + 3").to_csv("run_2.csv", index=False)
    found = analyze(f"{FILES} --correlated --tol 9", code=3)
    assert found["warning_codes"] == ["chains_disagree"]
    assert "file run_2.csv most of all" in found["warnings"][0]
    assert len(mc.load(tmp_path / "reports/run")["x"].traces) == 3
    assert list(tmp_path.glob("reports/run/figures/trace*"))


def test_it_says_how_many_more_draws_a_tolerance_takes(analyze):
    found = analyze(f"{FILES} --correlated --tol 0.01 --no-report", code=3)
    shorter_side = min(found["high"] - found["value"], found["value"] - found["low"])
    least, most = (1200 * ((x / 0.01) ** 2 - 1) for x in (shorter_side, found["half_width"]))
    assert least <= found["more_needed"] <= most + 1


def test_the_time_of_one_long_run_is_left_out_unless_asked_for(analyze):
    assert "draw" not in analyze("run_1.csv --correlated --no-report")["outputs"]
    assert "draw" not in mc.analyze(mc.read("run_1.csv"), correlated=True)
    assert "draw" in analyze("run_1.csv --column draw,x --no-report")["outputs"]
    assert "'walker'" in analyze("all.csv --no-report")["notes"][0]


def test_without_correlated_the_files_are_runs(analyze):
    found = analyze(f"{FILES} --column x --no-report")
    assert (found["n"], found["n_observations"], found["r_hat"]) == (3, 1200, None)
    assert found["low"] == pytest.approx(mc.analyze(DRAWS.mean(axis=1)).low)
    assert "--correlated" in found["notes"][0]


@pytest.mark.parametrize(
    "given",
    [
        "all.csv --by walker half",
        "all.csv --by walker --by half",
        "all.csv --by walker,half",
        "--by walker half all.csv",
    ],
)
def test_by_takes_several_columns(analyze, given):
    groups = analyze(f"{given} --column x --no-report")["groups"]
    assert len(groups) == 6
    own = next(x for x in groups if x["name"] == "x, walker = b, half = 1")
    assert (own["group"], own["value"]) == ("b, 1", pytest.approx(DRAWS[1, 200:].mean()))


def test_the_file_may_follow_one_name_for_by(analyze):
    assert len(analyze("--column x --no-report --by walker all.csv")["groups"]) == 3


def test_each_group_has_its_own_chains(analyze):
    found = analyze("all.csv --chain walker --by half --column x --no-report")["outputs"]
    assert found["x, half = 1"]["r_hat"] == pytest.approx(mc.analyze(DRAWS[:, 200:], True).r_hat)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("run_1.csv all.csv --correlated", "run_1.csv and all.csv differ in 'half'"),
        ("run_1.csv ./run_1.csv", "given twice"),
        ("all.csv --chain draw", "more chains (400) than draws in each (3): is --chain the right"),
        ("all.csv --chain walker --fit", "--fit needs independent draws"),
        ("--by walker absent.csv", "give a FILE"),
    ],
)
def test_bad_input_is_named(analyze, given, words):
    assert words in analyze(f"{given} --no-report", code=2)


def test_the_saved_draws_of_several_chains_read_back_as_chains(analyze, tmp_path, capsys):
    model = "import mcstats as mc\nc = mc.Chain(lambda g: 0, lambda g, s, n: (s, g.random(n)))"
    (tmp_path / "several.py").write_text(model)
    line = "run several.py:c --chains 3 --n 3000 --seed 1 --no-report --save-draws d.csv --json"
    assert main(line.split()) == 0
    run = strict_json(capsys.readouterr().out)
    draws = pd.read_csv("d.csv").groupby("chain")["value"]
    kept = [x.iloc[run["dropped"] // 3 :].mean() for _, x in draws]
    assert (len(kept), np.mean(kept)) == (3, pytest.approx(run["value"]))
    assert analyze("d.csv --chain chain --no-report")["settings"]["chains"] == 3


def test_it_names_the_column_that_disagrees_and_the_statistic_that_needs_most(tmp_path, capsys):
    x, y = np.random.default_rng(1).normal(size=(2, 4000))
    walker = np.repeat([0, 1], 2000)
    pd.DataFrame({"walker": walker, "x": x, "y": y + 5 * walker}).to_csv(
        path := tmp_path / "two.csv", index=False
    )
    asked = "--chain walker --statistics mean 99% --tol 0.01 --no-report"
    assert main(["analyze", str(path), *asked.split()]) == 3
    printed = capsys.readouterr().out
    assert "The chains disagree on 'y'." in printed
    assert "more of 'x 99%' are needed" in printed
