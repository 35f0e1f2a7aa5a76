"""Figures over time."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from mcstats.analysis.warm_up import WarmUp
from mcstats.reporting.plots import style
from mcstats.results.curves import FAN, Curve
from mcstats.results.estimates import Result, label_of
from mcstats.runtime.text import short_percent
from mcstats.samplers.columns import of_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_OVERLAID = 12


def curve(result: Curve, *, along: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """A curve's estimate, in the band that holds everywhere at once. `along` names its x axis.

    Examples
    --------
    >>> import mcstats as mc
    >>> walk = mc.estimate(lambda rng: rng.normal(1, 5, 20).cumsum(), n=500, seed=1)
    >>> ax = mc.plots.curve(walk, along="day")
    """
    if not isinstance(result, Curve):
        raise ValueError('only a curve has a band: pass one, as in result["queue"]')
    ax = style.axes(ax, along or result.x_name or _along(result.x), label_of(result))
    order = result.x.argsort()
    x, value, low, high = (y[order] for y in (result.x, result.value, result.low, result.high))
    label = f"{short_percent(result.confidence_level)} band for the whole curve"
    ax.fill_between(x, low, high, color=style.SKY, alpha=0.45, linewidth=0, label=label)
    ax.plot(x, value, ".-" if len(x) < 60 else "-", color=style.BLUE, lw=1.2, label="estimate")
    if result.statistic == "difference":
        ax.axhline(0, color=style.GREY, linewidth=1)
    ax.locator_params(axis="x", integer=x.dtype.kind == "i")
    style.legend(ax)
    return ax


def fan(result: Curve, *, along: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """How a curve's single paths spread, with a few of them. It shows no estimate's error.

    Examples
    --------
    >>> import mcstats as mc
    >>> walk = mc.estimate(lambda rng: rng.normal(1, 5, 20).cumsum(), n=500, seed=1)
    >>> ax = mc.plots.fan(walk, along="day")
    """
    if not isinstance(result, Curve) or result.fan is None:
        raise ValueError('only a curve\'s first statistic holds its paths, as in result["queue"]')
    ax = style.axes(ax, along or result.x_name or _along(result.x), result.key.output)
    order = result.x.argsort()
    x, percentiles = result.x[order], result.fan.percentiles[:, order]
    for place, alpha in enumerate((0.25, 0.45)):
        label = f"middle {FAN[-1 - place] - FAN[place]}% of paths"
        ends = percentiles[place], percentiles[-1 - place]
        ax.fill_between(x, *ends, color=style.ORANGE, alpha=alpha, linewidth=0, label=label)
    ax.plot(x, percentiles[2], color=style.VERMILION, lw=1.6, label="median", zorder=3)
    first, *_ = ax.plot(x, result.fan.paths[:, order].T, color=style.GREY, lw=0.6, alpha=0.8)
    first.set_label("single paths")
    ax.locator_params(axis="x", integer=x.dtype.kind == "i")
    style.legend(ax, columns=4)
    return ax


def overlay(
    result: Result,
    *,
    names: Sequence[str] | None = None,
    label: str = "",
    ax: "Axes | None" = None,
) -> "Axes":
    """Several of a result's curves, each in its band; of a comparison, each option's own.

    `names` picks them, and `label` names the y axis.

    Examples
    --------
    >>> import mcstats as mc
    >>> def walk(rng):
    ...     return rng.normal(1, 5, 20).cumsum()
    >>> found = mc.estimate(walk, statistics=["10%", "median", "90%"], n=500, seed=1)
    >>> ax = mc.plots.overlay(found, label="height")
    """
    each = getattr(result, "means", result.outputs)
    chosen = {k: each[k] if k in each else result[k] for k in names or each}
    return overlaid({k: x for k, x in chosen.items() if isinstance(x, Curve)}, label, ax)


def overlaid(curves: Mapping[str, Curve], label: str, ax: "Axes | None") -> "Axes":
    if not curves:
        raise ValueError("there is no curve to draw")
    first = next(iter(curves.values()))
    ax = style.axes(ax, first.x_name or _along(first.x), label or label_of(first))
    dashes = (x for x in ("-", "--", ":", "-.") for _ in style.COLOURS)
    for (name, own), colour, dash in zip(curves.items(), cycle(style.COLOURS), cycle(dashes)):
        order = own.x.argsort()
        x, value, low, high = (y[order] for y in (own.x, own.value, own.low, own.high))
        ax.fill_between(x, low, high, color=colour, alpha=0.25, linewidth=0)
        ax.plot(x, value, color=colour, ls=dash, lw=1.2, label=style.literal(name))
    ax.locator_params(axis="x", integer=first.x.dtype.kind == "i")
    if len(curves) <= _MOST_OVERLAID:
        style.legend(ax)
    return ax


def welch(result: WarmUp, *, along: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """Welch's plot: the mean of the replications, its moving average, and the warm-up.

    Examples
    --------
    >>> import numpy as np
    >>> import mcstats as mc
    >>> runs = 1 - np.exp(-np.arange(500) / 10) + np.random.default_rng(1).normal(0, 0.2, (30, 500))
    >>> ax = mc.plots.welch(mc.warm_up(runs), along="minute")
    """
    x, whose = result.x, of_name(result.name)
    ax = style.axes(
        ax, along or result.x_name or _along(x), f"mean{whose}, over {result.replications:,} runs"
    )
    ax.plot(x, result.mean, color=style.SKY, linewidth=0.7, label="mean")
    label = f"moving average of {2 * result.window + 1:,}"
    ax.plot(x, result.smoothed, color=style.BLUE, linewidth=1.4, label=label)
    if "unsettled" not in result.warning_codes:
        ax.hlines(result.level, result.time, x[-1], **style.REFERENCE, zorder=3, label="settled")
        ax.axvspan(x[0], result.time, color=style.ORANGE, alpha=0.3, lw=0, label="warm-up")
    style.legend(ax, columns=4)
    return ax


def _along(x: np.ndarray) -> str:
    return "step" if np.array_equal(x, np.arange(len(x))) else "x"
