"""One correlated series: each batch after an automatic warm-up is a unit.

Plain batch means, and MSER as textbooks give it, both stop inside a slow transient. The guards
here, and the measurements behind their constants, are in docs/methods.md.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcstats.designs.base import Bound, Design, Influence
from mcstats.designs.independent import length_of
from mcstats.designs.sketching import sketched
from mcstats.designs.tally import Needs, Tally
from mcstats.results.estimates import RetainedSample, Trace
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.columns import values_of
from mcstats.statistics.base import Key, Rows, Statistic
from mcstats.statistics.intervals import (
    Reading,
    ends_around,
    t_quantile,
    unbounded,
    unvaried,
    variance_error,
)
from mcstats.statistics.pooled import is_ratio
from mcstats.statistics.ranked import Ranked
from mcstats.statistics.smooth import Linear, Mean, Means, Smooth
from mcstats.summaries.batches import MOST_BATCHES, RECENT_VALUES, Batches, Floats
from mcstats.summaries.column import Column, kept_of_each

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


class BatchMeans(Design):
    """Blocks are merged raw, as where a batch ends depends on all that came before."""

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        return Tally(length_of(rows), raw=dict(rows))

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        columns = dict(total.columns) if total else {}
        recent = kept_of_each(len(block.raw) - len(needs.terms), RECENT_VALUES)
        for key, column in block.raw.items():
            if len(values := values_of(column)):
                before = columns.get(key) or Batches.empty()
                columns[key] = before.add(values, recent if isinstance(key, str) else 1)
        sketches = sketched(total, block, needs.ranked, needs)
        return Tally(block.n + (total.n if total else 0), columns, sketches=sketches)

    def mean(self, total: Tally, key: Key, level: float) -> Reading:
        settled, (value,), (means,) = _settled(total, [key])
        return _reading("long-run mean", value, means, settled, level)

    def delta_method(
        self, total: Tally, statistic: Smooth, level: float, bound: Bound
    ) -> tuple[Reading, Linear]:
        def error(weights: Sequence[float]) -> float:
            used = [(key, w) for key, w in zip(statistic.keys, weights, strict=True) if w]
            if not used:
                return 0.0
            settled, _, means = _settled(total, [key for key, _ in used])
            series = _weighted(means, [w for _, w in used])
            return _reading("", 0.0, series, settled, level).standard_error

        settled, values, means = _settled(total, statistic.keys)
        linear = statistic.linearise(Means(values, error, math.inf, bound))
        label = f"long-run {statistic.label}" if is_ratio(statistic) else statistic.label
        series = _weighted(means, linear.gradient)
        if not (math.isfinite(linear.value) and np.isfinite(series).all()):
            return replace(unbounded(label, linear.value), dropped=settled.dropped), linear
        found = _reading(label, linear.value, series, settled, level)
        return found if is_ratio(statistic) else _of_extremes(found), linear

    def influence(self, total: Tally, statistic: Ranked, level: float) -> Influence:
        sketch = total.sketches[statistic.output]
        full = sketch.full
        if not sketch.window(full // 2).n:  # its values came only at the start
            return Influence(sketch.window(), None, lambda: np.empty(0))
        # The warm-up is found at the quantile of the later half, which is never dropped.
        pilot = statistic.influence(sketch.window(full // 2))
        settled = _Settled.after(warm_up(sketch.means(pilot)[0]), full, sketch.size, total.n)
        window = sketch.window(settled.first)
        excess = statistic.influence(window)
        series, value = sketch.means(excess, settled.first)
        mean = _reading("mean", value, series, settled, level)
        return Influence(window, mean if excess.sign_only else _of_extremes(mean), lambda: series)

    def trials(self, total: Tally) -> int:
        return int(max(batches.full for batches in total.columns.values()))

    def std(self, total: Tally, statistic: Statistic, reading: Reading) -> float:
        if statistic.is_combined or reading.is_absent:
            return math.nan
        key = statistic.keys[0] if isinstance(statistic, Mean) else statistic.outputs[0]
        batches: Batches = total.columns[key]
        n, _, squares = batches.after(
            _dropped(total, statistic.outputs[0], reading) // batches.size
        )
        return math.sqrt(squares / (n - 1)) if n > 1 else math.nan

    def tail_sample(self, total: Tally, output: str, is_mean: bool) -> Column:
        return Column.with_exact_tails(_recent(total, output, _settled(total, [output])[0].dropped))

    def fields(self, total: Tally, statistic: Statistic, reading: Reading) -> dict[str, Any]:
        found, dropped = super().fields(total, statistic, reading), reading.dropped or 0
        note = f"Of {total.n:,} values, {dropped:,} were dropped as warm-up."
        return found | {"dropped": dropped, "notes": [note, *found.get("notes", [])]}

    def retained(self, total: Tally, output: str, reading: Reading) -> dict[str, Any]:
        batches: Batches = total.columns[output]
        recent = _recent(total, output, _dropped(total, output, reading))
        part = f"the last {len(recent):,} of {total.values(output):,} values, which are correlated"
        trace = Trace(batches.size, batches.means[: batches.full])
        return {"draws": RetainedSample(recent, part=part), "trace": trace}


class _Settled(NamedTuple):
    """What is left after the warm-up: `n` values, in batches of `size` from the `first` on."""

    first: int
    size: int
    n: int
    #: Whether the warm-up took less than half of the series.
    is_warm: bool

    @classmethod
    def after(cls, warm_up: int, full: int, size: int, n: int) -> "_Settled":
        first = min(warm_up, full // 2)
        return cls(first, size, n - first * size, 2 * warm_up < full)

    @property
    def dropped(self) -> int:
        return self.first * self.size


def _settled(total: Tally, keys: Sequence[Key]) -> tuple[_Settled, list[float], list[Floats]]:
    """After the longest of these columns' warm-ups: each one's mean, and its batches' means."""
    columns: list[Batches] = [total.columns[key] for key in keys]
    full = columns[0].full
    longest = max(_warm_up_of(x) for x in columns)
    settled = _Settled.after(longest, full, columns[0].size, total.n)
    values = [x.after(settled.first)[1] for x in columns]
    return settled, values, [x.means[settled.first : full] for x in columns]


