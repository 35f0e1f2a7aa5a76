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


def are_sorted(rows: Floats) -> NDArray[np.bool_]:
    later, earlier = rows[:, 1:], rows[:, :-1]
    return np.asarray((later >= earlier).all(axis=1) | (later <= earlier).all(axis=1))


def are_dependent(rows: Floats, false_alarm: float) -> NDArray[np.bool_]:
    """Whether a row's batches of 2, 8, 32 and so on differ beyond chance, by F tests on ranks."""
    series = [rows[:, :_MOST_RANKED]]
    if (length := rows.shape[1]) > _MOST_RANKED:
        series.append(np.array([batched(x, math.ceil(length / _MOST_RANKED)) for x in rows]))
    pvalues = [p for x in series for p in _pvalues(normal_scores(x))]
    if not pvalues:
        return np.zeros(len(rows), bool)
    return np.asarray(np.min(pvalues, axis=0) < false_alarm / len(pvalues))


def _pvalues(scores: Floats) -> list[Floats]:
    found, size = [], 2
    scores = scores - scores.mean(axis=1, keepdims=True)
    while (count := scores.shape[1] // size) >= _FEWEST_BATCHES:
        found.append(_pvalue(scores[:, : count * size].reshape(len(scores), count, size)))
        size *= 4
    return found


def _pvalue(batches: Floats) -> Floats:
    """The axes are the rows, their batches, and the scores in each."""
    from scipy.special import fdtrc

    _, count, size = batches.shape
    squares = batches * batches
    sums, own = np.einsum("rbs->rb", batches), np.einsum("rbs->rb", squares)
    of_sums, total = np.vecdot(sums, sums), own.sum(axis=1)
    # The F test takes the scores to be normal, so two rare events side by side would fail it.
    # Scaling the products within batches by their own size allows for that.
    noise = np.vecdot(own, own) - np.einsum("rbs,rbs->r", squares, squares)
    is_clear = of_sums - total > _LEAST_Z * np.sqrt(2 * noise.clip(0))
    between = sums.var(axis=1, ddof=1) / size
    within = (total - of_sums / size) / (count * (size - 1))
    ratio = np.divide(between, within, out=np.full(len(within), np.inf), where=within > 0)
    pvalues = np.ones(len(ratio))
    pvalues[is_clear] = fdtrc(count - 1, count * (size - 1), ratio[is_clear])
    return pvalues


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
