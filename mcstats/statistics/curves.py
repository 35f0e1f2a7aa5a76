"""The mean of a curve, in a band that holds at every point at once."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcstats.naming.keys import Output
from mcstats.runtime.arrays import Floats
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded
from mcstats.statistics.base import Statistic
from mcstats.statistics.intervals import (
    ConfidenceInterval,
    clopper_pearson,
    skewness_allowance,
    t_quantile,
)

if TYPE_CHECKING:
    from mcstats.summaries.arrays import CurveMoments


# The tube formula is solved on a grid of this many multipliers, and rounded up.
_GRID = 64

_FEW_POINTS = 3


class Band(NamedTuple):
    """A figure for each point. Where a point has no value, that is NaN and the band unbounded."""

    x: NDArray[Any]
    x_name: str | None
    value: Floats
    low: Floats
    high: Floats
    standard_error: Floats
    std: Floats
    n: NDArray[np.int64]
    variance_error: Floats

    def warnings(self) -> list[str]:
        if not (empty := self.n == 0).any():
            return []
        return [Coded("always_missing", f"No draw had a value at {self._points(empty)}.")]

    def notes(self) -> list[str]:
        found = []
        if len(self.x) <= _FEW_POINTS and self.x.tolist() == list(range(len(self.x))):
            found.append(
                f"Its {len(self.x)} numbers were taken as the points of a curve. If they are "
                "separate outputs, return a tuple or a dict."
            )
        if (still := self.std == 0).any() and not still.all():
            found.append(
                f"The curve never varied at {self._points(still)}. The band there allows for a "
                "rare change as large as any that was seen at another point."
            )
        if (fewest := self.n.min()) < (most := self.n.max()):
            found.append(
                f"Each point is the mean of the draws that had a value there: {fewest:,} to "
                f"{most:,} of them."
            )
        return found

    def _points(self, chosen: NDArray[np.bool_]) -> str:
        return f"{self.x_name or 'x'} = {listing(self.x[chosen].tolist(), 4)}"


class CurveMean(Statistic):
    """Its interval is of the point that is furthest from zero, with the band's greatest width.

    So a tolerance applies to the widest point, and a relative one is a share of the curve's peak.
    """

    label = "mean"

    def __init__(self, output: Output) -> None:
        self.outputs = (output,)

    def interval(self, curve: "CurveMoments", level: float, sequential: bool) -> ConfidenceInterval:
        band, method = _band(curve, level, sequential)
        widths = np.where(band.n > 0, band.high / 2 - band.low / 2, -1)
        widest = int(widths.argmax())
        furthest = np.where(band.n > 0, np.abs(band.value), -1).argmax()
        peak, margin = float(band.value[furthest]), float(widths[widest])
        # A narrow point is far from deciding when to stop, so it gets no guard.
        errors = band.variance_error[widths >= margin / 2]
        return ConfidenceInterval(
            *(self.label, peak, peak - margin, peak + margin),
            *(float(band.standard_error[widest]), float(band.std[widest]), method),
            variance_error=None if curve.is_boolean else float(errors.max()),
            constant=not curve.is_boolean and band.n.max() > 1 and not (band.std > 0).any(),
            band=band,
        )


def with_spread_of(draws: "CurveMoments", found: ConfidenceInterval) -> ConfidenceInterval:
    """A band that was `found` from means of several draws, with the spread of single ones."""
    return found.replaced(band=found.band._replace(std=draws.moments.shape[0]))


def _band(curve: "CurveMoments", level: float, sequential: bool) -> tuple[Band, str]:
    moments = curve.moments
    n, (std, skewness, kurtosis, correlation) = moments.n, moments.shape
    varies, value = std > 0, np.where(n > 0, moments.mean, np.nan)
    error = std / np.sqrt(np.maximum(n, 1))
    uncertainty = np.where(varies, np.sqrt((kurtosis - 1).clip(0) / np.maximum(n, 1)), 0.0)
    if curve.is_boolean:
        counts, places = np.unique(np.rint(value * n).astype(int), return_inverse=True)
        each = [clopper_pearson(k, int(n[0]), 1 - (1 - level) / len(n)) for k in counts.tolist()]
        low, high = np.array(each)[places].T
        band = Band(curve.x.copy(), curve.x_name, value, low, high, error, std, n, 0 * uncertainty)
        return band, "Clopper–Pearson, with Bonferroni's bound"
    # Each varying point adds its angle to the one before: a right angle, if that is not known.
    angles = np.arccos(np.minimum(np.where(np.isfinite(correlation), np.abs(correlation), 0), 1))
    length = float(angles[varies[1:]][int(not varies[0]) :].sum())
    degrees = int(n[varies].min(initial=max(n.max(), 2))) - 1
    multiplier = band_multiplier(length, max(int(varies.sum()), 1), degrees, level)
    margin = multiplier * error * (np.sqrt(1 + uncertainty) if sequential else 1)
    # A point that has never varied may yet, seldom, by as much as any other point has.
    reach = (moments.maximum - moments.minimum)[varies].max() if varies.any() else math.inf
    unseen = -np.expm1(math.log((1 - level) / len(n)) / n.clip(1))
    margin = np.where(n > 1, np.where(varies, margin, unseen * reach), math.inf)
    allowance = error * skewness_allowance(np.where(varies, skewness, 0), n.clip(1), multiplier)
    low = np.where(n > 1, value - margin + allowance.clip(max=0), -math.inf)
    high = np.where(n > 1, value + margin + allowance.clip(min=0), math.inf)
    method = "t band by the tube formula, allowing for skewness"
    method += " and sequential stopping" if sequential else ""
    return Band(curve.x.copy(), curve.x_name, value, low, high, error, std, n, uncertainty), method


def band_multiplier(length: float, points: int, degrees: int, level: float) -> float:
    """The least c for which no point's |t| passes c, by Hotelling's tube formula or Bonferroni's.

    The chance that any does is at most P(|t| > c) + (length / π) (1 + c² / df) ** (-df / 2), where
    `length` sums the arc cosines of neighbours' correlations.
    """
    from scipy.special import stdtr

    bonferroni = t_quantile(degrees, 1 - (1 - level) / points)
    c = np.linspace(t_quantile(degrees, level), bonferroni, _GRID)
    chance = 2 * stdtr(degrees, -c) + length / math.pi * (1 + c * c / degrees) ** (-degrees / 2)
    return float(c[chance <= 1 - level].min(initial=bonferroni))
