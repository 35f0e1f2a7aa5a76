"""The table engine for games: many steps for each random number, over a block of games at once."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcstats.games.alias import build_alias, count_cells
from mcstats.games.enumeration import ENDED, Moves
from mcstats.games.game_law import check_ends
from mcstats.runtime.errors import DrawError
from mcstats.samplers.base import check_clock
from mcstats.samplers.columns import Labels

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_STEPS_PER_DRAW = 64
#: The memory that a table of more than one step may take.
TABLE_BYTES = 16 * 2**20

_BYTES_PER_CELL = 28
_ROWS_PER_PRODUCT = 256


class GameTable:
    """For each state, where a game stands `stride` steps later, or when and how it ended."""

    def __init__(
        self, moves: Moves, labels: tuple[Hashable, ...], max_bytes: int = TABLE_BYTES
    ) -> None:
        from scipy.sparse import hstack

        check_ends(moves)
        states, events = len(moves.states), len(moves.events)
        # Columns: each state, then each event at step 1, each at step 2, and so on.
        ahead = hstack([moves.to_states(), moves.to_events(moves.target == ENDED)], format="csr")
        self.stride = 1
        while self.stride < MOST_STEPS_PER_DRAW:
            doubled = _twice_as_far(ahead, max_bytes // _BYTES_PER_CELL)
            if doubled is None:
                break
            ahead, self.stride = doubled, 2 * self.stride
        ahead.sort_indices()
        self._alias, column = build_alias(ahead)

        self.labels = labels
        code_of = {label: code for code, label in enumerate(labels)}
        codes = np.array([code_of.get(event, ENDED) for event in moves.events])
        ended = column >= states
        step, event = np.divmod(column - states, events)
        # What each slot means.
        self._steps = np.where(ended, step + 1, self.stride).astype(np.int8)
        self._ending = np.where(ended, codes[event], ENDED).astype(np.min_scalar_type(-len(labels)))
        self._next_place = self._alias.places[np.where(ended, 0, column)]

    def play(
        self, rng: np.random.Generator, size: int, max_draws: int, deadline: float | None
    ) -> tuple[NDArray[np.int64], Labels]:
        """The length and ending of `size` games. Each is finished, or long ones would be lost."""
        slots = self._alias.pick(self._alias.places[0], rng.bit_generator.random_raw(size))
        steps = self._steps.take(slots, mode="clip").astype(np.int64)
        ending: NDArray[Any] = self._ending.take(slots, mode="clip")
        playing = np.flatnonzero(ending == ENDED)
        slots = slots[playing]
        for _ in range(max_draws):
            if not len(playing):
                return steps, Labels(ending, self.labels)
            check_clock(deadline)
            random = rng.bit_generator.random_raw(len(playing))
            slots = self._alias.pick(self._next_place[slots], random)
            steps[playing] += self._steps[slots]
            ending[playing] = reached = self._ending[slots]
            goes_on = reached == ENDED
            playing, slots = playing[goes_on], slots[goes_on]
        raise never_ended(max_draws * self.stride, int(playing[0]) if len(playing) else None)


def never_ended(steps: int, offset: int | None) -> DrawError:
    problem = f"played {steps:,} steps of a game that may never end (max_steps raises that limit)"
    return DrawError(problem, offset)


def _twice_as_far(ahead: "csr_array", max_cells: int) -> "csr_array | None":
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
