"""A `Sketch` for draws that hold any number of values each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.samplers.columns import Ragged, as_ragged
from mcstats.storage.records import Record
from mcstats.summaries.batches import MOST_BATCHES
from mcstats.summaries.counts import Counts
from mcstats.summaries.sketches import ranks_drawn, strata
from mcstats.summaries.windows import Window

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
    #: If the values came with weights of their own, the sum of those that each stands for.
    masses: Floats | None = None

    @classmethod
    def empty(cls, size: int = 1, n: int = 0) -> Self:
        """After `n` draws that held nothing."""
        return cls(size, n, np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64))

    @property
    def full(self) -> int:
        return self.n // self.size

    def add(self, block: Ragged | NDArray[Any], size: int = 1) -> Self:
        block = as_ragged(block)
        values, owners = block.values, block.owners
        n, size = self.n + len(block), max(size, self.size)
        while n // size > MOST_BATCHES:
            size *= 2
        masses = None
        if self.masses is not None or block.weights is not None:
            masses = np.concatenate([self._masses, block.all_weights])
        grown = type(self)(
            size,
            n,
            np.concatenate([self.values, values]),
            np.concatenate([self.weights, np.ones(len(values), np.int64)]),
            np.concatenate([self.batches // (size // self.size), (self.n + owners) // size]),
            masses,
        )
        return grown._thinned() if len(grown.values) > MOST_UNTHINNED else grown

    def window(self, first: int = 0) -> Window:
        """The distribution of everything from this batch on."""
        if first not in self._pooled:
            kept = slice(self.batches.searchsorted(first), None)
            values, weights = self.values[kept], self.weights[kept]
            if self.masses is not None:
                self._pooled[first] = Window.weighted(values, self.masses[kept], weights.sum())
            elif weights.sum() == len(weights):
                self._pooled[first] = Window.over(Counts.of(values))
            else:
                self._pooled[first] = Window.over(Counts.weighted(values, weights))
        return self._pooled[first]

    def means(self, excess: Callable[[Floats], Floats], first: int = 0) -> tuple[Floats, float]:
        """For each full batch from this one on, a number that errs as the mean excess does; and it.

        That mean is a ratio of totals, so these are its linearised values.
        """
        sums, counts = (
            np.bincount(self.batches, x, self.full + 1)[first:]
            for x in (excess(self.values) * self._masses, self._masses)
        )
        mean = float(sums.sum() / (counts.sum() or 1))
        per_batch = (counts.sum() or 1) / (self.n / self.size - first)
        return mean + (sums - mean * counts)[:-1] / per_batch, mean

    @property
    def _masses(self) -> NDArray[Any]:
        return self.weights if self.masses is None else self.masses

    @cached_property
    def _pooled(self) -> dict[int, Window]:
        return {}

    def _thinned(self) -> Self:
        edges = self.batches.searchsorted(np.arange(self.full + 1)).tolist()
        weights, masses = self.weights.copy(), self._masses.astype(float)
        for batch, (start, end) in enumerate(pairwise(edges)):
            own = slice(start, end)
            if end - start > len(widths := strata(int(self.weights[own].sum()))):
                order = self.values[own].argsort(kind="stable")
                reached = self.weights[own][order].cumsum()
                if self.masses is None:
                    drawn = reached.searchsorted(ranks_drawn(widths, 1, batch)[0], "right")
                else:
                    drawn, widths, sums = _drawn_by_mass(masses[own][order], reached, widths, batch)
                    masses[own] = np.bincount(order[drawn], sums, end - start)
                weights[own] = np.bincount(order[drawn], widths, end - start)
        kept = weights > 0
        return replace(
            self,
            values=self.values[kept],
            weights=weights[kept],
            batches=self.batches[kept],
            masses=None if self.masses is None else masses[kept],
        )


def _drawn_by_mass(
    masses: Floats, reached: NDArray[np.int64], widths: NDArray[np.int64], batch: int
) -> tuple[NDArray[Any], NDArray[np.int64], Floats]:
    """One value of each stratum, with a chance that goes by its mass; and their widths and masses.

    The strata are still cut by rank, so a tail that the sampling favoured keeps its detail.
    """
    firsts = np.flatnonzero(np.diff(widths.cumsum().searchsorted(reached), prepend=-1))
    lasts = np.append(firsts[1:], len(masses)) - 1
    sums, up_to = np.add.reduceat(masses, firsts), masses.cumsum()
    shares = np.random.default_rng([batch, reached[-1]]).random(len(firsts))
    drawn = up_to.searchsorted(up_to[lasts] - shares * sums).clip(firsts, lasts)
    return drawn, np.diff(reached[lasts], prepend=0), sums
