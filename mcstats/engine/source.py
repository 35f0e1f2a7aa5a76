"""A sampler with its seed, and saying where in a run it failed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from mcstats.engine.chance import Chance
from mcstats.runtime.errors import DrawError, SamplerError
from mcstats.runtime.streams import MAIN_SERIES, Block, Purpose, Schedule
from mcstats.samplers.base import Sampler
from mcstats.samplers.columns import (
    NUMBER,
    Draws,
    changed_form,
    counters_in,
    forms_of,
    irregular,
    width_of,
)
from mcstats.samplers.outputs import changed_keys

ENDLESS = 2**62

# Blocks of curves or observations stop growing at this many numbers, or at so few draws.
_MOST_NUMBERS, _SMALL_BLOCK = 2**18, 8


class Position(NamedTuple):
    """Where drawing stands after its `last` block: `n` draws of the outputs `keys`."""

    last: Block | None = None
    n: int = 0
    keys: tuple[str, ...] = ()
    sampler_state: Any = None
    #: The form of each output that is not simply a number.
    forms: Mapping[str, str] = {}
    #: The `width_of` the first block.
    width: int = 0


START = Position()


@dataclass(frozen=True)
class Source:
    """A sampler and a seed, which between them fix every block."""

    sampler: Sampler
    seed: int
    #: Whether it was sent to a worker, which then has its own copy of the model.
    is_copy: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.sampler, self.seed, True)

    def draw(self, block: Block, state: Any, deadline: float | None = None) -> tuple[Draws, Any]:
        try:
            return self.chance.draw(block, state, deadline)
        except DrawError as error:
            raise self.failure(block, error.problem, error.offset) from error.__cause__

    @cached_property
    def chance(self) -> Chance:
        return Chance(self.sampler, self.seed, self.is_copy)

    def schedule(self, width: int, series: tuple[int, ...]) -> Schedule:
        """That of a run whose first block had this `width_of`."""
        schedule = self._schedule
        if not (width and self.may_narrow(series)):
            return schedule
        largest = max(_MOST_NUMBERS // width, _SMALL_BLOCK)
        return replace(schedule, largest=min(schedule.largest, largest))

    @cached_property
    def _schedule(self) -> Schedule:
        return self.sampler.schedule

    def may_narrow(self, series: tuple[int, ...]) -> bool:
        return series == MAIN_SERIES and self._schedule.first <= _SMALL_BLOCK

    def blocks(
        self, cap: int, now: Callable[[], Position], series: tuple[int, ...]
    ) -> Iterator[Block]:
        """The blocks up to `cap`, which may be asked for ahead of where the run stands `now`.

        They end early if the next one's size must wait for the first block.
        """
        after = now().last
        if after is None and self.may_narrow(series):
            for block in self.sampler.schedule.blocks(cap, series):
                if block.size > _SMALL_BLOCK:
                    break
                yield (after := block)
            if not now().n:
                return
        if self.sampler.has_exact_blocks:
            yield from self.schedule(now().width, series).blocks(cap, series, after)
            return
        for block in self.sampler.schedule.blocks(ENDLESS, series, after):
            if now().n >= cap:
                return
            yield replace(block, keep=cap - now().n)

    def after(self, before: Position, block: Block, own: Position) -> Position:
        """Where a run stands after a block. Raises `SamplerError` if its outputs have changed."""
        if not before.n:
            return own._replace(last=block)
        keys, forms = before.keys, before.forms
        if own.keys != keys and not self.sampler.open_outputs:
            counters = counters_in(own.keys) if self.sampler.is_independent else ()
            if not all(name.startswith(counters) for name in set(own.keys) ^ set(keys)):
                problem = changed_keys(own.keys, keys)
                if self.sampler.signed:
                    problem = (
                        "changed its outputs. To compare a Counter's keys, name them as targets"
                    )
                raise self.failure(block, problem, 0)
        for name in {**before.forms, **own.forms} if own.forms != forms else ():
            old, new = before.forms.get(name, NUMBER), own.forms.get(name, NUMBER)
            if old and new and old != new:
                raise self.failure(block, changed_form(name, new, old), 0)
            forms = {**forms, name: old or new}
        return Position(block, before.n + own.n, keys, own.sampler_state, forms, before.width)

    def position_of(self, draws: Draws, state: Any) -> Position:
        """That of a run which has only this block."""
        length = self.sampler.length(draws)
        if not irregular(draws):
            return Position(None, length, tuple(draws), state)
        return Position(None, length, tuple(draws), state, forms_of(draws), width_of(draws))

    def failure(self, block: Block, problem: str, offset: int | None) -> SamplerError:
        if not self.sampler.is_replayable:
            return SamplerError(f"{self.sampler.name} {problem}")
        block, offset = self.sampler.origin(block, offset)
        first = block.start + 1
        if offset is None:
            draw, where = first, f"on draws {first} to {block.start + block.size}"
        else:
            draw = first + offset
            where = f"on draw {draw}"
        if block.series[0] == Purpose.CHAIN:
            where += f" of chain {block.series[1]}"
        series = "" if block.series == MAIN_SERIES else f", series={block.series}"
        more = ', missing="omit"' * self.sampler.omits
        more += ", common_random_numbers=True" * self.sampler.is_synchronised
        call = f"mc.replay({self.sampler.replayed_as}, seed={self.seed}, draw={draw}{series}{more})"
        return SamplerError(f"{where}, {self.sampler.name} {problem}. Replay it with {call}")
