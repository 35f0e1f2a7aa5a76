"""What took time to make is kept, and what was started is ended."""

import io
import os
import shlex
import sys
from contextlib import redirect_stderr

import pandas as pd
import pytest

import mcstats as mc
from mcstats.cli.main import main
from mcstats.runtime import progress
from tests.support import normal, python

MODELS = """
import ctypes, itertools, mcstats as mc
from scipy import stats
calls = itertools.count()

def ends(rng, by):
    if next(calls) == 150:
        raise {"error": RuntimeError, "interrupt": KeyboardInterrupt}[by]
    return rng.normal()

def crashes(rng):
    ctypes.string_at(0)

def shifted(rng, m=0):
    return rng.normal(m)

model = mc.Model(lambda x: x, {"x": stats.norm()})
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.py").write_text(MODELS)


def test_another_result_in_the_same_folder_keeps_the_earlier_one(tmp_path):
    first, second = (mc.estimate(normal, n=20, seed=seed) for seed in (1, 2))
    for result in (first, first, second, second):
        mc.report(result, "out", sections=[])
    (kept,) = tmp_path.glob("out/results-*.json")
    assert (mc.load(kept).seed, mc.load("out").seed) == (1, 2)


@pytest.mark.parametrize(("by", "code"), [("error", 1), ("interrupt", 130)])
@pytest.mark.parametrize("exists", [False, True])
def test_the_finished_draws_are_saved(by, code, exists, tmp_path, capsys):
    if exists:
        (tmp_path / "d.csv").write_text("an earlier run")
    line = f"run m.py:ends --set by={by} --n 500 --seed 1 --save-draws d.csv --no-report"
    assert main(line.split()) == code
    name = "d-unfinished-1.csv" if exists else "d.csv"
    assert name in capsys.readouterr().err
    expected = mc.sample(lambda rng: rng.normal(), 150, seed=1)
    pd.testing.assert_frame_equal(pd.read_csv(name), expected)
    assert not exists or (tmp_path / "d.csv").read_text() == "an earlier run"


def test_a_crash_in_the_first_draws_of_a_checkpoint_is_a_workers():
    line = "run m.py:crashes --n 50 --workers 2 --checkpoint run --no-report"
    done = python("-m", "mcstats", *line.split())
    assert (done.returncode, "a worker died" in done.stderr) == (1, True)


def test_a_program_that_hangs_is_killed_at_max_time(capsys):
    command = shlex.join(["sh", "-c", "sleep 60; echo 1", "sh", "{seed}"])
    assert main(["run", "--exec", command, "--n", "1", "--max-time", "0.1", "--no-report"]) == 3
    assert "--max-time ran out" in capsys.readouterr().err


def test_a_full_standard_error_does_not_end_a_run(monkeypatch):
    class Full(io.StringIO):
        def write(self, text):
            tried.append(text)
            raise OSError(28, "No space left on device")

    tried, ticks = [], iter(range(10**6))
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(ticks))
    with redirect_stderr(Full()):
        assert mc.estimate(lambda rng: rng.normal(), tol=1, seed=1).converged
    assert tried


@pytest.mark.skipif(os.name != "posix", reason="it limits the size of files")
def test_a_file_that_is_too_large_is_named():
    script = """
import resource, mcstats as mc
result = mc.estimate(lambda rng: rng.normal(), n=5000, seed=1)
report = mc.report
resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
report(result, "out", sections=[])
"""
    assert "File too large: 'out/results.json'" in python("-B", "-c", script).stderr


def test_a_headline_cannot_steer_a_terminal():
    assert "\x1b" not in mc.analyze({"a\x1b[2J": [1.0, 4.0, 2.0]}).headline()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("compare m.py:shifted --set m=5 --vary m=1,2", "both --set and --vary"),
        ("run m.py:model --seeded", "--seeded is for a plain function"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(line, words, capsys):
    assert main([*line.split(), "--n", "9", "--no-report"]) == 2
    assert words in capsys.readouterr().err


def test_a_programs_failure_suggests_no_python(capsys):
    command = shlex.join([sys.executable, "-c", "exit(3)", "{seed}"])
    assert main(["run", "--exec", command, "--n", "9", "--no-report"]) == 1
    assert "mc." not in capsys.readouterr().err
