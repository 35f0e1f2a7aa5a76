"""The start of a series, which may still show where it was started from."""

from collections.abc import Sequence

import numpy as np

from mcstats.designs.autocorrelation import long_run
from mcstats.runtime.arrays import Floats
from mcstats.runtime.text import about
from mcstats.runtime.warning_codes import Caveat

# An early level counts if it lasts this share of the series, and so many of its batches.
_LEAST_SHARE, _FEWEST_BATCHES = 1 / 50, 8
# In standard errors. A queue's long excursions make a normal threshold far too low.
_LEAST_SHIFT = 10
# And for a fading start, where a false alarm costs only some draws.
_LEAST_FADE = 4
# Running chains can make up for what they drop, and each of them adds to a shared start's bias.
_LEAST_SHARED_FADE = 2.5
# With fewer batches than this, a warm-up cannot be told from noise.
_FEWEST_FOR_WARM_UP = 32


def mser_truncation(means: Floats) -> int:
    """The fewest to drop for MSER to be within twice its least."""
    return _truncation([means])


def common_truncation(chains: Sequence[Floats]) -> int:
    """The same for several chains. A start that all of them share shows best in their average."""
    own = _truncation([x for x in chains if len(x)])
    return max(own, mser_truncation(_abreast(chains).mean(axis=0))) if len(chains) > 1 else own


def existing_warm_up(chains: Sequence[Floats]) -> int:
    """How many batches to drop from each of these chains, which cannot be made longer."""
    if max(map(len, chains)) < _FEWEST_FOR_WARM_UP:
        return 0
    return 2 * max(common_truncation(chains), _fading_start(chains))


def shared_warm_up(chains: Sequence[Floats]) -> int:
    """How many batches to drop from each of several running chains, for a start that they share."""
    if min(map(len, chains)) < _FEWEST_FOR_WARM_UP:
        return 0
    z, noise = _standardised(chains)
    return 2 * _ramp(z.mean(axis=0), _LEAST_SHARED_FADE**2 * noise / len(z))


def _fading_start(chains: Sequence[Floats]) -> int:
    """How many batches a ramp lasts that fits the start of any chain, or their average; or 0.

    MSER passes a transient that is small beside single draws, though large beside their mean.
    """
    z, noise = _standardised(chains)
    # Starts on either side of the centre cancel in the average.
    own = [_ramp(x - x.mean(), _LEAST_SHIFT**2 * noise) for x in z]
    return max(_ramp(z.mean(axis=0), _LEAST_FADE**2 * noise / len(z)), *own)


def _standardised(chains: Sequence[Floats]) -> tuple[Floats, float]:
    """Their deviations, a row for each; and the long-run variance of those in the later half."""
    rows = _abreast(chains)
    z = (rows - rows.mean()) / (np.ptp(rows) or 1.0)
    later = z[:, z.shape[1] // 2 :]
    return z, long_run(list(later - later.mean())).long_run_variance


def _ramp(deviations: Floats, least: float) -> int:
    """The length of the ramp that fits the start best, if it explains this sum of squares."""
    explained = _explained(deviations)[1]
    return int(explained.argmax()) + 1 if explained.max() > least else 0


def _abreast(chains: Sequence[Floats]) -> Floats:
    """A row for each chain that is not much shorter than the longest, cut to one length."""
    longest = max(map(len, chains))
    long = [x for x in chains if 2 * len(x) >= longest]
    shortest = min(map(len, long))
    return np.array([x[:shortest] for x in long])


def _explained(deviations: Floats) -> tuple[Floats, Floats]:
    """The sum of squares that a step and a ramp explain, if they end after 1, 2, … batches."""
    n = len(deviations)
    c, sums = np.arange(1.0, n // 2 + 1), np.cumsum(deviations)[: n // 2]
    step = sums**2 / (c * (1 - c / n))
    return step, np.cumsum(sums) ** 2 / (np.cumsum(c**2) - np.cumsum(c) ** 2 / n)


def _truncation(chains: Sequence[Floats]) -> int:
    # Among the last few batches, a low spread is mere luck.
    cuts = np.arange(max(map(len, chains)) // 2 + 1)
    scale = max(map(np.ptp, chains)) or 1.0
    squares, kept = np.zeros(len(cuts)), np.zeros(len(cuts))
    for x in chains:
        backwards = (x[::-1] - x[-1]) / scale
        left = len(x) - cuts.clip(max=len(x) // 2)
        sums = np.cumsum(backwards)[left - 1]
        squares += (np.cumsum(backwards**2)[left - 1] - sums**2 / left).clip(0)
        kept += left
    mser = squares / kept**2
    return int(np.argmax(mser <= 2 * mser.min()))


def level_shift(means: Floats, size: int, whose: str) -> Caveat | None:
    """A caveat, if a series' start sits at another level. MSER would take that for warm-up."""
    if not (end := _early_level(means)):
        return None
    text = (
        f"{whose} sits at another level for about its first {about(end * size)} values, and then "
        "jumps: it may have several modes, or be runs joined end to end"
    )
    return Caveat("level_shift", text)


def _early_level(means: Floats) -> int:
    """For how many batches the series sits at another level before it jumps to the rest; or 0.

    A warm-up fades, so a ramp fits it better than a step does.
    """
    n = len(means)
    if n < 4 * _FEWEST_BATCHES or not (scale := np.ptp(means)):
        return 0
    z = (means - means.mean()) / scale
    step, ramp = _explained(z)
    end = int(step.argmax()) + 1
    if end < max(_LEAST_SHARE * n, _FEWEST_BATCHES) or step.max() <= ramp.max():
        return 0
    noise = long_run([z[:end] - z[:end].mean(), z[end:] - z[end:].mean()]).long_run_variance
    return end if step.max() > _LEAST_SHIFT**2 * noise else 0
