"""Choosing the best of several options, by Kim and Nelson's fully sequential procedure.

The variances are brought up to date at every look, as in their KN++.
docs/methods/decisions.md has the rule.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.statistics.intervals import ConfidenceInterval, t_quantile
from mcstats.stopping.race import Race
from mcstats.stopping.threshold import level_at
from mcstats.summaries.standings import IS_PROBABILITY, Standings

# A pair's variance is taken as if this many more draws had been as extreme as any so far.
_EXTRA_EXTREMES = 2
# A difference below this share of the draws' size is rounding error.
_ROUNDING = 1e-12
# This share of the risk goes to a second boundary, which drops a bad but noisy option far sooner.
_RISK_OF_SEQUENCE = 0.1


@dataclass(frozen=True, kw_only=True)
class Screening(Race):
    """Drops each option once another is far enough ahead of it."""

    #: 1 if the highest is best, and -1 if the lowest is.
    sign: int
    indifference: float
    #: The draws of each option before any is dropped.
    first_stage: int

    def parameters(self) -> object:
        return self.sign, self.indifference, self.criteria.confidence_level, self.first_stage

    def losers(
        self, running: Mapping[str, ConfidenceInterval], standings: Standings
    ) -> Mapping[str, str | None]:
        names, is_patient = list(running), not self.is_out_of_patience(standings)
        # An option whose interval cannot be trusted yet neither wins nor loses.
        values = self.sign * np.array(
            [math.nan if x.caveat and is_patient else x.value for x in running.values()]
        )
        size = np.nan_to_num(np.abs(values)) + standings.reach[standings.running]
        rounding = _ROUNDING * np.maximum.outer(size, size)
        margins = self._margins(standings, has_varied=standings.extremes > rounding)
        behind = values - values[:, None]
        is_beaten = (behind > margins + rounding).any(axis=1)
        # Of options that tie, the first to be listed stays.
        ties = np.tril((np.abs(behind) <= rounding) & (margins == 0), -1) & ~is_beaten
        return {
            names[row]: None if is_beaten[row] else names[ties[row].argmax()]
            for row in np.flatnonzero(is_beaten | ties.any(axis=1))
        }

    def _margins(self, standings: Standings, has_varied: NDArray[np.bool_]) -> Floats:
        """How far each option may fall behind each other one, and stay."""
        n, delta = standings.totals.n, self.indifference
        risk = (1 - self.criteria.confidence_level) / (len(standings.flags) - 1)
        own_risk = risk * (1 - _RISK_OF_SEQUENCE)
        h_squared = (n - 1) * math.expm1(-2 / (n - 1) * math.log(2 * own_risk))
        variances = (standings.squares + _EXTRA_EXTREMES * standings.extremes**2) / (n - 1)
        multiplier = t_quantile(n - 1, level_at(n, 1 - 2 * (risk - own_risk)))
        usual = np.minimum(
            h_squared * variances / (2 * delta * n) - delta / 2, multiplier * np.sqrt(variances / n)
        )
        # A difference that has never varied may hide a jump, as large as any that was seen, whose
        # chance is up to log(1 / risk) / n.
        reach = np.where(standings.flags[:, IS_PROBABILITY], 1.0, standings.reach)
        jumps = np.maximum.outer(reach[standings.running], reach[standings.running])
        unknown = 0.0 if self.is_out_of_patience(standings) else math.inf
        jumps[jumps == 0] = reach.max() or unknown
        return np.where(has_varied, usual, -math.log(risk) * jumps / n - delta).clip(0)
