"""Walker's alias method, for every row of a sparse matrix of probabilities at once.

SciPy's `DiscreteAliasUrn` samples one distribution; here each walker is in a row of its own.
A row is a power of two of cells, each shared by two outcomes. One 64-bit random number picks
the cell with its top bits, and the outcome by whether it reaches the cell's threshold.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A row's place packs its first cell above the shift that turns a random number into a column,
# so that a walker needs one look-up, not two, to move on.
_SHIFT_BITS = np.uint64(6)
_SHIFT_MASK = np.uint64(63)


@dataclass(frozen=True)
class AliasTable:
    """`pick` gives slots, two to a cell. Callers keep what each slot means in their own arrays."""

    places: NDArray[np.uint64]
    thresholds: NDArray[np.uint64]

    def pick(self, places: Any, random: NDArray[np.uint64]) -> NDArray[np.int64]:
        """A slot for each random number, in the row at one place or each at its own."""
        cells = random >> (places & _SHIFT_MASK)
        cells += places >> _SHIFT_BITS
        slots: NDArray[np.int64] = cells.view(np.int64)
        # Indices are in range by construction, and "clip" is the quickest mode.
        aliased = random >= self.thresholds.take(slots, mode="clip")
        slots += slots
        slots += aliased
        return slots


def count_cells(outcomes_per_row: NDArray[Any]) -> int:
    return int((1 << _column_bits(outcomes_per_row)).sum())


def build_alias(matrix: "csr_array") -> tuple[AliasTable, NDArray[np.int32]]:
    """The table for the rows of `matrix`, and the column that each of its slots stands for."""
    lengths = np.diff(matrix.indptr)
    bits = _column_bits(lengths)
    firsts = np.cumsum(1 << bits) - (1 << bits)
    thresholds = np.empty(count_cells(lengths), np.uint64)
    columns = np.empty((len(thresholds), 2), np.int32)
    for width_bits in np.unique(bits).tolist():
        rows = np.flatnonzero(bits == width_bits)
        across = np.arange(1 << width_bits)
        # Padding repeats the row's last outcome with no weight, so no slot is ever invalid.
        entries = matrix.indptr[rows, None] + np.minimum(across, lengths[rows, None] - 1)
        weights = np.where(across < lengths[rows, None], matrix.data[entries], 0.0)
        order = weights.argsort(axis=1, kind="stable")
        own = matrix.indices[np.take_along_axis(entries, order, axis=1)]
        share, partner = _pair_up(np.take_along_axis(weights, order, axis=1))
        cells = firsts[rows, None] + across
        cell_size = 1 << (64 - width_bits)
        within = np.minimum((share * cell_size).astype(np.uint64), np.uint64(cell_size - 1))
        thresholds[cells] = across.astype(np.uint64) * np.uint64(cell_size) + within
        columns[cells, 0] = own
        columns[cells, 1] = np.take_along_axis(own, partner, axis=1)
    places = (firsts.astype(np.uint64) << _SHIFT_BITS) | (64 - bits).astype(np.uint64)
    return AliasTable(places, thresholds), columns.ravel()


def _column_bits(lengths: NDArray[Any]) -> NDArray[np.int64]:
    bits: NDArray[np.int64] = np.ceil(np.log2(np.maximum(lengths, 2))).astype(np.int64)
    return bits


def _pair_up(weights: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Each cell's share for its own outcome, and the outcome with the rest. Rows are ascending."""
    count, width = weights.shape
    share = weights * (width / weights.sum(axis=1, keepdims=True))
    partner = np.tile(np.arange(width), (count, 1))
    rows = np.arange(count)
    light, heavy = np.zeros(count, np.int64), np.full(count, width - 1)
    for _ in range(width - 1):
        # The heaviest outcome fills light cells until it is light itself, and is filled in turn.
        spent = share[rows, heavy] < 1
        filled = np.where(spent, heavy, light)
        heavy -= spent
        light += ~spent
        partner[rows, filled] = heavy
        share[rows, heavy] -= 1 - share[rows, filled]
    return share.clip(0, 1), partner
