"""Quantiles of independent draws, between two order statistics."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from mcstats.designs import diagnostics
from mcstats.inference.estimator import Inspection, Tally
from mcstats.inference.means import Means, columns_of, kept_draws
from mcstats.runtime import checks
from mcstats.runtime.text import significant
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.base import Draws, Labels
from mcstats.statistics.intervals import Reading, normal_quantile, unbounded
from mcstats.summaries.windows import Window

MOST_QUANTILES = 1000

# Where a step of the distribution lies almost on the level, a run has many looks in which to
# settle on the wrong side. So an interval over this few tied values is this much stricter.
_FEW_VALUES = 4
_STRICTNESS = 100
# An interval that spans fewer ranks has too noisy a width to project from.
_RANKS_TO_PROJECT = 25


def checked_quantiles(quantile: object) -> list[float]:
    several = isinstance(quantile, Iterable) and not isinstance(quantile, str)
    listed = list(quantile) if several else [quantile]  # type: ignore[call-overload]
    if not 1 <= len(listed) <= MOST_QUANTILES:
        raise ValueError(f"quantile must list 1 to {MOST_QUANTILES:,} levels, got {len(listed):,}")
    return list(dict.fromkeys(checks.fraction("quantile", level) for level in listed))


class Quantiles(Means):
    """With one level, a quantile has its output's name; with several, the level follows that."""

    def __init__(self, levels: list[float], **settings: Any) -> None:
        super().__init__(**settings)
        self.levels = levels

    def summarise(self, draws: Draws, start: int) -> Tally:
        raw = {name: x.copy() for name, x in draws.items() if not isinstance(x, Labels)}
        return replace(super().summarise(draws, start), joint=raw)

    def fold(self, total: Tally | None, block: Tally) -> Tally:
        windows = {
            name: (total.joint[name] if total else Window.around(level)).add(block.joint[output])
            for name, (output, level) in self._sources(total or block).items()
        }
        return replace(super().fold(total and replace(total, joint=None), block), joint=windows)

    def names(self, total: Tally) -> list[str]:
        return [*total.joint, *(x for x in super().names(total) if x not in total.parts)]

    def default_targets(self, total: Tally) -> list[str]:
        return list(total.joint)

    def chosen_targets(self, total: Tally, asked: list[str]) -> list[str]:
        sources = self._sources(total)
        return [
            name
            for target in asked
            for name in [x for x, (output, _) in sources.items() if output == target] or [target]
        ]

    def read(self, total: Tally, name: str, level: float) -> Reading:
        if name not in total.joint:
            return super().read(total, name, level)
        std = total.parts[self._sources(total)[name][0]].moments.std
        return replace(_reading(total.joint[name].narrowed(), level, self.sequential), std=std)

    def inspect(self, total: Tally, name: str) -> Inspection:
        if name not in total.joint:
            return super().inspect(total, name)
        output, level = self._sources(total)[name]
        column = total.parts[output]
        draws = kept_draws(column) if level == self.levels[0] else None
        return Inspection(diagnostics.correlation_warnings(column), {"draws": draws})

    def _sources(self, total: Tally) -> dict[str, tuple[str, float]]:
        return {
            f"{output} {level}" if len(self.levels) > 1 else output: (output, level)
            for output in columns_of(total)
            for level in self.levels
        }


def _reading(window: Window, level: float, sequential: bool) -> Reading:
    from scipy.special import ndtr

    n, statistic = window.n, f"{window.level} quantile"
    # The least draw with at least that share at or below it. The factor undoes rounding.
    value = window.ranked(math.ceil(n * window.level * (1 - 1e-15)))
    if math.isinf(value):
        drifted = Coded("unsettled", "the draws have drifted far from the early ones")
        return replace(
            unbounded(statistic, math.nan, drifted), nonstationary=True, quantile=window.level
        )

    z, tail = normal_quantile(level), (1 - level) / 2
    span = 2 * z * math.sqrt(n * window.level * (1 - window.level))
    if sequential:
        # As for a mean, allow for the noise in the width on which the run stops.
        z *= math.sqrt(1 + 1 / math.sqrt(max(span, 1)))
        tail = float(ndtr(-z))
    low, high = _ends(window, tail)
    error = (high / 2 - low / 2) / z
    values = window.inside.values
    is_tied = _distinct(values, low, high) <= min(_FEW_VALUES, span / 2)
    if is_tied and sequential:
        low, high = _ends(window, tail / _STRICTNESS)
    advice = None
    if is_tied and _distinct(values, low, high) == 2:
        advice = (
            f"The {statistic} is {significant(low, 12)} or {significant(high, 12)}: a step of the "
            "distribution lies so near that level that these draws cannot tell which."
        )
    return Reading(
        *(statistic, value, low, high, error, math.nan, "order statistics"),
        predictable=span >= _RANKS_TO_PROJECT and not is_tied,
        advice=advice,
        quantile=window.level,
    )


def _ends(window: Window, tail: float) -> tuple[float, float]:
    """The closed interval that misses on either side with a chance of at most `tail`."""
    from scipy.special import betainc

    def rank(level: float) -> int:
        # The least k for which k or fewer draws fall below the quantile more often than `tail`.
        n = window.n
        return bisect_left(range(n), tail, key=lambda k: betainc(n - k, k + 1, 1 - level))

    return window.ranked(rank(window.level)), window.ranked(window.n + 1 - rank(1 - window.level))


def _distinct(values: Any, low: float, high: float) -> float:
    if math.isinf(high - low):
        return math.inf
    return float(np.searchsorted(values, high, "right") - np.searchsorted(values, low))
