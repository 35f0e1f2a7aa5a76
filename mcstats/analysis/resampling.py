"""Making many resamples in bounded memory, each batch on a stream of its own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime import checks
from mcstats.runtime.arrays import keep_freed_blocks
from mcstats.runtime.streams import Block, Purpose, Schedule
from mcstats.runtime.workers import Workers, open_pool

MOST_RESAMPLES = 10_000_000

# A batch's arrays hold about this many numbers, so that they stay in the cache.
_NUMBERS_PER_BATCH = 2**18
_MOST_PER_BATCH = 1024

#: ``task(rng, count)`` gives an array with a row for each of `count` resamples.
Task = Callable[[np.random.Generator, int], NDArray[np.float64]]


def checked_resamples(n_resamples: int) -> int:
    return checks.whole("n_resamples", n_resamples, 2, MOST_RESAMPLES)


def resample(
    task: Task, n_resamples: int, *, width: int, seed: int, workers: Workers
) -> NDArray[np.float64]:
    """The rows of `n_resamples` resamples, each of which works on `width` numbers."""
    size = min(max(_NUMBERS_PER_BATCH // width, 1), _MOST_PER_BATCH)
    batches = Schedule(size, size).blocks(n_resamples, (Purpose.RESAMPLE,))
    with open_pool(workers) as pool:
        return np.concatenate([rows for _, rows in pool.map(_Batch(task, seed), batches)])


@dataclass(frozen=True)
class _Batch:
    task: Task
    seed: int

    def __call__(self, block: Block) -> NDArray[np.float64]:
        keep_freed_blocks()
        return self.task(block.rng(self.seed), block.keep)
