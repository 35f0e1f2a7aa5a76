"""Whatever goes wrong around a command, the estimate and its seed are not lost."""

import errno
import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pandas as pd
import pytest

import mcstats as mc
from mcstats import cli
from mcstats.cli.main import main
from mcstats.runtime import files
from studies.dicecoin.__main__ import main as dicecoin
from tests.processes import started
from tests.support import exponential, python, strict_json

SHORT = "run dicecoin --tol 0.01 --max-n 2000 --seed 7"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


def full_disk(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("workers", [[], ["--workers", 2]])
def test_a_model_that_exits_has_failed(workers):
    Path("model.py").write_text("import sys\ndef f(rng):\n    sys.exit(0)\n")
    done = python("-m", "mcstats", "run", "model.py:f", "--n", 5, *workers)
    assert (done.returncode, "f() called sys.exit(0)" in done.stderr) == (1, True)


@pytest.mark.parametrize("more", ["", "--json"])
@pytest.mark.parametrize("to", ["a closed pipe", "/dev/full"])
def test_output_that_cannot_be_written_costs_neither_the_report_nor_the_exit_code(to, more):
    if to == "a closed pipe":
        reader, writer = os.pipe()
        os.close(reader)
    elif os.path.exists(to):
        writer = os.open(to, os.O_WRONLY)
    else:
        pytest.skip(f"there is no {to}")
    line = [sys.executable, "-m", "mcstats", *f"{SHORT} --out out {more}".split()]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, text=True, timeout=240)
    os.close(writer)
    assert (done.returncode, mc.load("out").seed) == (3, 7)
    assert mc.load("out").headline() in done.stderr
    assert "Seed: 7" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_model_that_prints_to_a_closed_pipe_has_not_failed():
    Path("model.py").write_text("def f(rng):\n    print('x' * 99)\n    return rng.random()\n")
    with started(
        "-m",
        "mcstats",
        "run",
        Path("model.py").resolve().as_posix() + ":f",
        "--n",
        5000,
        "--out",
        Path("out").resolve(),
    ) as command:
        command.stdout.readline()
        command.stdout.close()
        command.stderr.close()
        assert command.wait(240) == 0
    assert mc.load("out").n == 5000


@pytest.mark.parametrize(
    ("command", "line"),
    [
        (main, "run dicecoin --save-draws games.csv"),
        (dicecoin, "--sizes 10 --replicates 2 --save-games games.csv"),
    ],
)
def test_the_estimate_and_report_come_before_the_draws_are_saved(command, line, monkeypatch, capfd):
    Path("games.csv").write_text("earlier")
    monkeypatch.setattr(pd.DataFrame, "to_csv", full_disk)
    assert command(f"{line} --n 500 --seed 7 --out out --json".split()) == 2
    out, errors = capfd.readouterr()
    assert errors.index("Seed: 7") < errors.index("Report: ") < errors.index("games.csv: No space")
    assert strict_json(out)["value"] == mc.load("out").value
    assert Path("games.csv").read_text() == "earlier"


def run_study(study, line="--n 500 --seed 7 --out out"):
    return cli.run(cli.parser("study", "", tol=1, out="out"), study, line.split())


def test_a_study_that_saves_as_it_estimates_keeps_its_report_too(monkeypatch):
    monkeypatch.setattr(pd.DataFrame, "to_csv", full_disk)
    code = run_study(lambda args: cli.Outcome(cli.estimate(exponential, args, save_to="x.csv")))
    assert (code, "No space" in mc.load("out").warnings[0]) == (2, True)


def test_a_failure_between_the_estimate_and_its_summary_still_shows_it(capfd):
    assert run_study(lambda args: full_disk(cli.estimate(exponential, args))) == 2
    errors = capfd.readouterr().err
    assert mc.estimate(exponential, n=500, seed=7).headline() in errors
    assert "Seed: 7" in errors


def test_a_report_that_cannot_be_written_does_not_cost_the_json(monkeypatch, capfd):
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    assert main(f"{SHORT} --json".split()) == 2
    assert strict_json(capfd.readouterr().out)["seed"] == 7


