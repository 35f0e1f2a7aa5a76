"""The long-run mean of one correlated series, by batch means after an automatic warm-up.

Plain batch means, and MSER as textbooks give it, both stop inside a slow transient. The guards
here, and the measurements behind their constants, are in docs/methods.md.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcstats.inference.estimator import Estimator, Inspection, Tally
from mcstats.inference.means import worth
from mcstats.inference.ratios import (
    LEAST_DENOMINATOR_Z,
    SMALL_DENOMINATOR,
    ZERO_DENOMINATOR,
    Pairs,
    check_names,
    ratios_first,
)
from mcstats.results.estimates import RetainedSample, Trace
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.base import Draws
from mcstats.statistics.intervals import Reading, ends_around, t_quantile, unbounded, unvaried
from mcstats.summaries.batches import MOST_BATCHES, RECENT_VALUES, Batches, Floats
from mcstats.summaries.column import kept_of_each

WIDENING = 1.15
MOST_LAG_ONE = 0.3

# MSER lets through a transient that shifts the mean by up to a standard error, as one that fits
# in the first few batches may. So this share of the batches is dropped besides.
_ALWAYS_DROPPED = 1 / 64

_METHOD = "batch means"
_COARSE_BATCHES = 32
# A series that fails a guard gets few, long batches, and so a wide interval.
_CAUTIOUS_BATCHES = 6
_LEAST_TO_JUDGE = MOST_BATCHES // 4
# Batch means this alike from one to the next are those of a trend or a random walk.
_NONSTATIONARY_LAG_ONE = 0.95


class SteadyState(Estimator):
    """Blocks reach `fold` raw, as a chain is drawn where it is folded."""

    counts_independent_draws = False

    def __init__(self, ratios: Pairs) -> None:
        self.ratios = ratios

    def summarise(self, draws: Draws, start: int) -> Tally:
        check_names(self.ratios, list(draws))
        return Tally(len(next(iter(draws.values()))), dict(draws))

    def fold(self, total: Tally | None, block: Tally) -> Tally:
        total = total or Tally(0, dict.fromkeys(block.parts, Batches.empty()))
        recent = kept_of_each(len(block.parts), RECENT_VALUES)
        parts = {name: part.add(block.parts[name], recent) for name, part in total.parts.items()}
        return Tally(total.n + block.n, parts)

    def names(self, total: Tally) -> list[str]:
        return [*self.ratios, *total.parts]

    def default_targets(self, total: Tally) -> list[str]:
        return ratios_first(self.ratios, list(total.parts))

    def read(self, total: Tally, name: str, level: float) -> Reading:
        found = _reading(self._settled(total, name), level)
        if name in self.ratios and not found.doubt:
            denominator = self.read(total, self.ratios[name][1], level)
            if abs(denominator.value) < LEAST_DENOMINATOR_Z * denominator.standard_error:
                return replace(found, doubt=SMALL_DENOMINATOR)
        return found

    def inspect(self, total: Tally, name: str) -> Inspection:
        settled = self._settled(total, name)
        dropped = total.n - settled.n
        fields = worth(_reading(settled, 0.5))
        fields["dropped"] = dropped
        note = f"Of {total.n:,} values, {dropped:,} were dropped as warm-up."
        fields["notes"] = [note, *fields.get("notes", [])]
        if name in total.parts:
            batches: Batches = total.parts[name]
            recent = np.concatenate(batches.recent)[-min(settled.n, RECENT_VALUES) :]
            part = f"the last {len(recent):,} of {total.n:,} values, which are correlated"
            fields["draws"] = RetainedSample(recent, part=part)
            fields["trace"] = Trace(batches.size, batches.means[: batches.full])
        return Inspection(fields=fields)

    def _settled(self, total: Tally, name: str) -> "_Settled":
        parts: list[Batches] = [total.parts[x] for x in self.ratios.get(name, [name])]
        first = max(warm_up(part.means[: part.full]) for part in parts)
        top, full = parts[0], parts[0].full
        dropped = min(first, full // 2)
        n, value, squares = top.after(dropped)
        means, std = top.means[dropped:full], math.sqrt(squares / (n - 1)) if n > 1 else math.nan
        if name in self.ratios:
            bottom = parts[1].after(dropped)[1] or math.nan
            value, std = value / bottom, math.nan
            means = (means - value * parts[1].means[dropped:full]) / bottom
        statistic = "long-run ratio" if name in self.ratios else "long-run mean"
        return _Settled(statistic, value, std, n, means, top.size, 2 * first < full)


@dataclass(frozen=True)
class _Settled:
    """What is left after the warm-up: `n` values, and the `means` of their batches of `size`."""

    statistic: str
    value: float
    std: float
    n: int
    means: Floats
    size: int
    warm: bool


def warm_up(means: Floats) -> int:
    """How many batches to drop: twice the fewest whose MSER is within twice the least, and some."""
    backwards = _standardised(means)[::-1]
    backwards = backwards - backwards[0]
    left = np.arange(1.0, len(means) + 1)
    squares = np.cumsum(backwards**2) - np.cumsum(backwards) ** 2 / left
    # Among the last few batches, a low spread is mere luck.
    mser = (squares.clip(0) / left**2)[::-1][: len(means) // 2 + 1]
    return 2 * int(np.argmax(mser <= 2 * mser.min())) + int(_ALWAYS_DROPPED * len(means))


def _reading(settled: _Settled, level: float) -> Reading:
    statistic, value, means = settled.statistic, settled.value, settled.means
    if math.isnan(value):
        return unbounded(statistic, value, ZERO_DENOMINATOR)
    too_short = Coded("series_too_short", "the series is too short to judge how long it remembers")
    if len(means) < 4 * _CAUTIOUS_BATCHES:
        return replace(unbounded(statistic, value, too_short), std=settled.std, method=_METHOD)
    if means.min() == means.max():
        return unvaried(statistic, value, _METHOD)

    z = _standardised(means)
    squares = float(np.sum(z * z))
    lag_one = float(np.sum(z[1:] * z[:-1])) / squares
    doubt = None
    if len(means) < _LEAST_TO_JUDGE:
        doubt = too_short
    elif not settled.warm:
        doubt = Coded(
            "unsettled", "the series has not settled: its warm-up takes half of it or more"
        )
    elif lag_one > MOST_LAG_ONE:
        doubt = Coded(
            "unsettled",
            "the series has not settled, or is too short to judge: the means of its successive "
            f"batches are still correlated ({lag_one:.2f})",
        )
    joined = len(means) // (_CAUTIOUS_BATCHES if doubt else _COARSE_BATCHES)
    coarse = z[len(means) % joined :].reshape(-1, joined).mean(axis=1)
    spread = float(coarse.std(ddof=1)) * float(np.ptp(means))
    error = spread * math.sqrt(joined * settled.size / settled.n)
    margin = WIDENING * t_quantile(len(coarse) - 1, level) * error
    kurtosis = len(z) * float(np.sum(z**4)) / squares**2
    low, high = ends_around(value, margin)
    return Reading(
        *(statistic, value, low, high, error, settled.std, _METHOD),
        variance_error=math.sqrt(max(kurtosis - 1, 0) / len(z)),
        doubt=doubt,
        nonstationary=lag_one > _NONSTATIONARY_LAG_ONE,
    )


def _standardised(means: Floats) -> Floats:
    return np.asarray((means - means.mean()) / (np.ptp(means) or 1.0))
