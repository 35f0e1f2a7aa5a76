"""Functions of statistics, some of which rest on a quantile and so have no delta method.

Each part keeps its own interval. Those are joined by the method of variance estimates recovery
(Zou and Donner 2008), with the correlations of the parts' influence functions.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from mcstats.runtime.arrays import Floats
from mcstats.runtime.errors import Undefined
from mcstats.runtime.warning_codes import Caveat
from mcstats.statistics.base import MomentCondition, Statistic
from mcstats.statistics.intervals import ConfidenceInterval, unbounded, variance_error
from mcstats.statistics.ranked import Ranked
from mcstats.summaries.moments import Moments

_NOT_MONOTONE = Caveat(
    "not_smooth", "the function turns, or has no value, within the intervals of what it reads"
)


class Joined(Statistic):
    is_combined = True

    def __init__(
        self, label: str, function: Callable[[list[float]], float], parts: Iterable[Statistic]
    ) -> None:
        self.label, self.function, self.parts = label, function, list(parts)
        self.outputs = tuple(dict.fromkeys(x for part in self.parts for x in part.outputs))

    @property
    def conditions(self) -> list[MomentCondition]:
        return [condition for part in self.parts for condition in part.conditions]

    def interval(
        self,
        read: Callable[[Statistic, float], ConfidenceInterval],
        influences: Callable[[Statistic], Floats],
        n: int,
        level: float,
    ) -> ConfidenceInterval:
        """`read` gives a part's interval, and `influences` its influence on each unit."""
        each = [read(part, level) for part in self.parts]
        values, caveat = [x.value for x in each], next((x.caveat for x in each if x.caveat), None)
        if not all(map(math.isfinite, values)):
            return unbounded(self.label, math.nan, caveat)
        try:
            value = self.function(values)
        except Undefined as failure:
            undefined = unbounded(self.label, math.nan, Caveat("no_interval", str(failure)))
            failure.may_mend = any(x.low < x.high for x in each if not x.value)
            return undefined.replaced(failure=failure)
        # A quantile that moves in steps has no normal error, so nothing is taken to cancel.
        if is_tied := any(x.is_tied for x in each):
            each = [read(part, 1 - (1 - level) / len(each)) for part in self.parts]
        if any(math.isinf(x.half_width) for x in each):
            return unbounded(self.label, value, caveat)
        at_low, at_high = self._at_ends(each) - value
        if not (at_low * at_high <= 0).all():
            return unbounded(self.label, value, caveat or _NOT_MONOTONE)

        spans = at_high - at_low
        correlations = np.ones((len(each), len(each)))
        if not is_tied:
            correlations = self._most_correlations(map(influences, self.parts), spans, n)
        shares = [x.standard_error / (x.high - x.low) if x.low < x.high else 0 for x in each]
        # By luck, one part's lower reach may just cancel another's upper one.
        least = _joined(abs(spans) / 2, correlations)
        errors = [x.variance_error for x in each if x.variance_error and not x.constant]
        return replace(
            unbounded(self.label, value, caveat),
            low=value - max(_joined(-np.minimum(at_low, at_high), correlations), least),
            high=value + max(_joined(np.maximum(at_low, at_high), correlations), least),
            standard_error=_joined(abs(spans) * shares, correlations),
            method=f"variance estimates recovery, {each[0].method}",
            variance_error=max(errors, default=None),
            is_premature=any(x.is_premature for x in each),
            constant=all(x.constant for x in each),
            nonstationary=any(x.nonstationary for x in each),
            predictable=all(x.predictable for x in each),
            dropped=each[0].dropped and max(x.dropped or 0 for x in each),
        )

    def _at_ends(self, each: Sequence[ConfidenceInterval]) -> Floats:
        """The function with each part in turn at its low end, and then at its high; or NaN."""

        def moved(place: int, to: float) -> float:
            try:
                return self.function([to if i == place else x.value for i, x in enumerate(each)])
            except Undefined:
                return math.nan

        return np.array([(moved(i, x.low), moved(i, x.high)) for i, x in enumerate(each)]).T

    def _most_correlations(self, influences: Iterable[Floats], spans: Floats, n: int) -> Floats:
        """Those of the errors that the parts cause in the function."""
        signed = [np.sign(span) * x for span, x in zip(spans, influences, strict=True)]
        levels = (x.level for x in self.parts if isinstance(x, Ranked))
        in_tail = n * min(level * (1 - level) for level in levels)
        found = np.eye(len(signed))
        for i, j in combinations(range(len(signed)), 2):
            found[i, j] = found[j, i] = -_least_correlation(signed[i], -signed[j], in_tail)
        return found


def _joined(errors: Floats, correlations: Floats) -> float:
    scale = float(errors.max()) or 1.0  # so that squares neither overflow nor vanish
    squares = float((errors / scale) @ correlations @ (errors / scale))
    return scale * math.sqrt(max(squares, 0))


def _least_correlation(one: Floats, other: Floats, in_tail: float) -> float:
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
