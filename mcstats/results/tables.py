"""Tables of plain values, and how their cells read."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

from mcstats.runtime.text import printable, rounded, significant
from mcstats.storage.records import Record, encode

if TYPE_CHECKING:
    import pandas as pd

_ROUNDED_TO_THE_INTERVAL = {"value", "low", "high", "half_width", "exact"}


@dataclass(frozen=True, eq=False, init=False)
class Table(Record):
    """A table for a report. Cells are numbers, text, booleans or None.

    In a table with the columns ``low`` and ``high``, those two, ``value``, ``half_width`` and
    ``exact`` are shown to the digits that the row's interval supports. Files keep every digit.
    """

    kind = "table"

    columns: list[str]
    rows: list[list[Any]]

    def __init__(self, columns: Iterable[str], rows: Iterable[Sequence[Any]]) -> None:
        # Cells take their stored form at once, so a report reads the same when made again.
        object.__setattr__(self, "columns", [str(column) for column in columns])
        object.__setattr__(self, "rows", [encode(list(row)) for row in rows])
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f"every row must have {len(self.columns)} cells, one for each column")

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.columns)

    def __str__(self) -> str:
        lines = [headings(self), *cell_texts(self)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        pads = [str.rjust if numeric else str.ljust for numeric in numeric_columns(self)]
        return "\n".join(
            "  ".join(
                pad(x, width) for pad, x, width in zip(pads, line, widths, strict=True)
            ).rstrip()
            for line in lines
        )

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row("td", cells) for cells in cell_texts(self))
        head = row("th", headings(self))
        return f'<table class="tex2jax_ignore"><thead>{head}</thead><tbody>{body}</tbody></table>'


def headings(table: Table) -> list[str]:
    return [printable(column.replace("_", " ")) for column in table.columns]


def numeric_columns(table: Table) -> list[bool]:
    return [
        not any(isinstance(row[index], str | bool) for row in table.rows)
        for index in range(len(table.columns))
    ]


def cell_texts(table: Table) -> list[list[str]]:
    return [_row_texts(list(zip(table.columns, row, strict=True))) for row in table.rows]


def _row_texts(cells: list[tuple[str, Any]]) -> list[str]:
    low, high = (dict(cells).get(end) for end in ("low", "high"))
    has_interval = isinstance(low, int | float) and isinstance(high, int | float)
    half_width = (high - low) / 2 if has_interval else math.nan  # type: ignore[operator]
    return [
        _cell_text(cell, half_width if column in _ROUNDED_TO_THE_INTERVAL else math.nan)
        for column, cell in cells
    ]


def _cell_text(cell: Any, half_width: float) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int):
        return f"{cell:,}"
    if isinstance(cell, float):
        return significant(cell, 5) if math.isnan(half_width) else rounded(cell, half_width)
    return printable(cell)
