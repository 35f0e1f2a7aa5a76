"""Blocks of work and their random streams.

A block's size and stream depend only on the seed and its place, never on the clock or on who
runs it. That is why one seed gives one result.
"""

import secrets
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, count, repeat
from typing import Any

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

#: So many of a run's draws have a generator state each, if the model is called once for each.
#: Setting one takes longer than a quick model's draw, so later ones share it in such groups.
EARLY_DRAWS, LATER_GRAIN = 8192, 16

# The size of an SFC64's state.
_WORDS = 4

#: Puts a generator in the state of the draw that has this number and these words.
Restart = Callable[[int, Any], np.random.Generator]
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
    return np.random.Generator(np.random.SFC64(_seed_sequence(seed, key)))


def _seed_sequence(seed: int, key: tuple[int, ...]) -> np.random.SeedSequence:
    """``SeedSequence(seed, spawn_key=key)``, which is twice as quick if given its 32-bit words."""
    try:
        words = struct.pack(f"=2I8x{len(key)}I", seed % 2**32, seed >> 32, *key)
    except struct.error:  # a number takes more words
        return np.random.SeedSequence(seed, spawn_key=key)
    return np.random.SeedSequence(np.frombuffer(words, np.uint32))


@immutable
class Block:
    """A unit of work: `size` draws after the first `start`, of which the first `keep` count."""

    series: tuple[int, ...]
    index: int
    start: int
    size: int
    keep: int

    @property
    def is_early(self) -> bool:
        return self.series == MAIN_SERIES and self.start < EARLY_DRAWS

    def part(self, offset: int, count: int) -> "Block":
        return Block(self.series, self.index, self.start + offset, count, count)

    def rng(self, seed: int) -> np.random.Generator:
        return self._generator(stream(seed, *self.series, self.index))

    def rng_for_each_draw(self, seed: int, grain: int) -> Iterator[np.random.Generator]:
        """One generator, in a state that depends on the draw's number alone.

        That holds for one draw in every `grain`, from the block's first. The others go on from it.
        """
        seeds = _DrawSeeds(seed, spawn_key=(*self.series, 0))
        bits = np.random.SFC64(seeds)
        rng = self._generator(np.random.Generator(bits))
        # Setting a state is some twenty times as quick as seeding a new generator.
        state: Any = bits.state
        table = np.random.PCG64(seeds).advance(_WORDS * self.start)
        words = table.random_raw((self.keep, _WORDS))[::grain]
        if self.start == 0:  # by which a checkpoint of an earlier release knows its model
            words[0] = state["state"]["state"]

        def restart(number: int, own_words: Any) -> np.random.Generator:
            seeds.move_to(number)
            state["state"]["state"] = own_words
            bits.state = state
            return rng

        firsts = map(self._restarts(restart), count(self.start, grain), words)
        return firsts if grain == 1 else chain.from_iterable(map(repeat, firsts, repeat(grain)))

    def _generator(self, rng: np.random.Generator) -> np.random.Generator:
        return rng

    def _restarts(self, restart: Restart) -> Restart:
        return restart


class _DrawSeeds(np.random.SeedSequence):
    """Its children, which ``rng.spawn`` hands out, depend on the number of the draw."""

    _of_draw: np.random.SeedSequence | None = None

    def move_to(self, number: int) -> None:
        self._number, self._of_draw = number, None

    @property
    def n_children_spawned(self) -> int:  # type: ignore[override]
        return self._of_draw.n_children_spawned if self._of_draw else 0

    def spawn(self, n_children: int) -> list[Any]:
        if self._of_draw is None:
            key = (*self.spawn_key[:-1], self._number)
            self._of_draw = np.random.SeedSequence(self.entropy, spawn_key=key)
        return self._of_draw.spawn(n_children)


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
    #: Before the usual first look, it multiplies their number by this instead.
    early_growth: int = 2
    #: In a very long run blocks grow on to this, more slowly, so that one can feed more workers.
    eventually: int = 0
    #: A block ends at this many draws.
    landmark: int = 0

    def size_after(self, draws: int) -> int:
        if draws < self.doubling_until:
            early = min((self.early_growth - 1) * draws, FIRST_LOOK - draws)
            size = min(max(draws, early), self.doubling_until - draws)
        else:
            size = draws // self.parts
        size = min(max(size, self.first), self.largest)
        if self.eventually:
            size = max(size, min(draws // 128, self.eventually))
        if draws < self.landmark:
            size = min(size, self.landmark - draws)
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
