"""The table engine for games: many steps for each random number, over a block of games at once."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.games.alias import build_alias
from mcstats.games.enumeration import ENDED, Moves
from mcstats.games.game_law import check_ends
from mcstats.games.jumps import jumps_with_totals, plain_jumps
from mcstats.games.totals import amounts
from mcstats.runtime.errors import DrawError
from mcstats.samplers.calls import check_clock
from mcstats.samplers.columns import Labels

#: The memory that a table of more than one step may take.
TABLE_BYTES = 16 * 2**20

_BYTES_PER_CELL = 28
_BYTES_PER_TOTAL = 16

#: Each game's length and ending, and a row for each total.
Played = tuple[NDArray[Any], Labels, NDArray[np.float64]]


class GameTable:
    """For each state, where a game stands `stride` steps later, or when and how it ended."""

    def __init__(
        self,
        moves: Moves,
        labels: tuple[Hashable, ...],
        max_bytes: int = TABLE_BYTES,
        totals: tuple[str, ...] = (),
    ) -> None:
        check_ends(moves)
        code_of = {label: code for code, label in enumerate(labels)}
        codes = np.array([code_of.get(event, ENDED) for event in moves.events])
        max_cells = max_bytes // (_BYTES_PER_CELL + _BYTES_PER_TOTAL * len(totals))
        if totals or moves.totals:
            jumps = jumps_with_totals(moves, codes, amounts(moves.added, totals), max_cells)
        else:
            jumps = plain_jumps(moves, codes, max_cells)
        self.labels, self.stride = labels, jumps.stride
        self._alias, column = build_alias(jumps.chances)
        # What each slot means.
        self._steps = jumps.steps.astype(np.int8)[column]
        self._ending = jumps.ending.astype(np.min_scalar_type(-len(labels)))[column]
        self._next_place = self._alias.places[jumps.target.clip(0)][column]
        self._amounts = jumps.amounts.take(column, axis=1)

    @np.errstate(over="ignore", invalid="ignore")  # totals are checked once the games are over
    def play(
        self, rng: np.random.Generator, size: int, max_draws: int, deadline: float | None
    ) -> Played:
        """`size` games. Each is finished, or long ones would be lost."""
        slots = self._alias.pick(self._alias.places[0], rng.bit_generator.random_raw(size))
        steps = self._steps.take(slots, mode="clip").astype(np.int64)
        ending: NDArray[Any] = self._ending.take(slots, mode="clip")
        sums = self._amounts.take(slots, axis=1, mode="clip")
        playing = np.flatnonzero(ending == ENDED)
        slots = slots[playing]
        for _ in range(max_draws):
            if not len(playing):
                return steps, Labels(ending, self.labels), sums
            check_clock(deadline)
            random = rng.bit_generator.random_raw(len(playing))
            slots = self._alias.pick(self._next_place[slots], random)
            steps[playing] += self._steps[slots]
            for total, amount in zip(sums, self._amounts, strict=True):
                total[playing] += amount[slots]
            ending[playing] = reached = self._ending[slots]
            goes_on = reached == ENDED
            playing, slots = playing[goes_on], slots[goes_on]
        raise never_ended(max_draws * self.stride, int(playing[0]) if len(playing) else None)


def never_ended(steps: int, offset: int | None) -> DrawError:
    problem = f"played {steps:,} steps of a game that may never end (max_steps raises that limit)"
    return DrawError(problem, offset)
