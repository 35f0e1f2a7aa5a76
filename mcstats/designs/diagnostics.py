"""Signs, in the draws, that an interval may not hold."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.warning_codes import Coded
from mcstats.statistics.base import MomentCondition
from mcstats.summaries.column import Column
from mcstats.summaries.moments import scales_for
from mcstats.summaries.tails import MOST_KEPT

# With fewer draws than this off the median, Hill's index falls below 2 for light tails too:
# for an exponential, in about 5% of runs at 256 draws, and under 0.1% at 1,000.
LEAST_FOR_TAIL_INDEX = 1000
_LEAST_EXCEEDANCES = 8
# The index that a moment of each order needs. The fourth's is less than theory's 4, as Hill's index
# runs low for a light tail.
_LEAST_INDEX = {2: 2.0, 4: 3.3}

# Independent draws pass this many standard errors about once in 100,000 runs.
_CORRELATION_Z = 4.4
# A lag-1 autocorrelation below this, alone, costs a 95% interval about one point of coverage.
_CORRELATION_THAT_MATTERS = 0.05


def tail_index(column: Column, side: int, leeway: float) -> float:
    """Hill's (1975) index on the largest √n of ``|x - median|``, plus `leeway` standard errors.

    It is infinite if it cannot be told. Moments of lower order than the index exist. With a `side`
    of 1 or -1, it is that of the upper or the lower tail alone.
    """
    if column.moments.n < LEAST_FOR_TAIL_INDEX or not column.first:
        return math.inf
    first = np.concatenate(column.first)
    median = np.partition(first, (len(first) - 1) // 2)[(len(first) - 1) // 2]
    # In mostly-zero output, only the rest says anything about the tail.
    informative = column.moments.n * np.count_nonzero(first != median) / len(first)
    if informative < LEAST_FOR_TAIL_INDEX:
        return math.inf
    tails = column.tails
    lower, upper = median - tails.lowest, tails.highest - median
    distances = np.sort(np.concatenate({0: [lower, upper], 1: [upper], -1: [lower]}[side]))
    largest = distances[-min(math.isqrt(int(informative)) + 2, MOST_KEPT) :]
    # Whole numbers tie at the threshold, which would make the step above it look like a tail.
    largest = largest[largest > max(largest[0], 0)]
    if len(largest) < _LEAST_EXCEEDANCES:
        return math.inf
    # Of a power law, these are independent and exponential. A bounded spike makes just one large.
    spacings = np.sort(np.diff(np.log(largest)) * np.arange(len(largest) - 1, 0, -1))[:-1]
    if not spacings.any():
        return math.inf
    return (1 + leeway / math.sqrt(len(spacings))) / float(spacings.mean())


def clear_autocorrelation(values: NDArray[Any]) -> Any:
    """Each row's lag-1 autocorrelation if beyond chance and large enough to matter; else 0."""
    least, most = (f(axis=-1, keepdims=True).astype(float) for f in (values.min, values.max))
    # Of a constant, the mean's rounding error would look like a perfect correlation.
    deviations = values / scales_for(least, most) * (least < most)
    deviations -= deviations.sum(axis=-1, keepdims=True) / values.shape[-1]
    products = deviations[..., 1:] * deviations[..., :-1]
    # Scaling by the products' own size keeps two rare events side by side from raising an alarm.
    noise = np.sqrt(np.einsum("...i,...i", products, products))
    total, squares = products.sum(axis=-1), np.einsum("...i,...i", deviations, deviations)
    is_clear = abs(total) > np.maximum(_CORRELATION_Z * noise, _CORRELATION_THAT_MATTERS * squares)
    return np.where(is_clear, total, 0) / np.where(is_clear, squares, 1)


def tail_warnings(column: Column, condition: MomentCondition, leeway: float) -> list[str]:
    if (index := tail_index(column, condition.side, leeway)) >= _LEAST_INDEX[condition.order]:
        return []
    at_stake = "the variance may be infinite. A quantile would be safer than a mean."
    if condition.order == 4:
        at_stake = "a variance's own error may be infinite. Two quantiles would show the spread."
    text = (
        f"The tail is too heavy to trust the interval: its index is about {index:.2g}, and "
        f"below {condition.order} {at_stake}"
    )
    return [Coded("heavy_tail", text)]


def correlation_warnings(column: Column) -> list[str]:
    if not (correlation := column.of_first(clear_autocorrelation)):
        return []
    text = (
        f"The draws are correlated (lag-1 autocorrelation {correlation:.2f}) but were taken as "
        f"independent, so the interval is too {'narrow' if correlation > 0 else 'wide'}. If the "
        "model keeps state from one draw to the next, write it as an mc.Chain."
    )
    return [Coded("correlated", text)]
