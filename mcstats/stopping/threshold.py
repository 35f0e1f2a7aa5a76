"""Stopping once a statistic is shown to be above or below a threshold.

An ordinary interval that is watched will clear any threshold sooner or later. These are confidence
sequences instead, which hold at every look at once (Robbins, 1970).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcstats.statistics.intervals import MOST_VARIANCE_ERROR, Reading
from mcstats.stopping.precision import ABSENT_LOOKS, Readings, RuleState, StoppingRule

# The mixtures are worth this many draws, which makes them narrowest at some thousand.
_PRIOR_DRAWS = 100
# Of the mixture for an event, this share is Jeffreys' prior, and the rest lies near the threshold.
_SPREAD_OUT = 0.1
_NEARLY_0, _NEARLY_1 = 1e-300, 1 - 1e-16


def level_at(n: int, level: float) -> float:
    """The level at which an ordinary interval from `n` draws is the normal-mixture boundary."""
    growth = (n + _PRIOR_DRAWS) / _PRIOR_DRAWS
    squared = (1 + _PRIOR_DRAWS / n) * math.log(growth / (1 - level) ** 2)
    return 1 - max(math.erfc(math.sqrt(squared / 2)), 1e-15)


def for_event(reading: Reading, n: int, threshold: float, level: float) -> Reading:
    """With the ends of the beta-binomial mixture, which is exact, for `n` independent trials."""
    from scipy.optimize import brentq
    from scipy.special import betaln

    hits, near = round(reading.value * n), min(max(threshold, 0), 1)
    a, b = np.array([[1 + _PRIOR_DRAWS * near, 0.5], [1 + _PRIOR_DRAWS * (1 - near), 0.5]])
    each = betaln(a + hits, b + n - hits) - betaln(a, b) + np.log([1 - _SPREAD_OUT, _SPREAD_OUT])
    least = float(np.logaddexp(*each)) + math.log(1 - level)
    likeliest = min(max(hits / n, _NEARLY_0), _NEARLY_1)

    def end(furthest: float) -> float:
        def support(p: float) -> float:
            return hits * math.log(p) + (n - hits) * math.log1p(-p) - least

        if support(furthest) >= 0:
            return round(furthest)
        return float(brentq(support, furthest, likeliest, xtol=1e-300, rtol=1e-10, maxiter=500))

    return reading.replaced(
        low=end(_NEARLY_0), high=end(_NEARLY_1), method="beta-binomial confidence sequence"
    )


def for_rough_variance(reading: Reading) -> Reading:
    """Wider while its variance is poorly known, so that a clear case need not wait for that."""
    if reading.constant or not math.isfinite(error := reading.variance_error or 0):
        return reading
    return reading.widened(max(error / MOST_VARIANCE_ERROR, 1)).replaced(variance_error=None)


def verdict_of(low: float, high: float, threshold: float) -> str:
    return "above" if low > threshold else "below" if high < threshold else "cannot tell"


@dataclass(frozen=True)
class Threshold(StoppingRule):
    """The rule for precision, which also stops once its one target's interval clears a value."""

    threshold: float

    goal = "it had a verdict"

    def look(self, state: RuleState, readings: Readings, n: int) -> tuple[RuleState, str | None]:
        [(target, reading)] = readings.items()
        after, reason = super().look(state, readings, n)
        if n < self.first_look:
            return after, None
        is_clear = verdict_of(reading.low, reading.high, self.threshold) != "cannot tell"
        if reading.constant:
            # It has no interval, so it gets longer in which to vary: all of a cap that was given.
            is_spent = n >= self.criteria.cap
            is_spent |= self.criteria.open_ended and n >= ABSENT_LOOKS * self.first_look
            if not is_spent:
                return replace(after, held_at=None), None
            is_clear = not reading.is_absent and reading.value != self.threshold
            return replace(after, held_at=None), "decided" if is_clear else "constant"
        if is_clear and not self.doubt(after, target, reading):
            return after, "decided"
        # A verdict may come long before the tolerance is in reach.
        return after, None if reason == "max_n" and n < self.criteria.cap else reason

    def draws_needed(self, state: RuleState, readings: Readings, n: int) -> int | None:
        return None

    def draws_expected(self, state: RuleState, readings: Readings, n: int) -> float | None:
        return None
