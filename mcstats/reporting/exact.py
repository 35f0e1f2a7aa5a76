"""The exact answers that a report shows beside the estimates of a game or a process."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcstats.analysis.data import tallied
from mcstats.games.game_law import GameLaw, steps_within_reach
from mcstats.naming.parser import statistic_named
from mcstats.naming.statistics import StatisticName
from mcstats.reporting.laws import TabulatedLaw
from mcstats.results.base import BaseResult
from mcstats.results.estimates import Result
from mcstats.runtime.text import listing, significant
from mcstats.storage.records import Record, decode

#: An interval misses by this many standard errors about once in a million runs.
BEYOND_CHANCE = 3


@dataclass(frozen=True, eq=False)
class Exact(Record):
    kind = "exact"

    #: By the names of the estimates.
    values: dict[str, float]
    n_states: int
    #: Of a game's length, by the name of the estimate that holds its draws.
    laws: dict[str, TabulatedLaw]

    def missed(self, result: Result, by: float = 0.0) -> list[str]:
        """The estimates whose intervals miss by more than so many of their standard errors."""

        def misses(name: str, truth: float) -> bool:
            x = result.outputs[name]
            margin = by * (x.standard_error or x.half_width) + 1e-9 * abs(truth)
            return bool(truth < x.low - margin or truth > x.high + margin)

        return [name for name, truth in self.values.items() if misses(name, truth)]

    def warnings(self, result: Result) -> list[str]:
        if not (names := self.missed(result, by=BEYOND_CHANCE)):
            return []
        exact = significant(self.values[names[0]], 7)
        return [
            f"The exact value of {listing(names[:1])} is {exact}, much too far from its interval "
            "for chance. The run has probably missed an outcome that is rare but large. Trust the "
            "exact values, and not these estimates."
        ]


def exact_of(result: BaseResult) -> Exact | None:
    """From solving the rules that were run, or else from the result's earlier report."""
    solve = result.solver.value if isinstance(result, Result) else None
    if solve is None or not isinstance(result, Result):
        stored = result.extras.get("report", {}).get("exact")
        return None if stored is None else decode(stored, Exact, "the exact answers")
    if (solved := solve()) is None:
        return None
    law, steps = solved
    is_game = isinstance(law, GameLaw)
    means = law.means | {str(k): p for k, p in (law.outcomes if is_game else law.shares).items()}
    values, laws = {}, {}
    for name, x in result.outputs.items():
        statistic = statistic_named(x.statistic_name or "mean")
        if x.output == steps and statistic:
            values[name] = _of_length(law, statistic)
        elif x.output in means and statistic == StatisticName("mean"):
            values[name] = means[x.output]
        if x.output == steps and x.draws and x.draws.values.max() <= steps_within_reach(law):
            laws[name] = TabulatedLaw.over(law, tallied(x.draws))
    if is_game:
        means[steps] = law.mean
        for name, (numerator, denominator) in result.settings.get("ratios", {}).items():
            values[name] = means.get(str(numerator), math.nan) / (
                means.get(str(denominator)) or math.nan
            )
    return Exact({k: x for k, x in values.items() if math.isfinite(x)}, law.n_states, laws)


def _of_length(law: GameLaw, statistic: StatisticName) -> Any:
    """NaN where it would take too long to work out."""
    kind, number, reach = statistic.kind, statistic.number, steps_within_reach(law)
    moments = {"mean": law.mean, "variance": law.variance, "std": math.sqrt(law.variance)}
    if kind in moments:
        return moments[kind]
    if statistic.is_event:
        last = math.ceil(number) - 1 if kind in (">=", "<") else number
        return float((law.sf if ">" in kind else law.cdf)(last)) if last <= reach else math.nan
    # A length's tail is no heavier than this exponential's, roughly.
    if law.mean + moments["std"] * (1 - math.log1p(-number)) > reach:
        return math.nan
    quantile = float(law.ppf(number))
    if kind == "quantile":
        return quantile
    below = float(law.cdf(np.arange(quantile)).sum())  # the mean of max(quantile - length, 0)
    if number > 0.5:
        return quantile + (law.mean - quantile + below) / (1 - number)
    return quantile - below / number
