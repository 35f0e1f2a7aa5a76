"""Finding the regions where a model fails, and a mixture that draws from them all.

Only whether a point fails is used here, so the units of the output do not matter.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from mcstats.runtime.arrays import Floats
from mcstats.samplers.rare.event import UNDEFINED, Evaluator
from mcstats.samplers.rare.mixture import Mixture, Normal, clusters_of, effective_size

# In multiples of the pilot's size: the points of each probe, the walkers, and a round's draws.
_PROBED, _WALKERS, _ROUND = 2, 0.4, 2
_RANDOM_STEPS, _MIDPOINT_STEPS = 6, 5
_ACCEPTED = 0.4
_LEAST_ROUNDS, _MOST_ROUNDS = 2, 5
# The rounds end once one's draws are worth this share of as many equal weights.
_EFFICIENT = 0.03
# With less support, the centres are so far off that no estimate of the variance can be believed.
_LEAST_SUPPORT = 0.5
# A failure matters if it is within this many times the event's reliability index of the origin.
_NEAR = 1.5
# The least cosine of the angle between two failures that are alike, and from one to its centre.
# The second is above that of a centre which lies between two ways at right angles.
_ALIKE, _SERVED = 0.5, 0.8
# This much of the regions' draws is shared equally, so that none is starved.
_SHARED_EQUALLY = 0.4
# Weights, in multiples of the probability. Those of a region that is well served are about 25.
_HEAVY, _CAPS = 300, (60, 500)
# The shares of the run's draws. That on the way out is for each of two distances.
_ON_REGIONS, _ON_WIDE, _ON_STANDARD, _ON_THE_WAY = 0.68, 0.15, 0.05, 0.06


def probed(
    evaluator: Evaluator, rng: np.random.Generator, size: int, chance: float
) -> tuple[Floats, float]:
    """Draws from two wide normals, for an event of roughly this `chance`.

    Returns some of their failures, once `walked`; and roughly the chance of an undefined output.
    """
    event, near = evaluator.event, _wide(evaluator.event.dim, chance)
    # With many inputs, the first is too narrow to reach a failure that rests on few of them.
    far = Normal.spherical(near.centre, max(1.3**2 * near.rest, (ndtri(chance) / 2) ** 2))
    mixture = Mixture.of((0.5, near), (0.5, far))
    points = mixture.draw(rng, 2 * _PROBED * size)
    heights = evaluator.heights(points)
    undefined = np.exp(mixture.log_weights(points[heights == UNDEFINED])).sum() / len(points)
    failures = points[heights > event.height][: math.ceil(_WALKERS * size)]
    return walked(evaluator, rng, failures), float(undefined)


@dataclass(frozen=True)
class Regions:
    """Where the model fails."""

    #: A normal for each region, with its share of the probability.
    mixture: Mixture
    #: Roughly, the event's probability.
    chance: float
    #: What the last round's weighted draws were worth in equal ones, as a share of their number.
    efficiency: float = 0.0
    #: What those of all the rounds were worth, for each input.
    support: float = 0.0

    @classmethod
    def run(
        cls,
        evaluator: Evaluator,
        rng: np.random.Generator,
        size: int,
        failures: Floats,
        chance: float,
    ) -> Self:
        """The cross-entropy method, starting from the clusters of some `failures`."""
        regions, count = cls(_starting_regions(failures, chance), chance), _ROUND * size
        proposals: list[Mixture] = []
        failures = failures[:0]
        while len(proposals) < _MOST_ROUNDS:
            proposals.append(proposal := regions._evened())
            points = proposal.draw(rng, count)
            points = points[evaluator.fails(points)]
            if not len(failures := np.concatenate([failures, points])):
                continue
            efficiency = effective_size(np.exp(proposal.log_weights(points))) / count
            # Every round's draws count, as if all came from the average of their mixtures.
            average = Mixture.of(*((1 / len(proposals), x) for x in proposals))
            weights = np.exp(average.log_weights(failures)) / (count * len(proposals))
            mixture = _refitted(regions.mixture, failures, weights)
            support = effective_size(weights) / evaluator.event.dim
            regions = cls(mixture, float(weights.sum()) or chance, efficiency, support)
            if len(proposals) >= _LEAST_ROUNDS and efficiency >= _EFFICIENT and support >= 1:
                break
        return regions

    def proposal(self) -> Mixture:
        """What the run draws from.

        The wide normal reaches regions that were not found. The normals on the way out serve the
        nearer thresholds of the curve.
        """
        evened, wide = self._evened(), _wide(len(self.mixture.normals[0].centre), self.chance)
        on_the_way = ((_ON_THE_WAY, evened.part_way(share)) for share in (1 / 3, 2 / 3))
        standard = Normal.spherical(wide.centre)
        return Mixture.of(
            (_ON_REGIONS, evened), (_ON_WIDE, wide), (_ON_STANDARD, standard), *on_the_way
        )

    def relative_variance(self, failures: Floats, chance: float) -> float:
        """That of one draw from the proposal, by the worse of two estimates.

        The mixture's own draws seldom show its largest weights. The levels' `failures` do, as they
        follow the true law in the part of the event that they reach, which has this `chance`.
        """
        if self.support < _LEAST_SUPPORT:
            return math.inf
        weights = np.exp(self.proposal().log_weights(failures))
        mean_square = chance * float(weights.sum()) / max(len(failures), 1)
        own = 1 / (_ON_REGIONS * self.efficiency) if self.efficiency else math.inf
        return max(own, mean_square / max(chance, self.chance) ** 2)

    def cap(self, failures: Floats, chance: float) -> float:
        """The greatest weight of the points that the proposal is to serve, beside splitting.

        It is high enough for the regions that the probe found, and leaves most of the levels'
        `failures` to splitting, which is the cheaper for those.
        """
        weights = np.exp(self.proposal().log_weights(failures))
        least, most = (x * max(chance, self.chance) for x in _CAPS)
        return float(np.clip(np.quantile(weights, 0.1), least, most)) if len(weights) else most

    def _evened(self) -> Mixture:
        normals, shares = self.mixture.normals, self.mixture.shares
        return Mixture(normals, (1 - _SHARED_EQUALLY) * shares + _SHARED_EQUALLY / len(shares))


def share_unseen(failures: Floats, chance: float) -> float:
    """Of the ways to fail, by Good and Turing's estimate: the share of failures like no other."""
    is_alone = np.count_nonzero(_cosines(failures, failures) > _ALIKE, axis=1) == 1
    return float(np.mean(is_alone & _are_near(failures, chance)))


