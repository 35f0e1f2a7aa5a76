"""Figures of a mean over time."""

from typing import TYPE_CHECKING

import numpy as np

from mcstats.analysis.warm_up import WarmUp
from mcstats.reporting.plots import style
from mcstats.results.curves import Curve
from mcstats.results.estimates import label_of
from mcstats.runtime.text import short_percent
from mcstats.samplers.columns import of_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def curve(result: Curve, *, along: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """A curve's mean, in the band that holds everywhere at once. `along` names its x axis.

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
