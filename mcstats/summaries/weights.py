"""What is kept of an output's weights, to tell whether a few draws decide its statistics."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mcstats.samplers.columns import Ragged
from mcstats.storage.records import Record
from mcstats.summaries.column import Column

# Enough to find their median, from which a tail is measured.
_FIRST_KEPT = 4096


@dataclass(frozen=True, eq=False)
class Weights(Record):
    """Of each draw, the `sums` of its weights, and of their `products` with its values."""

    kind = "weights"

    sums: Column
    products: Column

    @classmethod
    def of(cls, column: Ragged) -> Self:
        sums = replace(column, values=np.ones(len(column.values))).totals()
        return cls(*(Column.of(x, _FIRST_KEPT) for x in (sums, column.totals())))

    def merge(self, other: Self) -> Self:
        return type(self)(self.sums.merge(other.sums), self.products.merge(other.products))

    @property
    def effective_n(self) -> float:
        """Kish's: the squared sum of the weights over the sum of their squares."""
        moments, n = self.sums.moments, self.sums.moments.n
        if n < 2 or not moments.mean:
            return n
        return n / (1 + (moments.std / moments.mean) ** 2 * (n - 1) / n)
