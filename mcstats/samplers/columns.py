"""The forms in which a block holds an output: an array of one number a draw, or one of these."""

import zlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.naming.keys import Output
from mcstats.naming.parser import SOLE_OUTPUT, counters_in, is_count, owner_of
from mcstats.storage.records import Record

#: How an output of one number a draw is described.
NUMBER = "a number"


@dataclass(frozen=True)
class Labels(Record):
    """A column of categories, such as how each game ended: indices into `names`."""

    kind = "labels"

    codes: NDArray[np.integer[Any]]
    names: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def texts(self, output: Hashable) -> list[str]:
        """What results call the labels, if this column is that `output`."""
        return [str(name) for name in self.names]


class Categories(Labels):
    """Text that a model returned. Later blocks may hold other names. A code of -1 is a gap."""

    kind = "categories"

    def texts(self, output: Hashable) -> list[str]:
        return [name if output == SOLE_OUTPUT else f"{output} {name}" for name in self.names]


@dataclass(frozen=True)
class Ragged(Record):
    """Draws that hold `counts` of the `values` each: 0 or 1, where some are missing."""

    kind = "ragged"

    values: NDArray[Any]
    counts: NDArray[np.integer[Any]]
    #: How many values were left out.
    missing: int
    #: One for each value, above 0, unless all are alike.
    weights: NDArray[np.float64] | None = None

    @classmethod
    def where(cls, is_present: NDArray[np.bool_], values: NDArray[Any]) -> Self:
        return cls(values, is_present.astype(np.int64), len(is_present) - len(values))

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def owners(self) -> NDArray[np.int64]:
        """The draw that each value is from."""
        return np.repeat(np.arange(len(self)), self.counts)

    @property
    def all_weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def totals(self) -> NDArray[np.float64]:
        values = self.values if self.weights is None else self.values * self.weights
        return np.bincount(self.owners, values, len(self)).astype(float, copy=False)

    def weighted(self, by: NDArray[Any]) -> "Observed":
        """With each value's weight multiplied `by` this. Those that then have none are dropped."""
        weights = self.all_weights * by
        if (kept := weights > 0).all():
            return Observed(self.values, self.counts, self.missing, weights)
        counts = np.bincount(self.owners[kept], minlength=len(self))
        return Observed(self.values[kept], counts, self.missing, weights[kept])


class Observed(Ragged):
    """Any number of values in each draw, which may depend on one another."""

    kind = "observed"


@dataclass(frozen=True)
class Curves(Record):
    """A row of `values` at the points `x` for each draw. NaN is a gap."""

    kind = "curves"

    x: NDArray[Any]
    values: NDArray[Any]
    #: How many draws have no point at all.
    missing: int = 0
    x_name: str | None = None

    def __len__(self) -> int:
        return len(self.values)


AnyColumn = NDArray[Any] | Labels | Ragged | Curves
Draws = dict[Output, AnyColumn]

_ARRAYS, _REGULAR = frozenset({np.ndarray}), frozenset({np.ndarray, Labels})


def is_absent(column: AnyColumn) -> bool:
    """Whether every draw lacks it, so that its form is not known."""
    return type(column) is Ragged and not len(column.values)


def is_weighted(column: AnyColumn) -> bool:
    return isinstance(column, Ragged) and column.weights is not None


def as_ragged(column: AnyColumn) -> Ragged:
    """Of numbers, which may be one in each draw."""
    if isinstance(column, Ragged):
        return column
    return Ragged(np.asarray(column), np.ones(len(column), np.int64), 0)


def missing_in(column: AnyColumn) -> int:
    if isinstance(column, Categories):
        return int(np.count_nonzero(column.codes < 0))
    return column.missing if isinstance(column, Ragged | Curves) else 0


def are_arrays(draws: Mapping[Any, AnyColumn]) -> bool:
    """Whether every output is simply a number in each draw."""
    return _ARRAYS.issuperset(map(type, draws.values()))


def irregular(draws: Mapping[Any, AnyColumn]) -> dict[Any, AnyColumn]:
    """The columns other than arrays and a game's labels. Most blocks have none, which is quick."""
    if _REGULAR.issuperset(map(type, draws.values())):
        return {}
    return {name: x for name, x in draws.items() if type(x) not in _REGULAR}


def values_of(column: AnyColumn) -> NDArray[Any]:
    """Every value that is present, in order."""
    return column.values if isinstance(column, Ragged) else np.asarray(column)


def every(column: AnyColumn, first: int, step: int) -> NDArray[Any]:
    """The values of every `step`-th draw from the `first`."""
    if isinstance(column, Ragged):
        return np.asarray(column.values[column.owners % step == first])
    return np.asarray(column)[first::step]


def as_arrays(columns: Mapping[Any, Any]) -> dict[Any, NDArray[Any]]:
    """Arrays with a row for each draw. Text gives one of bools for each of its categories."""
    found: dict[Any, NDArray[Any]] = {}
    for output, column in columns.items():
        if isinstance(column, Labels):
            found |= {text: column.codes == k for k, text in enumerate(column.texts(output))}
        else:
            found[output] = column.values if isinstance(column, Curves) else column
    return found


def split(column: AnyColumn, lengths: Sequence[int]) -> list[AnyColumn]:
    """Numbers or observations, in successive parts of so many draws."""
    cuts = np.cumsum(lengths)[:-1]
    if not isinstance(column, Ragged):
        return list(np.split(np.asarray(column), cuts))
    places = np.split(np.arange(len(column.values)), column.counts.cumsum()[cuts - 1])
    weights = column.weights
    return [
        type(column)(column.values[at], counts, 0, None if weights is None else weights[at])
        for at, counts in zip(places, np.split(column.counts, cuts), strict=True)
    ]


