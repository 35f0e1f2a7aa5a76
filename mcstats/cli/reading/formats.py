"""Telling a file's format by its content, and reading those that are not delimited text."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcstats.cli.reading import text
from mcstats.cli.reading.content import Text, as_utf8
from mcstats.cli.reading.numerals import is_number
from mcstats.cli.reading.sheet import (
    MOST_BYTES,
    Options,
    Sheet,
    check_size,
    distinct_names,
    folded,
    too_large,
)
from mcstats.runtime.optional import require
from mcstats.runtime.text import listing


def read_sheet(content: bytes, options: Options) -> Sheet:
    if content.startswith(b"PK\x03\x04"):
        return _workbook(content, options)
    if content.startswith(b"PAR1"):
        return _parquet(content)
    if content.startswith(b"\x93NUMPY"):
        return _npy(content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old or password-protected workbook: save it as xlsx or CSV")
    content = as_utf8(content, options.encoding)
    if not re.search(rb"\S", content):
        raise ValueError("it is empty")
    if re.match(rb'(\s*#.*\n)*\s*(\{\s*"|\[\s*[-\d{\[][^\]]*[,\]])', content):
        return _json(content.decode())
    return text.read(Text(content), options)


@contextmanager
def _read_as(kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each library has its own errors for a damaged file
        raise ValueError(f"it cannot be read as {kind} ({error})") from None


def _named(frame: pd.DataFrame, names: list[str] | None = None) -> pd.DataFrame:
    names = [str(name) for name in frame.columns] if names is None else names
    return frame.set_axis(distinct_names(names), axis=1).reset_index(drop=True)


def _parquet(content: bytes) -> Sheet:
    require("pyarrow", extra="parquet", purpose="Parquet")
    import pyarrow.parquet as pq

    with _read_as("Parquet"):
        file = pq.ParquetFile(io.BytesIO(content))
    about = file.metadata
    check_size(about.num_rows, about.num_columns)
    if sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)) > MOST_BYTES:
        raise too_large()
    with _read_as("Parquet"):
        frame = file.read().to_pandas(ignore_metadata=True, strings_to_categorical=True)
    return Sheet(_named(frame.loc[:, ~frame.columns.str.startswith("__index_level_")]))


def _npy(content: bytes) -> Sheet:
    with _read_as("an array of numbers"):
        array = np.load(io.BytesIO(content), allow_pickle=False)
    if array.ndim == 2 and len(array) == 1:
        array = array[0]
    if array.ndim not in ((1,) if array.dtype.names else (1, 2)):
        raise ValueError(f"its array has the shape {array.shape}: save one or two dimensions")
    check_size(
        len(array), len(array.dtype.names or ()) or (array.shape[1] if array.ndim > 1 else 1)
    )
    with _read_as("a table"):
        frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("=")))
    return Sheet(_named(frame, None if array.dtype.names else [""] * frame.shape[1]))


def _json(content: str) -> Sheet:
    """JSON Lines, or one list. pandas' reader gives no line numbers, and guesses at dates."""
    lines, records = [], []
    try:
        whole = json.loads(content)
    except (ValueError, RecursionError):
        whole = None
    for number, line in enumerate([] if whole else content.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                records.append(json.loads(line))
            except (ValueError, RecursionError) as error:
                raise ValueError(f"line {number:,} is not JSON ({error})") from None
            lines.append(number)
    if isinstance(whole, dict) and "format" in whole and "kind" in whole:
        raise ValueError("it holds results, not draws: try mcstats report")
    if isinstance(whole, dict) and all(isinstance(x, list) for x in whole.values()):
        check_size(max(map(len, whole.values())), len(whole))
        return Sheet(_named(pd.DataFrame({k: pd.Series(x) for k, x in whole.items()})))
    with _read_as("JSON records"):
        rows = [dict(_flattened(x)) for x in records or (whole if type(whole) is list else [whole])]
    check_size(len(rows), len({name for row in rows for name in row}))
    sheet = Sheet(_named(pd.DataFrame(rows)))
    return replace(sheet, place=lambda row: f"line {lines[row]:,}") if lines else sheet


def _flattened(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(record, list) and not prefix:
        record = {f"column_{number}": x for number, x in enumerate(record, 1)}
    if not isinstance(record, dict):
        yield prefix, record
        return
    for name, value in record.items():
        yield from _flattened(value, f"{prefix}.{name}" if prefix else name)


def _workbook(content: bytes, options: Options) -> Sheet:
    """As text, so that titles, comments and totals are found as they are in a CSV file."""
    with _read_as("xlsx"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
    if sum(member.file_size for member in members) > MOST_BYTES:
        raise too_large()
    if not any(member.filename.startswith("xl/") for member in members):
        raise ValueError("it is a zip archive, but no xlsx workbook: unpack it, or save it as CSV")
    require("openpyxl", extra="excel", purpose="An xlsx file")
    import openpyxl

    # pandas would pad a sheet out to its furthest stray cell before its size could be checked.
    with _read_as("xlsx"), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        titles = [x.title for x in book.worksheets]
        wanted = [x for x in titles if options.sheet is None or folded(x) == folded(options.sheet)]
        sheets = {title: _cells(book[title]) for title in wanted}
    if not wanted:
        raise ValueError(f"there is no sheet {options.sheet!r}; there are {listing(titles)}")
    found = [k for k, rows in sheets.items() if any(is_number(x) for row in rows for x in row)]
    if len(found) > 1 and options.column:
        name = folded(options.column)
        found = [k for k in found if any(name in map(folded, x) for x in sheets[k][:100])] or found
    if len(found) > 1:
        raise ValueError(f"the sheets {listing(found)} all hold numbers: choose one with --sheet")
    if not found:
        raise ValueError(
            "it holds no numbers (formulas count only once a spreadsheet has saved them)"
        )
    rows = sheets[found[0]]
    width = max(map(len, rows))
    check_size(len(rows), width)
    out = io.StringIO()
    writer = csv.writer(out, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) if row else row for row in rows)
    sheet = text.read(Text(out.getvalue().encode()), replace(options, sep="\t"), line="row")
    sheet.notes += [f"The data are from the sheet {found[0]!r}."] if len(titles) > 1 else []
    return sheet


def _cells(worksheet: Any) -> list[list[str]]:
    worksheet.reset_dimensions()  # writers often state them wrongly
    rows = []
    for values in worksheet.iter_rows(values_only=True):
        row = ["" if value is None else " ".join(str(value).split()) for value in values]
        while row and not row[-1]:
            row.pop()
        rows.append(row)
    return rows
