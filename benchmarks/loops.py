"""The two games as a user would write them by hand: in plain Python, and compiled by Numba."""

import random

import numba
import numpy as np


def dicecoin_in_python(games: int) -> float:
    uniform, total = random.uniform, 0
    for _ in range(games):
        purses, pot, turn = [4, 4], 2, 0
        while True:
            player, roll = turn & 1, uniform(0, 6)
            if roll >= 3:
                if not purses[player]:
                    break
                purses[player] -= 1
                pot += 1
            elif roll >= 1:
                taken = pot if roll < 2 else pot // 2
                purses[player] += taken
                pot -= taken
            turn += 1
        total += turn // 2 + 1
    return total / games


@numba.njit
def dicecoin_in_numba(rng: np.random.Generator, games: int) -> float:
    total = 0
    for _ in range(games):
        mine, theirs, pot, turn = 4, 4, 2, 0
        while True:
            roll = int(rng.random() * 6) + 1
            if roll >= 4:
                if mine == 0:
                    break
                gain = -1
            else:
                gain = pot if roll == 2 else pot // 2 if roll == 3 else 0
            mine, theirs, pot, turn = theirs, mine + gain, pot - gain, turn + 1
        total += turn // 2 + 1
    return total / games


@numba.njit
def _chance(rng: np.random.Generator, square: int) -> int:
    card = int(rng.random() * 16)
    if card < 6:
        return (1, 25, 12, 11, 16, 40)[card]
    if card == 6:
        return 29 if 13 <= square < 29 else 13
    return (square - 4) % 40 + 1 if card == 7 else square


@numba.njit
def monopoly_in_numba(rng: np.random.Generator, turns: int) -> float:
    """Jail's share under the rules named doubles."""
    landings, square = np.zeros(41, np.int64), 1
    for _ in range(turns):
        distance, jailed = 0, True
        for _ in range(3):
            first, second = int(rng.random() * 6), int(rng.random() * 6)
            distance += first + second + 2
            if first != second:
                jailed = False
                break
        square = 11 if jailed else (square - 1 + distance) % 40 + 1
        landings[square] += 1
        if square in (8, 23, 37):
            moved = _chance(rng, square)
            landings[moved] += moved != square
            square = moved
        if square in (3, 18, 34):
            card = int(rng.random() * 16)
            moved = (1, 11, 2)[card] if card < 3 else _chance(rng, square) if card == 3 else square
            landings[moved] += moved != square
            square = moved
        if square == 31:
            square = 11
            landings[square] += 1
    return landings[11] / landings.sum()
