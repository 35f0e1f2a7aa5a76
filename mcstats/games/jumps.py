"""Where a game stands many steps later, by repeated squaring of its moves."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mcstats.games.alias import count_cells
from mcstats.games.enumeration import ENDED, Moves

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_STEPS_PER_DRAW = 64

_ROWS_PER_PRODUCT = 256
# Sorting this many pairs of jumps takes a few hundredths of a second.
_MOST_PAIRS = 2**17

T = TypeVar("T")


class Jumps(NamedTuple):
    """`chances` has a row for each state. The arrays say what each of its columns means."""

    chances: "csr_array"
    #: The steps in a jump that does not end the game.
    stride: int
    steps: NDArray[Any]
    #: The next state and the ending's code. One of the two is `ENDED`.
    target: NDArray[Any]
    ending: NDArray[Any]
    #: A row for each total.
    amounts: NDArray[np.float64]


def plain_jumps(moves: Moves, codes: NDArray[Any], max_cells: int) -> Jumps:
    """Of a game without totals. `codes` has each event's ending."""
    from scipy.sparse import hstack

    states = len(moves.states)
    # Columns: each state, then each event at step 1, each at step 2, and so on.
    ahead = hstack([moves.to_states(), moves.to_events(moves.target == ENDED)], format="csr")
    ahead, stride = _doubled(ahead, lambda x: _squared(x, max_cells))
    ahead.sort_indices()
    column = np.arange(ahead.shape[1])
    ended = column >= states
    step, event = np.divmod(column - states, len(codes))
    steps, target = np.where(ended, step + 1, stride), np.where(ended, ENDED, column)
    ending = np.where(ended, codes[event], ENDED)
    return Jumps(ahead, stride, steps, target, ending, np.empty((0, len(column))))


def jumps_with_totals(
    moves: Moves, codes: NDArray[Any], amounts: NDArray[np.float64], max_cells: int
) -> Jumps:
    """`amounts` has a column for each event. Paths that add different amounts are kept apart."""
    from scipy.sparse import csr_array

    ones = np.ones(len(moves.source))
    rows = moves.source, moves.target, codes[moves.event], ones, *amounts[:, moves.event]
    paths = _Paths(np.array(rows), moves.probability)
    paths, stride = _doubled(paths, lambda x: x.joined(min(max_cells, _MOST_PAIRS)))
    source, target, ending, steps = paths.rows[:4].astype(np.int64)
    chances = csr_array((paths.probability, (source, np.arange(len(source)))))
    return Jumps(chances, stride, steps, target, ending, paths.rows[4:])


def _doubled(jumps: T, twice_as_far: Callable[[T], T | None]) -> tuple[T, int]:
    """The longest jumps that fit, and their stride."""
    stride = 1
    while stride < MOST_STEPS_PER_DRAW and (longer := twice_as_far(jumps)) is not None:
        jumps, stride = longer, 2 * stride
    return jumps, stride


def _squared(ahead: "csr_array", max_cells: int) -> "csr_array | None":
    """The matrix for twice as many steps, or None as soon as it is clear that it will not fit."""
    from scipy.sparse import hstack, vstack

    states = ahead.shape[0]
    parts, cells = [], 0
    for first in range(0, states, _ROWS_PER_PRODUCT):
        rows = ahead[first : first + _ROWS_PER_PRODUCT]
        later = rows[:, :states] @ ahead
        parts.append(hstack([later[:, :states], rows[:, states:], later[:, states:]], format="csr"))
        cells += count_cells(np.diff(parts[-1].indptr))
        if cells > max_cells:
            return None
    return vstack(parts, format="csr")


class _Paths(NamedTuple):
    """A column for each, in order of source: its source, target, ending, steps and amounts."""

    rows: NDArray[np.float64]
    probability: NDArray[np.float64]

    def joined(self, most: int) -> "_Paths | None":
        """Each followed by every one from where it leads; or None if that makes too many."""
        source, target = self.rows[:2].astype(np.int64)
        going = np.flatnonzero(target != ENDED)
        counts = np.bincount(source)[target[going]]
        if not 0 < counts.sum() <= most:
            return None
        first = np.repeat(going, counts)
        starts = source.searchsorted(target[going]) - (counts.cumsum() - counts)
        second = np.repeat(starts, counts) + np.arange(len(first))
        with np.errstate(over="ignore"):
            sums = self.rows[3:, first] + self.rows[3:, second]
        pairs = np.vstack([source[first], self.rows[1:3, second], sums])
        rows = np.hstack([self.rows[:, target == ENDED], pairs])
        chances = self.probability[first] * self.probability[second]
        chances = np.concatenate([self.probability[target == ENDED], chances])
        order = np.lexsort(rows[::-1])
        rows = rows[:, order]
        distinct = np.flatnonzero(np.append(True, (rows[:, 1:] != rows[:, :-1]).any(axis=0)))
        joined = _Paths(rows[:, distinct], np.add.reduceat(chances[order], distinct))
        return joined if np.isfinite(sums).all() else None
