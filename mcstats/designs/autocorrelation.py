"""The error of an average over stationary series, from their autocorrelations.

statsmodels has autocovariances, but takes longer to load than most runs take.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcstats.runtime.arrays import Floats
from mcstats.runtime.warning_codes import Caveat
from mcstats.statistics.intervals import (
    ConfidenceInterval,
    ends_around,
    skewness_allowance,
    t_quantile,
    variance_error,
)
from mcstats.summaries.batches import batched

METHOD = "autocorrelations"
#: Series are trusted once they span this many autocorrelation times between them.
LEAST_SPAN = 120

# Under this span the autocorrelation time is far too low, and the shape of the series unknown.
_LEAST_TO_JUDGE = 20
# Averages over this many autocorrelation times stand for independent draws.
_WINDOW = 3
# By chance, six batch means scatter by 1.5 times what the error implies once in twenty series.
_LONG_BATCHES, _MOST_SCATTER = 6, 1.5


class LongRun(NamedTuple):
    """Of `n` values: their variance, and n times that of their mean, summed over so many `lags`."""

    n: int
    variance: float
    long_run_variance: float
    lags: int

    @property
    def time(self) -> float:
        """The integrated autocorrelation time."""
        return self.long_run_variance / self.variance

    @property
    def degrees(self) -> float:
        """The degrees of freedom of the long-run variance."""
        return max(self.n / self.lags, 1.0)


def long_run(deviations: Sequence[Floats]) -> LongRun:
    """By Geyer's (1992) initial monotone sequence, on the series' pooled autocovariances."""
    n, longest = sum(map(len, deviations)), max(map(len, deviations))
    size = 1 << (2 * longest).bit_length()
    power = sum(np.abs(np.fft.rfft(x, size)) ** 2 for x in deviations)
    covariances = np.fft.irfft(np.asarray(power))[: longest + longest % 2] / n
    pairs = covariances.reshape(-1, 2).sum(axis=1)
    count = max(int(np.argmax(np.append(pairs, 0) <= 0)), 1)
    total = 2 * np.minimum.accumulate(pairs[:count]).sum() - covariances[0]
    # A series that alternates can make the sum vanish. Stan and ArviZ set the same floor.
    least = covariances[0] / max(math.log10(n), 1)
    return LongRun(n, float(covariances[0]), float(max(total, least)), 4 * count - 1)


def series_interval(
    label: str, value: float, series: Sequence[Floats], size: int, n: int, level: float
) -> ConfidenceInterval:
    """The interval for a `value` that errs as the mean of `n` draws does.

    The `series` are the means of their batches of `size`, and must vary.
    """
    everything = np.concatenate(series)
    centre, scale = everything.mean(), float(np.ptp(everything))
    # About their common mean, chains that lie apart stay correlated at every lag, and count as few.
    deviations = [(x - centre) / scale for x in series if len(x)]
    found = long_run(deviations)
    error = scale * math.sqrt(found.long_run_variance * size / n)

    # A series that missed its long excursions has both a low mean and a low variance.
    width = min(math.ceil(_WINDOW * max(found.time, 1)), max(map(len, deviations)))
    skewness, kurtosis = shape_of([_moving_sums(x, width) for x in deviations])
    units, span, t = found.n / width, found.n / found.time, t_quantile(found.degrees, level)
    allowance = error * float(skewness_allowance(skewness, units, t))
    margin = t * error * math.sqrt(1 + math.sqrt(max(kurtosis - 3, 0) / units))

    # Geyer's rule cuts off correlations that are small but long, and long batches still show those.
    long_means = batched(everything - centre, len(everything) // _LONG_BATCHES) / scale
    scatter = scale * float(long_means.std(ddof=1)) / math.sqrt(len(long_means))
    if scatter > _MOST_SCATTER * error:
        margin = max(margin, t_quantile(len(long_means) - 1, level) * scatter)

    caveat, spans = None, f"it spans about {span:.0f} autocorrelation times, and needs {LEAST_SPAN}"
    if span < _LEAST_TO_JUDGE:
        caveat = Caveat("unsettled", f"the series has not settled, or is far too short: {spans}")
    elif span < LEAST_SPAN - 0.5:
        caveat = Caveat("unsettled", f"the series is too short to judge well: {spans}")
    return ConfidenceInterval(
        *(label, value, *ends_around(value, margin, allowance), error, math.nan, METHOD),
        variance_error=variance_error(shape_of(deviations)[1], found.n),
        caveat=caveat,
        least_n=n * LEAST_SPAN / span if caveat and span >= _LEAST_TO_JUDGE else 0.0,
    )


def _moving_sums(x: Floats, width: int) -> Floats:
    sums = np.cumsum(np.append(0, x))
    return np.asarray(sums[width:] - sums[:-width])


def shape_of(deviations: Sequence[Floats]) -> tuple[float, float]:
    """Their skewness and kurtosis."""
    x = np.concatenate(deviations)
    squares = x * x
    if not (variance := float(squares.mean())) > 1e-100:
        return 0.0, 3.0
    return float(np.mean(squares * x)) / variance**1.5, float(np.mean(squares**2)) / variance**2
