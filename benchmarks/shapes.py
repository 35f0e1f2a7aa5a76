"""Coverage for output that comes in runs, with weights, or as paths through time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import mcstats as mc
from benchmarks.repeats import SEED, each
from benchmarks.tables import Rows

RUNS = 1000
_TIMES = np.arange(1, 51)
_LEVELS = {"10%": 0.1, "median": 0.5, "90%": 0.9}
_VAR = float(stats.norm.isf(0.001))

#: Makes a result from a generator, and gives it with the true value of each estimate that counts.
Case = Callable[[np.random.Generator], tuple[Any, dict[Any, Any]]]


def _in_runs(runs: int, rows: int, statistic: str, rng: np.random.Generator) -> Any:
    """The runs' means vary by 22%, and P(X > x) = (1 + x / 22) ** -23."""
    waits = rng.exponential(np.repeat(22 / rng.gamma(23, size=runs), rows))
    table = {"run": np.repeat(np.arange(runs), rows), "wait": waits}
    truths = {"mean": 1, "90%": 22 * (10 ** (1 / 23) - 1)}
    return mc.analyze(table, statistics=statistic), {statistic: truths[statistic]}


def _groups(is_paired: bool, rng: np.random.Generator) -> Any:
    levels = rng.gamma(20, 0.05, (2, 15))
    levels[1] = levels[0] if is_paired else levels[1]
    table = {
        "group": np.repeat(["a", "b"], 600),
        "run": np.repeat(np.arange(30) % (15 if is_paired else 30), 40),
        "wait": rng.exponential(np.repeat(levels * [[1], [1.5]], 40)),
    }
    return mc.compare(pd.DataFrame(table), by="group"), {"b": 0.5}


@mc.vectorized
def _widened(rng: np.random.Generator, size: int) -> dict[str, Any]:
    x = rng.normal(0, 2.5, size)
    return {"x": x, "w": np.exp(x * x / 12.5 - x * x / 2)}


@mc.vectorized
def _shifted(rng: np.random.Generator, size: int) -> dict[str, Any]:
    x = rng.normal(3, 1, size)
    return {"x": x, "w": np.exp(-3 * x)}


def _weighted(model: Any, statistic: str, goal: dict[str, Any], rng: np.random.Generator) -> Any:
    truths = {"99.9%": _VAR, "shortfall 99.9%": stats.norm.pdf(_VAR) / 0.001}
    found = mc.estimate(model, weights="w", statistics=statistic, seed=rng, **goal)
    return found, {statistic: truths[statistic]}


def _repeat_counts(rng: np.random.Generator) -> Any:
    """Metropolis on an exponential, with a row for each accepted point."""
    x, rows = rng.exponential(), []
    for move, luck in zip(rng.normal(0, 2, 20_000), rng.exponential(size=20_000), strict=True):
        if not rows or (x + move > 0 and move < luck):
            x += move if rows else 0
            rows.append([x, 0])
        rows[-1][1] += 1
    return mc.analyze(pd.DataFrame(rows, columns=["x", "count"]), weights="count"), {"x": 1}


def _busy(rng: np.random.Generator) -> mc.Observations:
    """Up for a mean of 3 and down for a mean of 1, from its steady state."""
    is_up = (np.arange(60) + (rng.random() < 0.25)) % 2 == 0
    times = np.append(0, rng.exponential(np.where(is_up, 3, 1))[:-1].cumsum())
    return mc.Trajectory(times, is_up).over(0, 20)


def _time_average(rng: np.random.Generator) -> Any:
    return mc.estimate(_busy, tol=0.03, min_n=30, seed=rng), {"value": 0.75}


def _derived(law: Any, is_range: bool, rng: np.random.Generator) -> Any:
    model = mc.vectorized(lambda rng, size: law.ppf(rng.random(size)))
    function, truth = lambda s: s["P75"] - s["P25"], law.ppf(0.75) - law.ppf(0.25)
    if not is_range:
        function, truth = lambda s: s["P80"] - s["mean"], law.ppf(0.8) - law.mean()
    found = mc.estimate(model, derived={"d": function}, tol=0.06, min_n=1024, seed=rng)
    return found, {"d": truth}


def _paths(floor: float, statistics: list[str], goal: dict[str, Any], rng: Any) -> Any:
    model = mc.vectorized(
        lambda rng, size: (2 + rng.normal(-0.05, 1, (size, 50)).cumsum(axis=1)).clip(floor)
    )
    law = stats.norm(2 - 0.05 * _TIMES, np.sqrt(_TIMES))
    truths = {name: law.ppf(level).clip(floor) for name, level in _LEVELS.items()}
    truths |= {"<= 0": law.cdf(0), "std": law.std()}
    found = mc.estimate(model, statistics=statistics, seed=rng, **goal)
    return found, {name: truths[name] for name in statistics}


def _skewed_spread(rng: np.random.Generator) -> Any:
    model = mc.vectorized(lambda rng, size: rng.exponential(size=(size, 50)))
    return mc.estimate(model, statistics="std", n=1000, seed=rng), {"std": 1}


_SEQUENTIAL = {"tol": 0.6, "min_n": 1024}
_CASES: dict[str, Case] = {
    "10 runs of 300 rows, whose means vary by 22%": partial(_in_runs, 10, 300, "mean"),
    "15 runs of 40 rows": partial(_in_runs, 15, 40, "mean"),
    "the same, `90%`": partial(_in_runs, 15, 40, "90%"),
    "two groups of 15 such runs, paired": partial(_groups, True),
    "the same, not paired": partial(_groups, False),
    "a weighted `99.9%`, `tol=0.025`": partial(_weighted, _widened, "99.9%", {"tol": 0.025}),
    "the same, `n=1000`": partial(_weighted, _widened, "99.9%", {"n": 1000}),
    "its shortfall, `n=1000`": partial(_weighted, _widened, "shortfall 99.9%", {"n": 1000}),
    "that quantile, with every draw shifted by 3": partial(
        _weighted, _shifted, "99.9%", {"n": 8192}
    ),
    "a Metropolis chain with repeat counts": _repeat_counts,
    "a time average, `min_n=30`": _time_average,
    "the interquartile range, normal": partial(_derived, stats.norm(), True),
    "the same, exponential": partial(_derived, stats.expon(), True),
    "`P80` less the mean, exponential": partial(_derived, stats.expon(), False),
    "a walk's three quantiles together, `n=1000`": partial(
        _paths, -np.inf, [*_LEVELS], {"n": 1000}
    ),
    "the same, with up to half of the paths at 0": partial(_paths, 0, [*_LEVELS], {"n": 1000}),
    "the same, to a tolerance": partial(_paths, 0, [*_LEVELS], _SEQUENTIAL),
    "its chance of being at 0, `n=1000`": partial(_paths, 0, ["<= 0"], {"n": 1000}),
    "a walk's `std`, `n=100`": partial(_paths, -np.inf, ["std"], {"n": 100}),
    "the `std` of 50 exponential points, `n=1000`": _skewed_spread,
}


def _outcome(case: Case, repeat: int) -> tuple[float, ...]:
    found, truths = case(np.random.default_rng([SEED, repeat]))
    covered = all(np.all((found[k].low <= x) & (x <= found[k].high)) for k, x in truths.items())
    return covered, found.n, found.converged


def shapes() -> Rows:
    yield "case", "coverage", "mean n", "converged"
    for name, case in _CASES.items():
        covered, n, converged = each(partial(_outcome, case), RUNS).mean(axis=0)
        yield name, f"{covered:.3f}", f"{n:,.0f}", f"{converged:.1%}"


SECTIONS = (shapes,)
