"""What is kept of several streams' draws on common random numbers, as they drop out."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.storage.records import Record
from mcstats.summaries.regressions import Regressions

#: The columns of a stream's flags: whether each draw is one trial of an event, and whether its
#: statistic is a probability.
IS_EVENT, IS_PROBABILITY = range(2)


@dataclass(frozen=True, eq=False)
class Standings(Record):
    """A draw's *influence* is its pull on its stream's statistic: for a mean, its deviation.

    The matrices have a row and a column for each stream that is still running.
    """

    kind = "standings"

    #: The moments of each running stream's terms, under its place.
    totals: Regressions
    #: For each pair, the sum of the squared differences of influences, and the largest difference.
    squares: Floats
    extremes: Floats
    #: For every stream, its largest influence, and its flags.
    reach: Floats
    flags: NDArray[np.bool_]
    #: For each stream that has stopped, its draws and its last interval's fields.
    dropped: dict[int, tuple[int, dict[str, Any]]]

    @classmethod
    def extended(
        cls, before: Self | None, totals: Regressions, influences: Floats, flags: NDArray[np.bool_]
    ) -> Self:
        """With a block, which has a row for each running stream. The `totals` include it."""
        from scipy.spatial.distance import pdist, squareform

        squares, extremes = (squareform(pdist(influences, x)) for x in ("sqeuclidean", "chebyshev"))
        largest = np.abs(influences).max(axis=1)
        if before is None:
            return cls(totals, squares, extremes, largest, flags, {})
        reach, kept, running = before.reach.copy(), before.flags.copy(), before.running
        reach[running] = np.maximum(reach[running], largest)
        kept[running] &= flags
        squares += before.squares
        return cls(
            totals, squares, np.maximum(extremes, before.extremes), reach, kept, before.dropped
        )

    @property
    def running(self) -> list[int]:
        return self.totals.names

    def draws_of(self, place: int) -> int:
        return self.dropped[place][0] if place in self.dropped else self.totals.n

    def without(self, stopped: dict[int, dict[str, Any]]) -> Self:
        """Given the last interval of each stream that has `stopped`."""
        rows = [row for row, place in enumerate(self.running) if place not in stopped]
        return replace(
            self,
            totals=self.totals.with_names([self.running[row] for row in rows]),
            squares=self.squares[np.ix_(rows, rows)],
            extremes=self.extremes[np.ix_(rows, rows)],
            dropped=self.dropped | {place: (self.totals.n, x) for place, x in stopped.items()},
        )
