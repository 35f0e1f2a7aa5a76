"""A run's blocks, drawn here or on workers, and handed over in order."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Generic, TypeVar

from mcstats.engine.audit import Audit, audited_draw
from mcstats.engine.source import START, Position, Source
from mcstats.runtime.arrays import keep_freed_blocks
from mcstats.runtime.errors import DrawError, NothingDrawn
from mcstats.runtime.keywords import keyword
from mcstats.runtime.streams import MAIN_SERIES, Block
from mcstats.runtime.workers import ALONE, START_SECONDS, Pool
from mcstats.samplers.columns import Draws, copied

T = TypeVar("T")


@dataclass(frozen=True)
class Job(Generic[T]):
    """All that is needed to draw any block, and to `summarise` it, here or on a worker."""

    source: Source
    #: Takes a block's draws, and how many came before them.
    summarise: Callable[[Draws, int], T]
    deadline: float | None = None

    def __call__(self, block: Block, state: Any = None) -> tuple[Position, T, Audit | None]:
        """The position is that of a run which has only this block."""
        keep_freed_blocks()
        deadline, is_first = self.deadline, block.index == 0 and block.series == MAIN_SERIES
        # Even a run that is out of time at once has its first block to show, unless that is one
        # draw that hangs. Several chains give their workers time instead.
        if deadline and is_first and self.source.sampler.n_chains == 1:
            deadline = max(deadline, time.time() + START_SECONDS) if block.size == 1 else None
        draws, state, audit = audited_draw(self.source, block, state, deadline)
        try:
            summary = self.summarise(draws, block.start)
        except DrawError as error:
            raise self.source.failure(block, error.problem, error.offset) from None
        return self.source.position_of(draws, state), summary, audit


def unsummarised(draws: Draws, start: int) -> Draws:
    return copied(draws)


def draw_blocks(
    job: Job[T],
    pool: Pool,
    cap: int,
    position: Position = START,
    series: tuple[int, ...] = MAIN_SERIES,
    most_blocks: int | None = None,
    state: Callable[[], Any] | None = None,
) -> Generator[tuple[Position, T, Audit | None], None, None]:
    """From `position` up to `cap` draws: the position after each block, its summary and audit.

    `state` gives a sampler's state for its next block, if the caller may have changed that.
    """

    def continuing(block: Block) -> tuple[Position, T, Audit | None]:
        return job(block, state() if state else position.sampler_state)

    source = job.source
    task, pool = (continuing, ALONE) if source.sampler.is_stateful else (job, pool)
    while position.n < cap:
        blocks = islice(source.blocks(cap, lambda: position, series), most_blocks)  # noqa: B023
        with closing(pool.map(task, blocks, lambda block: block.size, job.deadline)) as done:
            for block, (own, summary, audit) in done:
                if own.n > (left := cap - position.n):  # it was sent before those ahead were in
                    own, summary, _ = job(replace(block, keep=left))
                position = source.after(position, block, own)
                yield position, summary, audit
                if position.n == cap:
                    return
        if most_blocks:
            return


def nothing_drawn() -> NothingDrawn:
    return NothingDrawn(
        f"{keyword('max_time')} ran out before the first draw was made: the model hangs or needs "
        "more time, or there is no worker"
    )
