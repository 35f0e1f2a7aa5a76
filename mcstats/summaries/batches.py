"""One long series as the means of its batches, which double in size as it grows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.storage.records import Record

MOST_BATCHES = 1024
RECENT_VALUES = 100_000
_LARGEST = 1e145


@dataclass(frozen=True, eq=False)
class Batches(Record):
    """Each batch's count, mean and sum of squared deviations. Only the last may be under `size`.

    `recent` holds the latest values, in order. Unlike other summaries this one takes its blocks
    raw, since where a batch ends depends on all that came before.
    """

    kind = "batches"

    size: int
    counts: Floats
    means: Floats
    squares: Floats
    recent: tuple[Floats, ...]
    is_boolean: bool = False
    #: Whether every value has been 0 or 1.
    is_binary: bool = False

    @classmethod
    def empty(cls) -> Self:
        return cls(1, np.empty(0), np.empty(0), np.empty(0), (), True, True)

    @staticmethod
    def size_for(n: int) -> int:
        """The size of the batches of so many values."""
        return 1 << (n // (MOST_BATCHES + 1)).bit_length()

    def add(self, values: NDArray[Any], keep_recent: int = RECENT_VALUES, size: int = 1) -> Self:
        """The batches are then at least of this `size`."""
        is_boolean = self.is_boolean and values.dtype == bool
        is_binary = self.is_binary and bool(is_boolean or ((values == 0) | (values == 1)).all())
        values = values.astype(float, copy=False)
        if not is_binary and np.abs(values).max() > _LARGEST:
            raise ValueError(
                f"a chain's values must be within ±{_LARGEST:g}, or their squares overflow: give "
                "them in larger units"
            )
        n = int(self.counts.sum())
        size = max(size, self.size, self.size_for(n + len(values)))
        # Cut the new values where batches end, then pool the pieces, old and new, of each batch.
        firsts = np.arange(-(n % size), len(values), size).clip(0)
        new = _pooled(np.ones(len(values)), values, 0.0, firsts)
        counts, means, squares = map(
            np.concatenate, zip((self.counts, self.means, self.squares), new, strict=True)
        )
        firsts = np.flatnonzero((counts.cumsum() - counts) % size == 0)
        recent = (*self.recent, values[-keep_recent:].copy())
        while sum(map(len, recent[1:])) >= keep_recent:
            recent = recent[1:]
        pooled = _pooled(counts, means, squares, firsts)
        return type(self)(size, *pooled, recent, is_boolean, is_binary)

    @property
    def is_event(self) -> bool:
        return self.is_boolean or (self.is_binary and 0 < self.means.mean() < 1)

    @property
    def full(self) -> int:
        """How many batches are complete."""
        return len(self.counts) - bool(self.counts[-1] < self.size)

    def after(self, batches: int) -> tuple[int, float, float]:
        """The count, mean and sum of squared deviations of all but the first so many batches."""
        if batches not in self.memo:
            kept = self.counts[batches:], self.means[batches:], self.squares[batches:]
            self.memo[batches] = [x.item() for x in _pooled(*kept, np.zeros(1, int))]
        count, mean, squares = self.memo[batches]
        return int(count), mean, squares

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """What has been worked out from it, as many statistics ask the same at one look."""
        return {}


def batched(values: Floats, size: int) -> Floats:
    """The means of batches of `size`. Any values that are left over are the first."""
    return values if size == 1 else values[len(values) % size :].reshape(-1, size).mean(axis=1)


def pooled(parts: Sequence[tuple[int, float, float]]) -> tuple[int, float, float]:
    """The count, mean and sum of squared deviations of all the values, from those of each part."""
    if len(parts) == 1:
        return parts[0]
    counts, means, squares = np.array(parts).T
    count, mean, total = (x.item() for x in _pooled(counts, means, squares, np.zeros(1, int)))
    return int(count), mean, total


def _pooled(
    counts: Floats, means: Floats, squares: Floats | float, firsts: NDArray[Any]
) -> tuple[Floats, Floats, Floats]:
    """Join the pieces from each of `firsts` up to the next."""
    lengths = np.concatenate([firsts[1:], [len(means)]]) - firsts  # `diff` takes far longer
    total = np.add.reduceat(counts, firsts)
    # Measuring from each group's first piece keeps a constant series exactly constant.
    offsets = means - np.repeat(means[firsts], lengths)
    shift = np.add.reduceat(counts * offsets, firsts) / total
    offsets -= np.repeat(shift, lengths)
    return total, means[firsts] + shift, np.add.reduceat(squares + counts * offsets**2, firsts)
