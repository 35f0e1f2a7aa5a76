"""Antithetic points: each pair of rows is a unit."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from mcstats.designs.base import Bound, Design, Influence
from mcstats.designs.independent import Independent, batch_influence, columns_of, mean_interval
from mcstats.designs.sketching import sketched, unshared
from mcstats.designs.tally import Needs, Tally, merged
from mcstats.naming.keys import Output
from mcstats.samplers.columns import AnyColumn, Curves, Labels, as_arrays, every, length_of
from mcstats.statistics.base import ColumnKey, Rows, is_difference
from mcstats.statistics.curves import OfCurve, with_spread_of
from mcstats.statistics.intervals import ConfidenceInterval, t_interval
from mcstats.statistics.quantile import Quantile
from mcstats.statistics.ranked import Ranked
from mcstats.statistics.smooth import Linear, Mean, Smooth
from mcstats.summaries.column import FIRST_DRAWS, Column
from mcstats.summaries.moments import Moments

# A quantile's error is taken to be at least this share of that of independent draws.
_LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class Antithetic(Design):
    """`pairs` reads the pairs' means. The tally's own columns are of the first of each pair.

    Those are independent, as figures and fits need.
    """

    pairs: Independent

    method_prefix = "antithetic pairs, "

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        firsts: Rows = {key: _first_of_each(x) for key, x in rows.items()}
        means: Rows = {}
        for key, x in as_arrays(needs.unbroken(rows)).items():
            own, column = x[::2] / 2 + x[1::2] / 2, rows.get(key)
            means[key] = replace(column, values=own) if isinstance(column, Curves) else own
        return Tally(
            length_of(rows),
            columns_of(firsts, start // 2, needs, FIRST_DRAWS),
            units=self.pairs.summarise(means, start // 2, _unranked(needs)),
            raw=unshared(rows, needs.in_order),
        )

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        return Tally(
            block.n + (total.n if total else 0),
            merged(total.columns, block.columns) if total else block.columns,
            sketches=sketched(total, block, needs.in_order, needs, size=2),  # to split no pair
            units=self.pairs.merge(total and total.units, block.units, _unranked(needs)),
        )

    def mean(self, total: Tally, key: ColumnKey, level: float) -> ConfidenceInterval:
        if key in total.columns:
            return self.pairs.mean(total.units, key, level)
        # A category has a column only in the blocks that had it. In the others, every pair has 0.
        parts = [total.units.columns[key].moments] if key in total.units.columns else []
        if lacking := total.units.n - sum(x.n for x in parts):
            parts.append(Moments.of(np.zeros(1), np.array([lacking])))
        return mean_interval(reduce(Moments.merge, parts), level, self.sequential)

    def curve(self, total: Tally, statistic: OfCurve, level: float) -> ConfidenceInterval:
        found = self.pairs.curve(total.units, statistic, level)
        return with_spread_of(total.columns[statistic.key], found)

    def delta_method(
        self, total: Tally, statistic: Smooth, level: float, bound: Bound
    ) -> tuple[ConfidenceInterval, Linear]:
        return self.pairs.delta_method(total.units, statistic, level, bound)

    def influence(self, total: Tally, statistic: Ranked, level: float) -> Influence:
        found = batch_influence(total, statistic, level, self.sequential)
        if not (isinstance(statistic, Quantile) and found.mean):
            return found
        # Pairs may all but cancel, as about a median, and so never show how much they vary.
        variance, n = abs(found.mean.value) * (1 - abs(found.mean.value)), total.n
        least = _LEAST_SPREAD * math.sqrt(variance)
        if found.mean.standard_error >= least / math.sqrt(n) or not least:
            return found
        figures = found.mean.value, least, 0.0, 1 / variance - 3, n
        return found._replace(mean=t_interval("mean", *figures, level, sequential=self.sequential))

    def is_probability(self, total: Tally, statistic: Smooth) -> bool:
        if super().is_probability(total, statistic):
            return True
        if not isinstance(statistic, Mean) or is_difference(statistic.keys[0]):
            return False
        # Of 0s and 1s, only the second of each pair may have shown the rarer.
        first, pairs = (x.columns[statistic.keys[0]].moments for x in (total, total.units))
        is_still = first.minimum == first.maximum
        return is_still and {first.minimum, pairs.minimum, pairs.maximum} in ({0, 0.5}, {0.5, 1})

    def trials(self, total: Tally) -> int:
        return total.n // 2

    def parameters(self) -> Any:
        return self.pairs.parameters()

    def check(self, total: Tally) -> None:
        self.pairs.check(total.units)

    def tail_sample(self, total: Tally, output: Output, is_mean: bool) -> Column | None:
        # The tails of a symmetric output may cancel within each pair.
        return super().tail_sample(total.units if is_mean else total, output, is_mean)

    def output_warnings(self, total: Tally, output: Output) -> list[str]:
        return self.pairs.output_warnings(total.units, output)


def _first_of_each(column: AnyColumn) -> AnyColumn:
    if isinstance(column, Labels):
        return replace(column, codes=column.codes[::2])
    if isinstance(column, Curves):
        return replace(column, values=column.values[::2])
    return every(column, 0, 2)


def _unranked(needs: Needs) -> Needs:
    """A quantile of the pairs' means is not a quantile of the output."""
    return replace(needs, quantiles={}, paired=()) if needs.quantiles else needs
