"""Estimates that are whole curves."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.results.base import remarks
from mcstats.results.estimates import Estimate, Result, subject
from mcstats.results.tables import Table
from mcstats.runtime.arrays import Floats
from mcstats.runtime.text import printable, rounded, short_percent


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curve(Estimate):
    """The mean of a curve. The band from `low` to `high` holds at every point at once.

    Attributes
    ----------
    x, value, low, high, half_width, standard_error, std : ndarray
        A figure for each point. `x` is the index of the model's Series, or else counts from 0.
    x_name : str or None
        The name of that index.
    peak : Estimate
        The mean that is furthest from zero, in an interval as wide as the band is at its widest.
        It stands for the curve in a table.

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

    @property
    def peak(self) -> Estimate:
        place, width = np.nanargmax(np.abs(self.value)), _widest(self)
        centre = self.low[place] / 2 + self.high[place] / 2 if np.isfinite(width) else 0.0
        figures: dict[str, Any] = {x.name: getattr(self, x.name) for x in fields(Estimate)} | {
            "name": f"{self.name} ({'largest gap' if self.statistic == 'difference' else 'peak'})",
            "statistic": f"peak {self.statistic}",
            "value": float(self.value[place]),
            "low": float(centre - width),
            "high": float(centre + width),
            "standard_error": float(self.standard_error[place]),
            "std": float(self.std[place]),
        }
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


def in_a_band(curve: Curve, level: float) -> str:
    width = _widest(curve)
    least, most = (rounded(float(end(curve.value)), width) for end in (np.nanmin, np.nanmax))
    band = f"{short_percent(level)} band within ± {rounded(width, width)}"
    band = band if np.isfinite(width) else "no band can be given"
    return f"a curve of {len(curve.x):,} points between {least} and {most} ({band})"


def _widest(curve: Curve) -> float:
    return float((curve.high / 2 - curve.low / 2)[~np.isnan(curve.value)].max())
