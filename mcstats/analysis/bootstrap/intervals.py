"""`bootstrap`: from the resampled statistics to an interval."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcstats.analysis import data as samples
from mcstats.analysis.bootstrap import inputs, statistics
from mcstats.analysis.bootstrap.schemes import Jackknife, Scheme
from mcstats.analysis.resampling import checked_resamples, resample
from mcstats.results.base import Interval
from mcstats.runtime import checks
from mcstats.runtime.arrays import Floats
from mcstats.runtime.keywords import can_set
from mcstats.runtime.seeds import Purpose, Seed, resolve_seed, stream
from mcstats.runtime.warning_codes import Coded, code_of
from mcstats.runtime.workers import Workers
from mcstats.statistics.ranked import LEAST_IN_TAIL
from mcstats.summaries.moments import Moments

METHODS = ("percentile", "basic", "bca", "studentized")

# Resamples within this share of their own range of the estimate tie with it, rounding aside.
_TIE = 1e-10
_FEW_VALUES = 10

_EXTREME = Coded(
    "extreme_statistic",
    "The bootstrap fails for extremes, such as a maximum, a minimum or a quantile beyond the data: "
    "no resample goes past the values seen, so the interval may well miss the truth.",
)
_NOT_SEEN = Coded(
    "event_not_seen",
    "The event never happened in a sample, or always did, so no resample shows how likely the "
    "opposite is. Among n independent values, its probability could still be about 3 / n.",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BootstrapResult(Interval):
    """An interval, with the resamples' `bias`, their number and the `seed` that repeats them.

    It is ``converged`` unless one of its warnings casts doubt on it.

    Examples
    --------
    >>> import mcstats as mc
    >>> found = mc.bootstrap([94, 197, 16, 38, 99, 141, 23, 52, 104, 146], seed=1)
    >>> found.value, found.method, found.n_resamples
    (91.0, 'studentized', 9999)
    """

    kind = "bootstrap"

    bias: float
    n_resamples: int
    seed: int

    @property
    def converged(self) -> bool:
        return not self._doubts()


def bootstrap(
    data: Any,
    statistic: str | Callable[..., Any] = "mean",
    method: str | None = None,
    *,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    paired: bool | None = None,
    block_size: int | None = None,
    seed: Seed = None,
    workers: Workers = None,
    progress: bool = True,
) -> BootstrapResult:
    """A bootstrap confidence interval for any statistic, in bounded memory.

    Parameters
    ----------
    data : array_like, Result, tuple of them, or DataFrame
        One sample, or several. A function gets a table's numeric columns in their order, or by
        name if its parameters have their names. One that takes a single argument gets the table.
    statistic : str or callable
        A function of the samples that returns a number. Or "mean", "median", "variance", "std"
        (both with n - 1), "skewness", "kurtosis", "correlation", a quantile such as "90%", a
        probability such as "> 240", ">= 240", "< 0" or "<= 0", or "shortfall 99%" (see Notes).
        Of two samples, a named statistic gives the first's less the second's. The names are
        fast, and so are NumPy's own `mean`, `median`, `var` and `std`.
    method : {"bca", "percentile", "basic", "studentized"}, optional
        By default "studentized" for a mean, a variance or a standard deviation of independent
        values, where it covers best, and otherwise "bca". An end that the resamples cannot bound
        is then infinite. A method that is named is applied just as it was published.
    n_resamples : int
    confidence_level : float
    paired : bool, optional
        Whether to resample rows across the samples. By default, only for a table's columns and
        for a correlation. A function that needs it is refused without it.
    block_size : int, optional
        For a correlated series: resample runs of this many values. Make it several times as long
        as the series remembers.
    seed : int, optional
    workers : int, executor or Dask client, optional
        As for `estimate`.
    progress : bool
        Whether a terminal or a notebook shows a bar, once the work has proved long.

    Notes
    -----
    The expected shortfall at level p is the mean of the tail beyond the p quantile q (NumPy's
    ``method="inverted_cdf"``). It is ``q + mean(max(x - q, 0)) / (1 - p)`` for p over 50%, and
    ``q - mean(max(q - x, 0)) / p`` otherwise. With under 25 values in that tail, it gets the
    warning `extreme_statistic`.

    A probability's interval stays within 0 and 1, and a difference of two within -1 and 1. An
    event that never happened, or always did, gets the warning `event_not_seen`.

    References
    ----------
    `scipy.stats.bootstrap`, which has the first three methods, after Efron and Tibshirani (1993).

    Examples
    --------
    >>> import mcstats as mc
    >>> days = [94, 197, 16, 38, 99, 141, 23, 52, 104, 146, 10, 50]
    >>> interval = mc.bootstrap(days, "median", seed=1)
    >>> interval.low < interval.value == 73 < interval.high
    True
    >>> mc.bootstrap(days, "> 100", seed=1).value == 4 / 12
    True
    """
    named = None if method is None else checks.one_of("method", str(method).lower(), METHODS)
    n_resamples = checked_resamples(n_resamples)
    level = checks.fraction("confidence_level", confidence_level)
    seed = resolve_seed(seed)
    # A resample may be constant, so that a ratio is 0 / 0. Those are counted, and reported.
    with np.errstate(divide="ignore", invalid="ignore"):
        problem = inputs.set_up(data, statistics.resolve(statistic), paired, block_size)
        scheme = problem.scheme
        if not math.isfinite(scheme.value):
            raise ValueError(f"the {problem.name} of these data is undefined: do they vary?")
        method = named or ("studentized" if problem.suits_studentizing else "bca")
        task = _Task(scheme, errors=method == "studentized")
        shown_as = problem.name if progress else None
        drawn = resample(
            task, n_resamples, width=scheme.width, seed=seed, workers=workers, shown_as=shown_as
        )
        drawn = drawn[np.isfinite(drawn[:, 0])]
        if len(drawn) < 2:
            raise ValueError(f"the {problem.name} is undefined on nearly every resample")
        rng = stream(seed, Purpose.START)
        if not named and method == "studentized" and not _can_studentize(drawn, level):
            method = "bca"
        low, high, warnings = _ends(method, scheme, drawn, level, rng)
        if not named:
            low, high = _as_far_as_known(problem, low, high)
        if problem.rests_on_extremes(drawn[:, 0], level):
            # No number of resamples would help.
            warnings = [_EXTREME, *(x for x in warnings if code_of(x) != "few_resamples")]
    if event := problem.statistic.event:
        least = 0.0 if len(problem.samples) == 1 else -1.0  # of a difference
        low, high = (min(max(end, least), 1.0) for end in (low, high))
        if any(len(np.unique(event(sample.values))) == 1 for sample in problem.samples):
            warnings.insert(0, _NOT_SEEN)
    if lost := n_resamples - len(drawn):
        text = f"The statistic was undefined on {lost:,} resamples, which were left out."
        warnings.append(Coded("resamples_undefined", text))
    spread = Moments.of(drawn[:, 0])
    return BootstrapResult(
        name=problem.name,
        value=scheme.value,
        low=low,
        high=high,
        standard_error=spread.std,
        bias=spread.mean - scheme.value,
        confidence_level=level,
        method=method,
        n_resamples=n_resamples,
        seed=seed,
        warnings=warnings + _warnings_about(problem, block_size),
        notes=samples.provenance(data, *problem.samples),
    )


@dataclass(frozen=True)
class _Task:
    scheme: Scheme
    errors: bool

    def __call__(self, rng: np.random.Generator, count: int) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            values, errors = self.scheme.resample(rng, count, self.errors)
        return np.column_stack([values, errors]) if self.errors else values[:, None]


def _ends(
    method: str, scheme: Scheme, drawn: Floats, level: float, rng: np.random.Generator
) -> tuple[float, float, list[str]]:
    values, tails = drawn[:, 0], np.array([1 - level, 1 + level]) / 2
    if values.min() == values.max():
        warning = "The resamples do not vary, so they say nothing of the error."
        return float(values[0]), float(values[0]), [Coded("few_draws", warning)]
    levels, ends = tails, None
    if method == "bca":
        levels = _bca_levels(values, scheme, tails, rng)
    if method == "studentized":
        ends = _studentized_ends(drawn, scheme, tails, rng)
    elif np.isfinite(levels).all():
        ends = np.quantile(values, levels)
        ends = 2 * scheme.value - ends[::-1] if method == "basic" else ends

    warnings: list[str] = []
    if ends is None or not np.isfinite(ends).all():
        levels, ends = tails, np.quantile(values, tails)
        text = (
            f"The {method} interval is undefined for these data, which are few or much tied, so "
            "this is the percentile interval."
        )
        warnings.append(Coded("few_draws", text))
    if min(levels[0], 1 - levels[1]) * len(values) < 5:
        advice = ": raise n_resamples" if can_set("n_resamples") else ""
        text = f"An end of the interval rests on under 5 resamples{advice}."
        warnings.append(Coded("few_resamples", text))
    if ends[0] == ends[1]:
        text = "Nearly all the resamples tie, so they say little of the error."
        warnings.append(Coded("few_draws", text))
    return float(ends[0]), float(ends[1]), warnings


def _can_studentize(drawn: Floats, level: float) -> bool:
    """Not if so many resamples have no spread that an end would rest on one of them."""
    return bool(np.mean(~(drawn[:, 1] > _TIE * np.ptp(drawn[:, 0]))) < (1 - level) / 4)


def _as_far_as_known(problem: inputs.Problem, low: float, high: float) -> tuple[float, float]:
    """The ends, unbounded where resamples cannot bound them, and within what is possible."""
    statistic = problem.statistic
    if low == high and statistic.quantile is None:
        low, high = -math.inf, math.inf
    if (level := statistic.shortfall) is not None and problem.in_tail < LEAST_IN_TAIL:
        is_difference = len(problem.samples) > 1
        low = -math.inf if is_difference or level <= 0.5 else low
        high = math.inf if is_difference or level > 0.5 else high
    if statistic.is_spread and len(problem.samples) == 1:
        low = max(low, 0.0)
    return low, high


def _shares_up_to(values: Floats, estimate: float) -> tuple[float, float]:
    """The share of the resamples that are below the estimate, and the share that are at most it."""
    tie = _TIE * np.ptp(values)
    return float(np.mean(values < estimate - tie)), float(np.mean(values <= estimate + tie))


def _is_on_bound(values: Floats, estimate: float) -> bool:
    """Whether resamples tie with the estimate and never pass it, which hides how far they would."""
    below, at_most = _shares_up_to(values, estimate)
    return below < at_most and (below == 0 or at_most == 1)


def _bca_levels(values: Floats, scheme: Scheme, tails: Floats, rng: np.random.Generator) -> Floats:
    from scipy.special import ndtr, ndtri

    if _is_on_bound(values, scheme.value):
        return tails
    # Ties count half. A strict comparison would find bias in every statistic of tied data.
    bias = ndtri(sum(_shares_up_to(values, scheme.value)) / 2)
    z = bias + ndtri(tails)
    stretch = 1 - _acceleration(scheme.jackknives(rng)) * z
    return np.where(stretch > 0, ndtr(bias + z / stretch), np.nan)


def _acceleration(jackknives: list[Jackknife]) -> float:
    influences = []
    for values, counts in jackknives:
        defined = np.isfinite(values)
        values, counts = values[defined], counts[defined]
        if (n := counts.sum()) and np.ptp(values[counts > 0]):
            influences.append(((np.average(values, weights=counts) - values) * (n - 1) / n, counts))
    if not influences:
        return 0.0
    size = max(np.abs(influence).max() for influence, _ in influences)
    second, third = (sum((w * (u / size) ** k).sum() for u, w in influences) for k in (2, 3))
    return float(third / (6 * second**1.5))


def _studentized_ends(
    drawn: Floats, scheme: Scheme, tails: Floats, rng: np.random.Generator
) -> Floats | None:
    if _is_on_bound(drawn[:, 0], scheme.value):
        return None
    shifts, errors = drawn[:, 0] - scheme.value, drawn[:, 1]
    # A resample with no spread has an infinite t, which rounding must not make merely huge.
    errors = np.where(errors > _TIE * np.ptp(shifts), errors, 0.0)
    t = np.where(shifts == 0, 0.0, shifts / errors)
    error = scheme.standard_error(rng)
    return scheme.value - error * np.quantile(t, tails[::-1]) if error > 0 else None


def _warnings_about(problem: inputs.Problem, block_size: int | None) -> list[str]:
    ordered = [sample.values for sample in problem.samples if sample.counts is None]
    found: list[str] = []
    if any(len(values) < _FEW_VALUES for values in ordered):
        text = f"With under {_FEW_VALUES} values, bootstrap intervals are often too narrow."
        found.append(Coded("few_draws", text))
    if block_size is not None:
        return found
    advice = "Unless the data were merely sorted, give block_size to resample runs of values."
    for data, sample in zip(problem.given, problem.samples, strict=True):
        if dependence := samples.dependence_warnings(
            data, sample, "interval", advice=advice, even_if_sorted=True
        ):
            return found + dependence
    return found
