"""The distribution of each batch of one long series, in memory that grows only as √n."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.storage.records import Record
from mcstats.summaries.batches import MOST_BATCHES
from mcstats.summaries.counts import Counts
from mcstats.summaries.windows import Window

# A batch of m values is thinned to this many times √m, but to no fewer than `_LEAST_KEPT`. Each
# thinning adds to the variance of a share at most 1.7 / 8², or 2.6%, of that of independent draws.
_KEPT_PER_ROOT = 8
_LEAST_KEPT = 256
_MOST_POOLED_KEPT = 2


@dataclass(frozen=True, eq=False)
class Sketch(Record):
    """A row of sorted `values` for each full batch of `size`. Each column stands for `weights`.

    A large batch is cut by rank into strata, which are narrowest in the tails, and one value is
    drawn from each. So a batch's mean of any function is unbiased, and the noise of the thinning
    shows in the spread between batches, from which intervals are made. Batches double in size as
    the series grows. Like `Batches`, it takes its blocks raw and in order.
    """

    kind = "sketch"

    size: int
    values: Floats
    weights: NDArray[np.int64]
    #: The values of the unfinished batch. Up to 10**10 draws, they are fewer than those above.
    pending: tuple[Floats, ...]

    @classmethod
    def empty(cls, size: int = 1) -> Self:
        return cls(size, np.empty((0, size)), np.ones(size, np.int64), ())

    @property
    def full(self) -> int:
        return len(self.values)

    def add(self, values: NDArray[Any], size: int = 1) -> Self:
        """The batches are then at least of this `size`, which must be all but due."""
        grown = replace(self, pending=(*self.pending, values.astype(float)))
        while sum(map(len, grown.pending)) >= grown.size:
            grown = grown._doubled() if len(grown.values) == MOST_BATCHES else grown._filled()
        return grown._doubled() if grown.size < size and grown.full == MOST_BATCHES else grown

    def window(self, first: int = 0) -> Window:
        """The distribution of everything from this batch on."""
        if first not in self._pooled:
            if len(self._pooled) >= _MOST_POOLED_KEPT:
                self._pooled.popitem()
            values = np.concatenate([self.values[first:].ravel(), *self.pending])
            if len(self.weights) == self.size:
                counts = Counts.of(values)
            else:
                weights = np.ones(len(values), np.int64)
                weights[: self.values[first:].size] = np.tile(
                    self.weights, len(self.values[first:])
                )
                counts = Counts.weighted(values, weights)
            self._pooled[first] = Window.over(counts)
        return self._pooled[first]

    def means(self, excess: Callable[[Floats], Floats], first: int = 0) -> tuple[Floats, float]:
        """The mean excess of each full batch from this one on, and of all that follows it."""
        sums = np.einsum("bk,k->b", excess(self.values[first:]), self.weights.astype(float))
        rest = np.concatenate([np.empty(0), *self.pending])
        mean = (sums.sum() + excess(rest).sum()) / (len(sums) * self.size + len(rest))
        return sums / self.size, float(mean)

    @cached_property
    def _pooled(self) -> dict[int, Window]:
        return {}

    def _filled(self) -> Self:
        """With as many of the pending values in batches as there is room for."""
        pending = np.concatenate(self.pending)
        taken = self.size * min(len(pending) // self.size, MOST_BATCHES - len(self.values))
        rows = np.sort(pending[:taken].reshape(-1, self.size))
        if len(self.weights) < self.size:
            ranks = ranks_drawn(self.weights, len(rows), len(self.values))
            rows = np.take_along_axis(rows, ranks, axis=1)
        values = np.concatenate([self.values, rows])
        return replace(self, values=values, pending=(pending[taken:].copy(),))

    def _doubled(self) -> Self:
        size, rows = 2 * self.size, self.values.reshape(MOST_BATCHES // 2, -1)
        weights = strata(size)
        if len(weights) == size:
            return replace(self, size=size, values=np.sort(rows), weights=weights)
        order = rows.argsort(kind="stable")
        # With the rows laid end to end, one search finds each rank in its own row.
        reached = np.tile(self.weights, 2)[order].cumsum()
        ranks = ranks_drawn(weights, len(rows), 0) + size * np.arange(len(rows))[:, None]
        values = np.take_along_axis(rows, order, axis=1).ravel()[
            reached.searchsorted(ranks, "right")
        ]
        return replace(self, size=size, values=values, weights=weights)


def strata(size: int) -> NDArray[np.int64]:
    """Their widths, which go as the standard deviation of a rank, √(p (1 - p))."""
    if size <= _LEAST_KEPT:
        return np.ones(size, np.int64)
    count = max(_LEAST_KEPT, _KEPT_PER_ROOT * math.isqrt(size))
    edges = np.round(size * np.sin(np.linspace(0, math.pi / 2, count + 1)) ** 2)
    return np.diff(np.unique(edges.astype(np.int64)))


def ranks_drawn(widths: NDArray[np.int64], rows: int, first: int) -> NDArray[np.int64]:
    """A rank from each stratum, for so many batches from the `first`. It depends on no draw."""
    bits = np.random.PCG64(int(widths.sum())).advance(first * len(widths))
    within = bits.random_raw((rows, len(widths))) % widths.astype(np.uint64)
    return np.asarray(widths.cumsum() - widths + within.astype(np.int64))
