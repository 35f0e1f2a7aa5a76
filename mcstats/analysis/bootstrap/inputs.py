"""From the data and the statistic that a caller passed to the scheme that resamples them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcstats.analysis import data as samples
from mcstats.analysis.bootstrap.schemes import DifferenceScheme, FunctionScheme, Scheme
from mcstats.analysis.bootstrap.statistics import CORRELATION, Statistic
from mcstats.results.estimates import Estimate, RetainedSample
from mcstats.runtime import checks
from mcstats.runtime.arrays import Floats
from mcstats.runtime.errors import raised
from mcstats.runtime.seeds import Purpose, stream
from mcstats.runtime.signatures import accepts, parameters_of
from mcstats.summaries.counts import Counts

# A function of the user's own needs every value in memory, not just the counts.
_MOST_EXPANDED = 50_000_000
# A resample holds a given value with a chance of 0.63, and both of two with 0.40.
_TIES_OF_AN_EXTREME = 0.25
# A shortfall is a mean of the values in its tail, so it needs more of them than a quantile does.
_FEWEST_IN_TAIL = 25

_NEEDS_PAIRS = "if the samples' rows belong together, give paired=True"


@dataclass(frozen=True)
class Problem:
    name: str
    scheme: Scheme
    samples: list[RetainedSample]
    #: What the caller passed for each sample.
    given: list[Any]
    statistic: Statistic
    #: The statistic, if it is the user's own.
    evaluate: "_Evaluate | None" = None

    @property
    def suits_studentizing(self) -> bool:
        """For other statistics it is erratic, or takes a jackknife of every resample."""
        is_quick = not isinstance(self.scheme, FunctionScheme)
        return is_quick and (self.statistic.name == "mean" or self.statistic.is_spread)

    @property
    def in_tail(self) -> float:
        """Of a shortfall, how many values the smallest sample has in the tail."""
        level = self.statistic.shortfall or 0.0
        return round(min(map(_size, self.samples)) * min(level, 1 - level), 9)

    def rests_on_extremes(self, resampled: Floats, level: float) -> bool:
        """Whether the statistic is, in effect, a function of the least and greatest values."""
        least = min(map(_size, self.samples))
        if self.statistic.shortfall is not None:
            return self.in_tail < _FEWEST_IN_TAIL
        if (p := self.statistic.quantile) is not None:
            # The chance that the true quantile lies beyond every value of the smallest sample.
            beyond: float = max(p, 1 - p) ** least
            return beyond > (1 - level) / 2
        value = self.scheme.value
        if self.evaluate is None:
            return False
        columns = [_expanded(sample) for sample in self.samples]
        # An end of the interval is a single extreme value of the data, as for a high quantile.
        alone = [end for x in columns for end in (x.min(), x.max()) if np.sum(x == end) == 1]
        if any(value != end and np.mean(resampled == end) > (1 - level) / 2 for end in alone):
            return True
        if np.mean(resampled == value) < _TIES_OF_AN_EXTREME:
            return False
        ends = [[x.argmin(), x.argmax()] for x in columns]
        inner = [(x > x.min()) & (x < x.max()) for x in columns]
        if self.evaluate.paired:
            ends, inner = [np.ravel(ends).tolist()], [np.all(inner, axis=0)]
        try:
            outer = self.evaluate([np.resize(x, len(y)) for x, y in zip(ends, inner, strict=True)])
            return outer == value != self.evaluate([np.flatnonzero(x) for x in inner])
        except Exception:  # the function need not be defined on such odd samples
            return False


def set_up(data: Any, statistic: Statistic, paired: bool | None, block_size: int | None) -> Problem:
    given, are_rows = _split(_in_order_of(statistic.function, data))
    places = ["data"] if len(given) == 1 else [f"sample {i + 1}" for i in range(len(given))]
    kept = [samples.as_sample(*pair) for pair in zip(given, places, strict=True)]
    sizes = [_size(sample) for sample in kept]
    if min(sizes) < 2:
        raise ValueError("the bootstrap needs at least 2 values in each sample, got 1")
    pairing_was_stated = paired is not None
    paired = len(kept) > 1 and (are_rows or statistic is CORRELATION if paired is None else paired)
    if statistic is CORRELATION and not (paired and len(kept) == 2):
        raise ValueError("a correlation needs two paired columns")
    if paired and len(set(sizes)) > 1:
        raise ValueError(f"paired samples must have the same length, got {sizes}")
    if (paired or block_size) and any(x.counts is not None for x in kept):
        raise ValueError("a result keeps counts, not the order of its draws: pass mc.sample's")
    if statistic.shortcut and len(kept) > 2:
        raise ValueError(
            f"the {statistic.name} takes one sample, or two to compare; got {len(kept)}"
        )

    compares = statistic.shortcut is not None and len(kept) == 2
    name = f"difference in {statistic.name}" if compares else statistic.name
    known = kept, given, statistic
    if statistic.shortcut and not paired and block_size is None:
        schemes = [statistic.shortcut(samples.tallied(x)) for x in kept]
        return Problem(name, DifferenceScheme(*schemes) if compares else schemes[0], *known)
    if statistic.shortcut and statistic.name == "mean" and compares and block_size is None:
        gaps = np.subtract(kept[0].values, kept[1].values, dtype=float)
        return Problem(name, statistic.shortcut(Counts.of(gaps)), *known)

    block_size = (
        1 if block_size is None else checks.whole("block_size", block_size, 1, min(sizes) // 2)
    )
    own = statistic.function
    function = (lambda a, b: own(a) - own(b)) if compares else own
    is_users = statistic.shortcut is None and statistic is not CORRELATION
    if not is_users:
        # NumPy's quantiles overflow on small integers, and refuse bools.
        columns = [_expanded(sample).astype(float) for sample in kept]
    elif len(kept) > 1 and paired and samples.is_frame(data) and not accepts(function, len(kept)):
        columns = [data]
    else:
        # The user's function may well call pandas' methods, and NumPy's of that name differ.
        columns = [
            original if hasattr(original, "iloc") else _expanded(sample)
            for original, sample in zip(given, kept, strict=True)
        ]
    if not accepts(function, len(columns)):
        raise ValueError(f"statistic must take {len(columns)} samples, one for each in the data")
    evaluate = _Evaluate(function, columns, paired)
    scheme = FunctionScheme(evaluate, sizes[:1] if paired else sizes, block_size)
    if len(kept) > 1 and not (paired or pairing_was_stated) and _needs_pairs(evaluate, sizes):
        raise ValueError(f"the statistic depends on how the samples line up: {_NEEDS_PAIRS}")
    return Problem(name, scheme, *known, evaluate if is_users else None)


def _needs_pairs(evaluate: "_Evaluate", sizes: list[int]) -> bool:
    """Whether reordering one sample changes the statistic, though reordering all alike does not."""
    if len(set(sizes)) > 1:
        return False
    rows = np.arange(sizes[0])
    shuffled = stream(0, Purpose.START).permutation(rows)
    # pandas would line the rows up again by their labels.
    columns = [x.set_axis(0 * rows) if hasattr(x, "iloc") else x for x in evaluate.columns]
    orders = (rows, rows), (shuffled, shuffled), (shuffled, rows), (shuffled // 2, rows)
    try:
        value, together, apart, resampled = (
            replace(evaluate, columns=columns)([first, *[others] * (len(sizes) - 1)])
            for first, others in orders
        )
    except Exception:  # it needs those labels, or else will fail on the resamples too
        return False
    # Sums round differently in another order, so the change must be of some size.
    return abs(apart - value) > 1e3 * abs(together - value) + 1e-4 * abs(resampled - value)


@dataclass(frozen=True)
class _Evaluate:
    """The statistic on some rows: one set for each column, or one set for all of them."""

    function: Callable[..., Any]
    columns: list[Any]
    paired: bool

    def __call__(self, rows: list[Any]) -> float:
        chosen = [x.take(rows[index % len(rows)]) for index, x in enumerate(self.columns)]
        try:
            value = self.function(*chosen)
        except (ValueError, IndexError) as error:
            if self.paired or len(chosen) == 1:
                raise
            problem = f"on samples that were resampled separately, the statistic {raised(error)}"
            raise ValueError(f"{problem}; {_NEEDS_PAIRS}") from error
        value = getattr(value, "statistic", value)  # as SciPy's tests return
        if np.size(value) != 1 or np.asarray(value).dtype.kind not in "biuf":
            raise ValueError(f"statistic must return one number, got {type(value).__name__}")
        number = float(np.asarray(value).item())
        return number if math.isfinite(number) else math.nan


def _in_order_of(function: Callable[..., Any], data: Any) -> Any:
    """A table whose columns are named as the function's parameters are, put in their order."""
    if samples.is_frame(data):
        names = [x.name for x in parameters_of(function) or ()]
        if len(names) > 1 and set(names) == set(samples.numeric_columns(data)):
            return data[names + [x for x in data.columns if x not in names]]
    return data


