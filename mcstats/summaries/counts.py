"""How often each value occurred."""

import math
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.immutable import immutable
from mcstats.samplers.columns import Labels
from mcstats.storage.records import Record


@immutable
class Counts(Record):
    """Distinct `values`, ascending, with their `counts`."""

    kind = "counts"

    values: NDArray[Any]
    counts: NDArray[Any]

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        if values.dtype.kind == "b":
            ones = np.count_nonzero(values)
            return cls._from_bins(np.array([len(values) - ones, ones]), 0)
        if values.dtype.kind in "iu":
            values = values.astype(np.int64, copy=False)
            low, high = int(values.min()), int(values.max())
            most_bins = 4 * len(values) + 1024
            if low >= 0 and high < most_bins:
                return cls._from_bins(np.bincount(values), 0)
            if high - low < most_bins:
                return cls._from_bins(np.bincount(values - low), low)
        return cls(*np.unique(values, return_counts=True))

    @classmethod
    def weighted(cls, values: NDArray[Any], counts: NDArray[Any]) -> Self:
        """From values in any order, which may repeat, each with a count."""
        order = values.argsort()
        values = values[order]
        firsts = np.flatnonzero(np.diff(values, prepend=math.nan) != 0)
        return cls(values[firsts], np.add.reduceat(counts[order], firsts))

    @classmethod
    def _from_bins(cls, bins: NDArray[np.int64], first: int) -> Self:
        seen = bins.nonzero()[0]
        return cls(seen + first, bins[seen])

    def merge(self, other: Self) -> Self:
        places = self.values.searchsorted(other.values)
        if len(self.values) and (self.values.take(places, mode="clip") == other.values).all():
            values, counts = self.values, self.counts.copy()
        else:
            # A stable sort merges two sorted runs in one pass, where np.unique would hash them.
            values = np.sort(np.concatenate([self.values, other.values]), kind="stable")
            values = values[np.append(True, values[1:] != values[:-1])]
            counts = np.zeros(len(values), np.int64)
            counts[values.searchsorted(self.values)] = self.counts
            places = values.searchsorted(other.values)
        counts[places] += other.counts
        return type(self)(values, counts)

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    def ranked(self, ranks: Any) -> Any:
        """The values at these places in the sorted draws, counting from 0."""
        return self.values[np.cumsum(self.counts).searchsorted(ranks, side="right")]


@immutable
class LabelCounts(Record):
    """How often each label occurred, by its text."""

    kind = "label-counts"

    counts: dict[str, int]

    @classmethod
    def of(cls, labels: Labels, output: Hashable) -> Self:
        if len(labels.names) <= 8:  # comparing bytes is far quicker than widening them
            tally = [int(np.count_nonzero(labels.codes == i)) for i in range(len(labels.names))]
        else:
            tally = np.bincount(
                labels.codes[labels.codes >= 0], minlength=len(labels.names)
            ).tolist()
        return cls(dict(zip(labels.texts(output), tally, strict=True)))

    def merge(self, other: Self) -> Self:
        names = self.counts | other.counts
        return type(self)({x: self.counts.get(x, 0) + other.counts.get(x, 0) for x in names})
