"""Figures of one long correlated run. Each takes a result, or one of its outputs."""

from typing import TYPE_CHECKING

import numpy as np

from mcstats.analysis.data import as_sample
from mcstats.reporting.plots import style
from mcstats.results.estimates import Estimate, holding_draws, output_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_LAGS = 20


def trace(result: Estimate, *, ax: "Axes | None" = None) -> "Axes":
    """The means of the series' batches from its start, with the warm-up that was dropped."""
    output = holding_draws(result)
    if output.trace is None:
        raise ValueError("only a Chain, or data analysed as correlated, has a trace")
    size, means = output.trace.size, output.trace.means
    averaged = output_of(output) + (f", mean of each {size:,}" if size > 1 else "")
    ax = style.axes(ax, "step", averaged)
    ax.plot(size * (np.arange(len(means)) + 0.5), means, color=style.BLUE, lw=0.6, label="series")
    if output.statistic_name in (None, "mean"):
        ax.axhline(output.value, **style.REFERENCE, label="estimate")
    if output.dropped:
        ax.axvspan(0, output.dropped, color=style.ORANGE, alpha=0.3, lw=0, label="warm-up")
    style.legend(ax)
    return ax


def autocorrelation(result: Estimate, *, ax: "Axes | None" = None) -> "Axes":
    """The autocorrelation of the kept values, to half as far again as it first reaches zero."""
    from statsmodels.tsa.stattools import acf

    sample = as_sample(result)
    if sample.counts is not None or not np.ptp(sample.values) > 0:
        raise ValueError("an autocorrelation needs values that vary, kept in their order")
    # Scaled, so that the squares neither overflow nor vanish.
    deviations = (sample.values - sample.values.mean()) / np.ptp(sample.values)
    correlations = acf(deviations, nlags=len(sample.values) - 1)
    lags = max(int(1.5 * np.argmax(correlations <= 0)), _FEWEST_LAGS)
    shown = correlations[: lags + 1]
    ax = style.axes(ax, "lag, in steps", "autocorrelation")
    ax.axhline(0, color=style.GREY, linewidth=1)
    ax.plot(shown, ".-" if lags < 60 else "-", color=style.BLUE)
    ax.locator_params(axis="x", integer=True)
    return ax