def _split(data: Any) -> tuple[list[Any], bool]:
    """The samples in `data`, and whether they are the columns of a table."""
    if samples.is_frame(data) and len(columns := samples.numeric_columns(data)):
        return [data[column] for column in columns], True
    if isinstance(data, list | tuple) and data:
        first = data[0]
        if isinstance(first, Estimate) or np.ndim(first) > 0:
            # A long list of short rows is a table, as from zip(x, y).
            if (
                isinstance(data, list)
                and not isinstance(first, Estimate)
                and len(data) > len(first)
            ):
                return [list(column) for column in zip(*data, strict=True)], True
            return list(data), False
    if isinstance(data, np.ndarray) and data.ndim == 2:
        if data.shape[1] > data.shape[0]:
            raise ValueError(
                f"an array needs a row for each observation, got the shape {data.shape}"
            )
        return list(data.T), True
    return [data], False


def _size(sample: RetainedSample) -> int:
    return len(sample.values) if sample.counts is None else int(sample.counts.sum())


def _expanded(sample: RetainedSample) -> Any:
    if sample.counts is None:
        return sample.values
    if sample.counts.sum() > _MOST_EXPANDED:
        raise ValueError(f"a function can take at most {_MOST_EXPANDED:,} draws: name a statistic")
    return np.repeat(sample.values, sample.counts)