def concatenated(parts: Sequence[AnyColumn]) -> AnyColumn:
    """The column of all their draws. Each has the same form, or has no value."""
    if labels := [x for x in parts if isinstance(x, Labels)]:
        names = tuple(dict.fromkeys(name for x in labels for name in x.names))
        return type(labels[0])(np.concatenate([_codes(x, names) for x in parts]), names)
    if curves := [x for x in parts if isinstance(x, Curves)]:
        first = curves[0]
        gaps = (np.full((len(x), len(first.x)), np.nan) for x in parts if is_absent(x))
        rows = [x.values if isinstance(x, Curves) else next(gaps) for x in parts]
        return replace(first, values=np.concatenate(rows), missing=sum(map(missing_in, parts)))
    if not any(isinstance(x, Ragged) for x in parts):
        return np.concatenate([np.asarray(x) for x in parts])
    counts = [as_ragged(x).counts for x in parts]
    values = [x for x in map(values_of, parts) if len(x)] or [np.empty(0)]
    form = Observed if any(isinstance(x, Observed) for x in parts) else Ragged
    found = form(np.concatenate(values), np.concatenate(counts), sum(map(missing_in, parts)))
    if not any(map(is_weighted, parts)):
        return found
    return replace(found, weights=np.concatenate([as_ragged(x).all_weights for x in parts]))


def end_to_end(parts: Sequence[Draws]) -> Draws:
    """The columns that all their draws would have given together."""
    if len(parts) == 1:
        return parts[0]
    counters = counters_in(parts[0])
    names = dict.fromkeys(name for draws in parts for name in draws)
    zeros = [np.zeros(length_of(draws), np.int64) for draws in parts]
    return {
        name: concatenated([x.get(name, none) for x, none in zip(parts, zeros, strict=True)])
        for name in sorted(names, key=lambda name: not is_count(name, counters))
    }


def length_of(columns: Mapping[Any, AnyColumn]) -> int:
    return len(next(iter(columns.values())))


def numbers_of(draws: Mapping[Any, AnyColumn], name: Any) -> NDArray[Any] | Ragged | Curves | None:
    """An output, or whether each draw has a label; None if the block knows no such name."""
    column = draws.get(name)
    if column is not None and not isinstance(column, Labels):
        return column
    for output, labels in draws.items():
        if isinstance(labels, Labels) and name in (texts := labels.texts(output)):
            return _has_code(labels, texts.index(name))
    if isinstance(name, str) and is_count(name, counters_in(draws)):
        return np.zeros(length_of(draws), np.int64)
    textual = {k: x for k, x in draws.items() if isinstance(x, Categories) or is_absent(x)}
    if (owner := owner_of(str(name), (k for k in textual if not isinstance(k, tuple)))) is None:
        return None
    unseen = textual[owner]
    return _has_code(unseen, len(unseen.names)) if isinstance(unseen, Labels) else unseen


def copied(draws: Draws) -> Draws:
    """A model may fill and return the same array every time. The other forms are made afresh."""
    return {name: x.copy() if isinstance(x, np.ndarray) else x for name, x in draws.items()}


def width_of(draws: Draws) -> int:
    """About how many numbers a draw holds in its curves and observations."""
    held = [x for x in irregular(draws).values() if isinstance(x, Curves | Observed)]
    return sum(x.values.size // len(x) for x in held)


def form_of(column: AnyColumn) -> str:
    """In words, what must stay the same from draw to draw; empty if that is not known yet."""
    if isinstance(column, Curves):
        return curve_form(column.x)
    if isinstance(column, Observed | Categories):
        return "text" if isinstance(column, Categories) else "mc.Observations"
    return "" if is_absent(column) else NUMBER


def forms_of(draws: Draws) -> dict[Output, str]:
    """Those of the outputs that are not simply numbers, or a game's labels."""
    return {name: form for name, x in irregular(draws).items() if (form := form_of(x)) != NUMBER}


@lru_cache(maxsize=16)
def steps(count: int) -> NDArray[np.int64]:
    """The points of a curve that has no index."""
    found = np.arange(count)
    found.flags.writeable = False
    return found


def curve_form(x: NDArray[Any]) -> str:
    form = f"a curve of {len(x):,} points"
    if x is steps(len(x)) or (x == steps(len(x))).all():
        return form
    return f"{form} from {x[0]:g} to {x[-1]:g} (checksum {zlib.crc32(x.astype(float).data):08x})"


def for_output(name: Hashable) -> str:
    """Words that name an output, unless it is the only one."""
    return "" if name == SOLE_OUTPUT else f" for {name!r}"


def of_name(name: Output, *, quoted: bool = False) -> str:
    return "" if name == SOLE_OUTPUT else f" of {repr(name) if quoted else name}"


def changed_form(name: Output, found: str, expected: str) -> str:
    where = for_output(name)
    return (
        f"returned {found}{where}, where earlier draws had {expected}. An output must keep its "
        "form, and a curve its points. For a path whose times differ from draw to draw, or that "
        "ends early, return mc.Trajectory(times, values).at(the same times), or .over(start, end) "
        "for its time average. For any number of values in a draw, such as a day's waits, return "
        "mc.Observations(values)"
    )


def _codes(column: AnyColumn, names: Sequence[Any]) -> NDArray[np.int32]:
    if not isinstance(column, Labels):
        return np.full(len(column), -1, np.int32)
    places = {name: place for place, name in enumerate(names)}
    return np.array([*(places[name] for name in column.names), -1], np.int32).take(column.codes)


def _has_code(labels: Labels, code: int) -> NDArray[Any] | Ragged:
    found = np.asarray(labels.codes == code)
    return (
        Ragged.where(labels.codes >= 0, found[labels.codes >= 0]) if missing_in(labels) else found
    )
