"""Cutting blocks into pieces: whole, stream by stream, or a few calls at a time.

How a block is cut up depends on the workers and the clock, but its draws do not.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

from mcstats.engine.log import Log
from mcstats.engine.pieces import Extent, Piece, packed
from mcstats.engine.source import Order, Source
from mcstats.engine.walk import Walk
from mcstats.runtime.backends import Backend
from mcstats.runtime.seeds import Block
from mcstats.samplers.calls import SLICE_SECONDS, Calls
from mcstats.samplers.streams import Stream


@dataclass
class Cutter:
    source: Source
    log: Log
    backend: Backend | None
    deadline: float | None = None
    #: What the latest block took, over all its streams.
    block_seconds: float = math.inf

    @property
    def states_travel(self) -> bool:
        backend = self.backend
        return self.source.info.is_stateful and backend is not None and not backend.shares_memory

    def pieces(self, orders: Iterator[Order], walk: Walk) -> Iterator[Piece]:
        info = self.source.info
        for order in orders:
            if info.calls_per_draw and self._is_sliced(order):
                yield from _marking_last(self._slices(order))
                if info.is_race and self._may_drop_after(order.block, walk.cap):
                    return
            elif self._is_by_stream(order):
                yield from _marking_last(self._shares(order, walk))
            else:
                yield Piece(order, {x: self.calls(order.block, x) for x in order.states})

    def calls(self, block: Block, stream: Stream) -> Calls:
        if not (numbers := self.source.numbers(block, stream)):
            return Calls(self.deadline)
        example, keeps = self.log.example(stream.name), self.log.wants(block)
        return Calls(self.deadline, first=numbers.start, example=example, keeps=keeps)

    def is_known(self, order: Order) -> bool:
        """Whether its calls are in the log. Of an adaptive model, only its first need be."""
        for stream in order.states:
            numbers, known = self.source.numbers(order.block, stream), self.log.known(stream.name)
            needed = numbers[:1] if self.source.info.is_adaptive else numbers
            if not all(map(known.__contains__, needed)):
                return False
        return True

    def finished(self, order: Order) -> int:
        """How many of a block's first draws have all their calls in the log."""
        count = order.block.keep
        for stream in order.states:
            numbers, known = self.source.numbers(order.block, stream), self.log.known(stream.name)
            if (gap := next((x for x in numbers if x not in known), None)) is not None:
                each = self.source.streams.infos[stream.name].calls_per_draw
                count = min(count, (gap - numbers.start) // each)
        return count

    def _is_sliced(self, order: Order) -> bool:
        info, log = self.source.info, self.log
        if info.is_adaptive:
            return False
        if info.is_external or any(self._is_begun(order.block, x) for x in order.states):
            return True
        if log.spent.calls and not (log.spent.is_slow or log.is_stored):
            return False  # so that the coordinator need not handle every draw of a quick model
        return sum(len(self.source.numbers(order.block, x)) for x in order.states) > self._slice

    def _is_begun(self, block: Block, stream: Stream) -> bool:
        known = self.log.known(stream.name)
        return bool(known) and not known.keys().isdisjoint(self.source.numbers(block, stream))

    def _is_by_stream(self, order: Order) -> bool:
        info = self.source.info
        if self.backend is not None:
            # Few blocks of chains or of options can be drawn ahead, so each stream goes by itself.
            return info.is_stateful or info.is_race
        return info.is_stateful and len(order.states) > 1 and self.block_seconds > SLICE_SECONDS

    def _may_drop_after(self, block: Block, cap: int) -> bool:
        """Whether a race may drop an option or reach its `cap`, so that it must not draw ahead."""
        streams = self.source.streams
        return block.start + block.size >= min(streams.first_look, cap // (2 * len(streams.all)))

    @property
    def _slice(self) -> int:
        """Threads cost little to reach, so each slow call can have one to itself."""
        is_on_threads = self.backend is not None and self.backend.shares_memory
        is_single = self.source.info.is_external or (is_on_threads and self.log.spent.is_slow)
        return 1 if is_single else self.log.spent.slice

    def _shares(self, order: Order, walk: Walk) -> Iterator[Piece]:
        done = walk.shares_of(order.block)
        for stream, state in order.states.items():
            if stream not in done:
                own = order._replace(
                    states={stream: packed(state) if self.states_travel else state}
                )
                yield Piece(own, {stream: self.calls(order.block, stream)}, Extent.SHARE)

    def _slices(self, order: Order) -> Iterator[Piece]:
        """The streams take turns, so that a run which ends early has the same draws of each."""
        turns = zip_longest(*(self._slices_of(order, stream) for stream in order.states))
        return filter(None, chain.from_iterable(turns))

    def _slices_of(self, order: Order, stream: Stream) -> Iterator[Piece]:
        numbers, known = self.source.numbers(order.block, stream), self.log.known(stream.name)
        grain = self.source.grain(order.block, stream)

        def is_missing(start: int) -> bool:
            return not all(map(known.__contains__, numbers[start : start + grain]))

        start = 0
        while start < len(numbers):
            stop, most = start, min(start + self._slice, len(numbers))
            while stop < most and is_missing(stop):
                stop += grain
            if stop > start:
                calls = self.calls(order.block, stream)
                calls.wanted, calls.keeps = numbers[start:stop], True
                yield Piece(order, {stream: calls}, Extent.SLICE)
            start = max(stop, start + grain)


def _marking_last(pieces: Iterator[Piece]) -> Iterator[Piece]:
    before = next(pieces)
    for piece in pieces:
        yield before._replace(is_last=False)
        before = piece
    yield before
