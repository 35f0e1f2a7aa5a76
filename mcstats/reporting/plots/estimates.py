"""Figures of a run's estimates."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mcstats.inference.results import Result, subject
from mcstats.reporting.plots import style
from mcstats.runtime.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def convergence(result: Result, *, exact: float | None = None, ax: "Axes | None" = None) -> "Axes":
    """The first target's estimate and interval at each look, against the draws made so far."""
    looks = [look for look in result.history if look[0] < result.n]
    rows = np.array([*looks, (result.n, result.value, result.low, result.high)], float)
    n, value, low, high = np.where(np.isfinite(rows), rows, np.nan).T
    ax = style.axes(ax, f"{result.unit} (log scale)", subject(result).removeprefix("The "))
    label = f"{percent(result.confidence_level)} interval"
    ax.fill_between(n, low, high, color=style.SKY, alpha=0.35, linewidth=0, label=label)
    ax.plot(n, value, color=style.BLUE, label="estimate")
    ax.plot(n[[-1, -1]], [low[-1], high[-1]], color=style.BLUE, marker="_")
    if exact is not None:
        ax.axhline(exact, **style.REFERENCE, label="exact")
    ax.set_xscale("log")
    style.legend(ax)
    return ax


def intervals(
    result: Result,
    *,
    names: Sequence[Any] | None = None,
    exact: Mapping[Any, float] | None = None,
    label: str = "estimate",
    ax: "Axes | None" = None,
) -> "Axes":
    """A row for each output in `names`, or all: its estimate, interval and `exact` value."""
    shown = [result[name] for name in (result if names is None else names)]
    rows = np.arange(len(shown))
    ax = style.axes(ax, label, "output")
    ax.hlines(rows, [x.low for x in shown], [x.high for x in shown], color=style.BLUE)
    ax.plot(
        [x.value for x in shown], rows, "o", color=style.BLUE, ms=4, label="estimate and interval"
    )
    if exact:
        truths = {str(name): value for name, value in exact.items()}
        marks = [truths.get(x.name, np.nan) for x in shown]
        ax.plot(marks, rows, "|", color=style.VERMILION, markersize=11, mew=1.6, label="exact")
    ax.set_yticks(rows, [style.literal(x.name) for x in shown])
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=6)
    style.legend(ax)
    return ax
