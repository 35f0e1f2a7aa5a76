"""The commands that decide."""

import sys

import pytest

import mcstats as mc
from mcstats.cli.main import main
from tests.support import strict_json

MODEL = """
def cost(rng, stock=20, penalty=4):
    return stock + penalty * max(rng.poisson(20) - stock, 0)

def lavish(rng):
    return cost(rng, 40)
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    (tmp_path / "shop.py").write_text(MODEL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line, code=0):
        assert main([*line.split(), "--seed", "1", "--json"]) == code
        out, err = capsys.readouterr()
        return strict_json(out) if out else err

    return run


def test_best_of_a_grid_or_of_several_models(run):
    how = "--best min --indifference 0.2"
    found = run(f"best shop.py:cost --grid stock=15,23,30 --set penalty=4 {how}")
    assert found["best"] == mc.load("reports/best").best == "stock=23"
    assert run(f"best shop.py:lavish lean=shop.py:cost {how} --no-report")["best"] == "lean"
    capped = run(f"best shop.py:cost --grid stock=22..24 {how} --max-n 90 --no-report", code=3)
    assert (capped["best"], len(capped["remaining"])) == (None, 3)
    assert "two or more models" in run(f"best shop.py:cost {how}", code=2)
    assert "--indifference must be above 0" in run(
        "best shop.py:cost --grid stock=1,2 --best max --indifference 0", code=2
    )


def test_a_threshold_for_a_run_and_for_a_sweep(run):
    assert run("run shop.py:cost --threshold 30")["verdict"] == "below"
    assert mc.load("reports/cost").verdict == "below"
    run("sweep shop.py:cost --grid stock=5,10,23 --threshold 30 --tol 1 --common-random-numbers")
    stored = mc.load("reports/cost-sweep")
    assert (stored.first("below"), stored.settings["common_random_numbers"]) == (
        {"stock": 23},
        True,
    )
