"""Telling whether two blocks hold the same draws."""

import hashlib
import json
import zlib

import numpy as np
from numpy.typing import NDArray

from mcstats.naming.parser import is_counter
from mcstats.samplers.columns import AnyColumn, Categories, Curves, Draws, Labels, Ragged
from mcstats.storage.packing import pack

# The binary digits that count. The last few of `exp` or a matrix product vary with the processor.
_BITS = 24


def digest(draws: Draws, *, is_exact: bool = False) -> str:
    """Checkpoints store these, so the same draws must always give the same one."""
    outputs = sorted((x for x in draws if not is_counter(x)), key=str)
    columns = {str(output): comparable(draws[output]) for output in outputs}
    if not is_exact:
        columns = {name: _rounded(values) for name, values in columns.items()}
    return hashlib.sha256(json.dumps(pack(columns, {})).encode()).hexdigest()[:16]


def _rounded(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """To `_BITS` of each value, or of their spread if that is less, as beside a large offset."""
    spread = float(values.max()) - float(values.min())
    _, exponents = np.frexp(np.fmin(np.abs(values), spread or np.inf))
    with np.errstate(over="ignore"):  # the largest float rounds up
        return np.asarray(np.ldexp(np.rint(np.ldexp(values, _BITS - exponents)), exponents - _BITS))


def comparable(column: AnyColumn) -> NDArray[np.float64]:
    if isinstance(column, Categories):  # whose codes differ from block to block
        checksums = [zlib.crc32(x.encode(errors="replace")) for x in column.names]
        return np.array([*checksums, -1], float).take(column.codes)
    if isinstance(column, Ragged):
        weights = [] if column.weights is None else [column.weights]
        return np.concatenate([column.counts, column.values, *weights], dtype=float)
    if isinstance(column, Curves):
        return np.asarray(np.nan_to_num(column.values).ravel(), float)
    return np.asarray(column.codes if isinstance(column, Labels) else column, float)
