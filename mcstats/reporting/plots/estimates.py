"""Figures of a run's estimates."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mcstats.reporting.plots import style
from mcstats.results.base import Interval, as_row
from mcstats.results.decisions import Decision
from mcstats.results.estimates import Estimate, Result, label_of
from mcstats.runtime.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS_DRAWN = 50


def convergence(result: Result, *, exact: float | None = None, ax: "Axes | None" = None) -> "Axes":
    """The first target's estimate and interval at each look, against the draws made so far.

    Examples
    --------
    >>> import mcstats as mc
    >>> result = mc.estimate(lambda rng: rng.random(), tol=0.003, seed=1)
    >>> ax = mc.plots.convergence(result, exact=0.5)
    """
    lead = as_row(result)
    looks = [look for look in result.history if look[0] < result.n]
    rows = np.array([*looks, (result.n, lead.value, lead.low, lead.high)], float)
    n, value, low, high = np.where(np.isfinite(rows), rows, np.nan).T
    what = label_of(lead)
    if compared := getattr(result, "compared", {}).get(result.name):
        what = f"difference in {compared[1]}"
    ax = style.axes(ax, f"{result.unit} (log scale)", what)
    label = f"{percent(result.confidence_level)} interval"
    ax.fill_between(n, low, high, color=style.SKY, alpha=0.35, linewidth=0, label=label)
    ax.plot(n, value, color=style.BLUE, label="estimate")
    ax.plot(n[[-1, -1]], [low[-1], high[-1]], color=style.BLUE, marker="_")
    if exact is not None:
        ax.axhline(exact, **style.REFERENCE, label="exact")
    if isinstance(result, Decision):
        ax.axhline(result.threshold, **style.THRESHOLD)
    style.log_scale(ax, "x")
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
    """A row for each output in `names`, or all: its estimate, interval and `exact` value.

    Examples
    --------
    >>> import mcstats as mc
    >>> def day(rng):
    ...     return {"morning": rng.poisson(12), "noon": rng.poisson(20), "evening": rng.poisson(15)}
    >>> result = mc.estimate(day, n=200, seed=1)
    >>> ax = mc.plots.intervals(result, label="customers")
    """
    shown = [as_row(result[name]) for name in (result if names is None else names)]
    rows = np.arange(len(shown))
    ax = style.axes(ax, label, "")
    if exact:
        marks = _by_name(exact, shown)
        ax.plot(
            marks, rows, "|", color=style.VERMILION, markersize=11, mew=1.6, label="exact", zorder=3
        )
    if result.statistic == "difference":
        ax.axvline(0, color=style.GREY, linewidth=1)
    draw_rows(ax, shown)
    labels = [getattr(result, "compared", {}).get(x.name, [x.name])[0] for x in shown]
    labels = labels if len(set(labels)) == len(labels) else [x.name for x in shown]
    ax.set_yticks(rows, list(map(style.literal, labels)))
    style.legend(ax)
    return ax


def draw_rows(ax: "Axes", shown: Sequence[Interval]) -> None:
    rows = np.arange(len(shown))
    ax.hlines(rows, [x.low for x in shown], [x.high for x in shown], color=style.BLUE)
    ax.plot(
        [x.value for x in shown], rows, "o", color=style.BLUE, ms=4, label="estimate and interval"
    )
    left, right = ax.get_xlim()
    for row, x in enumerate(shown):
        if np.isinf(x.half_width):  # which would otherwise be a bare dot, and look exact
            ax.hlines(row, max(x.low, left), min(x.high, right), color=style.BLUE, ls=":")
    ax.set_xlim(left, right)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=6)


def profile(
    result: Result,
    *,
    names: Sequence[Any] | None = None,
    exact: Mapping[Any, float] | None = None,
    along: str = "output",
    label: str = "estimate",
    top: float | None = None,
    as_percent: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """A line through the outputs in `names`, or all, with their intervals and `exact` values.

    With `top`, the axis runs from 0 to that, or further if the data need it. `as_percent`
    labels 0.05 on it as 5%.

    Examples
    --------
    >>> import mcstats as mc
    >>> def day(rng):
    ...     return {"morning": rng.poisson(12), "noon": rng.poisson(20), "evening": rng.poisson(15)}
    >>> result = mc.estimate(day, n=200, seed=1)
    >>> ax = mc.plots.profile(result, along="time of day", label="customers")
    """
    from matplotlib.ticker import PercentFormatter

    shown = [as_row(result[name]) for name in (result if names is None else names)]
    x = np.arange(len(shown))
    value, low, high = np.array([(each.value, each.low, each.high) for each in shown]).T
    ax = style.axes(ax, "" if along == "output" else along, label)  # the ticks say more
    ax.vlines(x, low, high, color=style.BLUE, linewidth=1)
    ax.plot(x, value, ".-", color=style.BLUE, linewidth=1, label="estimate and interval")
    if exact:
        marks = _by_name(exact, shown)
        ax.plot(x, marks, "o", color=style.VERMILION, mfc="none", mew=0.8, ms=7, label="exact")
    if top is not None:
        reach = max(each.high if np.isfinite(each.high) else each.value for each in shown)
        ax.set_ylim(0, top if reach <= top else 1.05 * reach)
        for artist in ax.lines:
            artist.set_clip_on(False)  # a mark at the very edge stays whole
    if as_percent:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    every = -(-len(shown) // 20)
    ax.set_xticks(x[::every], [style.literal(each.name) for each in shown[::every]])
    style.legend(ax)
    return ax


def _by_name(exact: Mapping[Any, float], shown: list[Estimate]) -> list[float]:
    truths = {str(name): value for name, value in exact.items()}
    return [truths.get(each.name, np.nan) for each in shown]
