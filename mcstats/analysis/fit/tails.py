"""The chance of so large a distance from a law that was given in full: the plain tests' p-values.

A fitted law lies closer to its data, so for one of those these are upper bounds.
"""

import math

import numpy as np

# Of Smirnov's series: its terms, and the points at which each one's integral is taken.
_TERMS, _NODES = 100, 400


def of_values(test: str, distance: float, n: int, cells: int) -> float:
    """For `n` values of a continuous law. It is exact for "ks", and otherwise for large `n`."""
    from scipy import stats

    if test == "ks":
        return float(stats.kstwo.sf(distance, n))
    if test == "chi2":
        return float(stats.chi2.sf(distance, cells - 1))
    return _smirnov(test, distance)


def of_counts(test: str, distance: float, n: float, cells: int) -> float:
    """An upper bound, which holds however the values are tied."""
    from scipy.special import chdtrc

    if test in ("chi2", "ad"):
        # The latter is a weighted sum of squared normals, whose weights add up to about 1 at most.
        return float(chdtrc(cells - 1 if test == "chi2" else 1, distance))
    # Dvoretzky, Kiefer and Wolfowitz's bound. Cramér–von Mises is at most n times the squared gap.
    return min(2 * math.exp(-2 * (n * distance**2 if test == "ks" else distance)), 1.0)


def _smirnov(test: str, distance: float) -> float:
    """P(Q > distance), where Q = Σ Z² / r over the roots r of the test's determinant D.

    It is the alternating sum of ∫ exp(-y distance / 2) / (π y √-D(y)) dy, from each odd root to
    the next. Chebyshev's nodes absorb the poles at those ends.
    """
    k = np.arange(1.0, 2 * _TERMS + 1).reshape(-1, 2, 1)
    roots = (k * math.pi) ** 2 if test == "cvm" else k * (k + 1)
    if distance * roots.max() < 50:  # the series would not converge, and the chance is all but 1
        return 1.0
    angles = (np.arange(_NODES) + 0.5) * math.pi / _NODES
    half = (roots[:, 1] - roots[:, 0]) / 2
    y = roots.mean(axis=1) + half * np.cos(angles)
    if test == "cvm":
        determinant = np.sin(np.sqrt(y)) / np.sqrt(y)
    else:
        determinant = -np.cos(math.pi / 2 * np.sqrt(1 + 4 * y)) / (math.pi * y)
    terms = np.exp(-distance * y / 2) * half * np.sin(angles) / (y * np.sqrt(-determinant))
    return min(float(terms.mean(axis=1) @ (-1.0) ** np.arange(_TERMS)), 1.0)
