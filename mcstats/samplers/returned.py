"""What a model may return, taken apart into named outputs."""

import dataclasses
import inspect
import reprlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcstats.naming.parser import COUNTER, SOLE_OUTPUT
from mcstats.runtime.errors import DrawError
from mcstats.runtime.gaps import as_array
from mcstats.runtime.text import listing

PLAIN_NUMBERS = frozenset({bool, int, float, np.bool_, np.int64, np.float64})

_MOST_LOOKED_AT = 8
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


class Observations:
    """Any number of observations within one draw, such as the waits of a day's patients.

    Their statistics are those of all the patients together, so a busy day counts for more than a
    quiet one. The errors come from the days, as patients of one day are not independent.

    Parameters
    ----------
    values : array_like
        Numbers or bools. There may be none.
    weights : array_like, optional
        One for each value, such as how long it lasted. Only their ratios matter, over all draws.

    Examples
    --------
    >>> import mcstats as mc
    >>> def day(rng):
    ...     patients = rng.poisson(20)
    ...     return {"wait": mc.Observations(rng.exponential(patients / 20, patients))}
    >>> result = mc.estimate(day, statistics=["mean", "95%"], rtol=0.02, seed=1)
    >>> result["wait", "mean"].low < 1.05 < result["wait", "mean"].high
    True
    """

    def __init__(self, values: Iterable[Any], weights: Iterable[Any] | None = None) -> None:
        is_array = hasattr(values, "__array__") or isinstance(values, Sequence)
        if isinstance(values, Mapping) or not (is_array or isinstance(values, Iterable)):
            raise ValueError(f"mc.Observations needs a list or an array, got {values!r}")
        self.values = _array(values if is_array else list(values))
        if self.values.ndim != 1:
            raise ValueError(f"mc.Observations needs one row of values, got {self.values.shape}")
        self.weights = None if weights is None else _checked_weights(weights, len(self.values))

    def __repr__(self) -> str:
        weights = "" if self.weights is None else f", weights={self.weights.tolist()!r}"
        return f"Observations({self.values.tolist()!r}{weights})"


def _checked_weights(given: Any, count: int) -> NDArray[np.float64]:
    weights = _array(list(given) if isinstance(given, Iterator) else given)
    if weights.shape != (count,) or weights.dtype.kind not in "biuf":
        raise ValueError(
            f"mc.Observations needs a number in weights for each of its {count:,} values, got "
            f"{reprlib.repr(given)}"
        )
    if len(bad := weights[~((weights >= 0) & (weights < np.inf))]):
        raise ValueError(
            f"mc.Observations needs weights that are finite and not negative, got {bad[0]:g}"
        )
    return weights.astype(float)


class Indexed(NamedTuple):
    """One draw's curve, at points of its own."""

    x: NDArray[Any]
    values: NDArray[Any]
    x_name: str | None


def snapshot(row: Any) -> Any:
    """One draw as it is now, since a model may fill and return the same object every time.

    That is one output, or a flat dict of them.
    """
    if type(row) in PLAIN_NUMBERS:
        return row
    if type(row) is np.ndarray:
        return row.copy()
    if type(row) is dict and PLAIN_NUMBERS.issuperset(map(type, row.values())):
        return row.copy()
    if _is_indexed_by_time(row):
        return _flattened(row.items(), snapshot)
    if (table := table_columns(row)) is not None:
        return _flattened(_only_row(table).items(), snapshot)
    if hasattr(row, "iloc"):  # a Series
        if row.index.dtype.kind in "iuf":
            return Indexed(np.array(row.index), _array(row), row.index.name and str(row.index.name))
        if row.index.dtype.kind in "mM" and len(row):
            x, x_name = elapsed(row.index)
            return Indexed(x, _array(row), x_name)
        return _flattened(row.items(), snapshot)
    if (fields := _fields(row)) is not None:
        return _flattened(fields, snapshot)
    if type(row) is tuple and row:
        return _flattened(_numbered(row), snapshot)
    if type(row) is list and _mixes_events_and_numbers(row):
        raise DrawError(
            f"returned the list {reprlib.repr(row)}, which would be a curve. For several outputs, "
            "return a tuple or a dict"
        )
    if inspect.iscoroutine(row):
        row.close()
        raise DrawError(
            "is an async function, which this kind of model does not await: use mc.external, or "
            "call it from a plain function through asyncio.run"
        )
    if isinstance(row, list | deque | range) or hasattr(row, "__array__"):
        return row if isinstance(row, np.generic) else _array(row)
    return row.name if isinstance(row, Enum) and not isinstance(row, int | float) else row


