"""How many cycles does a game of Dice and Coin last?"""

from __future__ import annotations

from math import comb

import mcstats as mc
from studies.dicecoin import rules
from studies.dicecoin.rolls import Roller

__all__ = ["dicecoin"]

# A game lasts about 0.7 coins² cycles, so at this limit a single one takes seconds.
MOST_COINS = 1000
MOST_IN_POT = 10_000

# Enough for four players with four coins each and four in the pot: about ten seconds.
MAX_WORK = 3_000_000


@mc.register("dicecoin")
def dicecoin(coins: int = 4, pot: int = 2, players: int = 2, engine: str = "table") -> mc.Game:
    """The Dice and Coin game, whose outputs are its ``cycles`` and its ``loser``.

    Parameters
    ----------
    coins, pot : int
        The coins that each player starts with, and those in the pot.
    players : int
    engine : {"table", "rolls", "literal"}
        ``"table"`` takes many cycles for each random number; ``"rolls"`` rolls every die, and
        takes over where the rules are too large to enumerate; ``"literal"`` calls the rules.
    """
    coins = _count("coins", coins, 0, MOST_COINS)
    pot = _count("pot", pot, 0, MOST_IN_POT)
    players = _count("players", players, 2, len(rules.PLAYERS))
    if engine not in ("table", "rolls", "literal"):
        raise ValueError(f"engine must be table, rolls or literal, got {engine!r}")

    # Counting the ways to share out the coins saves finding out the slow way that they are many.
    states = comb(coins * players + pot + players, players)
    enumerable = states * len(rules.ACTIONS) ** players <= MAX_WORK
    use_rolls = engine == "rolls" or (engine == "table" and not enumerable)
    return mc.Game(
        rules.start(coins, pot, players),
        rules.cycle,
        steps="cycles",
        outcome="loser",
        labels=rules.PLAYERS[:players],
        engine=Roller(coins, pot, players).rolls if use_rolls else engine,
        max_work=MAX_WORK if enumerable else MAX_WORK // 30,
        max_steps=100 * MOST_COINS**2,
    )


def _count(name: str, value: float, least: int, most: int) -> int:
    if isinstance(value, bool) or value not in range(least, most + 1):
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, got {value!r}")
    return int(value)
