"""Making many resamples in bounded memory, each batch on a stream of its own."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime import checks
from mcstats.runtime.arrays import keep_freed_blocks
from mcstats.runtime.errors import OutOfTime
from mcstats.runtime.progress import ProgressBar
from mcstats.runtime.seeds import Block, Purpose, Schedule
from mcstats.runtime.text import printable
from mcstats.runtime.workers import Workers, open_pool
from mcstats.samplers.calls import check_clock

MOST_RESAMPLES = 10_000_000

# A batch's arrays hold about this many numbers, so that they stay in the cache.
_NUMBERS_PER_BATCH = 2**18
_MOST_PER_BATCH = 1024

#: ``task(rng, count)`` gives an array with a row for each of `count` resamples.
Task = Callable[[np.random.Generator, int], NDArray[np.float64]]


def checked_resamples(n_resamples: int) -> int:
    return checks.whole("n_resamples", n_resamples, 2, MOST_RESAMPLES)


def resample(
    task: Task,
    n_resamples: int,
    *,
    width: int | None,
    seed: int,
    workers: Workers,
    shown_as: str | None = None,
    deadline: float | None = None,
) -> NDArray[np.float64]:
    """The rows of `n_resamples` resamples, each of which works on `width` numbers.

    With no `width` they are made one at a time. `shown_as` names the work beside a progress bar.
    Past the `deadline`, it returns the rows that it has, or raises `OutOfTime` if it has none.
    """
    size = min(max(_NUMBERS_PER_BATCH // width, 1), _MOST_PER_BATCH) if width else 1
    batches = Schedule(size, size).blocks(n_resamples, (Purpose.RESAMPLE,))
    done = []
    with open_pool(workers) as pool, ProgressBar(shown_as is not None, "resamples") as bar:
        made = pool.map(_Batch(task, seed), batches, deadline=deadline)
        with closing(made), suppress(OutOfTime):
            for block, rows in made:
                done.append(rows)
                if bar.due():
                    bar.show(block.start + block.keep, n_resamples, printable(shown_as))
                check_clock(deadline)
    if not done:
        raise OutOfTime
    return np.concatenate(done)


@dataclass(frozen=True)
class _Batch:
    task: Task
    seed: int

    def __call__(self, block: Block) -> NDArray[np.float64]:
        keep_freed_blocks()
        return self.task(block.rng(self.seed), block.keep)
