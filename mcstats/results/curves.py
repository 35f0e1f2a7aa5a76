"""Estimates that are whole curves."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from mcstats.results.base import remarks
from mcstats.results.estimates import Estimate, Result, subject
from mcstats.results.tables import Table
from mcstats.runtime.arrays import Floats
from mcstats.runtime.text import printable, rounded, short_percent
from mcstats.storage.records import Record, when_read

E = TypeVar("E", bound=Estimate)

#: The fields that only a curve has.
OF_CURVES = "x", "x_name", "fan"
#: The percentiles of a fan chart.
FAN = (5, 25, 50, 75, 95)
_SAMPLE_PATHS = 5


@dataclass(frozen=True, eq=False)
class Fan(Record):
    """How a run's first `n` paths spread: a few of them, and a row for each of `FAN`."""

    kind = "fan"

    n: int
    paths: Floats = when_read()  # noqa: RUF009
    percentiles: Floats = when_read()  # noqa: RUF009

    @classmethod
    def of(cls, blocks: Sequence[NDArray[Any]]) -> Self:
        later: Any = partial(_typical, blocks), partial(_percentiles, blocks)
        return cls(sum(map(len, blocks)), *later)


def _typical(blocks: Sequence[NDArray[Any]]) -> Floats:
    """Paths at evenly spaced ranks by their totals, since the first few may all be lucky."""
    paths = np.concatenate(blocks, dtype=float)
    ranks = (np.arange(_SAMPLE_PATHS) + 0.5) * len(paths) // _SAMPLE_PATHS
    order = np.nansum(paths, axis=1).argsort(kind="stable")
    return np.asarray(paths[order[np.unique(ranks).astype(int)]])


def _percentiles(blocks: Sequence[NDArray[Any]]) -> Floats:
    paths = np.concatenate(blocks, dtype=float)
    found, has_values = np.full((len(FAN), paths.shape[1]), np.nan), (paths == paths).any(axis=0)
    found[:, has_values] = np.nanpercentile(paths[:, has_values], FAN, axis=0)
    return found


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curve(Estimate):
    """A statistic of a curve. The band from `low` to `high` holds at every point at once.

    Attributes
    ----------
    x, value, low, high, half_width, standard_error, std : ndarray
        A figure for each point. `x` is the index of the model's Series, or else counts from 0.
    x_name : str or None
        The name of that index.
    peak : Estimate
        The value that is furthest from zero, in an interval as wide as the band is at its widest.
        A tolerance applies to that.
    fan : object or None
        The spread of the first ``n`` single paths: five typical ``paths``, and the 5th, 25th, 50th,
        75th and 95th ``percentiles``. Only an output's first statistic has it.

    Examples
    --------
    >>> import mcstats as mc
    >>> def walk(rng):
    ...     return {"height": rng.normal(1, 1, 3).cumsum()}
    >>> curve = mc.estimate(walk, tol=0.1, seed=1)["height"]
    >>> curve.x.tolist(), curve.value.round().tolist()
    ([0, 1, 2], [1.0, 2.0, 3.0])
    """

    kind = "curve"

    x: NDArray[Any]
    x_name: str | None = None
    value: Floats  # type: ignore[assignment]
    low: Floats  # type: ignore[assignment]
    high: Floats  # type: ignore[assignment]
    standard_error: Floats  # type: ignore[assignment]
    std: Floats  # type: ignore[assignment]
    fan: Fan | None = None

    @property
    def peak(self) -> Estimate:
        found, width = self._row, _widest(self)
        centre = found.low / 2 + found.high / 2 if np.isfinite(width) else 0.0
        return replace(found, low=centre - width, high=centre + width)

    @property
    def _row(self) -> Estimate:
        """Its peak, in the band as it is there."""
        remark = "largest gap" if self.statistic == "difference" else "peak"
        found = self._at(np.nanargmax(np.abs(self.value)), remark)
        return replace(found, statistic=f"peak {self.statistic}")

    @property
    def _rows(self) -> list[Estimate]:
        """What stands for it in a table."""
        places = {
            "lowest": np.nanargmin(self.value),
            "highest": np.nanargmax(self.value),
            "last": np.flatnonzero(~np.isnan(self.value))[-1],
        }
        return [self._at(place, remark) for remark, place in places.items()]

    def _at(self, place: Any, remark: str) -> Estimate:
        figures: dict[str, Any] = {x.name: getattr(self, x.name) for x in fields(Estimate)}
        for name in ("value", "low", "high", "standard_error", "std"):
            figures[name] = float(figures[name][place])
        figures["name"] = f"{self.name} ({remark})"
        return Estimate(**figures)

    def _finding(self) -> str:
        return f"{subject(self)} is {in_a_band(self, self.confidence_level)}."

    def to_table(self) -> Table:
        columns = ["x", "value", "low", "high", "standard_error", "std"]
        return Table(columns, zip(*(getattr(self, x).tolist() for x in columns), strict=True))

    def __repr__(self) -> str:
        return "\n".join(map(printable, [self.headline(), *remarks(self)]))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CurveResult(Curve, Result):
    """The outcome of a run whose first target is a curve, and so whose own figures are arrays."""

    kind = "curve-result"

    def _finding(self) -> str:
        return f"{subject(self)} is {in_a_band(self, self.confidence_level)}, {self._extent()}"

    def to_table(self) -> Table:
        return Result.to_table(self)

    def __repr__(self) -> str:
        return Result.__repr__(self)


def without_draws(estimate: E) -> E:
    held = ("draws", "trace", "traces", "fan")
    return replace(estimate, **{x: None for x in held if hasattr(estimate, x)})  # type: ignore[arg-type]


def in_a_band(curve: Curve, level: float) -> str:
    width = _widest(curve)
    least, most = (rounded(float(end(curve.value)), width) for end in (np.nanmin, np.nanmax))
    band = f"{short_percent(level)} band within ± {rounded(width, width)}"
    band = band if np.isfinite(width) else "no band can be given"
    return f"a curve of {len(curve.x):,} points, with values from {least} to {most} ({band})"


def _widest(curve: Curve) -> float:
    return float((curve.high / 2 - curve.low / 2)[~np.isnan(curve.value)].max())
