"""What a replicate study finds."""

import math
from dataclasses import dataclass

import numpy as np

from mcstats.results.base import BaseResult, Interval, in_words
from mcstats.results.tables import Table
from mcstats.runtime import checks
from mcstats.runtime.text import significant
from mcstats.statistics.intervals import normal_quantile
from mcstats.storage.records import Record


@dataclass(frozen=True, eq=False)
class Level(Record):
    """The replicates at one size: their means, and the variance of those with its interval."""

    kind = "replicate-level"

    n: int
    means: list[float]
    variance: float
    variance_low: float
    variance_high: float
    #: How many of the replicates' own intervals hold the truth.
    covered: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Recommendation(BaseResult):
    """`n` draws meet `tol`. `size` is the smallest size tried that is enough, or None."""

    kind = "recommendation"

    tol: float
    n: int
    size: int | None
    unit: str

    def _finding(self) -> str:
        tried = "Use that many, though it is more than any size tried."
        if self.size is not None:
            tried = f"The smallest size tried that is enough is {self.size:,}."
        return f"A half-width of {self.tol:g} takes about {self.n:,} {self.unit}. {tried}"

    def to_table(self) -> Table:
        return Table(["tol", "n", "smallest_size_enough"], [(self.tol, self.n, self.size)])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ReplicateStudy(BaseResult):
    """What `replicate_study` finds.

    Attributes
    ----------
    table : DataFrame
        For each ``n``: the mean of the means, their ``variance`` with its interval, the
        ``theory`` (σ²/n), and how many intervals ``covered`` the truth.
    means : dict
        Each size's replicate means.
    slope : Interval or None
        Of log variance on log n; -1 in theory. None if under two sizes have a variance.
    truth, std : float
        The mean that the intervals were to cover, and the standard deviation of all the draws.
    statistic : str or None
        What was estimated, unless a mean. `means` then holds its estimates, and `std` is √n times
        their standard error.
    stop_reason : str
        "n", or else "max_time" or "interrupted", with only the sizes that were finished.

    Examples
    --------
    >>> from scipy import stats
    >>> import mcstats as mc
    >>> study = mc.replicate_study(stats.expon(), [10, 100, 1000], seed=1)
    >>> study.table["n"].tolist(), round(study.slope.value)
    ([10, 100, 1000], -1)
    """

    kind = "replicate-study"

    name: str
    model: str
    unit: str
    levels: list[Level]
    slope: Interval | None
    truth: float
    std: float
    confidence_level: float
    seed: int
    stop_reason: str = "n"
    statistic: str | None = None

    @property
    def means(self) -> dict[int, list[float]]:
        return {level.n: level.means for level in self.levels}

    def recommend(self, tol: float) -> Recommendation:
        """How many draws bring the half-width down to `tol`, and which size tried is enough."""
        tol = checks.positive("tol", tol)
        if not self.std:
            raise ValueError("every draw was the same, so there is no variance to size a run by")
        root = normal_quantile(self.confidence_level) * self.std / tol
        if root > 1e100:
            raise ValueError(f"no run could reach tol={tol:g}")
        n = max(math.ceil(root * root), 2)
        size = min((level.n for level in self.levels if level.n >= n), default=None)
        return Recommendation(tol=tol, n=n, size=size, unit=self.unit, warnings=self.warnings)

    def _finding(self) -> str:
        if self.slope is None:
            return f"The draws have a standard deviation of {significant(self.std)}."
        return (
            f"The variance of the {f'estimated {self.statistic}' if self.statistic else 'mean'} "
            f"falls as n to the power {in_words(self.slope)}; theory says -1."
        )

    def to_table(self) -> Table:
        columns = ["n", "mean", "variance", "variance_low", "variance_high", "theory", "covered"]
        rows = [
            (
                *(level.n, float(np.mean(level.means))),
                *(level.variance, level.variance_low, level.variance_high),
                *(self.std * self.std / level.n, level.covered, len(level.means)),
            )
            for level in self.levels
        ]
        return Table([*columns, "replicates"], rows)
