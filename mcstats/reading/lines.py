"""A text's lines and its comments, before it is known what separates its cells."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

_SAMPLE_LINES = 1000
# Very long lines cut the sample short, but not below the fewest.
_SAMPLE_BYTES = 100_000
_FEWEST_LINES = 12
_MOST_COMMENTS_KEPT = 50
_MOST_LINES_IN_A_CELL = 20

# A spreadsheet's errors start with # too, and are cells.
_HASH = re.compile(rb"#(?!N/A|NA\b|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!|##+[,;\t])[^\n]*")
_MARK = re.compile(r'^(\s*"?)#+(! *FIELDS| *(?i:fields|columns):)? *')


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    is_comment: bool


def first_lines(stream: Iterable[bytes], start: int) -> list[Line]:
    """Lines from `start` that are not blank, and the last comments among them, less their marks."""
    lines: list[Line] = []
    comments: deque[Line] = deque(maxlen=_MOST_COMMENTS_KEPT)
    numbered, size = islice(enumerate(stream, 1), max(start - 1, 0), None), 0
    for number, raw in numbered:
        if without_comments(raw)[1]:
            if not re.match(rb"#! *(?! |FIELDS)", raw):  # of PLUMED's keywords, only this has names
                comments.append(Line(number, _MARK.sub(r"\1", _text(raw)), True))
            continue
        for _ in range(_MOST_LINES_IN_A_CELL):
            if _ends_in_quotes(raw):
                raw += next(numbered, (0, b""))[1]
        if raw.strip():
            lines.append(Line(number, _text(without_comments(raw)[0]), False))
            size += len(raw)
        if len(lines) == _SAMPLE_LINES or (size > _SAMPLE_BYTES and len(lines) >= _FEWEST_LINES):
            break
    return sorted((*lines, *comments), key=lambda line: line.number)


def without_comments(content: bytes) -> tuple[bytes, int]:
    """With its lines still in their places; and how many were wholly comments."""
    pieces, done, count = [], 0, 0
    for match in _HASH.finditer(content):
        start = content.rfind(b"\n", 0, match.start()) + 1
        before = content[start : match.start()]
        if _fills_the_line(before, match[0]):
            count += 1
        elif _follows_data(before, match[0]):
            start += len(before.rstrip())
        else:
            continue
        pieces.append(content[done:start])
        done = match.end()
    return b"".join([*pieces, content[done:]]), count


def _fills_the_line(before: bytes, rest: bytes) -> bool:
    # A spreadsheet saves a comment that holds commas as one quoted cell.
    is_sole_cell = (
        before.strip() == b'"' and re.fullmatch(rb'.*"[,;\s]*', rest) and b'","' not in rest
    )
    return not before.strip() or bool(is_sole_cell)


def _follows_data(before: bytes, rest: bytes) -> bool:
    """Only where it cannot be part of a label, such as "plan 2 #3"."""
    after_a_cell = before.count(b'"') % 2 == 0 and re.search(rb'[\d"][ \t]*$', before[-80:])
    return bool(after_a_cell) and not re.match(rb"#\w*[\d,;\t]", rest)


def _ends_in_quotes(raw: bytes) -> bool:
    return raw.count(b'"') % 2 == 1 and re.search(rb'(^|[,;\t| ])"[^"]*$', raw) is not None


def _text(raw: bytes) -> str:
    return raw.decode().replace("\r", "").replace("\n", " ").rstrip(" ")
