"""Everything that is kept of one numeric output of independent draws."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.immutable import immutable
from mcstats.storage.records import Record
from mcstats.summaries.counts import Counts
from mcstats.summaries.moments import Moments
from mcstats.summaries.tails import Tails

MOST_DISTINCT = 65_536
FIRST_DRAWS = 100_000

_MOST_KEPT_IN_ALL = 4_000_000


@immutable
class Column(Record):
    """`shape` is every value's count while they are whole numbers and few; after that, the tails.

    `first` holds the run's first draws, in order. While those are all of them, the tails are left
    to be found from them, and `shape` is None.
    """

    kind = "column"

    moments: Moments
    shape: Counts | Tails | None
    first: tuple[NDArray[Any], ...]
    is_boolean: bool

    @classmethod
    def of(cls, values: NDArray[Any], keep_first: int = FIRST_DRAWS) -> Self:
        first = (values[:keep_first].astype(float),) if keep_first > 0 else ()
        if (integers := whole_numbers(values)) is not None:
            counts = Counts.of(integers)
            extremes = counts.values[0].item(), counts.values[-1].item()
            moments = Moments.of(counts.values, counts.counts, extremes)
            return cls(moments, _bounded(counts), first, values.dtype == bool)
        if len(values) <= keep_first:
            return cls(Moments.of(values), None, first, False)
        tails = Tails.of(values)
        moments = Moments.of(values, extremes=(tails.lowest[0], tails.highest[-1]))
        return cls(moments, tails, first, False)

    @classmethod
    def with_exact_tails(cls, values: NDArray[Any]) -> Self:
        """Slower than `of`, whose shortcut to the tails is for independent draws."""
        return replace(cls.of(values), shape=Tails.of(values, exactly=True))

    def merge(self, other: "Column") -> "Column":
        if self.shape is other.shape is None and self.moments.n < FIRST_DRAWS:
            shape = None
        elif isinstance(self.shape, Counts) and isinstance(other.shape, Counts):
            shape = _bounded(self.shape.merge(other.shape))
        else:
            shape = self.tails.merge(other.tails)
        return Column(
            self.moments.merge(other.moments),
            shape,
            # A block cannot know how many values came before it, where a draw may hold many.
            self.first + other.first if self.moments.n < FIRST_DRAWS else self.first,
            self.is_boolean and other.is_boolean,
        )

    @cached_property
    def first_draws(self) -> NDArray[Any]:
        parts = self.first or (np.empty(0),)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @property
    def tails(self) -> Tails:
        if self.shape is None:
            return Tails.of(self.first_draws, exactly=True)
        return Tails.of_counts(self.shape) if isinstance(self.shape, Counts) else self.shape

    @property
    def successes(self) -> int | None:
        """How many draws were true, if the output is an event; else None."""
        if isinstance(self.shape, Counts) and self.is_event:
            return int(self.shape.counts[self.shape.values == 1].sum())
        return None

    @property
    def is_event(self) -> bool:
        """Numbers count only once they have been both 0 and 1: all zeros may hide a payout."""
        extremes = self.moments.minimum, self.moments.maximum
        return self.is_boolean or (isinstance(self.shape, Counts) and extremes == (0, 1))


def kept_of_each(outputs: int, most: int) -> int:
    """How many draws to keep of each output, so that even a thousand stay within 32 MB."""
    return min(most, max(_MOST_KEPT_IN_ALL // outputs, 1))


def whole_numbers(values: NDArray[Any]) -> NDArray[Any] | None:
    """`values` as integers or booleans if that is what they are, whatever their type; else None."""
    if values.dtype.kind in "biu":
        return values
    # Nearly all other output is known by its first value.
    if not values[0].is_integer() or not (values == np.floor(values)).all():
        return None
    return values.astype(np.int64) if np.abs(values).max() < 2**53 else None


def _bounded(counts: Counts) -> Counts | Tails:
    return counts if len(counts.values) <= MOST_DISTINCT else Tails.of_counts(counts)
