"""From a sheet's raw cells to columns of numbers, with an account of all that was left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mcstats.cli.reading import totals
from mcstats.cli.reading.numerals import MISSING, is_number, marks_shown, value_of
from mcstats.cli.reading.sheet import Options, Sheet, find_column, unnamed
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded

_CELLS_SAMPLED = 200


@dataclass(frozen=True)
class Data:
    """Columns of one length, with NaN for a missing cell; and each row's group, if asked for."""

    columns: dict[str, NDArray[Any]]
    groups: "pd.Series[Any] | None"
    notes: list[str]
    warnings: list[str]


def numbers_in(sheet: Sheet, options: Options) -> Data:
    frame, warnings = sheet.frame, []
    names = list(frame.columns)
    by = None if options.by is None else find_column(names, options.by)
    wanted = None if options.column is None else find_column(names, options.column)
    if wanted is not None and wanted == by:
        raise ValueError("--column and --by name the same column")
    if not options.keep_totals and (foot := totals.labelled(frame)):
        frame = frame.iloc[: -len(foot)]
        warnings.append(
            f"Left out the summary from {sheet.place(foot[0][0])} on, labelled "
            f"{listing(label for _, label in foot)}. --keep-totals would count it as data."
        )
    if frame.empty:
        raise ValueError("it has no rows of data")

    numeric = [x for x in names if x != by and _holds_numbers(frame[x])]
    chosen = [x for x in numeric if not _is_row_number(x, frame)] or numeric
    if wanted is not None:
        chosen = [wanted]
    elif not chosen:
        raise ValueError(f"none of its columns holds numbers: they are {listing(names)}")
    elif others := [x for x in names if x != by and x not in numeric and frame[x].notna().any()]:
        sheet.notes.append(f"Left out as not numbers: {listing(others)}.")
    reader = _Reader(sheet, options, (x for name in numeric for x in _sample(frame[name])))
    columns = {name: reader.numbers(name, frame[name]) for name in chosen}

    summing = {k: kind for k, x in columns.items() if (kind := totals.sums_up(x))}
    if summing and not options.keep_totals:
        name, kind = next(iter(summing.items()))
        remark = f"In {name!r}, {sheet.place(frame.index[-1])} is the {kind} of those above it"
        if totals.is_surely_a_total(columns, summing):
            frame, columns = frame.iloc[:-1], {k: x[:-1] for k, x in columns.items()}
            warnings.append(f"{remark}, so that row was left out. --keep-totals would count it.")
        else:
            warnings.append(f"{remark}. It was counted: if it is a totals row, remove it.")
    coded: list[str] = [Coded("totals_row", text) for text in warnings]
    return Data(columns, None if by is None else frame[by], sheet.notes, coded)


def _sample(column: "pd.Series[Any]") -> list[str]:
    """Some of its filled cells, from all along it."""
    some = column.iloc[:: 1 + len(column) // _CELLS_SAMPLED].dropna()
    some = some if len(some) else column.dropna().head(_CELLS_SAMPLED)
    return [text for cell in some if (text := str(cell).strip()) not in MISSING]


def _holds_numbers(column: "pd.Series[Any]") -> bool:
    cells = _sample(column)
    return column.dtype.kind not in "mMc" and 0 < len(cells) <= 2 * sum(map(is_number, cells))


def _is_row_number(name: str, frame: pd.DataFrame) -> bool:
    """Whether this is the nameless index that pandas or R writes before named columns."""
    if name != unnamed(1, 2) or frame.columns[-1] == unnamed(frame.shape[1], 2):
        return False
    return bool((pd.to_numeric(frame[name], errors="coerce").diff().iloc[1:] == 1).all())


class _Reader:
    def __init__(self, sheet: Sheet, options: Options, cells: Iterable[str]) -> None:
        self.sheet, self.decimal = sheet, options.decimal
        self.marks_in_file = marks_shown(cells)

    def numbers(self, name: str, column: "pd.Series[Any]") -> NDArray[Any]:
        values = column.to_numpy() if column.dtype.kind in "biuf" else self._parsed(name, column)
        if values.dtype.kind == "f":
            if (infinite := np.isinf(values)).any():
                where = self.sheet.place(column.index[int(infinite.argmax())])
                raise ValueError(f"{where}: {name!r} is infinite there, so it has no mean")
            if np.isnan(values[0]) and np.isnan(values).all():
                raise ValueError(f"the column {name!r} holds no numbers")
        return values

    def _parsed(self, name: str, column: "pd.Series[Any]") -> NDArray[Any]:
        codes, distinct = pd.factorize(column.astype(object).map(str, na_action="ignore"))
        cells = [cell.strip() for cell in distinct]

        def where(cell: str) -> str:
            return self.sheet.place(column.index[(codes == cells.index(cell)).argmax()])

        marks = [self.decimal] if self.decimal else marks_shown(cells) or self.marks_in_file
        if not self.decimal and not marks_shown(cells) and len(marks) != 1:
            doubts_points = self.sheet.doubts_points or len(marks) > 1
            for cell in cells:
                as_point, as_comma = (value_of(cell, mark) for mark in ".,")
                if as_point != as_comma and ("," in cell or doubts_points):
                    raise ValueError(
                        f"{where(cell)}: {cell!r} could be {as_point:g} or {as_comma:g}. Give "
                        "--decimal . for the first, or --decimal , for the second"
                    )
        mark = marks[0] if marks else "."
        values = [np.nan if cell in MISSING else value_of(cell, mark) for cell in cells]
        if None in values:
            cell = cells[values.index(None)]
            problem = f"a number with the decimal mark {mark!r}" if is_number(cell) else "a number"
            if values[0] is None and sum(x is None for x in values) == 1 < len(values):
                problem += " (if the header was misjudged, give --header-line)"
            raise ValueError(f"{where(cell)}: {name!r} holds {cell[:60]!r}, which is not {problem}")
        remarks = {
            "Commas were read as decimal marks.": mark == "," and any("," in x for x in cells),
            "Percentages were read as fractions of 1.": any(x.endswith("%") for x in cells),
        }
        self.sheet.notes += [
            x for x, holds in remarks.items() if holds and x not in self.sheet.notes
        ]
        parsed = np.array([*values, np.nan])[codes]
        is_boolean = all(cell.lower() in ("true", "false") for cell in cells) and codes.min() >= 0
        return parsed.astype(bool) if is_boolean else parsed
