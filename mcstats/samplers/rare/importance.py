"""Importance sampling: draws that often fail, weighted by how much less likely they are."""

import numpy as np

from mcstats.samplers.rare.event import UNDEFINED, Evaluator
from mcstats.samplers.rare.mixture import Mixture
from mcstats.samplers.rare.replicates import IMPORTANCE, Batch, Plan, Replicator


class Importance(Replicator):
    """A replicate averages a few independent draws, so that its many figures cost little."""

    method = IMPORTANCE

    def __init__(self, plan: Plan, proposal: Mixture, points: int) -> None:
        super().__init__(plan, points)
        self.proposal = proposal

    def fill(self, batch: Batch, evaluator: Evaluator, rng: np.random.Generator) -> None:
        shape = len(batch.chances), self.points
        scores = self.proposal.draw(rng, shape[0] * shape[1])
        weights = np.exp(self.proposal.log_weights(scores)).reshape(shape) / self.points
        scores = scores.reshape(*shape, -1)
        heights = evaluator.heights(scores)
        fails = heights > self.plan.event.height
        batch.chances[:] = np.sum(weights * fails, axis=1)
        batch.undefined[:] = np.sum(weights * (heights == UNDEFINED), axis=1)
        batch.curve[:] = np.einsum("rp,rpg->rg", weights, heights[..., None] > self.plan.grid)
        batch.add_failures(np.nonzero(fails)[0], scores[fails], weights[fails])
