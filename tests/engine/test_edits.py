"""A checkpoint whose model or question has changed."""

import shutil

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from mcstats.cli.main import main
from tests.formats.make_samples import HERE
from tests.support import draws_counted, noted


def costs(penalty):
    return lambda rng: rng.normal(10) + penalty * (rng.random() < 0.001)


def test_an_edit_is_refused_and_going_on_with_other_draws_is_not_converged(tmp_path):
    saved = {"seed": 1, "checkpoint": tmp_path / "run"}
    mc.estimate(costs(500), n=5000, **saved)
    before = saved["checkpoint"].read_bytes()
    with pytest.raises(ValueError, match=r"'penalty'.*allow_edits=True"):
        mc.estimate(costs(20), n=6000, **saved)
    assert saved["checkpoint"].read_bytes() == before
    for more in ({"allow_edits": True}, {}):
        found = mc.estimate(costs(20), n=6000, **saved, **more)
        assert (found.converged, found.warning_codes) == (False, ["model_changed"])


def test_an_edit_that_changes_no_draw_goes_on_with_a_note(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, source in (("a", "rng.normal()"), ("b", "1.0 * rng.normal()")):
        (tmp_path / f"{name}.py").write_text(f"def draw(rng):\n    return {source}\n")
    options = ["--seed", "1", "--checkpoint", "run", "--no-report"]
    assert main(["run", "a.py:draw", "--n", "100", *options]) == 0
    assert main(["run", "b.py:draw", "--n", "200", *options]) == 2
    assert "--allow-edits goes on" in capsys.readouterr().err
    assert main(["run", "b.py:draw", "--n", "200", "--allow-edits", *options]) == 0
    assert "was edited after" in capsys.readouterr().out
    assert main(["run", "b.py:draw", "--n", "300", *options]) == 0


@pytest.mark.parametrize(
    "law",
    [
        lambda worst: stats.rv_discrete(values=([1, 2, worst], [0.5, 0.499999, 0.000001])),
        lambda worst: np.append(np.arange(100_000.0), worst),
    ],
    ids=["table", "data"],
)
def test_an_inputs_values_count_and_not_only_its_description(law, tmp_path):
    def run(worst):
        model = mc.Model(lambda x: x, {"x": law(worst)})
        return mc.estimate(model, n=200, seed=1, checkpoint=tmp_path / "run")

    assert run(10**6) == run(10**6)
    with pytest.raises(ValueError, match="the input x"):
        run(10**9)


@pytest.mark.parametrize("change", [{"null": 0.001}, {"nominal_level": 0.9501}])
def test_a_study_of_methods_keeps_its_question(change, tmp_path):
    def run(**more):
        how = {"truth": 0, "n": 50, "seed": 1, "checkpoint": tmp_path / "run"}
        return mc.method_study(lambda rng: rng.normal(), {"z": lambda x: (x, 1)}, **how, **more)

    run()
    with pytest.raises(ValueError, match=f"was made with {next(iter(change))}="):
        run(**change)


def test_a_rare_penalty_in_a_file_is_caught_by_the_most_extreme_draw(tmp_path):
    def model(rng):
        return rng.normal(10) + (float(path.read_text()) if rng.random() < 0.001 else 0)

    (path := tmp_path / "penalty").write_text("500")
    first = mc.estimate(model, n=5000, seed=1, checkpoint=tmp_path / "run")
    assert mc.estimate(model, n=5000, checkpoint=tmp_path / "run") == first
    path.write_text("20")
    with pytest.raises(ValueError, match="come out differently"):
        mc.estimate(model, n=6000, checkpoint=tmp_path / "run")


@pytest.mark.parametrize("offset", [0, 1e12])
def test_only_the_last_digits_may_differ_as_on_another_processor(offset, tmp_path):
    @mc.vectorized
    def model(rng, size):
        return offset + rng.lognormal(size=size) * float(path.read_text())

    (path := tmp_path / "factor").write_text("1")
    first = mc.estimate(model, n=100_000, seed=1, checkpoint=tmp_path / "run")
    path.write_text(repr(1 + 1e-15))
    with draws_counted() as made:
        resumed = mc.estimate(model, n=100_000, checkpoint=tmp_path / "run")
    assert sum(made) < first.n
    assert resumed.converged
    assert resumed.value == pytest.approx(first.value, rel=1e-14)
    path.write_text("1.001")
    with pytest.raises(ValueError, match="come out differently"):
        mc.estimate(model, n=100_000, checkpoint=tmp_path / "run")


@pytest.mark.parametrize(
    ("model", "is_refused"),
    [
        (lambda seed: np.random.RandomState(seed).normal() + np.random.normal(), True),  # noqa: NPY002
        (lambda seed: np.random.seed(seed) or np.random.normal(), False),  # noqa: NPY002
        (lambda: np.random.normal(), False),  # noqa: NPY002
    ],
)
def test_an_old_checkpoint_is_refused_only_if_its_seeds_may_have_clashed(
    model, is_refused, tmp_path
):
    copy = shutil.copy(HERE / "checkpoint-2/seeded", tmp_path)
    asked = {"n": 500, "checkpoint": copy, "allow_edits": True}
    if is_refused:
        with pytest.raises(ValueError, match="stored draws may be wrong"):
            mc.estimate(mc.seeded(model), **asked)
    else:
        assert noted(mc.estimate(mc.seeded(model), **asked), "was edited")


def test_so_is_an_edit_to_a_module_that_the_model_imports_for_itself(tmp_path, monkeypatch):
    def model(rng):
        import rare_settings

        return rng.normal() + (rng.random() < rare_settings.CHANCE)

    (tmp_path / "rare_settings.py").write_text("CHANCE = 1e-9")
    monkeypatch.syspath_prepend(tmp_path)
    mc.estimate(model, n=200, seed=1, checkpoint=tmp_path / "run")
    monkeypatch.setattr("rare_settings.CHANCE", 2e-9)
    with pytest.raises(ValueError, match=r"rare_settings\.CHANCE"):
        mc.estimate(model, n=300, checkpoint=tmp_path / "run")
