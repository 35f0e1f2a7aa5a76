"""From a text's first lines: what separates its cells, where its header is, and its data."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from mcstats.cli.reading.lines import Line
from mcstats.cli.reading.numerals import MISSING, is_number, is_text
from mcstats.cli.reading.sheet import Options, check_size, folded

SPACES = " "
#: The separator of a single column: a character that no text holds.
NONE = "\x1f"

# In order of preference, where they explain the lines equally well.
_SEPARATORS = ("\t", ";", "|", ",", NONE, SPACES)
_MOST_TITLE_ROWS = 40


@dataclass(frozen=True)
class Row:
    line: Line
    cells: list[str]

    @cached_property
    def numbers(self) -> set[int]:
        return {index for index, cell in enumerate(self.cells) if is_number(cell)}

    @cached_property
    def texts(self) -> set[int]:
        filled = {index for index, cell in enumerate(self.cells) if cell not in MISSING}
        return filled - self.numbers


@dataclass(frozen=True)
class Layout:
    """The data start on the line numbered `start`. `names` are blank if there is no header."""

    sep: str
    start: int
    names: list[str]
    #: The first rows of data, and the share of their cells that are numbers.
    sample: list[Row]
    numeric: float
    skipped: list[Line] = field(default_factory=list)


def detect(lines: list[Line], options: Options) -> Layout:
    if lines and lines[0].text.lstrip('"').startswith("BehaviorSpace results"):
        lines = [line for line in lines if line.number > 6]  # NetLogo's titles hold a small table
    stated = re.fullmatch(r'"?sep=(.)"?', lines[0].text.strip("\n ")) if lines else None
    if stated:  # as Excel understands
        lines = lines[1:]
    sep = options.sep or (stated and stated[1])
    held = [x for x in _SEPARATORS if x == NONE or any(x in line.text for line in lines)]
    layouts = [found for x in ([sep] if sep else held) if (found := _layout(lines, x, options))]
    if not layouts:
        raise ValueError("no numbers were found in it: if there are some, try --sep")
    best = max(layouts, key=lambda x: (any(x.names), round(x.numeric, 2)))
    rival = next((x for x in layouts if x.sep == NONE and x.numeric == 1), None)
    if rival and not any(best.names) and best.sep == "," and options.decimal != ".":
        if options.decimal == ",":
            return rival
        first = rival.sample[0].line
        if any(len(row.cells) > 1 for row in best.sample):
            raise ValueError(
                f"line {first.number} could be one number, {first.text.strip()!r}, or several: "
                "give --sep ',' for several columns, or --sep none for one"
            )
    return best


def split(text: str, sep: str) -> list[str]:
    text = re.sub(r"[ \t]+", " ", text.strip()) if sep == SPACES else text
    check_size(1, text.count(sep))
    try:
        cells = next(csv.reader([text], delimiter=sep, skipinitialspace=True), [])
    except csv.Error:  # a cell too long to be anything but text
        cells = ["…"]
    return [cell.strip() for cell in cells]


def _layout(lines: list[Line], sep: str, options: Options) -> Layout | None:
    every = [Row(line, split(line.text, sep)) for line in lines]
    rows = [row for row in every if not row.line.is_comment and any(row.cells)]
    with_numbers = [x for x in rows if x.numbers and x.line.number > (options.header_line or 0)]
    if not with_numbers:
        return None
    # The later rows are the likelier to be data, and so show what a row of data is like.
    typical = with_numbers[len(with_numbers) // 3 :]
    width = Counter(len(row.cells) for row in typical).most_common(1)[0][0]
    typical = [row for row in typical if len(row.cells) == width]
    numeric = _usually(typical, [row.numbers for row in typical])
    filled = _usually(typical, [row.numbers | row.texts for row in typical])

    if options.header_line is None:
        header, first = _find_header(every, rows, _Shape(width, numeric, filled), options)
    else:
        header = next((x for x in every if x.line.number == options.header_line), None)
        first = next(x for x in rows if x.line.number > options.header_line)
        if header is None and options.header_line:
            raise ValueError(f"line {options.header_line} is blank, or too far down for a header")
    sample = [row for row in rows if row.line.number >= first.line.number]
    names = list(header.cells) if header else []
    if header and len(names) == width - 1 and width - 1 in filled:
        names.insert(0, "")  # R gives its row names no heading
    names += [""] * (width - len(names))
    numbers, texts = sum(len(x.numbers) for x in sample), sum(len(x.texts) for x in sample)
    share = numbers / max(numbers + texts, 1)
    share *= sum(len(row.cells) == width for row in sample) / len(sample)
    skipped = [x.line for x in rows if x.line.number < first.line.number and x is not header]
    return Layout(sep, first.line.number, names, sample, share, skipped)


def _usually(rows: list[Row], columns: list[set[int]]) -> set[int]:
    counts = Counter(index for found in columns for index in found)
    return {index for index, count in counts.items() if 2 * count >= len(rows)} or set(counts)


@dataclass(frozen=True)
class _Shape:
    """A row of data: its width, and the columns that usually hold numbers, or anything."""

    width: int
    numeric: set[int]
    filled: set[int]

    def may_head(self, row: Row) -> bool:
        """Whether `row` could be the header. Its first cell, over an index, may be blank."""
        cells = row.cells
        if len(cells) == self.width - 1 > 0 and self.width - 1 in self.filled:
            if not row.line.text.lstrip().startswith('"'):
                return False
            cells = ["", *cells]
        named = [index for index, cell in enumerate(cells) if cell]
        if named and len(cells) == self.width > 1 and len(self.filled) > 1:
            counting = [cells[i] for i in named] == [str(k) for k in range(len(named))]
            if counting and (len(named) > 2 or not cells[0]):  # as pandas names columns by default
                return True
        covers = self.filled - {min(self.filled)} <= set(named) and len(cells) <= self.width + 1
        in_text = [i for i in self.numeric if i < len(cells) and is_text(cells[i])]
        return covers and bool(in_text) and (len(self.filled) > 1 or len(named) <= self.width)

    def is_data(self, row: Row) -> bool:
        if len(row.cells) > self.width and not self.numeric <= row.numbers:
            return False
        return bool(row.numbers & self.numeric) or (len(row.cells) == self.width and not row.texts)


def _find_header(
    every: list[Row], rows: list[Row], shape: _Shape, options: Options
) -> tuple[Row | None, Row]:
    """The header, if there is one, and the first row of data."""

    def after(header: Row) -> list[Row]:
        return [row for row in rows if row.line.number > header.line.number]

    wanted = {folded(name) for name in (options.column, options.by) if name and is_text(name)}
    heads = [row for row in every if shape.may_head(row) and after(row)]
    plain = [row for row in heads if not row.line.is_comment]
    first = next((x for x in rows if shape.is_data(x) and x not in plain[:1]), rows[-1])
    above = [row for row in plain if row.line.number < first.line.number]
    # Titles such as "Seed,42" look like data, but have no header above them.
    below = [
        x for x in plain if not x.numbers and len(shape.filled) > 1 and x in rows[:_MOST_TITLE_ROWS]
    ]
    filled_lines = {row.line.number for row in rows}
    set_apart = [
        row
        for row in below
        if row.line.number > first.line.number and row.line.number - 1 not in filled_lines
    ]
    comments = [
        row
        for row in heads
        if row.line.is_comment
        and row.line.number < first.line.number
        and len(row.cells) == shape.width
        and len(row.line.text.split()) <= 3 * shape.width
        and not row.numbers
    ]
    if named := [row for row in heads if wanted and wanted <= set(map(folded, row.cells))]:
        header = min(named, key=lambda row: row.line.is_comment)
    elif set_apart and all(map(_is_sentence, above)):
        header = set_apart[0]
    elif above and not (above[0].numbers and below):
        header = _among_titles(above)
    elif below:
        header = below[0]
    elif comments:
        header = comments[-1]
    else:
        return None, first
    following = after(header)
    units = following[0]
    is_bracketed = all(re.fullmatch(r"[(\[].*[)\]]", units.cells[i]) for i in units.texts)
    is_units = bool(units.texts) and not units.numbers and (len(shape.numeric) > 1 or is_bracketed)
    return header, following[is_units and len(following) > 1]


def _is_sentence(row: Row) -> bool:
    return len(row.line.text.split()) > len(row.cells)


def _among_titles(candidates: list[Row]) -> Row:
    """The last, unless it comes straight after one that is no title: it is then units, or data."""
    header = candidates[-1]
    for row in reversed(candidates[:-1]):
        is_title = _is_sentence(row) or not all(row.cells)
        if len(row.cells) == 1:  # any word may be a title, so go by whether the next is a name
            is_title = not re.match(r"[#(\[]|(\S+ )?[^\w\s]*\d", header.cells[0])
        if is_title or row.line.number + 1 < header.line.number:
            break
        header = row
    return header
