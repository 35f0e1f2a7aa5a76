"""The result of a run."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.results.base import Interval, in_words, interval_table
from mcstats.results.tables import Table
from mcstats.runtime.text import listing
from mcstats.samplers.base import SOLE_OUTPUT
from mcstats.storage.records import Record


@dataclass(frozen=True, eq=False)
class RetainedSample(Record):
    """The draws that serve figures and fits: `values` with their `counts`, or else in order."""

    kind = "draws"

    values: NDArray[Any]
    counts: NDArray[np.int64] | None = None
    #: Which draws these are, if not all of the run's.
    part: str | None = None
    #: Whether they were spread evenly by design, and so are not independent.
    balanced: bool = False


@dataclass(frozen=True, eq=False)
class Trace(Record):
    """A series from its start, as the `means` of its batches of `size`."""

    kind = "trace"

    size: int
    means: NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Interval):
    """One output's figures: those of an interval, and these.

    Attributes
    ----------
    std : float
        The standard deviation of the draws.
    n : int
        How many draws were made.
    statistic : str
        What `value` is, such as "mean" or "probability".
    quantile : float or None
        Its level, if it is a quantile.
    effective_n : float or None
        How many plain independent draws these were worth, where that is not `n`.
    dropped : int or None
        How many values of a correlated series were left out as warm-up.
    """

    kind = "estimate"

    std: float
    n: int
    statistic: str
    quantile: float | None = None
    effective_n: float | None = None
    dropped: int | None = None
    draws: RetainedSample | None = None
    trace: Trace | None = None

    def headline(self) -> str:
        return f"{subject(self)} is {in_words(self)}."

    def to_table(self) -> Table:
        return interval_table([self], "std", "n")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Estimate):
    """The outcome of a run. Its own figures are the first target's; ``result[name]`` has any's.

    Attributes
    ----------
    stop_reason : str or None
        "tolerance", "n", "max_n", "max_time", "constant", "unsettled", "zero", "resolution",
        "interrupted", or "data" where existing data fall short of the tolerance. None while
        running.
    converged : bool
        Whether the run stopped because it met the tolerance.
    seed : int
        Given again, it repeats the run.
    targets : list of str
        The outputs that had to meet the tolerance.
    joint : bool
        Whether `confidence_level` is for all the targets' intervals holding at once.
    n_needed : int or None
        About how many draws the tolerance takes, if that can be told.
    history : list of tuple
        The first target's ``(n, value, low, high)`` at each look.
    model, unit, engine : str
        What was drawn from, what `n` counts, and which engine played a game.
    settings : dict
        The keywords that the run was given.
    """

    kind = "result"

    stop_reason: str | None
    seed: int | None
    targets: list[str]
    joint: bool = False
    n_needed: int | None = None
    model: str
    unit: str
    engine: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    history: list[tuple[Any, ...]] = field(default_factory=list)
    outputs: dict[str, Estimate]

    @property
    def converged(self) -> bool:
        return self.stop_reason == "tolerance"

    def __getitem__(self, name: Hashable) -> Estimate:
        """An output by name. Of several quantiles, one by ``level`` or by ``name, level``."""
        if str(name) in self.outputs:
            return self.outputs[str(name)]
        output, level = name if isinstance(name, tuple) and len(name) == 2 else (None, name)
        found = [x for x in self.outputs.values() if output in (None, output_of(x))]
        if (level := nearest_level(level, (x.quantile for x in found))) is not None:
            return next(x for x in found if x.quantile == level)
        raise KeyError(f"there is no output {name!r}; there are {listing(self.outputs)}")

    def __contains__(self, name: Hashable) -> bool:
        try:
            self[name]
        except KeyError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self.outputs)

    def headline(self) -> str:
        return f"{subject(self)} is {in_words(self)}, {self._extent()}"

    def _extent(self) -> str:
        text = f"from {self.n:,} {self.unit if self.n != 1 else self.unit.removesuffix('s')}."
        if self.stop_reason in ("tolerance", "n"):
            return text
        if self.stop_reason == "data":
            return f"{text} That is not enough for the tolerance."
        return f"{text} The run is unfinished."

    def to_table(self) -> Table:
        return interval_table(list(self.outputs.values()), "std", "n")


def nearest_level(wanted: object, levels: Iterable[float | None]) -> float | None:
    """The level that is `wanted` but for rounding, as 0.6000000000000001 is 0.6."""
    if not isinstance(wanted, Real):
        return None
    near = [x for x in levels if x is not None and math.isclose(x, wanted, rel_tol=1e-13)]
    return min(near, key=lambda x: abs(x - float(wanted)), default=None)


def subject(estimate: Estimate) -> str:
    output = output_of(estimate)
    if estimate.statistic.endswith("ratio"):
        return f"The {estimate.statistic} {output!r}"
    return f"The {estimate.statistic}" + ("" if output == SOLE_OUTPUT else f" of {output}")


def output_of(estimate: Estimate) -> str:
    """The sampler's own name for what was drawn."""
    if estimate.quantile is None:
        return estimate.name
    return estimate.name.removesuffix(f" {estimate.quantile}")