def nested(depth):
    return "[" * depth + "]" * depth


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text.replace('"options": {}', '"options": {"colour": 1}'), "colour"),
        (lambda text: text.replace("{\n", f'{{"deep": {nested(900)},', 1), "nested"),
        (lambda text: text.replace('"output": null', '"output": "absent"'), "absent"),
        (lambda text: text.replace('"plot": "tail"', '"plot": "heat_map"'), "'heat_map' cannot"),
        (lambda text: json.dumps(json.loads(text) | {"report": 3}), "damaged"),
    ],
)
def test_a_damaged_results_file_is_bad_input(spoil, words, capfd):
    sections = [mc.Section("Tail", [mc.Figure("tail", "")])]
    mc.report(mc.estimate(exponential, n=50, seed=1), "out", sections=sections)
    Path("edited.json").write_text(spoil(Path("out/results.json").read_text()))
    assert main(["report", "edited.json"]) == 2
    assert words in capfd.readouterr().err


@pytest.mark.parametrize("module", ["mcstats", "studies.dicecoin", "studies.monopoly"])
@pytest.mark.parametrize("loading", ["argparse", "numpy", "scipy"])
def test_ctrl_c_while_a_command_loads_is_no_traceback(module, loading, folder):
    """The import that is interrupted turns that into an error of its own, as NumPy's may."""
    hook = f"""
        import os, signal, sys, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        class Interrupting:
            def find_spec(self, name, *_):
                if name == {loading!r}:
                    try:
                        os.kill(os.getpid(), signal.SIGINT)
                        time.sleep(60)
                    except KeyboardInterrupt:
                        raise ImportError("could not load") from None
        sys.meta_path.insert(0, Interrupting())
    """
    Path("sitecustomize.py").write_text(textwrap.dedent(hook))
    line = ["run", "dicecoin"] * (module == "mcstats") + ["--n", 50, "--no-report"]
    paths = os.pathsep.join([str(folder), *filter(None, [os.getenv("PYTHONPATH")])])
    done = python("-m", module, *line, env=os.environ | {"PYTHONPATH": paths})
    assert (done.returncode, "Traceback" in done.stderr) == (128 + signal.SIGINT, False)


def test_a_commands_warnings_name_its_options(capfd):
    def printed(line, command=main):
        command([*line.split(), "--no-report"])
        return capfd.readouterr().out

    Path("runs.csv").write_text("none,walk\n" + "".join(f"0,{x % 50}\n" for x in range(500)))
    analysed = printed("analyze runs.csv") + printed("analyze runs.csv --column none")
    assert ("--correlated" in analysed, "as TRUE and FALSE" in analysed) == (True, True)
    assert ("correlated=True" in analysed, "return a bool" in analysed) == (False, False)
    assert "reached --max-n" in printed(SHORT)
    assert "reached --max-time" in printed("run dicecoin --tol 1e-3 --max-time 1e-9")
    assert "lower --min-n" in printed("run dicecoin --tol 9 --seed 1")
    assert "min" not in printed("--tol 9 --seed 1", dicecoin)  # which has no such option


# No Windows machine runs these tests, so each stands in for the one thing that differs there.


def test_every_result_prints_in_the_windows_code_page():
    fit = mc.goodness_of_fit(range(99), "poisson", n_resamples=99, seed=1)
    assert "is at most" in str(fit).encode("cp1252").decode("cp1252")
    for path in Path(__file__).parents[1].glob("formats/results-*/*/*"):
        assert str(mc.load(path)).encode("cp1252")


def test_a_missing_drive_is_named(monkeypatch):
    monkeypatch.setattr(files, "_exists", lambda path: False)
    with pytest.raises(ValueError, match=r"Q:.out: there is no such drive"):
        files.check_folder(PureWindowsPath("Q:/out"))


def test_the_command_that_repeats_a_run_suits_cmd_exe(monkeypatch):
    from mcstats.cli import repeating

    monkeypatch.setattr(repeating, "sys", SimpleNamespace(platform="win32"))
    words = ["run", r"C:\my models\a.py:f", "--set", 'name="R&D"', r"--set=x=a b\\"[:-1]]
    assert repeating.command_line("mcstats", words, 7) == (
        r'mcstats run "C:\my models\a.py:f" --set "name=""R&D""" "--set=x=a b\\" --seed 7'
    )


def test_a_lock_file_is_removed_where_an_open_file_cannot_be(monkeypatch, folder):
    import filelock

    unlink = Path.unlink

    def unlink_unless_lock(path, **more):
        if path.name.endswith("lock"):
            raise PermissionError
        unlink(path, **more)

    class AsOnWindows(filelock.FileLock):
        def _release(self):
            super()._release()
            os.unlink(self.lock_file)

    monkeypatch.setattr(filelock, "FileLock", AsOnWindows)
    monkeypatch.setattr(Path, "unlink", unlink_unless_lock)
    mc.estimate(exponential, n=50, checkpoint="run")
    assert os.listdir(folder) == ["run"]
