"""Figures of a long correlated run, or several. Each takes a result, or one of its outputs."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mcstats.analysis.data import as_sample
from mcstats.reporting.plots import style
from mcstats.results.estimates import Estimate, Trace, holding_draws

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_LAGS = 20


def trace(result: Estimate, *, ax: "Axes | None" = None) -> "Axes":
    """The means of the series' batches from its start, or each chain's, with the warm-up.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.signal import lfilter
    >>> import mcstats as mc
    >>> series = lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=(4, 2000)))
    >>> result = mc.analyze(series, correlated=True)
    >>> ax = mc.plots.trace(result)
    """
    output = holding_draws(result)
    if output.trace is None:
        raise ValueError("only a Chain, or data analysed as correlated, has a trace")
    traces = output.traces or [output.trace]
    size = traces[0].size
    averaged = output.key.output + (f", mean of each {size:,}" if size > 1 else "")
    ax = style.axes(ax, "step", averaged)
    if len(traces) > len(style.COLOURS):
        furthest = _furthest(traces)
        looks: list[dict[str, Any]] = [{"color": style.BLUE, "alpha": 0.35} for _ in traces]
        label = f"{_name(traces[furthest])}, whose mean is furthest out"
        looks[furthest] = {"color": style.VERMILION, "zorder": 3, "label": label}
        looks[furthest - 1]["label"] = "the other chains"
    else:
        alpha = 0.75 if output.traces else 1
        pairs = zip(traces, style.COLOURS, strict=False)
        looks = [{"color": colour, "alpha": alpha, "label": _name(x)} for x, colour in pairs]
    for x, look in zip(traces, looks, strict=True):
        ax.plot(x.size * (np.arange(len(x.means)) + 0.5), x.means, lw=0.6, **look)
    if output.statistic_name in (None, "mean") and output.quantile is None:
        apart: dict[str, Any] = {"color": "black", "zorder": 4} if output.traces else {}
        ax.axhline(output.value, **style.REFERENCE | apart, label="estimate")
    if output.dropped:
        shade = style.GREY if output.traces else style.ORANGE
        ax.axvspan(0, output.dropped / len(traces), color=shade, alpha=0.3, lw=0, label="warm-up")
    style.legend(ax)
    return ax


def _name(trace: Trace) -> str:
    return style.literal(trace.chain or "series")


def _furthest(traces: list[Trace]) -> int:
    """The place of the chain whose mean is furthest from the middle one."""
    means = np.array([x.means.mean() if len(x.means) else np.nan for x in traces])
    return int(np.nanargmax(np.abs(means - np.nanmedian(means))))


def autocorrelation(result: Estimate, *, ax: "Axes | None" = None) -> "Axes":
    """The autocorrelation of the kept values, to half as far again as it first reaches zero.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.signal import lfilter
    >>> import mcstats as mc
    >>> series = lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=(4, 2000)))
    >>> result = mc.analyze(series, correlated=True)
    >>> ax = mc.plots.autocorrelation(result)
    """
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
