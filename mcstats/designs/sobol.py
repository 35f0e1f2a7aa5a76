"""Randomised quasi-Monte Carlo: each independently scrambled Sobol replicate is a unit."""

import math
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.designs.base import Bound, Design, Influence, retained_sample
from mcstats.designs.independent import (
    Independent,
    batch_influence,
    columns_of,
    delta_interval,
    mean_interval,
    moments_of,
)
from mcstats.designs.sketching import sketched, unshared
from mcstats.designs.tally import Needs, Tally, merged
from mcstats.naming.keys import Output
from mcstats.samplers.columns import (
    Curves,
    as_arrays,
    every,
    is_weighted,
    length_of,
)
from mcstats.samplers.info import Dependence
from mcstats.samplers.integrand import REPLICATES
from mcstats.statistics.base import ColumnKey, Rows, column_of
from mcstats.statistics.curves import OfCurve, with_spread_of
from mcstats.statistics.intervals import ConfidenceInterval, variance_error
from mcstats.statistics.ranked import Ranked
from mcstats.statistics.smooth import Linear, Smooth
from mcstats.summaries.arrays import CurveMoments
from mcstats.summaries.column import FIRST_DRAWS, Column
from mcstats.summaries.moments import Moments
from mcstats.summaries.regressions import Regressions
from mcstats.summaries.replicates import ReplicateMeans
from mcstats.summaries.windows import Window


class Sobol(Design):
    """Rows take turns among the replicates. The tally's own columns are of single points."""

    method_prefix = f"{REPLICATES} scrambled Sobol replicates, "

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        unbroken = as_arrays(needs.unbroken(rows))
        means = {key: _by_replicate(x).mean(axis=0) for key, x in unbroken.items()}
        return Tally(
            length_of(rows),
            columns_of(rows, start, needs, FIRST_DRAWS),
            units=ReplicateMeans(length_of(rows), means),
            raw=_for_quantiles(rows, needs),
        )

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        windows = {}
        whole = [k for k in needs.in_order if not isinstance(block.raw.get(k, []), list)]
        sketches = sketched(total, block, whole, needs)
        for key, side in needs.quantiles.items():
            if key[0] in sketches:
                continue
            each = total.windows[key] if total else [Window.around(key[1], side)] * REPLICATES
            windows[key] = list(map(Window.add, each, block.raw[key[0]]))
        if total is None:
            return replace(block, windows=windows, sketches=sketches, raw={})
        columns, units = merged(total.columns, block.columns), total.units.merge(block.units)
        return Tally(total.n + block.n, columns, windows=windows, sketches=sketches, units=units)

    def mean(self, total: Tally, key: ColumnKey, level: float) -> ConfidenceInterval:
        replicates = Tally(REPLICATES, {key: Column.of(total.units.of(key), 0)})
        found = Independent(self.model, self.sequential).mean(replicates, key, level)
        return _guarded(found, [moments_of(total, key)])

    def curve(self, total: Tally, statistic: OfCurve, level: float) -> ConfidenceInterval:
        points, means = total.columns[statistic.key], total.units.of(statistic.key)
        replicates = CurveMoments.of(Curves(points.x, means, 0, points.x_name))
        found = with_spread_of(points, statistic.interval(replicates, {}, level, self.sequential))
        guard = statistic.interval(points, {}, level, self.sequential).variance_error
        return found.replaced(variance_error=None if found.constant else guard, predictable=False)

    def delta_method(
        self, total: Tally, statistic: Smooth, level: float, bound: Bound
    ) -> tuple[ConfidenceInterval, Linear]:
        keys = statistic.keys
        joint = Regressions.of({keys: [total.units.of(key) for key in keys]})
        found, linear = delta_interval(joint, keys, statistic, level, self.sequential, bound)
        return _guarded(found, [moments_of(total, key) for key in keys]), linear

    def influence(self, total: Tally, statistic: Ranked, level: float) -> Influence:
        if statistic.output in total.sketches:
            # Batches of successive points are taken as independent, which is cautious.
            return batch_influence(total, statistic, level, self.sequential)
        windows = [x.narrowed() for x in total.windows[statistic.output, statistic.level]]
        window = Window.pooled([x for x in windows if x.n])
        if math.isinf(statistic.quantile(window)):
            return Influence(window, None, lambda: np.empty(0))
        excess = statistic.influence(window)
        each = [x.moments(excess) for x in windows if x.n]
        points, sizes = reduce(Moments.merge, each), np.array([x.n for x in windows])
        series = np.full(REPLICATES, points.mean)
        series[sizes > 0] = [x.mean for x in each]
        if np.ptp(sizes):
            # With gaps the mean is a ratio of totals, and these are its linearised values.
            series = points.mean + (series - points.mean) * sizes / sizes.mean()
        mean = mean_interval(Moments.of(series), level, self.sequential)
        # The replicates may agree exactly, as in one dimension, though the points do vary.
        mean = mean.replaced(constant=points.minimum == points.maximum)
        return Influence(window, _guarded(mean, [points]), lambda: series)

    def unit_means(self, total: Tally, key: ColumnKey) -> NDArray[Any]:
        return super().unit_means(total, key) if total.sketches else np.asarray(total.units.of(key))

    def trials(self, total: Tally) -> int:
        return total.n

    def for_too_few(self) -> Design:
        # The replicates' first points are independent, and the next few are no worse than that.
        return Independent(replace(self.model, dependence=Dependence.INDEPENDENT), self.sequential)

    def may_look(self, n: int) -> bool:
        return n.bit_count() == 1  # only there are the points balanced

    def tail_sample(self, total: Tally, output: Output, is_mean: bool) -> Column | None:
        # A column's own tails are the extremes of evenly spaced rows, and those are alike here.
        column = super().tail_sample(total, output, is_mean)
        if column and column.first:
            return Column.with_exact_tails(column.first_draws)
        return column

    def retained(
        self, total: Tally, output: Output, interval: ConfidenceInterval
    ) -> dict[str, Any]:
        if not isinstance(column := total.columns[output], Column):
            return super().retained(total, output, interval)
        return {"draws": replace(retained_sample(column), balanced=True)}


def _for_quantiles(rows: Rows, needs: Needs) -> dict[ColumnKey, Any]:
    """Each replicate's draws, for its window. A window holds no weights, so those take a sketch."""
    if any(is_weighted(column_of(rows, x)) for x in needs.ranked):
        return unshared(rows, needs.in_order)
    return {
        x: [every(column_of(rows, x), i, REPLICATES).copy() for i in range(REPLICATES)]
        for x in needs.ranked
    }


def _by_replicate(rows: NDArray[Any]) -> NDArray[Any]:
    return rows.reshape(-1, REPLICATES, *rows.shape[1:])


def _guarded(found: ConfidenceInterval, points: list[Moments]) -> ConfidenceInterval:
    """With the guard on the variance of single `points`, in place of that of the replicates.

    So few replicates never pin their variance down, which the t interval allows for. What the guard
    must still catch is a function whose mean rests on a few rare points.
    """
    errors = [variance_error(x.kurtosis, x.n) for x in points if x.minimum < x.maximum]
    error = None if found.constant else max(errors, default=None)
    return found.replaced(variance_error=error, predictable=False)
