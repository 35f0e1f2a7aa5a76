"""Multilevel splitting: a rare event as a sequence of likely ones.

The inputs are standard normal scores, and an output's *height* rises towards the event. A pilot
chooses the levels and step sizes. With those frozen, each replicate is unbiased. Every state of
each short chain is kept, as in subset simulation (Au and Beck, 2001).
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcstats.runtime.arrays import Floats
from mcstats.runtime.streams import Schedule
from mcstats.samplers.base import StatelessSampler, check_clock
from mcstats.samplers.columns import Curves, Draws
from mcstats.samplers.response import Response

PROBABILITY, EVALUATIONS, CURVE, FAILURES = "probability", "evaluations", "curve", "failures"

PARTICLES = 1000
#: The pilot gives up on an event that is less likely than this, or that takes more levels.
LEAST_PROBABILITY, MOST_LEVELS = 1e-15, 100
#: The edges of the bins that the inputs' normal scores are counted in, at failure.
EDGES = np.linspace(-9, 9, 73)

_PILOT = 2 * PARTICLES
_CHAIN_LENGTH = 10
_SURVIVING, _ACCEPTED = 0.2, 0.4
# On a flat output, the pilot looks this many times for a way up.
_MOST_SEARCHES = 50
_MOST_INPUTS_SHOWN = 20
_CURVE_POINTS = 60


@dataclass(frozen=True)
class Event:
    """That the response passes a `threshold`: upwards if the `side` is 1, and downwards if -1."""

    response: Response
    threshold: float
    side: int

    @property
    def height(self) -> float:
        return self.side * self.threshold

    def heights(self, scores: Floats, deadline: float | None) -> Floats:
        """For scores whose last axis is the inputs."""
        check_clock(deadline)
        values = self.response.at_scores(scores.reshape(-1, scores.shape[-1]), deadline)[1]
        return self.side * values.reshape(scores.shape[:-1])


@dataclass
class Pilot:
    """What it chose. It fills this in as it goes, so an early end still shows how far it got."""

    output: str = ""
    levels: list[float] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)
    evaluations: int = 0
    #: Roughly, the chance of passing the last level.
    chance: float = 1.0
    #: The median height, and the greatest that it saw.
    median: float = math.nan
    highest: float = -math.inf
    #: The places of the inputs that are furthest from usual at failure.
    shown: list[int] = field(default_factory=list)

    def run(
        self, event: Event, rng: np.random.Generator, most: int, deadline: float | None
    ) -> str | None:
        """None, or why it gave up: "flat", "unreachable", or "max_n" for `most` evaluations."""
        model, searches, step = event.response.model, 0, 0.7
        scores = rng.standard_normal((_PILOT, model.dim))
        self.output, values = event.response.at_scores(scores, deadline)
        heights = event.side * values
        self.evaluations, self.median = _PILOT, float(np.median(heights))
        while True:
            self.highest = max(self.highest, float(heights.max()))
            level = _next_level(heights, event.height)
            if level is not None and level >= event.height:
                break
            if level is None and (searches := searches + 1) > _MOST_SEARCHES:
                return "flat"
            if level is not None:
                self.chance *= float(np.mean(heights > level))
                self.levels.append(level)
                self.steps.append(step)
                searches = 0
            if self.chance < LEAST_PROBABILITY or len(self.levels) > MOST_LEVELS:
                return "unreachable"
            if self.evaluations + _PILOT > most:
                return "max_n"
            floor = self.levels[-1] if self.levels else -math.inf
            moved = _moved(
                event, rng, scores[None], heights[None], floor, step, deadline, adapts=True
            )
            scores, heights, step = moved[0][0], moved[1][0], moved[2]
            self.steps[-1:] = [step] * bool(self.levels)
            self.evaluations += _PILOT - _PILOT // _CHAIN_LENGTH
        unusual = np.mean(model.own_scores(scores[heights > event.height]) ** 2, axis=0)
        self.shown = sorted(np.argsort(-np.abs(unusual - 1))[:_MOST_INPUTS_SHOWN].tolist())
        return None


class Splitting(StatelessSampler):
    """Each draw is a replicate: an unbiased estimate of the event's probability."""

    unit = "replicates"
    is_replayable = False

    def __init__(self, event: Event, pilot: Pilot) -> None:
        self.event, self.pilot, self.name = event, pilot, event.response.model.name
        #: The most evaluations that a replicate takes.
        self.cost = PARTICLES + len(pilot.levels) * (PARTICLES - PARTICLES // _CHAIN_LENGTH)
        #: The heights at which the chance of passing is also estimated.
        self.grid = np.linspace(min(pilot.median, event.height), event.height, _CURVE_POINTS)

    @property
    def schedule(self) -> Schedule:
        model = self.event.response.model
        largest = min(max(2**22 // (PARTICLES * model.dim), 1), 64)
        # A block's replicates share each call, which saves much only if the model takes arrays.
        return Schedule(first=min(8 if model.vectorized else 1, largest), largest=largest, parts=20)

    @property
    def definition(self) -> dict[str, Any]:
        return self.event.response.model.definition

    def is_auxiliary(self, name: str) -> bool:
        return name != PROBABILITY

    def draw(
        self, rng: np.random.Generator, size: int, keep: int, deadline: float | None = None
    ) -> Draws:
        event, pilot = self.event, self.pilot
        scores = rng.standard_normal((keep, PARTICLES, event.response.model.dim))
        heights = event.heights(scores, deadline)
        alive, chances, spent = np.arange(keep), np.ones(keep), np.full(keep, PARTICLES)
        curve, floor = np.zeros((keep, len(self.grid))), -math.inf
        for level, step in [*zip(pilot.levels, pilot.steps, strict=True), (event.height, 0.0)]:
            for place in np.flatnonzero((floor < self.grid) & (self.grid <= level)):
                curve[alive, place] = chances[alive] * np.mean(heights > self.grid[place], axis=1)
            shares = np.mean(heights > level, axis=1)
            chances[alive] *= shares
            alive, scores, heights, floor = (
                alive[shares > 0],
                scores[shares > 0],
                heights[shares > 0],
                level,
            )
            if step and len(alive):
                scores, heights, _ = _moved(event, rng, scores, heights, level, step, deadline)
                spent[alive] += PARTICLES - PARTICLES // _CHAIN_LENGTH
        failures = np.zeros((keep, len(pilot.shown) * (len(EDGES) - 1)))
        for place, own, passed in zip(alive, scores, heights > event.height, strict=True):
            failures[place] = chances[place] * self._shares_by_bin(own[passed])
        return {
            PROBABILITY: chances,
            EVALUATIONS: spent,
            CURVE: Curves(np.arange(len(self.grid)), curve),
            FAILURES: Curves(np.arange(failures.shape[1]), failures),
        }

    def _shares_by_bin(self, scores: Floats) -> Floats:
        """Of each input that is shown, in turn."""
        own = self.event.response.model.own_scores(scores)[:, self.pilot.shown]
        count = len(EDGES) - 1
        bins = EDGES[1:-1].searchsorted(own) + count * np.arange(own.shape[1])
        return np.bincount(bins.ravel(), minlength=count * own.shape[1]) / len(own)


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
    event: Event,
    rng: np.random.Generator,
    scores: Floats,
    heights: Floats,
    level: float,
    step: float,
    deadline: float | None,
    adapts: bool = False,
) -> tuple[Floats, Floats, float]:
    """Each replicate's particles above `level`, grown back to their number; and the step size.

    A preconditioned Crank–Nicolson move keeps the normal law, so only the level can refuse it.
    """
    count, chains = len(heights), heights.shape[1] // _CHAIN_LENGTH
    # Systematic resampling gives every survivor the same chance, with little noise.
    survivors = np.argsort(heights <= level, axis=1, kind="stable")
    spaced = (np.arange(chains) + rng.random((count, 1))) / chains
    picked = (spaced * np.count_nonzero(heights > level, axis=1)[:, None]).astype(np.int64)
    starts = np.arange(count)[:, None], np.take_along_axis(survivors, picked, axis=1)
    states = [(scores[starts], heights[starts])]
    for _ in range(_CHAIN_LENGTH - 1):
        now, height = states[-1]
        tried = math.sqrt(1 - step * step) * now + step * rng.standard_normal(now.shape)
        accepted = (reached := event.heights(tried, deadline)) > level
        states.append(
            (np.where(accepted[..., None], tried, now), np.where(accepted, reached, height))
        )
        if adapts:
            step = min(step * math.exp(float(accepted.mean()) - _ACCEPTED), 1.0)
    scores, heights = (np.concatenate(x, axis=1) for x in zip(*states, strict=True))
    return scores, heights, step
