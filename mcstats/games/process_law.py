"""The exact long-run behaviour of a process."""

import reprlib
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcstats.games.enumeration import Moves
from mcstats.games.linear import Visits, closed_classes
from mcstats.games.totals import amounts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Steps of a rough first guess at where the process spends its time.
_GUESSING_STEPS = 200


class ProcessLaw:
    """Where a process goes in the long run.

    Attributes
    ----------
    shares : dict
        Each label's visits over all visits.
    means : dict
        What is added to each total in a step, on average.
    visits_per_step : float
    n_states : int
        How many states the process can be in before a step.

    Examples
    --------
    >>> import mcstats as mc
    >>> def step(place, dice):
    ...     place = (place + dice.choice([-1, 1])) % 4
    ...     return place, ["home" if place == 0 else "away"]
    >>> law = mc.Process(0, step).exact()
    >>> round(law.shares["home"], 9), law.n_states
    (0.25, 4)
    """

    def __init__(
        self, moves: Moves, labels: tuple[Hashable, ...], totals: tuple[str, ...] = ()
    ) -> None:
        #: The share of the steps that are taken from each state.
        self._stationary = stationary(moves)
        events = self._stationary @ moves.to_events()
        rates = events @ visits_by_event(moves, labels)
        self.visits_per_step = float(rates.sum())
        if not self.visits_per_step and (labels or not totals):
            raise ValueError("in the long run the process visits no label, so there are no shares")
        shares = (rates / self.visits_per_step).tolist()
        self.shares: dict[Any, float] = dict(zip(labels, shares, strict=True))
        means = amounts(moves.added, totals) @ events
        self.means: dict[str, float] = dict(zip(totals, means.tolist(), strict=True))
        self.n_states = len(moves.states)

    def __repr__(self) -> str:
        figures = f"shares={self.shares}, visits_per_step={self.visits_per_step!r}"
        means = f", means={self.means}" if self.means else ""
        return f"ProcessLaw({figures}{means})"


def stationary(moves: Moves) -> NDArray[np.float64]:
    """The share of steps taken from each state: its visits in one cycle, over its length."""
    from scipy.sparse import diags_array

    matrix = moves.to_states()
    recurrent = recurrent_states(moves)
    inner = matrix[recurrent][:, recurrent]
    # Cycles from a state that is seldom seen would make the equations ill-conditioned.
    guess = np.full(len(recurrent), 1 / len(recurrent))
    arriving = inner.T
    for _ in range(_GUESSING_STEPS):
        guess = (guess + arriving @ guess) / 2
    is_home = (np.arange(len(recurrent)) == guess.argmax()).astype(float)
    cycle = Visits(inner @ diags_array(1 - is_home), inner @ is_home)
    visits = cycle.from_state(int(guess.argmax())).clip(0)
    shares = np.zeros(len(moves.states))
    shares[recurrent] = visits / visits.sum()
    return shares


def recurrent_states(moves: Moves) -> NDArray[np.int64]:
    """The states that keep coming back. Raises `ValueError` if luck decides which those are."""
    first, *others = closed_classes(moves.to_states(), np.zeros(len(moves.states), bool))
    if others:
        one, another = (reprlib.repr(moves.states[part[0]]) for part in (first, others[0]))
        raise ValueError(
            f"the process has no one long run: luck may trap it near the state {one}, or near "
            f"{another}, and neither leads to the other"
        )
    return first


def visits_by_event(moves: Moves, labels: tuple[Hashable, ...]) -> "csr_array":
    """How many times each event, a tuple of labels, holds each label."""
    from scipy.sparse import csr_array

    place = {label: index for index, label in enumerate(labels)}
    rows = [row for row, event in enumerate(moves.events) for _ in event]
    columns = [place[label] for event in moves.events for label in event]
    shape = len(moves.events), len(labels)
    return csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape=shape)
