"""Testing whether two samples came from one distribution."""

import math
from typing import Any

import numpy as np

from mcstats.analysis import data as samples
from mcstats.analysis.fit import distances, tails
from mcstats.analysis.fit.results import SECOND_SAMPLE, Fit, plotted_ranks
from mcstats.analysis.resampling import checked_resamples, resample
from mcstats.runtime.arrays import Floats
from mcstats.runtime.seeds import Seed, resolve_seed
from mcstats.runtime.warning_codes import Coded
from mcstats.runtime.workers import Workers
from mcstats.summaries.counts import Counts

# NumPy deals at most this many values without replacement.
_MOST_DEALT = 10**9 - 1
# Neighbouring values may differ by rounding alone if their gap is within these shares both of
# their size and of the data's range. It is many times a float's precision, as a difference of two
# large numbers keeps few digits.
_OF_SIZE, _OF_RANGE = 1e-6, 1e-5


def two_sample_test(
    a: Any,
    b: Any,
    test: str = "ks",
    *,
    n_resamples: int = 999,
    seed: Seed = None,
    workers: Workers = None,
    progress: bool = True,
) -> Fit:
    """A permutation test of whether two independent samples share a distribution, ties and all.

    Parameters
    ----------
    a, b : array_like or Result
    test : {"ks", "ad", "cvm", "chi2"}
    n_resamples : int
    seed : int, optional
    workers : int, executor or Dask client, optional
        As for `estimate`.
    progress : bool
        Whether a terminal or a notebook shows a bar, once the work has proved long.

    Examples
    --------
    >>> import mcstats as mc
    >>> short, long = (mc.get_sampler("dicecoin", coins=coins) for coins in (3, 4))
    >>> a, b = mc.sample(short, 500, seed=1), mc.sample(long, 500, seed=2)
    >>> mc.two_sample_test(a, b, seed=3).pvalue < 1e-6
    True
    """
    test, n_resamples = distances.test_named(test), checked_resamples(n_resamples)
    seed = resolve_seed(seed)
    kept = samples.as_sample(a, "a"), samples.as_sample(b, "b")
    first, second = map(samples.tallied, kept)
    deal = _Deal(test, first, second)
    warnings = _rounding_warnings(deal)
    for data, sample in zip((a, b), kept, strict=True):
        warnings += samples.dependence_warnings(data, sample, "p-value")
        warnings += samples.repeat_warnings(sample)
    if len(deal.pooled.values) == 1:
        statistic, pvalue = 0.0, 1.0
        text = "Both samples hold one and the same value, so there is nothing to test."
        warnings.append(Coded("constant", text))
    else:
        statistic = float(deal.distance(deal.observed))
        resampled = resample(
            deal,
            n_resamples,
            width=len(deal.observed),
            seed=seed,
            workers=workers,
            shown_as="" if progress else None,
        )
        pvalue = distances.monte_carlo_pvalue(statistic, resampled, deal.plain_pvalue)
    if min(first.n, second.n) == 1:
        text = "A sample has only one value, so the test can hardly find a difference."
        warnings.append(Coded("few_draws", text))
    return Fit(
        name=f"{SECOND_SAMPLE} of {second.n:,}",
        test=test,
        statistic=statistic,
        pvalue=pvalue,
        n=first.n,
        n_resamples=n_resamples,
        seed=seed,
        points=_points(first, second),
        variable=samples.name_of_data(a),
        warnings=list(dict.fromkeys(warnings)),
        notes=samples.provenance(a, kept[0]) + samples.provenance(b, kept[1]),
    )


def _points(first: Counts, second: Counts) -> list[tuple[float, ...]]:
    """As for a fit, with the second sample in place of the model."""
    ranks = plotted_ranks(first.n)
    values = first.ranked(ranks)
    shares = [
        np.append(0, x.counts.cumsum())[x.values.searchsorted(values, "right")] / x.n
        for x in (first, second)
    ]
    quantiles = second.ranked(np.floor((ranks + 0.5) / first.n * second.n))
    return list(map(tuple, np.column_stack([values, *shares, quantiles]).tolist()))


class _Deal:
    """Deals the pooled values out again, and measures the first sample against the pool."""

    def __init__(self, test: str, first: Counts, second: Counts) -> None:
        self.test, self.n = test, first.n
        common = np.result_type(first.values, second.values)
        first, second = (Counts(x.values.astype(common), x.counts) for x in (first, second))
        self.pooled = first.merge(second)
        self.observed = np.zeros_like(self.pooled.counts)
        self.observed[self.pooled.values.searchsorted(first.values)] = first.counts
        self._chances = self.pooled.counts / self.pooled.n
        # The first sample's gap from the pool is this much smaller than its gap from the second.
        self._dilution = second.n / self.pooled.n
        expected = min(first.n, second.n) * self._chances
        self._pools = distances.pools_for(test, expected) if len(expected) > 1 else None

    def distance(self, counts: Any) -> Any:
        return distances.of_counts(self.test, counts, self._chances, self._pools) / self._dilution

    def plain_pvalue(self) -> float:
        cells = 0 if self._pools is None else len(self._pools)
        distance = float(self.distance(self.observed))
        return tails.of_counts(self.test, distance, self.n * self._dilution, cells)

    def __call__(self, rng: np.random.Generator, count: int) -> Floats:
        pool, total = self.pooled.counts, self.pooled.n
        if total <= _MOST_DEALT:
            method: Any = "count" if total < 10 * len(pool) else "marginals"
            dealt = rng.multivariate_hypergeometric(pool, self.n, count, method)
            return np.asarray(self.distance(dealt))
        # At this size, draws with replacement differ only by the finite-population factor.
        expected = self.n * self._chances
        noise = rng.multinomial(self.n, self._chances, count) - expected
        return np.asarray(self.distance(expected + noise * np.sqrt(self._dilution)))


def _rounding_warnings(deal: _Deal) -> list[str]:
    """A warning if the samples' distance would be clearly less, were such neighbours equal."""
    values, second = deal.pooled.values, deal.pooled.n - deal.n
    if values.dtype.kind != "f" or len(values) == 1:
        return []
    size = np.maximum(np.abs(values[1:]), np.median(np.abs(values)))
    allowed = np.minimum(_OF_SIZE * size, _OF_RANGE * (values[-1] - values[0]))
    is_real = np.diff(values) > np.maximum(allowed, 4 * np.spacing(size))
    shares = deal.observed / deal.n - (deal.pooled.counts - deal.observed) / second
    gaps = np.abs(shares.cumsum()[:-1])
    raw, rounded = gaps.max(), gaps[is_real].max(initial=0)
    # Under the null hypothesis, the distance varies by about a quarter of this root.
    if raw - rounded <= math.sqrt(1 / deal.n + 1 / second) / 4:
        return []
    text = (
        "Some values differ only by rounding, and the test takes them as different. Were they "
        f"equal, the largest gap between the samples' distributions would be {rounded:.3f}, not "
        f"{raw:.3f}. Round both samples first."
    )
    return [Coded("rounding", text)]
