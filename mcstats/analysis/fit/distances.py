"""How far samples lie from a distribution, by each test's measure. The last axis is the sample."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mcstats.analysis.fit.laws import CannotFit
from mcstats.runtime.arrays import Floats

TESTS = {
    "ks": "Kolmogorov–Smirnov",
    "ad": "Anderson–Darling",
    "cvm": "Cramér–von Mises",
    "chi2": "chi-square",
}

#: Probabilities are kept above this, so that an impossible value is far off but finite.
TINY = 1e-300

_LEAST_EXPECTED = 5
_SPELLINGS = {"chi-square": "chi2", "chisquare": "chi2", "chisq": "chi2"}


def test_named(test: str) -> str:
    name = _SPELLINGS.get(str(test).lower(), str(test).lower())
    if name not in TESTS:
        raise ValueError(f"test must be one of {', '.join(TESTS)}; got {test!r}")
    return name


def of_values(test: str, x: Floats, law: Any) -> Any:
    """For sorted values from a continuous `law`."""
    n = x.shape[-1]
    below, middles = law.cdf(x), (np.arange(n) + 0.5) / n
    if test == "ks":
        return np.abs(below - middles).max(axis=-1) + 0.5 / n
    if test == "cvm":
        return ((below - middles) ** 2).sum(axis=-1) + 1 / (12 * n)
    if test == "ad":
        logs = np.log(np.maximum(below, TINY)) + np.log(np.maximum(law.sf(x), TINY))[..., ::-1]
        return -n - 2 * (middles * logs).sum(axis=-1)
    cells = cells_for(n)
    _check_cells(cells)
    rows = np.fmin(below * cells, cells - 1).astype(int).reshape(-1, n)
    counts = np.array([np.bincount(row, minlength=cells) for row in rows])
    return ((counts - n / cells) ** 2).sum(axis=-1).reshape(x.shape[:-1]) * cells / n


def cells_for(n: int) -> int:
    """Chi-square's cells of equal probability: as many as Moore's rule gives and `n` can fill."""
    return min(round(2 * math.pow(n, 0.4)), n // _LEAST_EXPECTED)


def of_counts(test: str, counts: Any, chances: Floats, pools: Any) -> Any:
    """For `counts` in ordered cells. Chi-square joins the cells from each index in `pools`."""
    n = counts.sum(axis=-1, keepdims=True)
    if test == "chi2":
        seen, expected = (np.add.reduceat(x, pools, axis=-1) for x in (counts, n * chances))
        return ((seen - expected) ** 2 / np.maximum(expected, TINY)).sum(axis=-1)
    below = np.cumsum(chances, axis=-1)[..., :-1]
    gaps = np.cumsum(counts, axis=-1)[..., :-1] / n - below
    if test == "ks":
        return np.abs(gaps).max(axis=-1)
    # Each gap lies between two cells, and takes the mean of their chances as its weight.
    weights = (chances[..., :-1] + chances[..., 1:]) / 2
    if test == "ad":
        above = np.cumsum(chances[..., ::-1], axis=-1)[..., -2::-1]
        weights = weights / np.maximum(below * above, TINY)
    return (n * gaps**2 * weights).sum(axis=-1)


def pools_for(test: str, expected: Floats) -> Any:
    """Where each pool of cells starts, so that every one expects at least five."""
    if test != "chi2":
        return None
    starts, gathered = [0], 0.0
    for index, count in enumerate(expected.tolist(), 1):
        gathered += count
        if gathered >= _LEAST_EXPECTED - 1e-9:
            starts.append(index)
            gathered = 0.0
    starts.pop()  # what is left over joins the last full pool
    _check_cells(len(starts))
    return np.array(starts)


def monte_carlo_pvalue(observed: float, resampled: Floats, bound: Callable[[], float]) -> float:
    """Counts the data as one more resample. If none is as far off, the `bound` may say more."""
    # A resample that could not be fitted (NaN) counts against rejecting, as do ties.
    as_far = np.count_nonzero(~(resampled < observed * (1 - 1e-9)))
    pvalue = (1 + int(as_far)) / (1 + len(resampled))
    return pvalue if as_far else min(pvalue, max(bound(), TINY))


def _check_cells(cells: int) -> None:
    if cells < 2:
        raise CannotFit(
            f"chi-square needs two cells that each expect {_LEAST_EXPECTED} values: "
            "give more data, or use another test"
        )
