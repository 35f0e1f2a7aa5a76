"""Replicates of a rare event's probability: independent draws that are skewed, and at most 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcstats.designs.base import Inspection
from mcstats.designs.independent import Independent
from mcstats.designs.tally import Tally
from mcstats.samplers.rare.replicates import PROBABILITY, Replicator
from mcstats.statistics.base import Key, Statistic
from mcstats.statistics.intervals import Reading, event_reading

# The usual guard on the variance would take hundreds of replicates of splitting. The interval
# allows for a rough one, so it need catch only an estimate that rests on a few replicates.
_LENIENCE = 2.5


@dataclass(frozen=True)
class Replicates(Independent):
    guard_from = 128

    def inspect(
        self, total: Tally, readings: Sequence[tuple[Statistic, Reading]]
    ) -> Iterator[Inspection]:
        return (Inspection([], {}) for _ in readings)


@dataclass(frozen=True)
class CostlyReplicates(Replicates):
    guard_from = 32

    def mean(self, total: Tally, key: Key, level: float) -> Reading:
        found = super().mean(total, key, level)
        if found.variance_error is None:
            return found
        return found.replaced(variance_error=found.variance_error / _LENIENCE)


@dataclass(frozen=True)
class PlainTrials(Replicates):
    """Each replicate is a share of independent trials, so their counts can be added."""

    guard_from = 2

    def mean(self, total: Tally, key: Key, level: float) -> Reading:
        if key != PROBABILITY:
            return super().mean(total, key, level)
        assert isinstance(self.model, Replicator)
        trials = self.model.points * total.n
        return event_reading(round(total.columns[key].moments.mean * trials), trials, level)
