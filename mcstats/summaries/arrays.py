"""The moments of many columns at once: a curve's points, or a wide model's outputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.samplers.columns import Curves
from mcstats.storage.records import Record
from mcstats.summaries.column import Column
from mcstats.summaries.moments import Moments, scales_for, shifted_sums

# Pieces of this many numbers stay in the processor's cache.
_PIECE = 2**15
_MOST_PENDING = 50_000
# A curve's first paths are kept, up to so many of them and so many numbers in all.
_MOST_PATHS, _MOST_IN_PATHS, _FEWEST_PATHS = 1000, 500_000, 20
_POWERS = np.arange(1, 5)[:, None]


@dataclass(frozen=True, eq=False)
class MomentArrays(Record):
    """As `Moments`, with a last axis of columns. Each has an `n` of its own, as NaN is left out.

    `neighbours` sums the products of each column's deviations and the next one's, in the units of
    `sums`. It is NaN beside a column that has had a gap.
    """

    kind = "moment-arrays"

    n: NDArray[np.int64]
    origin: Floats
    scale: Floats
    sums: Floats
    minimum: Floats
    maximum: Floats
    neighbours: Floats

    @classmethod
    def of(cls, rows: NDArray[Any]) -> Self:
        rows = rows.astype(float, copy=False)
        low, high, n = rows.min(axis=0), rows.max(axis=0), np.full(rows.shape[1], len(rows))
        gaps = np.isnan(rows) if np.isnan(low).any() else None
        if gaps is not None:
            low, high, n = np.fmin.reduce(rows), np.fmax.reduce(rows), n - gaps.sum(axis=0)
        scale = scales_for(low, high)
        # One of n draws is within √n standard deviations of their mean, which is near enough.
        first = rows[0] if gaps is None else rows[gaps.argmin(axis=0), np.arange(len(n))]
        origin = first.copy() if gaps is None else np.nan_to_num(first)
        sums, neighbours = np.zeros((4, len(n))), np.zeros(len(n) - 1)
        step, is_scaled = max(_PIECE // len(n), 1), (scale != 1).any()
        # The first row is the origin, and adds nothing.
        for piece in (slice(start, start + step) for start in range(1, len(rows), step)):
            apart = rows[piece] / scale - origin / scale if is_scaled else rows[piece] - origin
            if gaps is not None:
                apart[gaps[piece]] = 0
            squares = apart * apart
            sums[0] += apart.sum(axis=0)
            sums[1] += squares.sum(axis=0)
            sums[2] += np.einsum("ij,ij->j", squares, apart)
            sums[3] += np.einsum("ij,ij->j", squares, squares)
            neighbours += np.einsum("ij,ij->j", apart[:, :-1], apart[:, 1:])
        if gaps is not None:
            neighbours[np.minimum(n[:-1], n[1:]) < len(rows)] = np.nan
        return cls(n, origin, scale, sums, low, high, neighbours)

    def merge(self, other: Self) -> Self:
        low, high = np.fmin(self.minimum, other.minimum), np.fmax(self.maximum, other.maximum)
        scale = scales_for(low, high)
        origin = self.origin if self.n.all() else np.where(self.n, self.origin, other.origin)
        by = (other.origin / scale - origin / scale) * (other.n > 0)
        mine, theirs = self._in_units(scale), _moved(other.n, *other._in_units(scale), by)
        sums, neighbours = mine[0] + theirs[0], mine[1] + theirs[1]
        return type(self)(self.n + other.n, origin, scale, sums, low, high, neighbours)

    def each(self) -> list[Moments]:
        sums = map(tuple, self.sums.T.tolist())
        ends = self.minimum.tolist(), self.maximum.tolist()
        return list(map(Moments, self.n.tolist(), self.origin.tolist(), sums, *ends))

    @cached_property
    def mean(self) -> Floats:
        """0 for a column that has no value."""
        return np.asarray(self.origin + self.sums[0] / np.maximum(self.n, 1) * self.scale)

    @cached_property
    def shape(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The standard deviations, skewnesses, kurtoses, and correlations with the next column."""
        with np.errstate(divide="ignore", invalid="ignore"):
            sums, neighbours = _moved(self.n, self.sums, self.neighbours, -self.sums[0] / self.n)
            second, third, fourth = sums[1:] / self.n
            spread = np.sqrt(second.clip(0))
            std = spread * np.sqrt(self.n / (self.n - 1)) * self.scale
            correlation = neighbours / (self.n[1:] * spread[:-1] * spread[1:])
            return std, third / (second * spread), fourth / (second * second), correlation

    def _in_units(self, scale: Floats) -> tuple[Floats, Floats]:
        if (self.scale == scale).all():
            return self.sums, self.neighbours
        ratio = np.where(self.sums[1] > 0, self.scale, 0) / scale
        return self.sums * ratio**_POWERS, self.neighbours * ratio[:-1] * ratio[1:]


