"""Independent draws: each row is a unit."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcstats.designs import diagnostics
from mcstats.designs.base import Bound, Design, Influence
from mcstats.designs.sketching import curve_windows, sketched, unshared
from mcstats.designs.tally import Needs, Tally, merged
from mcstats.naming.keys import Key, Output
from mcstats.naming.parser import owner_of
from mcstats.samplers.columns import AnyColumn, Curves, Labels, are_arrays, length_of, values_of
from mcstats.statistics.base import ColumnKey, Rows, Statistic, column_of, is_difference, is_term
from mcstats.statistics.differences import SmoothDifference
from mcstats.statistics.intervals import (
    ConfidenceInterval,
    binomial_interval,
    paired_binomial_interval,
    t_interval,
    unbounded,
)
from mcstats.statistics.quantile import Quantile
from mcstats.statistics.ranked import Ranked
from mcstats.statistics.smooth import Linear, Mean, Means, Smooth
from mcstats.summaries.column import FIRST_DRAWS, Column, kept_of_each
from mcstats.summaries.counts import Counts, LabelCounts
from mcstats.summaries.moments import Moments
from mcstats.summaries.regressions import Regressions
from mcstats.summaries.windows import Window, windows_for

# With this many columns, it is quicker to summarise them together.
_LEAST_STACKED = 8


@dataclass(frozen=True)
class Independent(Design):
    #: How many of each output's first draws to keep.
    first_draws: int = FIRST_DRAWS

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        columns = columns_of(rows, start, needs, self.first_draws)
        raw = unshared(rows, needs.in_order) if needs.in_order else {}
        joint = joint_moments(rows, needs.joint) if needs.joint else {}
        return Tally(length_of(rows), columns, joint, raw=raw)

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        if not (needs.in_order or needs.joint or block.controls):  # the usual case
            return (
                Tally(total.n + block.n, merged(total.columns, block.columns)) if total else block
            )
        before = total.windows if total else _empty_windows(needs)
        windows = {
            (output, part.level): part
            for (output, _), window in before.items()
            if output in needs.ranked  # one that was missing at first may turn out to be text
            for part in window.add(values_of(block.raw[output])).parted()
        }
        batched = [x for x in needs.in_order if x in needs.paired or x in needs.observed]
        sketches = sketched(total, block, batched, needs)
        of_curves = curve_windows(total, block, needs)
        if total is None:
            return replace(
                block, windows=windows, curve_windows=of_curves, sketches=sketches, raw={}
            )
        return Tally(
            total.n + block.n,
            merged(total.columns, block.columns),
            merged(total.joint, block.joint),
            total.controls and block.controls and total.controls.merge(block.controls),
            windows,
            of_curves,
            sketches,
        )

    def mean(self, total: Tally, key: ColumnKey, level: float) -> ConfidenceInterval:
        column = total.columns.get(key)
        if not isinstance(column, Column):
            return binomial_interval(*_count_of_label(total, key), level)
        moments, successes = column.moments, column.successes
        if successes is not None and not is_difference(key):
            return binomial_interval(successes, moments.n, level)
        found = mean_interval(moments, level, self.sequential)
        if self._is_of_paired_events(total, key):
            return paired_binomial_interval(found, moments.n, level)
        return found

    def delta_method(
        self, total: Tally, statistic: Smooth, level: float, bound: Bound
    ) -> tuple[ConfidenceInterval, Linear]:
        joint, keys = total.joint[len(statistic.keys)], statistic.keys
        found, linear = delta_interval(joint, keys, statistic, level, self.sequential, bound)
        is_of_events = isinstance(statistic, SmoothDifference) and statistic.is_of_events
        if is_of_events and self.model.is_independent:
            return paired_binomial_interval(found, joint.n, level), linear
        return found, linear

    def _is_of_paired_events(self, total: Tally, key: ColumnKey) -> bool:
        """Whether this column is one rival's event less another's."""
        if not (isinstance(key, Key) and is_difference(key)):
            return False
        own, gaps = total.columns.get(Key(key.stream, key.output)), total.columns[key]
        if not (isinstance(own, Column) and own.is_event and isinstance(gaps.shape, Counts)):
            return False
        return bool(gaps.moments.minimum >= -1 and gaps.moments.maximum <= 1)

    def ranked(self, total: Tally, statistic: Ranked, level: float) -> ConfidenceInterval:
        if isinstance(statistic, Quantile) and statistic.output not in total.observations:
            window = total.window(statistic.output, statistic.level)
            if math.isfinite(statistic.quantile(window)):
                return statistic.exact_interval(window, level, self.sequential)
        return super().ranked(total, statistic, level)

    def influence(self, total: Tally, statistic: Ranked, level: float) -> Influence:
        if statistic.output in total.observations:
            return batch_influence(total, statistic, level, self.sequential)
        window = total.window(statistic.output, statistic.level)
        if math.isinf(statistic.quantile(window)):
            return Influence(window, None, lambda: np.empty(0))
        excess = statistic.influence(window)
        mean = mean_interval(window.moments(excess), level, self.sequential)
        return Influence(window, mean, lambda: total.sketches[statistic.output].means(excess)[0])

    def trials(self, total: Tally) -> int:
        return total.n

    def std(self, total: Tally, statistic: Statistic, interval: ConfidenceInterval) -> float:
        is_at_hand = type(statistic) is Mean and interval.std > 0
        return interval.std if is_at_hand else super().std(total, statistic, interval)

    def pooled_moments(self, total: Tally, statistic: Statistic) -> Moments | None:
        return moments_of(total, statistic.keys[0]) if isinstance(statistic, Mean) else None

    def output_warnings(self, total: Tally, output: Output) -> list[str]:
        column = total.columns.get(output)
        if self.model.is_data or output in total.observations or not isinstance(column, Column):
            return []
        return diagnostics.correlation_warnings(column)

    def fields(
        self, total: Tally, statistic: Statistic, interval: ConfidenceInterval
    ) -> dict[str, Any]:
        return {}


def _empty_windows(needs: Needs) -> dict[tuple[Output, float], Window]:
    sides: dict[Output, dict[float, int]] = {x: {} for x in needs.ranked if x not in needs.observed}
    for (output, level), side in needs.quantiles.items():
        sides.get(output, {})[level] = side
    return {(output, x.level): x for output in sides for x in windows_for(sides[output])}


def columns_of(rows: Rows, start: int, needs: Needs, first_draws: int) -> Mapping[ColumnKey, Any]:
    """A summary of each column that has a value. Those of outputs keep the run's first draws."""
    keep = kept_of_each(max(len(rows) - len(needs.terms), 1), first_draws) - start
    if len(rows) >= _LEAST_STACKED and not needs.omits and are_arrays(rows):
        from mcstats.summaries.stacks import ColumnStack

        if stack := ColumnStack.of(rows, keep):
            return stack
    found = {}
    for key, column in rows.items():
        if summary := _summary(key, column, 0 if is_term(key) else keep, start):
            found[key] = summary
    return found


