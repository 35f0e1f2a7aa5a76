"""A `Sketch` for draws that hold any number of values each."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.samplers.columns import Ragged
from mcstats.storage.records import Record
from mcstats.summaries.batches import MOST_BATCHES
from mcstats.summaries.counts import Counts
from mcstats.summaries.sketches import ranks_drawn, strata
from mcstats.summaries.windows import Excess, Window

#: Up to this many values are all kept, so their quantiles are exact.
MOST_UNTHINNED = 2**19


@dataclass(frozen=True, eq=False)
class RaggedSketch(Record):
    """The values of `n` draws, in order of their `batches`, each of which is `size` draws.

    Batches double in size, and are thinned, as those of a `Sketch` are.
    """

    kind = "ragged-sketch"

    size: int
    n: int
    values: Floats
    weights: NDArray[np.int64]
    batches: NDArray[np.int64]

    @classmethod
    def empty(cls, size: int = 1, n: int = 0) -> Self:
        """After `n` draws that held nothing."""
        return cls(size, n, np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64))

    @property
    def full(self) -> int:
        return self.n // self.size

    def add(self, block: Ragged | NDArray[Any], size: int = 1) -> Self:
        if not isinstance(block, Ragged):
            block = Ragged.where(np.ones(len(block), bool), block)
        values, owners = block.values, block.owners
        n, size = self.n + len(block), max(size, self.size)
        while n // size > MOST_BATCHES:
            size *= 2
        grown = type(self)(
            size,
            n,
            np.concatenate([self.values, values]),
            np.concatenate([self.weights, np.ones(len(values), np.int64)]),
            np.concatenate([self.batches // (size // self.size), (self.n + owners) // size]),
        )
        return grown._thinned() if len(grown.values) > MOST_UNTHINNED else grown

    def window(self, first: int = 0) -> Window:
        """The distribution of everything from this batch on."""
        if first not in self._pooled:
            kept = slice(self.batches.searchsorted(first), None)
            values, weights = self.values[kept], self.weights[kept]
            is_whole = weights.sum() == len(weights)
            counts = Counts.of(values) if is_whole else Counts.weighted(values, weights)
            self._pooled[first] = Window.over(counts)
        return self._pooled[first]

    def means(self, excess: Excess, first: int = 0) -> tuple[Floats, float]:
        """For each full batch from this one on, a number that errs as the mean excess does; and it.

        That mean is a ratio of totals, so these are its linearised values.
        """
        sums, counts = (
            np.bincount(self.batches, x, self.full + 1)[first:]
            for x in (excess(self.values) * self.weights, self.weights)
        )
        mean = float(sums.sum() / max(counts.sum(), 1))
        per_batch = max(counts.sum(), 1) / (self.n / self.size - first)
        return mean + (sums - mean * counts)[:-1] / per_batch, mean

    @cached_property
    def _pooled(self) -> dict[int, Window]:
        return {}

    def _thinned(self) -> Self:
        edges = self.batches.searchsorted(np.arange(self.full + 1)).tolist()
        weights = self.weights.copy()
        for batch, (start, end) in enumerate(pairwise(edges)):
            own = slice(start, end)
            if end - start > len(widths := strata(int(self.weights[own].sum()))):
                order = self.values[own].argsort(kind="stable")
                reached = self.weights[own][order].cumsum()
                drawn = order[reached.searchsorted(ranks_drawn(widths, 1, batch)[0], "right")]
                weights[own] = np.bincount(drawn, widths, end - start)
        kept = weights > 0
        return replace(
            self, values=self.values[kept], weights=weights[kept], batches=self.batches[kept]
        )
