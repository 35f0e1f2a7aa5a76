"""Whether several chains are drawing from one distribution."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcstats.designs.autocorrelation import long_run
from mcstats.runtime.arrays import Floats
from mcstats.summaries.batches import MOST_BATCHES, batched

#: The usual limit for R-hat. Short, healthy chains often pass it, so chance is allowed for too.
MOST_R_HAT = 1.01

_FEWEST_IN_HALF = 2
_FEWEST_TO_TEST = 8


class Agreement(NamedTuple):
    """`pvalue` is the chance that chains of one distribution would differ as much."""

    pvalue: float = 1.0
    #: The place of the chain that lies furthest from the rest.
    furthest: int = 0
    r_hat: float | None = None


def of_distributions(chains: Sequence[Floats]) -> Agreement:
    """With the rank-normalised split R-hat of Vehtari et al. (2021), for chains of any lengths."""
    places = [i for i, x in enumerate(chains) if len(x) >= 2 * _FEWEST_IN_HALF]
    if len(places) < 2:
        return Agreement()
    halves = _halves([chains[i] for i in places])
    values, cuts = np.concatenate(halves), np.cumsum([len(x) for x in halves])[:-1]
    found = []
    for scores in map(normal_scores, (values, np.abs(values - np.median(values)))):
        if scores.min() < scores.max():
            parts = np.split(scores, cuts)
            r_hat = _r_hat(parts)
            tested = _tested(parts, places) if r_hat > MOST_R_HAT else Agreement()
            found.append(tested._replace(r_hat=r_hat))
    if not found:
        return Agreement()
    return min(found, key=lambda x: x.pvalue)._replace(r_hat=max(x.r_hat or 0 for x in found))


def of_means(chains: Sequence[Floats]) -> Agreement:
    """Long chains may differ by too little to move R-hat, and yet by many standard errors."""
    places = [i for i, x in enumerate(chains) if len(x) >= 2 * _FEWEST_IN_HALF]
    return _tested(_halves([chains[i] for i in places]), places) if len(places) > 1 else Agreement()


def copies(chains: Sequence[Floats]) -> tuple[int, int] | None:
    """The places of two chains that are the same, and too varied for that to be chance."""
    seen: dict[bytes, int] = {}
    for place, x in enumerate(chains):
        first = seen.setdefault(x[:MOST_BATCHES].tobytes(), place)
        if first != place and np.count_nonzero(np.diff(x[:MOST_BATCHES])) > 50:
            return first, place
    return None


def _halves(chains: Sequence[Floats]) -> list[Floats]:
    return [half for x in chains for half in (x[: len(x) // 2], x[-(len(x) // 2) :])]


def normal_scores(values: Floats) -> Floats:
    """Blom's, along the last axis, with ties at their average rank."""
    from scipy.special import ndtri

    n, order = values.shape[-1], values.argsort()
    ordered, places = np.take_along_axis(values, order, -1), np.arange(n)
    is_first = np.ones(values.shape, bool)
    is_first[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    # Each value's tie runs from the last first place before it, to just before the next one.
    starts = np.maximum.accumulate(np.where(is_first, places, 0), axis=-1)
    is_last = np.roll(is_first, -1, axis=-1)
    ends = np.minimum.accumulate(np.where(is_last, places, n)[..., ::-1], axis=-1)[..., ::-1]
    of_half_ranks = ndtri((np.arange(2 * n - 1) / 2 + 5 / 8) / (n + 1 / 4))
    scores = np.empty(values.shape)
    np.put_along_axis(scores, order, of_half_ranks[starts + ends], -1)
    return scores


def _r_hat(halves: Sequence[Floats]) -> float:
    lengths = np.array([len(x) for x in halves])
    variances = np.array([x.var(ddof=1) if np.ptp(x) else 0.0 for x in halves])
    if not (within := np.average(variances, weights=lengths)):
        return math.inf
    total = np.average(variances * (1 - 1 / lengths), weights=lengths)
    return math.sqrt((total + _between(halves) / lengths.mean()) / within)


def _between(halves: Sequence[Floats]) -> float:
    """The mean square between them, as in an analysis of variance."""
    lengths, means = np.array([(len(x), x.mean()) for x in halves]).T
    return float(lengths @ (means - np.average(means, weights=lengths)) ** 2) / (len(halves) - 1)


def _tested(halves: Sequence[Floats], places: Sequence[int]) -> Agreement:
    """An F test of the halves' means, against the long-run variance within them."""
    from scipy.special import fdtrc

    values = np.concatenate(halves)
    if len(values) < _FEWEST_TO_TEST * len(halves) or not (scale := np.ptp(values)):
        return Agreement()
    centre, size = np.median(values), max(map(len, halves)) // MOST_BATCHES + 1
    halves = [(x - centre) / scale for x in halves]
    offsets = [abs(x.mean()) * math.sqrt(len(x)) for x in halves]
    within = long_run([batched(x - x.mean(), size) for x in halves])
    # Measuring each half from its own mean hides this share of its long-run variance.
    hidden = min(within.lags * len(halves) / within.n, 0.75)
    noise = within.long_run_variance * size / (1 - hidden)
    ratio = _between(halves) / noise if noise else math.inf
    pvalue = float(fdtrc(len(halves) - 1, within.degrees, ratio))
    return Agreement(pvalue, places[int(np.argmax(offsets)) // 2])
