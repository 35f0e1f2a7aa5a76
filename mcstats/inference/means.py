"""Means and probabilities of independent draws."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mcstats.designs import diagnostics
from mcstats.inference.estimator import Estimator, Inspection, Tally
from mcstats.results.estimates import RetainedSample
from mcstats.runtime.text import about
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.base import Draws, Labels
from mcstats.statistics.intervals import Reading, event_reading, t_reading
from mcstats.summaries.column import FIRST_DRAWS, Column, kept_of_each
from mcstats.summaries.counts import Counts, LabelCounts


class Means(Estimator):
    """`open_labels` is for a game whose endings are known only as they occur.

    If `signed`, numbers that have been only 0 and 1 may yet be -1, and so are no event.
    """

    def __init__(
        self,
        *,
        sequential: bool,
        open_labels: bool = False,
        signed: bool = False,
        first_draws: int = FIRST_DRAWS,
    ) -> None:
        self.first_draws = first_draws
        self.sequential = sequential
        self.open_labels = open_labels
        self.signed = signed

    def summarise(self, draws: Draws, start: int) -> Tally:
        keep_first = kept_of_each(len(draws), self.first_draws) - start
        parts = {
            name: LabelCounts.of(x) if isinstance(x, Labels) else Column.of(x, keep_first)
            for name, x in draws.items()
        }
        return Tally(len(next(iter(draws.values()))), parts)

    def names(self, total: Tally) -> list[str]:
        return [*columns_of(total), *(name for labels in _labels_of(total) for name in labels)]

    def default_targets(self, total: Tally) -> list[str]:
        return list(columns_of(total))

    def could_appear(self, total: Tally) -> bool:
        return self.open_labels

    def read(self, total: Tally, name: str, level: float) -> Reading:
        column = total.parts.get(name)
        if not isinstance(column, Column):
            return event_reading(sum(x.get(name, 0) for x in _labels_of(total)), total.n, level)
        successes = column.successes
        if successes is not None and (column.is_boolean or not self.signed):
            return event_reading(successes, total.n, level)
        moments = column.moments
        figures = moments.mean, moments.std, moments.kurtosis
        return t_reading("mean", *figures, total.n, level, sequential=self.sequential)

    def inspect(self, total: Tally, name: str) -> Inspection:
        column = total.parts.get(name)
        if isinstance(column, Column):
            warnings = diagnostics.tail_warnings(column) + diagnostics.correlation_warnings(column)
            return Inspection(warnings, {"draws": kept_draws(column)})
        if name not in self.names(total):
            text = f"No game has ended as {name!r}: check that it is spelled right."
            return Inspection([Coded("event_not_seen", text)])
        return Inspection()


def columns_of(total: Tally) -> dict[str, Column]:
    return {name: part for name, part in total.parts.items() if isinstance(part, Column)}


def kept_draws(column: Column) -> RetainedSample:
    if isinstance(column.shape, Counts):
        return RetainedSample(column.shape.values, column.shape.counts)
    first, n = np.concatenate(column.first), column.moments.n
    return RetainedSample(
        first, part=f"the first {len(first):,} of {n:,} draws" if len(first) < n else None
    )


def worth(reading: Reading) -> dict[str, Any]:
    """The fields that say how many plain independent draws would give the same error."""
    if not reading.standard_error > 0 or not reading.std > 0 or reading.doubt:
        return {}
    ratio = reading.std / reading.standard_error
    note = f"The run is worth about {about(math.ceil(ratio * ratio))} plain independent draws."
    return {"effective_n": ratio * ratio, "notes": [note]}


def _labels_of(total: Tally) -> Iterator[dict[str, int]]:
    return (part.counts for part in total.parts.values() if isinstance(part, LabelCounts))
