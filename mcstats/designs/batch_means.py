"""Correlated series: each batch after an automatic warm-up is a unit.

Plain batch means, and MSER as textbooks give it, both stop inside a slow transient. The guards
here are explained in docs/methods/chains.md.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcstats.designs.autocorrelation import shape_of
from mcstats.designs.base import Bound, Design, Influence
from mcstats.designs.sketching import sketched
from mcstats.designs.tally import Needs, Tally
from mcstats.designs.transients import common_truncation, level_shift
from mcstats.naming.keys import Output
from mcstats.results.estimates import RetainedSample, Trace
from mcstats.runtime.arrays import Floats
from mcstats.runtime.warning_codes import Caveat
from mcstats.samplers.columns import length_of, values_of
from mcstats.statistics.base import ColumnKey, Rows, Statistic, is_term
from mcstats.statistics.intervals import (
    ConfidenceInterval,
    ends_around,
    skewness_allowance,
    t_quantile,
    unbounded,
    unvaried,
    variance_error,
)
from mcstats.statistics.pooled import is_ratio
from mcstats.statistics.ranked import Ranked
from mcstats.statistics.smooth import Linear, Mean, Means, Smooth
from mcstats.summaries.batches import MOST_BATCHES, RECENT_VALUES, Batches, batched, pooled
from mcstats.summaries.column import Column, kept_of_each
from mcstats.summaries.windows import Window

WIDENING = 1.15
MOST_LAG_ONE = 0.3
UNSETTLED = Caveat("unsettled", "the series has not settled: its warm-up takes half of it or more")

# MSER lets through a transient that shifts the mean by up to a standard error, as one that fits
# in the first few batches may. So this share of the batches is dropped besides.
_ALWAYS_DROPPED = 1 / 64

_METHOD = "batch means"
_COARSE_BATCHES = 32
# A series that fails a guard gets few, long batches, and so a wide interval.
_CAUTIOUS_BATCHES = 6
_LEAST_TO_JUDGE = MOST_BATCHES // 4
# Each of k chains has its batches joined in k's, so that they need no more steps between them
# than one chain does. Beyond this k, each would be too short to show its warm-up.
_MOST_JOINED = 16
# Batch means this alike from one to the next are those of a trend or a random walk.
_NONSTATIONARY_LAG_ONE = 0.95
_TOO_SHORT = Caveat("unsettled", "the series is too short to judge how long it remembers")

#: The batch means of each chain.
Series = Sequence[Floats]


class Settled(NamedTuple):
    """What is left after the warm-up: `n` values, in batches of `size` from each chain's first."""

    firsts: Sequence[int]
    size: int
    n: int
    #: Whether the warm-up took less than half of the series.
    is_warm: bool

    @classmethod
    def after(cls, warm_up: int, full: Sequence[int], size: int, n: int) -> "Settled":
        firsts = [min(warm_up, x // 2) for x in full]
        return cls(firsts, size, n - sum(firsts) * size, 2 * warm_up < max(full))

    @property
    def dropped(self) -> int:
        return sum(self.firsts) * self.size


class BatchMeans(Design):
    """Blocks are merged raw, as where a batch ends depends on all that came before."""

    # A chain's extremes come in clusters, so one that has missed them looks far lighter than it is.
    tail_leeway = -0.5

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        return Tally(length_of(rows), raw=dict(rows))

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        return self.extended(total, block, needs)

    def extended(self, chain: Tally | None, block: Tally, needs: Needs, size: int = 1) -> Tally:
        """One chain's tally with one more block. Its batches are at least of this `size`."""
        columns = dict(chain.columns) if chain else {}
        recent = kept_of_each(len(block.raw) - len(needs.terms), RECENT_VALUES)
        recent = max(recent // self.model.n_chains, 1)
        for key, column in block.raw.items():
            if len(values := values_of(column)):
                before = columns.get(key) or Batches.empty()
                columns[key] = before.add(values, 1 if is_term(key) else recent, size)
        sketches = sketched(chain, block, needs.in_order, needs, size)
        return Tally(block.n + (chain.n if chain else 0), columns, sketches=sketches)

    def warm_up(self, series: Series) -> int:
        """How many batches to drop from each chain."""
        return 2 * common_truncation(series) + int(_ALWAYS_DROPPED * len(series[0]))

    def of_series(
        self, label: str, value: float, series: Series, settled: Settled, level: float
    ) -> ConfidenceInterval:
        """The interval for a `value` that errs as the average of these batch means does."""
        joined = min(len(series), _MOST_JOINED)
        length = min(map(len, series))  # one chain may be a step ahead of another
        means = np.array([batched(x[:length], joined) for x in series])
        if (found := self.without_interval(label, value, means.ravel(), settled)) is not None:
            return found
        z = (means - means.mean()) / np.ptp(means)
        squares = float(np.sum(z * z))
        lag_one = float(np.sum(z[:, 1:] * z[:, :-1])) / squares
        caveat = None
        if means.size < _LEAST_TO_JUDGE:
            caveat = _TOO_SHORT
        elif not settled.is_warm:
            caveat = UNSETTLED
        elif lag_one > MOST_LAG_ONE:
            caveat = Caveat(
                "unsettled",
                "the series has not settled, or is too short to judge: the means of its successive "
                f"batches are still correlated ({lag_one:.2f})",
            )
        each = math.ceil((_CAUTIOUS_BATCHES if caveat else _COARSE_BATCHES) / len(z))
        coarse = np.concatenate([batched(x, width := len(x) // each) for x in z])
        spread = float(coarse.std(ddof=1)) * float(np.ptp(means))
        error = spread * math.sqrt(width * joined * settled.size / settled.n)
        t = t_quantile(len(coarse) - 1, level)
        # The short batches show the skewness of the mean with less noise than the long ones do.
        skewness, kurtosis = shape_of([z.ravel()])
        allowance = error * float(skewness_allowance(skewness, z.size, t))
        low, high = ends_around(value, WIDENING * t * error, allowance)
        return ConfidenceInterval(
            *(label, value, low, high, error, math.nan, _METHOD),
            variance_error=variance_error(kurtosis, z.size),
            caveat=caveat,
            nonstationary=lag_one > _NONSTATIONARY_LAG_ONE,
            dropped=settled.dropped,
        )

    def without_interval(
        self, label: str, value: float, means: Floats, settled: Settled
    ) -> ConfidenceInterval | None:
        """The interval of batch `means` that are too few, or all the same."""
        if len(means) < 4 * _CAUTIOUS_BATCHES:
            found = unbounded(label, value, _TOO_SHORT)
            return replace(found, method=_METHOD, dropped=settled.dropped)
        if means.min() == means.max():
            return replace(unvaried(label, value, _METHOD), dropped=settled.dropped)
        return None

    def mean(self, total: Tally, key: ColumnKey, level: float) -> ConfidenceInterval:
        settled, (value,), (series,) = self.settled(total, [key])
        return self.of_series("long-run mean", value, series, settled, level)

    def delta_method(
        self, total: Tally, statistic: Smooth, level: float, bound: Bound
    ) -> tuple[ConfidenceInterval, Linear]:
        def error(weights: Sequence[float]) -> float:
            used = [(key, w) for key, w in zip(statistic.keys, weights, strict=True) if w]
            if not used:
                return 0.0
            settled, _, means = self.settled(total, [key for key, _ in used])
            series = weighted(means, [w for _, w in used])
            return self.of_series("", 0.0, series, settled, level).standard_error

        settled, values, means = self.settled(total, statistic.keys)
        linear = statistic.linearise(Means(values, error, math.inf, bound))
        label = f"long-run {statistic.label}" if is_ratio(statistic) else statistic.label
        series = weighted(means, linear.gradient)
        if not (math.isfinite(linear.value) and all(np.isfinite(x).all() for x in series)):
            return replace(unbounded(label, linear.value), dropped=settled.dropped), linear
        found = self.of_series(label, linear.value, series, settled, level)
        return found if is_ratio(statistic) else _of_extremes(found), linear

    def influence(self, total: Tally, statistic: Ranked, level: float) -> Influence:
        sketches = [x.sketches[statistic.output] for x in chains_of(total)]
        full = [x.full for x in sketches]

        def window_from(firsts: Sequence[int]) -> Window:
            each = [x.window(first) for x, first in zip(sketches, firsts, strict=True)]
            return each[0] if len(each) == 1 else Window.pooled(each)

        if not (later := window_from([x // 2 for x in full])).n:  # its values came at the start
            return Influence(window_from([0] * len(full)), None, lambda: np.empty(0))
        # The warm-up is found at the quantile of the later half, which is never dropped.
        pilot = statistic.influence(later)
        warm_up = self.warm_up([x.means(pilot)[0] for x in sketches])
        settled = Settled.after(warm_up, full, sketches[0].size, total.n)
        excess = statistic.influence(window := window_from(settled.firsts))
        parts = list(zip(sketches, settled.firsts, strict=True))
        series, means = zip(*(x.means(excess, first) for x, first in parts), strict=True)
        value = float(np.dot(means, [x.window(first).n / window.n for x, first in parts]))
        mean = self.of_series("mean", value, series, settled, level)
        mean = mean if excess.sign_only else _of_extremes(mean)
        return Influence(window, mean, lambda: _step_by_step(series))

    def unit_means(self, total: Tally, key: ColumnKey) -> Floats:
        sketches = (x.sketches[key] for x in chains_of(total))
        return _step_by_step([x.means(np.positive, x.full // 2)[0] for x in sketches])

    def settled(
        self, total: Tally, keys: Sequence[ColumnKey]
    ) -> tuple[Settled, list[float], list[Series]]:
        """After the longest of these columns' warm-ups: each one's mean, and its batches' means."""
        columns = [batches_of(total, key) for key in keys]
        longest = max(self._warm_up_of(total, key) for key in keys)
        settled = Settled.after(longest, [x.full for x in columns[0]], columns[0][0].size, total.n)
        kept = [list(zip(column, settled.firsts, strict=True)) for column in columns]
        values = [pooled([x.after(first) for x, first in each])[1] for each in kept]
        return settled, values, [[x.means[first : x.full] for x, first in each] for each in kept]

    def _warm_up_of(self, total: Tally, key: ColumnKey) -> int:
        column = batches_of(total, key)
        if total.missing and isinstance(key, tuple) and (own := batches_of(total, key[0])):
            # A gap is a zero in a term, which MSER would take for the end of a transient.
            share = self._warm_up_of(total, key[0]) / max(own[0].full, 1)
            return math.ceil(share * column[0].full)
        memo = column[0].memo
        if type(self) not in memo:
            memo[type(self)] = self.warm_up([x.means[: x.full] for x in column])
        return int(memo[type(self)])

    def level_shift(self, total: Tally, output: Output) -> Caveat | None:
        """That of the first chain that has one."""
        for place, chain in enumerate(chains_of(total)):
            x = chain.columns.get(output)
            whose = self.model.chain_names[place] if total.units else "the series"
            if x is not None and (caveat := level_shift(x.means[: x.full], x.size, whose)):
                return caveat
        return None

    def output_warnings(self, total: Tally, output: Output) -> list[str]:
        caveat = self.level_shift(total, output)
        return [caveat.as_warning()] if caveat else []

    def trials(self, total: Tally) -> int:
        return sum(max((x.full for x in y.columns.values()), default=0) for y in chains_of(total))

    def std(self, total: Tally, statistic: Statistic, interval: ConfidenceInterval) -> float:
        if statistic.is_combined or interval.is_absent:
            return math.nan
        key = statistic.keys[0] if isinstance(statistic, Mean) else statistic.outputs[0]
        column = batches_of(total, key)
        each = _dropped(total, statistic.outputs[0], interval.dropped) // len(column)
        n, _, squares = pooled([x.after(min(each // x.size, x.full // 2)) for x in column])
        return math.sqrt(squares / (n - 1)) if n > 1 else math.nan

    def tail_sample(self, total: Tally, output: Output, is_mean: bool) -> Column:
        dropped = self.settled(total, [output])[0].dropped
        return Column.with_exact_tails(_recent(total, output, dropped))

    def fields(
        self, total: Tally, statistic: Statistic, interval: ConfidenceInterval
    ) -> dict[str, Any]:
        found, dropped = super().fields(total, statistic, interval), interval.dropped or 0
        count = f"{dropped:,}" if dropped else "none"
        note = f"Of {total.n:,} values, {count} were dropped as warm-up."
        return found | {"dropped": dropped, "notes": [note, *found.get("notes", [])]}

    def retained(
        self, total: Tally, output: Output, interval: ConfidenceInterval
    ) -> dict[str, Any]:
        batches = batches_of(total, output)[0]
        recent = _recent(total, output, _dropped(total, output, interval.dropped))
        part = f"the last {len(recent):,} of {total.values(output):,} values, which are correlated"
        trace = Trace(batches.size, batches.means[: batches.full])
        return {"draws": RetainedSample(recent, part=part), "trace": trace}


def chains_of(total: Tally) -> Sequence[Tally]:
    return total.units or [total]


def batches_of(total: Tally, key: ColumnKey) -> list[Batches]:
    """Those of each chain that has had a value of it."""
    return [x.columns[key] for x in chains_of(total) if key in x.columns]


def weighted(terms: Sequence[Series], weights: Sequence[float]) -> Series:
    return [
        np.asarray(sum(w * x for w, x in zip(weights, chain, strict=True)))
        for chain in zip(*terms, strict=True)
    ]


def _step_by_step(series: Series) -> Floats:
    """The chains take turns, so that two statistics' last batches match whatever their warm-ups."""
    length = min(map(len, series))
    return np.array([x[len(x) - length :] for x in series]).T.ravel()


def _of_extremes(found: ConfidenceInterval) -> ConfidenceInterval:
    """For a variance or a shortfall, which rest on a series' few longest excursions.

    Batches that are shorter than those would pass the guard on the variance far too early.
    """
    return found.replaced(is_premature=True) if found.caveat else found


def _recent(total: Tally, output: Output, dropped: int) -> Floats:
    """The latest values of each chain, none of them from its warm-up."""
    column, parts = batches_of(total, output), []
    for x in column:
        n = int(x.counts.sum())
        left = max(n - dropped // len(column), (n + 1) // 2)
        parts.append(np.concatenate(x.recent)[-min(left, RECENT_VALUES // len(column)) :])
    return np.concatenate(parts)


def _dropped(total: Tally, output: Output, steps: int | None) -> int:
    """About how many of an output's values were in the `steps` that were dropped."""
    return (steps or 0) * total.values(output) // total.n
