"""Streams that may drop out. What is kept is each one's target, and how every pair differs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcstats.designs.base import Inspection
from mcstats.designs.independent import Independent, delta_interval, means_of
from mcstats.designs.tally import Needs, Tally
from mcstats.naming.keys import stream_of
from mcstats.runtime.arrays import Floats
from mcstats.samplers.columns import Ragged, length_of, values_of
from mcstats.statistics.base import Rows, Statistic, column_of
from mcstats.statistics.derived import Derived
from mcstats.statistics.intervals import ConfidenceInterval, binomial_interval
from mcstats.statistics.pooled import Pooled
from mcstats.statistics.smooth import Mean, Smooth
from mcstats.summaries.regressions import Regressions
from mcstats.summaries.standings import IS_EVENT, IS_PROBABILITY, Standings

# What a checkpoint keeps of the last interval of a stream that has stopped.
_FIGURES = "statistic", "value", "low", "high", "standard_error", "std", "method", "constant"
_FLAGS = "is_probability", "is_binomial"


@dataclass(frozen=True, kw_only=True)
class Racing(Independent):
    """Each stream has one smooth statistic. The tally's `units` are their `Standings`."""

    #: That of the last interval of a stream that stops.
    level: float

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        statistics = self._by_place(needs)
        return Tally(length_of(rows) * len(statistics), raw=rows, units=list(statistics))

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        statistics, running, rows = self._by_place(needs), block.units, block.raw
        before = total.units if total else None
        if before and (stopped := set(before.running).difference(running)):
            level = self.level
            last = {x: _interval(before, x, statistics[x], level) for x in sorted(stopped)}
            before = before.without({x: _stored(y) for x, y in last.items()})
        terms = {x: [column_of(rows, key) for key in statistics[x].keys] for x in running}
        totals = Regressions.of(terms)
        totals = before.totals.merge(totals) if before else totals
        influences = np.array([_influence(totals, x, statistics[x], terms[x]) for x in running])
        flags = np.array([_flags(statistics[x], rows) for x in running])
        standings = Standings.extended(before, totals, influences, flags)
        return Tally(block.n + (total.n if total else 0), units=standings)

    def interval(self, total: Tally, statistic: Statistic, level: float) -> ConfidenceInterval:
        assert isinstance(statistic, Smooth)
        place = self._place(statistic)
        if place in total.units.dropped:
            return ConfidenceInterval(**total.units.dropped[place][1])
        return _interval(total.units, place, statistic, level)

    def inspect(
        self, total: Tally, intervals: Sequence[tuple[Statistic, ConfidenceInterval]]
    ) -> Iterator[Inspection]:
        for statistic, _ in intervals:
            yield Inspection([], {"n": total.units.draws_of(self._place(statistic))})

    def std(self, total: Tally, statistic: Statistic, interval: ConfidenceInterval) -> float:
        return interval.std

    def _place(self, statistic: Statistic) -> int:
        return self.model.places[stream_of(statistic.outputs[0])]

    def _by_place(self, needs: Needs) -> dict[int, Smooth]:
        statistics = (x.statistic for x in needs.estimands)
        return {self._place(x): x for x in statistics if isinstance(x, Smooth)}


def _influence(totals: Regressions, place: int, statistic: Smooth, terms: list[Floats]) -> Floats:
    """How far each of a block's draws pulls the statistic: for a mean, its distance from that."""
    means = means_of(totals, place, lambda *_: None)
    gradient = statistic.linearise(means).gradient
    if not all(map(math.isfinite, gradient)):
        return np.zeros(len(terms[0]))
    deviations = np.array(terms) - np.array(means.values)[:, None]
    return np.asarray(np.einsum("t,tn->n", gradient, deviations))


def _stored(interval: ConfidenceInterval) -> dict[str, Any]:
    return {name: getattr(interval, name) for name in _FIGURES + _FLAGS}


def _flags(statistic: Smooth, rows: Rows) -> tuple[bool, bool]:
    """Whether each draw is one trial of an event, and whether the statistic is a probability."""
    if not (isinstance(statistic, Pooled) and isinstance(statistic.statistic, Mean)):
        return False, False
    column = column_of(rows, statistic.outputs[0])
    values = values_of(column)
    is_probability = statistic.is_probability or values.dtype == bool or not len(values)
    return is_probability and not isinstance(column, Ragged), is_probability


def _interval(
    standings: Standings, place: int, statistic: Smooth, level: float
) -> ConfidenceInterval:
    totals, flags = standings.totals, standings.flags[place]
    found, linear = delta_interval(totals, place, statistic, level, False, lambda *_: None)
    if isinstance(statistic, Derived):
        return found.replaced(caveat=linear.caveat, failure=linear.failure)
    if math.isnan(found.value):
        return found
    if flags[IS_EVENT]:
        return binomial_interval(round(found.value * totals.n), totals.n, level)
    if flags[IS_PROBABILITY]:
        return found.replaced(statistic="probability", is_probability=True)
    return found
