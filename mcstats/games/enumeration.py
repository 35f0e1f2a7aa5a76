"""From rules to a Markov chain, by replaying `step` under every sequence of dice."""

import reprlib
from array import array
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcstats.games.dice import (
    MOST_DICE_ENUMERATED,
    Added,
    Dice,
    ScriptedDice,
    TooManyDice,
    take_added,
)
from mcstats.runtime.errors import MODEL_ERRORS, SamplerError, raised

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: The default budget of calls to `step`: a second or two for ordinary rules.
MAX_WORK = 500_000

#: The target of a move that ends the game.
ENDED = -1

# Calls spent on making sure that `step` does the same again when the dice do.
_REPEAT_CHECK_CALLS = 400

Step = Callable[[Any, Dice], Any]
#: Splits what `step` returned into the next state (`NO_STATE` at an end) and the event to record.
Interpreter = Callable[[Any], tuple[Any, Hashable]]

#: The next state, the event, and what was added to the totals.
Outcome = tuple[Any, Hashable, Added]

NO_STATE = object()


class NotEnumerable(ValueError):
    """The rules can be played, but not listed in full."""


@dataclass(frozen=True)
class Moves:
    """Every move of a chain, ordered by source. State 0 is the start.

    Move ``i`` leads from ``source[i]`` to ``target[i]`` (or `ENDED`) with ``probability[i]``,
    records ``events[event[i]]``, and adds ``added[event[i]]`` to the totals. So an event is listed
    once for each set of amounts that it comes with.
    """

    states: list[Any]
    events: list[Any]
    added: list[Added]
    source: NDArray[np.int64]
    target: NDArray[np.int64]
    event: NDArray[np.int64]
    probability: NDArray[np.float64]

    @cached_property
    def totals(self) -> tuple[str, ...]:
        """The names of those that any move adds to, sorted."""
        return tuple(sorted({name for added in self.added for name, _ in added}))

    def to_states(self) -> "csr_array":
        """The matrix of chances of moving from each state to each."""
        return self._matrix(self.target != ENDED, self.target, len(self.states))

    def to_events(self, chosen: NDArray[np.bool_] | slice = slice(None)) -> "csr_array":
        """The matrix of chances that each state's move is `chosen` and records each event."""
        return self._matrix(chosen, self.event, len(self.events))

    def _matrix(
        self, chosen: NDArray[np.bool_] | slice, column: NDArray[np.int64], width: int
    ) -> "csr_array":
        from scipy.sparse import csr_array

        entries = (self.probability[chosen], (self.source[chosen], column[chosen]))
        matrix = csr_array(entries, shape=(len(self.states), width))
        matrix.sum_duplicates()  # SciPy 1.13.0 leaves them, and its graph routines then hang
        return matrix


def can_change_in_place(state: Any) -> bool:
    """Whether `state` is a list, a dict or the like, which a step may alter and so cannot name."""
    try:
        hash(state)
    except TypeError:
        return True
    hasher: Any = type(state).__hash__
    known_by_identity = hasher is object.__hash__ and not callable(state)
    has_attributes = getattr(state, "__dict__", None) or getattr(state, "__slots__", None)
    return known_by_identity and bool(has_attributes)


def enumerate_moves(
    start: Any, step: Step, interpret: Interpreter, max_work: int, totals: set[str] | None = None
) -> Moves:
    """List every state that `start` leads to, or raise `NotEnumerable`.

    Either way, the names of the totals that were met are added to `totals`.
    """
    if can_change_in_place(start):
        raise _mutable(start)
    explorer = _Explorer(step, interpret, max_work)
    states, numbers = [start], {start: 0, NO_STATE: ENDED}
    events: dict[tuple[Hashable, Added], int] = {}
    source, target, event, probability = array("q"), array("q"), array("q"), array("d")
    for number, state in enumerate(states):  # the list grows as states are found
        for (following, happened, added), chance in explorer.outcomes(state).items():
            if added and totals is not None:
                totals.update(name for name, _ in added)
            if following not in numbers:
                numbers[following] = len(states)
                states.append(following)
            source.append(number)
            target.append(numbers[following])
            event.append(events.setdefault((happened, added), len(events)))
            probability.append(chance)
        # Each state still waiting costs at least one call.
        explorer.reserve(len(states) - number - 1)
    _check_repeatable(states, _Explorer(step, interpret, 4 * max_work + 4 * _REPEAT_CHECK_CALLS))
    columns = (np.asarray(column) for column in (source, target, event, probability))
    return Moves(states, [x for x, _ in events], [x for _, x in events], *columns)


class _Explorer:
    def __init__(self, step: Step, interpret: Interpreter, max_work: int) -> None:
        self.step, self.interpret, self.max_work = step, interpret, max_work
        self.calls = 0
        self.dice = ScriptedDice()

    def reserve(self, calls: int) -> None:
        if self.calls + calls > self.max_work:
            raise NotEnumerable(
                f"listing every state takes more than {self.max_work:,} calls of step "
                "(max_work raises that budget)"
            )

    def outcomes(self, state: Any) -> dict[Outcome, float]:
        """The chance of each outcome of a step from `state`."""
        step, interpret, dice = self.step, self.interpret, self.dice
        chances: dict[Outcome, float] = {}
        while True:
            self.reserve(1)
            self.calls += 1
            try:
                outcome = *interpret(step(state, dice)), take_added(dice)
            except TooManyDice:
                limit = MOST_DICE_ENUMERATED
                raise NotEnumerable(f"one step can use more than {limit} dice") from None
            except MODEL_ERRORS as error:
                place = f"from the state {reprlib.repr(state)} with the dice showing {dice.shown}"
                raise SamplerError(f"{place}, step {raised(error)}") from error
            if not dice.followed_script:
                raise unrepeatable(state)
            try:
                chances[outcome] = chances.get(outcome, 0.0) + dice.probability
            except TypeError:
                raise _mutable(outcome[0]) from None
            if not dice.advance():
                return chances


def _check_repeatable(states: list[Any], explorer: _Explorer) -> None:
    """Catch rules that take chance from elsewhere, which would compile to a wrong table."""
    spread = states[:: -(-len(states) // 16)]
    while True:
        for state in spread:
            if explorer.outcomes(state) != explorer.outcomes(state):
                raise unrepeatable(state)
            if explorer.calls >= _REPEAT_CHECK_CALLS:
                return


def _mutable(state: Any) -> NotEnumerable:
    return NotEnumerable(
        f"the state {reprlib.repr(state)} can change in place (numbers, strings, tuples and "
        "frozen dataclasses cannot)"
    )


def unrepeatable(state: Any) -> SamplerError:
    return SamplerError(
        f"from the state {reprlib.repr(state)}, step did different things with the same dice: "
        "it must get all its chance from `dice`, and keep all its memory in the state"
    )
