"""An xlsx workbook, by way of text, so that titles and totals are found as in a CSV file."""

import csv
import io
import re
import warnings
import zipfile
from dataclasses import replace
from typing import Any

import pandas as pd

from mcstats.reading import text
from mcstats.reading.numerals import is_number
from mcstats.reading.sheet import MOST_BYTES, Options, Sheet, check_size, folded, read_as, too_large
from mcstats.runtime.keywords import keyword
from mcstats.runtime.optional import require
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded

_UNCALCULATED = "were never calculated: open the workbook in a spreadsheet, and save it"


def read_workbook(content: bytes, options: Options) -> Sheet:
    with read_as("xlsx"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
    if sum(member.file_size for member in members) > MOST_BYTES:
        raise too_large()
    if not any(member.filename.startswith("xl/") for member in members):
        raise ValueError("it is a zip archive, but no xlsx workbook: unpack it, or save it as CSV")
    require("openpyxl", extra="excel", purpose="An xlsx file")
    with read_as("xlsx"):
        sheets, emptied = _sheets(content)
    titles = [x for x in sheets if options.sheet is None or folded(x) == folded(options.sheet)]
    if not titles:
        raise ValueError(f"there is no sheet {options.sheet!r}; there are {listing(sheets)}")
    found = [k for k in titles if any(is_number(str(x)) for row in sheets[k] for x in row)]
    wanted = set(map(folded, options.columns))
    holding = [
        k for k in found if any(wanted & {folded(str(x)) for x in y} for y in sheets[k][:100])
    ]
    if len(found := holding or found) > 1:
        choose = f"choose one with {keyword('sheet')}"
        raise ValueError(f"the sheets {listing(found)} all hold numbers: {choose}")
    if not found:
        raise ValueError(
            "it holds no numbers" + (f", and its formulas {_UNCALCULATED}" if emptied else "")
        )
    sheet = _as_sheet(sheets[title := found[0]], options)
    if len(sheets) > 1:
        sheet.notes.append(f"The data are from the sheet {title!r}.")
    if cells := emptied.get(title):
        warning = f"The formulas in {listing(cells, 3)} {_UNCALCULATED}."
        sheet.warnings.append(Coded("missing_values", warning))
    return sheet


def _sheets(content: bytes) -> tuple[dict[str, list[list[Any]]], dict[str, list[str]]]:
    """Each sheet's rows, and the places of any formulas that had no real value."""
    import openpyxl

    def load(values: bool) -> dict[str, Any]:
        # pandas would pad a sheet out to its furthest stray cell before its size could be checked.
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values)
        for worksheet in book.worksheets:
            worksheet.reset_dimensions()  # writers often state them wrongly
        return {worksheet.title: worksheet for worksheet in book.worksheets}

    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheets = {k: list(map(list, x.values)) for k, x in load(values=True).items()}
        parts = (archive.read(x) for x in archive.namelist() if x.startswith("xl/worksheets/"))
        # Programs write a formula with 0 or nothing for its value, and ask for it to be worked out.
        is_due = re.search(rb'fullCalcOnLoad="(1|true)', archive.read("xl/workbook.xml"))
        emptied = {}
        as_written = load(values=False) if is_due and any(b"<f" in x for x in parts) else {}
        for title, written in as_written.items():
            rows, cells = sheets[title], [x for row in written for x in row if x.data_type == "f"]
            if cells and not any(rows[x.row - 1][x.column - 1] for x in cells):
                emptied[title] = [x.coordinate for x in cells]
                for x in cells:
                    rows[x.row - 1][x.column - 1] = None
    return sheets, emptied


def _as_sheet(rows: list[list[Any]], options: Options) -> Sheet:
    for row in rows:
        while row and (row[-1] is None or not str(row[-1]).strip()):
            row.pop()
    check_size(len(rows), width := max(map(len, rows)))
    rows, out = [row + [None] * (width - len(row)) for row in rows], io.StringIO()
    cells = (["" if x is None else " ".join(str(x).split()) for x in row] for row in rows)
    cells = (row if any(row) else [] for row in cells)
    csv.writer(out, delimiter="\t", lineterminator="\n").writerows(cells)
    sheet = text.read(out.getvalue().encode(), replace(options, sep="\t"), line="row")
    if sheet.frame.shape[1] == width:  # a number must not be read again, with some decimal mark
        stored = pd.DataFrame(rows, range(1, len(rows) + 1), sheet.frame.columns, object)
        stored = stored.loc[sheet.frame.index]
        sheet.frame = sheet.frame.astype(object).mask(stored.map(type) == float, stored)  # noqa: E721
    return sheet
