"""One rival's statistic less another's, on the same random numbers."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.statistics.base import MomentCondition, Statistic
from mcstats.statistics.intervals import ConfidenceInterval, unbounded, variance_error
from mcstats.statistics.ranked import Ranked
from mcstats.statistics.smooth import Composite, Linear, Means, Probability, Smooth, chained
from mcstats.summaries.moments import Moments


def difference(rival: Statistic, baseline: Statistic) -> Statistic:
    if isinstance(rival, Ranked) and isinstance(baseline, Ranked):
        return RankedDifference(rival, baseline)
    assert isinstance(rival, Smooth)
    assert isinstance(baseline, Smooth)
    return SmoothDifference([rival, baseline])


class SmoothDifference(Composite):
    label = "difference"

    @property
    def is_of_events(self) -> bool:
        return all(isinstance(part, Probability) for part in self.parts)

    def linearise(self, means: Means) -> Linear:
        rival, baseline = parts = self.linearised_parts(means)
        return chained(rival.value - baseline.value, [1, -1], parts)


class RankedDifference(Statistic):
    """Its interval joins the two rivals' own, by the method of variance estimates recovery."""

    label = "difference"
    is_combined = True

    def __init__(self, rival: Ranked, baseline: Ranked) -> None:
        self.parts = rival, baseline
        self.outputs = rival.output, baseline.output

    @property
    def conditions(self) -> list[MomentCondition]:
        return [condition for part in self.parts for condition in part.conditions]

    def interval(
        self,
        read: Callable[[Ranked, float], ConfidenceInterval],
        influences: Callable[[Ranked], NDArray[Any]],
        n: int,
        level: float,
    ) -> ConfidenceInterval:
        """`read` gives a part's interval, and `influences` its influence on each unit."""
        a, b = (read(part, level) for part in self.parts)
        value, caveat = a.value - b.value, a.caveat or b.caveat
        if math.isinf(a.half_width + b.half_width):
            return unbounded(self.label, value, caveat)
        if a.is_tied or b.is_tied:
            # A quantile that moves in steps has no normal error, so nothing is taken to cancel.
            a, b = (read(part, (1 + level) / 2) for part in self.parts)
            correlation = -1.0
        else:
            in_tail = n * self.parts[0].level * (1 - self.parts[0].level)
            one, other = map(influences, self.parts)
            correlation = _least_correlation(one, other, in_tail)

        def joined(one: float, other: float) -> float:
            if math.isinf(one + other):
                return math.inf
            return math.hypot(one - other, math.sqrt(2 * (1 - correlation) * one * other))

        errors = [x.variance_error for x in (a, b) if x.variance_error and not x.constant]
        return replace(
            unbounded(self.label, value, caveat),
            low=value - joined(a.value - a.low, b.high - b.value),
            high=value + joined(a.high - a.value, b.value - b.low),
            standard_error=joined(a.standard_error, b.standard_error),
            method=f"variance estimates recovery, {a.method}",
            variance_error=max(errors, default=None),
            is_premature=a.is_premature or b.is_premature,
            constant=a.constant and b.constant,
            nonstationary=a.nonstationary or b.nonstationary,
            predictable=a.predictable and b.predictable,
            dropped=a.dropped and b.dropped and max(a.dropped, b.dropped),
        )


def _least_correlation(one: NDArray[Any], other: NDArray[Any], in_tail: float) -> float:
    """Their correlation, lowered by its own error: few draws may be all that tells them apart."""
    units = min(len(one), len(other))  # warm-ups may differ
    if units < 2:
        return -1.0
    one, other = one[-units:], other[-units:]
    if not (np.ptp(one) and np.ptp(other)):
        return 0.0
    gaps = Moments.of(one / Moments.of(one).std - other / Moments.of(other).std)
    apart = gaps.variance and gaps.variance / 2 * (1 + variance_error(gaps.kurtosis, units))
    return max(1 - apart - 1 / in_tail, -1.0)
