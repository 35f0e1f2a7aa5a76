"""The finished calls of a run's models, from which its blocks are put together."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby, repeat
from typing import Any

from mcstats.runtime.seeds import Block
from mcstats.samplers.calls import Calls, Failed, Finished, Spent, Stretch

#: So many draws in a row do not fail by chance.
OUTAGE = 30


class Log:
    """It holds a call until its block is in the run. Each stream goes by its name."""

    def __init__(self) -> None:
        self.spent = Spent()
        #: Why each call failed that was left out, by its number and its stream.
        self.failures: dict[tuple[int, str | None], str] = {}
        #: A stream whose calls have stopped working, and how the latest failed.
        self.outage: tuple[str | None, str] | None = None
        self._known: dict[str | None, dict[int, Finished]] = defaultdict(dict)
        self._examples: dict[str | None, tuple[Any, ...]] = {}
        self._input_names: dict[str | None, list[str]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._known.values()))

    @property
    def is_stored(self) -> bool:
        return False

    def wants(self, block: Block) -> bool:
        """Whether it wants the rows even of a `block` that is drawn in one piece."""
        return False

    def known(self, stream: str | None) -> Mapping[int, Finished]:
        return self._known[stream]

    def example(self, stream: str | None) -> tuple[Any, ...]:
        """A row that shows what the outputs are, if there has been one."""
        return self._examples.get(stream, ())

    def collect(self, stream: str | None, block: Block, calls: Calls) -> None:
        """Take whatever is new in these `calls`."""
        made, spent = calls.taken()
        self.spent.add(spent)
        for stretch in made:
            self.add(stream, stretch)
            self.made(stream, block, stretch)

    def made(self, stream: str | None, block: Block, stretch: Stretch) -> None:
        """It is told of each stretch that is new, for one that stores them."""

    def save_if_due(self) -> None:
        """It is called between pieces, and while waiting for them."""

    def add(self, stream: str | None, stretch: Stretch) -> None:
        first, rows, inputs = stretch
        given = zip(*inputs.values(), strict=True) if inputs else repeat(())
        self._known[stream].update(enumerate(map(Finished, rows, given), first))
        self._input_names[stream] = list(inputs)
        if self.failures or Failed in map(type, rows):
            self._note_failures(stream, stretch)
        if stream not in self._examples:
            for row in rows:
                if row is not None and not isinstance(row, Failed):
                    self._examples[stream] = (row,)
                    break

    def _note_failures(self, stream: str | None, stretch: Stretch) -> None:
        for number, row in enumerate(stretch.rows, stretch.first):
            if isinstance(row, Failed):
                self.failures[number, stream] = row.problem
                if all((number - k, stream) in self.failures for k in range(OUTAGE)):
                    self.outage = stream, row.problem
            else:  # it may have been made again
                if self.failures.pop((number, stream), None):
                    self.outage = None

    def drop(self, stream: str | None, numbers: range) -> None:
        if known := self._known[stream]:
            for number in numbers:
                known.pop(number, None)

    def stretches(self) -> Iterator[tuple[str | None, Stretch]]:
        """All that it holds."""
        for stream, known in self._known.items():
            for _, run in groupby(enumerate(sorted(known)), lambda x: x[1] - x[0]):
                numbers = [number for _, number in run]
                rows, given = zip(*map(known.__getitem__, numbers), strict=True)
                inputs = zip(self._input_names[stream], zip(*given, strict=True), strict=True)
                yield stream, Stretch(numbers[0], list(rows), {k: list(x) for k, x in inputs})
