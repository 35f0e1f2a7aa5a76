"""The replicate study: how the spread of a mean falls as its sample grows."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from mcstats.engine.blocks import Job, Source
from mcstats.engine.series import run_series
from mcstats.inference.estimator import Tally
from mcstats.inference.findings import Finding, Interval, in_words
from mcstats.inference.intervals import normal_quantile
from mcstats.inference.means import Means
from mcstats.inference.tables import Table
from mcstats.runtime import checks
from mcstats.runtime.records import Record
from mcstats.runtime.streams import Purpose, resolve_seed
from mcstats.runtime.text import listing, significant
from mcstats.samplers.functions import SamplerLike, as_sampler
from mcstats.summaries.column import Column
from mcstats.summaries.moments import Moments

if TYPE_CHECKING:
    import pandas as pd

SIZES = (10, 100, 1_000, 10_000, 100_000, 1_000_000)
MOST_REPLICATES = 100_000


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
class Recommendation(Finding):
    """`n` draws meet `tol`. `size` is the smallest size tried that is enough, or None."""

    kind = "recommendation"

    tol: float
    n: int
    size: int | None
    unit: str

    def headline(self) -> str:
        tried = "None of the sizes tried is enough."
        if self.size is not None:
            tried = f"The smallest size tried that is enough is {self.size:,}."
        return f"A half-width of {self.tol:g} takes about {self.n:,} {self.unit}. {tried}"

    def to_table(self) -> Table:
        return Table(["tol", "n", "smallest_size_enough"], [(self.tol, self.n, self.size)])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ReplicateStudy(Finding):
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

    @property
    def table(self) -> "pd.DataFrame":
        return self.to_frame()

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

    def headline(self) -> str:
        if self.slope is None:
            return f"The draws have a standard deviation of {significant(self.std)}."
        return (
            f"The variance of the mean falls as n to the power {in_words(self.slope)}; "
            "theory says -1."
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


def replicate_study(
    sampler: SamplerLike,
    sizes: Iterable[int] = SIZES,
    replicates: int = 40,
    *,
    target: Hashable | None = None,
    truth: float | None = None,
    confidence_level: float = 0.95,
    seed: int | None = None,
    progress: bool = False,
) -> ReplicateStudy:
    """Estimate a mean many times over at each of several sizes, and see how its variance falls.

    Parameters
    ----------
    sampler : callable or sampler
    sizes : iterable of int
        The draws in a replicate: 10, 100, ..., 1,000,000 by default. Each size and replicate has
        draws of its own, which adding others does not change.
    replicates : int
    target : str, optional
        The output to study; by default the first.
    truth : float, optional
        The true mean, for counting the intervals that cover it. By default a game's exact mean,
        or else the mean of all the study's draws.
    confidence_level : float
    seed : int, optional
    progress : bool

    Examples
    --------
    >>> import mcstats as mc
    >>> study = mc.replicate_study(mc.get_sampler("dicecoin"), [100, 10_000], seed=1)
    >>> study.recommend(0.5).size, study.recommend(0.01).size
    (10000, None)
    """
    sizes, replicates = checked_design(sizes, replicates)
    level = checks.fraction("confidence_level", confidence_level)
    truth = None if truth is None else checks.number("truth", truth)
    source = Source(as_sampler(sampler), resolve_seed(seed))
    estimator = Means(sequential=False, first_draws=0)
    series = [(Purpose.REPLICATE, size, index) for size in sizes for index in range(replicates)]

    name = None
    moments: dict[int, list[Moments]] = {size: [] for size in sizes}
    ends: dict[int, list[tuple[float, float]]] = {size: [] for size in sizes}
    for total in run_series(Job(source, estimator), series, progress=progress):
        name = name or _chosen(estimator, total, target, source.sampler.open_labels)
        reading = estimator.read(total, name, level)
        ends[total.n].append((reading.low, reading.high))
        moments[total.n].append(_moments(total, name, reading.value))
    assert name is not None

    pooled = reduce(Moments.merge, (each for size in sizes for each in moments[size]))
    notes = []
    if truth is None:
        truth = source.sampler.exact_values().get(name)
    if truth is None:
        truth = pooled.mean
        notes.append("The true mean is not known, so the mean of all the draws stands in for it.")
    # A sample variance is chi-square only for normal data; skewed means give it fewer degrees.
    excess = max(pooled.kurtosis - 3, 0) if pooled.std else 0.0
    degrees = [2 / (2 / (replicates - 1) + excess / (size * replicates)) for size in sizes]
    levels = [
        _level(size, [each.mean for each in moments[size]], ends[size], truth, df, level)
        for size, df in zip(sizes, degrees, strict=True)
    ]
    still = [each.n for each in levels if not each.variance]
    return ReplicateStudy(
        name=name,
        model=source.sampler.name,
        unit=source.sampler.unit,
        levels=levels,
        slope=_slope(levels, degrees, level),
        truth=truth,
        std=pooled.std,
        confidence_level=level,
        seed=source.seed,
        warnings=[f"The means did not vary at n = {listing(still)}."] if still else [],
        notes=notes,
    )


def checked_design(sizes: Iterable[int], replicates: int) -> tuple[list[int], int]:
    if not isinstance(sizes, Iterable) or isinstance(sizes, str):
        raise ValueError(f"sizes must be a list of whole numbers, got {sizes!r}")
    ordered = sorted({checks.whole("each of sizes", size, 2, 10**10) for size in sizes})
    if not ordered:
        raise ValueError("sizes is empty: give at least one")
    return ordered, checks.whole("replicates", replicates, 2, MOST_REPLICATES)


def _chosen(estimator: Means, total: Tally, target: Hashable | None, is_open: bool) -> str:
    names = estimator.names(total)
    if target is not None and str(target) not in names and not is_open:
        raise ValueError(f"target {target!r} is not among the outputs {listing(names)}")
    return names[0] if target is None else str(target)


def _moments(total: Tally, name: str, mean: float) -> Moments:
    if isinstance(column := total.parts.get(name), Column):
        return column.moments
    ones = round(mean * total.n)  # a game's ending
    counts = np.array([total.n - ones, ones])
    return Moments.of(np.arange(2)[counts > 0], counts[counts > 0])


def _level(
    n: int, means: list[float], ends: list[Any], truth: float, degrees: float, level: float
) -> Level:
    from scipy.special import chdtri

    variance = Moments.of(np.array(means)).variance
    low, high = (degrees * variance / chdtri(degrees, [(1 - level) / 2, (1 + level) / 2])).tolist()
    return Level(n, means, variance, low, high, sum(a <= truth <= b for a, b in ends))


def _slope(levels: list[Level], degrees: list[float], level: float) -> Interval | None:
    """Weighted least squares, with the known bias and noise of the log of a sample variance."""
    from scipy.special import digamma, polygamma

    rows = [(x.n, x.variance, df / 2) for x, df in zip(levels, degrees, strict=True) if x.variance]
    if len(rows) < 2:
        return None
    n, variance, shape = np.array(rows).T
    unbiased = np.log(variance) - (digamma(shape) - np.log(shape))
    line, covariance = np.polyfit(
        np.log(n), unbiased, 1, w=polygamma(1, shape) ** -0.5, cov="unscaled"
    )
    slope, error = float(line[0]), math.sqrt(covariance[0, 0])
    margin = normal_quantile(level) * error
    return Interval(
        name="slope",
        value=slope,
        low=slope - margin,
        high=slope + margin,
        standard_error=error,
        confidence_level=level,
        method="weighted least squares",
    )
