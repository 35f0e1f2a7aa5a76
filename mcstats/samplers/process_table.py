"""The table engine for processes: many walkers at once, one step for each random number."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.errors import DrawError
from mcstats.samplers.alias import build_alias
from mcstats.samplers.base import check_clock
from mcstats.samplers.enumeration import Moves
from mcstats.samplers.process_law import ProcessLaw, stationary, visits_by_event

#: A block's tours are summed in this many groups, each an independent draw.
GROUPS = 64

# 8,192 walkers' arrays stay in the cache. Fewer are used where they would not each make a few
# tours, since finishing the last tours is the slow part.
_MOST_WALKERS_PER_GROUP = 128
_LEAST_TOURS_PER_WALKER = 4


class ProcessTable:
    """Walkers set out from the commonest state, and each stops only when it is back there.

    The solved law chooses that state and nothing else: every step is drawn from the rules' moves.
    """

    def __init__(self, moves: Moves, labels: tuple[Hashable, ...]) -> None:
        from scipy.sparse import csr_array

        self.labels = labels
        self.never = [x for x, share in ProcessLaw(moves, labels).shares.items() if not share]
        shares = stationary(moves)
        self._tour_length = 1 / shares.max()
        by_move = csr_array((moves.probability, (moves.source, np.arange(len(moves.source)))))
        self._alias, move = build_alias(by_move)
        self._home = self._alias.places[shares.argmax()]
        self._next_place = self._alias.places[moves.target[move]]
        # One more event than the rules have marks a step that is not counted.
        self._uncounted = len(moves.events)
        self._event = moves.event[move].astype(np.min_scalar_type(self._uncounted))
        self._visits = visits_by_event(moves, labels).T.tocsr()

    def walk(
        self, rng: np.random.Generator, size: int, keep: int, max_steps: int, deadline: float | None
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each group's steps and its visits to each label: about `size` steps, `keep` at most."""
        fitting = size / (GROUPS * _LEAST_TOURS_PER_WALKER * self._tour_length)
        width = int(min(max(fitting, 1), _MOST_WALKERS_PER_GROUP))
        together = max(round(size / (GROUPS * width) - self._tour_length), 1)
        trail, places = self._walk_together(rng, width, together, deadline)
        walker, step, event = self._walk_home(rng, places, max_steps, deadline)

        lengths = together + np.bincount(walker, minlength=GROUPS * width)
        if lengths.sum() > keep:
            # End to end, the walkers' paths are one path, of which the first steps are kept.
            lengths = (keep - (lengths.cumsum() - lengths)).clip(0, lengths)
            beyond = np.arange(together)[:, None] >= lengths.reshape(GROUPS, 1, width)
            trail[beyond] = self._uncounted
            event[together + step >= lengths[walker]] = self._uncounted

        kinds = self._uncounted + 1
        counts = np.bincount(walker // width * kinds + event, minlength=GROUPS * kinds)
        counts = counts.reshape(GROUPS, kinds)
        for group in range(GROUPS):
            counts[group] += np.bincount(trail[group].ravel(), minlength=kinds)
        steps = lengths.reshape(GROUPS, width).sum(axis=1)
        return steps[steps > 0], self._visits @ counts[steps > 0, :-1].T

    def _walk_together(
        self, rng: np.random.Generator, width: int, steps: int, deadline: float | None
    ) -> tuple[NDArray[Any], NDArray[np.uint64]]:
        """The events by group, step and walker; and where the walkers then stand."""
        trail = np.empty((GROUPS, steps, width), self._event.dtype)
        places = np.full(GROUPS * width, self._home)
        for step in range(steps):
            check_clock(deadline)
            slots = self._alias.pick(places, rng.bit_generator.random_raw(len(places)))
            trail[:, step] = self._event.take(slots, mode="clip").reshape(GROUPS, width)
            self._next_place.take(slots, mode="clip", out=places)
        return trail, places

    def _walk_home(
        self,
        rng: np.random.Generator,
        places: NDArray[np.uint64],
        max_steps: int,
        deadline: float | None,
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[Any]]:
        """The walker, number and event of every further step. Unfinished tours would bias."""
        away = np.arange(len(places))
        walkers, slots = [away[:0]], [away[:0]]
        for _ in range(max_steps):
            check_clock(deadline)
            goes_on = (places != self._home).nonzero()[0]
            if not len(goes_on):
                steps = np.repeat(np.arange(len(walkers)) - 1, [len(x) for x in walkers])
                return np.concatenate(walkers), steps, self._event[np.concatenate(slots)]
            walkers.append(away := away[goes_on])
            random = rng.bit_generator.random_raw(len(away))
            slots.append(self._alias.pick(places[goes_on], random))
            places = self._next_place[slots[-1]]
        raise never_returned(max_steps)


def never_returned(steps: int) -> DrawError:
    return DrawError(
        f"took {steps:,} steps without coming back to the state at which its tours are cut "
        "(max_steps raises that limit; an mc.Chain needs no such state)"
    )
