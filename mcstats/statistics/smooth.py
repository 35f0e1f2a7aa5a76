"""Smooth functions of means. Every design finds their intervals by the delta method."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcstats.naming.keys import Output
from mcstats.naming.statistics import COMPARISONS
from mcstats.runtime.errors import Undefined
from mcstats.runtime.warning_codes import Caveat
from mcstats.statistics.base import ColumnKey, MomentCondition, Statistic, Term

# The delta method is taken to hold once a denominator is this many standard errors from zero.
LEAST_DENOMINATOR_Z = 5
# A variance below this share of the mean square that it was taken from is mostly rounding error.
_CANCELLATION = 1e-12
# The squared deviations of fewer values than this are too alike to show a variance's error.
_FEWEST_FOR_SPREAD = 10


class Means(NamedTuple):
    """What a design knows of the means of some terms."""

    values: Sequence[float]
    #: The standard error of a weighted sum of them.
    error: Callable[[Sequence[float]], float]
    #: How many independent units the errors rest on, if each is one draw's.
    units: float
    #: For an event that has never or always happened, the other end of its interval; else None.
    bound: Callable[["Smooth", float], float | None]


class Linear(NamedTuple):
    """A statistic's value, and its derivative by the mean of each of its terms."""

    value: float
    gradient: Sequence[float]
    caveat: Caveat | None = None
    #: What to add to the half-width, for error that the gradient does not show.
    slack: float = 0.0
    failure: Undefined | None = None


class Smooth(Statistic):  # not an ABC, whose isinstance is slow for every look
    """A subclass sets its `terms`, and says how their means combine."""

    terms: tuple[Term, ...]

    @abstractmethod
    def linearise(self, means: Means) -> Linear:
        """The value and gradient at these means of its terms."""

    @cached_property
    def keys(self) -> tuple[ColumnKey, ...]:
        return tuple(term.key for term in self.terms)

    @cached_property
    def outputs(self) -> tuple[Output, ...]:  # type: ignore[override]
        return tuple(dict.fromkeys(term.output for term in self.terms))


class Mean(Smooth):
    """The mean of one term. Designs read it directly, as it needs no delta method."""

    label = "mean"

    def __init__(self, output: Output) -> None:
        self.terms = (Term(output),)
        self.keys = self.outputs = (output,)  # a wide table has thousands to work out

    def linearise(self, means: Means) -> Linear:
        return Linear(means.values[0], [1.0])


class Probability(Mean):
    label = "probability"
    is_probability = True

    def __init__(self, output: Output, comparison: str, threshold: float) -> None:
        compare = COMPARISONS[comparison]
        self.terms = (Term(output, f"{comparison} {threshold!r}", lambda x: compare(x, threshold)),)

    @property
    def conditions(self) -> list[MomentCondition]:
        return []


class Category(Mean):
    """The probability that an output which is text has one value, called `label` in results."""

    label = "probability"
    is_probability = True

    def __init__(self, label: str, output: Output) -> None:
        super().__init__(label)
        self.outputs = (output,)


class Variance(Smooth):
    label = "variance"
    is_nonnegative = True

    def __init__(self, output: Output) -> None:
        self.terms = (
            Term(output, "deviation", centred=True),
            Term(output, "squared deviation", np.square, centred=True),
        )

    @property
    def conditions(self) -> list[MomentCondition]:
        return [MomentCondition(self.outputs[0], order=4)]

    def linearise(self, means: Means) -> Linear:
        first, second = means.values
        spread, caveat = max(second - first * first, 0.0), None
        if 0 < spread < _CANCELLATION * second:
            text = "its spread is lost to rounding, as the draws are so far from the first ones"
            caveat = Caveat("below_resolution", text)
        # Measuring from the mean of the draws leaves out the mean's own variance. Putting it back
        # is Bessel's correction, under any design. It is also all the error that there is for an
        # output with two equally likely values.
        missing = means.error([1.0, 0.0]) ** 2
        missing = 0.0 if math.isnan(missing) else missing
        if means.units < _FEWEST_FOR_SPREAD:
            caveat = Caveat("few_draws", "so few values say little of their spread")
        return Linear(spread + missing, [-2 * first, 1.0], caveat, slack=missing)


class StandardDeviation(Variance):
    label = "standard deviation"

    def linearise(self, means: Means) -> Linear:
        variance = super().linearise(means)
        std = math.sqrt(variance.value)
        slope = 0.5 / std if std else 0.0
        gradient = [slope * x for x in variance.gradient]
        return Linear(std, gradient, variance.caveat, slope * variance.slack)


class Ratio(Smooth):
    label = "ratio"
    is_combined = True

    def __init__(self, numerator: Term, denominator: Term) -> None:
        self.terms = (denominator, numerator)

    def linearise(self, means: Means) -> Linear:
        denominator, numerator = means.values
        if not denominator:
            caveat = Caveat("denominator_near_zero", "the total that it divides by is zero")
            return Linear(math.nan, [math.nan] * 2, caveat)
        value = numerator / denominator
        found = Linear(value, [-value / denominator, 1 / denominator])
        error = means.error([1.0, 0.0]) * math.sqrt(1 - 1 / means.units)  # without Bessel's factor
        if abs(denominator) < LEAST_DENOMINATOR_Z * error:
            text = "the total that it divides by can hardly be told from zero"
            return found._replace(caveat=Caveat("denominator_near_zero", text))
        return found


class Composite(Smooth):
    """A function of other smooth statistics, its `parts`."""

    is_combined = True

    def __init__(self, parts: Iterable[Smooth]) -> None:
        self.parts = list(parts)
        self.terms = tuple({x.key: x for part in self.parts for x in part.terms}.values())
        self._places = [[self.keys.index(key) for key in part.keys] for part in self.parts]

    @property
    def conditions(self) -> list[MomentCondition]:
        return [condition for part in self.parts for condition in part.conditions]

    def linearised_parts(self, means: Means) -> list[Linear]:
        """Each part's value, with its gradient by all the terms."""

        def linearised(part: Smooth, places: list[int]) -> Linear:
            def padded(weights: Sequence[float]) -> list[float]:
                return [float(x) for x in np.bincount(places, weights, len(self.terms))]

            values = [means.values[place] for place in places]
            own = means._replace(values=values, error=lambda x: means.error(padded(x)))
            found = part.linearise(own)
            return found._replace(gradient=padded(found.gradient))

        return list(map(linearised, self.parts, self._places))


def chained(value: float, slopes: Sequence[float], parts: Sequence[Linear]) -> Linear:
    """The chain rule, for a function that has this `value` and these `slopes` by its `parts`."""
    pairs = list(zip(slopes, parts, strict=True))
    columns = zip(*([slope * x for x in part.gradient] for slope, part in pairs), strict=True)
    return Linear(
        value,
        [sum(column) for column in columns],
        next((part.caveat for part in parts if part.caveat), None),
        sum(abs(slope) * part.slack for slope, part in pairs),
        next((part.failure for part in parts if part.failure), None),
    )
