"""A run's streams with their seed, and saying where in a run it failed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from mcstats.engine.chance import Chance
from mcstats.naming.keys import Output, stream_of
from mcstats.naming.parser import counters_in, is_count
from mcstats.runtime.errors import DrawError, SamplerError
from mcstats.runtime.seeds import MAIN_SERIES, Block, Purpose, Schedule
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import (
    NUMBER,
    Draws,
    changed_form,
    forms_of,
    irregular,
    width_of,
)
from mcstats.samplers.in_turn import OneAtATime
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.outputs import changed_keys
from mcstats.samplers.streams import Stream, Streams
from mcstats.statistics.base import Origins

ENDLESS = 2**62

# Blocks of curves or observations stop growing at this many numbers, or at so few draws.
_MOST_NUMBERS, _SMALL_BLOCK = 2**18, 8


class Position(NamedTuple):
    """Where drawing stands after its `last` block: `n` draws of the outputs `keys`."""

    last: Block | None = None
    n: int = 0
    keys: tuple[Output, ...] = ()
    #: What each chain goes on from.
    states: Mapping[Stream, Any] = {}
    #: The form of each output that is not simply a number.
    forms: Mapping[Output, str] = {}
    #: The `width_of` the first block.
    width: int = 0
    #: Those that rivals have given, where some were picked by name.
    labels: frozenset[str] = frozenset()


START = Position()


class Order(NamedTuple):
    """A block to be drawn, by these streams from these `states`."""

    block: Block
    states: Mapping[Stream, Any]
    #: Only a run's first block may lack them.
    origins: Origins | None = None


@dataclass(frozen=True)
class Source:
    """Some streams and a seed, which between them fix every block."""

    streams: Streams
    seed: int
    #: Whether it was sent to a worker, which then has its own copy of each model.
    is_copy: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.streams, self.seed, True)

    @cached_property
    def info(self) -> SamplerInfo:
        return self.streams.info

    @cached_property
    def chances(self) -> dict[str | None, Chance]:
        return {
            name: Chance(sampler, self.streams.infos[name], self.seed, self.is_copy)
            for name, sampler in self.streams.samplers.items()
        }

    def draw(self, stream: Stream, share: Block, state: Any, calls: Calls) -> tuple[Draws, Any]:
        """There are no draws if only some of their `calls` were wanted."""
        try:
            return self.chances[stream.name].draw(share, state, calls)
        except DrawError as error:
            raise self._failure(stream, share, error.problem, error.offset) from error.__cause__

    def joined(self, block: Block, shares: Mapping[Stream, Draws]) -> Draws:
        """Raises `SamplerError` if a chain's outputs are not those of the chains before it."""
        if len(self.streams.all) == 1:
            [draws] = shares.values()
            return draws
        if self.info.n_chains > 1:
            for stream, draws in shares.items():
                share = self.streams.share(block, stream)
                self._check_alike(stream, shares[Stream(stream.name)], share, draws)
        return self.streams.joined(shares)

    def numbers(self, block: Block, stream: Stream) -> range:
        """Those of a stream's calls for this block; none, if its model makes many draws at once."""
        if not (each := self.streams.infos[stream.name].calls_per_draw):
            return range(0)
        end = block.start + self.streams.share(block, stream).keep
        return range(block.start * each, end * each)

    def grain(self, block: Block, stream: Stream) -> int:
        sampler = self.streams.samplers[stream.name]
        share = self.streams.share(block, stream)
        return sampler.grain(share) if isinstance(sampler, OneAtATime) else 1

    def schedule(self, width: int, series: tuple[int, ...]) -> Schedule:
        """That of a run whose first block had this `width_of`."""
        schedule = self.streams.schedule
        if not (width and self._may_narrow(series)):
            return schedule
        largest = max(_MOST_NUMBERS // width, _SMALL_BLOCK)
        return replace(schedule, largest=min(schedule.largest, largest))

    def blocks(
        self, cap: int, now: Callable[[], Position], series: tuple[int, ...]
    ) -> Iterator[Block]:
        """The blocks up to `cap`, which may be asked for ahead of where the run stands `now`.

        They end early if the next one's size must wait for the first block.
        """
        after = now().last
        if not self.info.has_exact_blocks:
            for block in self.streams.schedule.blocks(ENDLESS, series, after):
                if now().n >= cap:
                    return
                yield replace(block, keep=cap - now().n)
        if after is None and self._may_narrow(series):
            for block in self.streams.schedule.blocks(cap, series):
                if block.size > _SMALL_BLOCK:
                    break
                yield (after := block)
            if not now().n:
                return
        yield from self.schedule(now().width, series).blocks(cap, series, after)

    def position_of(
        self, draws: Draws, states: Mapping[Stream, Any] = {}, labels: frozenset[str] = frozenset()
    ) -> Position:
        """That of a run which has only this block."""
        n, keys = self.streams.length(draws), tuple(draws)
        if not irregular(draws):
            return Position(None, n, keys, states, labels=labels)
        return Position(None, n, keys, states, forms_of(draws), width_of(draws), labels)

    def after(self, before: Position, block: Block, own: Position) -> Position:
        """Where a run stands after a block. Raises `SamplerError` if its outputs have changed."""
        try:
            return self._followed(before, block, own)
        except DrawError as error:
            raise self.failure(block, error) from None

    def failure(self, block: Block, error: DrawError) -> SamplerError:
        """For an error in what a whole block holds."""
        share, offset = self.streams.origin(block, error.offset)
        return self._failure(None, share, error.problem, offset)

    def _check_alike(self, stream: Stream, before: Draws, part: Block, draws: Draws) -> None:
        try:
            self._followed(self.position_of(before), part, self.position_of(draws))
        except DrawError as error:
            raise self._failure(stream, part, error.problem, 0) from None

    def _may_narrow(self, series: tuple[int, ...]) -> bool:
        return series == MAIN_SERIES and self.streams.schedule.first <= _SMALL_BLOCK

    def _followed(self, before: Position, block: Block, own: Position) -> Position:
        if not before.n:
            return own._replace(last=block)
        if own.keys != before.keys and not self.info.open_outputs:
            self._check_keys(own.keys, before.keys)
        forms = before.forms
        for name in {**before.forms, **own.forms} if own.forms != forms else ():
            old, new = before.forms.get(name, NUMBER), own.forms.get(name, NUMBER)
            if old and new and old != new and name in own.keys:
                raise DrawError(changed_form(name, new, old), 0)
            forms = {**forms, name: old or new}
        n, labels = before.n + own.n, before.labels | own.labels
        return Position(block, n, before.keys, own.states, forms, before.width, labels)

    def _check_keys(self, found: tuple[Output, ...], expected: tuple[Output, ...]) -> None:
        running = set(map(stream_of, found))
        changed = set(found).symmetric_difference(x for x in expected if stream_of(x) in running)
        if changed and self.info.rivals:
            problem = "changed its outputs. To compare a Counter's keys, name them as targets"
            raise DrawError(problem, 0)
        counters = counters_in(found) if self.info.is_independent else ()
        if not all(is_count(name, counters) for name in changed):
            raise DrawError(changed_keys(found, expected), 0)

    def _failure(
        self, stream: Stream | None, share: Block, problem: str, offset: int | None
    ) -> SamplerError:
        info = self.info
        name = (self.streams.infos[stream.name] if stream else info).name
        if info.replayed_as is None or (info.is_race and stream is None):
            return SamplerError(f"{name} {problem}")
        first = share.start + 1
        if offset is None:
            draw, where = first, f"on draws {first} to {share.start + share.size}"
        else:
            draw = first + offset
            where = f"on draw {draw}"
        if share.series[0] == Purpose.CHAIN:
            where += f" of chain {share.series[1]}"
        if info.is_external:
            return SamplerError(f"{where}, {name} {problem}")
        arguments = [info.replayed_as, f"seed={self.seed}", f"draw={draw}"]
        sampler = self.streams.first
        if share.series != MAIN_SERIES:
            arguments.append(f"series={share.series}")
        if sampler.omits:
            arguments.append('missing="omit"')
        if sampler.is_synchronised and not info.is_paired:
            arguments.append("common_random_numbers=True")
        call = f"mc.replay({', '.join(arguments)})"
        return SamplerError(f"{where}, {name} {problem}. Replay it with {call}")
