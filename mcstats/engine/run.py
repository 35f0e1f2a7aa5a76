"""The one loop: merge blocks in order, look now and then, and stop when the rule says so."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from mcstats.engine.audit import Audit, merged
from mcstats.engine.blocks import Job, draw_blocks, nothing_drawn
from mcstats.engine.bookkeeping import TELLING_DRAWS, with_bookkeeping
from mcstats.engine.estimator import Estimator, Summary
from mcstats.engine.result import result_of
from mcstats.engine.source import Position, Source
from mcstats.engine.state import RunState
from mcstats.results.estimates import Result
from mcstats.runtime.errors import DrawError, Interrupted, OutOfTime
from mcstats.runtime.progress import ProgressBar, SlowNotice
from mcstats.runtime.streams import MAIN_SERIES
from mcstats.runtime.workers import ALONE, Pool
from mcstats.samplers.base import check_clock
from mcstats.samplers.columns import Draws
from mcstats.stopping.precision import Readings, StoppingRule
from mcstats.summaries.column import FIRST_DRAWS

if TYPE_CHECKING:
    from mcstats.engine.resuming import CheckpointEntry


@dataclass
class Run:
    """One series of draws, for an estimate, a replicate or data. It goes on from its `entry`."""

    source: Source
    estimator: Estimator
    rule: StoppingRule
    pool: Pool = ALONE
    entry: "CheckpointEntry | None" = None
    series: tuple[int, ...] = MAIN_SERIES
    deadline: float | None = None
    notice: SlowNotice | None = None
    #: For each block that counts, it is handed how many draws came before, and the block's own.
    sink: Callable[[int, Draws], None] | None = None

    state: RunState = field(default_factory=RunState, init=False)
    audit: Audit | None = field(default=None, init=False)
    #: The targets' intervals at the latest look.
    readings: Readings = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.entry:
            self.audit = self.entry.audit
            self.state = RunState.resumed(self.entry, self.estimator)

    def looks(self, bar: ProgressBar | None = None) -> Iterator[str | None]:
        """At each look, the reason to stop, if there is one. The last look has one."""
        for reason in self._looks(bar):
            yield reason
            if reason:
                return

    def results(self, at_each_look: bool, progress: bool, **about: Any) -> Iterator[Result]:
        """Draw until the run stops. Yields the last result, and if asked those before it."""
        try:
            with ProgressBar(progress, self.source.sampler.unit) as bar:
                for stop_reason in self.looks(bar):
                    may_stop = self.state.position.n >= self.rule.first_look
                    if at_each_look and may_stop and not stop_reason:
                        yield self._result(None, about)
            result = self._result(stop_reason, about)
        except OutOfTime:
            if self.state.total is None:
                raise nothing_drawn() from None
            self._check_for_repeats()
            result = self._result("max_time", about)
        except KeyboardInterrupt:
            raise Interrupted(self.state.total and self._result("interrupted", about)) from None
        yield result

    def _looks(self, bar: ProgressBar | None) -> Iterator[str | None]:
        # A checkpoint is from just before a look, so that a new tolerance gets its own say.
        if self.state.total is not None:
            if self._is_look_due():
                yield self._look()
        elif self.estimator.selection.request.may_centre:
            yield from self._draw(bar, most_blocks=1)  # the other blocks need its origins
        yield from self._draw(bar)

    def _draw(
        self, bar: ProgressBar | None, most_blocks: int | None = None
    ) -> Iterator[str | None]:
        position, total = self.state.position, self.state.total
        origins = total.origins if total else None
        summarise = partial(self.estimator.summarise, origins, self.sink is not None)
        job = Job(self.source, summarise, self.deadline)
        limits = self.rule.criteria.cap, position, self.series, most_blocks
        blocks = draw_blocks(job, self.pool, *limits, lambda: self.state.position.sampler_state)
        with closing(blocks):
            for position, block, audit in blocks:
                if audit:
                    self.audit = merged(self.audit, audit)
                self._advance(position, block)
                if self.notice:
                    self.notice.check(position.n, self.rule.first_look, self.source.sampler.unit)
                if self.entry and self._is_after_whole_block():
                    self.state.keep_in(self.entry, self.estimator)
                if self._is_look_due():
                    yield self._look()
                if bar and bar.due():
                    self._show(bar, self._total)
                check_clock(self.deadline)

    @property
    def _total(self) -> Summary:
        assert self.state.total is not None
        return self.state.total

    def _advance(self, position: Position, block: Summary) -> None:
        state = self.state
        try:
            total = self.estimator.merge(state.total, block)
        except DrawError as error:
            assert position.last is not None
            raise self.source.failure(position.last, error.problem, error.offset) from None
        if self._can_first_tell_bookkeeping(position.n):
            total = with_bookkeeping(total, self.source)
        if self.entry and position.last:
            self.entry.watch(position.last, block.tally, total.tally)
        if self.sink and block.draws and position.last:
            saved = self.source.sampler.as_saved(block.draws, position.last, self.source.seed)
            self.sink(state.position.n, saved)
        steered = self.estimator.design.steer(total.tally, position.sampler_state)
        if steered is not position.sampler_state:
            position = position._replace(sampler_state=steered)
        self.state = RunState(position, total, state.rule, state.history)

    def _can_first_tell_bookkeeping(self, n: int) -> bool:
        is_due = self.state.position.n < min(TELLING_DRAWS, self.rule.criteria.cap) <= n
        return is_due and self.source.sampler.is_independent and self.series == MAIN_SERIES

    def _is_after_whole_block(self) -> bool:
        last, n, *_ = self.state.position
        is_exact = self.source.sampler.has_exact_blocks
        return n < self.rule.criteria.cap or bool(is_exact and last and last.keep == last.size)

    def _is_look_due(self) -> bool:
        n = self.state.position.n
        return self.rule.is_look(self.state.rule, n) and self.estimator.design.may_look(n)

    def _look(self) -> str | None:
        """The reason to stop, if there is one."""
        total, state, before = self._total, self.state, self.readings
        n = state.position.n
        self.readings = self.estimator.read_targets(total, only_first=self._is_for_history(n))
        rule_state, stop_reason = self.rule.look(state.rule, self.readings, n)
        if stop_reason:
            self.readings = self.estimator.checked(total, self.readings)
            rule_state, stop_reason = self.rule.look(state.rule, self.readings, n)
        if n >= self.rule.first_look:
            self.estimator.check(total, self.readings)
        if state.rule.n < self.rule.first_look <= n and self.estimator.on_first_look:
            self.estimator.on_first_look(total)
        lead = next(iter(self.readings.values())).clipped()
        is_same_lead = not before or next(iter(before)).name == next(iter(self.readings)).name
        history = [*(state.history if is_same_lead else ()), (n, lead.value, lead.low, lead.high)]
        self.state = RunState(state.position, total, rule_state, history)
        # The search covers the first draws, so it is made again only as those double.
        doubled = n.bit_length() > state.rule.n.bit_length()
        if stop_reason or (doubled and state.rule.n < FIRST_DRAWS):
            self._check_for_repeats()
        return stop_reason

    def _is_for_history(self, n: int) -> bool:
        """Whether a look can decide nothing, either now or for a later run that resumes this."""
        criteria = self.rule.criteria
        return criteria.tolerances is None and n < criteria.cap and not self.entry

    def _check_for_repeats(self) -> None:
        if self.audit:
            self.audit.check_for_repeats(self.source.sampler, self._columns())

    def _columns(self) -> dict[str, Any]:
        """The summaries of the outputs, without those of the terms."""
        columns, left_out = self._total.tally.columns, self._total.outputs.bookkeeping
        return {k: x for k, x in columns.items() if isinstance(k, str) and k not in left_out}

    def _result(self, stop_reason: str | None, about: dict[str, Any]) -> Result:
        total, state = self._total, self.state
        n = state.position.n
        readings = self.readings
        if stop_reason in ("max_time", "interrupted") or self._is_for_history(n):
            readings = self.estimator.checked(total, self.estimator.read_targets(total))
        parts = self.estimator, self.rule, total, state.rule, readings, stop_reason
        result = result_of(*parts, history=list(state.history), **about)
        if stop_reason and self.source.sampler.has_named_inputs:
            from mcstats.engine.inputs import with_first_draws

            result = replace(result, inputs=with_first_draws(self.source, state, result))
        audit, drawn = self.audit or Audit(), (self.source.sampler, self._columns())
        warnings = audit.warnings(*drawn) + (self.entry.warnings if self.entry else [])
        notes = audit.notes(*drawn) + self._notes_on_schedule()
        notes += self.entry.notes if self.entry else []
        if warnings or notes:
            result = replace(
                result, warnings=result.warnings + warnings, notes=result.notes + notes
            )
        return result._judged()

    def _notes_on_schedule(self) -> list[str]:
        last, width = self.state.position.last, self.state.position.width
        if not (self.entry and self.entry.saved and last):
            return []
        *_, usual = self.source.schedule(width, self.series).blocks(last.start + 1, self.series)
        if (usual.index, usual.start, usual.size) == (last.index, last.start, last.size):
            return []
        return [
            "An earlier version began this run, in blocks of other sizes. The result is valid, "
            "but its seed alone does not give the same draws again."
        ]

    def _show(self, bar: ProgressBar, total: Summary) -> None:
        readings, n = self.estimator.read_targets(total), total.tally.n
        expected = self.rule.draws_expected(self.state.rule, readings, n)
        bar.show(n, expected, self.rule.status(readings))
