"""A chain's moves by direct look-up, with an alias table behind it for what rounding leaves over.

Each state has a row of equally likely cells, and each move fills as many whole cells as its
chance allows. A walker who lands on one of the few spare cells draws from the remainders, so every
chance is still met in full. Most steps then take 16 random bits and one look-up: under half the
cost of the alias table alone.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.games.alias import build_alias
from mcstats.games.enumeration import Moves

# Wider rows have fewer spare cells, but the whole table must stay near the processor.
_MOST_ROW_BITS = 12
_MOST_CELLS = 2**19


class LookupTable:
    """A walker is one integer: the first cell of its state's row, above its latest event."""

    def __init__(self, moves: Moves) -> None:
        from scipy.sparse import csr_array

        states = len(moves.states)
        #: One more event than the rules have, which no step ever returns.
        self.no_event = len(moves.events)
        self.event_type = np.min_scalar_type(self.no_event)
        self._event_bits = 8 * self.event_type.itemsize
        self._row_bits = min(max((_MOST_CELLS // states).bit_length() - 1, 0), _MOST_ROW_BITS)
        width = 1 << self._row_bits

        cells = moves.probability * width
        whole = np.floor(cells).astype(np.int64)
        spare = width - np.bincount(moves.source, whole, states).astype(np.int64)
        after = self.at(moves.target) + moves.event
        walkers = np.concatenate([after, self.at(np.arange(states)) + self.no_event])
        order = np.concatenate([moves.source, np.arange(states)]).argsort(kind="stable")
        self._cells = np.repeat(walkers[order], np.concatenate([whole, spare])[order])
        self._cells = self._cells.astype(np.int32 if walkers.max() < 2**31 else np.int64)

        # A row with no spare cell never needs its remainders, but they must not all be zero.
        remainders = np.where(spare[moves.source] > 0, cells - whole, 1.0)
        by_move = csr_array((remainders, (moves.source, np.arange(len(cells)))))
        self._remainders, move = build_alias(by_move)
        self._after = after[move].astype(self._cells.dtype)

    def at(self, state: Any) -> Any:
        """A walker who stands at `state`."""
        return state << (self._row_bits + self._event_bits)

    def state(self, walkers: Any) -> Any:
        return walkers >> (self._row_bits + self._event_bits)

    def step(
        self, walkers: NDArray[Any], rng: np.random.Generator
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The walkers one step later, and the event of each one's step."""
        count = len(walkers)
        random = rng.bit_generator.random_raw(count // 4 + 1).view(np.uint16)[:count]
        cells = (random >> (16 - self._row_bits)).astype(walkers.dtype)
        cells += walkers >> self._event_bits
        walkers = self._cells.take(cells, mode="wrap")  # all are in range; quickest for int32
        events = walkers.astype(self.event_type)  # keeps the low bits
        spare = (events == self.no_event).nonzero()[0]
        if len(spare):
            places = self._remainders.places.take(self.state(walkers[spare]))
            slots = self._remainders.pick(places, rng.bit_generator.random_raw(len(spare)))
            walkers[spare] = events[spare] = self._after[slots]
        return walkers, events

    def steps(
        self, walkers: NDArray[Any], rng: np.random.Generator, most: int, home: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """As repeated calls of `step`, with a row of events for each, but quicker for few walkers.

        There may be fewer than `most`, and there are none after a walker has reached `home`.
        """
        bits, words = rng.bit_generator, len(walkers) // 4 + 1
        before = bits.state
        random = bits.random_raw((most, words)).view(np.uint16)[:, : len(walkers)]
        cells, shift = self._cells.data, self._event_bits
        paths = np.empty((most + 1, len(walkers)), self._cells.dtype)
        paths[0] = walkers
        for path, lane in zip(paths.T, (random >> (16 - self._row_bits)).T.tolist(), strict=True):
            walker = int(path[0])
            path[1:] = [walker := cells[(walker >> shift) + cell] for cell in lane]
        # A spare cell takes more random numbers, and an arrival fewer, so `step` must take over.
        events = paths[1:].astype(self.event_type)
        is_special = ((events == self.no_event) | (self.state(paths[1:]) == home)).any(axis=1)
        is_special[-1] = True
        plain = int(is_special.argmax())
        bits.state = before
        bits.random_raw(plain * words, output=False)
        walkers, events[plain] = self.step(paths[plain], rng)
        return walkers, events[: plain + 1].copy()
