"""The result of a run."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.naming.index import Index
from mcstats.naming.keys import Key
from mcstats.naming.parser import SOLE_OUTPUT, Query, statistic_named
from mcstats.naming.statistics import StatisticName
from mcstats.results.base import FINISHED, Costed, Interval, in_words, interval_table
from mcstats.results.inputs import Inputs
from mcstats.results.tables import Table
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import doubts_among
from mcstats.samplers.columns import of_name
from mcstats.storage.records import Record, Transient

# One sentence about many estimates names this many of them.
_MOST_NAMED = 5
# The statistics that are outputs of their own.
_COMBINED = ("ratio", "long-run ratio", "derived value")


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
    #: Its name, if it is one of several chains.
    chain: str | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Interval):
    """One statistic's figures: those of an interval, and these.

    Attributes
    ----------
    std : float
        The standard deviation of single draws: their spread, and not the estimate's error.
    n : int
        How many draws were made; of an output with gaps, how many had a value.
    n_missing : int
        How many values were left out under ``missing="omit"``.
    n_observations : int or None
        How many there were in all, if the output is `Observations`.
    statistic : str
        What `value` is, such as "mean" or "probability".
    output, statistic_name, rival : str or None
        What it is of, and its name in `statistics`, such as "npv" and "10%"; and in a
        comparison, whose it is.
    n_needed : int or None
        About how many draws its own tolerance takes, if it has one and that can be told.
    quantile : float or None
        Its level, if it is a quantile.
    effective_n : float or None
        How many plain independent draws these were worth, where that is not `n`.
    dropped : int or None
        How many values of a correlated series were left out as warm-up.
    r_hat : float or None
        For several chains, the rank-normalised split R-hat of its output: near 1 if they agree.
        A whole result has the largest of its outputs'.

    Examples
    --------
    >>> import mcstats as mc
    >>> def wait(rng):
    ...     return rng.exponential()
    >>> tail = mc.estimate(wait, statistics=["mean", "95%"], n=5000, seed=1)["95%"]
    >>> tail.quantile, round(tail.value), tail.n
    (0.95, 3, 5000)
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
    output: str | None = None
    statistic_name: str | None = None
    rival: str | None = None
    n_needed: int | None = None
    n_missing: int = 0
    n_observations: int | None = None
    r_hat: float | None = None
    traces: list[Trace] | None = None

    @property
    def key(self) -> Key:
        text = self.statistic_name
        statistic = None if text is None else statistic_named(text) or StatisticName(text)
        return Key(self.rival, self.name if self.output is None else self.output, statistic)

    def _finding(self) -> str:
        return f"{subject(self)} is {in_words(self)}."

    def to_table(self) -> Table:
        return interval_table([self], "std", "n")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Estimate, Costed):
    """The outcome of a run. Its own figures are the first target's; ``result[name]`` has any's.

    Attributes
    ----------
    stop_reason : str or None
        "tolerance", "n", "max_n", "max_time", "constant", "unsettled", "zero", "resolution",
        "not_smooth", "interrupted", "failed", or "data" where existing data fall short of the
        tolerance. None while running.
    converged : bool
        Whether the run did what was asked, and nothing casts doubt on its targets. If not, the
        headline says why.
    seed : int
        Given again, it repeats the run.
    targets : list of str
        The names of the estimates that had to meet their tolerances.
    joint : bool
        Whether `confidence_level` is for all the targets' intervals holding at once.
    n_needed : int or None
        About how many draws all the tolerances take, if that can be told.
    history : list of tuple
        The first target's ``(n, value, low, high)`` at each look.
    model, unit, engine : str
        What was drawn from, what `n` counts, and which engine played a game.
    settings : dict
        The keywords that the run was given.
    inputs : object or None
        Of a `Model`: its ``table`` describes them, and its ``values`` are their first draws.

    Examples
    --------
    >>> import mcstats as mc
    >>> def day(rng):
    ...     wait = rng.exponential(8)
    ...     return {"wait": wait, "late": wait > 20}
    >>> result = mc.estimate(day, target="wait", tol=0.2, seed=1)
    >>> result.converged, result.warnings
    (True, [])
    >>> round(result.value), round(result["late"].value, 1)
    (8, 0.1)
    """

    kind = "result"

    stop_reason: str | None
    converged: bool = False
    seed: int | None
    targets: list[str]
    joint: bool = False
    model: str
    unit: str
    engine: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    history: list[tuple[Any, ...]] = field(default_factory=list)
    outputs: dict[str, Estimate]
    inputs: Inputs | None = None
    #: What solves the rules that were run, for a report.
    solver: Transient = field(default_factory=Transient)

    def _doubts(self) -> list[str]:
        doubted: dict[str, list[str]] = {}
        for name in self.targets:
            for doubt in doubts_among(self.outputs[name].warnings):
                doubted.setdefault(doubt, []).append(name)
        # The headline goes on to give one estimate, so a doubt that is not about that one says so.
        found = [k if self.name in x else f"{k} for {listing(x, 2)}" for k, x in doubted.items()]
        found += [x for x in doubts_among(run_warnings(self)) if x not in doubted]
        # The first target is one that has a value, if any has.
        return found or (["no target had a value"] if np.isnan(self.value).all() else [])

    def _judged(self) -> Self:
        """With `converged` set from its stop reason and its warnings."""
        converged = self.stop_reason in FINISHED and not self._doubts()
        return self if converged == self.converged else replace(self, converged=converged)

    def __getitem__(self, name: Hashable) -> Estimate:
        """An estimate by its name, or by ``output, statistic``, or by either if that is enough.

        An output alone stands for its first statistic. A quantile may be given by its level.
        """
        if str(name) in self.outputs:
            return self.outputs[str(name)]
        output, level = name if isinstance(name, tuple) and len(name) == 2 else (None, name)
        found = [x for x in self.outputs.values() if output in (None, x.output or x.name)]
        if (level := nearest_level(level, (x.quantile for x in found))) is not None:
            return next(x for x in found if x.quantile == level)
        # A wide result takes long to index as a whole.
        is_narrowed = bool(found) and found[0].rival is None
        found = Index(found if is_narrowed else self.outputs.values()).find(Query.parse(name))
        if not found:
            raise KeyError(f"there is no output {name!r}; there are {listing(self.outputs)}")
        if len({x.output for x in found}) > 1 and str(name) != found[0].rival:
            raise KeyError(f"{name!r} could be any of {listing(x.name for x in found)}")
        return found[0]

    def __contains__(self, name: Hashable) -> bool:
        try:
            self[name]
        except KeyError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self.outputs)

    def _finding(self) -> str:
        return f"{subject(self)} is {in_words(self)}, {self._extent()}"

    def _extent(self) -> str:
        return f"from {self.n:,} {self.unit if self.n != 1 else self.unit.removesuffix('s')}."

    def to_table(self) -> Table:
        rows = list(self.outputs.values())
        needs = ["n_needed"] if is_itemised(self.settings) and any(x.n_needed for x in rows) else []
        # Beside a row for the standard deviation, a column of that name would only confuse.
        spread = ["std"] if "statistics" not in self.settings else []
        counts = [k for k in ("n_missing", "n_observations") if any(getattr(x, k) for x in rows)]
        mixing = ["effective_n", "r_hat"] if self.settings.get("chains", 1) > 1 else []
        return interval_table(rows, *spread, "n", *counts, *mixing, *needs)


