"""Signs in the order of some values that they are not independent draws."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.designs.agreement import normal_scores
from mcstats.runtime.arrays import Floats
from mcstats.summaries.batches import batched

_FEWEST_BATCHES = 4
# Ranking takes time, so a longer series is tested by its start and by its batch means.
_MOST_RANKED = 2**16
# The fewest standard errors by which batches must agree within themselves.
_LEAST_Z = 2

# How seldom independent draws would be taken to repeat.
_FALSE_REPEAT = 1e-9
# A series that is this correlated may linger on one value, which is not a repeat.
_STICKY = 0.5


def is_sorted(values: NDArray[Any]) -> bool:
    return bool((values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all())


def is_dependent(values: NDArray[Any], false_alarm: float) -> bool:
    """Whether batches of 2, 8, 32 and so on differ by more than chance, by F tests on ranks."""
    series = [values[:_MOST_RANKED]]
    if len(values) > _MOST_RANKED:
        series.append(batched(values, math.ceil(len(values) / _MOST_RANKED)))
    pvalues = [p for x in series for p in _pvalues(normal_scores(x))]
    return any(p < false_alarm / len(pvalues) for p in pvalues)


def _pvalues(scores: Floats) -> list[float]:
    found, size = [], 2
    scores = scores - scores.mean()
    while (count := len(scores) // size) >= _FEWEST_BATCHES:
        found.append(_pvalue(scores[: count * size].reshape(count, size)))
        size *= 4
    return found


def _pvalue(batches: Floats) -> float:
    from scipy.special import fdtrc

    count, size = batches.shape
    squares = batches * batches
    sums, own = batches.sum(axis=1), squares.sum(axis=1)
    # The F test takes the scores to be normal, so two rare events side by side would fail it.
    # Scaling the products within batches by their own size allows for that.
    products = float(sums @ sums - own.sum())
    if products <= _LEAST_Z * math.sqrt(2 * max(own @ own - np.sum(squares * squares), 0)):
        return 1.0
    between = float(sums.var(ddof=1)) / size
    within = float(own.sum() - sums @ sums / size) / (count * (size - 1))
    return float(fdtrc(count - 1, count * (size - 1), between / within)) if within > 0 else 0.0


def repeated_stretch(values: NDArray[Any]) -> tuple[int, int] | None:
    """Two places at which the same stretch starts, if it is too long to have recurred by chance."""
    n = len(values)
    _, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) in (1, n) or np.corrcoef(ranks, np.roll(ranks, 1))[0, 1] > _STICKY:
        return None
    # Two stretches of length L match with a chance of at most (the commonest value's share) ** L.
    needed = math.log(n * n / _FALSE_REPEAT) / math.log(n / counts.max())
    length = 1
    while length < needed:  # ranks[i] stands for the stretch of this length that starts at i
        if 2 * length >= len(ranks) or counts.max() == 1:
            return None
        pairs = ranks[:-length] * n + ranks[length:]
        _, ranks, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        length *= 2
    if counts.max() == 1:
        return None
    first, second = np.flatnonzero(ranks == ranks[np.argmax(counts[ranks] > 1)])[:2].tolist()
    return first, second
