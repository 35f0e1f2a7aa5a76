"""What a run keeps of its draws, and what its statistics need it to keep."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from mcstats.naming.keys import Output
from mcstats.runtime.errors import DrawError
from mcstats.runtime.immutable import immutable
from mcstats.samplers.columns import (
    Curves,
    Draws,
    Labels,
    Observed,
    Ragged,
    irregular,
    length_of,
    missing_in,
    values_of,
)
from mcstats.statistics.base import ColumnKey, Origins, Rows, Term, column_of, is_term
from mcstats.statistics.curve_quantiles import CurveQuantile
from mcstats.statistics.curves import OfCurve
from mcstats.statistics.joined import Joined
from mcstats.statistics.ranked import Ranked
from mcstats.statistics.selection import Estimand
from mcstats.statistics.smooth import Mean, Smooth
from mcstats.storage.records import Record
from mcstats.summaries.regressions import Regressions
from mcstats.summaries.weights import Weights
from mcstats.summaries.windows import Window


@immutable
class Tally(Record):
    """The named summaries of `n` draws. A design fills those that it has a use for."""

    kind = "tally"

    n: int
    #: Each output's and each term's own summary.
    columns: Mapping[ColumnKey, Any] = field(default_factory=dict)
    #: The joint moments of each smooth statistic's terms, stacked by how many those are.
    joint: dict[int, Regressions] = field(default_factory=dict)
    #: Each mean's regression on the controls.
    controls: Regressions | None = None
    #: The draws near each quantile, by output and by the lowest level that they serve.
    windows: dict[tuple[Output, float], Any] = field(default_factory=dict)
    curve_windows: dict[tuple[Output, float], Any] = field(default_factory=dict)
    sketches: dict[ColumnKey, Any] = field(default_factory=dict)
    bets: dict[ColumnKey, Any] = field(default_factory=dict)
    #: The summary of the independent units, where those are not single draws.
    units: Any = None
    #: A block's own draws, for the summaries that must see them in order.
    raw: dict[ColumnKey, Any] = field(default_factory=dict)
    #: How many values of each output were left out, if any were.
    missing: dict[Output, int] = field(default_factory=dict)
    #: How many values there were of each output that is `Observations`.
    observations: dict[Output, int] = field(default_factory=dict)
    #: Of those among them that are weighted.
    weights: dict[Output, Weights] = field(default_factory=dict)

    def values(self, output: Output) -> int:
        """How many values an output has had."""
        return self.observations.get(output, self.n - self.missing.get(output, 0))

    def window(self, output: Output, level: float) -> Window:
        return self._windows_by_level[output, level].narrowed()

    @cached_property
    def _windows_by_level(self) -> dict[tuple[Output, float], Window]:
        each = self.windows.items()
        return {(output, level): x for (output, _), x in each for level in (x.level, *x.others)}

    def counting(self, draws: Draws) -> Self:
        """The tally of these `draws`, with their gaps and observations counted."""
        if not (others := irregular(draws)):
            return self
        missing = {name: count for name, x in others.items() if (count := missing_in(x))}
        observations = {name: len(x.values) for name, x in others.items() if type(x) is Observed}
        if not (missing or observations):
            return self
        weights = {
            name: Weights.of(x)
            for name, x in others.items()
            if isinstance(x, Ragged) and x.weights is not None
        }
        return replace(self, missing=missing, observations=observations, weights=weights)

    @property
    def is_ragged(self) -> bool:
        return bool(self.missing or self.observations)

    def with_counts_of(self, parts: Sequence[Self]) -> Self:
        missing, observations = Counter[Output](), Counter[Output]()
        for part in parts:
            missing.update(part.missing)
            observations.update(part.observations)
        weights = reduce(merged, (part.weights for part in parts))
        return replace(
            self, missing=dict(missing), observations=dict(observations), weights=weights
        )


@immutable
class Needs:
    """What a list of statistics needs besides a summary of each output."""

    #: The functions of outputs whose means are needed.
    terms: Sequence[Term] = ()
    #: The keys of each set of terms whose joint moments are needed, by their number.
    joint: Mapping[int, Sequence[tuple[ColumnKey, ...]]] = field(default_factory=dict)
    #: Each quantile's output and level, with the side on which its tail is summed, or 0.
    quantiles: Mapping[tuple[Output, float], int] = field(default_factory=dict)
    #: The columns whose batches show how the parts of a `Joined` statistic are correlated.
    paired: Sequence[ColumnKey] = ()
    estimands: Sequence[Estimand] = ()
    #: The outputs that are `Observations`.
    observed: Sequence[Output] = ()
    #: Whether any output may have gaps.
    omits: bool = False
    #: The levels of each curve's quantiles.
    curve_levels: Mapping[Output, Sequence[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, estimands: Sequence[Estimand], observed: Sequence[Output], omits: bool) -> Self:
        terms: dict[ColumnKey, Term] = {}
        joint: dict[int, dict[tuple[ColumnKey, ...], None]] = {}
        quantiles: dict[tuple[Output, float], int] = {}
        curve_levels: dict[Output, list[float]] = {}
        statistics = [x.statistic for x in estimands]
        parts = [part for x in statistics if isinstance(x, Joined) for part in x.parts]
        paired = [key for x in parts for key in (x.keys if isinstance(x, Smooth) else x.outputs)]
        for statistic in statistics + parts:
            if isinstance(statistic, Smooth):
                terms |= {term.key: term for term in statistic.terms if term.name}
                if not isinstance(statistic, Mean):
                    joint.setdefault(len(statistic.keys), {})[statistic.keys] = None
            elif isinstance(statistic, Ranked):
                key = statistic.output, statistic.level
                quantiles[key] = statistic.side or quantiles.get(key, 0)
            elif isinstance(statistic, CurveQuantile):
                curve_levels.setdefault(statistic.outputs[0], []).append(statistic.level)
            elif isinstance(statistic, OfCurve):
                terms |= {term.key: term for term in statistic.terms}
        stacks = {width: list(keys) for width, keys in joint.items()}
        return cls(
            terms=list(terms.values()),
            joint=stacks,
            quantiles=quantiles,
            paired=list(dict.fromkeys(paired)),
            estimands=estimands,
            observed=observed,
            omits=omits,
            curve_levels=curve_levels,
        )

    @cached_property
    def ranked(self) -> list[Output]:
        """The outputs of which any quantile is needed."""
        return list(dict.fromkeys(output for output, _ in self.quantiles))

    @cached_property
    def in_order(self) -> list[ColumnKey]:
        """The columns whose summaries take their blocks raw."""
        return list(dict.fromkeys([*self.ranked, *self.paired, *self.curve_levels]))

    def origins(self, draws: Draws) -> Origins:
        """Where centred terms are measured from, given a run's first block."""
        if not self.terms:
            return {}
        each = {x.output: values_of(column_of(draws, x.output)) for x in self.terms if x.centred}
        return {output: float(x[-1]) if len(x) else 0.0 for output, x in each.items()}

    def rows(self, draws: Draws, origins: Origins) -> Rows:
        """The draws, with a column for each term."""
        rows: Rows = {**draws}  # type: ignore[dict-item]
        for term in self.terms:
            rows[term.key] = column = term.of(draws, origins)
            if isinstance(column, Curves):  # of events, with any gaps that the curve has
                continue
            values = values_of(column)
            if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
                offset, own = int(finite.argmin()), column_of(draws, term.output)
                drawn = own[offset] if isinstance(own, np.ndarray) else "a value"
                raise DrawError(f"returned {drawn}, whose {term.name} is not finite", offset)
        return rows

    def unbroken(self, rows: Rows) -> dict[ColumnKey, Any]:
        """The columns that have one number for every row, in this block and in any other."""
        if not (self.omits or self.observed):
            return rows
        broken: Sequence[ColumnKey] = self.observed
        if self.omits:  # a design that needs this refuses gaps in text and in curves
            broken = [
                k for k, x in rows.items() if not (is_term(k) or isinstance(x, Labels | Curves))
            ]
        found: dict[ColumnKey, Any] = {key: x for key, x in rows.items() if key not in broken}
        # With no column at all, the number of rows would be lost.
        return found or {("", "rows"): np.ones(length_of(rows))}


def merged(one: Mapping[Any, Any], other: Mapping[Any, Any]) -> Any:
    """Each summary, followed by the other's of the same name."""
    if not (one or other):
        return one
    if not isinstance(one, dict) and (stacked := one.merge(other)):  # type: ignore[attr-defined]
        return stacked
    one, other = getattr(one, "columns", one), getattr(other, "columns", other)
    if one.keys() == other.keys():
        return {key: summary.merge(other[key]) for key, summary in one.items()}
    return {**one, **other, **{key: one[key].merge(other[key]) for key in one if key in other}}
