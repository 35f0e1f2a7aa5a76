"""Antithetic points: each pair of rows is a unit."""

from dataclasses import dataclass, replace
from typing import Any

from mcstats.designs.base import Bound, Design, Influence
from mcstats.designs.independent import Independent, batch_influence, columns_of, length_of
from mcstats.designs.sketching import sketched, unshared
from mcstats.designs.tally import Needs, Tally, merged
from mcstats.samplers.columns import every
from mcstats.statistics.base import Key, Rows
from mcstats.statistics.intervals import Reading
from mcstats.statistics.ranked import Ranked
from mcstats.statistics.smooth import Linear, Mean, Smooth
from mcstats.summaries.column import FIRST_DRAWS, Column


@dataclass(frozen=True)
class Antithetic(Design):
    """`pairs` reads the pairs' means. The tally's own columns are of the first of each pair.

    Those are independent, as figures and fits need.
    """

    pairs: Independent

    method_prefix = "antithetic pairs, "

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        firsts: Rows = {key: every(x, 0, 2) for key, x in rows.items()}
        means: Rows = {key: x[::2] / 2 + x[1::2] / 2 for key, x in needs.unbroken(rows).items()}
        return Tally(
            length_of(rows),
            columns_of(firsts, start // 2, needs, FIRST_DRAWS),
            units=self.pairs.summarise(means, start // 2, _unranked(needs)),
            raw=unshared(rows, needs.ranked),
        )

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        return Tally(
            block.n + (total.n if total else 0),
            merged(total.columns, block.columns) if total else block.columns,
            sketches=sketched(total, block, needs.ranked, needs, size=2),  # no batch splits a pair
            units=self.pairs.merge(total and total.units, block.units, _unranked(needs)),
        )

    def mean(self, total: Tally, key: Key, level: float) -> Reading:
        return self.pairs.mean(total.units, key, level)

    def delta_method(
        self, total: Tally, statistic: Smooth, level: float, bound: Bound
    ) -> tuple[Reading, Linear]:
        return self.pairs.delta_method(total.units, statistic, level, bound)

    def influence(self, total: Tally, statistic: Ranked, level: float) -> Influence:
        return batch_influence(total, statistic, level, self.sequential)

    def is_probability(self, total: Tally, statistic: Smooth) -> bool:
        if super().is_probability(total, statistic):
            return True
        if self.model.signed or not isinstance(statistic, Mean):
            return False
        # Of 0s and 1s, only the second of each pair may have shown the rarer.
        first, pairs = (x.columns[statistic.keys[0]].moments for x in (total, total.units))
        is_still = first.minimum == first.maximum
        return is_still and {first.minimum, pairs.minimum, pairs.maximum} in ({0, 0.5}, {0.5, 1})

    def trials(self, total: Tally) -> int:
        return total.n // 2

    def tuning(self) -> Any:
        return self.pairs.tuning()

    def check(self, total: Tally) -> None:
        self.pairs.check(total.units)

    def tail_sample(self, total: Tally, output: str, is_mean: bool) -> Column | None:
        # The tails of a symmetric output may cancel within each pair.
        return super().tail_sample(total.units if is_mean else total, output, is_mean)

    def output_warnings(self, total: Tally, output: str) -> list[str]:
        return self.pairs.output_warnings(total.units, output)


def _unranked(needs: Needs) -> Needs:
    """A quantile of the pairs' means is not a quantile of the output."""
    return replace(needs, quantiles={}, paired=()) if needs.quantiles else needs
