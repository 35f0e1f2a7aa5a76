"""A quantile at each point of a curve, between two order statistics."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mcstats.naming.keys import Output
from mcstats.statistics.base import MomentCondition
from mcstats.statistics.curves import Band, OfCurve
from mcstats.statistics.intervals import normal_quantile
from mcstats.statistics.quantile import exact_ranks

if TYPE_CHECKING:
    from mcstats.summaries.arrays import CurveMoments

_METHOD = "order statistics, with Bonferroni's bound"


class CurveQuantile(OfCurve):
    """A curve's quantiles are read together, so all their `bands` hold at once."""

    def __init__(self, output: Output, level: float, bands: int) -> None:
        super().__init__(output)
        self.label, self.level, self._bands = f"{level} quantile", level, bands

    @property
    def conditions(self) -> list[MomentCondition]:
        return []

    def band(
        self, curve: "CurveMoments", windows: Mapping[Any, Any], level: float, sequential: bool
    ) -> Band:
        window = windows[self.key, self.level].narrowed
        n, tail = window.n, (1 - level) / (2 * len(curve.x) * self._bands)
        counts, places = np.unique(n, return_inverse=True)
        ranks = np.array([exact_ranks(x, self.level, tail) for x in counts.tolist()])[places]
        low, high = map(window.ranked, ranks.T)

        # Between the two nearest draws, as `numpy.quantile` has it.
        place = (n - 1) * self.level
        lower, upper = (window.ranked(x(place).astype(int) + 1) for x in (np.floor, np.ceil))
        with np.errstate(invalid="ignore"):  # at a point that has no value, or has been lost
            value = lower + (upper - lower) * (place % 1)
            error = (high / 2 - low / 2) / normal_quantile(1 - 2 * tail)
        is_known = np.isfinite(value)
        low = np.where(is_known, np.fmin(low, value), -np.inf)
        high = np.where(is_known, np.fmax(high, value), np.inf)
        figures = value, low, high, error, curve.moments.shape[0], n, np.full(len(n), np.nan)
        return Band(curve.x.copy(), curve.x_name, *figures, _METHOD, allows_for_unseen=False)
