"""The columns of a model with many outputs, summarised together while its blocks are small.

A `Column` for each output would take far longer than a small block takes to draw. A look needs only
the moments, so the rest waits until a few thousand draws have gathered.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.storage.records import Record
from mcstats.summaries.arrays import MomentArrays
from mcstats.summaries.column import Column
from mcstats.summaries.moments import Moments

# Twice this is below the size at which `Tails` takes a shortcut.
_MOST_PENDING = 2048


@dataclass(frozen=True, eq=False)
class ColumnStack(Record, Mapping[Any, Column]):
    """`moments` are of all the draws: those in the `settled` columns, and then the `pending`."""

    kind = "column-stack"

    names: list[Any]
    moments: MomentArrays
    is_boolean: NDArray[np.bool_]
    #: Whether every value has been 0 or 1.
    is_binary: NDArray[np.bool_]
    settled: dict[Any, Column]
    #: Blocks, with a row for each name.
    pending: tuple[NDArray[np.float64], ...]
    #: How many of the pending draws are among the first, which outputs keep and terms do not.
    keep: int

    @classmethod
    def of(cls, columns: Mapping[Any, Any], keep: int) -> Self | None:
        """None for a block that is large, or whose integers a float may not hold."""
        if len(next(iter(columns.values()))) >= _MOST_PENDING:
            return None
        arrays = list(columns.values())
        table = np.array(arrays, float)
        moments = MomentArrays.of(table.T)
        if max(moments.maximum.max(), -moments.minimum.min()) >= 2**53:
            return None
        is_binary = ((table == 0) | (table == 1)).all(axis=1)
        is_boolean = (
            np.array([x.dtype.kind == "b" for x in arrays]) if is_binary.any() else is_binary
        )
        return cls(list(columns), moments, is_boolean, is_binary, {}, (table,), keep)

    def merge(self, block: Mapping[Any, Any]) -> Self | None:
        """None unless `block` is a stack of the same columns."""
        if not isinstance(block, ColumnStack) or block.names != self.names:
            return None
        grown = replace(
            self,
            moments=self.moments.merge(block.moments),
            is_boolean=self.is_boolean & block.is_boolean,
            is_binary=self.is_binary & block.is_binary,
            pending=self.pending + block.pending,
            keep=self.keep if self.pending else block.keep,
        )
        settled = self.settled[self.names[0]].moments.n if self.settled else 0
        is_due = grown.moments.n[0] - settled >= _MOST_PENDING
        return replace(grown, settled=grown.columns, pending=()) if is_due else grown

    @cached_property
    def columns(self) -> dict[Any, Column]:
        if not self.pending:
            return self.settled
        found, table = {}, np.concatenate(self.pending, axis=1)
        for name, values, is_boolean in zip(self.names, table, self.is_boolean, strict=True):
            keep = self.keep * isinstance(name, str)
            column = Column.of(values.astype(bool) if is_boolean else values, keep)
            found[name] = self.settled[name].merge(column) if self.settled else column
        return found

    def __getitem__(self, name: Any) -> Column:
        return self._views[name]

    def get(self, name: Any, default: Any = None) -> Any:
        return self._views.get(name, default)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _views(self) -> dict[Any, "_View"]:
        each = self.names, self.moments.each(), self.is_boolean.tolist(), self.is_binary.tolist()
        # A copy without these views, so that no cycle keeps a large block from being freed.
        stack = replace(self)
        return {x[0]: _View(stack, *x) for x in zip(*each, strict=True)}


class _View(Column):
    """One of a stack's columns. What a look needs is at hand, and the rest is made when asked."""

    _stack: ColumnStack
    _name: Any
    _is_event: bool

    def __init__(
        self, stack: ColumnStack, name: Any, moments: Moments, is_boolean: bool, is_binary: bool
    ) -> None:
        is_event = is_boolean or (is_binary and moments.minimum < moments.maximum)
        vars(self).update(
            moments=moments, is_boolean=is_boolean, _stack=stack, _name=name, _is_event=is_event
        )

    @property
    def shape(self) -> Any:
        return self._stack.columns[self._name].shape

    @property
    def first(self) -> Any:
        return self._stack.columns[self._name].first

    @property
    def is_event(self) -> bool:
        return self._is_event

    @property
    def successes(self) -> int | None:
        return round(self.moments.mean * self.moments.n) if self._is_event else None
