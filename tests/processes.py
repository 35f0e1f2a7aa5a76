"""What the tests of workers and crashes share."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import scipy

import mcstats as mc
from tests.support import ROOT, queue


def runs_of_every_kind(workers):
    """Everything that takes workers, as data to compare. The models are all local functions."""
    scale = 2

    def scalar(rng):
        return {"x": (x := rng.exponential(scale)), "y": x + rng.random()}

    def shifted(by):
        return mc.vectorized(lambda rng, size: rng.random(size) + by)

    def skewed(rng, by):
        return rng.exponential(scale, by)[-1] + by / 10

    def unreliable(data):
        return data["x"] / int(data["x"] < 5), data["y"]

    game, uniform = mc.get_sampler("dicecoin"), shifted(0)
    sobol = mc.Integrand(lambda u: np.exp(u.mean(axis=1)), 3, "sobol")
    laws = {"a": scipy.stats.norm(), "b": mc.triangular(0, 1, 3)}
    inputs = mc.Model(lambda a, b: scale * a + b, laws, vectorized=True)
    data = np.random.default_rng(0).gamma(2, size=300)
    shared = {"seed": 1, "workers": workers}
    many = {"statistics": ["std", "> 2", "80%", "shortfall 80%"]}
    results = [
        mc.estimate(scalar, tol=0.1, **shared),
        mc.estimate(scalar, n=1500, controls={"x": scale}, **shared),
        mc.estimate(uniform, tol=0.0005, **shared),
        mc.estimate(uniform, tol=0.005, quantile=0.9, **shared),
        mc.estimate(uniform, tol=0.005, bounds=(0, 1), **shared),
        mc.estimate(game, tol=0.05, **shared),
        mc.estimate(mc.get_sampler("monopoly"), n=300_001, **shared),
        mc.estimate(sobol, tol=1e-6, **shared),
        mc.estimate(scalar, n=1500, **many, **shared),
        mc.estimate(sobol, n=4096, **many, **shared),
        mc.estimate(mc.Integrand(np.exp, 1, "antithetic"), tol=0.01, **many, **shared),
        mc.estimate(scalar, tol=0.1, derived={"d": lambda s: s["x"] / s["y", "std"]}, **shared),
        mc.estimate(queue(0.5), chains=4, n=4000, **many, **shared),
        mc.estimate(inputs, tol=0.05, **shared),
        mc.sensitivity(inputs, tol=0.05, **shared),
        mc.rare_event(inputs, above=9, rtol=0.3, **shared),
        mc.replicate_study(game, [10, 1000], 5, **shared),
        mc.calibrate(uniform, 0.5, 6, n=50, **shared),
        mc.compare({"a": lambda rng: rng.random(), "b": lambda rng: rng.normal()}, n=300, **shared),
        mc.sweep(shifted, {"by": [1, 2]}, n=500, **shared),
        mc.decide(scalar, target="x", threshold=2.2, **shared),
        mc.select_best(skewed, {"by": [1, 2, 3]}, best="min", indifference=0.5, **shared),
        mc.method_study(scalar, {"a": unreliable}, truth=2, n=300, **shared),
        mc.find_sample_size(lambda rng, n: rng.random() < n / 50, max_trials=1000, **shared),
        mc.bootstrap(data, lambda x: x.max() - x.mean(), n_resamples=1999, **shared),
        mc.rank_fits(data, ["gamma", "normal"], **shared),
        mc.two_sample_test(data[:100], data[100:], **shared),
    ]
    cycles = mc.sample(mc.get_sampler("monopoly"), 70_000, **shared)
    return [*(result.to_dict() for result in results), cycles.to_dict("list")]


@contextmanager
def started(*args):
    """A Python in a process group of its own, none of which outlives the block."""
    process = subprocess.Popen(
        [sys.executable, *map(str, args)],
        cwd=ROOT,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A test run in the background inherits a Ctrl-C that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def ended(process):
    """Whether no process of its group is still running."""
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, group = path.read_text().rpartition(")")[2].split()[:3]
            if int(group) == process.pid and state != "Z":
                return False
    return True


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
