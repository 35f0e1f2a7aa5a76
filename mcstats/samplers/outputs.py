"""Turning what a user's function returned into columns of finite numbers, or saying why not."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.errors import DrawError, raised
from mcstats.runtime.text import listing
from mcstats.samplers.base import SOLE_OUTPUT, Draws

_WANTED = "a draw must be a number, a bool, or a dict of them"
_IMMUTABLE = frozenset({bool, int, float, np.bool_, np.int64, np.float64})


def snapshot(row: Any) -> Any:
    """A single draw as it is now: a model may fill and return the same dict or array every time."""
    if type(row) in _IMMUTABLE:
        return row
    if isinstance(row, np.ndarray):
        return row.copy()
    if not isinstance(row, dict | Mapping):
        return row
    if _IMMUTABLE.issuperset(map(type, row.values())):
        return dict(row)
    return {key: x.copy() if isinstance(x, np.ndarray) else x for key, x in row.items()}


def failure_after(rows: list[Any], error: BaseException) -> DrawError:
    """The failure of the draw after `rows`. If one of those was bad, that is raised instead."""
    if rows:
        from_rows(rows)
    return DrawError(raised(error), len(rows))


def from_rows(rows: list[Any]) -> Draws:
    """Columns from single draws, each a number or a mapping of them."""
    first = rows[0]
    if not isinstance(first, Mapping):
        return {SOLE_OUTPUT: _numbers(rows, "")}
    keys = first.keys()
    for offset, row in enumerate(rows):
        if not isinstance(row, Mapping) or row.keys() != keys:
            found = list(row) if isinstance(row, Mapping) else [SOLE_OUTPUT]
            raise DrawError(changed_keys(found, list(keys)), offset)
    return {
        name: _numbers([row[key] for row in rows], f" for {name!r}")
        for key, name in _names(first).items()
    }


def from_arrays(returned: Any, size: int, keep: int) -> Draws:
    """The first `keep` rows of an array of `size`, or of a mapping or DataFrame of such."""
    if not (isinstance(returned, Mapping) or hasattr(returned, "columns")):
        return {SOLE_OUTPUT: column(returned, size, keep)}
    return {
        name: column(returned[key], size, keep, f" for {name!r}")
        for key, name in _names(returned).items()
    }


def changed_keys(found: Sequence[Any], expected: Sequence[Any]) -> str:
    return f"returned the keys {listing(found)} where earlier draws had {listing(expected)}"


def _names(mapping: Any) -> dict[Any, str]:
    names = {key: str(key) for key in mapping}
    if not names:
        raise DrawError("returned an empty dict", 0)
    if len(set(names.values())) < len(names):
        raise DrawError(f"returned keys that read the same as text: {listing(names)}", 0)
    return names


def column(values: Any, size: int, keep: int, where: str = "") -> NDArray[Any]:
    """The first `keep` of what should be `size` finite numbers."""
    if isinstance(values, list | tuple):
        shape: tuple[int, ...] = (len(values),)
    else:
        if np.ma.is_masked(values):
            values = values.astype(float).filled(np.nan)
        values = np.asarray(values)
        shape = values.shape
    if shape != (size,):
        found = f"an array of shape {shape}" if shape else reprlib.repr(values.item())
        raise DrawError(f"returned {found}{where} when asked for an array of length {size}")
    return _numbers(values[:keep], where)


def _numbers(values: Any, where: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError:  # ragged
        array = np.empty((0, 0))
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        array = np.array([_number(item, offset, where) for offset, item in enumerate(values)])
    if array.dtype.kind == "f" or array.dtype == np.uint64:
        array = array.astype(np.float64, copy=False)
        # Any NaN or infinity spoils the sum, which is quicker to find than they are.
        if not math.isfinite(np.einsum("i->", array)) and not (finite := np.isfinite(array)).all():
            offset = int(finite.argmin())
            found = "NaN" if np.isnan(array[offset]) else "infinity"
            raise DrawError(f"returned {found}{where}", offset)
    return array


def _number(item: Any, offset: int, where: str) -> float:
    if isinstance(item, np.ndarray | np.generic) and item.ndim == 0 and item.dtype.kind not in "mM":
        item = item.item()
    if not isinstance(item, Real | Decimal) or isinstance(item, np.timedelta64):
        kind = "the text " if isinstance(item, str | bytes) else ""
        raise DrawError(f"returned {kind}{reprlib.repr(item)}{where} ({_WANTED})", offset)
    try:
        return float(item)
    except OverflowError:
        raise DrawError(f"returned a number too large for a float{where}", offset) from None
