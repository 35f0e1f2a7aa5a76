"""The plain means of a very wide table, whose ordinary columns are estimated all at once.

A column is ordinary if a run would find nothing to say of it. Its estimate is then like that of any
other such column, with figures of its own. Only the rest need to be run.
"""

import math
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcstats.designs.diagnostics import LEAST_FOR_TAIL_INDEX
from mcstats.results.estimates import Estimate, Result, RetainedSample
from mcstats.statistics.intervals import FEW_STEPS, skewness_allowance, t_quantile
from mcstats.stopping.explanations import DOMINATED
from mcstats.summaries.arrays import MomentArrays
from mcstats.summaries.column import kept_of_each

# So many ordinary columns are run too, so that the result is worded as one of several outputs.
_EXAMPLES = 2


class _Figures(NamedTuple):
    value: float
    low: float
    high: float
    standard_error: float
    std: float
    draws: RetainedSample


class WideTable:
    def __init__(self, columns: dict[str, NDArray[Any]], level: float) -> None:
        self._names, self._ordinary = list(columns), _ordinary(columns, level)
        self._examples = list(self._ordinary)[:_EXAMPLES]
        for name in self._examples:
            del self._ordinary[name]
        #: The columns to be run.
        self.rest = {name: x for name, x in columns.items() if name not in self._ordinary}

    def completed(self, result: Result) -> Result:
        """The `result` of the rest, with every column in its place."""
        if not self._ordinary:
            return result
        example = result.outputs[self._examples[0]]
        found = result.outputs | {k: _like(example, k, x) for k, x in self._ordinary.items()}
        outputs = {name: found[name] for name in self._names if name in found}
        # As in any run, the targets that have never varied come last.
        varied = {
            x for x in result.targets if math.isfinite(found[x].half_width)
        } | self._ordinary.keys()
        targets = [x for x in outputs if x in varied]
        targets += [x for x in result.targets if x not in varied]
        return replace(result, outputs=outputs, targets=targets)


def _ordinary(columns: dict[str, NDArray[Any]], level: float) -> dict[str, _Figures]:
    names = [name for name, x in columns.items() if x.dtype == float]
    n = len(next(iter(columns.values())))
    # Longer columns are checked for heavy tails, or not kept whole.
    if not (names and 1 < n < LEAST_FOR_TAIL_INDEX and kept_of_each(len(columns), n) == n):
        return {}
    table = np.array([columns[name] for name in names])
    moments = MomentArrays.of(table.T)
    mean, (std, skewness, kurtosis, _) = moments.mean, moments.shape
    error, t = std / np.sqrt(n), t_quantile(n - 1, level)
    allowance = error * skewness_allowance(skewness, n, t)
    low = mean - t * error + allowance.clip(max=0)
    high = mean + t * error + allowance.clip(min=0)

    is_whole = (table == np.floor(table)).all(axis=1)
    is_dominated = kurtosis - 1 > DOMINATED**2 * n
    is_resolved = (t * error > FEW_STEPS * np.spacing(abs(mean))) & (moments.scale == 1)
    is_ordinary = is_resolved & ~is_whole & ~is_dominated
    figures = (x.tolist() for x in (mean, low, high, error, std))
    rows = zip(names, map(_Figures, *figures, map(RetainedSample, table)), strict=True)
    return dict(compress(rows, is_ordinary))


def _like(example: Estimate, name: str, figures: _Figures) -> Estimate:
    """`dataclasses.replace` would take several times as long as all the arithmetic."""
    made = object.__new__(Estimate)
    own = {"name": name, "output": name, "warnings": [], "notes": [], "extras": {}}
    vars(made).update(vars(example), **own, **figures._asdict())
    return made
