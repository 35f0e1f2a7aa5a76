import io
import runpy
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest

import mcstats as mc
from mcstats.cli.main import main
from tests.support import python, reference, strict_json

MODEL = """
import os
import mcstats as mc

print("loading")

def wait(rng, mean=1.0):
    return rng.exponential(mean)

def noisy(rng):
    print("drawing")
    os.write(1, b"from C")
    return {"wait": rng.exponential(), "late": rng.random() < 0.1}

@mc.vectorized
def waits(rng, size, mean=1.0):
    return rng.exponential(mean, size)

def make(mean):
    if mean < 0:
        raise KeyError("no such queue")
    return lambda rng: rng.exponential(mean)

def other_name(generator, mean=1.0):
    return generator.exponential(mean)

def forgot(rng, size):
    return rng.random(size)

def fails(rng):
    return 1 / 0

def decay(rng, x, size):
    return x, rng.normal(size=size)

chain = mc.Chain(lambda rng: 0.0, decay)
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Runs the command in a folder that holds queue.py, a name that the standard library has."""
    (tmp_path / "queue.py").write_text(MODEL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line, code=0):
        try:
            returned = main(line.split())
        except SystemExit as exit:
            returned = exit.code
        out, err = capfd.readouterr()
        assert returned == code, err
        return strict_json(out) if "--json" in line and code in (0, 3) else out + err

    return run


@pytest.mark.parametrize("name", ["wait", "waits", "make", "other_name"])
def test_set_passes_parameters_to_any_form_of_model(run, name):
    found = run(f"run queue.py:{name} --set mean=3 --n 2000 --seed 1 --json --no-report")
    assert abs(found["value"] - 3) < 4 * found["standard_error"]
    assert found["model"] == f"{name}(mean=3)"


def test_a_run_gives_what_the_library_does(run):
    found = run("run dicecoin --set coins=2 --quantile 0.5 0.9 --tol 1 --seed 1 --json --no-report")
    game = mc.get_sampler("dicecoin", coins=2)
    assert found == mc.estimate(game, quantile=[0.5, 0.9], tol=1.0, seed=1).to_dict()


def test_what_a_model_prints_never_spoils_the_json(run):
    assert run("run queue.py:noisy --n 20 --target late --json --no-report")["name"] == "late"


def test_the_report_suits_the_output_and_is_made_again_without_the_model(run, tmp_path):
    assert "gamma" in run("run queue.py:wait --tol 0.05 --seed 1 --fit gamma normal")
    folder = tmp_path / "reports" / "wait"
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    assert {"convergence", "histogram", "ecdf", "qq"} <= {path.stem for path in before}
    (tmp_path / "queue.py").unlink()
    (folder / "report.html").unlink()
    run("report reports/wait/results.json")
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("run queue.py:wait", 2, "--tol or --rtol"),
        ("run absent.py:f --n 5", 2, "no file absent.py"),
        ("run absent.module:f --n 5", 2, "no module absent.module"),
        ("run queue.py --n 5", 2, "say which function"),
        ("run queue.py:wiat --n 5", 2, "it has 'wait', 'noisy'"),
        ("run dicecion --n 5", 2, "'dicecoin'"),
        ("run queue.py:wait --n 5 --set maen=2", 2, "takes 'mean', but got an unexpected"),
        ("run queue.py:wait --n 5 --set mean", 2, "NAME=VALUE"),
        ("run queue.py:forgot --n 5", 2, "mc.vectorized"),
        ("run queue.py:wait --n 5 --quantile 99", 2, "give 0.99"),
        ("run queue.py:wait --n 5 --fit gauss", 2, "normal, exponential"),
        ("run queue.py:wait --n 5 --workers 0", 2, "--workers must be"),
        ("run queue.py:fails --n 5", 1, "return 1 / 0"),
        ("run queue.py:make --n 5 --set mean=-1", 1, "no such queue"),
        ("compare queue.py:wait --n 5", 2, "two or more"),
        ("sweep queue.py:wait --grid maen=1,2 --n 5", 2, "takes 'mean'"),
        ("sweep queue.py:wait --grid mean=5..1 --n 5", 2, "grid is empty"),
        ("analyze absent.csv", 2, "absent.csv: it cannot be read"),
        ("report queue.py", 2, "not JSON"),
    ],
)
def test_a_mistake_gets_a_message_and_no_files(run, tmp_path, line, code, words):
    assert words in run(line, code)
    assert not (tmp_path / "reports").exists()


def test_a_model_that_fails_to_import_shows_only_its_own_traceback(run, tmp_path):
    (tmp_path / "broken.py").write_text("import a_package_that_is_absent\n")
    printed = run("run broken.py:f --n 5", 1)
    assert 'broken.py", line 1' in printed
    assert "targets.py" not in printed
    assert "importlib" not in printed


def test_stopping_short_still_writes_the_report(run, tmp_path):
    assert "Not converged" in run("run queue.py:chain --tol 1e-3 --max-n 5000 --out short", 3)
    assert (tmp_path / "short" / "figures" / "trace.png").exists()


