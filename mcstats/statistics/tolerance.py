"""How narrow an interval must be."""

import math
from dataclasses import dataclass

from mcstats.statistics.intervals import Reading


@dataclass(frozen=True)
class Tolerance:
    """How narrow an interval must be: either bound is enough."""

    absolute: float = 0.0
    relative: float = 0.0

    def at(self, value: float) -> float:
        return max(self.absolute, self.relative * abs(value))

    def met_by(self, reading: Reading) -> bool:
        return reading.half_width <= self.at(reading.value) and not self.too_fine_for(reading)

    def too_fine_for(self, reading: Reading) -> bool:
        """Whether it is below the gap between floating-point numbers of the value's size."""
        return (
            self.absolute < (gap := math.ulp(reading.value))
            and 0 < self.at(reading.value) < gap < math.inf
        )

    def may_vanish_at(self, reading: Reading) -> bool:
        """Whether it is only relative, to a value that may be zero. An event is merely rare."""
        holds_zero = reading.low <= 0 <= reading.high and not self.met_by(reading)
        return holds_zero and self.absolute == 0 < self.relative and not reading.is_binomial

    def draws_needed(self, reading: Reading, n: int, *, at_best: bool = False) -> float:
        """How many draws would meet it; `at_best`, if the value is as large as it may be."""
        allowed = self.at(max(-reading.low, reading.high) if at_best else reading.value)
        if self.too_fine_for(reading):
            return math.inf
        if reading.half_width == 0:
            return 0.0
        if not (allowed and math.isfinite(reading.half_width)):
            return math.inf
        if reading.draws_for:
            return reading.draws_for(allowed)
        # A t interval's allowance for skewness falls as 1/n, and the rest of it as 1/√n.
        is_skewed = reading.variance_error is not None and reading.quantile is None
        quick = abs(reading.allowance) / 2 / allowed if is_skewed else 0.0
        slow = reading.half_width / allowed - quick
        excess = (slow + math.hypot(slow, 2 * math.sqrt(quick))) / 2
        return max(n * excess * excess, reading.least_n)
