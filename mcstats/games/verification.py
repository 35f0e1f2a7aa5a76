"""Checking enumerated rules against literal play, so that the tables are of the user's game.

Enumeration takes `step` to depend only on its state and its dice, and equal states to be alike.
"""

import pickle
import random
import reprlib
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from mcstats.games.dice import Dice, RandomDice, take_added
from mcstats.games.enumeration import (
    ENDED,
    NO_STATE,
    Interpreter,
    Moves,
    Outcome,
    Step,
    unrepeatable,
)
from mcstats.runtime.errors import MODEL_ERRORS, SamplerError, raised
from mcstats.runtime.seeds import Purpose, stream

#: The literal steps that are checked, unless they take longer than this.
STEPS, SECONDS = 2000, 1.0

#: Each die's number of faces, and the index that it showed.
Rolls = list[tuple[int, int]]

_OTHER_DICE = object()


def verify(moves: Moves, step: Step, interpret: Interpreter) -> None:
    """Raise `SamplerError` if literal play does anything that `moves` would not."""

    def play(state: Any, dice: Dice) -> Any:
        try:
            return *interpret(step(state, dice)), take_added(dice)
        except _OtherDice:
            return _OTHER_DICE
        except MODEL_ERRORS as error:
            place = f"from the state {reprlib.repr(state)}"
            raise SamplerError(f"{place}, step {raised(error)}") from error

    def replay(state: Any, rolls: Rolls) -> Any:
        return play(state, _ReplayedDice(rolls))

    def mismatch(state: Any, rolls: Rolls) -> SamplerError:
        listed = moves.states[numbers[state]]
        first, second, *again = (replay(x, rolls) for x in (state, listed) * 2)
        if listed is state or first == second or again != [first, second]:
            return unrepeatable(state)
        return SamplerError(
            f"the states {reprlib.repr(listed)} and {reprlib.repr(state)} count as equal, but step "
            "treats them differently: make them unequal (1, 1.0 and True are equal, and a field "
            'with compare=False is not compared), or give engine="literal"'
        )

    @cache
    def outcomes(number: int) -> list[Outcome]:
        rows = slice(*moves.source.searchsorted([number, number + 1]))
        pairs = zip(moves.target[rows].tolist(), moves.event[rows].tolist(), strict=True)
        return [
            (NO_STATE if k == ENDED else moves.states[k], moves.events[i], moves.added[i])
            for k, i in pairs
        ]

    numbers = {state: number for number, state in enumerate(moves.states)}
    # A stream of its own, so that the same rules pass or fail in every run.
    dice, generators = _RecordedDice(stream(0, Purpose.START, 0)), _global_generators()
    played: list[tuple[Any, Rolls, Any]] = []
    state, deadline = moves.states[0], time.monotonic() + SECONDS
    while len(played) < STEPS and time.monotonic() < deadline:
        dice.rolls = []
        outcome = play(state, dice)
        if outcome not in outcomes(numbers[state]):
            raise mismatch(state, dice.rolls)
        played.append((state, dice.rolls, outcome))
        state = moves.states[0] if outcome[0] is NO_STATE else outcome[0]

    # Another thread may be what moved those generators, so one step must be seen to, every time.
    for state, rolls, _ in played if _global_generators() != generators else ():
        seen = [_global_generators()]
        while len(seen) == len(set(seen)) < 4:
            replay(state, rolls)
            seen.append(_global_generators())
        if len(set(seen)) == 4:
            raise SamplerError(
                f"from the state {reprlib.repr(state)}, step drew from `random` or `np.random`: it "
                "must get all its chance from `dice`"
            )
    # Backwards, so that whatever the rules remember outside the state is no longer the same.
    for state, rolls, outcome in reversed(played):
        if replay(moves.states[numbers[state]], rolls) != outcome:
            raise mismatch(state, rolls)


def _global_generators() -> tuple[Any, bytes]:
    return random.getstate(), pickle.dumps(np.random.get_state(legacy=False))  # noqa: NPY002


class _RecordedDice(RandomDice):
    rolls: Rolls

    def _pick(self, count: int, p: Sequence[float] | None) -> int:
        index = super()._pick(count, p)
        self.rolls.append((count, index))
        return index


class _OtherDice(BaseException):
    """Not an `Exception`, so that it passes through the rules' own ``except`` clauses."""


class _ReplayedDice(Dice):
    def __init__(self, rolls: Rolls) -> None:
        super().__init__()
        self._rolls = iter(rolls)

    def _pick(self, count: int, p: Sequence[float] | None) -> int:
        faces, index = next(self._rolls, (None, 0))
        if faces != count:
            raise _OtherDice
        return index
