"""The totals that rules add to: their names, which a run must know at once, and their amounts."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.games.dice import Added, RandomDice, take_added
from mcstats.games.enumeration import NO_STATE, Interpreter, Step
from mcstats.runtime.errors import MODEL_ERRORS, DrawError
from mcstats.runtime.seeds import Purpose, stream
from mcstats.samplers.columns import Draws

# A trial looks for totals for this many steps, unless they take longer than this.
_TRIAL_STEPS, _TRIAL_SECONDS = 100_000, 2.0


def checked_names(names: Iterable[str]) -> tuple[str, ...]:
    listed = (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
    if not all(isinstance(name, str) and name for name in listed):
        raise ValueError(f"totals must be a list of names, got {listed!r}")
    return listed


def met_in_trial(start: Callable[[], Any], step: Step, interpret: Interpreter) -> set[str]:
    """The totals that literal play adds to, on a stream that is the same in every run."""
    dice, state = RandomDice(stream(0, Purpose.START, 1)), start()
    deadline = time.monotonic() + _TRIAL_SECONDS
    # The run itself reports a failure, with the draw that replays it.
    with suppress(*MODEL_ERRORS):
        for _ in range(_TRIAL_STEPS):
            state, _ = interpret(step(state, dice))
            state = start() if state is NO_STATE else state
            if time.monotonic() > deadline:
                break
    return {name for name, _ in take_added(dice)}


def amounts(added: Sequence[Added], totals: Sequence[str]) -> NDArray[np.float64]:
    """A row for each of `totals`, and a column for each of `added`."""
    found, rows = np.zeros((len(totals), len(added))), {x: row for row, x in enumerate(totals)}
    for column, each in enumerate(added):
        for name, amount in each:
            if name not in rows:
                raise ValueError(
                    f"step added to the total {name!r}, which was not known at the start of the "
                    f"run: list them all, as in totals={[*totals, name]}"
                )
            found[rows[name], column] = amount
    return found


def as_outputs(totals: Sequence[str], sums: NDArray[np.float64]) -> Draws:
    """The rows of `sums` by name. Raises `DrawError` if one has overflowed."""
    for name, row in zip(totals, sums, strict=True):
        if not (finite := np.isfinite(row)).all():
            raise DrawError(f"made the total {name!r} too large to hold", int(finite.argmin()))
    return dict(zip(totals, sums, strict=True))
