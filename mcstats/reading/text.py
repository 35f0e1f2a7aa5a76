"""Delimited text, through pandas, once its comments are out and its layout is known."""

import csv
import io
import re
import warnings
from itertools import islice
from typing import Any

import pandas as pd

from mcstats.reading.body import records, table_rows
from mcstats.reading.layout import Layout, detect
from mcstats.reading.lines import first_lines, without_comments
from mcstats.reading.numerals import MISSING, marks_shown
from mcstats.reading.sheet import NONE, SPACES, Options, Sheet, distinct_names, find_labels

# Before 3.1, pandas counts leading zeros among the 17 digits that it reads, unless told to be slow.
_LOSES_DIGITS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_PLAIN: dict[str, Any] = {"header": None, "index_col": False, "compression": None}
_PLAIN |= {"skip_blank_lines": False, "keep_default_na": False}


def read(content: bytes, options: Options, path: str | None = None, line: str = "line") -> Sheet:
    """If `content` is just that of a file, pandas reads it twice as fast from its `path`."""
    layout = detect(first_lines(io.BytesIO(content), options.header_line or 0), options)
    sheet = Sheet(pd.DataFrame(), lambda x: f"{line} {x:,}", doubts_points=layout.sep == ";")
    layout.explain(sheet, options)
    names = distinct_names(layout.names)
    labels = dict.fromkeys(find_labels(names, options), str)
    # A group may well be called "None" or "NA".
    missing = {name: [""] if name in labels else MISSING for name in names}
    settings: dict[str, Any] = {"names": names, "na_values": missing, "dtype": labels}
    settings |= _number_settings(layout, content, options) if line == "line" else {"dtype": str}
    if "decimal" in settings:
        sheet.notes.append("Commas were read as decimal marks.")

    above = b"".join(islice(io.BytesIO(content), layout.start - 1))
    # The text may be gigabytes, so it is copied only if it has comments to lose, or a stray
    # quotation mark that would make pandas skip too much.
    is_plain = path and content.find(b"#", len(above)) < 0 and above.count(b'"') % 2 == 0
    body, comments = (b"", 0) if is_plain else without_comments(content[len(above) :])
    if comments:
        sheet.notes.append(f"Skipped {comments:,} comment(s) in or after the data.")
    source, skip = (path, layout.start - 1) if is_plain else (io.BytesIO(body), 0)
    frame = _parsed(source, layout.sep, settings | {"skiprows": skip})
    ending = (body or content)[-4096:]
    blanks = max(ending[len(ending.rstrip()) :].count(b"\n") - 1, 0)
    if _is_whole(frame := frame.iloc[: len(frame) - blanks], layout, labels):
        sheet.place = lambda index: "line {:,}".format(
            *next(islice(records(body or content[len(above) :], layout), index, None))
        )
    else:  # going through the lines one by one is several times as slow as parsing them
        numbers, writer = [], csv.writer(table := io.StringIO(), delimiter="\t")
        for number, cells in table_rows(body or content[len(above) :], layout, options, sheet):
            numbers.append(number)
            writer.writerow(cells)
        frame = _parsed(io.StringIO(table.getvalue()), "\t", settings | {"low_memory": False})
        frame.index = pd.Index(numbers)
        if len(names) == 1 and numbers and numbers[-1] - numbers[0] >= len(numbers) + comments:
            sheet.notes.append(f"Skipped blank {line}s, which may be missing values.")
    if len(frame) == 1 and len(names) > 2 and not layout.header:
        sheet.notes.append("The one row of numbers was read as a column.")
        frame = pd.DataFrame({"value": frame.iloc[0].to_numpy()})
        sheet.place = lambda index: f"cell {index + 1:,}"
    sheet.frame = frame
    return sheet


def _number_settings(layout: Layout, content: bytes, options: Options) -> dict[str, Any]:
    """Let pandas read the numbers where the sample leaves no doubt, or else keep them as text."""
    cells = [row.cells[index] for row in layout.table.run for index in row.numbers]
    marks = [options.decimal] if options.decimal else marks_shown(cells)
    is_tiny = _LOSES_DIGITS and any(re.search(x + rb"0000\d{13}", content) for x in (rb"\.", b","))
    exact = {"float_precision": "round_trip"} if is_tiny else {}
    if marks == [","] and layout.sep not in (",", NONE) and b"." not in content:
        return {"decimal": ",", **exact}
    in_doubt = "," in marks or (not marks and ("," in "".join(cells) or layout.sep == ";"))
    return {"dtype": str} if in_doubt else exact


def _parsed(source: Any, sep: str, settings: dict[str, Any]) -> pd.DataFrame:
    """Empty if a line is too long, or if pandas gave the parts of a column different types."""
    spacing: Any = {"sep": r"\s+" if sep == SPACES else sep, "skipinitialspace": sep != "\t"}
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            warnings.simplefilter("error", pd.errors.DtypeWarning)
            return pd.DataFrame(pd.read_csv(source, **_PLAIN | spacing | settings))
    except (pd.errors.ParserError, pd.errors.ParserWarning, pd.errors.DtypeWarning):
        return pd.DataFrame()


def _is_whole(frame: pd.DataFrame, layout: Layout, labels: dict[str, Any]) -> bool:
    """Whether every line that was parsed is a row of the table."""
    numeric = set() if frame.empty else set(frame.columns[list(layout.table.numeric)])
    if not numeric or any(frame[x].dtype.kind == "O" for x in numeric - set(labels)):
        return False
    if not (gaps := frame.iloc[:, max(layout.table.filled)].isna()).any():
        return True
    return not (layout.sep == SPACES or gaps.iloc[-1] or frame[gaps].isna().all(axis=1).any())
