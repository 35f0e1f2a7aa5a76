"""Delimited text, through pandas, once its comments are out and its layout is known."""

import csv
import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import pandas as pd

from mcstats.cli.reading import layout
from mcstats.cli.reading.content import Text
from mcstats.cli.reading.layout import NONE, SPACES, Layout
from mcstats.cli.reading.lines import first_lines, without_comments
from mcstats.cli.reading.numerals import MISSING, is_number, marks_shown
from mcstats.cli.reading.sheet import Options, Sheet, check_size, distinct_names, find_column


def read(text: Text, options: Options, line: str = "line") -> Sheet:
    with text.stream() as stream:
        found = layout.detect(first_lines(stream), options)
    body = _Body(text, found, line)
    names = distinct_names(found.names)
    check_size(0, len(names))
    notes = []
    if found.skipped:
        first = found.skipped[0]
        notes.append(
            f"Skipped {len(found.skipped)} {line}(s) above the data, from {line} {first.number}: "
            f"{first.text.strip().strip(found.sep)[:60]!r}."
        )
    if body.comments:
        notes.append(f"Skipped {body.comments:,} comment {line}(s) in or after the data.")

    by = options.by and find_column(names, options.by)
    # A group may well be called "None" or "NA".
    missing = {name: [""] if name == by else MISSING for name in names}
    settings = {"dtype": {by: str} if by else None} | _number_settings(found, body.text, options)
    if "decimal" in settings:
        notes.append("Commas were read as decimal marks.")
    try:
        frame = _without_furniture(
            body.parse(names, na_values=missing, **settings), body, found, notes
        )
    except csv.Error as error:
        raise ValueError(f"it cannot be read as a table ({error})") from None
    if len(frame) == 1 and len(names) > 2 and not any(found.names):
        notes.append("The one row of numbers was read as a column.")
        frame = pd.DataFrame({"value": frame.iloc[0].to_numpy()})
        return Sheet(frame, lambda index: f"cell {index + 1:,}", notes)
    return Sheet(frame, body.place, notes, doubts_points=found.sep == ";")


class _Body:
    """The lines from the first row of data on. A row's index counts blank ones too."""

    def __init__(self, text: Text, found: Layout, line: str) -> None:
        self.sep, self.start, self.line = found.sep, found.start, line
        with text.stream() as stream:
            above = list(itertools.islice(stream, found.start - 1))
        self.text, self.offset, self.comments = text, sum(map(len, above)), 0
        # The text may be gigabytes, so it is copied only if it has comments to lose, or a stray
        # quotation mark that would make pandas skip too much.
        if text.content.find(b"#", self.offset) >= 0 or any(x.count(b'"') % 2 for x in above):
            content, self.comments = without_comments(text.content[self.offset :])
            self.text, self.offset = Text(content), 0

    def parse(self, names: list[str], **settings: Any) -> pd.DataFrame:
        try:
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                frame: pd.DataFrame = pd.read_csv(
                    self.text.path or self.text.stream(self.offset),
                    skiprows=self.start - 1 if self.text.path else None,
                    compression=None,
                    sep=r"\s+" if self.sep == SPACES else self.sep,
                    header=None,
                    names=names,
                    index_col=False,
                    skip_blank_lines=False,
                    skipinitialspace=self.sep != "\t",
                    keep_default_na=False,
                    **settings,
                )
                return frame
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            problem = str(error).strip()
        widths = (len(cells) for cells in self.rows())
        if "EOF inside string" in problem:
            raise ValueError("a quotation mark is opened and never closed")
        for index, cells in enumerate(self.rows()):
            if any(cells[len(names) :]):
                raise ValueError(
                    f"{self.place(index)} has {len(cells)} cells, and the table {len(names)}: "
                    "if the separator or header was misjudged, give --sep or --header-line"
                )
        if "usecols" in settings or max(widths) <= len(names):
            raise ValueError(f"it cannot be read as a table ({problem})")
        return self.parse(names, usecols=range(len(names)), **settings)  # the extra cells are empty

    def rows(self) -> Any:
        return csv.reader(self._lines(), delimiter=self.sep, skipinitialspace=True)

    def _lines(self) -> Iterator[str]:
        with self.text.stream(self.offset) as stream:
            for raw in stream:
                line = raw.decode() if raw.strip() else ""
                yield " ".join(line.split()) if self.sep == SPACES else line

    def place(self, index: int) -> str:
        rows = self.rows()
        for _ in itertools.islice(rows, index):  # a quoted cell may span lines
            pass
        return f"{self.line} {self.start + rows.line_num:,}"


