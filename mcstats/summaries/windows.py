"""The draws near a quantile, in memory that grows only as √n."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.storage.records import Record
from mcstats.summaries.counts import Counts
from mcstats.summaries.moments import Moments

# The window reaches this many standard deviations of the quantile's rank either way: seven for
# the widest interval, and seven for the true quantile's distance from the estimate.
_REACH = 14
# Far out in a tail, ranks are Poisson and stray further than their standard deviation suggests.
_SPARE_RANKS = 100
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


class Excess(NamedTuple):
    """How far each draw lies beyond a threshold, on its upper (1) or lower (-1) side; else 0."""

    threshold: float
    side: int
    sign_only: bool = False

    def __call__(self, values: NDArray[Any]) -> NDArray[np.float64]:
        beyond = (np.maximum if self.side > 0 else np.minimum)(values - self.threshold, 0.0)
        return np.asarray(np.sign(beyond) if self.sign_only else beyond)


@dataclass(frozen=True, eq=False)
class Window(Record):
    """Of `n` draws, `below` fell under `low`. Those from `low` to `high` are all kept.

    It takes its blocks raw and in order, since what to keep depends on the draws before.
    """

    kind = "window"

    level: float
    n: float
    below: int
    low: float
    high: float
    inside: Counts
    #: Kept draws that are not yet sorted into `inside`: doing so for every block would be slow.
    pending: tuple[NDArray[np.float64], ...]
    #: The side, 1 or -1, on which the draws beyond the window are summed in `tail`; or 0.
    side: int = 0
    tail: Moments | None = None
    #: The higher levels that it serves too, for as long as their draws overlap.
    others: tuple[float, ...] = ()
    #: If its counts are weights, and `n` is their sum: how many values they are of.
    rows: int = 0

    @classmethod
    def around(cls, level: float, side: int = 0, others: Sequence[float] = ()) -> Self:
        nothing = Counts(np.empty(0), np.empty(0, int))
        return cls(level, 0, 0, -math.inf, math.inf, nothing, (), side, None, tuple(others))

    @classmethod
    def over(cls, counts: Counts) -> Self:
        """A window that holds everything."""
        return cls(math.nan, counts.n, 0, -math.inf, math.inf, counts, ())

    @classmethod
    def weighted(cls, values: Floats, weights: NDArray[Any], rows: int) -> Self:
        inside = Counts.weighted(values, weights)
        total = float(np.append(0, inside.counts).cumsum()[-1])  # as `ranked` will round it
        return cls(math.nan, total, 0, -math.inf, math.inf, inside, (), rows=rows)

    @classmethod
    def pooled(cls, windows: Sequence[Self]) -> Self:
        """The ranks of several windows' draws together, over the range that all of them keep."""
        windows = [window.narrowed() for window in windows]
        low, high = max(x.low for x in windows), min(x.high for x in windows)
        values = np.concatenate([x.inside.values for x in windows])
        counts = np.concatenate([x.inside.counts for x in windows])
        if rows := sum(x.rows for x in windows):
            return cls.weighted(values, counts, rows)
        below = sum(x.below for x in windows) + int(counts[values < low].sum())
        kept = (low <= values) & (values <= high)
        inside = Counts.weighted(values[kept], counts[kept])
        return cls(windows[0].level, sum(x.n for x in windows), below, low, high, inside, ())

    @property
    def is_weighted(self) -> bool:
        return self.rows > 0

    def scaled_to(self, n: float) -> Self:
        return replace(
            self, n=n, inside=Counts(self.inside.values, self.inside.counts / self.n * n)
        )

    def add(self, values: NDArray[Any]) -> Self:
        if not len(values):
            return self
        under = values < self.low
        kept = values[(values <= self.high) & ~under].astype(float)
        tail = self.tail
        if self.side:
            tail = _joined(tail, values[values > self.high if self.side > 0 else under])
        grown = replace(
            self,
            tail=tail,
            n=self.n + len(values),
            below=self.below + int(np.count_nonzero(under)),
            pending=(*self.pending, kept) if len(kept) else self.pending,
        )
        is_due = 4 * sum(map(len, grown.pending)) > len(self.inside.values)
        return grown.narrowed() if is_due or len(grown.pending) > 64 else grown

    def narrowed(self) -> Self:
        """With nothing pending, and nothing kept that cannot matter again."""
        return self._narrowed if self.pending else self

    def parted(self) -> list[Self]:
        """A window for each stretch of its levels whose draws still overlap."""
        if self.pending or not self.others:
            return [self]
        lowest, highest = self._wanted_ranks()
        gaps = np.flatnonzero(lowest[1:] > highest[:-1]) + 1
        if not len(gaps):
            return [self]
        stretches = (x.tolist() for x in np.split(np.array([self.level, *self.others]), gaps))
        return [replace(self, level=x[0], others=tuple(x[1:]))._narrowed for x in stretches]

    def _wanted_ranks(self) -> tuple[Floats, Floats]:
        levels = np.array([self.level, *self.others])
        reach = _REACH * np.sqrt(self.n * levels * (1 - levels)) + _SPARE_RANKS
        return self.n * levels - reach, self.n * levels + reach

    @cached_property
    def _narrowed(self) -> Self:
        inside = self.inside
        if self.pending:
            inside = inside.merge(Counts.of(np.concatenate(self.pending)))
        reached = self.below + np.cumsum(inside.counts)
        lowest, highest = self._wanted_ranks()
        wanted = lowest.min(), highest.max()
        first, last = reached.searchsorted(wanted).clip(0, len(reached) - 1).tolist()
        shed = {1: slice(last + 1, None), -1: slice(first), 0: slice(0)}[self.side]
        return replace(
            self,
            tail=_joined(self.tail, inside.values[shed], inside.counts[shed]),
            below=int(reached[first] - inside.counts[first]),
            low=float(inside.values[first]) if first else self.low,
            high=float(inside.values[last]) if last < len(reached) - 1 else self.high,
            inside=Counts(*(x[first : last + 1].copy() for x in (inside.values, inside.counts))),
            pending=(),
        )

    def ranked(self, rank: float) -> float:
        """The draw of this rank, from 1; infinite beyond those kept. Call it once `narrowed`."""
        if rank <= self.below:
            return -math.inf
        if rank > self._reached[-1]:
            return math.inf
        return float(self.inside.values[self._reached.searchsorted(rank) - 1])

    def counts_beyond(self, value: float) -> tuple[float, float]:
        """How many draws are under a value within the window, and how many over it."""
        ends = [self.inside.values.searchsorted(value, side) for side in _SIDES]
        under, up_to = self._reached[ends].tolist()
        return under, self.n - up_to

    def distinct(self, low: float, high: float) -> float:
        """How many different values lie from `low` to `high`."""
        if math.isinf(high - low):
            return math.inf
        values = self.inside.values
        return float(values.searchsorted(high, "right") - values.searchsorted(low))

    def moments(self, excess: Excess) -> Moments:
        """Those of every draw's excess over a threshold within the window."""
        beyond = self.counts_beyond(excess.threshold)[excess.side > 0]
        if excess.sign_only:
            found = _joined(None, np.array([excess.side]), np.array([beyond]))
        else:
            tail = self.tail and self.tail.shifted(-excess.threshold)
            values = excess(self.inside.values)
            found = _joined(tail, values, self.inside.counts * (values != 0))
        found = _joined(found, np.zeros(1), np.array([self.n - beyond]))
        assert found is not None
        return found

    @cached_property
    def _reached(self) -> NDArray[np.int64]:
        """How many draws are under each kept value, and then up to the last."""
        return np.cumsum(np.append(self.below, self.inside.counts))


def windows_for(sides: Mapping[float, int]) -> list[Window]:
    """For these levels, each with the side on which its tail is summed, or 0."""
    found = [Window.around(level, side) for level, side in sides.items() if side]
    if plain := sorted(level for level, side in sides.items() if not side):
        found.append(Window.around(plain[0], others=plain[1:]))
    return found


def _joined(moments: Moments | None, values: NDArray[Any], counts: Any = None) -> Moments | None:
    if counts is not None:
        values, counts = values[counts > 0], counts[counts > 0]
    if not len(values):
        return moments
    more = Moments.of(values.astype(float), counts)
    return moments.merge(more) if moments else more
