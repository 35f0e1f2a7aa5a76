"""The table engine for processes: many walkers at once, a step at a time."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.games.enumeration import Moves
from mcstats.games.lookup import LookupTable
from mcstats.games.process_law import ProcessLaw, visits_by_event
from mcstats.games.totals import amounts
from mcstats.runtime.errors import DrawError
from mcstats.samplers.base import check_clock

#: A block's cycles are summed in this many groups, each an independent draw.
GROUPS = 64

#: A column for each group: its steps, its visits to each label, and its sum of each total.
Walked = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]

# 16,384 walkers' arrays stay in the cache. Fewer are used where they would not each make a few
# cycles, since finishing the last cycles is the slow part.
_MOST_WALKERS_PER_GROUP = 256
_LEAST_TOURS_PER_WALKER = 4


class ProcessTable:
    """Walkers set out from the commonest state, and each stops only when it is back there.

    The solved law chooses that state and nothing else: every step is drawn from the rules' moves.
    """

    def __init__(self, moves: Moves, labels: tuple[Hashable, ...], totals: tuple[str, ...]) -> None:
        law = ProcessLaw(moves, labels, totals)
        self.labels, self._amounts = labels, amounts(moves.added, totals)
        self.never = [x for x, share in law.shares.items() if not share]
        shares = law._stationary
        self._home, self._tour_length = int(shares.argmax()), 1 / shares.max()
        self._moves = LookupTable(moves)
        self._visits = visits_by_event(moves, labels).T.tocsr()

    def walk(
        self, rng: np.random.Generator, size: int, keep: int, max_steps: int, deadline: float | None
    ) -> Walked:
        """About `size` steps, and `keep` at most."""
        fitting = size / (GROUPS * _LEAST_TOURS_PER_WALKER * self._tour_length)
        width = int(min(max(fitting, 1), _MOST_WALKERS_PER_GROUP))
        together = max(round(size / (GROUPS * width) - self._tour_length), 1)
        trail, walkers = self._walk_together(rng, width, together, deadline)
        walker, step, event = self._walk_home(rng, walkers, max_steps, deadline)

        lengths = together + np.bincount(walker, minlength=GROUPS * width)
        if lengths.sum() > keep:
            # End to end, the walkers' paths are one path, of which the first steps are kept.
            lengths = (keep - (lengths.cumsum() - lengths)).clip(0, lengths)
            beyond = np.arange(together)[:, None] >= lengths.reshape(GROUPS, 1, width)
            trail[beyond] = self._moves.no_event
            event[together + step >= lengths[walker]] = self._moves.no_event

        kinds = self._moves.no_event + 1
        counts = np.bincount(walker // width * kinds + event, minlength=GROUPS * kinds)
        counts = counts.reshape(GROUPS, kinds)
        for group in range(GROUPS):
            counts[group] += _count(trail[group].ravel(), kinds)
        steps = lengths.reshape(GROUPS, width).sum(axis=1)
        events = counts[steps > 0, :-1].T
        # Not a matrix product, whose last digits may depend on the number of threads.
        return (
            steps[steps > 0],
            self._visits @ events,
            np.einsum("te,eg->tg", self._amounts, events),
        )

    def _walk_together(
        self, rng: np.random.Generator, width: int, steps: int, deadline: float | None
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The events by group, step and walker; and the walkers after them."""
        trail = np.empty((GROUPS, steps, width), self._moves.event_type)
        walkers = np.full(GROUPS * width, self._moves.at(self._home))
        for step in range(steps):
            check_clock(deadline)
            walkers, events = self._moves.step(walkers, rng)
            trail[:, step] = events.reshape(GROUPS, width)
        return trail, walkers

    def _walk_home(
        self,
        rng: np.random.Generator,
        walkers: NDArray[Any],
        max_steps: int,
        deadline: float | None,
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[Any]]:
        """The walker, number and event of every further step. Unfinished cycles would bias."""
        away = np.arange(len(walkers))
        who, events = [away[:0]], [np.empty(0, self._moves.event_type)]
        for _ in range(max_steps):
            check_clock(deadline)
            goes_on = (self._moves.state(walkers) != self._home).nonzero()[0]
            if not len(goes_on):
                steps = np.repeat(np.arange(len(who)) - 1, [len(x) for x in who])
                return np.concatenate(who), steps, np.concatenate(events)
            who.append(away := away[goes_on])
            walkers, latest = self._moves.step(walkers[goes_on], rng)
            events.append(latest)
        raise never_returned(max_steps)


def _count(events: NDArray[Any], kinds: int) -> NDArray[np.int64]:
    if events.itemsize > 1 or len(events) % 2 or len(events) < 512 * kinds:
        return np.bincount(events, minlength=kinds)
    # Counting bytes two at a time takes half as long.
    pairs = np.bincount(events.view(np.uint16), minlength=256 * kinds).reshape(kinds, 256)[
        :, :kinds
    ]
    return np.asarray(pairs.sum(axis=0) + pairs.sum(axis=1))


def never_returned(steps: int) -> DrawError:
    return DrawError(
        f"took {steps:,} steps without coming back to the state at which its cycles are cut "
        "(max_steps raises that limit; an mc.Chain needs no such state)"
    )
