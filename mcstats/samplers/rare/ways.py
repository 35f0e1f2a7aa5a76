"""The distinct ways in which a model fails, each with its most likely point."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.samplers.rare.event import Evaluator
from mcstats.samplers.rare.mixture import Mixture

_BISECTIONS = 10
# Two regions are one way if the model fails between them, no further out than this beyond them.
_SLACK = 0.1
# Where that cannot be tried, they are two if their centres are this far apart.
_APART = 3


@dataclass(frozen=True)
class Ways:
    #: The regions, from the nearest to the origin to the furthest; None if none was searched for.
    regions: Mixture | None
    #: Each region's design point: its failure that is nearest the origin.
    points: Floats
    #: The way that each region belongs to, numbered in order of appearance.
    labels: NDArray[np.intp]

    @classmethod
    def unknown(cls) -> Self:
        return cls(None, np.empty(0), np.empty(0, np.intp))

    @classmethod
    def found(cls, evaluator: Evaluator, regions: Mixture, failures: Floats) -> Self:
        points = np.array([x.centre for x in regions.normals])
        # With many inputs the origin is far from typical, and may fail. No line then leads out.
        has_lines = not evaluator.fails(np.zeros((1, points.shape[1]))).any()
        if has_lines:
            points = _design_points(evaluator, regions, failures)
        order = np.linalg.norm(points, axis=1).argsort()
        points, leaders, labels = points[order], [0], [0]
        for place in range(1, len(points)):
            if has_lines:
                is_joined = evaluator.fails(_between(points[leaders], points[place]))
            else:
                is_joined = np.linalg.norm(points[leaders] - points[place], axis=1) < _APART
            if is_joined.any():
                labels.append(int(is_joined.argmax()))
            else:
                labels.append(len(leaders))
                leaders.append(place)
        regions = Mixture([regions.normals[x] for x in order], regions.shares[order])
        return cls(regions, points, np.array(labels))

    def __len__(self) -> int:
        return len(set(self.labels))

    def most_likely(self, way: int) -> Floats:
        return np.asarray(self.points[self.labels == way][0])

    def of(self, failures: Floats) -> NDArray[np.intp]:
        """Each one's way: that of the region which most likely holds it."""
        if self.regions is None or len(self) == 1:
            return np.zeros(len(failures), np.intp)
        return np.asarray(self.labels[self.regions.log_terms(failures).argmax(axis=0)])


def _between(nearer: Floats, point: Floats) -> Floats:
    """In the direction half way to each of the `nearer` points, and just beyond `point`."""
    radius = np.linalg.norm(point)
    sums = nearer / np.linalg.norm(nearer, axis=1, keepdims=True) + point / radius
    lengths = np.linalg.norm(sums, axis=1, keepdims=True).clip(0.5)  # opposites have no such line
    return np.asarray(sums / lengths * (radius + _SLACK))


def _design_points(evaluator: Evaluator, regions: Mixture, failures: Floats) -> Floats:
    """Where the line out through each region's centre first fails.

    If that line misses, the one through the region's nearest known failure is taken.
    """
    ends = 1.25 * np.array([x.centre for x in regions.normals])
    is_elsewhere = regions.responsibilities(failures) < 0.5
    squares = np.sum(failures**2, axis=1)
    nearest = failures[np.argmin(squares + squares.max() * is_elsewhere, axis=1)]
    ends = np.where(evaluator.fails(ends)[:, None], ends, nearest)
    safe, failing = np.zeros((len(ends), 1)), np.ones((len(ends), 1))
    for _ in range(_BISECTIONS):
        middle = (safe + failing) / 2
        fails = evaluator.fails(middle * ends)[:, None]
        safe, failing = np.where(fails, safe, middle), np.where(fails, middle, failing)
    return np.asarray(failing * ends)
