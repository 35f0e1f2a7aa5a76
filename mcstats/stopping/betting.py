"""A guaranteed interval for the mean of bounded draws, by betting against each possible mean.

Scale the draws to [0, 1], and fix a centre c and a stake λ < 1 / c before each. If the mean is m,
then E[1 + λ(x - c)] = 1 + λ(m - c) ≤ exp(λ(m - c)). So the product over draws of the first over
the last is a supermartingale, and by Ville's inequality the chance that it ever reaches 1 / α is
at most α. Solving for m gives a lower bound that holds at every n at once, and 1 - x the upper.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.designs.independent import Independent
from mcstats.designs.tally import Needs, Tally
from mcstats.naming.keys import Key, Output
from mcstats.naming.statistics import COMPARISONS
from mcstats.runtime.errors import DrawError
from mcstats.samplers.columns import Draws, for_output, numbers_of
from mcstats.statistics.base import ColumnKey, Rows, column_of, is_difference, is_term
from mcstats.statistics.intervals import ConfidenceInterval
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.request import Request, title
from mcstats.statistics.selection import Selection
from mcstats.statistics.smooth import Mean
from mcstats.statistics.tolerance import Tolerance
from mcstats.stopping.criteria import Criteria
from mcstats.storage.records import Record
from mcstats.summaries.column import Column
from mcstats.summaries.moments import Moments

# The most of its capital that a bet may risk on one draw.
_MOST_RISKED = 0.9


@dataclass(frozen=True, eq=False)
class Bets(Record):
    """The bets on scaled draws. Each array is for x, then for 1 - x."""

    kind = "bets"

    moments: Moments | None
    stakes: NDArray[np.float64]
    gains: NDArray[np.float64]
    #: The highest lower bound reached after any one draw.
    best: NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Betting(Independent):
    """Independent draws whose targets lie within `bounds`: by default, every numeric output."""

    bounds: tuple[float, float]
    criteria: Criteria

    is_joint = True

    @property
    def first_look(self) -> int:
        return 8  # the guarantee allows for whatever has not been seen

    def selection(self, request: Request) -> Selection:
        means = ["mean"] if self.model.is_paired else ["mean", *COMPARISONS]
        others = [repr(title(x)) for x in request.asked if getattr(x, "kind", None) not in means]
        others += [x for x in ("ratios", "derived", "controls") if getattr(request, x)]
        if request.omits:
            others.append('missing="omit"')
        if others:
            raise ValueError(
                f"bounds cannot be combined with {others[0]}: their guarantee comes from betting "
                "on each draw, which works only for a plain mean, such as that of a bool"
            )
        return super().selection(request)

    def outputs(self, draws: Draws) -> Outputs:
        found = super().outputs(draws)
        if others := found.observed + found.curves + found.texts:
            raise ValueError(f"bounds need one number in each draw, and {others[0]!r} is not that")
        return found

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        scaled = {}
        for key in _targets(needs):
            if isinstance(key, Key):  # a difference, which is bounded if both its parts are
                self._check_range(rows, Key(key.baseline, key.output))
                self._check_range(rows, Key(key.stream, key.output))
            else:
                self._check_range(rows, key)
            values, (least, most) = column_of(rows, key), self._range(key)
            scaled[key] = ((values.astype(float) - least) / (most - least)).clip(0, 1)
        return replace(super().summarise(rows, start, needs), raw=scaled)

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        targets = _targets(needs)
        evidence = self._evidence(len(targets))
        bets = {
            key: self._bet(
                total.bets[key] if total else _NO_BETS, block.raw[key], key, tolerance, evidence
            )
            for key, tolerance in targets.items()
        }
        return replace(super().merge(total, block, needs), bets=bets)

    def mean(self, total: Tally, key: ColumnKey, level: float) -> ConfidenceInterval:
        plain = super().mean(total, key, level)
        if key not in total.bets:
            return plain
        bets, (least, most) = total.bets[key], self._range(key)
        evidence = self._evidence(len(total.bets))
        ends = bets.best
        if ends.sum() > 1:  # an earlier bound has been refuted, as may happen in α of runs
            ends = ((bets.gains - evidence) / bets.stakes).clip(0)
        low, high = least + (most - least) * float(ends[0]), most - (most - least) * float(ends[1])

        def draws_for(half_width: float) -> float:
            ratio = plain.std / half_width
            return evidence * max(2 * ratio * ratio, (most - least) / (2 * half_width))

        return ConfidenceInterval(
            *(plain.statistic, min(max(plain.value, low), high), low, high),
            *(plain.standard_error, plain.std, "betting confidence sequence"),
            predictable=total.n >= self.guard_from,
            draws_for=draws_for,
            is_probability=plain.is_probability,
            is_binomial=plain.is_binomial,
        )

    def constant(self, total: Tally, outputs: Sequence[Output]) -> tuple[Output, ...]:
        return ()  # the bets must be on the same targets throughout

    def tail_sample(self, total: Tally, output: Output, is_mean: bool) -> Column | None:
        # The guarantee covers heavy tails.
        return None if output in total.bets else super().tail_sample(total, output, is_mean)

    def parameters(self) -> Any:
        tolerance, level, *more = self.criteria.precision
        return tolerance and tuple(tolerance), self.criteria.cap, level, *more

    def _range(self, key: ColumnKey) -> tuple[float, float]:
        least, most = self.bounds
        if is_difference(key):
            return least - most, most - least
        return (0, 1) if is_term(key) else (least, most)

    def _check_range(self, rows: Rows, key: ColumnKey) -> None:
        values, (least, most) = column_of(rows, key), self._range(key)
        outside = (values < least) | (values > most)
        if outside.any() and numbers_of(rows, key) is not None:
            offset, where = int(outside.argmax()), for_output(key)
            problem = f"returned {values[offset]}{where}, outside bounds=({least:g}, {most:g})"
            raise DrawError(problem, offset)

    def _evidence(self, targets: int) -> float:
        """The log of the capital that refutes a mean, with α shared among all the bounds."""
        shares = 1 if self.criteria.joint is False else targets
        return math.log(2 * shares / (1 - self.criteria.confidence_level))

    def _bet(
        self,
        bets: Bets,
        x: NDArray[np.float64],
        key: ColumnKey,
        tolerance: Tolerance | None,
        evidence: float,
    ) -> Bets:
        seen = bets.moments
        # One made-up draw of the widest spread steadies the first bets.
        n, mean = (seen.n, seen.mean) if seen else (0, 0.5)
        squares = seen.variance * (n - 1) if seen and n > 1 else 0.0
        centre, variance = (0.5 + n * mean) / (n + 1), (0.25 + squares) / (n + 1)
        # These stakes give the narrowest interval at the cap, and the quickest to the tolerance.
        stake = math.sqrt(2 * evidence / (self.criteria.cap * variance))
        if tolerance:
            least, most = self._range(key)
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


def _targets(needs: Needs) -> dict[ColumnKey, Tolerance | None]:
    targets = (x for x in needs.estimands if x.is_target)
    return {x.statistic.keys[0]: x.tolerance for x in targets if isinstance(x.statistic, Mean)}
