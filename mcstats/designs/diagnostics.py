"""Signs, in the draws, that an interval may not hold."""

import math

import numpy as np

from mcstats.runtime.arrays import dot
from mcstats.runtime.warning_codes import Coded
from mcstats.statistics.base import MomentCondition
from mcstats.statistics.intervals import FEW_STEPS
from mcstats.summaries.column import Column
from mcstats.summaries.moments import scale_for
from mcstats.summaries.tails import MOST_KEPT
from mcstats.summaries.weights import Weights

# With fewer draws than this off the median, Hill's index falls below 2 for light tails too:
# for an exponential, in about 5% of runs at 256 draws, and under 0.1% at 1,000.
LEAST_FOR_TAIL_INDEX = 1000
_LEAST_EXCEEDANCES = 8
# The index that a moment of each order needs. The fourth's is less than theory's 4, as Hill's index
# runs low for a light tail.
_LEAST_INDEX = {2: 2.0, 4: 3.3}

# Weights are too uneven if they leave fewer effective draws than this, and than this share of all.
_LEAST_EFFECTIVE, _LEAST_EFFECTIVE_SHARE = 100, 0.25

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
    first = column.first_draws
    median = np.partition(first, (len(first) - 1) // 2)[(len(first) - 1) // 2]
    # In mostly-zero output, only the rest says anything about the tail.
    informative = column.moments.n * np.count_nonzero(first != median) / len(first)
    if informative < LEAST_FOR_TAIL_INDEX:
        return math.inf
    tails = column.tails
    lower, upper = median - tails.lowest, tails.highest - median
    distances = np.concatenate({0: [lower, upper], 1: [upper], -1: [lower]}[side])
    distances.sort()
    largest = distances[-min(math.isqrt(int(informative)) + 2, MOST_KEPT) :]
    # Whole numbers tie at the threshold, which would make the step above it look like a tail.
    largest = largest[largest > max(largest[0], 0)]
    if len(largest) < _LEAST_EXCEEDANCES:
        return math.inf
    # Of a power law, these are independent and exponential. A bounded spike makes just one large.
    logs = np.log(largest)
    spacings = np.sort((logs[1:] - logs[:-1]) * np.arange(len(largest) - 1, 0, -1))[:-1]
    if not (total := float(spacings.sum())):
        return math.inf
    return (1 + leeway / math.sqrt(len(spacings))) * len(spacings) / total


def clear_autocorrelation(column: Column) -> float:
    """The first draws' lag-1 autocorrelation, if beyond chance and large enough to matter."""
    values, moments = column.first_draws, column.moments
    # Of a constant, the mean's rounding error would look like a perfect correlation.
    if not len(values) or (values[0] == values[-1] and values.min() == values.max()):
        return 0.0
    if moments.maximum - moments.minimum < FEW_STEPS * math.ulp(moments.mean):
        return 0.0  # it is only rounding, as in the difference of x + 0.3 and x
    if (scale := scale_for(moments.minimum, moments.maximum)) != 1:
        values = values / scale
    deviations = values - values.sum() / len(values)
    total, squares = dot(deviations[1:], deviations[:-1]), dot(deviations, deviations)
    if abs(total) <= _CORRELATION_THAT_MATTERS * squares:
        return 0.0
    # Scaling by the products' own size keeps two rare events side by side from raising an alarm.
    products = deviations[1:] * deviations[:-1]
    is_clear = abs(total) > _CORRELATION_Z * math.sqrt(dot(products, products))
    return total / squares if is_clear else 0.0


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


def weight_warnings(weights: Weights, leeway: float) -> list[str]:
    n, effective = weights.sums.moments.n, weights.effective_n
    if effective < min(_LEAST_EFFECTIVE, _LEAST_EFFECTIVE_SHARE * n):
        sign = f"the {n:,} draws are worth only {effective:.0f} of equal weight"
    elif (index := tail_index(weights.sums, 1, leeway)) < _LEAST_INDEX[2]:
        sign = f"their tail's index is about {index:.2g}, so their variance may be infinite"
    else:
        return []
    text = (
        f"The weights are so uneven that a few draws decide the answer: {sign}. For importance "
        "sampling, make some of the draws from the true distribution, which bounds the weights."
    )
    return [Coded("uneven_weights", text)]


def correlation_warnings(column: Column) -> list[str]:
    if not (correlation := clear_autocorrelation(column)):
        return []
    text = (
        f"The draws are correlated (lag-1 autocorrelation {correlation:.2f}) but were taken as "
        f"independent, so the interval is too {'narrow' if correlation > 0 else 'wide'}. If the "
        "model keeps state from one draw to the next, write it as an mc.Chain."
    )
    return [Coded("correlated", text)]