def test_replicates_compare_and_sweep_each_report(run, tmp_path):
    found = run("replicates queue.py:waits --sizes 10 1000 --replicates 8 --tol 0.1 --json --out a")
    assert found["recommendation"]["size"] == 1000
    found = run("compare queue.py:wait --vary mean=1,2 --tol 0.1 --json --out b")
    assert (found["baseline"], found["verdicts"]) == ("mean=1", {"mean=2": "higher"})
    found = run("compare a=queue.py:wait queue.py:other_name --n 50 --json --no-report", 3)
    assert found["verdicts"] == {"other_name": "cannot tell"}
    found = run("sweep dicecoin --grid coins=1..3 --set pot=0 --tol 0.1 --json --out c")
    assert [x["parameters"] for x in found["points"]] == [{"coins": k} for k in (1, 2, 3)]
    assert "failed" in run("sweep queue.py:make --grid mean=1,-1 --n 100 --out d", 1)
    for folder in "abcd":
        assert mc.load(tmp_path / folder).headline() in run(f"report {folder} --no-report")


@pytest.mark.parametrize("row", range(3))
def test_real_files_give_their_figures_with_no_option_but_the_column(run, tmp_path, row):
    file, column, n, mean, sd = pd.read_csv(reference("output/expected.csv")).iloc[row]
    (tmp_path / "real").symlink_to(reference(f"output/{file}"))
    # One file's rows come setting by setting, which the test of their order finds.
    found = run(f"analyze real --column {column} --json --no-report", 3 if row == 1 else 0)
    assert (found["n"], found["value"], found["std"]) == pytest.approx((n, mean, sd), rel=1e-12)


@pytest.fixture
def frame(tmp_path):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"plan": ["=new", "old"] * 100, "x": rng.normal(size=200)})
    frame["y"] = frame["x"].where(frame.index > 9) + 5
    frame.to_csv(tmp_path / "runs.csv", index=False)
    return frame


def test_every_numeric_column_is_analysed_and_its_gaps_reported(run, frame):
    found = run("analyze runs.csv --json --no-report")
    assert {k: x["n"] for k, x in found["outputs"].items()} == {"x": 200, "y": 190}
    assert found["missing"] == {"x": 0, "y": 10}
    assert "10 of the 200 cells of 'y' are missing" in found["warnings"][0]


def test_groups_are_judged_against_the_tolerance(run, frame, tmp_path):
    found = run("analyze runs.csv --column X --by plan --tol 0.01 --json", 3)
    assert found["value"] == pytest.approx(frame["x"].mean())
    means = {x["group"]: x["value"] for x in found["groups"]}
    assert means == pytest.approx(frame.groupby("plan")["x"].mean().to_dict())
    assert "more of 'x, plan = " in (tmp_path / "reports/runs/report.md").read_text()
    assert "There are enough runs" in run("analyze runs.csv --by plan --tol 1 --no-report")


def test_a_few_runs_are_told_how_many_more_are_needed(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"4\n7\n13\n16\n")))
    found = run("analyze - --tol 1 --json --no-report", 3)
    assert found["more_needed"] == found["n_needed"] - 4 > 100


def test_the_input_is_never_overwritten(run, frame, tmp_path):
    run("analyze runs.csv --column x --out out")
    table = next((tmp_path / "out" / "tables").glob("dist*"))
    before = table.read_bytes()
    assert "would replace" in run(f"analyze out/tables/{table.name} --out out", 2)
    assert table.read_bytes() == before


def test_one_broken_plug_in_does_not_hide_the_rest(run, tmp_path):
    about = tmp_path / "broken-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[mcstats.samplers]\nbroken = no_such_module:make\n")
    sys.path.append(str(tmp_path))
    listed = run("list")
    assert "dicecoin(coins=4, pot=2" in listed
    assert "No module named 'no_such_module'" in listed


@pytest.mark.parametrize("line", ["--help", "analyze --help", "--version"])
def test_help_loads_no_scientific_library(line):
    code = f"""
        import runpy, sys
        sys.argv[1:] = {line.split()}
        try:
            runpy.run_module("mcstats", run_name="__main__")
        finally:
            assert not {{"numpy", "scipy", "pandas", "matplotlib"}} & set(sys.modules)
    """
    done = python("-c", textwrap.dedent(code))
    assert done.returncode == 0, done.stderr
    assert "examples:" in done.stdout or mc.__version__ in done.stdout


def test_a_checkpoint_passes_between_the_library_and_the_command(run, tmp_path, capfd):
    wait = runpy.run_path(str(tmp_path / "queue.py"))["wait"]
    capfd.readouterr()
    mc.estimate(wait, n=1200, seed=1, checkpoint="run")
    found = run("run queue.py:wait --n 1500 --checkpoint run --json --no-report")
    assert (found["seed"], found["warnings"]) == (1, [])
    assert mc.estimate(wait, n=1800, checkpoint="run") == mc.estimate(wait, n=1800, seed=1)
