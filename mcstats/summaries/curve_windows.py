"""The draws near a quantile at every point of a curve, in memory that grows only as √n."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.storage.records import Record

Ranks = NDArray[np.int64]

# A band that reaches 6 standard deviations of the quantile's rank later stays within 9 of them
# now, unless the estimate moves by over 6.7.
_REACH = 9
# Far out in a tail, ranks are Poisson and stray further than their standard deviation suggests.
_SPARE_RANKS = 50


@dataclass(frozen=True, eq=False)
class CurveWindow(Record):
    """As a `Window`, with a row for each point. NaN is a gap.

    Draws that equal an end are only counted, as many paths may stay at one value, such as 0.
    """

    kind = "curve-window"

    level: float
    n: Ranks
    #: The `low` and the `high` end.
    ends: Floats
    #: How many draws are under the low end, at most that, under the high end, and at most that.
    reached: Ranks
    #: The draws strictly between the ends, filled out with infinity. Only the first is sorted.
    inside: tuple[Floats, ...]

    @classmethod
    def around(cls, level: float, points: int) -> Self:
        ends = np.full((2, points), [[-np.inf], [np.inf]])
        none = np.zeros((4, points), np.int64)
        return cls(level, none[0], ends, none, (np.full((points, 1), np.inf),))

    def add(self, rows: Floats) -> Self:
        """Each of the `rows` holds one point's new draws, in order of size and with gaps last."""
        low, high = self.ends[:, :, None]
        each = rows < low, rows <= low, rows < high, rows <= high, rows <= np.inf
        *reached, n = (np.count_nonzero(x, axis=1) for x in each)
        grown = replace(
            self,
            n=self.n + n,
            reached=self.reached + reached,
            inside=(*self.inside, _between(rows, reached[1], reached[2])),
        )
        settled, *pending = (x.shape[1] for x in grown.inside)
        return grown.narrowed if 4 * sum(pending) > settled or len(pending) > 64 else grown

    @cached_property
    def narrowed(self) -> Self:
        """With everything sorted, and nothing kept that cannot matter again."""
        return self._narrowed() if len(self.inside) > 1 else replace(self)

    def ranked(self, ranks: NDArray[Any]) -> Floats:
        """Each point's draw of this rank, from 1; infinite beyond those kept. Once `narrowed`."""
        [inside], (low, high) = self.inside, self.ends
        under, at_low, under_high, at_high = self.reached
        kept = _between(inside, ranks - at_low - 1, ranks - at_low)[:, 0]
        cases = [ranks <= under, ranks <= at_low, ranks <= under_high, ranks <= at_high]
        return np.select(cases, [-np.inf, low, kept, high], np.inf)

    def _narrowed(self) -> Self:
        inside = np.concatenate(self.inside, axis=1)
        inside.sort(axis=1)
        whole, (_, at_low, under_high, _) = replace(self, inside=(inside,)), self.reached
        reach = _REACH * np.sqrt(self.n * self.level * (1 - self.level)) + _SPARE_RANKS
        ends, reached, cuts = self.ends.copy(), self.reached.copy(), []
        for side, sign in enumerate((-1, 1)):
            ranks = np.rint(self.n * self.level + sign * reach).astype(np.int64)
            # An end only ever moves inwards, and so onto a draw that is kept.
            moves = (at_low < ranks) & (ranks <= under_high)
            ends[side, moves] = whole.ranked(ranks)[moves]
            for place, compare in enumerate((np.less, np.less_equal), 2 * side):
                count = np.count_nonzero(compare(inside, ends[side, :, None]), axis=1)
                reached[place, moves] = (at_low + count)[moves]
            cuts.append(reached[1 + side] - at_low)
        return replace(self, ends=ends, reached=reached, inside=(_between(inside, *cuts),))


def _between(rows: Floats, starts: NDArray[Any], stops: NDArray[Any]) -> Floats:
    """A slice of each row, filled out with infinity."""
    places = starts[:, None] + np.arange(max((stops - starts).max(), 1))
    found: Floats = rows.take(places + rows.shape[1] * np.arange(len(rows))[:, None], mode="clip")
    found[places >= stops[:, None]] = np.inf
    return found
