"""The rules of Dice and Coin.

Players take turns with one die, A first. A cycle is one turn for every player. The game ends
when a player must pay and has no coin, and the cycle in which that happens counts.
"""

from __future__ import annotations

from string import ascii_uppercase

import mcstats as mc

PLAYERS = ascii_uppercase

NOTHING, TAKE_ALL, TAKE_HALF, PAY = ACTIONS = range(4)
#: A 1 does nothing, a 2 takes the pot, a 3 takes half of it, and a 4, 5 or 6 pays a coin.
CHANCES = (1 / 6, 1 / 6, 1 / 6, 3 / 6)

#: Each player's coins, then the pot.
State = tuple[int, ...]


def start(coins: int, pot: int, players: int) -> State:
    return (coins,) * players + (pot,)


def cycle(state: State, dice: mc.Dice) -> State | mc.End:
    *purses, pot = state
    for player, coins in enumerate(purses):
        action = dice.choice(ACTIONS, CHANCES)
        if action == PAY:
            if coins == 0:
                return mc.End(PLAYERS[player])
            gain = -1
        elif action == TAKE_ALL:
            gain = pot
        elif action == TAKE_HALF:
            gain = pot // 2
        else:
            gain = 0
        purses[player] += gain
        pot -= gain
    return (*purses, pot)
