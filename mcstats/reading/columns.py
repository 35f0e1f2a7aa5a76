"""From a sheet's raw cells to columns of numbers, with an account of all that was left out."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcstats.reading import totals
from mcstats.reading.numerals import MISSING, is_number, marks_shown, value_of
from mcstats.reading.sheet import (
    TABLE,
    Options,
    Sheet,
    composed,
    find_columns,
    find_labels,
    unnamed,
)
from mcstats.runtime.keywords import option
from mcstats.runtime.text import listing

_CELLS_SAMPLED = 200
_COUNTER = re.compile(r"run|rep|step|time|iter|trial|draw|day|^column_|^t$", re.IGNORECASE)
_TRUTHS = ({"true"}, {"false"}, {"true", "false"})


def numbers_in(sheet: Sheet, options: Options) -> Sheet:
    """The sheet with its wanted columns, of which the `numeric` ones are numbers or bools."""
    names = list(sheet.frame.columns)
    labels, wanted = find_labels(names, options), find_columns(names, options.columns)
    if both := set(labels) & set(wanted):
        raise ValueError(f"{both.pop()!r} cannot both label the rows and be analysed")
    frame = sheet.frame if options.keep_totals else totals.without_labelled(sheet)
    if frame.empty:
        raise ValueError("it has no rows of data")
    numeric = [x for x in names if x not in labels and holds_numbers(frame[x])]
    if not numeric:
        raise ValueError(f"none of its columns holds numbers: they are {listing(names)}")
    shown = wanted or [x for x in names if not _is_filler(x, frame)] or names
    # Where a column is asked for alone, it must be numbers.
    chosen = [x for x in shown if x in numeric or wanted == [x]] or numeric
    reader = _Reader(sheet, options, (x for name in numeric for x in _sample(frame[name])))
    columns = {
        name: reader.numbers(name, frame[name]) if name in chosen else _texts(frame[name])
        for name in dict.fromkeys([*shown, *chosen, *labels])
        if name in names
    }
    breaks = frame.index.searchsorted(sheet.breaks) if sheet.breaks else _restarts(frame)
    parts = None
    if set(labels) - set(names) or (len(breaks) and (sheet.breaks or not labels)):
        numbers = np.searchsorted(breaks, np.arange(len(frame)), "right") + 1
        changes = ((x, np.flatnonzero(np.diff(pd.factorize(frame[x])[0])) + 1) for x in names)
        parts = next((x for x, at in changes if np.array_equal(at, breaks)), TABLE)
        parts = TABLE if TABLE in labels or sheet.breaks else parts
        columns.setdefault(parts, frame.get(parts, pd.Categorical(numbers)))
    found = pd.DataFrame(columns, frame.index, copy=False)
    found = found if options.keep_totals else totals.without_unlabelled(found, chosen, sheet)
    return replace(sheet, frame=found, numeric=chosen, labels=labels, parts=parts, whole=frame)


def _sample(column: "pd.Series[Any]") -> list[Any]:
    """Some of its filled cells, from all along it."""
    some = column.iloc[:: 1 + len(column) // _CELLS_SAMPLED].dropna()
    some = some if len(some) else column.dropna().head(_CELLS_SAMPLED)
    return [x.strip() if isinstance(x, str) else x for x in some if str(x).strip() not in MISSING]


def holds_numbers(column: "pd.Series[Any]") -> bool:
    cells = list(map(str, _sample(column)))
    return column.dtype.kind not in "mMc" and 0 < len(cells) <= 2 * sum(map(is_number, cells))


def _is_filler(name: str, frame: pd.DataFrame) -> bool:
    """Whether it has no name, and is empty or is the index that pandas or R writes."""
    if name != unnamed(1, 2) or frame.columns[-1] == unnamed(frame.shape[1], 2):
        return name.startswith("column_") and not _sample(frame[name])
    return bool((pd.to_numeric(frame[name], errors="coerce").diff().iloc[1:] == 1).all())


def _texts(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if column.dtype.kind != "O":
        return column
    codes, distinct = pd.factorize(column.astype(object).map(str, na_action="ignore"))
    return pd.Series(np.array([*map(composed, distinct), None], object)[codes], column.index)


def _restarts(frame: pd.DataFrame) -> Any:
    """The rows at which the first column starts again, if it counts them."""
    if frame.shape[1] == 1 or len(frame) < 6 or frame.dtypes.iloc[0].kind not in "iuf":
        return []
    steps = np.diff(frame.iloc[:, 0].to_numpy(float))
    is_seldom = 0 < 3 * np.count_nonzero(steps <= 0) < len(frame)
    is_even = is_seldom and np.ptp(steps[~(steps <= 0)]) <= steps[0] / 1e3
    # A few values in turn, such as 1 to 3 servers, are the settings of an experiment.
    is_count = is_even and (_COUNTER.search(frame.columns[0]) or frame.iloc[:, 0].nunique() > 10)
    return np.flatnonzero(steps <= 0) + 1 if is_count else []


class _Reader:
    def __init__(self, sheet: Sheet, options: Options, cells: Iterable[Any]) -> None:
        self.sheet, self.decimal = sheet, options.decimal
        self.marks_in_file = marks_shown(x for x in cells if isinstance(x, str))

    def numbers(self, name: str, column: "pd.Series[Any]") -> Any:
        values = column.to_numpy() if column.dtype.kind in "biuf" else self._parsed(name, column)
        if values.dtype.kind == "f":
            if (infinite := np.isinf(values)).any():
                where = self.sheet.place(column.index[int(infinite.argmax())])
                raise ValueError(f"{where}: {name!r} is infinite there, so it has no mean")
            if np.isnan(values[0]) and np.isnan(values).all():
                why = "".join(f". {x.removesuffix('.')}" for x in self.sheet.warnings[:1])
                raise ValueError(f"the column {name!r} holds no numbers{why}")
        return values

    def _parsed(self, name: str, column: "pd.Series[Any]") -> Any:
        """Only text is parsed: a cell that the file holds as a number stays what it is."""
        as_cell = column.astype(object).map(lambda x: x if type(x) is float else str(x), "ignore")
        codes, distinct = pd.factorize(as_cell)
        cells = [x.strip() if isinstance(x, str) else x for x in distinct]
        texts = [x for x in cells if isinstance(x, str)]

        def where(cell: str) -> str:
            return self.sheet.place(column.index[(codes == cells.index(cell)).argmax()])

        marks = [self.decimal] if self.decimal else marks_shown(texts) or self.marks_in_file
        if not self.decimal and not marks_shown(texts) and len(marks) != 1:
            doubts_points = self.sheet.doubts_points or len(marks) > 1
            for cell in texts:
                as_point, as_comma = (value_of(cell, mark) for mark in ".,")
                if as_point != as_comma and ("," in cell or doubts_points):
                    raise ValueError(
                        f"{where(cell)}: {cell!r} could be {as_point:g} or {as_comma:g}. Give "
                        f"{option('decimal', '.')} for the first, or {option('decimal', ',')} "
                        "for the second"
                    )
        mark = marks[0] if marks else "."
        of_text = {x: np.nan if x in MISSING else value_of(x, mark) for x in texts}
        if bad := [x for x in texts if of_text[x] is None]:
            kind = f"a number with the decimal mark {mark!r}" if is_number(bad[0]) else "a number"
            if bad == cells[:1]:
                kind += f" (if it is a name, give {option('header_line')})"
            raise ValueError(
                f"{where(bad[0])}: {name!r} holds {bad[0][:60]!r}, which is not {kind}"
            )
        remarks = {
            "Commas were read as decimal marks.": mark == "," and any("," in x for x in texts),
            "Percentages were read as fractions of 1.": any(x.endswith("%") for x in texts),
        }
        self.sheet.notes += [x for x in remarks if remarks[x] and x not in self.sheet.notes]
        parsed = np.array([*(of_text.get(x, x) for x in cells), np.nan])[codes]
        if {str(x).lower() for x in cells if x not in MISSING} not in _TRUTHS:
            return parsed
        return pd.array(parsed, "boolean") if np.isnan(parsed).any() else parsed.astype(bool)
