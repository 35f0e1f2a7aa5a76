"""The means of Sobol points, replicate by replicate."""

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from mcstats.storage.records import Record


@dataclass(frozen=True, eq=False)
class ReplicateMeans(Record):
    """Each column's mean in each replicate, over `n` points in all."""

    kind = "replicate-means"

    n: int
    means: dict[Any, NDArray[Any]]

    def merge(self, other: Self) -> Self:
        n = self.n + other.n
        means = {k: x + (other.means[k] - x) * (other.n / n) for k, x in self.means.items()}
        return type(self)(n, means)
