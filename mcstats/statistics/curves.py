"""Statistics of a curve, each in a band that holds at every point at once."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcstats.naming.keys import Output
from mcstats.runtime.arrays import Floats
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded
from mcstats.statistics.base import ColumnKey, MomentCondition, Statistic, Term
from mcstats.statistics.intervals import (
    ConfidenceInterval,
    clopper_pearson,
    skewness_allowance,
    t_quantile,
    unbounded,
)
from mcstats.statistics.smooth import Probability

if TYPE_CHECKING:
    from mcstats.summaries.arrays import CurveMoments


# The tube formula is solved on a grid of this many multipliers, and rounded up.
_GRID = 64

_FEW_POINTS = 3
# The skewness of squared deviations is taken to be at most this many times their relative spread.
# It is 2 for normal draws.
_SKEWNESS_OF_SQUARES = 4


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
    #: NaN if the band is exact, and leans on no variance.
    variance_error: Floats
    method: str
    #: Whether it is widened where the curve never varied.
    allows_for_unseen: bool = True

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
        still = self.std == 0
        if self.allows_for_unseen and still.any() and not still.all():
            found.append(
                f"The curve never varied at {self._points(still)}. The band there allows for a "
                "rare change as large as any that was seen at another point."
            )
        if (fewest := self.n.min()) < (most := self.n.max()):
            found.append(
                f"Each point is from the draws that had a value there: {fewest:,} to "
                f"{most:,} of them."
            )
        return found

    def _points(self, chosen: NDArray[np.bool_]) -> str:
        return f"{self.x_name or 'x'} = {listing(self.x[chosen].tolist(), 4)}"


class OfCurve(Statistic):
    """Its interval is of the point that is furthest from zero, with the band's greatest width.

    So a tolerance applies to the widest point, and a relative one is a share of the curve's peak.
    """

    #: The column that it reads, and any function of the output that makes that.
    key: ColumnKey
    terms: tuple[Term, ...] = ()

    def __init__(self, output: Output) -> None:
        self.outputs, self.key = (output,), output

    @abstractmethod
    def band(
        self, curve: "CurveMoments", windows: Mapping[Any, Any], level: float, sequential: bool
    ) -> Band:
        """From the moments of its column, or its window among the run's `windows`."""

    def interval(
        self, curve: "CurveMoments", windows: Mapping[Any, Any], level: float, sequential: bool
    ) -> ConfidenceInterval:
        band = self.band(curve, windows, level, sequential)
        is_constant = not curve.is_boolean and band.n.max() > 1 and not (band.std > 0).any()
        found = _at_widest(self.label, band, self._judged(band))
        return found.replaced(constant=is_constant)

    def _judged(self, band: Band) -> NDArray[np.bool_]:
        """The points to which a tolerance applies."""
        return band.n > 0


class CurveMean(OfCurve):
    label = "mean"

    def band(
        self, curve: "CurveMoments", windows: Mapping[Any, Any], level: float, sequential: bool
    ) -> Band:
        return _band_of_mean(curve, level, sequential)


class CurveProbability(CurveMean):
    label = "probability"

    def __init__(self, event: Probability) -> None:
        self.outputs, self.terms, [self.key] = event.outputs, event.terms, event.keys

    @property
    def conditions(self) -> list[MomentCondition]:
        return []

    def band(
        self, curve: "CurveMoments", windows: Mapping[Any, Any], level: float, sequential: bool
    ) -> Band:
        found = super().band(curve, windows, level, sequential)
        return found._replace(low=found.low.clip(0, 1), high=found.high.clip(0, 1))


class CurveSpread(OfCurve):
    """The band is made for the logarithm of the variance, by Bonferroni's bound."""

    def __init__(self, output: Output, *, is_variance: bool) -> None:
        super().__init__(output)
        self.label = "variance" if is_variance else "standard deviation"
        self._power = 2 if is_variance else 1

    @property
    def conditions(self) -> list[MomentCondition]:
        return [MomentCondition(self.outputs[0], order=4)]

    def band(
        self, curve: "CurveMoments", windows: Mapping[Any, Any], level: float, sequential: bool
    ) -> Band:
        moments, power = curve.moments, self._power
        n, (std, _, kurtosis, _) = moments.n.clip(2), moments.shape
        varies = std > 0
        # The relative spread of the squared deviations, as Bonett (2006) corrects it for few draws.
        spread = np.sqrt(np.where(varies, kurtosis - (n - 3) / n, 0).clip(0))
        error = spread / np.sqrt(n - 1)
        t = t_quantile(max(int(n[varies].min(initial=n.max())), 2) - 1, 1 - (1 - level) / len(n))
        allowance = skewness_allowance(_SKEWNESS_OF_SQUARES * spread, n, t)
        with np.errstate(over="ignore"):
            low, high = (std * np.exp(x * error / 2) for x in (-t, t + allowance))
            unseen = _reach(curve) * np.sqrt(_unseen_chance(moments.n, level))
            high = np.where(moments.n > 1, np.where(varies, high, unseen), math.inf)
            value, low, high = std**power, np.nan_to_num(low) ** power, high**power
        method = "t band for the log variance, with Bonferroni's bound, allowing for skewness"
        figures = value, low, high, value * error * power / 2, std, moments.n, error
        return Band(curve.x.copy(), curve.x_name, *figures, method)

    def _judged(self, band: Band) -> NDArray[np.bool_]:
        # The bound at a fixed start would hold a run up a hundredfold.
        return band.std > 0 if (band.std > 0).any() else band.n > 0


