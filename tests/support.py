"""What the tests share: reference data, models with known answers, and statistical thresholds."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import NormalDist
from unittest import mock

import numpy as np
import pytest
import scipy  # whose parts load on first use, which spares each worker process a second

import mcstats as mc
from mcstats.engine.source import Source

ROOT = Path(__file__).parents[1]

#: The chance that a statistical check fails on correct code. Every threshold follows from it.
FALSE_ALARM = 1e-4
Z = -NormalDist().inv_cdf(FALSE_ALARM / 2)


def reference(name):
    """A file of reference data, which is other people's and so is kept beside the checkout."""
    path = ROOT.parent / "shared" / "reference" / name
    if not path.exists():
        pytest.skip(f"the reference data {name} is not beside this checkout")
    return path


def exact_answers():
    """The two games' exact answers, which were computed without this package."""
    return json.loads((ROOT / "tests" / "studies" / "exact.json").read_text())


def assert_rate_at_least(hits, runs, rate):
    assert hits >= scipy.stats.binom.ppf(FALSE_ALARM, runs, rate), (
        f"{hits} of {runs}, against {rate}"
    )


def assert_rate_at_most(hits, runs, rate):
    assert hits <= scipy.stats.binom.isf(FALSE_ALARM, runs, rate), (
        f"{hits} of {runs}, against {rate}"
    )


def assert_near(estimate, truth):
    assert abs(estimate.value - truth) <= Z * estimate.standard_error


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def skewed_t_interval(values, level=0.95, widening=1.0):
    """The documented interval for a mean, from SciPy's own t, error and skewness."""
    n, mean, error = len(values), np.mean(values), scipy.stats.sem(values)
    t = scipy.stats.t.isf((1 - level) / 2, n - 1)
    allowance = scipy.stats.skew(values) * (1 + 2 * t * t) / (2 * np.sqrt(n))
    margin = t * widening
    return mean - error * (margin - min(allowance, 0)), mean + error * (margin + max(allowance, 0))


def noted(result, words):
    return any(words in note for note in result.notes)


def pvalue_against(lengths, law):
    """A chi-square test of game lengths by SciPy, so that it does not lean on our own tests."""
    tops = np.unique(law.ppf(np.linspace(0, 1, 41)[1:-1]))
    seen = np.bincount(np.searchsorted(tops, lengths), minlength=len(tops) + 1)
    return scipy.stats.chisquare(
        seen, len(lengths) * np.diff(law.cdf(tops), prepend=0, append=1)
    ).pvalue


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def python(*args, **options):
    command = [sys.executable, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


def craps(point, dice):
    total = dice.roll(6) + dice.roll(6)
    if total == point or (point is None and total in (7, 11)):
        return mc.End("win")
    if total == 7 or (point is None and total in (2, 3, 12)):
        return mc.End("lose")
    return point or total


@mc.vectorized
def normal(rng, size):
    return rng.normal(size=size)


@mc.vectorized
def exponential(rng, size):
    return rng.exponential(size=size)


def never_called(rng):
    pytest.fail("bad input must be refused before any draw")


def autoregression(phi, start=0.0):
    """AR(1), with a long-run mean of 0 and standard deviation of 1."""

    def advance(rng, x, size):
        shocks = rng.normal(scale=np.sqrt(1 - phi**2), size=size)
        values = scipy.signal.lfilter([1], [1, -phi], shocks, zi=[phi * x])[0]
        return values[-1], values

    return mc.Chain(lambda rng: start, advance)


def queue(load, work=0.0):
    """Waits in an M/M/1 queue whose services take 1 on average: load / (1 - load) in the end."""

    def advance(rng, wait, size):
        walk = wait + np.cumsum(rng.exponential(1, size) - rng.exponential(1 / load, size))
        waits = walk - np.minimum(np.minimum.accumulate(walk), 0)
        return waits[-1], waits

    return mc.Chain(lambda rng: work, advance)


@contextmanager
def draws_counted():
    """Lists how many draws each block kept, of those that are made in this process."""
    sizes, draw = [], Source.draw

    def counted(source, stream, share, state, calls):
        before = calls.spent.calls
        try:
            return draw(source, stream, share, state, calls)
        finally:
            each = source.streams.infos[stream.name].calls_per_draw
            sizes.append((calls.spent.calls - before) / each if each else share.keep)

    with mock.patch.object(Source, "draw", counted):
        yield sizes


def assert_resumes(sampler, path, **keywords):
    """A run that was saved on the way gives what an unbroken one does, from fewer new draws."""
    whole = mc.estimate(sampler, n=3000, seed=1, **keywords)
    for n in (2, 700, 2500):
        mc.estimate(sampler, n=n, seed=1, checkpoint=path, **keywords)
    with draws_counted() as made:
        resumed = mc.estimate(sampler, n=3000, seed=1, checkpoint=path, **keywords)
    assert resumed.to_dict() == whole.to_dict()
    # Besides the new draws, it makes the first ones again, and the block that was cut short.
    assert sum(made) < 0.75 * whole.n


def differences(found, expected, path=""):
    """Where two stored results differ, to nine digits."""
    if isinstance(expected, dict):
        for key in expected:
            yield from differences(found[key], expected[key], f"{path}/{key}")
    elif isinstance(expected, list) and len(found) == len(expected):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            yield from differences(*pair, f"{path}/{index}")
    elif isinstance(expected, float) and found == pytest.approx(expected, rel=1e-9, abs=1e-14):
        return
    elif found != expected:
        yield f"{path} is {found!r}, not {expected!r}"
