"""Models with uncertain inputs: rare events and Sobol indices."""

from functools import partial

import numpy as np

import mcstats as mc
from benchmarks import peers
from benchmarks.models import RARE_EVENTS, SOBOL_CASES
from benchmarks.repeats import each
from benchmarks.tables import Rows

RUNS, PEERS_RUNS = 400, 100


def _split(name: str, seed: int) -> tuple[float, ...]:
    model, event, truth = RARE_EVENTS[name]
    found = mc.rare_event(model, **event, rtol=0.1, seed=seed)
    return found.low <= truth <= found.high, bool(found.warnings), found.n


def _subsets(name: str, seed: int) -> tuple[bool, int]:
    return peers.openturns(*RARE_EVENTS[name], seed)


def rare() -> Rows:
    yield (
        "event",
        "probability",
        "coverage",
        "warned",
        "evaluations",
        "OpenTURNS",
        "its evaluations",
    )
    for name, (_, _, truth) in RARE_EVENTS.items():
        covered, warned, n = each(partial(_split, name), RUNS).mean(axis=0)
        theirs, calls = each(partial(_subsets, name), PEERS_RUNS).mean(axis=0)
        ours = f"{covered:.3f}", f"{warned:.3f}", f"{round(n, -3):,.0f}"
        yield name, f"{truth:.2g}", *ours, f"{theirs:.2f}", f"{round(calls, -3):,.0f}"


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


SECTIONS = (rare, sobol)
