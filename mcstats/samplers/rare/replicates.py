"""What both methods draw: replicates, each an unbiased estimate of the event's probability."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.runtime.seeds import Schedule
from mcstats.samplers.base import StatelessSampler
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import Curves, Draws
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.rare.event import MOST_SCORE, Evaluator, Event
from mcstats.samplers.rare.ways import Ways

PROBABILITY, EVALUATIONS, CURVE, FAILURES = "probability", "evaluations", "curve", "failures"
UNDEFINED_CHANCE, WAYS = "undefined", "ways"
IMPORTANCE, SPLITTING, PLAIN = "importance sampling", "splitting", "plain sampling"
OUTPUTS = PROBABILITY, EVALUATIONS, CURVE, FAILURES, UNDEFINED_CHANCE, WAYS

#: The edges of the bins that the inputs' normal scores are counted in, at failure.
EDGES = np.linspace(-MOST_SCORE, MOST_SCORE, 73)
_BINS = len(EDGES) - 1


@dataclass(frozen=True)
class Plan:
    """What a replicate records."""

    event: Event
    #: The heights at which the chance of passing is also estimated.
    grid: Floats
    #: The places of the inputs whose values at failure are counted.
    shown: list[int]
    ways: Ways
    #: The points in each of the pilot's levels, on which all else that it chose depends.
    pilot_size: int
    outputs: tuple[str, ...] = OUTPUTS


class Batch:
    """Some replicates' figures, a row for each. Their failures add up to their `chances`."""

    def __init__(self, plan: Plan, count: int) -> None:
        self.plan = plan
        self.chances, self.undefined = np.zeros(count), np.zeros(count)
        self.evaluations = np.zeros(count, np.int64)
        self.curve = np.zeros((count, len(plan.grid)))
        self.failures = np.zeros((count, len(plan.shown) * _BINS))
        self.ways = np.zeros((count, max(len(plan.ways), 1)))

    def add_failures(self, rows: NDArray[np.intp], scores: Floats, weights: Floats) -> None:
        own = self.plan.event.response.model.own_scores(scores)[:, self.plan.shown]
        bins = EDGES[1:-1].searchsorted(own) + _BINS * np.arange(own.shape[1])
        np.add.at(self.failures, (rows[:, None], bins), weights[:, None])
        np.add.at(self.ways, (rows, self.plan.ways.of(scores)), weights)

    def as_draws(self) -> Draws:
        curves = {CURVE: self.curve, FAILURES: self.failures, WAYS: self.ways}
        draws: Draws = {
            PROBABILITY: self.chances,
            EVALUATIONS: self.evaluations,
            UNDEFINED_CHANCE: self.undefined,
            **{name: Curves(np.arange(x.shape[1]), x) for name, x in curves.items()},
        }
        return {name: draws[name] for name in self.plan.outputs}


class Replicator(StatelessSampler):
    """Each draw is a replicate, which starts from so many `points`."""

    unit = "replicates"
    method: str
    is_adaptive = False

    def __init__(self, plan: Plan, points: int) -> None:
        self.plan, self.points, self.model = plan, points, plan.event.response.model
        self.name = self.model.name
        #: The most evaluations that a replicate takes.
        self.cost = points

    @abstractmethod
    def fill(self, batch: Batch, evaluator: Evaluator, rng: np.random.Generator) -> None:
        """Add to each of the batch's replicates."""

    def draw(self, rng: np.random.Generator, size: int, keep: int, calls: Calls) -> Draws:
        batch = Batch(self.plan, keep)
        self.fill(batch, Evaluator(self.plan.event, calls), rng)
        return batch.as_draws()

    @property
    def schedule(self) -> Schedule:
        largest = min(max(2**22 // (self.points * self.model.dim), 1), 64)
        # A block's replicates share each call, which saves much only if the model takes arrays.
        first = min(8 if self.model.vectorized else 1, largest)
        return Schedule(first=first, largest=largest, parts=20)

    @property
    def definition(self) -> dict[str, Any]:
        return self.model.definition

    @property
    def info(self) -> SamplerInfo:
        question = {"pilot": self.plan.pilot_size, "method": self.method}
        return replace(
            super().info,
            question=question,
            replayed_as=None,
            calls_per_draw=self.model.calls_per_draw * self.cost,
            is_adaptive=self.is_adaptive,
        )
