"""Independent draws: each row is a unit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcstats.designs import diagnostics
from mcstats.designs.base import Bound, Design, Influence
from mcstats.designs.tally import Needs, Tally, merged
from mcstats.samplers.base import Labels
from mcstats.statistics.base import Key, Rows, Statistic, column_of
from mcstats.statistics.intervals import Reading, event_reading, t_reading, unbounded
from mcstats.statistics.quantile import Quantile
from mcstats.statistics.ranked import Ranked
from mcstats.statistics.smooth import Linear, Mean, Means, Smooth
from mcstats.summaries.column import FIRST_DRAWS, Column, kept_of_each
from mcstats.summaries.counts import LabelCounts
from mcstats.summaries.moments import Moments
from mcstats.summaries.regressions import Regressions
from mcstats.summaries.sketches import Sketch
from mcstats.summaries.windows import Window


@dataclass(frozen=True)
class Independent(Design):
    #: How many of each output's first draws to keep.
    first_draws: int = FIRST_DRAWS

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        columns = columns_of(rows, start, needs, self.first_draws)
        raw: dict[Key, Any] = {x: column_of(rows, x).copy() for x in needs.ranked}
        return Tally(length_of(rows), columns, joint_moments(rows, needs.joint), raw=raw)

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        windows = {
            key: (total.windows[key] if total else Window.around(key[1], side)).add(
                block.raw[key[0]]
            )
            for key, side in needs.quantiles.items()
        }
        sketches = sketched(total, block, needs.paired)
        if total is None:
            return replace(block, windows=windows, sketches=sketches, raw={})
        return Tally(
            total.n + block.n,
            merged(total.columns, block.columns),
            merged(total.joint, block.joint),
            total.controls and block.controls and total.controls.merge(block.controls),
            windows,
            sketches,
        )

    def mean(self, total: Tally, key: Key, level: float) -> Reading:
        column = total.columns.get(key)
        if not isinstance(column, Column):
            return event_reading(_count_of_label(total, key), total.n, level)
        successes = column.successes
        if successes is not None and (column.is_boolean or not self.model.signed):
            return event_reading(successes, total.n, level)
        return mean_reading(column.moments, level, self.sequential)

    def delta_method(
        self, total: Tally, statistic: Smooth, level: float, bound: Bound
    ) -> tuple[Reading, Linear]:
        joint = total.joint[len(statistic.keys)]
        return delta_reading(joint, statistic.keys, statistic, level, self.sequential, bound)

    def ranked(self, total: Tally, statistic: Ranked, level: float) -> Reading:
        window = total.windows[statistic.output, statistic.level].narrowed()
        if isinstance(statistic, Quantile) and math.isfinite(statistic.quantile(window)):
            return statistic.binomial_interval(window, level, self.sequential)
        return super().ranked(total, statistic, level)

    def influence(self, total: Tally, statistic: Ranked, level: float) -> Influence:
        window = total.windows[statistic.output, statistic.level].narrowed()
        if math.isinf(statistic.quantile(window)):
            return Influence(window, None, lambda: np.empty(0))
        excess = statistic.influence(window)
        mean = mean_reading(window.moments(excess), level, self.sequential)
        return Influence(window, mean, lambda: total.sketches[statistic.output].means(excess)[0])

    def trials(self, total: Tally) -> int:
        return total.n

    def pooled_moments(self, total: Tally, statistic: Statistic) -> Moments | None:
        if not isinstance(statistic, Mean):
            return None
        if isinstance(column := total.columns.get(statistic.keys[0]), Column):
            return column.moments
        successes = _count_of_label(total, statistic.keys[0])
        counts = np.array([total.n - successes, successes])
        return Moments.of(np.arange(2)[counts > 0], counts[counts > 0])

    def output_warnings(self, total: Tally, output: str) -> list[str]:
        column = total.columns.get(output)
        return diagnostics.correlation_warnings(column) if isinstance(column, Column) else []

    def fields(self, total: Tally, statistic: Statistic, reading: Reading) -> dict[str, Any]:
        return {}


def length_of(rows: Rows) -> int:
    return len(next(iter(rows.values())))


def columns_of(rows: Rows, start: int, needs: Needs, first_draws: int) -> dict[Key, Any]:
    """A summary of each column. Those of outputs keep the run's first draws."""
    keep = kept_of_each(max(len(rows) - len(needs.terms), 1), first_draws) - start
    return {
        key: LabelCounts.of(x) if isinstance(x, Labels) else Column.of(x, keep * (type(key) is str))
        for key, x in rows.items()
    }


def joint_moments(
    rows: Rows, wanted: Mapping[int, Sequence[tuple[Key, ...]]]
) -> dict[int, Regressions]:
    return {
        width: Regressions.of({keys: [column_of(rows, key) for key in keys] for keys in stack})
        for width, stack in wanted.items()
    }


def sketched(
    total: Tally | None, block: Tally, outputs: Sequence[str], size: int = 1
) -> dict[str, Sketch]:
    """Each of these outputs' sketch with the block added. Its batches begin at this `size`."""
    return {
        x: (total.sketches[x] if total else Sketch.empty(size)).add(block.raw[x]) for x in outputs
    }


def mean_reading(moments: Moments, level: float, sequential: bool) -> Reading:
    figures = moments.mean, moments.std, moments.kurtosis, moments.n
    return t_reading("mean", *figures, level, sequential=sequential)


def delta_reading(
    joint: Regressions, row: Any, statistic: Smooth, level: float, sequential: bool, bound: Bound
) -> tuple[Reading, Linear]:
    """A smooth statistic of independent units, whose terms' joint moments are in this `row`."""
    n = joint.n

    def error(weights: Sequence[float]) -> float:
        return joint.spread(row, weights)[0] / math.sqrt(n * max(n - 1, 1))

    linear = statistic.linearise(Means(joint.means(row), error, n, bound))
    if math.isnan(linear.value):
        return unbounded(statistic.label, linear.value), linear
    spread, kurtosis = joint.spread(row, linear.gradient)
    std = spread / math.sqrt(max(n - 1, 1))
    found = t_reading(statistic.label, linear.value, std, kurtosis, n, level, sequential=sequential)
    return replace(found, method=f"delta method, {found.method}"), linear


def _count_of_label(total: Tally, label: Any) -> int:
    return sum(x.counts.get(label, 0) for x in total.columns.values() if isinstance(x, LabelCounts))
