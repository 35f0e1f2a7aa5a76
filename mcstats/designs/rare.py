"""Replicates of a rare event's probability: independent draws that are skewed, and at most 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcstats.designs.base import Inspection
from mcstats.designs.independent import Independent
from mcstats.designs.tally import Tally
from mcstats.samplers.rare.replicates import PROBABILITY
from mcstats.statistics.base import ColumnKey, Statistic
from mcstats.statistics.intervals import ConfidenceInterval, binomial_interval

# The usual guard on the variance would take hundreds of replicates of splitting. The interval
# allows for a rough one, so it need catch only an estimate that rests on a few replicates.
_LENIENCE = 2.5


@dataclass(frozen=True)
class Replicates(Independent):
    guard_from = 128

    def inspect(
        self, total: Tally, intervals: Sequence[tuple[Statistic, ConfidenceInterval]]
    ) -> Iterator[Inspection]:
        return (Inspection([], {}) for _ in intervals)


@dataclass(frozen=True)
class CostlyReplicates(Replicates):
    guard_from = 32

    def mean(self, total: Tally, key: ColumnKey, level: float) -> ConfidenceInterval:
        found = super().mean(total, key, level)
        if found.variance_error is None:
            return found
        return found.replaced(variance_error=found.variance_error / _LENIENCE)


@dataclass(frozen=True, kw_only=True)
class PlainTrials(Replicates):
    """Each replicate is a share of independent trials, so their counts can be added."""

    #: The trials in each.
    trials_each: int

    guard_from = 2

    def mean(self, total: Tally, key: ColumnKey, level: float) -> ConfidenceInterval:
        if key != PROBABILITY:
            return super().mean(total, key, level)
        trials = self.trials_each * total.n
        return binomial_interval(round(total.columns[key].moments.mean * trials), trials, level)