def _of_extremes(found: Reading) -> Reading:
    """For a variance or a shortfall, which rest on a series' few longest excursions.

    Batches that are shorter than those would pass the guard on the variance far too early.
    """
    return found.replaced(is_premature=True) if found.doubt else found


def _warm_up_of(batches: Batches) -> int:
    if "warm-up" not in batches.memo:
        batches.memo["warm-up"] = warm_up(batches.means[: batches.full])
    return int(batches.memo["warm-up"])


def _weighted(means: Sequence[Floats], weights: Sequence[float]) -> Floats:
    return np.asarray(sum(w * x for w, x in zip(weights, means, strict=True)))


def _recent(total: Tally, output: str, dropped: int) -> Floats:
    left = total.values(output) - dropped
    return np.concatenate(total.columns[output].recent)[-min(left, RECENT_VALUES) :]


def _dropped(total: Tally, output: str, reading: Reading) -> int:
    """About how many of an output's values were in the steps that were dropped."""
    return (reading.dropped or 0) * total.values(output) // total.n


def warm_up(means: Floats) -> int:
    """How many batches to drop."""
    return 2 * mser_truncation(means) + int(_ALWAYS_DROPPED * len(means))


def mser_truncation(means: Floats) -> int:
    """The fewest to drop for MSER to be within twice its least."""
    backwards = _standardised(means)[::-1]
    backwards = backwards - backwards[0]
    left = np.arange(1.0, len(means) + 1)
    squares = np.cumsum(backwards**2) - np.cumsum(backwards) ** 2 / left
    # Among the last few batches, a low spread is mere luck.
    mser = (squares.clip(0) / left**2)[::-1][: len(means) // 2 + 1]
    return int(np.argmax(mser <= 2 * mser.min()))


def _reading(label: str, value: float, means: Floats, settled: _Settled, level: float) -> Reading:
    """The interval for a `value` that errs as the average of these batch `means` does."""
    too_short = Coded("series_too_short", "the series is too short to judge how long it remembers")
    if len(means) < 4 * _CAUTIOUS_BATCHES:
        return replace(unbounded(label, value, too_short), method=_METHOD, dropped=settled.dropped)
    if means.min() == means.max():
        return replace(unvaried(label, value, _METHOD), dropped=settled.dropped)

    z = _standardised(means)
    squares = float(np.sum(z * z))
    lag_one = float(np.sum(z[1:] * z[:-1])) / squares
    doubt = None
    if len(means) < _LEAST_TO_JUDGE:
        doubt = too_short
    elif not settled.is_warm:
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
    kurtosis = len(z) * float(np.sum((z * z) ** 2)) / squares**2
    low, high = ends_around(value, margin)
    return Reading(
        *(label, value, low, high, error, math.nan, _METHOD),
        variance_error=variance_error(kurtosis, len(z)),
        doubt=doubt,
        nonstationary=lag_one > _NONSTATIONARY_LAG_ONE,
        dropped=settled.dropped,
    )


def _standardised(means: Floats) -> Floats:
    return np.asarray((means - means.mean()) / (np.ptp(means) or 1.0))
