"""The empirical distribution function, with a band that holds the whole curve at once."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcstats.analysis import data as samples
from mcstats.results.base import BaseResult
from mcstats.results.tables import Table
from mcstats.runtime import checks
from mcstats.runtime.text import percent


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ecdf(BaseResult):
    """What `ecdf` finds. Call it to evaluate the curve anywhere.

    Attributes
    ----------
    x : ndarray
        The distinct values, ascending.
    cdf, low, high : ndarray
        The share of the data at or below each, and the band around it.
    half_width : float
        The band's reach on either side, before it is cut to [0, 1].

    Examples
    --------
    >>> import mcstats as mc
    >>> curve = mc.ecdf([1, 2, 2, 5])
    >>> curve.cdf.tolist(), float(curve(3))
    ([0.25, 0.75, 1.0], 0.75)
    """

    kind = "ecdf"

    name: str
    x: NDArray[Any]
    counts: NDArray[np.int64]
    confidence_level: float

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def cdf(self) -> NDArray[np.float64]:
        return np.cumsum(self.counts) / self.n

    @property
    def half_width(self) -> float:
        # The Dvoretzky-Kiefer-Wolfowitz bound, which holds for discrete data too.
        return math.sqrt(math.log(2 / (1 - self.confidence_level)) / (2 * self.n))

    @property
    def low(self) -> NDArray[np.float64]:
        return np.maximum(self.cdf - self.half_width, 0)

    @property
    def high(self) -> NDArray[np.float64]:
        return np.minimum(self.cdf + self.half_width, 1)

    def __call__(self, x: ArrayLike) -> Any:
        places = np.asarray(x)
        shares = np.append(0, self.cdf)[self.x.searchsorted(places, side="right")]
        return np.where(places != places, np.nan, shares)[()]  # NaN sorts last

    def _finding(self) -> str:
        return (
            f"With {percent(self.confidence_level)} confidence, the true distribution function is "
            f"everywhere within {self.half_width:.2g} of that of these {self.n:,} values."
        )

    def to_table(self) -> Table:
        columns = (self.x, self.cdf, self.low, self.high)
        return Table(["x", "cdf", "low", "high"], zip(*(c.tolist() for c in columns), strict=True))


def ecdf(data: Any, *, confidence_level: float = 0.95) -> Ecdf:
    """The empirical distribution function of `data`, with a simultaneous confidence band.

    SciPy's `ecdf` gives pointwise intervals, which hold the whole curve less than half the time.

    Parameters
    ----------
    data : array_like or Result
        Numbers, or a result, whose kept draws are used.
    confidence_level : float
        The chance that the band holds the whole of the true curve.

    Examples
    --------
    >>> import mcstats as mc
    >>> float(mc.ecdf([1, 2, 2, 5])(2))
    0.75
    """
    level = checks.fraction("confidence_level", confidence_level)
    sample = samples.as_sample(data)
    counts = samples.tallied(sample)
    return Ecdf(
        name=samples.name_of_data(data),
        x=counts.values,
        counts=counts.counts,
        confidence_level=level,
        warnings=samples.constant_warnings(counts)
        + samples.dependence_warnings(data, sample, "band"),
        notes=samples.provenance(data, sample),
    )
