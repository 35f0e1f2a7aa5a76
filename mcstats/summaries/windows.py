"""The draws near one quantile, in memory that grows only as √n."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.storage.records import Record
from mcstats.summaries.counts import Counts

# The window reaches this many standard deviations of the quantile's rank either way: seven for
# the widest interval, and seven for the true quantile's distance from the estimate.
_REACH = 14
# Far out in a tail, ranks are Poisson and stray further than their standard deviation suggests.
_SPARE_RANKS = 100


@dataclass(frozen=True, eq=False)
class Window(Record):
    """Of `n` draws, `below` fell under `low`. Those from `low` to `high` are all kept.

    It takes its blocks raw and in order, since what to keep depends on the draws before.
    """

    kind = "window"

    level: float
    n: int
    below: int
    low: float
    high: float
    inside: Counts
    #: Kept draws that are not yet sorted into `inside`: doing so for every block would be slow.
    pending: tuple[NDArray[np.float64], ...]

    @classmethod
    def around(cls, level: float) -> Self:
        return cls(level, 0, 0, -math.inf, math.inf, Counts(np.empty(0), np.empty(0, int)), ())

    def add(self, values: NDArray[Any]) -> Self:
        under = values < self.low
        kept = values[(values <= self.high) & ~under].astype(float)
        grown = replace(
            self,
            n=self.n + len(values),
            below=self.below + int(np.count_nonzero(under)),
            pending=(*self.pending, kept) if len(kept) else self.pending,
        )
        is_due = 4 * sum(map(len, grown.pending)) > len(self.inside.values)
        return grown.narrowed() if is_due or len(grown.pending) > 64 else grown

    def narrowed(self) -> Self:
        """With nothing pending, and nothing kept that cannot matter again."""
        if not self.pending:
            return self
        inside = self.inside.merge(Counts.of(np.concatenate(self.pending)))
        reached = self.below + np.cumsum(inside.counts)
        reach = _REACH * math.sqrt(self.n * self.level * (1 - self.level)) + _SPARE_RANKS
        wanted = self.n * self.level + np.array([-reach, reach])
        first, last = reached.searchsorted(wanted).clip(0, len(reached) - 1).tolist()
        return replace(
            self,
            below=int(reached[first] - inside.counts[first]),
            low=float(inside.values[first]) if first else self.low,
            high=float(inside.values[last]) if last < len(reached) - 1 else self.high,
            inside=Counts(*(x[first : last + 1].copy() for x in (inside.values, inside.counts))),
            pending=(),
        )

    def ranked(self, rank: int) -> float:
        """The draw of this rank, from 1; infinite beyond those kept. Call it once `narrowed`."""
        if rank <= self.below:
            return -math.inf
        if rank > self.below + self.inside.n:
            return math.inf
        return float(self.inside.ranked(rank - self.below - 1))