def _number_settings(found: Layout, text: Text, options: Options) -> dict[str, Any]:
    """Let pandas read the numbers where the sample leaves no doubt, or else keep them as text."""
    cells = [row.cells[index] for row in found.sample for index in row.numbers]
    marks = [options.decimal] if options.decimal else marks_shown(cells)
    if marks == [","] and found.sep not in (",", NONE) and not any("." in cell for cell in cells):
        return {"decimal": ","} if text.content.find(b".") < 0 else {"dtype": str}
    has_commas = any("," in cell for cell in cells)
    in_doubt = "," in marks or (not marks and (has_commas or found.sep == ";"))
    return {"dtype": str} if in_doubt else {}


def _without_furniture(
    frame: pd.DataFrame, body: _Body, found: Layout, notes: list[str]
) -> pd.DataFrame:
    """Less its blank rows, repeated headers and footnotes."""
    ending = body.text.content[-4096:]
    frame = frame.iloc[: len(frame) - max(ending[len(ending.rstrip()) :].count(b"\n") - 1, 0)]
    if frame.empty or not _may_hold_furniture(frame, found):
        return frame  # going through the lines again is several times as slow as parsing them
    header = [name for name in found.names if name]
    blank, repeated, notes_at_foot, short = [], [], [], None
    for index, raw in enumerate(body.rows()):
        cells = [cell for cell in map(str.strip, raw) if cell]
        if not cells:
            if raw != [""]:  # which is how a lone column's missing cell is written
                blank.append(index)
        elif cells == header:
            repeated.append(index)
        elif (
            len(frame.columns) > 1
            and raw[0].strip()
            and not any(map(is_number, cells))
            and _is_note(cells, found)
        ):
            notes_at_foot.append(index)
        else:
            notes_at_foot = []
            if found.sep == SPACES and len(raw) < len(frame.columns):
                short = index if short is None else short
    if short is not None and short < len(frame) - 1:
        raise ValueError(
            f"{body.place(short)} has too few cells, and with spaces between them there is no "
            "telling which is missing: write NA for it"
        )
    if repeated:
        notes.append(f"Skipped the header where it came again, first at {body.place(repeated[0])}.")
    if notes_at_foot:
        notes.append(f"Skipped the text below the data, from {body.place(notes_at_foot[0])}.")
    if len(frame.columns) == 1 and (gaps := sum(i < len(frame) for i in blank) - body.comments) > 0:
        notes.append(f"Skipped {gaps:,} blank {body.line}(s), which may be missing values.")
    return frame.drop(index=[*blank, *repeated, *notes_at_foot], errors="ignore")


def _is_note(cells: list[str], found: Layout) -> bool:
    return (len(cells) == 1 or found.sep == SPACES) and cells[0] not in MISSING


def _may_hold_furniture(frame: pd.DataFrame, found: Layout) -> bool:
    numeric = set().union(*(row.numbers for row in found.sample)) & set(range(frame.shape[1]))
    if any(frame.dtypes.iloc[index].kind == "O" for index in numeric):
        return True
    gaps = frame.iloc[:, -1].isna()
    if not gaps.any():
        return False
    return bool(found.sep == SPACES or gaps.iloc[-1] or frame[gaps].isna().all(axis=1).any())
