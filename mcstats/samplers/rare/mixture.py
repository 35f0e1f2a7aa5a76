"""Mixtures of normal distributions, to draw from in place of the standard normal.

No variance is under 1, since a narrower normal would give a few of its draws huge weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from mcstats.runtime.arrays import Floats

_MOST_CLUSTERS, _EM_STEPS, _NEW_SHARE = 24, 4, 0.1


@dataclass(frozen=True)
class Normal:
    """It has these `variances` along a few orthonormal `axes`, and `rest` in every other direction.

    A full covariance would be too noisy with many inputs.
    """

    centre: Floats
    rest: float
    axes: Floats
    variances: Floats

    @classmethod
    def spherical(cls, centre: Floats, variance: float = 1.0) -> Self:
        return cls(centre, max(variance, 1.0), np.empty((0, len(centre))), np.empty(0))

    @classmethod
    def fitted(cls, points: Floats, weights: Floats, *, with_axes: bool = True) -> Self:
        """By probabilistic principal components, to points whose weights sum to 1."""
        dim, size = points.shape[1], effective_size(weights)
        centre = weights @ points
        deviations = (points - centre) * np.sqrt(weights)[:, None]
        total = float(np.sum(deviations**2))
        if not with_axes or size < dim:
            return cls.spherical(centre, total / dim)
        variances, axes = np.linalg.eigh(deviations.T @ deviations)
        # Noise alone gives eigenvalues up to the edge of the Marchenko–Pastur law.
        stands_out = variances > max(total / dim, 1) * (1 + math.sqrt(dim / size)) ** 2
        rest = max(float(variances[~stands_out].mean()), 1.0)
        return cls(centre, rest, axes.T[stands_out], variances[stands_out])

    def part_way(self, share: float) -> Self:
        """The one that lies this share of the way here from the standard normal."""
        return replace(
            self,
            centre=share * self.centre,
            rest=1 + share * (self.rest - 1),
            variances=1 + share * (self.variances - 1),
        )


class _Stacked(NamedTuple):
    """Several normals as arrays, with a row for each.

    Products are by `einsum`, and not by BLAS, whose last digits may depend on its threads.
    """

    centres: Floats
    rests: Floats
    #: Every normal's axes, with their variances, and the row of the normal that each belongs to.
    axes: Floats
    variances: Floats
    owners: NDArray[np.intp]

    @classmethod
    def of(cls, normals: Sequence[Normal]) -> Self:
        return cls(
            np.array([x.centre for x in normals]),
            np.array([x.rest for x in normals]),
            np.concatenate([x.axes for x in normals]),
            np.concatenate([x.variances for x in normals]),
            np.repeat(np.arange(len(normals)), [len(x.axes) for x in normals]),
        )

    def from_standard(self, scores: Floats, picked: NDArray[np.intp]) -> Floats:
        """Each row of `scores` as a draw from the normal that was `picked` for it."""
        points = self.centres[picked] + np.sqrt(self.rests)[picked, None] * scores
        stretches = np.sqrt(self.variances) - np.sqrt(self.rests[self.owners])
        along = np.einsum("nd,ad->na", scores, self.axes)
        along *= np.where(picked[:, None] == self.owners, stretches, 0)
        return np.asarray(points + np.einsum("na,ad->nd", along, self.axes))

    def log_densities(self, points: Floats) -> Floats:
        """A row for each normal, less the constant that all of this dimension share."""
        centres, rests, axes, variances, owners = self
        squares = np.einsum("kd,nd->kn", -2 * centres, points)
        squares += np.einsum("nd,nd->n", points, points)
        squares += np.einsum("kd,kd->k", centres, centres)[:, None]
        squares /= rests[:, None]
        along = np.einsum("ad,nd->an", axes, points)
        along -= np.einsum("ad,ad->a", axes, centres[owners])[:, None]
        along *= along * (1 / variances - 1 / rests[owners])[:, None]
        for owner, own in zip(owners, along, strict=True):
            squares[owner] += own
        log_determinants = centres.shape[1] * np.log(rests)
        log_determinants += np.bincount(owners, np.log(variances / rests[owners]), len(rests))
        return np.asarray(-(squares + log_determinants[:, None]) / 2)


@dataclass(frozen=True)
class Mixture:
    normals: Sequence[Normal]
    shares: Floats

    @classmethod
    def of(cls, *parts: tuple[float, "Mixture | Normal"]) -> Self:
        """These, each with its share of the whole."""
        each = [(share, cls([x], np.ones(1)) if isinstance(x, Normal) else x) for share, x in parts]
        normals = [normal for _, x in each for normal in x.normals]
        return cls(normals, np.concatenate([share * x.shares for share, x in each]))

    def part_way(self, share: float) -> Self:
        return replace(self, normals=[x.part_way(share) for x in self.normals])

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        picked = rng.choice(len(self.normals), size, p=self.shares)
        scores = rng.standard_normal((size, len(self.normals[0].centre)))
        return self._stacked.from_standard(scores, picked)

    def log_terms(self, points: Floats) -> Floats:
        """A row for each normal: the log of its share times its density."""
        return np.asarray(self._stacked.log_densities(points) + np.log(self.shares)[:, None])

    def log_weights(self, points: Floats) -> Floats:
        """The log of the standard normal density over this one."""
        return np.asarray(
            -np.sum(points**2, axis=1) / 2 - logsumexp(self.log_terms(points), axis=0)
        )

    def responsibilities(self, points: Floats) -> Floats:
        """A row for each normal: the chance that each point came from it."""
        return np.asarray(softmax(self.log_terms(points), axis=0))

    @cached_property
    def _stacked(self) -> _Stacked:
        return _Stacked.of(self.normals)


def effective_size(weights: Floats) -> float:
    """Kish's: how many equal weights these are worth."""
    return float(weights.sum() ** 2 / np.sum(weights**2)) if weights.any() else 0.0


def clusters_of(points: Floats) -> Mixture:
    """Spherical normals for the clusters of these points.

    The point that would serve the others best becomes a new centre, for as long as that clearly
    improves the fit.
    """
    count, dim = points.shape
    whole = Normal.fitted(points, np.full(count, 1 / count), with_axes=False)
    mixture = Mixture.of((1, whole))
    fits = logsumexp(mixture.log_terms(points), axis=0)
    offers = math.log(_NEW_SHARE) - cdist(points, points, "sqeuclidean") / 2
    while len(mixture.normals) < _MOST_CLUSTERS:
        gains = np.maximum(offers - fits, 0).sum(axis=1)
        added = Normal.spherical(points[gains.argmax()])
        tried = _by_em(Mixture.of((1 - _NEW_SHARE, mixture), (_NEW_SHARE, added)), points)
        tried_fits = logsumexp(tried.log_terms(points), axis=0)
        # A centre that only sits on one ordinary point gains about dim / 2.
        if tried_fits.sum() - fits.sum() < dim + math.log(count):
            break
        mixture, fits = tried, tried_fits
    return mixture


def _by_em(mixture: Mixture, points: Floats) -> Mixture:
    for _ in range(_EM_STEPS):
        rows = [row for row in mixture.responsibilities(points) if row.sum() > 0.5]
        normals = [Normal.fitted(points, row / row.sum(), with_axes=False) for row in rows]
        counts = np.sum(rows, axis=1)
        mixture = Mixture(normals, counts / counts.sum())
    return mixture
