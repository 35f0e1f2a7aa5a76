"""Stopping once a statistic is shown to be above or below a threshold.

An ordinary interval that is watched will clear any threshold sooner or later. These are confidence
sequences instead, which hold at every look at once (Robbins, 1970).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcstats.designs.base import Design
from mcstats.designs.tally import Tally
from mcstats.runtime import checks
from mcstats.runtime.keywords import keyword
from mcstats.runtime.text import listing
from mcstats.statistics.curves import OfCurve
from mcstats.statistics.intervals import MOST_VARIANCE_ERROR, ConfidenceInterval
from mcstats.statistics.selection import Estimand
from mcstats.stopping.precision import ABSENT_LOOKS, Intervals, Look, RuleState, StoppingRule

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


def for_event(
    interval: ConfidenceInterval, n: int, threshold: float, level: float
) -> ConfidenceInterval:
    """With the ends of the beta-binomial mixture, which is exact, for `n` independent trials."""
    from scipy.optimize import brentq
    from scipy.special import betaln

    hits, near = round(interval.value * n), min(max(threshold, 0), 1)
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

    return interval.replaced(
        low=end(_NEARLY_0), high=end(_NEARLY_1), method="beta-binomial confidence sequence"
    )


def for_rough_variance(interval: ConfidenceInterval) -> ConfidenceInterval:
    """Wider while its variance is poorly known, so that a clear case need not wait for that."""
    if interval.constant or not math.isfinite(error := interval.variance_error or 0):
        return interval
    return interval.widened(max(error / MOST_VARIANCE_ERROR, 1)).replaced(variance_error=None)


def verdict_of(low: float, high: float, threshold: float) -> str:
    return "above" if low > threshold else "below" if high < threshold else "cannot tell"


@dataclass(frozen=True)
class Threshold(StoppingRule):
    """The rule for precision, which also stops once its one target's interval clears a value."""

    threshold: float
    #: Whether it looks more than once, at an interval that does not already hold at every look.
    needs_sequence: bool

    goal = "it had a verdict"

    def check(self, targets: Sequence[Estimand]) -> None:
        if len(targets) > 1:
            raise ValueError(
                f"a threshold is for one statistic, and there are "
                f"{listing(x.name for x in targets)}: choose one with {keyword('target')}"
            )
        if any(isinstance(x.statistic, OfCurve) for x in targets):
            raise ValueError(
                f"{targets[0].name!r} is a curve: have the model return the number that is to be "
                "held against the threshold"
            )

    def read(
        self, design: Design, tally: Tally, target: Estimand, level: float
    ) -> ConfidenceInterval:
        if not self.needs_sequence:
            return super().read(design, tally, target, level)
        found = super().read(design, tally, target, level_at(tally.n, level))
        if found.is_binomial and not found.constant and design.model.is_independent:
            trials = tally.values(target.statistic.outputs[0])
            return for_event(found, trials, self.threshold, level)
        if design.model.is_independent:
            found = for_rough_variance(found)
        # The bound on an event that was never seen is as good as an interval.
        is_constant = found.constant and not (found.is_probability and found.low < found.high)
        method = f"{found.method}, as a confidence sequence"
        return found.replaced(constant=is_constant, method=method)

    def look(self, state: RuleState, look: Look) -> tuple[RuleState, str | None]:
        n, [(target, interval)] = look.n, look.intervals.items()
        column = look.tally.columns.get(target.column) if target.is_mean else None
        is_event = target.statistic.is_probability or getattr(column, "is_boolean", False)
        if is_event and not 0 <= self.threshold <= 1:
            checks.fraction("the threshold for a probability", self.threshold)
        after, reason = super().look(state, look)
        if self.criteria.tolerances is None:
            return after, reason
        if n < self.first_look:
            return after, None
        is_clear = verdict_of(interval.low, interval.high, self.threshold) != "cannot tell"
        if interval.constant:
            # It has no interval, so it gets longer in which to vary: all of a cap that was given.
            is_spent = n >= self.criteria.cap
            is_spent |= self.criteria.open_ended and n >= ABSENT_LOOKS * self.first_look
            if not is_spent:
                return replace(after, held_at=None), None
            is_clear = not interval.is_absent and interval.value != self.threshold
            return replace(after, held_at=None), "decided" if is_clear else "constant"
        if is_clear and not self.objection(after, target, interval):
            return after, "decided"
        # A verdict may come long before the tolerance is in reach.
        return after, None if reason == "max_n" and n < self.criteria.cap else reason

    def draws_needed(self, state: RuleState, intervals: Intervals, n: int) -> int | None:
        return None

    def draws_expected(self, state: RuleState, intervals: Intervals, n: int) -> float | None:
        return None if self.criteria.tolerances else self.criteria.cap
