"""Blocks of work and their random streams.

A block's size and stream depend only on the seed and its place, never on the clock or on who
runs it. That is why one seed gives one result.
"""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mcstats.runtime import checks
from mcstats.runtime.immutable import immutable


class Purpose(IntEnum):
    """The first part of a stream's key. Checkpoints store these numbers."""

    ESTIMATE = 0
    REPLICATE = 1
    RESAMPLE = 2
    CALIBRATE = 3
    START = 4
    SWEEP = 5
    SEARCH = 6
    CHAIN = 7
    PILOT = 8
    GLOBAL = 9


#: The series of a plain run. A replicate has another.
MAIN_SERIES: tuple[int, ...] = (Purpose.ESTIMATE,)

#: The draws before a run's first look: a vectorised model's are cheap, so it makes more.
FIRST_LOOK, VECTORIZED_FIRST_LOOK = 1024, 8192

#: A generator, or a seed sequence, stands for one whole number that is drawn from it.
Seed = int | np.random.Generator | np.random.SeedSequence | None


def checked_seed(seed: Seed) -> int | None:
    if isinstance(seed, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(seed).integers(2**53))
    return None if seed is None else checks.whole("seed", seed, 0)


def resolve_seed(seed: Seed) -> int:
    """The seed given, or a fresh one that is small enough for any JSON reader to keep."""
    checked = checked_seed(seed)
    return secrets.randbits(53) if checked is None else checked


def derived_seed(seed: int, *key: int) -> int:
    """The seed of one whole run within a study. Given to `estimate`, it repeats that run."""
    return int(stream(seed, *key).integers(2**53))


def stream(seed: int, *key: int) -> np.random.Generator:
    """The generator at one place in a run. SFC64 is the fastest that NumPy recommends."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))


@immutable
class Block:
    """A unit of work: `size` draws after the first `start`, of which the first `keep` count."""

    series: tuple[int, ...]
    index: int
    start: int
    size: int
    keep: int

    def rng(self, seed: int) -> np.random.Generator:
        return stream(seed, *self.series, self.index)


@dataclass(frozen=True)
class Schedule:
    """Block sizes: one `parts`-th of the draws so far, from `first` up to `largest`.

    Small early blocks let a slow model show progress; large later ones hide the overhead. A
    checkpoint of an earlier release is known by its first block, so `first` must not change.
    """

    first: int
    largest: int
    parts: int = 8
    multiple: int = 1
    #: Until there are this many draws, each block doubles their number.
    doubling_until: int = 0
    #: In a very long run blocks grow on to this, more slowly, so that one can feed more workers.
    eventually: int = 0

    def size_after(self, draws: int) -> int:
        if draws < self.doubling_until:
            size = min(draws, self.doubling_until - draws)
        else:
            size = draws // self.parts
        size = min(max(size, self.first), self.largest)
        if self.eventually:
            size = max(size, min(draws // 128, self.eventually))
        return size - size % self.multiple

    def blocks(
        self, limit: int, series: tuple[int, ...] = MAIN_SERIES, after: Block | None = None
    ) -> Iterator[Block]:
        """The blocks that hold the first `limit` draws of a series, less those up to `after`."""
        index, start = (after.index + 1, after.start + after.size) if after else (0, 0)
        series, is_replicate = tuple(map(int, series)), series[0] == Purpose.REPLICATE
        while start < limit:
            if is_replicate and start < series[1]:
                # A replicate takes no looks, and its key holds its length: small blocks are waste.
                size = min(self.largest, series[1] - start)
            else:
                size = self.size_after(start)
            yield Block(series, index, start, size, min(size, limit - start))
            index += 1
            start += size
