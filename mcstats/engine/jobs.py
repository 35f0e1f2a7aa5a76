"""Drawing one block, here or on a worker."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from mcstats.engine.audit import AUDITED_DRAWS, Audit, audited_draw, side_by_side
from mcstats.engine.source import Order, Position, Source
from mcstats.runtime.arrays import keep_freed_blocks
from mcstats.runtime.errors import DrawError
from mcstats.runtime.seeds import MAIN_SERIES, Block
from mcstats.runtime.workers import START_SECONDS
from mcstats.samplers.calls import FIRST_BLOCK_SECONDS, Calls, Paused
from mcstats.samplers.columns import Draws, copied
from mcstats.samplers.streams import Stream

T = TypeVar("T")


class Share(NamedTuple):
    """What one stream drew of a block."""

    draws: Draws
    labels: Collection[str]
    state: Any = None
    audit: Audit | None = None


class Drawn(NamedTuple, Generic[T]):
    #: That of a run which has only this block.
    position: Position
    summary: T
    audit: Audit | None


@dataclass(frozen=True)
class Job(Generic[T]):
    """All that is needed to draw any block, and to `summarise` it, here or on a worker."""

    source: Source
    summarise: Callable[[Draws, Order], T]
    is_audited: bool = True

    def __call__(self, order: Order, calls: Mapping[Stream, Calls]) -> Drawn[T]:
        draw, shares = self.share if len(order.states) > 1 else self._share, {}
        for stream, state in order.states.items():
            shares[stream] = draw(order.block, stream, state, calls[stream])
        return self.joined(order, shares)

    def share(self, block: Block, stream: Stream, state: Any, calls: Calls) -> Share:
        """It is safe from a model that fills the same array again."""
        found = self._share(block, stream, state, calls)
        return found._replace(draws=copied(found.draws))

    def slice(self, block: Block, stream: Stream, calls: Calls) -> Audit | None:
        """Make the calls that are wanted."""
        return self._drawn(block, stream, None, calls)[2]

    def joined(self, order: Order, shares: Mapping[Stream, Share]) -> Drawn[T]:
        source, block = self.source, order.block
        labels: set[str] = set()
        parts, states, audits = {}, {}, []
        for stream, share in shares.items():
            parts[stream], states[stream] = share.draws, share.state
            labels.update(share.labels)
            if share.audit:
                audits.append(share.audit)
        draws = source.joined(block, parts)
        try:
            summary = self.summarise(draws, order)
        except DrawError as error:
            raise source.failure(block, error) from None
        position = source.position_of(draws, states, frozenset(labels))
        return Drawn(position, summary, side_by_side(audits) if audits else None)

    def _share(self, block: Block, stream: Stream, state: Any, calls: Calls) -> Share:
        draws, state, audit = self._drawn(block, stream, state, calls)
        if not draws:
            raise Paused
        return Share(*self.source.streams.picked(stream, draws), state, audit)

    def _drawn(
        self, block: Block, stream: Stream, state: Any, calls: Calls
    ) -> tuple[Draws, Any, Audit | None]:
        keep_freed_blocks()
        if calls.deadline and block.index == 0 and block.series == MAIN_SERIES:
            calls.deadline = self._first_deadline(block, calls.deadline)
        share, start = self.source.streams.share(block, stream), block.start
        if calls.wanted:
            start += calls.wanted.start - calls.first
            if self.source.streams.infos[stream.name].is_numbered:
                share = share.part(start - block.start, len(calls.wanted))
                calls.first = calls.wanted.start
        if self.is_audited and start < AUDITED_DRAWS and not calls.known:
            return audited_draw(self.source, stream, share, state, calls)
        return *self.source.draw(stream, share, state, calls), None

    def _first_deadline(self, block: Block, deadline: float) -> float | None:
        """Even a run that is out of time at once has a first block to show, unless it is slow."""
        if block.size == 1:
            return max(deadline, time.time() + START_SECONDS)
        is_in_turn = self.source.info.calls_per_draw
        return max(deadline, time.time() + FIRST_BLOCK_SECONDS) if is_in_turn else None


def unsummarised(draws: Draws, order: Order) -> Draws:
    return copied(draws)
