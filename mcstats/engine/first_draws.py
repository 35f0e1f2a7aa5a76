"""A model's first draws, by whose digests a checkpoint knows it."""

import math
import time
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from mcstats.engine.audit import Audit, merged
from mcstats.engine.digests import comparable, digest
from mcstats.engine.dispatch import Dispatcher
from mcstats.engine.jobs import Job, unsummarised
from mcstats.engine.log import Log
from mcstats.engine.pieces import Answer, Extent, Piece, Task
from mcstats.engine.source import ENDLESS, Order, Source
from mcstats.engine.walk import Walk
from mcstats.naming.keys import Output, output_in
from mcstats.runtime.errors import OutOfTime
from mcstats.runtime.seeds import Block
from mcstats.runtime.workers import Pool
from mcstats.samplers.calls import Calls, Spent, Stretch
from mcstats.samplers.columns import Draws
from mcstats.samplers.in_turn import OneAtATime
from mcstats.samplers.outputs import from_rows
from mcstats.samplers.streams import Stream

# A model is known by this many first draws; by more while they are all alike, as those of a rare
# event are; and by fewer if they take longer than this.
_FIRST_DRAWS, _MOST_FIRST_DRAWS, _FIRST_DRAWS_SECONDS = 64, 200_000, 0.5
# A slow one is known by so many calls, or by one of each stream, up to the second number.
_SLOW_CALLS, _MOST_SLOW_CALLS = 2, 4


class _Variety:
    """How many draws have been seen, and whether they differed."""

    def __init__(self) -> None:
        self.n, self._outputs, self._ends = 0, set[Output](), set[tuple[Output, float]]()

    def add(self, draws: Draws, count: int) -> None:
        self.n += count
        for name, values in zip(draws, map(comparable, draws.values()), strict=True):
            self._outputs.add(name)
            self._ends |= {(name, values.min()), (name, values.max())}

    @property
    def is_enough(self) -> bool:
        has_varied = len(self._ends) > len(self._outputs)
        return self.n >= (_FIRST_DRAWS if has_varied else _MOST_FIRST_DRAWS)


class FirstBlocks:
    """A run's first blocks, which are drawn for the purpose."""

    def __init__(self) -> None:
        self.digests: list[str] = []
        self.first: Draws = {}
        #: Of a chain, a state that each of its samplers has reached.
        self.states: list[Any] = []
        self.audit: Audit | None = None
        self.seconds_a_draw = math.inf

    def draw(
        self, source: Source, pool: Pool, max_time: float | None, spent: Spent, *, is_whole: bool
    ) -> None:
        """Unless the first must be drawn whole, one slow chain of several stands for them all."""
        if source.info.is_numbered:  # in small blocks, which are the same whatever the run's are
            source = replace(source, streams=replace(source.streams, first_look=0))
        walk, variety, log = Walk(source, ENDLESS), _Variety(), Log()
        # A draw that is made on a worker can be abandoned, and its crash is not ours.
        dispatcher = Dispatcher(Job(source, unsummarised), pool, log, max_time)
        began, untimed = time.monotonic(), 0
        with closing(dispatcher), suppress(OutOfTime):
            for drawn in dispatcher.blocks(walk):
                if drawn is None:
                    self._note_first_chain(walk)
                elif not self.first:
                    self.first, self.states = drawn.summary, list(walk.position.states.values())
                    if pool.backend:  # workers take time to start, which is not the model's
                        began, untimed = time.monotonic(), walk.position.n
                elapsed = time.monotonic() - began
                if drawn:
                    self.digests.append(digest(drawn.summary))
                    self.audit = merged(self.audit, drawn.audit)
                    variety.add(drawn.summary, walk.position.n - variety.n)
                if walk.position.n > untimed:
                    self.seconds_a_draw = elapsed / (walk.position.n - untimed)
                may_end = self.first if is_whole else self.digests
                is_slow = elapsed > _FIRST_DRAWS_SECONDS or log.spent.is_slow
                if may_end and (variety.is_enough or is_slow):
                    break
        spent.add(log.spent)

    def _note_first_chain(self, walk: Walk) -> None:
        streams, shares = walk.source.streams, walk.unfinished.shares if walk.unfinished else {}
        if streams.n_chains > 1 and not self.digests and len(shares) == len(streams.samplers):
            self.digests.append(digest({k: v for x in shares.values() for k, v in x.draws.items()}))
            self.states = [x.state for x in shares.values()]


class _Check(NamedTuple):
    """So many calls from number `first`, in the block that has these fields."""

    stream: str | None
    block: dict[str, Any]
    first: int
    calls: int
    digest: str


class FirstCalls:
    """A run's own first calls, so that it makes none for the purpose until it is resumed."""

    def __init__(self, source: Source, stored: list[list[Any]]) -> None:
        self.source, self._checks = source, [_Check(*x) for x in stored]
        self.is_enough = bool(stored)
        self._variety = _Variety()

    def stored(self) -> list[list[Any]]:
        return list(map(list, self._checks))

    def note(self, stream: str | None, block: Block, stretch: Stretch, spent: Spent) -> None:
        infos, info = self.source.streams.infos, self.source.streams.infos[stream]
        is_first = stretch.first == self.source.numbers(block, Stream(stream)).start
        can_be_repeated = not info.is_external and (is_first or not info.is_adaptive)
        if self.is_enough or not can_be_repeated:
            return
        rows = stretch.rows[:1] if spent.is_slow else stretch.rows
        draws = self._columns(stream, rows)
        self._checks.append(
            _Check(stream, {**vars(block)}, stretch.first, len(rows), digest(draws))
        )
        self._variety.add({output_in(stream, str(k)): x for k, x in draws.items()}, len(rows))
        if spent.is_slow:
            self.is_enough = len(self._checks) >= min(
                max(len(infos), _SLOW_CALLS), _MOST_SLOW_CALLS
            )
        else:
            self.is_enough = self._variety.is_enough or spent.seconds > _FIRST_DRAWS_SECONDS

    def differ(self, pool: Pool, deadline: float | None, spent: Spent) -> bool:
        pieces = (self._piece(check, deadline) for check in self._checks)
        answers = drawn_again(self.source, pool, pieces, deadline, spent)
        with closing(answers), suppress(OutOfTime):
            for check, answer in zip(self._checks, answers, strict=False):
                rows = [x for made in answer.calls[Stream(check.stream)].made for x in made.rows]
                if not rows or digest(self._columns(check.stream, rows)) != check.digest:
                    return True
        return False

    def _piece(self, check: _Check, deadline: float | None) -> Piece:
        block, stream = Block(**check.block), Stream(check.stream)
        first = self.source.numbers(block, stream).start
        wanted = range(check.first, check.first + check.calls)
        calls = Calls(deadline, first=first, wanted=wanted, keeps=True)
        return Piece(Order(block, {stream: None}), {stream: calls}, Extent.SLICE)

    def _columns(self, stream: str | None, rows: list[Any]) -> Draws:
        sampler = self.source.streams.samplers[stream]
        if isinstance(sampler, OneAtATime):
            return sampler.as_columns(Calls(), rows)
        return from_rows(rows, omits=True)


def drawn_again(
    source: Source, pool: Pool, pieces: Iterable[Piece], deadline: float | None, spent: Spent
) -> Generator[Answer, None, None]:
    task = Task(Job(source, unsummarised, is_audited=False))
    with closing(pool.map(task, pieces, deadline=deadline)) as answers:
        for _, answer in answers:
            for calls in answer.calls.values():
                spent.add(calls.spent)
            yield answer
