"""A path that changes at irregular times."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime import checks
from mcstats.runtime.gaps import as_array
from mcstats.samplers.returned import Observations

if TYPE_CHECKING:
    import pandas as pd


class Trajectory:
    """A path through time. Each value holds until the next time, and the last holds for ever.

    A model returns its `at` for a curve, or its `over` for a time average.

    Parameters
    ----------
    times : array_like
        When each value was taken on. Of several values at one time, the last counts.
    values : array_like
        Numbers or bools.

    Examples
    --------
    >>> import mcstats as mc
    >>> def lamp(rng):
    ...     works = mc.Trajectory([0, rng.exponential(10)], [True, False])
    ...     return {"works": works.at(range(21)), "uptime": works.over(0, 20)}
    >>> result = mc.estimate(lamp, tol=0.03, seed=1)
    >>> round(float(result["works"].value[10]), 1), round(result["uptime"].value, 1)
    (0.4, 0.4)
    """

    def __init__(self, times: Iterable[float], values: Iterable[Any]) -> None:
        if isinstance(values, Mapping):
            raise ValueError("mc.Trajectory takes one quantity: make one for each item of the dict")
        self.times, self.values = _times(times), _row(values)
        if self.values.shape != self.times.shape:
            raise ValueError(
                f"mc.Trajectory needs one value for each of its {len(self.times):,} times, got "
                f"the shape {self.values.shape}"
            )

    def at(self, times: Iterable[float]) -> "pd.Series[Any]":
        """Its values at these times, as a curve: a Series that is indexed by them."""
        import pandas as pd

        wanted = _times(times)
        self._check_begun(wanted[0])
        places = self.times.searchsorted(wanted, "right") - 1
        return pd.Series(self.values[places], pd.Index(wanted, name="time"))

    def over(self, start: float, end: float) -> Observations:
        """Its values from `start` to `end`, each weighted by how long it lasted."""
        if not checks.number("start", start) < checks.number("end", end):
            raise ValueError(f"start must be before end, got {start:g} and {end:g}")
        self._check_begun(start)
        durations = np.diff(np.append(self.times, end).clip(start, end))
        return Observations(self.values[durations > 0], durations[durations > 0])

    def __repr__(self) -> str:
        times, values = (reprlib.repr(x.tolist()) for x in (self.times, self.values))
        return f"Trajectory({times}, {values})"

    def _check_begun(self, time: float) -> None:
        if time < self.times[0]:
            raise ValueError(
                f"the trajectory begins at {self.times[0]:g}, so it has no value at {time:g}: "
                "record its starting value too"
            )


def _row(given: Any) -> NDArray[Any]:
    is_lazy = isinstance(given, Iterable) and not hasattr(given, "__array__")
    return as_array(list(given) if is_lazy else given).copy()


def _times(given: Any) -> NDArray[Any]:
    times = _row(given)
    is_row = times.ndim == 1 and len(times) and times.dtype.kind in "iuf"
    if not (is_row and np.isfinite(times).all()):
        raise ValueError(f"times must be one or more finite numbers, got {reprlib.repr(given)}")
    if len(back := np.flatnonzero(times[1:] < times[:-1])):
        before, after = times[back[0] : back[0] + 2]
        raise ValueError(f"the times go backwards, from {before:g} to {after:g}")
    return times
