"""Telling whether two blocks hold the same draws."""

import hashlib
import json
import zlib

import numpy as np
from numpy.typing import NDArray

from mcstats.samplers.columns import (
    COUNTER,
    AnyColumn,
    Categories,
    Curves,
    Draws,
    Labels,
    Ragged,
)
from mcstats.storage.packing import pack


def digest(draws: Draws) -> str:
    """Checkpoints store these, so the same draws must always give the same one."""
    columns = {
        name: comparable(draws[name]) for name in sorted(draws) if not name.endswith(COUNTER)
    }
    return hashlib.sha256(json.dumps(pack(columns, {})).encode()).hexdigest()[:16]


def comparable(column: AnyColumn) -> NDArray[np.float64]:
    if isinstance(column, Categories):  # whose codes differ from block to block
        checksums = [zlib.crc32(x.encode(errors="replace")) for x in column.names]
        return np.array([*checksums, -1], float).take(column.codes)
    if isinstance(column, Ragged):
        return np.concatenate([column.counts, column.values], dtype=float)
    if isinstance(column, Curves):
        return np.asarray(np.nan_to_num(column.values).ravel(), float)
    return np.asarray(column.codes if isinstance(column, Labels) else column, float)
