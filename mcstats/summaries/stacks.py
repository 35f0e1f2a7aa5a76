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
    def table(self) -> NDArray[np.float64]:
        """The pending draws."""
        return np.concatenate(self.pending, axis=1)

    @cached_property
    def is_plain(self) -> list[bool]:
        """Whether each row of the table is all of an output's first draws, and is not whole."""
        if self.settled or self.keep < self.table.shape[1]:
            return [False] * len(self.names)
        is_whole = (self.table == np.floor(self.table)).all(axis=1).tolist()
        return [not (isinstance(k, tuple) or x) for k, x in zip(self.names, is_whole, strict=True)]

    @cached_property
    def columns(self) -> dict[Any, Column]:
        if not self.pending:
            return self.settled
        found = {}
        for name, values, is_boolean in zip(self.names, self.table, self.is_boolean, strict=True):
            keep = 0 if isinstance(name, tuple) else self.keep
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
        each = self.moments.each(), self.is_boolean.tolist(), self.is_binary.tolist()
        # A copy without these views, so that no cycle keeps a large block from being freed.
        stack = replace(self)
        rows = enumerate(zip(*each, strict=True))
        return {self.names[row]: _View(stack, row, *x) for row, x in rows}


class _View(Column):
    """One of a stack's columns. What a look needs is at hand, and the rest is made when asked."""

    _stack: ColumnStack
    _row: int
    _is_event: bool

    def __init__(
        self, stack: ColumnStack, row: int, moments: Moments, is_boolean: bool, is_binary: bool
    ) -> None:
        vars(self).update(moments=moments, is_boolean=is_boolean, _stack=stack, _row=row)
        self._is_event = is_boolean or (is_binary and moments.minimum < moments.maximum)

    @property
    def _column(self) -> Column:
        return self._stack.columns[self._stack.names[self._row]]

    @property
    def shape(self) -> Any:
        return None if self._stack.is_plain[self._row] else self._column.shape

    @property
    def first(self) -> Any:
        stack = self._stack
        return (stack.table[self._row],) if stack.is_plain[self._row] else self._column.first

    @property
    def is_event(self) -> bool:
        return self._is_event

    @property
    def successes(self) -> int | None:
        return round(self.moments.mean * self.moments.n) if self._is_event else None