def is_itemised(settings: dict[str, Any]) -> bool:
    """Whether a run was asked for statistics or tolerances by name, and so shows each in full."""
    is_named = any(isinstance(settings.get(name), dict) for name in ("tol", "rtol"))
    return is_named or "statistics" in settings or "derived" in settings


def nearest_level(wanted: object, levels: Iterable[float | None]) -> float | None:
    """The level that is `wanted` but for rounding, as 0.6000000000000001 is 0.6."""
    if not isinstance(wanted, Real):
        return None
    near = [x for x in levels if x is not None and math.isclose(x, wanted, rel_tol=1e-13)]
    return min(near, key=lambda x: abs(x - float(wanted)), default=None)


def subject(estimate: Estimate) -> str:
    """What it is, as the start of a sentence."""
    return f"The {label_of(estimate)}"


def label_of(estimate: Estimate) -> str:
    if estimate.rival is not None:
        return f"difference {estimate.name!r}"
    if is_category(estimate):
        return f"probability of {estimate.name!r}"
    return quantity_of(estimate)


def quantity_of(estimate: Estimate) -> str:
    """Its statistic and its output, such as "mean of wait"."""
    output, name = estimate.key.output, estimate.key.statistic
    if estimate.statistic in _COMBINED:
        return f"{estimate.statistic} {output!r}"
    if name and name.is_event:
        return f"probability that {'a draw is' if output == SOLE_OUTPUT else output} {name}"
    return estimate.statistic + of_name(output)


def is_category(estimate: Estimate) -> bool:
    """Whether it is the probability of one value of an output that is text."""
    is_plain = estimate.statistic == "probability" and estimate.statistic_name is None
    return is_plain and estimate.name != estimate.key.output


def holding_draws(estimate: Estimate) -> Estimate:
    """Of a whole result, the estimate that holds the draws of its first target's output."""
    if not isinstance(estimate, Result):
        return estimate
    return next(x for x in estimate.outputs.values() if x.key.output == estimate.key.output)


def gathered(outputs: dict[str, Estimate]) -> list[str]:
    """Every estimate's warnings, each once, with the names that it is about."""
    return by_sentence({name: x.warnings for name, x in outputs.items()})


def by_sentence(remarks: Mapping[str, Iterable[str]]) -> list[str]:
    """Each sentence once, after the names that it is about, unless there is only one name."""
    names: dict[str, list[str]] = {}
    for name, sentences in remarks.items():
        for sentence in sentences:
            names.setdefault(sentence, []).append(name)
    if len(remarks) == 1:
        return list(names)
    return [f"{listing(x, _MOST_NAMED)}: " + sentence for sentence, x in names.items()]


def run_warnings(result: Result) -> list[str]:
    """Those that are about the run as a whole, and not about one of its estimates."""
    of_estimates = set(gathered(result.outputs)) if result.warnings else ()
    return [x for x in result.warnings if x not in of_estimates]
