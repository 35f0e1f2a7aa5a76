"""The joint moments of an output and some others, up to the fourth: for the delta method."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.storage.records import Record

#: A spread below this share of the values' size is rounding error.
ROUNDING = 1e-14

_MOST_NUMBERS_AT_ONCE = 2**18
_MOST_PRODUCTS_AT_ONCE = 2**25


@dataclass(frozen=True, eq=False)
class Regressions(Record):
    """A named stack of regressions, each of a last variable y on the variables x before it.

    `sums` holds all products of four of ``(1, x - mean, residual)``. Those are orthogonal, so no
    combination of the variables loses digits, however closely x predicts y. All else is in units
    of `scale`, powers of two that keep fourth powers from overflowing.
    """

    kind = "regressions"

    names: list[Any]
    n: int
    scale: Floats
    mean: Floats
    slopes: Floats
    sums: Floats

    def __post_init__(self) -> None:
        # A checkpoint gives it back in C's order, and a product's last digits depend on the order.
        vars(self)["sums"] = np.ascontiguousarray(self.sums)

    @classmethod
    def of(cls, variables: dict[Any, list[NDArray[Any]]]) -> Self:
        """From each regression's columns, y last."""
        rows = list(variables.values())
        n = len(rows[0][0])
        if n > 1 and n * len(rows[0]) ** 2 > _MOST_PRODUCTS_AT_ONCE:
            halves = (slice(n // 2), slice(n // 2, None))
            first, second = (
                {k: [x[half] for x in variables[k]] for k in variables} for half in halves
            )
            return cls.of(first).merge(cls.of(second))
        step = max(_MOST_NUMBERS_AT_ONCE // (n * len(rows[0])), 1)
        parts = [_fields(np.array(rows[i : i + step], float)) for i in range(0, len(rows), step)]
        return cls(list(variables), n, *map(np.concatenate, zip(*parts, strict=True)))

    def merge(self, other: Self) -> Self:
        """Where one side lacks a name, its first regression stands in."""
        if self.names != other.names:
            names = list(dict.fromkeys(self.names + other.names))
            return self.with_names(names).merge(other.with_names(names))
        sides, n = (self, other), self.n + other.n
        scale = np.maximum(self.scale, other.scale)
        means = [side.mean * (side.scale / scale) for side in sides]
        mean = means[0] + (means[1] - means[0]) * (other.n / n)
        # Each side's own terms, as deviations from the common mean on the common scale.
        frames = []
        for side, own_mean in zip(sides, means, strict=True):
            frame = _adding_fit(side.slopes)
            frame[:, 1:] *= (side.scale / scale)[:, :, None]
            frame[:, 1:, 0] = own_mean - mean
            frames.append(frame)
        squares = sum(f @ side.sums[:, 0, 0] @ f.mT for f, side in zip(frames, sides, strict=True))
        slopes = _slopes(np.asarray(squares)[:, 1:, 1:])
        first, second = (
            _transformed(side.sums, _adding_fit(-slopes) @ frame)
            for frame, side in zip(frames, sides, strict=True)
        )
        return type(self)(self.names, n, scale, mean, slopes, first + second)

    def means(self, name: Hashable) -> list[float]:
        row = self.rows[name]
        found: list[float] = (self.mean[row] * self.scale[row]).tolist()
        return found

    def spread(self, name: Hashable, weights: Iterable[float]) -> tuple[float, float, float]:
        """Of a weighted sum: the root of its squared deviations, its skewness and its kurtosis."""
        return self.scaled_spread(name, self._scaled(name, weights))

    def deviation(self, name: Hashable, weights: Iterable[float]) -> float:
        """The first of `spread`, which is quicker to find alone."""
        return self._deviation(self.rows[name], self._scaled(name, weights))[0]

    def scaled_spread(self, name: Hashable, scaled: list[float]) -> tuple[float, float, float]:
        """`spread`, for weights on the variables in units of `scale`."""
        row = self.rows[name]
        deviation, squares, mix = self._deviation(row, scaled)
        if mix is None:
            return deviation, math.nan, math.nan
        cubes = self.sums[row] @ mix @ mix @ mix
        skewness = math.sqrt(self.n) * float(cubes[0]) / squares**1.5
        return deviation, skewness, self.n * float(cubes @ mix) / squares**2

    @cached_property
    def rows(self) -> dict[Hashable, int]:
        return {name: row for row, name in enumerate(self.names)}

    def _scaled(self, name: Hashable, weights: Iterable[float]) -> list[float]:
        return [w * x for w, x in zip(weights, self.scale[self.rows[name]].tolist(), strict=True)]

    def _deviation(self, row: int, scaled: list[float]) -> tuple[float, float, Any]:
        """Also, if it varies, the sum's squares and weights in the terms of `sums`, made small."""
        if not 0 < (size := sum(map(abs, scaled))) < math.inf:
            return size, 0.0, None
        *others, last = (x / size for x in scaled)
        pairs = zip(others, self.slopes[row].tolist(), strict=True)
        mix = np.array([0.0, *(x + last * slope for x, slope in pairs), last])
        squares = float(mix @ self.sums[row, 0, 0] @ mix)
        if squares <= self.n * ROUNDING**2:
            return 0.0, 0.0, None
        return math.sqrt(squares) * size, squares, mix

    def with_names(self, names: list[Any]) -> Self:
        rows = [self.rows.get(name, 0) for name in names]
        fields = (field[rows] for field in (self.scale, self.mean, self.slopes, self.sums))
        return type(self)(names, self.n, *fields)


def inverse(squares: Floats) -> Floats:
    """The pseudo-inverse of sums of squares and products, whatever the variables' sizes."""
    size = np.sqrt(np.einsum("...ii->...i", squares).clip(0))
    shrink = np.divide(1, size, out=np.zeros_like(size), where=size > ROUNDING)
    both = shrink[..., :, None] * shrink[..., None, :]
    if squares.shape[-1] <= 1:
        return np.asarray(both)
    return np.asarray(np.linalg.pinv(squares * both, rcond=1e-10, hermitian=True) * both)


def _fields(columns: Floats) -> tuple[Floats, ...]:
    largest = np.abs(columns).max(axis=-1).clip(np.finfo(float).tiny)
    scale = np.ldexp(1.0, np.frexp(largest)[1] - 1)
    terms = np.ones((len(columns), columns.shape[1] + 1, columns.shape[2]))
    centred = np.divide(columns, scale[..., None], out=terms[:, 1:])
    mean = centred.mean(axis=-1)
    centred -= mean[..., None]
    slopes = _slopes(np.einsum("rim,rjm->rij", centred, centred))
    centred[:, -1] -= np.einsum("ri,rim->rm", slopes, centred[:, :-1])
    i, j, pair_of = _pairs(terms.shape[1])
    pairs = terms[:, i] * terms[:, j]
    sums = np.einsum("rpm,rqm->rpq", pairs, pairs)[:, pair_of[..., None, None], pair_of]
    return scale, mean, slopes, sums


@cache
def _pairs(size: int) -> tuple[NDArray[Any], ...]:
    """The two indices of each distinct pair, and the number of the pair at any two indices."""
    i, j = np.triu_indices(size)
    pair_of = np.empty((size, size), int)
    pair_of[i, j] = pair_of[j, i] = np.arange(len(i))
    return i, j, pair_of


def _slopes(squares: Floats) -> Floats:
    return np.asarray(inverse(squares[:, :-1, :-1]) @ squares[:, :-1, -1:])[..., 0]


def _adding_fit(slopes: Floats) -> Floats:
    """The matrices that add ``slopes @ x`` to the last term, and leave the rest."""
    matrices = np.eye(slopes.shape[1] + 2)[None].repeat(len(slopes), axis=0)
    matrices[:, -1, 1:-1] = slopes
    return matrices


def _transformed(sums: Floats, matrices: Floats) -> Floats:
    flat = sums
    for _ in range(4):  # each pass maps the first index, and moves it to the end
        flat = (matrices @ flat.reshape(*sums.shape[:2], -1)).mT
    return flat.reshape(sums.shape)
