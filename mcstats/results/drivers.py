"""What `sensitivity` and `rare_event` find."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from mcstats.naming.parser import SOLE_OUTPUT
from mcstats.results.base import in_words
from mcstats.results.curves import Curve
from mcstats.results.estimates import Estimate, Result
from mcstats.results.tables import Table
from mcstats.runtime.text import listing, percent, significant


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sensitivity(Result):
    """Sobol indices: ``result["price", "first"]`` and ``result["price", "total"]`` for each input.

    The first-order index is the share of the output's variance that an input explains alone. The
    total index adds its interactions with the others. The result's own figures are those of the
    largest total index, and `n` counts evaluations.

    Attributes
    ----------
    quantity : str
        The output whose variance is shared out.
    ranking : list of str
        The inputs, from the largest total index to the smallest.

    Examples
    --------
    >>> from scipy import stats
    >>> import mcstats as mc
    >>> inputs = {"strength": stats.norm(10, 0.8), "load": stats.norm(7, 0.6)}
    >>> model = mc.Model(lambda strength, load: strength - load, inputs, vectorized=True)
    >>> found = mc.sensitivity(model, tol=0.01, seed=1)
    >>> found.ranking, round(found["strength", "total"].value, 1)
    (['strength', 'load'], 0.6)
    """

    kind = "sensitivity"

    quantity: str

    @property
    def ranking(self) -> list[str]:
        totals = [x for x in self.outputs.values() if x.statistic_name == "total"]
        return [str(x.output) for x in sorted(totals, key=lambda x: -x.value)]

    def __getitem__(self, name: Hashable) -> Estimate:
        return super().__getitem__(" ".join(map(str, name)) if isinstance(name, tuple) else name)

    def _finding(self) -> str:
        lead, *others = self.ranking
        top = self[lead, "total"]
        rivals = [name for name in others if self[name, "total"].high >= top.low]
        close = f" This run cannot tell it from {listing(rivals, 5)}." if rivals else ""
        return (
            f"Of the inputs, {lead} matters most to {named(self.quantity)}: its total index, the "
            f"share of the variance that involves it, is {in_words(top, self.confidence_level)}, "
            f"{self._extent()}{close}"
        )

    def to_table(self) -> Table:
        rows = [
            (name, index, x.value, x.low, x.high)
            for name in self.ranking
            for index in ("first", "total")
            for x in [self[name, index]]
        ]
        return Table(["input", "index", "value", "low", "high"], rows)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RareEvent(Result):
    """The probability that an output passes a threshold. `n` counts evaluations, with the pilot's.

    If the pilot gave up, `value` is NaN, and `stop_reason` is "flat" or "unreachable".

    Attributes
    ----------
    quantity, side, threshold : str, str, float
        The event: that this output is "above" or "below" this value.
    reliability_index : float
        β, the number of standard deviations beyond which a normal has this probability.
    ways : Table or None
        A row for each way to fail: its name, its share of the probability, and its most likely
        point, as a distance from the inputs' medians in standard deviations, and then as each
        input's value. None if the event was common enough for plain sampling.
    levels : list of float
        The thresholds by which the pilot got there.
    replicates : int
        The independent groups of evaluations that the interval rests on.
    curve : Curve or None
        The probability at each of the nearer thresholds `x`.
    at_failure : Table or None
        Each input's usual median, and its percentiles when the event happens; the most unusual
        first. Of over 20 inputs, only the 20 most unusual are listed.

    Examples
    --------
    >>> from scipy import stats
    >>> import mcstats as mc
    >>> inputs = {"strength": stats.norm(10, 0.8), "load": stats.norm(7, 0.6)}
    >>> model = mc.Model(lambda strength, load: strength - load, inputs, vectorized=True)
    >>> found = mc.rare_event(model, below=0, seed=1)
    >>> round(found.value, 3), found.side, found.threshold
    (0.001, 'below', 0.0)
    """

    kind = "rare-event"

    quantity: str
    side: str
    threshold: float
    levels: list[float]
    replicates: int = 0
    curve: Curve | None = None
    ways: Table | None = None
    at_failure: Table | None = None
    #: For the figure, each of those inputs' share of the failures in each bin of its normal score.
    failures: dict[str, NDArray[Any]] = field(default_factory=dict)

    @property
    def reliability_index(self) -> float:
        from scipy.special import ndtri

        return -float(ndtri(self.value))

    @property
    def event(self) -> str:
        return f"{named(self.quantity)} is {self.side} {significant(self.threshold, 12)}"

    def _finding(self) -> str:
        if math.isnan(self.value):
            return f"The probability that {self.event} was not found in {self.n:,} evaluations."
        found = in_words(self)
        if 0 < self.value < self.half_width:  # rounding to the interval's digits would lose it
            low, value, high = (significant(x, 2) for x in (self.low, self.value, self.high))
            found = f"{value} ({percent(self.confidence_level)} interval {low} to {high})"
        return f"The probability that {self.event} is {found}, {self._extent()}"

    def to_table(self) -> Table:
        columns = ["name", "value", "low", "high", "standard_error", "n", "replicates"]
        return Table(columns, [[getattr(self, name) for name in columns]])


def named(output: str) -> str:
    return "the output" if output in (SOLE_OUTPUT, "") else output
