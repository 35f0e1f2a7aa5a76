"""The exact distribution of a game's length."""

import reprlib
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcstats.games.enumeration import ENDED, Moves
from mcstats.games.linear import Visits, closed_classes
from mcstats.games.totals import amounts

# Less probability than this still in play is taken as none, before it turns subnormal and slow.
_NEGLIGIBLE = 1e-300


class GameLaw:
    """The exact law of the number of steps, the last included, and of how the game ends.

    Its methods take a number or an array, as those of a frozen SciPy distribution do.

    Attributes
    ----------
    mean, variance : float
    means : dict
        The mean of each total that the rules add to, over a whole game.
    outcomes : dict
        Each label's probability.
    n_states : int
        How many states the game can be in before a step.

    Examples
    --------
    >>> import mcstats as mc
    >>> def until_a_six(state, dice):
    ...     return mc.End("six") if dice.roll(6) == 6 else state
    >>> law = mc.Game(None, until_a_six).exact()
    >>> round(law.mean, 9), round(law.variance, 9), int(law.ppf(0.5))
    (6.0, 30.0, 4)
    """

    def __init__(
        self, moves: Moves, labels: tuple[Hashable, ...], totals: tuple[str, ...] = ()
    ) -> None:
        check_ends(moves)
        ends = moves.target == ENDED
        to_states, to_endings = moves.to_states(), moves.to_events(ends)
        self._stops = to_endings.sum(axis=1)
        solver = Visits(to_states, self._stops)
        visits, left = solver.from_state(0), solver.steps_left()
        # The law of total variance, move by move, has no large terms to cancel.
        surprise = 1 + np.where(ends, 0, left[moves.target]) - left[moves.source]
        chances: defaultdict[Hashable, float] = defaultdict(float)
        for event, chance in zip(moves.events, (visits @ to_endings).tolist(), strict=True):
            chances[event] += chance
        means = amounts(moves.added, totals) @ (visits @ moves.to_events())

        self.mean = float(left[0])
        self.variance = float(np.sum(visits[moves.source] * moves.probability * surprise**2))
        self.outcomes: dict[Any, float] = {label: chances[label] for label in labels}
        self.means: dict[str, float] = dict(zip(totals, means.tolist(), strict=True))
        self.n_states = len(moves.states)

        self._forward = to_states.T.tocsr()
        self._in_play = np.zeros(self.n_states)
        self._in_play[0] = 1
        self._pmf, self._sf = [0.0], [1.0]

    def __repr__(self) -> str:
        figures = f"mean={self.mean!r}, variance={self.variance!r}, outcomes={self.outcomes}"
        means = f", means={self.means}" if self.means else ""
        return f"GameLaw({figures}{means})"

    def pmf(self, k: ArrayLike) -> Any:
        """The chance of exactly `k` steps."""
        return self._look_up(k, lambda: np.array(self._pmf)) * (np.floor(k) == k)

    def cdf(self, k: ArrayLike) -> Any:
        """The chance of at most `k` steps."""
        return self._look_up(k, self._cdf)

    def sf(self, k: ArrayLike) -> Any:
        """The chance of more than `k` steps, accurate far into the tail."""
        return self._look_up(k, lambda: np.array(self._sf))

    def ppf(self, q: ArrayLike) -> Any:
        """The least number of steps whose `cdf` reaches `q`, for `q` between 0 and 1."""
        levels = np.asarray(q, float)
        if not ((levels > 0) & (levels < 1)).all():
            raise ValueError(f"q must be between 0 and 1, got {q!r}")
        while self._sf[-1] > (1 - levels.max(initial=0)) / 2:
            self._advance()
        return np.searchsorted(self._cdf(), levels)[()]

    def _cdf(self) -> NDArray[np.float64]:
        left = np.array(self._sf)
        return np.where(left < 0.5, 1 - left, np.cumsum(self._pmf))

    def _look_up(self, k: ArrayLike, column: Callable[[], NDArray[np.float64]]) -> Any:
        steps = np.floor(np.asarray(k, float))
        if np.isnan(steps).any():
            raise ValueError("the number of steps cannot be NaN")
        furthest = steps.max(initial=0)
        while len(self._pmf) <= furthest and (self._sf[-1] or self._pmf[-1]):
            self._advance()
        return column()[steps.clip(0, len(self._pmf) - 1).astype(np.intp)][()]

    def _advance(self) -> None:
        self._pmf.append(float(np.einsum("i,i", self._in_play, self._stops)))
        self._in_play = self._forward @ self._in_play
        if self._in_play.sum() < _NEGLIGIBLE:
            self._in_play[:] = 0
        self._sf.append(min(float(self._in_play.sum()), 1.0))


def steps_within_reach(law: GameLaw) -> float:
    """About how far along its pmf can be worked out in a few seconds, a step at a time."""
    return float(2e9 / (law._forward.nnz + 10_000))


def check_ends(moves: Moves) -> None:
    """Raise `ValueError` if the game can reach a state from which it cannot end."""
    can_stop = np.zeros(len(moves.states), bool)
    can_stop[moves.source[moves.target == ENDED]] = True
    if traps := closed_classes(moves.to_states(), can_stop):
        state = reprlib.repr(moves.states[traps[0][0]])
        raise ValueError(f"the game may never end: no dice lead from the state {state} to an End")
