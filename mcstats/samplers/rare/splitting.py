"""Multilevel splitting: a rare event as a sequence of likely ones.

A pilot chooses the levels and step sizes. With those frozen, each replicate is unbiased. Every
state of each short chain is kept, as in subset simulation (Au and Beck, 2001).
"""

import math
from dataclasses import dataclass, field

import numpy as np

from mcstats.runtime.arrays import Floats
from mcstats.samplers.rare.event import UNDEFINED, Evaluator
from mcstats.samplers.rare.replicates import PLAIN, SPLITTING, Batch, Plan, Replicator
from mcstats.samplers.rare.search import crank_nicolson, tuned

#: The pilot gives up on an event that is less likely than this, or that takes more levels.
LEAST_PROBABILITY, MOST_LEVELS = 1e-15, 100
CHAIN_LENGTH = 10

_SURVIVING = 0.2
# On a flat output, the pilot looks this many times for a way up.
_MOST_SEARCHES = 50


@dataclass
class Levels:
    """What the pilot chose. It fills this in as it goes, so an early end shows how far it got."""

    heights: list[float] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)
    #: Roughly, the chance of passing the last level.
    chance: float = 1.0
    #: Why they stop short of the threshold, if they do: "flat" or "unreachable".
    problem: str | None = None

    def climb(
        self, evaluator: Evaluator, rng: np.random.Generator, scores: Floats, heights: Floats
    ) -> Floats:
        """From these particles up to the event. Returns those that fail in the end."""
        goal, searches, step = evaluator.event.height, 0, 0.7
        while (level := _next_level(heights, goal)) is None or level < goal:
            searches = searches + 1 if level is None else 0
            if level is not None:
                self.chance *= float(np.mean(heights > level))
                self.heights.append(level)
                self.steps.append(step)
            if searches > _MOST_SEARCHES:
                self.problem = "flat"
            elif self.chance < LEAST_PROBABILITY or len(self.heights) > MOST_LEVELS:
                self.problem = "unreachable"
            if self.problem:
                break
            floor = self.heights[-1] if self.heights else UNDEFINED
            [scores], [heights], step, _ = _moved(
                evaluator, rng, scores[None], heights[None], floor, step, adapts=True
            )
            if self.steps:
                self.steps[-1] = step
        return scores[heights > goal]


class Splitting(Replicator):
    """With no levels, a replicate is simply a share of independent trials."""

    def __init__(self, plan: Plan, levels: Levels, particles: int) -> None:
        super().__init__(plan, particles)
        self.levels, self.method = levels, SPLITTING if levels.heights else PLAIN
        self._moves = particles - particles // CHAIN_LENGTH
        self.cost += len(levels.heights) * self._moves

    def fill(self, batch: Batch, evaluator: Evaluator, rng: np.random.Generator) -> None:
        event, grid = self.plan.event, self.plan.grid
        alive, floor = np.arange(len(batch.chances)), -math.inf
        scores = rng.standard_normal((len(alive), self.points, event.dim))
        heights = evaluator.heights(scores)
        chances = batch.chances
        chances[:], batch.undefined[:] = 1, np.mean(heights == UNDEFINED, axis=1)
        stages = zip(self.levels.heights, self.levels.steps, strict=True)
        for level, step in [*stages, (event.height, 0.0)]:
            for place in np.flatnonzero((floor < grid) & (grid <= level)):
                batch.curve[alive, place] = chances[alive] * np.mean(heights > grid[place], axis=1)
            shares = np.mean(heights > level, axis=1)
            chances[alive] *= shares
            alive, scores, heights = alive[shares > 0], scores[shares > 0], heights[shares > 0]
            floor = level
            if step and len(alive):
                scores, heights, _, undefined = _moved(evaluator, rng, scores, heights, level, step)
                batch.evaluations[alive] += self._moves
                batch.undefined[alive] += chances[alive] * undefined
        fails = heights > event.height
        counts = np.count_nonzero(fails, axis=1)
        batch.add_failures(np.repeat(alive, counts), scores[fails], np.ones(counts.sum()))
        for table in (batch.failures, batch.ways):
            table[alive] = chances[alive, None] * (table[alive] / counts[:, None])


def _next_level(heights: Floats, goal: float) -> float | None:
    """One that about a fifth of the particles pass, or the `goal`. None if most are at the top."""
    if np.mean(heights > goal) >= _SURVIVING / 2:
        return goal
    level = float(np.quantile(heights, 1 - _SURVIVING, method="inverted_cdf"))
    if level == heights.max():  # the top is a plateau, so keep just that
        below = heights[heights < level]
        return float(below.max()) if 2 * len(below) > len(heights) else None
    return level


def _moved(
    evaluator: Evaluator,
    rng: np.random.Generator,
    scores: Floats,
    heights: Floats,
    level: float,
    step: float,
    adapts: bool = False,
) -> tuple[Floats, Floats, float, Floats]:
    """Each replicate's particles above `level`, grown back to their number, and their heights.

    Then the step size, and the share of each replicate's moves that found the model undefined.
    """
    count, chains = len(heights), heights.shape[1] // CHAIN_LENGTH
    # Systematic resampling gives every survivor the same chance, with little noise.
    survivors = np.argsort(heights <= level, axis=1, kind="stable")
    spaced = (np.arange(chains) + rng.random((count, 1))) / chains
    picked = (spaced * np.count_nonzero(heights > level, axis=1)[:, None]).astype(np.int64)
    starts = np.arange(count)[:, None], np.take_along_axis(survivors, picked, axis=1)
    states, undefined = [(scores[starts], heights[starts])], np.zeros(count)
    for _ in range(CHAIN_LENGTH - 1):
        now, height = states[-1]
        tried = crank_nicolson(rng, now, step)
        accepted = (reached := evaluator.heights(tried)) > level
        states.append(
            (np.where(accepted[..., None], tried, now), np.where(accepted, reached, height))
        )
        undefined += np.mean(reached == UNDEFINED, axis=1) / (CHAIN_LENGTH - 1)
        if adapts:
            step = tuned(step, float(accepted.mean()))
    scores, heights = (np.concatenate(x, axis=1) for x in zip(*states, strict=True))
    return scores, heights, step, undefined
