"""The table engine for processes: many walkers at once, a step at a time."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.games.enumeration import Moves
from mcstats.games.lookup import LookupTable
from mcstats.games.process_law import ProcessLaw, visits_by_event
from mcstats.games.totals import amounts
from mcstats.runtime.errors import DrawError
from mcstats.samplers.calls import check_clock

#: A block's cycles are summed in this many groups, each an independent draw.
GROUPS = 64

#: A column for each group: its steps, its visits to each label, and its sum of each total.
Walked = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]

# 16,384 walkers' arrays stay in the cache. Fewer are used where they would not each make a few
# cycles, since finishing the last cycles is the slow part.
_MOST_WALKERS_PER_GROUP = 256
_LEAST_CYCLES_PER_WALKER = 4
# Past so many steps, so few walkers go on in stretches, since a call of NumPy would cost more.
_LONG_CYCLE, _FEW_WALKERS = 128, 64
_SHORTEST_STRETCH, _LONGEST_STRETCH = 16, 4096


class ProcessTable:
    """Walkers set out from the commonest state, and each stops only when it is back there.

    The solved law chooses that state and nothing else: every step is drawn from the rules' moves.
    """

    def __init__(self, moves: Moves, labels: tuple[Hashable, ...], totals: tuple[str, ...]) -> None:
        law = ProcessLaw(moves, labels, totals)
        self.labels, self._amounts = labels, amounts(moves.added, totals)
        self.never = [x for x, share in law.shares.items() if not share]
        shares = law._stationary
        self._home, self._cycle_length = int(shares.argmax()), 1 / shares.max()
        self._moves = LookupTable(moves)
        self._visits = visits_by_event(moves, labels).T.tocsr()

    def walk(
        self, rng: np.random.Generator, size: int, keep: int, max_steps: int, deadline: float | None
    ) -> Walked:
        """About `size` steps, and `keep` at most."""
        fitting = size / (GROUPS * _LEAST_CYCLES_PER_WALKER * self._cycle_length)
        width = int(min(max(fitting, 1), _MOST_WALKERS_PER_GROUP))
        together = max(round(size / (GROUPS * width) - self._cycle_length), 1)
        trail, walkers = self._walk_together(rng, width, together, deadline)
        lengths = np.full(GROUPS * width, together)
        way_home = list(self._walk_home(rng, walkers, lengths, keep, max_steps, deadline))

        if lengths.sum() > keep:
            # End to end, the walkers' paths are one path, of which the first steps are kept.
            lengths = (keep - (lengths.cumsum() - lengths)).clip(0, lengths)
            beyond = np.arange(together)[:, None] >= lengths.reshape(GROUPS, 1, width)
            trail[beyond] = self._moves.no_event
            taken = together
            for away, events in way_home:
                events[np.arange(len(events))[:, None] >= lengths[away] - taken] = (
                    self._moves.no_event
                )
                taken += len(events)

        kinds = self._moves.no_event + 1
        counts = np.array([_count(group, kinds) for group in trail])
        row_starts = np.repeat(np.arange(GROUPS) * kinds, width)
        for away, events in way_home:
            np.add.at(counts.ravel(), (row_starts[away] + events).ravel(), 1)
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
        trail = np.empty((steps, GROUPS * width), self._moves.event_type)
        walkers = np.full(GROUPS * width, self._moves.at(self._home))
        for step in range(steps):
            check_clock(deadline)
            walkers, trail[step] = self._moves.step(walkers, rng)
        return trail.reshape(steps, GROUPS, width).swapaxes(0, 1), walkers

    def _walk_home(
        self,
        rng: np.random.Generator,
        walkers: NDArray[Any],
        lengths: NDArray[np.int64],
        keep: int,
        max_steps: int,
        deadline: float | None,
    ) -> Iterator[tuple[NDArray[np.int64], NDArray[Any]]]:
        """Who is still away, with a row of events for each step, which is added to their `lengths`.

        Unfinished cycles would bias the shares, so it goes on until the first `keep` are known.
        """
        away, taken, stretch = np.arange(len(walkers)), 0, _SHORTEST_STRETCH
        while len(goes_on := (self._moves.state(walkers) != self._home).nonzero()[0]):
            check_clock(deadline)
            if len(goes_on) < len(away):
                away, walkers = away[goes_on], walkers[goes_on]
            is_long = taken > _LONG_CYCLE
            if is_long and lengths[: away[0] + 1].sum() > keep:
                return
            if taken >= max_steps:
                raise never_returned(max_steps)
            if is_long and len(away) <= _FEW_WALKERS:
                most = min(stretch, max_steps - taken)
                walkers, events = self._moves.steps(walkers, rng, most, self._home)
                stretch = min(max(len(events) + stretch // 2, _SHORTEST_STRETCH), _LONGEST_STRETCH)
            else:
                walkers, events = self._moves.step(walkers, rng)
                events = events[None]
            lengths[away] += len(events)
            taken += len(events)
            yield away, events


def _count(events: NDArray[Any], kinds: int) -> NDArray[np.int64]:
    if events.itemsize > 1 or events.shape[-1] % 2 or events.size < 512 * kinds:
        return np.bincount(events.ravel(), minlength=kinds)
    # Counting bytes two at a time takes half as long.
    both = events.view(np.uint16).astype(np.intp).ravel()
    pairs = np.bincount(both, minlength=256 * kinds).reshape(kinds, 256)[:, :kinds]
    return np.asarray(pairs.sum(axis=0) + pairs.sum(axis=1))


def never_returned(steps: int) -> DrawError:
    return DrawError(
        f"took {steps:,} steps without coming back to the state at which its cycles are cut "
        "(max_steps raises that limit; an mc.Chain needs no such state)"
    )
