"""What any release stored must open whole."""

import dataclasses
import importlib
import json
import pkgutil
import shutil

import numpy as np
import pytest

import mcstats as mc
from mcstats.cli.main import main
from mcstats.runtime.version import CHECKPOINT_FORMAT, RESULTS_FORMAT
from mcstats.storage import records
from mcstats.storage.packing import pack, unpack
from mcstats.storage.schema import SCHEMA, Keys
from tests.formats.make_samples import HERE, RUNS, SAVED_AT, SAVED_IN, scaled
from tests.support import draws_counted, noted


def named(path):
    return f"{path.parent.name}/{path.name}"


def holds(now, then):
    """Whether all that was stored is still there. Later versions may add keys."""
    if isinstance(then, dict):
        return all(key == "format" or holds(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_every_version_has_its_samples():
    for kind, latest in (("results", RESULTS_FORMAT), ("checkpoint", CHECKPOINT_FORMAT)):
        assert all(any((HERE / f"{kind}-{k}").iterdir()) for k in range(1, latest + 1))


@pytest.mark.parametrize("path", sorted(HERE.glob("results-*/*/*")), ids=named)
def test_stored_results_open_whole_and_make_their_report(path, tmp_path):
    stored, result = json.loads(path.read_text()), mc.load(path)
    assert holds(result.to_dict(), stored)
    mc.report(result, tmp_path)
    assert all((tmp_path / name).exists() for name in stored["report"]["files"])


def counted(run, n, **more):
    with draws_counted() as made:
        return run(n, **more), sum(made)


@pytest.mark.parametrize("path", sorted(HERE.glob("checkpoint-*/*")), ids=named)
def test_stored_checkpoints_resume(path, tmp_path):
    run = RUNS[path.name]
    _, saved = counted(run, SAVED_IN[path.parent.name], seed=1)
    whole, afresh = counted(run, 3 * SAVED_AT, seed=1, checkpoint=tmp_path / "afresh")
    # That program is the shell, which differs from one machine to another.
    copy, is_edited = shutil.copy(path, tmp_path), path.name == "program"
    resumed, made = counted(run, 3 * SAVED_AT, checkpoint=copy, allow_edits=is_edited)
    assert made < afresh - saved / 3
    assert (resumed.seed, resumed.stop_reason) == (1, whole.stop_reason)
    assert "model_changed" not in resumed.warning_codes
    # Its later blocks may be of other sizes, so it need only estimate the same things.
    found, expected = (x.to_frame().sort_values(x.to_table().columns[0]) for x in (resumed, whole))
    assert len(found) == len(expected)
    if "low" in found and path.name != "seeded":  # which gives its seed, and seeds are now smaller
        value, low, high = found[["value", "low", "high"]].to_numpy(float).T
        assert not (abs(value - expected["value"].to_numpy(float)) > high - low).any()


def test_an_old_checkpoint_goes_on_with_one_chain_and_says_that_its_seed_is_not_enough(tmp_path):
    copy = shutil.copy(HERE / "checkpoint-2/chain-to-tolerance", tmp_path)
    resumed = RUNS["chain-to-tolerance"](10_000, checkpoint=copy)
    assert (resumed.converged, resumed.r_hat) == (True, None)
    assert noted(resumed, "An earlier version began this run")


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_checkpoint_still_refuses_another_model(version, tmp_path):
    copy = shutil.copy(HERE / f"checkpoint-{version}/quantile", tmp_path)
    with pytest.raises(ValueError, match="come out differently"):
        mc.estimate(scaled(2), quantile=[0.5, 0.9], n=1000, checkpoint=copy)


@pytest.mark.parametrize("name", ["game", "ranking"])
def test_the_command_makes_an_earlier_releases_report_again_where_it_lies(name, tmp_path):
    stored = shutil.copy(HERE / f"results-1/a02e803/{name}.json", tmp_path / "results.json")
    before = json.loads(stored.read_text())
    assert main(["report", str(tmp_path)]) == 0
    after = json.loads(stored.read_text())
    assert set(before["report"].pop("files")) <= set(after["report"]["files"])
    assert holds(after, before)


def test_the_schema_lists_every_field_of_every_record():
    for module in pkgutil.walk_packages(mc.__path__, "mcstats."):
        importlib.import_module(module.name)
    assert SCHEMA.keys() == records.KINDS.keys()
    for kind, keys in SCHEMA.items():
        listed = dataclasses.fields(records.KINDS[kind])
        fields = {field.name for field in listed if field.type is not records.Transient}
        assert set(keys.read.values()) == fields - {"calls", "spare_calls"}, kind


def test_an_attribute_can_be_renamed_without_changing_a_file(monkeypatch):
    stored = records.encode(trace := records.KINDS["trace"](2, np.ones(3)))
    packed = pack(trace, {})
    monkeypatch.setitem(records.KINDS, "trace", type(trace))  # so that it is put back
    monkeypatch.setitem(SCHEMA, "trace", Keys("size means chain", renamed={"size": "batch_size"}))

    @dataclasses.dataclass(frozen=True)
    class Renamed(records.Record):
        kind = "trace"
        batch_size: int
        means: np.ndarray
        chain: str | None = None

    assert records.decode(stored).batch_size == unpack(packed, {}).batch_size == 2
    assert records.encode(Renamed(2, np.ones(3))) == stored
    assert pack(Renamed(2, np.ones(3)), {}) == packed