def _moved(n: NDArray[Any], sums: Floats, neighbours: Floats, by: Floats) -> tuple[Floats, Floats]:
    """The sums for ``d + by``, from those for ``d``."""
    moved = np.array(shifted_sums(n, sums, by))
    return moved, neighbours + by[:-1] * moved[0, 1:] + by[1:] * sums[0, :-1]


@dataclass(frozen=True, eq=False)
class CurveMoments(Record):
    """Everything that is kept of a curve: the `settled` moments, and then the `pending` rows.

    Merging takes as long as summarising dozens of rows, so the smallest blocks wait for others.
    """

    kind = "curve-moments"

    x: NDArray[Any]
    x_name: str | None
    is_boolean: bool
    settled: MomentArrays | None
    pending: tuple[NDArray[Any], ...]
    settled_averages: Column | None = None
    #: The run's first paths.
    first: tuple[NDArray[Any], ...] = ()

    @classmethod
    def of(cls, curves: Curves, start: int | None = None) -> Self:
        """It keeps paths only if it is told how many draws came before these."""
        values = curves.values
        most = min(max(_MOST_IN_PATHS // len(curves.x), _FEWEST_PATHS), _MOST_PATHS)
        first = () if start is None or start >= most else (values[: most - start],)
        made = cls(curves.x, curves.x_name, values.dtype == bool, None, (values,), first=first)
        return made if values.size < _MOST_PENDING else made._settled()

    def merge(self, other: Self) -> Self:
        about = self.x, self.x_name, self.is_boolean and other.is_boolean
        first = self.first + other.first
        if other.settled:
            averages = _joined(self.averages, other.averages)
            return type(self)(*about, self.moments.merge(other.moments), (), averages, first)
        pending = self.pending + other.pending
        grown = type(self)(*about, self.settled, pending, self.settled_averages, first)
        is_due = sum(map(len, pending)) >= min(_MOST_PENDING // len(self.x), 256)
        return grown._settled() if is_due else grown

    def _settled(self) -> Self:
        return replace(self, settled=self.moments, pending=(), settled_averages=self.averages)

    @property
    def averages(self) -> Column | None:
        """Of each draw's mean over the points, in which a heavy tail at any of them shows."""
        if not self.pending:
            return self.settled_averages
        means = self._pending_rows.mean(axis=1)
        whole = means[np.isfinite(means)]
        return _joined(self.settled_averages, Column.of(whole) if len(whole) else None)

    @cached_property
    def _pending_rows(self) -> NDArray[Any]:
        return self.pending[0] if len(self.pending) == 1 else np.concatenate(self.pending)

    @cached_property
    def moments(self) -> MomentArrays:
        if not self.pending:
            assert self.settled is not None
            return self.settled
        latest = MomentArrays.of(self._pending_rows)
        return self.settled.merge(latest) if self.settled else latest


def _joined(one: Column | None, other: Column | None) -> Column | None:
    return one.merge(other) if one and other else one or other
