"""Models with uncertain inputs: rare events and Sobol indices."""

from functools import partial
from typing import Any

import numpy as np

import mcstats as mc
from benchmarks import peers
from benchmarks.models import RARE_EVENTS, SOBOL_CASES
from benchmarks.repeats import each
from benchmarks.tables import Rows

RUNS, PEERS_RUNS = 400, 100
RARE_RUNS = 300


def _of_event(
    model: mc.Model, asked: dict[str, float], truth: float, seed: int
) -> tuple[float, ...]:
    found = mc.rare_event(model, **asked, seed=seed)
    covers, width = found.low <= truth <= found.high, found.half_width / truth
    return covers, found.n, found.converged, found.method.startswith("splitting"), width


def _subsets(name: str, seed: int) -> tuple[bool, int]:
    return peers.openturns(*RARE_EVENTS[name], seed)


def _cell(runs: Any) -> str:
    return f"{runs[:, 0].mean():.3f} at {round(runs[:, 1].mean(), -3):,.0f}"


def rare() -> Rows:
    yield "event", "probability", "to ±10%", "converged", "by splitting", "to ±25%", "OpenTURNS"
    for name, (model, event, truth) in RARE_EVENTS.items():
        fine = each(partial(_of_event, model, event | {"rtol": 0.1}, truth), RARE_RUNS)
        rough = each(partial(_of_event, model, event | {"rtol": 0.25}, truth), PEERS_RUNS)
        theirs = each(partial(_subsets, name), PEERS_RUNS // 2)
        shares = (f"{x:.0%}" for x in fine[:, 2:4].mean(axis=0))
        yield name, f"{truth:.2g}", _cell(fine), *shares, _cell(rough), _cell(theirs)


def _in_units(first: float, second: float, x1: Any, x2: Any) -> Any:
    return np.minimum(first * (5.5 - x1), second * 10 * (5 - x2))


def units() -> Rows:
    yield "multiplied", "by 0.001", "by 1,000"
    model, event, truth = RARE_EVENTS["two ways, in different units"]
    for name, powers in (("the first margin", (1, 0)), ("the second margin", (0, 1))):
        margins = (partial(_in_units, *np.power(factor, powers)) for factor in (1e-3, 1e3))
        scaled = (mc.Model(x, model.inputs, vectorized=True) for x in margins)
        yield name, *(_cell(each(partial(_of_event, x, event, truth), RARE_RUNS)) for x in scaled)


def budgets() -> Rows:
    sizes = 2000, 5000, 20_000
    yield "event", *(f"`n={n}`" for n in sizes)
    for name in ("two ways, in different units", "four branches", "twenty exponentials, below"):
        model, event, truth = RARE_EVENTS[name]
        runs = (each(partial(_of_event, model, event | {"n": n}, truth), RARE_RUNS) for n in sizes)
        yield name, *(f"{x[:, 0].mean():.3f}, ±{np.median(x[:, 4]):.0%}" for x in runs)


def _indices(name: str, seed: int) -> tuple[float, ...]:
    model, *truths = SOBOL_CASES[name]
    found = mc.sensitivity(model, tol=0.01, seed=seed)
    shown = [found[x, index] for index in ("first", "total") for x in model.inputs]
    holds = all(x.low <= y <= x.high for x, y in zip(shown, np.ravel(truths), strict=True))
    return holds, found.n, max(x.half_width for x in shown)


def _salibs(name: str, rows: int, seed: int) -> tuple[float, ...]:
    model, *truths = SOBOL_CASES[name]
    values, widths = peers.salib(model, rows, seed)
    return (abs(values - np.ravel(truths)) <= widths).all(), widths.max()


def sobol() -> Rows:
    yield "model", "by", "all hold", "evaluations", "at most", "widest half-width"
    for name, (model, *_) in SOBOL_CASES.items():
        holds, n, widths = each(partial(_indices, name), RUNS).T
        sizes = f"{round(n.mean(), -3):,.0f}", f"{n.max():,.0f}"
        yield name, "mcstats", f"{holds.mean():.3f}", *sizes, f"{widths.mean():.4f}"
        rows = int(n.max()) // (model.dim + 2)
        holds, width = each(partial(_salibs, name, rows), PEERS_RUNS // 5).mean(axis=0)
        yield name, "SALib", f"{holds:.2f}", sizes[1], sizes[1], f"{width:.4f}"


SECTIONS = (rare, units, budgets, sobol)
