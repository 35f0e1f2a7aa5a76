"""What every format is read into, and the limits on it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mcstats.runtime.text import listing

if TYPE_CHECKING:
    import pandas as pd

MOST_BYTES = 4 * 2**30
MOST_COLUMNS = 20_000


@dataclass(frozen=True)
class Options:
    """What the user asked for, and has settled about the file."""

    column: str | None = None
    by: str | None = None
    sep: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    keep_totals: bool = False


@dataclass
class Sheet:
    """Cells, as numbers or as text. `place` says where in the file the row of some index is."""

    frame: "pd.DataFrame"
    place: Callable[[int], str] = lambda row: f"row {row + 1:,}"
    notes: list[str] = field(default_factory=list)
    #: Whether 1.234 might be a thousand and more, as in a file with semicolons.
    doubts_points: bool = False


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
        name = " ".join(cell.split()) or unnamed(number, len(cells))
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def unnamed(number: int, columns: int) -> str:
    return f"column_{number}" if columns > 1 else "value"


def folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def find_column(names: list[str], wanted: str) -> str:
    """The column named `wanted`, in another letter case if need be."""
    matches = [wanted] if wanted in names else [x for x in names if folded(x) == folded(wanted)]
    if len(matches) > 1:
        raise ValueError(f"{wanted!r} could be {listing(matches)}: give it in its exact case")
    if not matches:
        raise ValueError(f"there is no column {wanted!r}; there are {listing(names, most=50)}")
    return matches[0]
