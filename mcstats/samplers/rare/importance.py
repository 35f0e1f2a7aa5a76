"""Importance sampling: draws that often fail, weighted by how much less likely they are."""

import math

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.samplers.rare.event import UNDEFINED, Evaluator
from mcstats.samplers.rare.mixture import Mixture
from mcstats.samplers.rare.replicates import IMPORTANCE, Batch, Plan, Replicator


class Importance(Replicator):
    """A replicate averages a few independent draws, so that its many figures cost little.

    With a `cap`, it leaves out the points whose weights are over that.
    """

    method = IMPORTANCE

    def __init__(self, plan: Plan, proposal: Mixture, points: int, cap: float = math.inf) -> None:
        super().__init__(plan, points)
        self.proposal, self.cap = proposal, cap

    def leaves_out(self, scores: Floats) -> NDArray[np.bool_]:
        return self._weights(scores) > self.cap

    def fill(self, batch: Batch, evaluator: Evaluator, rng: np.random.Generator) -> None:
        count = len(batch.chances)
        scores = self.proposal.draw(rng, count * self.points).reshape(count, self.points, -1)
        weights = self._weights(scores)
        weights = np.where(weights > self.cap, 0, weights) / self.points
        heights = evaluator.heights(scores)
        fails = heights > self.plan.event.height
        batch.evaluations += self.points
        batch.chances += np.sum(weights * fails, axis=1)
        batch.undefined += np.sum(weights * (heights == UNDEFINED), axis=1)
        batch.curve += np.einsum("rp,rpg->rg", weights, heights[..., None] > self.plan.grid)
        batch.add_failures(np.nonzero(fails)[0], scores[fails], weights[fails])

    def _weights(self, scores: Floats) -> Floats:
        log_weights = self.proposal.log_weights(scores.reshape(-1, scores.shape[-1]))
        return np.exp(log_weights).reshape(scores.shape[:-1])
