"""The loop: fold blocks in order, look now and then, and stop when the rule says so."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from mcstats.engine.blocks import Job
from mcstats.inference.estimator import Tally
from mcstats.inference.results import Result
from mcstats.inference.stopping import Watch
from mcstats.inference.verdict import Judge
from mcstats.runtime.errors import Interrupted, OutOfTime
from mcstats.runtime.progress import ProgressBar
from mcstats.runtime.records import Record
from mcstats.runtime.streams import Block
from mcstats.runtime.text import significant
from mcstats.samplers.base import check_clock


@dataclass(frozen=True, eq=False)
class RunState(Record):
    """Where a run stands after some whole blocks. It is replaced, never changed."""

    kind = "run"

    blocks: int = 0
    keys: list[str] = field(default_factory=list)
    total: Tally | None = None
    watch: Watch = field(default_factory=Watch)
    history: list[tuple[Any, ...]] = field(default_factory=list)

    @property
    def n(self) -> int:
        return self.total.n if self.total else 0


class Run:
    """One estimate. Iterating it draws blocks, and yields the result at each look."""

    def __init__(self, job: Job, judge: Judge, *, progress: bool) -> None:
        self.job, self.judge, self.progress = job, judge, progress
        self.goal = judge.rule.goal
        self.state = RunState()

    def __iter__(self) -> Iterator[Result]:
        return self._results(at_each_look=True)

    def finish(self) -> Result:
        """The last result, without the cost of building the others."""
        (result,) = self._results(at_each_look=False)
        return result

    def _results(self, at_each_look: bool) -> Iterator[Result]:
        try:
            with ProgressBar(self.progress, self.job.source.sampler.unit) as bar:
                for stop_reason in self._looks(bar):
                    if stop_reason or at_each_look:
                        yield self._result(stop_reason)
                    if stop_reason:
                        return
        except OutOfTime:
            yield self._result("max_time")
        except KeyboardInterrupt:
            raise Interrupted(self.state.total and self._result("interrupted")) from None

    def _looks(self, bar: ProgressBar) -> Iterator[str | None]:
        """At each look, the reason to stop, if there is one."""
        source = self.job.source
        deadline = None if self.goal.max_time is None else time.time() + self.goal.max_time
        for block in source.blocks(self.goal.cap, lambda: self.state.n):
            # Even a run that is out of time at once has its first block to show.
            keys, tally = self.job(block, deadline if block.index else None)
            total = self._fold(block, keys, tally)
            next_size = source.sampler.schedule.size_after(block.start + block.size)
            if self.judge.rule.is_look(self.state.watch, total.n, next_size):
                yield self._look(total)
            if bar.due():
                self._show(bar, total)
            check_clock(deadline)

    def _fold(self, block: Block, keys: list[str], tally: Tally) -> Tally:
        state = self.state
        self.job.source.check_keys(block, keys, state.keys or keys)
        total = self.job.estimator.fold(state.total, tally)
        if state.total is None:
            self.judge.targets(total)  # a misspelt target is refused now, not at the first look
        self.state = RunState(
            block.index + 1, state.keys or keys, total, state.watch, state.history
        )
        return total

    def _look(self, total: Tally) -> str | None:
        readings = self.judge.read_targets(total)
        watch, stop_reason = self.judge.rule.look(self.state.watch, readings, total.n)
        history = [*self.state.history, self.judge.progress(total, readings)]
        self.state = replace(self.state, watch=watch, history=history)
        return stop_reason

    def _result(self, stop_reason: str | None) -> Result:
        state = self.state
        assert state.total is not None
        return self.judge.result(state.total, state.watch, state.history, stop_reason)

    def _show(self, bar: ProgressBar, total: Tally) -> None:
        readings = self.judge.read_targets(total)
        expected: float | None = self.goal.cap
        if tolerance := self.goal.tolerance:
            needed = max(tolerance.draws_needed(reading, total.n) for reading in readings.values())
            least = max(self.judge.rule.first_look, *self.state.watch.released_at.values(), needed)
            expected = min(least, self.goal.cap) if total.n <= least < math.inf else None
        widest = max(reading.half_width for reading in readings.values())
        bar.show(total.n, expected, f"±{significant(widest, 3)}")
