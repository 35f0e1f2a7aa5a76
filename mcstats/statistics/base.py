"""What every statistic has, whatever it is computed from."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcstats.naming.keys import Key, Output
from mcstats.runtime.immutable import immutable
from mcstats.samplers.columns import AnyColumn, Curves, Ragged, length_of, numbers_of

#: An output, or that and the name of a function of it.
ColumnKey = Output | tuple[Output, str]
#: A block's outputs, and the terms made from them.
Rows = dict[ColumnKey, AnyColumn]
#: The early draws from which centred terms are measured.
Origins = Mapping[Output, float]


@immutable
class Term:
    """A number for each draw, whose mean is needed: an output, or a named `function` of it."""

    output: Output
    name: str = ""
    function: Callable[[NDArray[Any]], NDArray[Any]] | None = None
    #: Whether the output is measured from one of its early draws, so that squares lose no digits.
    centred: bool = False

    @cached_property
    def key(self) -> ColumnKey:
        return (self.output, self.name) if self.name else self.output

    def of(self, rows: Mapping[Any, Any], origins: Origins) -> Any:
        """In the form of the output's own column."""
        column = column_of(rows, self.output)
        if isinstance(column, Ragged):
            return replace(column, values=self._of_values(column.values, origins))
        if isinstance(column, Curves):
            found, gaps = self._of_values(column.values, origins), np.isnan(column.values)
            return replace(column, values=np.where(gaps, np.nan, found) if gaps.any() else found)
        return self._of_values(column, origins)

    def _of_values(self, values: NDArray[Any], origins: Origins) -> NDArray[Any]:
        if self.centred:
            values = values - origins.get(self.output, 0.0)
        with np.errstate(all="ignore"):  # the caller refuses what is not finite
            return values if self.function is None else self.function(values)


class MomentCondition(NamedTuple):
    """An interval holds only if this output has a finite moment of this `order`."""

    output: Output
    order: int = 2
    #: 1 if only the upper tail matters, and -1 if only the lower.
    side: int = 0


class Statistic:
    """What is estimated. It knows nothing of how the draws depend on one another."""

    #: What a result calls it.
    label: str
    #: The outputs that it is computed from.
    outputs: tuple[Output, ...]
    is_probability = False
    is_nonnegative = False
    #: Whether it combines other statistics, and so is not on the scale of any one output.
    is_combined = False

    @property
    def conditions(self) -> list[MomentCondition]:
        return [MomentCondition(output) for output in self.outputs]


def is_term(key: ColumnKey) -> bool:
    return isinstance(key, tuple)


def is_difference(key: ColumnKey) -> bool:
    """Whether it is one stream's output less another's, whose 0s and 1s are no sign of an event."""
    return isinstance(key, Key) and key.baseline is not None


def column_of(rows: Mapping[Any, Any], key: ColumnKey) -> Any:
    """An output, a term, or whether each draw has a label, even one that this block lacks."""
    found = numbers_of(rows, key)
    return np.zeros(length_of(rows), bool) if found is None else found
