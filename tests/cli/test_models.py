"""The commands on models as people write them."""

import json
import random

import numpy as np
import pandas as pd
import pytest

import mcstats as mc
from mcstats.cli.main import main
from tests.support import strict_json

MODELS = """
import random
import mcstats as mc
from scipy import stats

def run(seed, mean=1.0):
    return random.Random(seed).expovariate(1 / mean)

def with_default(seed=42, mean=1.0):
    return run(seed, mean)

def globally(mean=1.0):
    return random.expovariate(1 / mean)

def other_name(stream, mean=1.0):
    return run(stream, mean)

marked = mc.seeded(run)

def make(seed=0):
    return lambda rng: rng.random() + seed

def gappy(rng):
    with open("calls", "a") as file:
        file.write(".")
    u = rng.random()
    return {
        "wait": u if u > 0.5 else None,
        "waits": mc.Observations(rng.random(rng.poisson(2))),
        "queue": rng.random(3),
        "end": "=late" if u > 0.8 else None if u < 0.1 else "on time",
    }

waits = stats.expon(scale=2)
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    (tmp_path / "models.py").write_text(MODELS)
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        assert main([*line.split(), "--seed", "1", "--no-report", "--json"]) == code
        printed = capsys.readouterr()
        return printed.err if code else strict_json(printed.out)

    return run


@pytest.mark.parametrize(
    "name", ["run", "with_default", "marked", "globally --seeded", "other_name --seeded"]
)
def test_a_function_that_takes_a_seed_gets_one(command, name):
    offset = 2**31 if name.startswith("globally") else 0
    model = mc.seeded(lambda seed: random.Random(seed + offset).expovariate(1 / 3))
    expected = mc.estimate(model, n=50, seed=1).value
    assert command(f"run --n 50 --set mean=3 models.py:{name}")["value"] == expected
    assert len(command(f"sweep --n 9 --grid mean=1,2 models.py:{name}")["points"]) == 2
    savings = command(f"compare --n 9 --vary mean=1,2 models.py:{name}")["savings"]
    assert savings["mean=2"] == pytest.approx(5)


def test_a_factory_with_a_parameter_called_seed_is_still_a_factory(command):
    expected = mc.estimate(lambda rng: rng.random(), n=50, seed=1).value
    assert command("run models.py:make --n 50")["value"] == expected
    assert command("run models.py:make --n 50 --set seed=2")["value"] == pytest.approx(expected + 2)


def test_a_distribution_is_a_model(command):
    assert command("run models.py:waits --n 5000")["value"] == pytest.approx(2, abs=0.12)


@pytest.mark.parametrize(
    ("line", "code", "advice"),
    [
        ("run models.py:other_name", 1, "--seeded"),
        ("run models.py:globally", 2, "--seeded"),
        ("run models.py:gappy", 1, "--missing omit"),
        ("run", 2, "give a TARGET"),
        ("run models.py:run --exec x{seed}", 2, "not both"),
        ("run models.py:run --timeout 3", 2, "--exec or --external"),
        ("run dicecoin --seeded", 2, "for a function"),
        ("run --exec x{seed}{load}", 2, "load"),
        ("run --exec x{seed} --timeout 0", 2, "--timeout must be above 0"),
    ],
)
def test_a_mistake_names_the_option_that_mends_it(command, line, code, advice):
    assert advice in command(f"{line} --n 50", code)


@pytest.mark.parametrize("file", ["draws.csv", "draws.parquet"])
@pytest.mark.parametrize("workers", [1, 2])
def test_saving_the_draws_does_not_make_them_again(command, file, workers, tmp_path):
    if file.endswith("parquet"):
        pytest.importorskip("pyarrow")
    found = command(
        f"run models.py:gappy --n 200 --missing omit --save-draws {file} --workers {workers}"
    )
    assert len((tmp_path / "calls").read_text()) <= 208  # a worker makes the first few twice
    draws = pd.read_csv(file) if file.endswith("csv") else pd.read_parquet(file)
    arrays = {
        k: [json.loads(x) if isinstance(x, str) else x for x in draws[k]]
        for k in ("waits", "queue")
    }
    outputs = found["outputs"]
    assert draws["wait"].mean() == pytest.approx(outputs["wait"]["value"])
    assert np.concatenate(arrays["waits"]).mean() == pytest.approx(outputs["waits"]["value"])
    assert np.mean(arrays["queue"], axis=0) == pytest.approx(outputs["queue"]["value"])
    late = "'=late" if file.endswith("csv") else "=late"
    assert (draws["end"].dropna() == late).mean() == outputs["end =late"]["value"]


def test_a_resumed_run_saves_all_its_draws(command, tmp_path):
    command("run models.py:run --n 100 --checkpoint run")
    command("run models.py:run --n 300 --checkpoint run --save-draws resumed.csv")
    command("run models.py:run --n 300 --save-draws whole.csv")
    assert (tmp_path / "resumed.csv").read_text() == (tmp_path / "whole.csv").read_text()
    assert len(pd.read_csv("whole.csv")) == 300


def test_analyze_warns_of_gaps_unless_it_is_told_what_to_do(command, tmp_path):
    (tmp_path / "runs.csv").write_text("a,b\n1,2\n,3\n4,5\n")
    assert "missing_values" in command("analyze runs.csv")["warning_codes"]
    told = command("analyze runs.csv --missing omit")
    assert "missing_values" not in told["warning_codes"]
    assert "conditional" in " ".join(told["notes"])
    assert "--missing omit" in command("analyze runs.csv --missing raise", 2)
