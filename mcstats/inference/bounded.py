"""A guaranteed interval for the mean of bounded draws, by betting against each possible mean.

Scale the draws to [0, 1], and fix a centre c and a stake λ < 1 / c before each. If the mean is m,
then E[1 + λ(x - c)] = 1 + λ(m - c) ≤ exp(λ(m - c)). So the product over draws of the first over
the last is a supermartingale, and by Ville's inequality the chance that it ever reaches 1 / α is
at most α. Solving for m gives a lower bound that holds at every n at once, and 1 - x the upper.
"""

import math
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.designs import diagnostics
from mcstats.inference.estimator import Inspection, Tally
from mcstats.inference.goal import Goal
from mcstats.inference.means import Means
from mcstats.runtime import checks
from mcstats.runtime.errors import DrawError
from mcstats.samplers.base import SOLE_OUTPUT, Draws, Labels, numbers_of
from mcstats.statistics.intervals import Reading
from mcstats.storage.records import Record
from mcstats.summaries.moments import Moments

# The most of its capital that a bet may risk on one draw.
_MOST_RISKED = 0.9


def checked_bounds(bounds: Any) -> tuple[float, float]:
    if isinstance(bounds, str) or np.shape(bounds) != (2,):
        raise ValueError(f"bounds must be a pair (least, most), got {bounds!r}")
    least, most = (checks.number("each of bounds", end) for end in bounds)
    if not 0 < most - least < math.inf:
        raise ValueError(f"bounds must be (least, most) in that order, got ({least:g}, {most:g})")
    return least, most


@dataclass(frozen=True, eq=False)
class Bets(Record):
    """The bets on scaled draws. Each array is for x, then for 1 - x."""

    kind = "bets"

    moments: Moments | None
    stakes: NDArray[np.float64]
    gains: NDArray[np.float64]
    #: The highest lower bound reached after any one draw.
    best: NDArray[np.float64]


class Bounded(Means):
    """The bounds are on the targets: by default, every numeric output."""

    first_look = 8

    def __init__(self, bounds: tuple[float, float], goal: Goal, **settings: Any) -> None:
        super().__init__(**settings)
        self.bounds, self.goal = bounds, goal

    def summarise(self, draws: Draws, start: int) -> Tally:
        tally, (least, most) = super().summarise(draws, start), self.bounds
        scaled = {}
        for name in self.goal.targets or [k for k, x in draws.items() if not isinstance(x, Labels)]:
            found = numbers_of(draws, name)
            values = np.zeros(tally.n) if found is None else found.astype(float)
            if found is not None and (outside := (values < least) | (values > most)).any():
                offset = int(outside.argmax())
                where = "" if name == SOLE_OUTPUT else f" for {name!r}"
                problem = f"returned {found[offset]}{where}, outside bounds=({least:g}, {most:g})"
                raise DrawError(problem, offset)
            scaled[name] = ((values - least) / (most - least)).clip(0, 1)
        return replace(tally, joint=scaled)

    def fold(self, total: Tally | None, block: Tally) -> Tally:
        before = total.joint if total else dict.fromkeys(block.joint, _NO_BETS)
        bets = {name: self._bet(before[name], block.joint[name], len(before)) for name in before}
        return replace(super().fold(total and replace(total, joint=None), block), joint=bets)

    def read(self, total: Tally, name: str, level: float) -> Reading:
        plain = super().read(total, name, level)
        if name not in total.joint:
            return plain
        bets, (least, most) = total.joint[name], self.bounds
        evidence = self._evidence(len(total.joint))
        ends = bets.best
        if ends.sum() > 1:  # an earlier bound has been refuted, as may happen in α of runs
            ends = ((bets.gains - evidence) / bets.stakes).clip(0)
        low, high = least + (most - least) * float(ends[0]), most - (most - least) * float(ends[1])

        def draws_for(half_width: float) -> float:
            ratio = plain.std / half_width
            return evidence * max(2 * ratio * ratio, (most - least) / (2 * half_width))

        return Reading(
            *(plain.statistic, min(max(plain.value, low), high), low, high),
            *(plain.standard_error, plain.std, "betting confidence sequence"),
            predictable=total.n >= Means.first_look,
            draws_for=draws_for,
        )

    def inspect(self, total: Tally, name: str) -> Inspection:
        found = super().inspect(total, name)
        if name in total.joint and name in total.parts:  # the guarantee covers heavy tails
            return replace(found, warnings=diagnostics.correlation_warnings(total.parts[name]))
        return found

    def tuning(self) -> Any:
        tolerance = self.goal.tolerance and astuple(self.goal.tolerance)
        return tolerance, self.goal.cap, self.goal.confidence_level

    def _evidence(self, outputs: int) -> float:
        """The log of the capital that refutes a mean, with α shared among all the bounds."""
        return math.log(2 * outputs / (1 - self.goal.confidence_level))

    def _bet(self, bets: Bets, x: NDArray[np.float64], outputs: int) -> Bets:
        seen, evidence = bets.moments, self._evidence(outputs)
        # One made-up draw of the widest spread steadies the first bets.
        n, mean = (seen.n, seen.mean) if seen else (0, 0.5)
        squares = seen.variance * (n - 1) if seen and n > 1 else 0.0
        centre, variance = (0.5 + n * mean) / (n + 1), (0.25 + squares) / (n + 1)
        # These stakes give the narrowest interval at the cap, and the quickest to the tolerance.
        stake = math.sqrt(2 * evidence / (self.goal.cap * variance))
        if tolerance := self.goal.tolerance:
            least, most = self.bounds
            allowed = tolerance.at(least + (most - least) * centre) / (most - least)
            stake = max(stake, allowed / variance)

        centres = np.array([[centre], [1 - centre]])
        stakes = np.minimum(stake, _MOST_RISKED / centres)
        winnings = np.log1p(stakes * [[1], [-1]] * (x - centre)) + stakes * centres
        gains = bets.gains[:, None] + winnings.cumsum(axis=1)
        staked = bets.stakes[:, None] + stakes * np.arange(1, len(x) + 1)
        best = np.maximum(bets.best, ((gains - evidence) / staked).max(axis=1))
        moments = seen.merge(Moments.of(x)) if seen else Moments.of(x)
        return Bets(moments, staked[:, -1].copy(), gains[:, -1].copy(), best)


_NO_BETS = Bets(None, np.zeros(2), np.zeros(2), np.zeros(2))
