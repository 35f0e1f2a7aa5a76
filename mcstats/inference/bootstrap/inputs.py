"""From the data and the statistic that a caller passed to the scheme that resamples them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcstats.inference import data as samples
from mcstats.inference.bootstrap.schemes import DifferenceScheme, FunctionScheme, Scheme
from mcstats.inference.bootstrap.statistics import CORRELATION, Statistic
from mcstats.inference.results import Estimate, Kept
from mcstats.runtime import checks
from mcstats.samplers.functions import accepts

# A function of the user's own needs every value in memory, not just the counts.
_MOST_EXPANDED = 50_000_000


@dataclass(frozen=True)
class Problem:
    name: str
    scheme: Scheme
    samples: list[Kept]


def set_up(data: Any, statistic: Statistic, paired: bool | None, block_size: int | None) -> Problem:
    given, are_rows = _split(data)
    places = ["data"] if len(given) == 1 else [f"sample {i + 1}" for i in range(len(given))]
    kept = [samples.as_sample(*pair) for pair in zip(given, places, strict=True)]
    sizes = [len(x.values) if x.counts is None else int(x.counts.sum()) for x in kept]
    if min(sizes) < 2:
        raise ValueError("the bootstrap needs at least 2 values in each sample, got 1")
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
    if statistic.shortcut and not paired and block_size is None:
        schemes = [statistic.shortcut(samples.tallied(x)) for x in kept]
        return Problem(name, DifferenceScheme(*schemes) if compares else schemes[0], kept)

    block_size = (
        1 if block_size is None else checks.whole("block_size", block_size, 1, min(sizes) // 2)
    )
    own = statistic.function
    function = (lambda a, b: own(a) - own(b)) if compares else own
    if len(kept) > 1 and paired and samples.is_frame(data) and not accepts(function, len(kept)):
        columns = [data]
    else:
        # The user's function may well call pandas' methods, and NumPy's of that name differ.
        keeps_pandas = statistic.shortcut is None and statistic is not CORRELATION
        columns = [
            original if keeps_pandas and hasattr(original, "iloc") else _expanded(sample)
            for original, sample in zip(given, kept, strict=True)
        ]
    if not accepts(function, len(columns)):
        raise ValueError(f"statistic must take {len(columns)} samples, one for each in the data")
    evaluate = _Evaluate(function, columns)
    return Problem(name, FunctionScheme(evaluate, sizes[:1] if paired else sizes, block_size), kept)


@dataclass(frozen=True)
class _Evaluate:
    """The statistic on some rows: one set for each column, or one set for all of them."""

    function: Callable[..., Any]
    columns: list[Any]

    def __call__(self, rows: list[Any]) -> float:
        chosen = [x.take(rows[index % len(rows)]) for index, x in enumerate(self.columns)]
        value = self.function(*chosen)
        value = getattr(value, "statistic", value)  # as SciPy's tests return
        if np.size(value) != 1 or np.asarray(value).dtype.kind not in "biuf":
            raise ValueError(f"statistic must return one number, got {type(value).__name__}")
        number = float(np.asarray(value).item())
        return number if math.isfinite(number) else math.nan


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


def _expanded(sample: Kept) -> Any:
    if sample.counts is None:
        return sample.values
    if sample.counts.sum() > _MOST_EXPANDED:
        raise ValueError(f"a function can take at most {_MOST_EXPANDED:,} draws: name a statistic")
    return np.repeat(sample.values, sample.counts)
