"""A program written against a release keeps working, with the same figures and stored files."""

import json
import shutil
from contextlib import contextmanager
from functools import cache
from unittest import mock

import pytest
from scipy.stats import qmc

from mcstats.runtime.streams import Block, Purpose
from tests.release import cases, interface

RELEASES = sorted(path.parent.name for path in cases.HERE.glob("*/figures.json"))

#: Figures that a release got wrong. Other tests hold their right values.
CORRECTED = {
    "a02e803": {
        # Its `s` divided by n - 1.
        f"fit {test} lognormal": ("/params/s ", "/statistic", "/pvalue")
        for test in ("ks", "ad", "cvm", "chi2")
    }
}


@cache
def stored(release, name):
    return json.loads((cases.HERE / release / f"{name}.json").read_text())


def each(name):
    return [(release, key) for release in RELEASES for key in stored(release, name)]


def differences(now, then, path="", digits=9):
    """Where `now` departs from `then`, to so many digits. It may add keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            yield from differences(now.get(key, "<absent>"), then[key], f"{path}/{key}", digits)
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        for index, pair in enumerate(zip(now, then, strict=True)):
            yield from differences(*pair, f"{path}/{index}", digits)
    elif now != (
        pytest.approx(then, rel=10**-digits, abs=1e-14) if isinstance(then, float) else then
    ):
        yield f"{path} was {then!r}, and is {now!r}"


def changes(release, name, found):
    corrected = CORRECTED[release].get(name, ())
    # Fits to counts take numerical derivatives. The release itself moves in their ninth digit
    # between processors and between versions of SciPy.
    fits_counts = name.startswith("fit") and ("whole" in name or "ranking" in name)
    digits = 7 if fits_counts or name == "command run" else 9
    listed = differences(cases.figures_of(found), stored(release, "figures")[name], "", digits)
    return [x for x in listed if not x.startswith(corrected)]


@pytest.mark.parametrize(("release", "name"), each("figures"))
def test_a_seed_gives_the_released_figures_under_the_released_keys(release, name):
    assert changes(release, name, cases.FIGURES[name]()) == []


@contextmanager
def work_logged():
    """Lists each block that is drawn: by its stream's key, or its place in a Sobol sequence."""
    log, rng, points = [], Block.rng, qmc.Sobol.random

    def keyed(block, seed):
        # Blocks of estimates and of replicates, and not the streams that set a run up.
        if block.series[0] in (Purpose.ESTIMATE, Purpose.REPLICATE):
            log.append((seed, *block.series, block.index))
        return rng(block, seed)

    def placed(engine, n):
        log.append(engine.num_generated)
        return points(engine, n)

    with (
        mock.patch.object(Block, "rng", keyed),
        mock.patch.object(qmc.Sobol, "random", placed),
    ):
        yield log


CHECKPOINTS = sorted(cases.HERE.glob("*/checkpoints/*"))


@pytest.mark.parametrize("path", CHECKPOINTS, ids=lambda x: f"{x.parts[-3]}-{x.name}")
def test_a_stored_checkpoint_resumes_without_making_its_draws_again(path, tmp_path):
    with work_logged() as saved:
        cases.until_saved(path.name)
    with work_logged() as drawn:
        resumed = cases.resumable(path.name, checkpoint=shutil.copy(path, tmp_path))
    assert changes(path.parts[-3], path.name, resumed) == []
    # Only the first few blocks, by which a checkpoint knows its model, may be drawn twice.
    assert len(set(saved) & set(drawn)) < len(set(saved)) / 2
    assert [*dict.fromkeys(saved)][-1] not in drawn
    assert set(drawn) - set(saved)


@pytest.mark.parametrize("release", RELEASES)
def test_a_guard_is_holding_one_of_the_stored_runs(release):
    assert (
        b'"held_because","a few extreme' in (cases.HERE / release / "checkpoints/held").read_bytes()
    )


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_call_still_binds(release):
    now = interface.signatures()
    assert stored(release, "signatures").keys() <= now.keys()
    for name, then in stored(release, "signatures").items():
        if then is None:
            continue
        current = {parameter: (place, *rest) for place, (parameter, *rest) in enumerate(now[name])}
        for place, (parameter, kind, default) in enumerate(then):
            new_place, new_kind, new_default = current.pop(parameter)
            assert new_kind == kind, (name, parameter)
            assert "POSITIONAL" not in kind or new_place == place, (name, parameter)
            assert default in (None, new_default), (name, parameter)
        assert all(x[2] is not None or "VAR" in x[1] for x in current.values()), name


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_option_is_still_taken(release):
    now, then = interface.options(), stored(release, "options")
    for name, old in then.items():
        # An argument that was required may become optional, and take as many values as it did.
        counts = old["values"], now[name]["values"]
        if old["required"] and counts in ((None, "?"), (None, "*"), ("+", "*")):
            now[name] |= {"values": old["values"], "required": True, "default": old["default"]}
    # It takes more names, but never the FILE after them, which tests/cli/test_files.py shows.
    assert now["mcstats analyze --by"]["values"] == "+"
    now["mcstats analyze --by"]["values"] = None
    assert list(differences(now, then)) == []
