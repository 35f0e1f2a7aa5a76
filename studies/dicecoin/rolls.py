"""Dice and Coin with every die really rolled, over many games at once.

This shares no code with the rules or the table engine, which makes it the check on both.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Dropping finished games costs about as much as playing this many cycles of them.
_CYCLES_PER_SWEEP = 8


@dataclass(frozen=True)
class Roller:
    """Plays games under one set of rules."""

    coins: int
    pot: int
    players: int

    def rolls(self, rng: np.random.Generator, size: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The cycles and the loser (0 for A) of `size` games."""
        # The narrowest integers are the quickest. A finished game plays on, harmlessly, until
        # the next sweep: it may wrap round, but it is never read again.
        money = np.min_scalar_type(-(self.coins * self.players + self.pot + 2))
        purses = np.full((self.players, size), self.coins, money)
        pot = np.full(size, self.pot, money)
        playing = np.arange(size)
        turns = np.empty(size, np.int64)
        turns_so_far, sweep = 0, _CYCLES_PER_SWEEP * self.players
        while len(playing):
            survived = _play_turns(purses, pot, _roll(rng, sweep, len(playing)))
            turns[playing] = survived.astype(np.int64) + turns_so_far
            going_on = np.flatnonzero(survived == sweep)
            playing, pot, purses = playing[going_on], pot[going_on], purses.take(going_on, axis=1)
            turns_so_far += sweep
        cycles = turns // self.players
        return cycles + 1, turns - cycles * self.players


def _play_turns(
    purses: NDArray[Any], pot: NDArray[Any], faces: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """Play a row of `faces` for each turn, in place. Returns the turns that each game survived."""
    takes_all, takes_half, pays = (
        test.view(np.int8) for test in (faces == 2, faces == 3, faces >= 4)
    )
    alive = np.ones(len(pot), bool)
    survived = np.zeros(len(pot), np.uint8)
    for turn in range(len(faces)):
        purse = purses[turn % len(purses)]
        gain = pot // 2
        gain *= takes_half[turn]
        gain += pot * takes_all[turn]
        gain -= pays[turn]
        purse += gain
        pot -= gain
        alive &= purse >= 0
        survived += alive.view(np.uint8)
    return survived


def _roll(rng: np.random.Generator, turns: int, games: int) -> NDArray[np.uint8]:
    """Fair dice from random bytes, several times as fast as `rng.integers`."""
    count = turns * games
    faces = rng.bit_generator.random_raw(count // 8 + 1).view(np.uint8)[:count] // 42 + 1
    # 252 of a byte's values make six equal faces. The other four make a 7: roll those again.
    cocked = np.flatnonzero(faces == 7)
    faces[cocked] = rng.integers(1, 7, len(cocked), dtype=np.uint8)
    return faces.reshape(turns, games)
