"""The start of a series, which may still show where it was started from."""

from collections.abc import Sequence

import numpy as np

from mcstats.designs.autocorrelation import long_run
from mcstats.summaries.batches import Floats

# An early level counts if it lasts this share of the series, and so many of its batches.
_LEAST_SHARE, _FEWEST_BATCHES = 1 / 50, 8
# In standard errors. A queue's long excursions make a normal threshold far too low.
_LEAST_SHIFT = 10


def mser_truncation(means: Floats) -> int:
    """The fewest to drop for MSER to be within twice its least."""
    return _truncation([means])


def common_truncation(chains: Sequence[Floats]) -> int:
    """The same for several chains. A start that all of them share shows best in their average."""
    longest = max(map(len, chains))
    chains = [x for x in chains if len(x)]
    if len(long := [x for x in chains if 2 * len(x) >= longest]) == 1:
        return _truncation(chains)
    shortest = min(map(len, long))
    return max(_truncation(chains), mser_truncation(np.mean([x[:shortest] for x in long], axis=0)))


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


def early_level(means: Floats) -> int:
    """For how many batches the series sits at another level before it jumps to the rest; or 0.

    A warm-up fades, so a ramp fits it better than a step does.
    """
    n = len(means)
    if n < 4 * _FEWEST_BATCHES or not (scale := np.ptp(means)):
        return 0
    z, c = (means - means.mean()) / scale, np.arange(1.0, n // 2 + 1)
    sums = np.cumsum(z)[: n // 2]
    # The sum of squares that each explains, if it ends after c batches.
    step = sums**2 / (c * (1 - c / n))
    ramp = np.cumsum(sums) ** 2 / (np.cumsum(c**2) - np.cumsum(c) ** 2 / n)
    end = int(step.argmax()) + 1
    if end < max(_LEAST_SHARE * n, _FEWEST_BATCHES) or step.max() <= ramp.max():
        return 0
    noise = long_run([z[:end] - z[:end].mean(), z[end:] - z[end:].mean()]).long_run_variance
    return end if step.max() > _LEAST_SHIFT**2 * noise else 0
