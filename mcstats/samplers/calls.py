"""The calls of a model that one stream makes for one block, or for a slice of it."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from mcstats.runtime.errors import OutOfTime

T = TypeVar("T")

#: A model is slow if a call takes this many seconds. Its calls are then worth keeping one by one.
SLOW_CALL = 1e-3
#: So much of a model's work may go unreported.
SLICE_SECONDS = 0.1
#: The calls of a run's first block have this long, even if its time is up.
FIRST_BLOCK_SECONDS = 0.5

#: The values of each named input, for some calls in a row.
Inputs = Mapping[str, list[Any]]


class Stretch(NamedTuple):
    """Calls in a row from number `first`: what each returned, and a `Model`'s inputs for it."""

    first: int
    rows: list[Any]
    inputs: Inputs

    def cut(self, count: int) -> "Stretch":
        return Stretch(
            self.first, self.rows[:count], {k: x[:count] for k, x in self.inputs.items()}
        )


class Finished(NamedTuple):
    """One call of a `Stretch`."""

    row: Any
    inputs: tuple[Any, ...]


class Failed(NamedTuple):
    """The row of a call that failed every time that it was tried, and is left out."""

    problem: str


class Paused(Exception):
    """The calls that were wanted have been made, and they are not all of the block's."""


@dataclass
class Spent:
    """Every call counts, whether it was a draw, a check or a retry."""

    calls: int = 0
    seconds: float = 0.0

    def add(self, other: "Spent") -> None:
        self.calls += other.calls
        self.seconds += other.seconds

    @property
    def is_slow(self) -> bool:
        return self.seconds > SLOW_CALL * self.calls

    @property
    def slice(self) -> int:
        """How many calls take a moment, at the pace so far. A few quick ones prove little."""
        at_this_pace = int(SLICE_SECONDS * self.calls / self.seconds) if self.seconds else math.inf
        return max(int(min(at_this_pace, self.calls)), 1)


@dataclass(eq=False)
class Calls:
    """What a sampler may do, and what it has done. A stream's calls are numbered through the run.

    One whose model makes many draws at once needs only the `deadline`.
    """

    #: By `time.time`.
    deadline: float | None = None
    #: If there is none yet, the seconds that are allowed from the first call that is made.
    max_time: float | None = None
    #: The number of the first call.
    first: int = 0
    #: Those that were made before, and need not be made again.
    known: Mapping[int, Finished] = field(default_factory=dict)
    #: The only ones to make, if not all.
    wanted: range | None = None
    #: An earlier row, if there is one, whose form the new ones must have.
    example: tuple[Any, ...] = ()
    #: Whether to keep the rows even of a block that ends well.
    keeps: bool = False
    #: It is handed the number of each call that is about to be made.
    before: Callable[[int], None] | None = None
    #: It is called now and then, once more has been `made`.
    on_progress: Callable[[], None] | None = None

    made: list[Stretch] = field(default_factory=list)
    spent: Spent = field(default_factory=Spent)
    #: How many calls have been claimed.
    passed: int = 0
    _taken: tuple[int, float] = (0, 0.0)

    def taken(self) -> tuple[list[Stretch], Spent]:
        """What has been made and spent since this was last asked."""
        (calls, seconds), self._taken = self._taken, (self.spent.calls, self.spent.seconds)
        made, self.made = self.made, []
        return made, Spent(self._taken[0] - calls, self._taken[1] - seconds)

    def apart(self) -> "Calls":
        """For a check, whose calls are counted and not kept."""
        return Calls(self.deadline, first=self.first, wanted=self.wanted, spent=self.spent)

    def start_again(self) -> None:
        self.made, self.passed = [], 0

    def claim(self, count: int) -> range:
        """The numbers of the next so many calls."""
        start, self.passed = self.first + self.passed, self.passed + count
        return range(start, start + count)

    def recalled(self, numbers: range, inputs: Inputs) -> list[Any]:
        """The rows of the first of these, as far as they are known, and for the same `inputs`."""
        rows: list[Any] = []
        given = zip(*inputs.values(), strict=True)
        for number in numbers if self.known else ():
            found = self.known.get(number)
            if found is None or found.inputs != next(given, ()):
                break
            rows.append(found.row)
        return rows

    def wanted_of(self, numbers: range) -> range:
        if self.wanted is None:
            return numbers
        return range(max(numbers.start, self.wanted.start), min(numbers.stop, self.wanted.stop))

    def in_parts(self, numbers: range) -> Iterator[range]:
        """All at once, unless progress is to be reported."""
        while numbers:
            size = self.spent.slice if self.on_progress else len(numbers)
            yield numbers[:size]
            numbers = numbers[size:]
            if self.on_progress:
                self.on_progress()

    def minded(self, arguments: Iterable[T], first: int) -> Iterable[T]:
        """The `arguments` of the calls from number `first`, with the clock minded before each."""
        self.start_clock()

        def each() -> Iterator[T]:
            for number, argument in enumerate(arguments, first):
                self.check_clock()
                if self.before:
                    self.before(number)
                yield argument

        return each() if self.deadline is not None or self.before else arguments

    def start_clock(self) -> None:
        if self.deadline is None and self.max_time is not None:
            self.deadline = time.time() + self.max_time

    def check_clock(self) -> None:
        check_clock(self.deadline)


def check_clock(deadline: float | None) -> None:
    if deadline is not None and time.time() > deadline:
        raise OutOfTime


def until(deadline: float | None, items: Iterable[T]) -> Iterable[T]:
    """The `items`, minding the clock only if there is a deadline: that costs time too."""
    return Calls(deadline).minded(items, 0)
