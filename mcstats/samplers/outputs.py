"""Turning what a model returned for a block into a column for each output."""

import reprlib
import struct
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.naming.parser import SOLE_OUTPUT, counters_in, is_count, is_counter
from mcstats.runtime.errors import DrawError
from mcstats.runtime.gaps import as_array
from mcstats.runtime.text import listing
from mcstats.samplers.cells import as_column, finite_numbers
from mcstats.samplers.columns import AnyColumn, Draws, for_output
from mcstats.samplers.returned import PLAIN_NUMBERS, named_arrays, snapshot


def from_rows(rows: list[Any], omits: bool) -> Draws:
    """Columns from the snapshots of single draws. Unless it `omits` them, gaps are refused."""
    first = rows[0]
    if type(first) is not dict:
        return {SOLE_OUTPUT: _sole_column(rows, omits)}
    if counters := counters_in(first):
        keys = (key for row in rows if type(row) is dict for key in row)
        zeros = {key: 0 for key in keys if is_count(key, counters)}
        rows = [zeros | row if type(row) is dict else row for row in rows]
    names = _names(rows[0])
    if (columns := _plain_columns(rows)) is not None:
        return dict(zip(names.values(), columns, strict=True))
    for offset, row in enumerate(rows):
        if type(row) is not dict or row.keys() != names.keys():
            found = list(row) if type(row) is dict else [SOLE_OUTPUT]
            raise DrawError(changed_keys(found, list(names)), offset)
    return {name: as_column([row[key] for row in rows], name, omits) for key, name in names.items()}


def from_arrays(returned: Any, size: int, keep: int, omits: bool) -> Draws:
    """The first `keep` rows of an array of `size`, or of several under their names."""
    is_plain = type(returned) is np.ndarray and returned.shape == (size,) and not omits
    if is_plain and returned.dtype.kind in "biuf":  # the usual case, which must be quick
        return {SOLE_OUTPUT: finite_numbers(returned if keep == size else returned[:keep], "")}
    if type(arrays := named_arrays(returned)) is not dict:
        return {SOLE_OUTPUT: as_column(_first_of(arrays, size, keep, ""), SOLE_OUTPUT, omits)}
    return {
        name: as_column(_first_of(arrays[key], size, keep, for_output(name)), name, omits)
        for key, name in _names(arrays).items()
    }


def numbers(values: Any, size: int) -> NDArray[Any]:
    """What should be `size` finite numbers."""
    return finite_numbers(_first_of(values, size, size, ""), "")


def changed_keys(found: Sequence[Any], expected: Sequence[Any]) -> str:
    found, expected = ([x for x in keys if not is_counter(x)] for keys in (found, expected))
    problem = f"returned the keys {listing(found)} where earlier draws had {listing(expected)}"
    return f"{problem} (a draw must give every output: 0 for a count, or None if it has no value)"


def _sole_column(rows: list[Any], omits: bool) -> AnyColumn:
    try:
        return as_column(rows, SOLE_OUTPUT, omits)
    except DrawError as error:
        if type(row := rows[error.offset or 0]) is not dict:
            raise
        raise DrawError(changed_keys(list(row), [SOLE_OUTPUT]), error.offset) from None


def _names(mapping: dict[Any, Any]) -> dict[Any, str]:
    names = dict(zip(mapping, map(str, mapping), strict=True))
    if not names:
        raise DrawError("returned an empty dict", 0)
    if len(set(names.values())) < len(names):
        raise DrawError(f"returned keys that read the same as text: {listing(names)}", 0)
    return names


def _plain_columns(rows: list[Any]) -> list[NDArray[Any]] | None:
    """In one step, if all the rows have the same keys and the same types of finite number."""
    if set(map(type, rows)) != {dict} or list(chain(*rows)) != list(rows[0]) * len(rows):
        return None
    cells, types = list(chain(*map(dict.values, rows))), list(map(type, rows[0].values()))
    if not PLAIN_NUMBERS.issuperset(types) or list(map(type, cells)) != types * len(rows):
        return None
    try:
        packed = struct.pack(f"{len(cells)}d", *cells)  # twice as quick as NumPy's own way
    except (struct.error, OverflowError):
        return None
    table = np.frombuffer(packed).reshape(len(rows), -1).T.copy()
    if not np.abs(table).max() < 2**53:  # NaN, infinity, or an integer that a float would round
        return None
    as_type: dict[type, Any] = {kind: table.astype(kind, copy=False) for kind in set(types)}
    return [as_type[kind][place] for place, kind in enumerate(types)]


def _first_of(values: Any, size: int, keep: int, where: str) -> Any:
    """As an array of numbers if they are that, and else as a list of snapshots."""
    if isinstance(values, list | tuple):
        shape: tuple[int, ...] = (len(values),)
    else:
        values = as_array(values)
        is_curves = values.ndim == 2 and values.shape[1] > 1 and len(values) == size
        shape = (size,) if is_curves else values.shape
    if shape != (size,):
        found = f"an array of shape {shape}" if shape else reprlib.repr(values.item())
        raise DrawError(f"returned {found}{where} when asked for an array of length {size}")
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf":
        return values[:keep]
    kept = values[:keep]
    return list(kept if PLAIN_NUMBERS.issuperset(map(type, kept)) else map(snapshot, kept))