def _starting_regions(failures: Floats, chance: float) -> Mixture:
    """Their clusters, and a normal on each one that matters and that none of those serves."""
    clusters = clusters_of(failures)
    centres = [x.centre for x in clusters.normals]
    is_heavy = clusters.log_weights(failures) > math.log(_HEAVY * chance)
    for point in failures[is_heavy & _are_near(failures, chance)]:
        if point.any() and _cosines(point[None], np.array(centres)).max() < _SERVED:
            centres.append(point)
    share = 1 / (len(failures) + 1)
    added = [(share, Normal.spherical(x)) for x in centres[len(clusters.normals) :]]
    return Mixture.of((1 - len(added) * share, clusters), *added)


def _are_near(points: Floats, chance: float) -> NDArray[np.bool_]:
    return np.asarray(np.linalg.norm(points, axis=1) < -_NEAR * ndtri(chance))


def _cosines(points: Floats, others: Floats) -> Floats:
    """A row for each point, and a column for each of the others."""
    lengths = np.outer(np.linalg.norm(points, axis=1), np.linalg.norm(others, axis=1))
    return np.asarray(points @ others.T / lengths.clip(1e-9))


def _wide(dim: int, chance: float) -> Normal:
    """The centred normal whose draws lie as far out as the failures of an event of this chance."""
    return Normal.spherical(np.zeros(dim), 1 + float(ndtri(min(chance, 0.5))) ** 2 / dim)


def walked(evaluator: Evaluator, rng: np.random.Generator, points: Floats) -> Floats:
    """Failures after some moves towards the origin, each of which is kept if it still fails."""
    if not len(points := points.copy()):
        return points

    def kept(tried: Floats) -> float:
        accepted = evaluator.fails(tried)
        points[accepted] = tried[accepted]
        return float(accepted.mean())

    step = 0.5
    for _ in range(_RANDOM_STEPS):
        step = tuned(step, kept(crank_nicolson(rng, points, step)))
    # With many inputs, those moves are slow to forget the ones that do not matter. But such
    # inputs average out between two failures, and are then small enough to be set to zero.
    kept(_largest_only(points, 0.8))
    for _ in range(_MIDPOINT_STEPS):
        kept((points + rng.permutation(points)) / 2)
    for share in (1, 0.8, 0.5, 0.25):
        kept(_largest_only(points, share))
    return points


def _largest_only(points: Floats, share: float) -> Floats:
    sizes = np.abs(points)
    return np.where(sizes >= share * sizes.max(axis=1, keepdims=True), points, 0.0)


def crank_nicolson(rng: np.random.Generator, points: Floats, step: float) -> Floats:
    """A preconditioned move. It keeps the normal law, so only a level can refuse it."""
    return math.sqrt(1 - step * step) * points + step * rng.standard_normal(points.shape)


def tuned(step: float, accepted: float) -> float:
    """The next step size, after this share of the moves was `accepted`."""
    return min(step * math.exp(accepted - _ACCEPTED), 1.0)


def _refitted(mixture: Mixture, failures: Floats, weights: Floats) -> Mixture:
    owners = mixture.responsibilities(failures)
    normals = [
        _moved_to(normal, failures[own > 0.1], (own * weights)[own > 0.1])
        for normal, own in zip(mixture.normals, owners, strict=True)
    ]
    masses = np.maximum(owners @ weights, np.finfo(float).tiny)
    return Mixture(normals, masses / masses.sum())


def _moved_to(normal: Normal, failures: Floats, weights: Floats) -> Normal:
    """Fitted to its own failures. One that has none stays as it is."""
    if not (count := np.count_nonzero(weights)):
        return normal
    # The largest weights are cut down, or a few points would decide the fit.
    weights = np.minimum(weights, np.sort(weights)[-math.ceil(math.sqrt(count))])
    fitted = Normal.fitted(failures, weights := weights / weights.sum())
    # It turns aside only by as much as stands out from noise, as in James and Stein's estimate.
    direction = normal.centre / max(float(np.linalg.norm(normal.centre)), 1e-9)
    aside = fitted.centre - (fitted.centre @ direction) * direction
    noise = fitted.rest * (len(aside) - 1) / effective_size(weights)
    taken_back = min(noise / max(float(aside @ aside), 1e-9), 1)
    return replace(fitted, centre=fitted.centre - taken_back * aside)
