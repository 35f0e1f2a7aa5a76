"""The lines from a table's first row on: runs of rows, and whatever lies between and below them."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, dropwhile, groupby, takewhile

from mcstats.reading.layout import Layout, Row, several_tables, table_starts
from mcstats.reading.sheet import SPACES, Options, Sheet
from mcstats.runtime.keywords import option
from mcstats.runtime.warning_codes import Coded

#: A line's number and its cells.
Record = tuple[int, list[str]]


def records(body: bytes, layout: Layout) -> Iterator[Record]:
    """A quoted cell may span several lines."""
    lines = (raw.decode() if raw.strip() else "" for raw in chain(io.BytesIO(body), [b""]))
    lines = (" ".join(x.split()) for x in lines) if layout.sep == SPACES else lines
    reader, number = csv.reader(lines, delimiter=layout.sep, skipinitialspace=True), layout.start
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = layout.start + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {number:,} cannot be read as cells ({error})") from None
    if cells:  # it has swallowed the empty line that was added
        raise ValueError("a quotation mark is opened and never closed")


def table_rows(body: bytes, layout: Layout, options: Options, sheet: Sheet) -> Iterator[Record]:
    """Those of the lines that are the table's, each at its width. `sheet` is told of the rest."""
    table, width, header = layout.table, len(layout.names), list(filter(None, layout.names))
    ends = min(table.numeric), max(table.numeric)

    def fits(record: Record) -> bool:
        cells = record[1]
        is_plain = len(cells) == table.width and all(cells[i][-1:].isdigit() for i in ends)
        return cells != layout.names and (is_plain or table.fits(Row(*record)))

    def checked(rows: list[Row]) -> Iterator[Record]:
        for row in (x for x in rows if any(x.cells) or x.cells == [""]):  # a lone missing cell
            count = f"{sheet.place(row.number)} has {len(row.cells)} cells, and the table {width}"
            if any(row.cells[width:]):
                raise ValueError(f"{count}: check {option('sep')} and {option('header_line')}")
            if layout.sep == SPACES and len(row.cells) < table.width:
                raise ValueError(f"{count}: between spaces, write NA for one that is missing")
            yield row.number, (row.cells + [""] * width)[:width]

    def starts_a_table(rows: list[Row]) -> bool:
        """Whether, after a break, there are other names over numbers. That needs a choice."""
        is_found = bool(table_starts(dropwhile(lambda x: len(x.cells) == table.width, rows)))
        if is_found and options.header_line is None:
            later = table_starts(Row(*x) for x in records(body, layout))
            raise several_tables([(layout.header or layout.rows[0]).number, *later])
        return is_found

    gap: list[Row] = []
    for is_run, run in groupby(records(body, layout), fits):
        if not is_run:
            gap = [Row(*x) for x in run if layout.sep != SPACES or x[1][:1] != ["WARNING:"]]
            continue
        if [x for x in gap if header and list(filter(None, x.cells)) == header]:
            own = list(takewhile(lambda x: x.numbers and len(x.cells) == table.width, gap))
            is_titled = any(
                list(filter(None, x.cells)) not in ([], header) for x in gap[len(own) :]
            )
            if is_titled and options.header_line:
                break
            yield from checked(own)
            note = "Skipped the header where it came again."
            sheet.notes += [] if note in sheet.notes else [note]
            sheet.breaks += [gap[-1].number] if is_titled else []
        elif starts_a_table([*gap, Row(0, ["0"] * table.width)]):
            break
        else:
            yield from checked(gap)
        gap = []
        yield from run
    is_ended = is_run or starts_a_table(gap)
    yield from checked(_without_foot(gap, layout, sheet, body.endswith(b"\n"), is_ended))


def _without_foot(
    rows: list[Row], layout: Layout, sheet: Sheet, is_closed: bool, is_ended: bool
) -> list[Row]:
    """The last lines, less any text below the table, and a row that was cut short."""
    rows, is_spaced = [x for x in rows if x.cells], layout.sep == SPACES
    worded = [*takewhile(lambda x: x.texts or is_ended or not any(x.cells), reversed(rows))]
    for row in reversed(worded if layout.table.width > 1 else []):
        is_remark = not row.numbers and (row.texts == {0} or len(row.cells) != layout.table.width)
        if is_ended or row.cells == layout.names or (0 in row.texts and (is_spaced or is_remark)):
            sheet.notes.append(f"Skipped all from {sheet.place(row.number)} on: {row}.")
            return rows[: rows.index(row)]
    short = [x for x in (*layout.rows[:-1], *rows[-1:]) if len(x.cells) <= max(layout.table.filled)]
    if short and short == rows[-1:] and (is_spaced or not is_closed):
        text = f"Left out {sheet.place(rows[-1].number)}, which is cut short: {rows[-1]}."
        sheet.warnings.append(Coded("cut_row", text))
        return rows[:-1]
    return rows
