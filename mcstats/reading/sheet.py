"""What every format is read into, and the limits on it."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd

from mcstats.runtime import checks
from mcstats.runtime.keywords import keyword
from mcstats.runtime.text import listing

MOST_BYTES = 4 * 2**30
MOST_COLUMNS = 20_000
SPACES = " "
#: The column that is added to number a file's tables.
TABLE = "table"
#: The separator of a single column: a character that no text holds.
NONE = "\x1f"


@dataclass
class Options:
    """The `columns` that are wanted, or else all; those that label rows; and what is settled."""

    columns: Sequence[str] = ()
    labels: Sequence[str] = ()
    sep: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    keep_totals: bool = False
    across: bool | None = None

    def __post_init__(self) -> None:
        if (sep := self.sep) is not None:
            self.sep = {"tab": "\t", "\\t": "\t", "space": SPACES, "none": NONE}.get(sep, sep)
            if len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\n\r':
                allowed = "one character, tab, space or none"
                raise ValueError(f"{keyword('sep')} must be {allowed}; got {sep!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"{keyword('decimal')} must be '.' or ','; got {self.decimal!r}")
        if self.header_line is not None:
            checks.whole(keyword("header_line"), self.header_line, 0)
        try:
            "0".encode("ascii" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            allowed = f"a text encoding, such as cp1250 or shift_jis; got {self.encoding!r}"
            raise ValueError(f"{keyword('encoding')} must name {allowed}") from None


@dataclass
class Sheet:
    """Cells, as numbers or as text. `place` says where in the file the row of some index is."""

    frame: pd.DataFrame
    place: Callable[[int], str] = lambda row: f"row {row + 1:,}"
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: Whether 1.234 might be a thousand and more, as in a file with semicolons.
    doubts_points: bool = False
    #: Once the cells are parsed: the columns to analyse, and those that label the rows.
    numeric: Sequence[str] = ()
    labels: Sequence[str] = ()
    #: Where the header comes again under a title; and the column that tells such tables apart.
    breaks: list[int] = field(default_factory=list)
    parts: str | None = None
    #: The cells as they were, with the columns that were not wanted.
    whole: pd.DataFrame | None = None


@contextmanager
def read_as(kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each library has its own errors for a damaged file
        raise ValueError(f"it cannot be read as {kind} ({error})") from None


def too_large() -> ValueError:
    return ValueError(f"it unpacks to more than the limit of {MOST_BYTES // 2**30} GiB")


def check_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise ValueError(f"it has more than the limit of {MOST_COLUMNS:,} columns")
    if 8 * rows * columns > MOST_BYTES:
        raise too_large()


def distinct_names(cells: list[str]) -> list[str]:
    """Names for the columns, made up where they are blank and numbered where they repeat."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = " ".join(composed(cell).split()) or unnamed(number, len(cells))
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def named(frame: pd.DataFrame, names: list[str] | None = None) -> pd.DataFrame:
    names = [str(name) for name in frame.columns] if names is None else names
    return frame.set_axis(distinct_names(names), axis=1).reset_index(drop=True)


def unnamed(number: int, columns: int) -> str:
    return f"column_{number}" if columns > 1 else "value"


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def folded(name: str) -> str:
    return " ".join(composed(name).lstrip("%").split()).casefold()


def find_columns(names: list[str], wanted: Sequence[str]) -> list[str]:
    """Several may be given between commas, unless that is one column's name."""
    known = set(map(folded, names))
    parts = (x for text in wanted for x in ([text] if folded(text) in known else text.split(",")))
    return list(dict.fromkeys(_find_column(names, x) for x in parts))


def find_labels(names: list[str], options: Options) -> list[str]:
    return find_columns(names if TABLE in map(folded, names) else [*names, TABLE], options.labels)


def _find_column(names: list[str], wanted: str) -> str:
    """The column named `wanted`, in another letter case if need be."""
    matches = [wanted] if wanted in names else [x for x in names if folded(x) == folded(wanted)]
    if len(matches) > 1:
        raise ValueError(f"{wanted!r} could be {listing(matches)}: give it in its exact case")
    if not matches:
        raise ValueError(f"there is no column {wanted!r}; there are {listing(names, most=50)}")
    return matches[0]
