"""Statistics of an output of which a draw may hold any number of values, or none.

The mean of all the values is a ratio of two totals over the draws. So the draws stay the units.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.naming.keys import Output, name_in_stream
from mcstats.runtime.warning_codes import Caveat
from mcstats.samplers.columns import Ragged
from mcstats.statistics.base import MomentCondition, Origins, Term, column_of
from mcstats.statistics.smooth import Composite, Linear, Mean, Means, Ratio, Smooth, chained


class Total(Term):
    """The sum of a `term` within each draw; but 0 in a draw that lacks the output `beside`."""

    term: Term
    beside: Output | None

    def __init__(self, term: Term, beside: Output | None = None) -> None:
        name = f"total {term.name}".strip() + (
            f" beside {name_in_stream(beside)}" if beside else ""
        )
        super().__init__(term.output, name, centred=term.centred)
        vars(self).update(term=term, beside=beside)

    def of(self, rows: Mapping[Any, Any], origins: Origins) -> NDArray[Any]:
        values = self.term.of(rows, origins)
        totals = values.totals() if isinstance(values, Ragged) else values.astype(float)
        if self.beside and type(other := column_of(rows, self.beside)) is Ragged and other.missing:
            return totals * other.counts
        return totals


def ratio_of_totals(numerator: Output, denominator: Output) -> Ratio:
    """Over the draws that have both, since a gap in only one would bias it."""
    return Ratio(Total(Term(numerator), denominator), Total(Term(denominator), numerator))


class Pooled(Composite):
    """A `statistic` of one output, with each mean that it needs taken over all the values."""

    is_combined = False

    def __init__(self, statistic: Smooth) -> None:
        count = Total(Term(statistic.terms[0].output, "count", np.ones_like))
        super().__init__(Ratio(Total(term), count) for term in statistic.terms)
        self.statistic, self.label, self.outputs = statistic, statistic.label, statistic.outputs
        self.is_probability = statistic.is_probability
        self.is_nonnegative = statistic.is_nonnegative

    @property
    def conditions(self) -> list[MomentCondition]:
        return self.statistic.conditions

    def linearise(self, means: Means) -> Linear:
        parts = self.linearised_parts(means)
        if parts[0].caveat:
            caveat = Caveat("few_draws", "too few draws have any value of it")
            parts = [part._replace(caveat=caveat) for part in parts]

        def error(weights: Sequence[float]) -> float:
            return means.error(chained(0.0, weights, parts).gradient)

        own = self.statistic.linearise(means._replace(values=[x.value for x in parts], error=error))
        found = chained(own.value, own.gradient, parts)
        return found._replace(caveat=found.caveat or own.caveat, slack=own.slack)


def is_ratio(statistic: Smooth) -> bool:
    """Whether it is simply one total over another."""
    is_pooled_mean = isinstance(statistic, Pooled) and isinstance(statistic.statistic, Mean)
    return is_pooled_mean or isinstance(statistic, Ratio)
