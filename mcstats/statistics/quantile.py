"""Quantiles, between two order statistics."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mcstats.naming.keys import Output
from mcstats.runtime.text import significant
from mcstats.statistics.base import MomentCondition
from mcstats.statistics.intervals import ConfidenceInterval, normal_quantile, unbounded, unvaried
from mcstats.statistics.ranked import Ranked
from mcstats.summaries.windows import Excess, Window

# Where a step of the distribution lies almost on the level, a run has many looks in which to
# settle on the wrong side. So an interval over this few tied values is this much stricter.
_FEW_VALUES = 4
_STRICTNESS = 100
# An interval that spans fewer ranks has too noisy a width to project from.
_RANKS_TO_PROJECT = 25


class Quantile(Ranked):
    def __init__(self, output: Output, level: float) -> None:
        super().__init__(output, level)
        self.label = f"{level} quantile"

    @property
    def conditions(self) -> list[MomentCondition]:
        return []

    def value(self, window: Window) -> float:
        """Between the two nearest draws, as `numpy.quantile` has it."""
        if window.is_weighted:
            return self.quantile(window)
        rank, share = divmod((window.n - 1) * self.level, 1)
        lower, upper = window.ranked(int(rank) + 1), window.ranked(int(rank) + 2)
        if math.isinf(lower) or math.isinf(upper) or lower == upper:
            return self.quantile(window)
        return (1 - share) * lower + share * upper

    def influence(self, window: Window) -> Excess:
        """Whether a draw is beyond the quantile: on whichever side has nearer the level's share."""
        quantile = self.quantile(window)
        under, over = window.counts_beyond(quantile)
        wanted = window.n * self.level
        is_upper = not under or (over and window.n - over - wanted <= wanted - under)
        return Excess(quantile, 1 if is_upper else -1, sign_only=True)

    def interval(
        self, window: Window, mean: ConfidenceInterval, level: float, sequential: bool
    ) -> ConfidenceInterval:
        """Woodruff's method: the ends of the indicator's interval, read off the distribution."""
        share, n, value = abs(mean.value), window.n, self.value(window)
        if math.isinf(mean.half_width):
            found = unbounded(self.label, value, mean.caveat)
        elif not 0 < share < 1 or (window.is_weighted and not mean.half_width):
            found = unvaried(self.label, value, mean.method)
        else:
            if window.is_weighted:  # a rank is then one independent draw's worth
                n = share * (1 - share) * (normal_quantile(level) / mean.half_width) ** 2
                window = window.scaled_to(n)
            # Among ties the indicator's share is not the level, so only its design effect is used.
            scale = math.sqrt(self.level * (1 - self.level) / (share * (1 - share)))
            spread = n * mean.half_width * scale / normal_quantile(level)

            def ranks(tail: float) -> tuple[int, int]:
                reach = normal_quantile(1 - 2 * tail) * spread
                return math.floor(n * self.level - reach), math.ceil(n * self.level + reach) + 1

            found = self._between(window, ranks, spread, level, sequential)
            found = found.replaced(
                standard_error=found.standard_error * _unwidened(mean, level),
                method=f"Woodruff's method, {mean.method}",
                variance_error=mean.variance_error,
                caveat=mean.caveat,
                least_n=mean.least_n,
                effective_n=mean.effective_n,
                nonstationary=mean.nonstationary,
                predictable=found.predictable and mean.predictable,
            )
        return found.replaced(quantile=self.level, dropped=mean.dropped)

    def exact_interval(self, window: Window, level: float, sequential: bool) -> ConfidenceInterval:
        """The exact interval, for draws of which a binomial number lie below the quantile."""
        ranks = partial(exact_ranks, int(window.n), self.level)
        spread = math.sqrt(window.n * self.level * (1 - self.level))
        return self._between(window, ranks, spread, level, sequential)

    def lost(self) -> ConfidenceInterval:
        return replace(super().lost(), quantile=self.level)

    def _between(
        self,
        window: Window,
        ranks: Callable[[float], tuple[int, int]],
        spread: float,
        level: float,
        sequential: bool,
    ) -> ConfidenceInterval:
        """`ranks(tail)` miss on either side with that chance. A rank's deviation is `spread`."""
        from scipy.special import ndtr

        z, tail = normal_quantile(level), (1 - level) / 2
        span = 2 * z * spread
        if sequential:
            # As for a mean, allow for the noise in the width on which the run stops.
            z *= math.sqrt(1 + 1 / math.sqrt(max(span, 1)))
            tail = float(ndtr(-z))
        low, high = map(window.ranked, ranks(tail))
        error = (high / 2 - low / 2) / z
        is_tied = window.distinct(low, high) <= min(_FEW_VALUES, span / 2)
        if is_tied and sequential:
            low, high = map(window.ranked, ranks(tail / _STRICTNESS))
        advice = None
        if is_tied and window.distinct(low, high) == 2:
            advice = (
                f"The {self.label} is {significant(low, 12)} or {significant(high, 12)}: a step of "
                "the distribution lies so near that level that these draws cannot tell which."
            )
        value = self.value(window)
        low, high = min(low, value), max(high, value)
        return ConfidenceInterval(
            *(self.label, value, low, high, error, math.nan, "order statistics"),
            predictable=span >= _RANKS_TO_PROJECT and not is_tied and math.isfinite(error),
            advice=advice,
            quantile=self.level,
            is_tied=is_tied,
        )


def exact_ranks(n: int, level: float, tail: float) -> tuple[int, int]:
    """Those of `n` independent draws that miss a quantile, on either side, with chance `tail`."""
    from scipy.special import betainc

    def rank(share: float) -> int:
        # The least k for which k or fewer draws fall below the quantile more often than `tail`.
        return bisect_left(range(n), tail, key=lambda k: betainc(n - k, k + 1, 1 - share))

    return rank(level), n + 1 - rank(1 - level)


def _unwidened(mean: ConfidenceInterval, level: float) -> float:
    """The share of an interval's width that its standard error alone accounts for."""
    return normal_quantile(level) * mean.standard_error / mean.half_width if mean.half_width else 1
