"""How narrow an interval must be."""

import math
from dataclasses import dataclass

from mcstats.statistics.intervals import ConfidenceInterval


@dataclass(frozen=True)
class Tolerance:
    """How narrow an interval must be: either bound is enough."""

    absolute: float = 0.0
    relative: float = 0.0

    def at(self, value: float) -> float:
        return max(self.absolute, self.relative * abs(value))

    def met_by(self, interval: ConfidenceInterval) -> bool:
        return interval.half_width <= self.at(interval.value) and not self.too_fine_for(interval)

    def too_fine_for(self, interval: ConfidenceInterval) -> bool:
        """Whether it is below the gap between floating-point numbers of the value's size."""
        return (
            self.absolute < (gap := math.ulp(interval.value))
            and 0 < self.at(interval.value) < gap < math.inf
        )

    def may_vanish_at(self, interval: ConfidenceInterval) -> bool:
        """Whether it is only relative, to a value that may be zero. An event is merely rare."""
        holds_zero = interval.low <= 0 <= interval.high and not self.met_by(interval)
        return holds_zero and self.absolute == 0 < self.relative and not interval.is_binomial

    def draws_needed(self, interval: ConfidenceInterval, n: int, *, at_best: bool = False) -> float:
        """How many draws would meet it; `at_best`, if the value is as large as it may be."""
        allowed = self.at(max(-interval.low, interval.high) if at_best else interval.value)
        if self.too_fine_for(interval):
            return math.inf
        if interval.half_width == 0:
            return 0.0
        if not (allowed and math.isfinite(interval.half_width)):
            return math.inf
        if interval.draws_for:
            return interval.draws_for(allowed)
        # A t interval's allowance for skewness falls as 1/n, and the rest of it as 1/√n.
        is_skewed = interval.variance_error is not None and interval.quantile is None
        quick = abs(interval.allowance) / 2 / allowed if is_skewed else 0.0
        slow = interval.half_width / allowed - quick
        excess = (slow + math.hypot(slow, 2 * math.sqrt(quick))) / 2
        return max(n * excess * excess, interval.least_n)
