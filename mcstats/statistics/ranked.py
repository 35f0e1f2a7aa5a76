"""Statistics that rest on a quantile. Each errs as the mean of its influence function does."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace

from mcstats.naming.keys import Output
from mcstats.runtime.text import percent
from mcstats.runtime.warning_codes import Caveat
from mcstats.statistics.base import MomentCondition, Statistic
from mcstats.statistics.intervals import ConfidenceInterval, ends_around, unbounded
from mcstats.summaries.windows import Excess, Window

#: Fewer draws than this in the tail cannot show how far it reaches.
LEAST_IN_TAIL = 10


class Ranked(Statistic, ABC):
    """A design hands it a `Window` of the draws around its quantile."""

    #: The tail whose sums it needs: 1 for the upper, -1 for the lower, or 0 for neither.
    side = 0

    def __init__(self, output: Output, level: float) -> None:
        self.output, self.level, self.outputs = output, level, (output,)

    def quantile(self, window: Window) -> float:
        """The ⌈np⌉-th smallest draw; infinite if the window has lost it."""
        if window.is_weighted:
            return window.ranked(window.n * self.level * (1 - 1e-12))
        return window.ranked(math.ceil(window.n * self.level * (1 - 1e-15)))  # undoes rounding

    @abstractmethod
    def influence(self, window: Window) -> Excess:
        """The function of a draw whose mean errs as the statistic does, but for a factor."""

    @abstractmethod
    def interval(
        self, window: Window, mean: ConfidenceInterval, level: float, sequential: bool
    ) -> ConfidenceInterval:
        """From the design's interval for the `mean` of the influence function."""

    def lost(self) -> ConfidenceInterval:
        """The interval once the quantile has left its window."""
        caveat = Caveat("unsettled", "the draws have drifted far from the early ones")
        return replace(unbounded(self.label, math.nan, caveat), nonstationary=True)


class Shortfall(Ranked):
    """The mean of the tail beyond the quantile q: q + E[max(x - q, 0)] / (1 - p) for the upper."""

    def __init__(self, output: Output, level: float) -> None:
        super().__init__(output, level)
        self.label = f"{percent(level)} expected shortfall"
        self.side = 1 if level > 0.5 else -1

    @property
    def conditions(self) -> list[MomentCondition]:
        return [MomentCondition(self.output, side=self.side)]

    def influence(self, window: Window) -> Excess:
        return Excess(self.quantile(window), self.side)

    def interval(
        self, window: Window, mean: ConfidenceInterval, level: float, sequential: bool
    ) -> ConfidenceInterval:
        tail = min(self.level, 1 - self.level)
        value = self.quantile(window) + mean.value / tail
        low, high = value, value
        if math.isinf(mean.half_width):
            low, high = -math.inf, math.inf
        elif not mean.constant:
            margin = mean.half_width - abs(mean.allowance) / 2
            low, high = ends_around(value, margin / tail, mean.allowance / tail)
        in_tail = window.n * tail
        if window.is_weighted:
            # The weights may favour the tail. The mean of k exponential excesses errs by √(2 / k).
            worth = 2 * (mean.value / mean.standard_error) ** 2 if mean.standard_error > 0 else 0
            in_tail = max(window.rows * tail, worth)
        if round(in_tail, 9) < LEAST_IN_TAIL:
            if mean.constant:
                return unbounded(self.label, value)
            low, high = (low, math.inf) if self.side > 0 else (-math.inf, high)
        return mean.replaced(
            statistic=self.label,
            value=value,
            low=low,
            high=high,
            standard_error=mean.standard_error / tail,
            method=f"influence function, {mean.method}",
        )
