"""JSON and JSON Lines. pandas' reader gives no line numbers, and guesses at dates."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from mcstats.reading.sheet import Options, Sheet, check_size, folded, named, read_as

_NUMBERS = (int, float, bool)


def read_json(content: str, options: Options) -> Sheet:
    try:
        whole = json.loads(content)
    except (ValueError, RecursionError) as error:
        # In JSON Lines, the first value is sound, and is only followed by more.
        if "Extra data" not in str(error) and not content.lstrip().startswith("#"):
            raise ValueError(f"it is not JSON ({error})") from None
        whole = None
    if isinstance(whole, dict):
        if "format" in whole and "kind" in whole:
            raise ValueError("it holds results, not draws: try mcstats report")
        return _of_object(whole)
    lines, records = [], []
    for number, line in enumerate([] if whole else content.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                records.append(json.loads(line))
            except (ValueError, RecursionError) as error:
                raise ValueError(f"line {number:,} is not JSON ({error})") from None
            lines.append(number)
    frame = _frame(whole or records)
    if set(map(folded, options.columns)) & set(map(folded, _of_lists(frame))):
        return _with_lists_unpacked(frame)
    return Sheet(frame, lambda row: f"line {lines[row]:,}") if lines else Sheet(frame)


def _frame(records: list[Any]) -> pd.DataFrame:
    with read_as("JSON records"):
        rows = [dict(_flattened(x)) for x in records]
    check_size(len(rows), len({name for row in rows for name in row}))
    return named(pd.DataFrame(rows))


def _flattened(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(record, list) and not prefix:
        record = {f"column_{number}": x for number, x in enumerate(record, 1)}
    if not isinstance(record, dict):
        yield prefix, record
        return
    for name, value in record.items():
        yield from _flattened(value, f"{prefix}.{name}" if prefix else name)


def _of_object(whole: dict[str, Any]) -> Sheet:
    """Any of pandas' orientations; columns by name; or records that lie within an object."""
    values, data = list(whole.values()), whole.get("data")
    if isinstance(data, list) and whole.keys() & {"columns", "name"} and len(whole) <= 3:
        frame, names = _frame(data), whole.get("columns", [whole.get("name") or ""])
        if isinstance(names, list) and len(names) == frame.shape[1]:
            return Sheet(named(frame, list(map(str, names))))
    nested = [k for k, x in whole.items() if isinstance(x, list) and x and type(x[0]) is dict]
    if len(nested) == 1:
        frame = _frame(whole[nested[0]])
        frame = frame.drop(columns=["index"] if "schema" in whole else [], errors="ignore")
        sheet = _with_lists_unpacked(frame)
        sheet.notes.insert(0, f"The data are the records under {nested[0]!r}.")
        return sheet
    has_rows = any(type(x) is list or (type(x) is dict and "0" in x) for x in values)
    if all(map(str.isdecimal, whole)) and not has_rows:  # the keys number the rows
        return Sheet(_frame(values))
    is_by_row = all(type(x) is dict and x.keys() == values[0].keys() for x in values)
    if is_by_row or all(isinstance(x, list) for x in values):
        check_size(max(map(len, values)), len(whole))
        columns = {k: pd.Series(list(x.values()) if is_by_row else x) for k, x in whole.items()}
        note = "The outer keys were taken for the columns, and the inner ones for the rows."
        return Sheet(named(pd.DataFrame(columns)), notes=[note] if is_by_row else [])
    return _with_lists_unpacked(_frame([whole]))


def _of_lists(frame: pd.DataFrame) -> list[str]:
    return [str(k) for k, x in frame.items() if isinstance(next(iter(x.dropna()), None), list)]


def _with_lists_unpacked(frame: pd.DataFrame) -> Sheet:
    """A row for each item of the records' lists of numbers, beside the records' text."""
    lists = [
        k for k in _of_lists(frame) if frame[k].explode().dropna().map(type).isin(_NUMBERS).any()
    ]
    if not lists:
        return Sheet(frame)
    sizes = {k: frame[k].str.len().fillna(0).tolist() for k in lists}
    lists = [k for k in lists if sizes[k] == max(sizes.values(), key=sum)]
    texts = [k for k in frame if isinstance(frame[k].iloc[0], str)]
    note = f"Each item of the lists in {len(frame):,} record(s) is a row. Their other numbers"
    unpacked = frame[texts + lists].explode(lists, ignore_index=True).infer_objects()
    pooled = f" The records are pooled, unless you group them by {texts[0]!r}." if texts else ""
    return Sheet(unpacked, notes=[f"{note} were left out." + (pooled if len(frame) > 1 else "")])