def _summary(key: ColumnKey, column: AnyColumn, keep: int, start: int) -> Any:
    if isinstance(column, np.ndarray):
        return Column.of(column, keep) if len(column) else None
    if isinstance(column, Labels):
        return LabelCounts.of(column, key)
    if isinstance(column, Curves):
        from mcstats.summaries.arrays import CurveMoments

        return CurveMoments.of(column, start if keep > 0 and not is_difference(key) else None)
    return Column.of(column.values, keep) if len(column.values) else None


def joint_moments(
    rows: Rows, wanted: Mapping[int, Sequence[tuple[ColumnKey, ...]]]
) -> dict[int, Regressions]:
    return {
        width: Regressions.of({keys: [column_of(rows, key) for key in keys] for keys in stack})
        for width, stack in wanted.items()
    }


def mean_interval(moments: Moments, level: float, sequential: bool) -> ConfidenceInterval:
    figures = moments.mean, moments.std, *moments.shape, moments.n
    return t_interval("mean", *figures, level, sequential=sequential)


def means_of(joint: Regressions, row: Hashable, bound: Bound) -> Means:
    def error(weights: Sequence[float]) -> float:
        return joint.deviation(row, weights) / math.sqrt(joint.n * max(joint.n - 1, 1))

    return Means(joint.means(row), error, joint.n, bound)


def delta_interval(
    joint: Regressions,
    row: Hashable,
    statistic: Smooth,
    level: float,
    sequential: bool,
    bound: Bound,
) -> tuple[ConfidenceInterval, Linear]:
    """A smooth statistic of independent units, whose terms' joint moments are in this `row`."""
    n, linear = joint.n, statistic.linearise(means_of(joint, row, bound))
    if math.isnan(linear.value):
        return unbounded(statistic.label, linear.value), linear
    spread, skewness, kurtosis = joint.spread(row, linear.gradient)
    figures = linear.value, spread / math.sqrt(max(n - 1, 1)), skewness, kurtosis, n
    found = t_interval(statistic.label, *figures, level, sequential=sequential)
    return found.replaced(method=f"delta method, {found.method}"), linear


def batch_influence(total: Tally, statistic: Ranked, level: float, sequential: bool) -> Influence:
    """From an output's sketch, whose batches are independent."""
    sketch = total.sketches[statistic.output]
    window = sketch.window()
    series, value = sketch.means(statistic.influence(window))
    mean = mean_interval(Moments.of(series), level, sequential)
    return Influence(window, mean.moved_to(value), lambda: series)


def moments_of(total: Tally, key: ColumnKey) -> Moments:
    """Of an output or a term; or of whether each draw has a label."""
    if isinstance(column := total.columns.get(key), Column):
        return column.moments
    successes, n = _count_of_label(total, key)
    counts = np.array([n - successes, successes])
    return Moments.of(np.arange(2)[counts > 0], counts[counts > 0])


def _count_of_label(total: Tally, label: Any) -> tuple[int, int]:
    """How many draws had it, and how many could have."""
    counts = {key: x for key, x in total.columns.items() if isinstance(x, LabelCounts)}
    owner = owner_of(str(label), map(str, counts)) if total.missing else None
    return sum(x.counts.get(label, 0) for x in counts.values()), total.values(owner or "")
