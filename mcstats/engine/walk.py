"""Going through a source's blocks in order."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from mcstats.engine.jobs import Drawn, Share
from mcstats.engine.source import START, Order, Position, Source
from mcstats.runtime.errors import NothingDrawn
from mcstats.runtime.keywords import keyword
from mcstats.runtime.seeds import MAIN_SERIES, Block
from mcstats.samplers.streams import Stream
from mcstats.statistics.base import Origins


class Unfinished(NamedTuple):
    """A block of which only some streams have drawn their `shares`."""

    block: Block
    shares: dict[Stream, Share]


class Walk:
    """It says what to draw next, and does no drawing."""

    def __init__(self, source: Source, cap: int, series: tuple[int, ...] = MAIN_SERIES) -> None:
        self.source, self.cap, self.series = source, cap, series
        self._position = START
        self.unfinished: Unfinished | None = None

    @property
    def position(self) -> Position:
        return self._position

    def shares_of(self, block: Block) -> dict[Stream, Share]:
        if self.unfinished and vars(self.unfinished.block) == vars(block):
            return self.unfinished.shares
        return {}

    @property
    def running(self) -> list[Stream]:
        """The streams that draw next. It is the same list for as long as they are the same."""
        return self.source.streams.all

    @property
    def origins(self) -> Origins | None:
        return None

    def ask(self) -> Iterator[Order]:
        """The blocks that can be drawn without waiting to be told of any."""
        for block in self.source.blocks(self.cap, lambda: self.position, self.series):
            if not self.source.info.is_stateful:
                yield Order(block, dict.fromkeys(self.running), self.origins)
                continue
            # A run's last block may not have a step for every chain.
            drawing = (x for x in self.running if x.chain < block.keep)
            yield Order(block, {x: self.position.states.get(x) for x in drawing}, self.origins)
            return

    def tell(self, block: Block, drawn: Drawn[Any]) -> None:
        self._position = self.source.after(self._position, block, drawn.position)


def nothing_drawn(calls: int = 0) -> NothingDrawn:
    """So many `calls` were finished."""
    if calls:
        return NothingDrawn(
            f"{keyword('max_time')} ran out after {calls:,} calls of the model, which are too few "
            f"for any estimate: allow more time. With a {keyword('checkpoint')}, none is made twice"
        )
    return NothingDrawn(
        f"{keyword('max_time')} ran out before the first draw was made: the model hangs or needs "
        "more time, or there is no worker"
    )
