"""What a run keeps of its draws, and what its statistics need it to keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.errors import DrawError
from mcstats.samplers.base import Draws
from mcstats.statistics.base import Key, Rows, Term, column_of
from mcstats.statistics.differences import RankedDifference
from mcstats.statistics.ranked import Ranked
from mcstats.statistics.selection import Estimand
from mcstats.statistics.smooth import Mean, Smooth
from mcstats.storage.records import Record
from mcstats.summaries.regressions import Regressions


@dataclass(frozen=True, eq=False)
class Tally(Record):
    """The named summaries of `n` draws. A design fills those that it has a use for."""

    kind = "tally"

    n: int
    #: Each output's and each term's own summary.
    columns: dict[Key, Any] = field(default_factory=dict)
    #: The joint moments of each smooth statistic's terms, stacked by how many those are.
    joint: dict[int, Regressions] = field(default_factory=dict)
    #: Each mean's regression on the controls.
    controls: Regressions | None = None
    #: The draws near each quantile, by output and level.
    windows: dict[tuple[str, float], Any] = field(default_factory=dict)
    sketches: dict[str, Any] = field(default_factory=dict)
    bets: dict[Key, Any] = field(default_factory=dict)
    #: The summary of the independent units, where those are not single draws.
    units: Any = None
    #: A block's own draws, for the summaries that must see them in order.
    raw: dict[Key, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Needs:
    """What a list of statistics needs besides a summary of each output."""

    #: The functions of outputs whose means are needed.
    terms: Sequence[Term] = ()
    #: The keys of each set of terms whose joint moments are needed, by their number.
    joint: Mapping[int, Sequence[tuple[Key, ...]]] = field(default_factory=dict)
    #: Each quantile's output and level, with the side on which its tail is summed, or 0.
    quantiles: Mapping[tuple[str, float], int] = field(default_factory=dict)
    #: The outputs whose quantiles are compared with another's.
    paired: Sequence[str] = ()
    estimands: Sequence[Estimand] = ()

    @classmethod
    def of(cls, estimands: Sequence[Estimand]) -> Self:
        terms: dict[Key, Term] = {}
        joint: dict[int, dict[tuple[Key, ...], None]] = {}
        quantiles: dict[tuple[str, float], int] = {}
        paired: dict[str, None] = {}
        for statistic in (x.statistic for x in estimands):
            if isinstance(statistic, Smooth):
                terms |= {term.key: term for term in statistic.terms if term.name}
                if not isinstance(statistic, Mean):
                    joint.setdefault(len(statistic.keys), {})[statistic.keys] = None
            elif isinstance(statistic, Ranked):
                key = statistic.output, statistic.level
                quantiles[key] = statistic.side or quantiles.get(key, 0)
            elif isinstance(statistic, RankedDifference):  # its parts are estimands too
                paired |= dict.fromkeys(statistic.outputs)
        stacks = {width: list(keys) for width, keys in joint.items()}
        return cls(list(terms.values()), stacks, quantiles, list(paired), estimands)

    @property
    def ranked(self) -> list[str]:
        """The outputs of which any quantile is needed."""
        return list(dict.fromkeys(output for output, _ in self.quantiles))

    def origins(self, draws: Draws) -> dict[str, float]:
        """Where centred terms are measured from, given a run's first block."""
        return {x.output: float(column_of(draws, x.output)[-1]) for x in self.terms if x.centred}

    def rows(self, draws: Draws, origins: Mapping[str, float]) -> Rows:
        """The draws, with a column for each term."""
        rows: Rows = {**draws}  # type: ignore[dict-item]
        for term in self.terms:
            rows[term.key] = values = term.of(draws, origins)
            if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
                offset = int(finite.argmin())
                drawn = column_of(draws, term.output)[offset]
                raise DrawError(f"returned {drawn}, whose {term.name} is not finite", offset)
        return rows


def merged(one: Mapping[Any, Any], other: Mapping[Any, Any]) -> dict[Any, Any]:
    """Each summary, followed by the other's of the same name."""
    if one.keys() == other.keys():
        return {key: summary.merge(other[key]) for key, summary in one.items()}
    return {**one, **other, **{key: one[key].merge(other[key]) for key in one if key in other}}
