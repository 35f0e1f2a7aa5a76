"""Models that are called once for each draw, and the one loop that calls them."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Generic, TypeVar

from mcstats.runtime.errors import MODEL_ERRORS, DrawError, OutOfTime, raised
from mcstats.runtime.seeds import Block
from mcstats.samplers.base import Sampler
from mcstats.samplers.calls import Calls, Inputs, Paused, Stretch
from mcstats.samplers.columns import Draws
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.outputs import from_rows
from mcstats.samplers.returned import snapshot

T = TypeVar("T")


class OneAtATime(Sampler, Generic[T]):
    """Each draw's argument depends on its number, so any slice of a block is a block too."""

    as_row: Callable[[Any], Any] = staticmethod(snapshot)

    @property
    def info(self) -> SamplerInfo:
        return replace(super().info, calls_per_draw=1, is_numbered=True, may_have_inputs=True)

    @abstractmethod
    def arguments(self, block: Block, seed: int) -> Iterable[T]:
        """What the model is given for each of a block's draws."""

    @abstractmethod
    def model(self, calls: Calls) -> Callable[[T], Any]:
        """What makes a draw of an argument."""

    def grain(self, block: Block) -> int:
        """So many of its draws in a row can be made only together."""
        return 1

    def as_columns(self, calls: Calls, rows: list[Any]) -> Draws:
        return from_rows(rows, self.omits)

    def draw_block(self, block: Block, seed: int, state: Any, calls: Calls) -> tuple[Draws, None]:
        in_turn = InTurn(self.model(calls), calls, partial(self.as_columns, calls), self.as_row)
        return in_turn.draws(self.arguments(block, seed), block.keep, {}), None


@dataclass(frozen=True)
class InTurn(Generic[T]):
    """A `model` that is called on one argument after another."""

    model: Callable[[T], Any]
    calls: Calls
    as_columns: Callable[[list[Any]], Draws]
    as_row: Callable[[Any], Any] = snapshot

    def draws(self, arguments: Iterable[T], count: int, inputs: Inputs) -> Draws:
        """Those of so many `arguments`. It makes only the calls that are wanted, and not known.

        Raises `DrawError` at the first bad draw, and `Paused` if some are left unmade.
        """
        numbers = self.calls.claim(count)
        rows = self.calls.recalled(numbers, inputs)
        missing = self.calls.wanted_of(numbers[len(rows) :])
        arguments = iter(arguments)
        skipped = missing.start - numbers.start
        next(islice(arguments, skipped, skipped), None)
        for part in self.calls.in_parts(missing):
            offset = part.start - numbers.start
            own = {name: x[offset : offset + len(part)] for name, x in inputs.items()}
            stretch = Stretch(part.start, [], own)
            try:
                draws = self._filled(stretch, islice(arguments, len(part)))
            except DrawError as error:
                raise DrawError(error.problem, offset + (error.offset or 0)) from error.__cause__
            if len(part) == count:
                return draws
            rows += stretch.rows
        if len(rows) < count:
            raise Paused
        return self.as_columns(_with_text_keys(rows))

    def _filled(self, stretch: Stretch, arguments: Iterable[T]) -> Draws:
        """However it ends, the rows before the first bad one are kept if they are of any use."""
        try:
            self._call(self.calls.minded(arguments, stretch.first), stretch.rows)
        except BaseException as error:
            if stretch.rows:
                self._checked(stretch, keeps=True)  # an earlier call may have returned a bad one
            if isinstance(error, OutOfTime) or not isinstance(error, MODEL_ERRORS):
                raise
            if isinstance(error, DrawError):
                raise DrawError(error.problem, len(stretch.rows)) from error.__cause__
            raise DrawError(raised(error), len(stretch.rows)) from error
        return self._checked(stretch, keeps=self.calls.keeps)

    def _call(self, arguments: Iterable[T], rows: list[Any]) -> None:
        model, as_row, spent, began = self.model, self.as_row, self.calls.spent, time.perf_counter()
        try:
            for argument in arguments:
                try:
                    returned = model(argument)
                    rows.append(returned if type(returned) is float else as_row(returned))
                except BaseException:
                    spent.calls += 1
                    raise
        finally:
            spent.calls += len(rows)
            spent.seconds += time.perf_counter() - began

    def _checked(self, stretch: Stretch, *, keeps: bool) -> Draws:
        try:
            draws = self.as_columns(stretch.rows)
        except DrawError as error:
            if error.offset:
                self._checked(stretch.cut(error.offset), keeps=True)
            raise
        if keeps:
            try:  # a row of another form than the run's must never be stored
                self.as_columns(_with_text_keys([*self.calls.example, stretch.rows[0]]))
            except DrawError as error:
                raise DrawError(error.problem, 0) from None
            self.calls.made.append(stretch.cut(len(stretch.rows)))
        return draws


def _with_text_keys(rows: list[Any]) -> list[Any]:
    """As stored rows have them."""
    return [{str(k): x for k, x in row.items()} if type(row) is dict else row for row in rows]
