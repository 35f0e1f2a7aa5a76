import json
import os
import shlex
import subprocess
import sys

import pandas as pd
import pytest

import mcstats as mc
from studies.dicecoin.__main__ import main
from tests.browser import assert_shows_offline
from tests.support import python, strict_json

QUICK = ["--sizes", "10,100", "1000", "--replicates", "5"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_whole_study(tmp_path):
    done = python("-m", "studies.dicecoin", "--tol", 0.1, "--json", "--save-games", "g.csv", *QUICK)
    assert done.returncode == 0, done.stderr
    printed = strict_json(done.stdout)
    assert (printed["format"], printed["converged"], printed["engine"]) == (1, True, "table")
    assert printed["half_width"] <= 0.1
    assert "17.540922" in done.stderr

    folder = tmp_path / "reports/dicecoin"
    assert strict_json((folder / "results.json").read_text()).items() >= printed.items()
    games = pd.read_csv("g.csv")
    assert (len(games), games["cycles"].mean()) == pytest.approx((printed["n"], printed["value"]))
    assert list(pd.read_csv(folder / "tables/how-many-games-are-enough.csv")["n"]) == [
        10,
        100,
        1000,
    ]
    assert_shows_offline(folder / "report.html", tmp_path)

    markdown = (folder / "report.md").read_text()
    assert markdown.count("\n## ") == 9
    again = python(*shlex.split(markdown.splitlines()[-1])[1:], "--json", "--no-report")
    assert strict_json(again.stdout) == printed
    remade = mc.report(mc.load(folder), tmp_path / "again")
    assert remade.read_text() == (folder / "report.html").read_text()


def test_no_report_writes_nothing(tmp_path, capsys):
    assert main(["--n", "1e3", "--no-report"]) == 0
    assert "from 1,000 games" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_a_run_that_stops_short_exits_3_and_still_reports(tmp_path):
    assert main(["--tol", "1e-4", "--max-time", "0.1", "--out", "short"]) == 3
    assert "unfinished" in (tmp_path / "short/report.md").read_text()


@pytest.mark.parametrize("options", [["--n", "1"], ["--n", "2", "--coins", "0", "--pot", "0"]])
def test_a_tiny_run_still_reports(tmp_path, options):
    assert main([*options, *QUICK, "--seed", "1"]) == 0
    assert " nan" not in (tmp_path / "reports/dicecoin/report.md").read_text()


def test_rolls_takes_over_large_rules_and_says_so(capfd):
    assert main(["--players", "8", "--n", "500", "--json", "--no-report"]) == 0
    out, err = capfd.readouterr()
    assert (json.loads(out)["engine"], json.loads(out)["exact"]) == ("rolls", None)
    assert "rolls engine took over" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tol 0", "--tol must be above 0"),
        ("--tol -1e-3", "--tol must be above 0"),
        ("--tol nan", "--tol must be a finite number"),
        ("--tol 0.1 --n 5", "either a tolerance or a fixed n"),
        ("--confidence 95", "give 0.95"),
        ("--coins -1", "--coins must be a whole number from 0"),
        ("--coins 1e9", "to 1,000"),
        ("--players 1", "--players must be"),
        ("--seed -1", "--seed must be at least 0"),
        ("--sizes 1", "at least 2"),
        ("--replicates 1", "at least 2"),
        ("--engine fast", "invalid choice"),
        ("--out file/report", "file is not a folder"),
        ("--save-games games.txt", ".parquet"),
        ("--save-games file/games.csv", "file is not a folder"),
    ],
)
def test_bad_input_gets_one_line_and_touches_nothing(tmp_path, capsys, options, message):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit) as caught:
        sys.exit(main(options.split()))
    out, err = capsys.readouterr()
    assert (caught.value.code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert os.listdir() == ["file"]


def test_the_progress_bar_shows_on_a_terminal_only():
    pty = pytest.importorskip("pty")
    arguments = ["-m", "studies.dicecoin", "--tol", "3e-4", "--max-time", "2.5", "--no-report"]
    assert python(*arguments).stderr == ""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    shown = b""
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        while b"Seed" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    assert "games  ±" in shown.decode()
    assert " left" in shown.decode()
