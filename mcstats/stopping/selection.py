"""Choosing the best of several options, by Kim and Nelson's fully sequential procedure.

The variances are brought up to date at every look, as in their KN++.
docs/methods/decisions.md has the rule.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcstats.designs.base import Inspection
from mcstats.designs.independent import Independent, delta_reading
from mcstats.designs.tally import Needs, Tally
from mcstats.results.decisions import CHOSEN, RUNNING, TIED
from mcstats.runtime.arrays import Floats
from mcstats.samplers.columns import Draws
from mcstats.statistics.base import Key, Rows, Statistic, Term
from mcstats.statistics.intervals import Reading, event_reading, t_quantile
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.smooth import Ratio
from mcstats.stopping.precision import ABSENT_LOOKS, Readings, RuleState, StoppingRule
from mcstats.stopping.threshold import level_at
from mcstats.summaries.standings import Standings

#: The fewest draws of each option in a block.
LEAST_BLOCK = 10
#: The columns of an option's flags.
IS_EVENT, IS_PROBABILITY, IGNORES_RNG = range(3)

# A pair's variance is taken as if this many more draws had been as extreme as any so far.
_EXTRA_EXTREMES = 2
# A difference below this share of the draws' size is rounding error.
_ROUNDING = 1e-12
# This share of the risk goes to a second boundary, which drops a bad but noisy option far sooner.
_RISK_OF_SEQUENCE = 0.1
_RATIO = Ratio(Term("numerator"), Term("denominator"))


@dataclass(frozen=True, kw_only=True)
class Screening(Independent):
    """Keeps the standings, and drops each option once another is far enough ahead of it."""

    places: dict[str, int]
    #: 1 if the highest is best, and -1 if the lowest is.
    sign: int
    indifference: float
    level: float
    first_stage: int

    def outputs(self, draws: Draws) -> Outputs:
        return Outputs(tuple(self.places))

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        gaps = zip(self.places, np.asarray(rows.get("gaps", ())).tolist(), strict=False)
        missing = {name: count for name, count in gaps if count}
        return Tally(np.size(rows["numerators"]), raw=rows, missing=missing)  # type: ignore[arg-type]

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        raw = (block.raw[name] for name in ("numerators", "denominators", "flags"))
        standings = Standings.extended(total.units if total else None, *raw)
        if standings.totals.n >= self.first_stage:
            standings = self._screened(standings)
        return Tally(block.n + (total.n if total else 0), units=standings)

    def steer(self, total: Tally, state: Any) -> list[int]:
        running: list[int] = total.units.running
        return running

    def tuning(self) -> Any:
        return self.sign, self.indifference, self.level, self.first_stage

    def mean(self, total: Tally, key: Key, level: float) -> Reading:
        place = self.places[str(key)]
        if place in total.units.dropped:
            return Reading(**total.units.dropped[place][2])
        return self._reading(total.units, place)

    def is_event(self, total: Tally, key: Key) -> bool:
        return False  # its readings say so themselves

    def check(self, total: Tally) -> None:
        standings, names = total.units, list(self.places)
        if self._is_out_of_patience(standings) and (lacking := np.isnan(standings.values)).any():
            raise ValueError(
                f"the option {names[standings.running[lacking.argmax()]]!r} has no value after "
                f"{standings.totals.n:,} draws: its target was always missing, or divides by zero"
            )

    def inspect(
        self, total: Tally, readings: Sequence[tuple[Statistic, Reading]]
    ) -> Iterator[Inspection]:
        """Each option's own draws, and how it stands."""
        standings = total.units
        for place in self.places.values():
            n, rival, _ = standings.dropped.get(place, (standings.totals.n, None, None))
            while rival in standings.dropped:
                rival = standings.dropped[rival][1]
            status = "ruled out" if rival is None else TIED
            if place not in standings.dropped:
                status = CHOSEN if len(standings.running) == 1 else RUNNING
            ignores_rng = bool(standings.flags[place, IGNORES_RNG] and standings.reach[place])
            yield Inspection([], {"n": n, "extras": {"status": status, "ignores_rng": ignores_rng}})

    def _reading(self, standings: Standings, place: int) -> Reading:
        totals, flags = standings.totals, standings.flags[place]
        found, _ = delta_reading(totals, place, _RATIO, self.level, False, lambda *_: None)
        if math.isnan(found.value):
            return found.replaced(statistic="mean", doubt=None)
        if flags[IS_EVENT]:
            return event_reading(round(found.value * totals.n), totals.n, self.level)
        return found.replaced(
            statistic="probability" if flags[IS_PROBABILITY] else "mean",
            is_probability=bool(flags[IS_PROBABILITY]),
            doubt=None,
        )

    def _screened(self, standings: Standings) -> Standings:
        values, running = self.sign * standings.values, standings.running
        size = np.nan_to_num(np.abs(values)) + standings.reach[running]
        rounding = _ROUNDING * np.maximum.outer(size, size)
        margins = self._margins(standings, has_varied=standings.extremes > rounding)
        behind = values - values[:, None]
        is_beaten = (behind > margins + rounding).any(axis=1)
        # Of options that tie, the first to be listed stays.
        ties = np.tril((np.abs(behind) <= rounding) & (margins == 0), -1) & ~is_beaten
        dropped = {}
        for row in np.flatnonzero(is_beaten | ties.any(axis=1)):
            rival = None if is_beaten[row] else running[ties[row].argmax()]
            fields = vars(self._reading(standings, running[row]))
            dropped[running[row]] = standings.totals.n, rival, fields
        return standings.without(dropped) if dropped else standings

    def _margins(self, standings: Standings, has_varied: Any) -> Floats:
        """How far each option may fall behind each other one, and stay."""
        n, delta = standings.totals.n, self.indifference
        risk = (1 - self.level) / (len(self.places) - 1)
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
        unknown = 0.0 if self._is_out_of_patience(standings) else math.inf
        jumps[jumps == 0] = reach.max() or unknown
        return np.where(has_varied, usual, -math.log(risk) * jumps / n - delta).clip(0)

    def _is_out_of_patience(self, standings: Standings) -> bool:
        return standings.totals.n >= ABSENT_LOOKS * self.first_stage


class LastStanding(StoppingRule):
    """It reads only the options that are still running, and looks after every block."""

    def is_look(self, state: RuleState, n: int) -> bool:
        return True

    def look(self, state: RuleState, readings: Readings, n: int) -> tuple[RuleState, str | None]:
        if len(readings) == 1:
            return RuleState(n), "decided"
        # No block is cut short, so that a run with a higher cap can go on from any other.
        next_block = max(LEAST_BLOCK * len(readings), n // 20)
        if n < self.first_look:  # none has been dropped, and blocks may still be doubling
            next_block = max(next_block, min(n, self.first_look - n))
        return RuleState(n), "max_n" if n + next_block > self.criteria.cap else None

    def draws_needed(self, state: RuleState, readings: Readings, n: int) -> int | None:
        return None

    def draws_expected(self, state: RuleState, readings: Readings, n: int) -> float | None:
        return None

    def status(self, readings: Readings) -> str:
        return f"{len(readings):,} in the running"