def named_arrays(returned: Any) -> Any:
    """Many draws at once: one array, or a flat dict of them."""
    if type(returned) is np.ndarray:
        return returned
    if (table := table_columns(returned)) is not None:
        return table
    fields = _fields(returned)
    if type(returned) is tuple and returned and np.ndim(returned[0]):  # and not a draw in each
        fields = _numbered(returned)
    return returned if fields is None else _flattened(fields, named_arrays)


def table_columns(table: Any) -> dict[Any, NDArray[Any]] | None:
    """The columns of a pandas, polars or Arrow table, with NaN or None for nulls; else None."""
    if isinstance(table, tuple | Mapping) or dataclasses.is_dataclass(table):
        return None  # any of these may have a field called "columns"
    if type(table).__name__ == "LazyFrame":  # of polars
        table = table.collect()
    if not hasattr(table, "columns"):
        return None
    names = list(getattr(table, "column_names", table.columns))
    if len(set(names)) < len(names):
        raise DrawError(f"returned two columns of the same name, among {listing(names)}")
    return {name: as_array(table[name]) for name in names}


def elapsed(times: Any) -> tuple[NDArray[np.float64], str]:
    """An index of dates or durations, in the longest unit of which it spans at least two."""
    is_dated = times.dtype.kind == "M"
    seconds = np.array((times - times[0] if is_dated else times).total_seconds())
    unit = next((unit for unit, size in _UNITS.items() if np.ptp(seconds) >= 2 * size), "seconds")
    return seconds / _UNITS[unit], f"{unit} from the start" if is_dated else unit


def _is_indexed_by_time(table: Any) -> bool:
    """Whole numbers with no name may only count the rows, as they do a table of patients."""
    if not (hasattr(table, "select_dtypes") and len(table) > 1):
        return False
    kind = table.index.dtype.kind
    is_time = kind in "fmM" or (kind in "iu" and table.index.name is not None)
    return bool(is_time and table.index.is_monotonic_increasing and table.index.is_unique)


def _only_row(table: dict[Any, NDArray[Any]]) -> dict[Any, Any]:
    if (rows := len(next(iter(table.values()), [None]))) != 1:
        raise DrawError(
            f"returned a table of {rows:,} rows, where a draw is one. Return one row; or a column "
            'as mc.Observations(table["wait"]); or, for curves, table.set_index("time")'
        )
    return {name: column[0] for name, column in table.items()}


def _fields(value: Any) -> Iterable[tuple[Any, Any]] | None:
    if isinstance(value, Mapping):
        return [(COUNTER, 0), *value.items()] if isinstance(value, Counter) else value.items()
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return zip(value._fields, value, strict=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [(x.name, getattr(value, x.name)) for x in dataclasses.fields(value)]
    return None


def _numbered(items: tuple[Any, ...]) -> list[tuple[str, Any]]:
    return [(f"{SOLE_OUTPUT}[{place}]", item) for place, item in enumerate(items)]


def _mixes_events_and_numbers(items: list[Any]) -> bool:
    kinds = set(map(type, items[:_MOST_LOOKED_AT]))
    return bool(kinds & {bool, np.bool_} and kinds & (PLAIN_NUMBERS - {bool, np.bool_}))


def _flattened(fields: Iterable[tuple[Any, Any]], convert: Any) -> dict[Any, Any]:
    """Nested names are joined by a dot, as `pandas.json_normalize` joins them."""
    pairs: list[tuple[Any, Any]] = []
    for key, value in fields:
        inner = convert(value)
        is_nested = type(inner) is dict
        pairs += [(f"{key}.{k}", x) for k, x in inner.items()] if is_nested else [(key, inner)]
    if len(flat := dict(pairs)) < len(pairs):
        raise DrawError(f"returned two outputs of the same name: {listing(k for k, _ in pairs)}")
    return flat


def _array(values: Any) -> NDArray[Any]:
    try:
        return as_array(values).copy()
    except ValueError:  # its items are of unequal shapes, which the first bad one will show
        return np.fromiter(values, object)
