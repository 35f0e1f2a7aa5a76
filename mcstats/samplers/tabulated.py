"""An input's values, looked up by normal score.

A search for failures evaluates a model hundreds of times on a few points. SciPy's quantile
functions would take most of its time, and some of them solve an equation for each point.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.arrays import Floats
from mcstats.samplers.marginals import Distribution, Marginal

_STEP = 1 / 128
_KNOTS = np.arange(-9, 9 + _STEP, _STEP)
# The greatest error in a value, as the change of score that would make it.
_TOLERANCE = 1e-5
_MOST_WHOLE_NUMBERS = 100_000


def tabulated(marginal: Marginal) -> Marginal:
    """The same input, made quicker where a table can do that."""
    if not isinstance(marginal, Distribution) or marginal.is_linear_in_scores:
        return marginal
    if not marginal.is_discrete:
        values = marginal.at_scores(_KNOTS)
        return _Interpolated(marginal, values) if np.isfinite(values).all() else marginal
    least, greatest = marginal.at_scores(_KNOTS[[0, -1]]).tolist()
    if marginal.is_whole and 0 <= greatest - least < _MOST_WHOLE_NUMBERS:
        return _Stepped(marginal, np.arange(least, greatest + 1))
    return marginal


class _Table(Distribution):
    def at_scores(self, scores: Floats) -> NDArray[Any]:
        values, is_known = self._looked_up(scores)
        is_known &= np.abs(scores) < _KNOTS[-1]
        if not is_known.all():
            values[~is_known] = super().at_scores(scores[~is_known])
        return values

    def _looked_up(self, scores: Floats) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        raise NotImplementedError


class _Interpolated(_Table):
    """A monotone cubic, so no value leaves the support. It is not used across a kink or a jump."""

    def __init__(self, exact: Distribution, values: Floats) -> None:
        from scipy.interpolate import PchipInterpolator

        super().__init__(exact.given)
        self._cubic = PchipInterpolator(_KNOTS, values)
        # Each pair of cells is judged by how well its middle knot follows from the others.
        ends, middles = values[::2], values[1::2]
        errors = np.abs(PchipInterpolator(_KNOTS[::2], ends)(_KNOTS[1::2]) - middles)
        slopes = np.diff(ends) / (2 * _STEP)
        self._is_smooth = errors <= _TOLERANCE * slopes + 4 * np.spacing(np.abs(middles))

    def _looked_up(self, scores: Floats) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        pairs = ((scores - _KNOTS[0]) / (2 * _STEP)).astype(np.intp)
        return self._cubic(scores), self._is_smooth.take(pairs, mode="clip")


class _Stepped(_Table):
    """Whole numbers, each with the score at which the next takes over."""

    def __init__(self, exact: Distribution, values: NDArray[np.int64]) -> None:
        super().__init__(exact.given)
        self._values, self._steps = values, exact.scores_of(values[:-1])

    def _looked_up(self, scores: Floats) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        return self._values[np.searchsorted(self._steps, scores)], np.ones(len(scores), bool)
