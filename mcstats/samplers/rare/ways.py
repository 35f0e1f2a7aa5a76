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
_SLACK = 0.25


@dataclass(frozen=True)
class Ways:
    #: Each region's design point, its failure that is nearest the origin; the nearest first.
    points: Floats
    #: The way that each of those belongs to, numbered in order of appearance.
    labels: NDArray[np.intp]

    @classmethod
    def unknown(cls, dim: int) -> Self:
        return cls(np.empty((0, dim)), np.empty(0, np.intp))

    @classmethod
    def found(cls, evaluator: Evaluator, regions: Mixture, failures: Floats) -> Self:
        points = _design_points(evaluator, regions, failures)
        radii = np.linalg.norm(points, axis=1).clip(1e-9)
        points, radii = points[radii.argsort()], np.sort(radii)
        directions, leaders, labels = points / radii[:, None], [0], [0]
        for place in range(1, len(points)):
            between = directions[leaders] + directions[place]
            lengths = np.linalg.norm(between, axis=1, keepdims=True).clip(0.5)  # not if opposite
            is_joined = evaluator.fails(between / lengths * (radii[place] + _SLACK))
            if is_joined.any():
                labels.append(int(is_joined.argmax()))
            else:
                labels.append(len(leaders))
                leaders.append(place)
        return cls(points, np.array(labels))

    def __len__(self) -> int:
        return len(set(self.labels))

    def most_likely(self, way: int) -> Floats:
        return np.asarray(self.points[self.labels == way][0])

    def of(self, failures: Floats) -> NDArray[np.intp]:
        """Each one's way: that of the design point which it lies furthest beyond."""
        if len(self) < 2:
            return np.zeros(len(failures), np.intp)
        radii = np.linalg.norm(self.points, axis=1).clip(1e-9)
        beyond = np.einsum("nd,kd->nk", failures, self.points) / radii - radii
        return np.asarray(self.labels[beyond.argmax(axis=1)])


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
