"""A distribution as plain numbers, so that a figure drawn against it can be stored."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.analysis.fit.laws import Member, NewStyle, is_discrete, is_new_style
from mcstats.storage.records import Record
from mcstats.summaries.counts import Counts

_MOST_POINTS = 2000


@dataclass(frozen=True, eq=False)
class TabulatedLaw(Record):
    """The chance of exceeding each of `x`, over the range of some data."""

    kind = "law"

    x: NDArray[np.float64]
    survival: NDArray[np.float64]

    @classmethod
    def over(cls, law: Any, counts: Counts) -> Self:
        """Tabulate anything with an ``sf``. For whole numbers, a continuous law is rounded."""
        if isinstance(law, cls):
            return law
        law = Member(NewStyle(law)) if is_new_style(law) else law
        if not hasattr(law, "sf"):
            raise ValueError("law must be a frozen SciPy distribution, or a game's exact()")
        whole = counts.values.dtype.kind == "i"
        low, high = float(counts.values[0]) - whole, float(counts.values[-1])
        at_data = counts.ranked(np.linspace(0, counts.n - 1, _MOST_POINTS // 4))
        x = np.union1d(np.linspace(low, high, _MOST_POINTS), at_data)
        x = np.unique(x.round()) if whole else x
        return cls(x, np.asarray(law.sf(x + 0.5 if whole and not is_discrete(law) else x)))

    def sf(self, x: Any) -> Any:
        return np.interp(x, self.x, self.survival)
