"""Replicates of splitting: independent draws that are few, costly and skewed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcstats.designs.base import Inspection
from mcstats.designs.independent import Independent
from mcstats.designs.tally import Tally
from mcstats.samplers.splitting import PARTICLES, PROBABILITY
from mcstats.statistics.base import Key, Statistic
from mcstats.statistics.intervals import Reading, event_reading

# The usual guard on the variance would take hundreds of replicates. The interval allows for a
# rough one, so it need catch only an estimate that rests on a few replicates.
_LENIENCE = 2.5


@dataclass(frozen=True)
class Replicates(Independent):
    guard_from = 32

    def mean(self, total: Tally, key: Key, level: float) -> Reading:
        found = super().mean(total, key, level)
        if found.variance_error is None:
            return found
        error = found.variance_error / _LENIENCE
        return found.replaced(variance_error=error, method=f"splitting, {found.method}")

    def inspect(
        self, total: Tally, readings: Sequence[tuple[Statistic, Reading]]
    ) -> Iterator[Inspection]:
        return (Inspection([], {}) for _ in readings)  # they are independent, and at most 1


@dataclass(frozen=True)
class PlainTrials(Replicates):
    """For an event that needs no levels, a replicate is simply a share of independent trials."""

    guard_from = 2

    def mean(self, total: Tally, key: Key, level: float) -> Reading:
        if key != PROBABILITY:
            return super().mean(total, key, level)
        trials = PARTICLES * total.n
        return event_reading(round(total.columns[key].moments.mean * trials), trials, level)
