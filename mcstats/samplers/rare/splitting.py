"""Multilevel splitting: a rare event as a sequence of likely ones.

A pilot chooses the levels and step sizes. With those frozen, each replicate is unbiased. Every
state of each short chain is kept, as in subset simulation (Au and Beck, 2001).
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.samplers.rare.event import UNDEFINED, Evaluator
from mcstats.samplers.rare.importance import Importance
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
    """With no levels, a replicate is simply a share of independent trials.

    The levels may lead away from a way to fail. So a `partner` estimates the part of the event
    that it serves well, which includes what the probe found, and splitting only the rest.
    """

    def __init__(
        self, plan: Plan, levels: Levels, particles: int, partner: Importance | None = None
    ) -> None:
        super().__init__(plan, particles)
        self.levels, self.partner = levels, partner
        self.method = SPLITTING if levels.heights else PLAIN
        self.is_adaptive = bool(levels.heights)
        self._moves = particles - particles // CHAIN_LENGTH
        self.cost += len(levels.heights) * self._moves + (partner.cost if partner else 0)

    def fill(self, batch: Batch, evaluator: Evaluator, rng: np.random.Generator) -> None:
        event, grid, count = self.plan.event, self.plan.grid, len(batch.chances)
        scores = rng.standard_normal((count, self.points, event.dim))
        heights = evaluator.heights(scores)
        batch.evaluations += self.points
        batch.undefined += np.mean(heights == UNDEFINED, axis=1)
        alive, chances, floor = np.arange(count), np.ones(count), -math.inf
        stages = zip(self.levels.heights, self.levels.steps, strict=True)
        for level, step in [*stages, (event.height, 0.0)]:
            is_own = self._is_own(scores)
            for place in np.flatnonzero((floor < grid) & (grid <= level)):
                shares = np.mean(is_own & (heights > grid[place]), axis=1)
                batch.curve[alive, place] = chances[alive] * shares
            shares = np.mean(heights > level, axis=1)
            chances[alive] *= shares
            alive, scores, heights = alive[shares > 0], scores[shares > 0], heights[shares > 0]
            floor = level
            if step and len(alive):
                scores, heights, _, undefined = _moved(evaluator, rng, scores, heights, level, step)
                batch.evaluations[alive] += self._moves
                batch.undefined[alive] += chances[alive] * undefined
        fails = heights > event.height
        counts, counted = fails.sum(axis=1), fails & self._is_own(scores)
        batch.chances[alive] = chances[alive] * (counted.sum(axis=1) / counts)
        batch.add_failures(alive[counted.nonzero()[0]], scores[counted], np.ones(counted.sum()))
        for table in (batch.failures, batch.ways):
            table[alive] = chances[alive, None] * (table[alive] / counts[:, None])
        if self.partner:
            self.partner.fill(batch, evaluator, rng)

    def _is_own(self, scores: Floats) -> NDArray[np.bool_]:
        return self.partner.leaves_out(scores) if self.partner else np.ones(scores.shape[:-1], bool)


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
