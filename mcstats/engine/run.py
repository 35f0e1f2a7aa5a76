"""The loop: fold blocks in order, look now and then, and stop when the rule says so."""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from mcstats.engine.audit import Audit, merged
from mcstats.engine.blocks import START, Job, Position, draw_blocks, nothing_drawn
from mcstats.engine.resuming import CheckpointEntry
from mcstats.engine.source import Source
from mcstats.inference.estimator import Tally
from mcstats.inference.stopping import Watch
from mcstats.inference.verdict import Judge
from mcstats.results.estimates import Result
from mcstats.runtime.errors import Interrupted, OutOfTime
from mcstats.runtime.progress import ProgressBar
from mcstats.runtime.streams import Block
from mcstats.runtime.text import significant
from mcstats.runtime.workers import Pool
from mcstats.samplers.base import check_clock
from mcstats.storage.records import Record
from mcstats.summaries.column import FIRST_DRAWS


@dataclass(frozen=True, eq=False)
class RunState(Record):
    """Where a run stands after its `last` block. It is replaced, never changed."""

    kind = "run"

    last: Block | None = None
    keys: list[str] = field(default_factory=list)
    total: Tally | None = None
    watch: Watch = field(default_factory=Watch)
    history: list[tuple[Any, ...]] = field(default_factory=list)

    @property
    def n(self) -> int:
        return self.total.n if self.total else 0


class Run:
    """One estimate, which goes on from whatever `slot` holds."""

    def __init__(
        self, source: Source, judge: Judge, pool: Pool, slot: CheckpointEntry, *, progress: bool
    ) -> None:
        self.source, self.judge, self.pool, self.slot = source, judge, pool, slot
        self.progress = progress
        self.goal = judge.rule.goal
        self.state, self.position = RunState(), START
        self.audit = slot.audit
        tolerance = self.goal.tolerance
        self._aim = [
            tolerance and [tolerance.absolute, tolerance.relative],
            self.goal.confidence_level,
        ]
        if slot.saved is not None:
            self._resume(slot.saved)

    def results(self, at_each_look: bool) -> Iterator[Result]:
        """Draw until the run stops. Yields the last result, and if asked those before it."""
        try:
            with ProgressBar(self.progress, self.source.sampler.unit) as bar:
                for stop_reason in self._looks(bar):
                    if stop_reason:
                        break
                    if at_each_look:
                        yield self._result(None)
            result = self._result(stop_reason)
        except OutOfTime:
            if self.state.total is None:
                raise nothing_drawn() from None
            self._check_for_repeats()
            result = self._result("max_time")
        except KeyboardInterrupt:
            raise Interrupted(self.state.total and self._result("interrupted")) from None
        yield result

    def _looks(self, bar: ProgressBar) -> Iterator[str | None]:
        """At each look, the reason to stop, if there is one."""
        deadline = None if self.goal.max_time is None else time.time() + self.goal.max_time
        job = Job(self.source, self.judge.estimator.summarise, deadline)
        # A checkpoint is from just before a look, so that a new tolerance gets its own say.
        if self.state.total is not None:
            yield from self._look_if_due()
        with closing(draw_blocks(job, self.pool, self.goal.cap, self.position)) as done:
            for position, tally, audit in done:
                self.audit = merged(self.audit, audit)
                self._fold(position, tally)
                yield from self._look_if_due()
                if bar.due():
                    self._show(bar)
                check_clock(deadline)

    def _fold(self, position: Position, tally: Tally) -> None:
        state, block = self.state, position.last
        assert block is not None
        total = self.judge.estimator.fold(state.total, tally)
        if state.total is None:
            self.judge.targets(total)  # a misspelt target is refused now, not at the first look
        self.state = RunState(block, list(position.keys), total, state.watch, state.history)
        if not self.source.sampler.has_exact_blocks:
            is_whole = total.n < self.goal.cap
        else:
            is_whole = block.keep == block.size
        if self.slot.active and is_whole:
            chain = self.slot.freeze(position.sampler_state)
            tuning = self.judge.estimator.tuning()
            self.slot.keep({"run": self.state, "chain": chain, "aim": self._aim, "tuning": tuning})

    def _resume(self, saved: dict[str, Any]) -> None:
        state: RunState = saved["run"]
        if saved["tuning"] != self.judge.estimator.tuning():
            self.slot.discard()  # the same draws must be made again, and kept in another way
            return
        if state.n > self.goal.cap:
            problem = f"already holds {state.n:,} draws, more than the {self.goal.cap:,} asked for"
            raise self.slot.checkpoint.refusal(problem)
        if saved["aim"] != self._aim:
            state = replace(state, watch=replace(state.watch, held_at=None, held_because=""))
        chain = self.slot.thaw(saved["chain"])
        self.position = Position(state.last, state.n, tuple(state.keys), chain)
        self.state = state

    def _look_if_due(self) -> Iterator[str | None]:
        state, rule, estimator = self.state, self.judge.rule, self.judge.estimator
        assert state.total is not None
        assert state.last is not None
        next_size = self.source.sampler.schedule.size_after(state.last.start + state.last.size)
        if rule.is_look(state.watch, state.n, next_size) and estimator.may_look(state.n):
            estimator.check(state.total)
            readings = self.judge.read_targets(state.total)
            watch, stop_reason = rule.look(state.watch, readings, state.n)
            history = [*state.history, self.judge.progress(state.total, readings)]
            self.state = replace(state, watch=watch, history=history)
            # The search covers the first draws, so it is made again only as those double.
            doubled = state.n.bit_length() > state.watch.n.bit_length()
            if stop_reason or (doubled and state.watch.n < FIRST_DRAWS):
                self._check_for_repeats()
            yield stop_reason

    def _check_for_repeats(self) -> None:
        if self.audit and self.state.total:
            self.audit.check_for_repeats(self.source.sampler, self.state.total.parts)

    def _result(self, stop_reason: str | None) -> Result:
        state = self.state
        assert state.total is not None
        result = self.judge.result(state.total, state.watch, state.history, stop_reason)
        audit, drawn = self.audit or Audit(), (self.source.sampler, state.total.parts)
        warnings = result.warnings + audit.warnings(*drawn) + self.slot.warnings
        return replace(result, warnings=warnings, notes=result.notes + audit.notes(*drawn))

    def _show(self, bar: ProgressBar) -> None:
        total = self.state.total
        assert total is not None
        readings = self.judge.read_targets(total)
        expected: float | None = self.goal.cap
        if tolerance := self.goal.tolerance:
            needed = max(tolerance.draws_needed(reading, total.n) for reading in readings.values())
            least = max(self.judge.rule.first_look, *self.state.watch.released_at.values(), needed)
            expected = min(least, self.goal.cap) if total.n <= least < math.inf else None
        widest = max(reading.half_width for reading in readings.values())
        bar.show(total.n, expected, f"±{significant(widest, 3)}")
