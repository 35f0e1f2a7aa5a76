"""The means of Sobol points, replicate by replicate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.samplers.integrand import REPLICATES
from mcstats.storage.records import Record


@dataclass(frozen=True, eq=False)
class ReplicateMeans(Record):
    """Each column's mean in each replicate, over `n` points in all."""

    kind = "replicate-means"

    n: int
    means: dict[Any, NDArray[Any]]

    def of(self, key: Any) -> NDArray[Any]:
        """A category that no point has had is 0 in every replicate."""
        return self.means.get(key, np.zeros(REPLICATES))

    def merge(self, other: Self) -> Self:
        n = self.n + other.n
        pairs = ((key, self.of(key), other.of(key)) for key in self.means | other.means)
        return type(self)(n, {key: x + (y - x) * (other.n / n) for key, x, y in pairs})