class CurveDifference(Statistic):
    """Each rival's band has half the chance to miss, so nothing is taken to cancel."""

    label = "difference"
    is_combined = True

    def __init__(self, rival: OfCurve, baseline: OfCurve) -> None:
        self.parts, self.outputs = [rival, baseline], (*rival.outputs, *baseline.outputs)

    @property
    def conditions(self) -> list[MomentCondition]:
        return [condition for part in self.parts for condition in part.conditions]

    def interval(
        self, read: Callable[[Statistic, float], ConfidenceInterval], level: float
    ) -> ConfidenceInterval:
        one, other = (read(part, (1 + level) / 2) for part in self.parts)
        if (a := one.band) is None or (b := other.band) is None:
            return unbounded(self.label, math.nan)
        band = a._replace(
            value=a.value - b.value,
            low=a.low - b.high,
            high=a.high - b.low,
            standard_error=np.hypot(a.standard_error, b.standard_error),
            std=np.full(len(a.x), np.nan),
            n=np.minimum(a.n, b.n),
            variance_error=np.maximum(a.variance_error, b.variance_error),
        )
        judged = self.parts[0]._judged(a) & self.parts[1]._judged(b)
        found = _at_widest(self.label, band, judged)
        return found.replaced(constant=one.constant and other.constant)


def _at_widest(label: str, band: Band, judged: NDArray[np.bool_]) -> ConfidenceInterval:
    widths = np.where(judged, band.high / 2 - band.low / 2, -1)
    widest = int(widths.argmax())
    furthest = np.nan_to_num(np.abs(band.value), nan=-1).argmax()
    peak, margin = float(band.value[furthest]), float(widths[widest])
    # A narrow point is far from deciding when to stop, so it gets no guard.
    error = float(band.variance_error[widths >= margin / 2].max(initial=0))
    return ConfidenceInterval(
        *(label, peak, peak - margin, peak + margin),
        *(float(band.standard_error[widest]), float(band.std[widest]), band.method),
        variance_error=None if math.isnan(error) else error,
        band=band,
    )


def with_spread_of(draws: "CurveMoments", found: ConfidenceInterval) -> ConfidenceInterval:
    """A band that was `found` from means of several draws, with the spread of single ones."""
    return found.replaced(band=found.band._replace(std=draws.moments.shape[0]))


def _band_of_mean(curve: "CurveMoments", level: float, sequential: bool) -> Band:
    moments = curve.moments
    n, (std, skewness, kurtosis, correlation) = moments.n, moments.shape
    varies, value = std > 0, np.where(n > 0, moments.mean, np.nan)
    error = std / np.sqrt(np.maximum(n, 1))
    uncertainty = np.where(varies, np.sqrt((kurtosis - 1).clip(0) / np.maximum(n, 1)), 0.0)
    if curve.is_boolean:
        counts, places = np.unique(np.rint(value * n).astype(int), return_inverse=True)
        each = [clopper_pearson(k, int(n[0]), 1 - (1 - level) / len(n)) for k in counts.tolist()]
        low, high = np.array(each)[places].T
        exact, method = np.full(len(n), np.nan), "Clopper–Pearson, with Bonferroni's bound"
        return Band(curve.x.copy(), curve.x_name, value, low, high, error, std, n, exact, method)
    # Each varying point adds its angle to the one before: a right angle, if that is not known.
    angles = np.arccos(np.minimum(np.where(np.isfinite(correlation), np.abs(correlation), 0), 1))
    length = float(angles[varies[1:]][int(not varies[0]) :].sum())
    degrees = int(n[varies].min(initial=max(n.max(), 2))) - 1
    multiplier = band_multiplier(length, max(int(varies.sum()), 1), degrees, level)
    margin = multiplier * error * (np.sqrt(1 + uncertainty) if sequential else 1)
    unseen = _reach(curve) * _unseen_chance(n, level)
    margin = np.where(n > 1, np.where(varies, margin, unseen), math.inf)
    allowance = error * skewness_allowance(np.where(varies, skewness, 0), n.clip(1), multiplier)
    low = np.where(n > 1, value - margin + allowance.clip(max=0), -math.inf)
    high = np.where(n > 1, value + margin + allowance.clip(min=0), math.inf)
    method = "t band by the tube formula, allowing for skewness"
    method += " and sequential stopping" if sequential else ""
    return Band(curve.x.copy(), curve.x_name, value, low, high, error, std, n, uncertainty, method)


def _reach(curve: "CurveMoments") -> float:
    """A point that has never varied may yet, seldom, by as much as any other point has."""
    ranges = curve.moments.maximum - curve.moments.minimum
    return float(np.nanmax(ranges, initial=0)) or math.inf


def _unseen_chance(n: NDArray[np.int64], level: float) -> Floats:
    return np.asarray(-np.expm1(math.log((1 - level) / len(n)) / n.clip(1)))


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
