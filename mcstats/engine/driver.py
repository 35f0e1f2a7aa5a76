"""The one loop. It owns the workers, the clock, the progress bar and the checkpoint."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar

from mcstats.engine.dispatch import Dispatcher
from mcstats.engine.estimator import Summary
from mcstats.engine.jobs import Drawn, Job
from mcstats.engine.log import OUTAGE, Log
from mcstats.engine.result import result_of
from mcstats.engine.run import Plan, Run
from mcstats.engine.source import Source
from mcstats.engine.walk import nothing_drawn
from mcstats.results.base import BaseResult
from mcstats.results.estimates import Result
from mcstats.runtime.backends import Cluster
from mcstats.runtime.errors import Interrupted, OutOfTime, SamplerError
from mcstats.runtime.keywords import can_set, keyword
from mcstats.runtime.progress import ProgressBar, SlowNotice
from mcstats.runtime.seeds import Seed, checked_seed
from mcstats.runtime.workers import ALONE, Pool, Workers, check_workers, open_pool
from mcstats.samplers.columns import Draws
from mcstats.storage.checkpoints import Checkpoint, PathLike, opened

if TYPE_CHECKING:
    from mcstats.engine.resuming import CheckpointEntry

R = TypeVar("R", bound=BaseResult)


@dataclass(frozen=True)
class Execution:
    """How a run is made. Only the seed bears on its result."""

    seed: Seed = None
    workers: Workers = None
    checkpoint: PathLike | Checkpoint | None = None
    allow_edits: bool = False
    progress: bool = False
    #: Its name in a checkpoint that holds several runs, each with a seed of its own.
    entry: str = "estimate"
    #: Runs that share one say only once between them that they are slow.
    notice: SlowNotice = field(default_factory=SlowNotice)
    #: For each block that counts, it is handed how many draws came before, and the block's own.
    sink: Callable[[int, Draws], None] | None = None

    def __post_init__(self) -> None:
        vars(self)["seed"] = checked_seed(self.seed)
        check_workers(self.workers)

    @contextmanager
    def opened(self, model: str) -> Iterator[tuple[Pool, Checkpoint]]:
        with (
            open_pool(self.workers) as pool,
            opened(self.checkpoint, model, self.seed, self.allow_edits) as checkpoint,
        ):
            yield pool, checkpoint


def execute(plan: Plan, execution: Execution) -> Result:
    return concluded(plan, execution, lambda result, _: result)


def concluded(plan: Plan, execution: Execution, conclude: Callable[[Result, Run], R]) -> R:
    """What a study makes of the result. Ctrl-C and a model's failure carry the same."""
    with _driven(plan, execution, conclude) as (driver, checkpoint):
        for _ in driver.looks():
            pass
        result = driver.result()
    return conclude(checkpoint.with_save_warning(result), driver.run)


def at_each_look(plan: Plan, execution: Execution) -> Iterator[Result]:
    """The result at each look from the first at which the run may stop."""
    with _driven(plan, execution, lambda result, _: result) as (driver, checkpoint):
        for n in driver.looks():
            if n >= plan.rule.first_look:
                yield driver.result()
        result = driver.result()
    # Whoever has the last result may never ask for another, so all is put away first.
    yield checkpoint.with_save_warning(result)


@contextmanager
def _driven(
    plan: Plan, execution: Execution, conclude: Callable[[Result, Run], BaseResult]
) -> Iterator[tuple["Driver", Checkpoint]]:
    def so_far(reason: str) -> BaseResult | None:
        # The draws may be what is at fault, and their error must not hide the first.
        with suppress(ValueError):
            if driver.halt(reason):
                return conclude(driver.result(), driver.run)
        return None

    with execution.opened(plan.streams.info.identity) as (pool, checkpoint):
        try:
            driver = Driver(plan, execution, pool, checkpoint)
        except KeyboardInterrupt:
            raise Interrupted(None) from None
        try:
            yield driver, checkpoint
        except KeyboardInterrupt:
            raise Interrupted(so_far("interrupted")) from None
        except SamplerError as error:
            error.result = so_far("failed")
            raise
        finally:
            driver.close()


class Driver:
    def __init__(
        self, plan: Plan, execution: Execution, pool: Pool, checkpoint: Checkpoint
    ) -> None:
        seed, max_time = checked_seed(execution.seed), plan.rule.criteria.max_time
        source = Source(plan.streams, checkpoint.seed if seed is None else seed)
        if pool.backend is not None:
            plan = replace(plan, notes=(*plan.notes, *_on_workers(plan, pool)))
        self.run = Run(plan, source)
        self.execution = execution
        self.entry: CheckpointEntry | None = None
        if checkpoint.path:
            from mcstats.engine import resuming

            keeps_calls = bool(source.info.calls_per_draw)
            self.entry = resuming.CheckpointEntry(
                checkpoint, execution.entry, source, plan.question, keeps_calls=keeps_calls
            )
            self.entry.recognise(pool, max_time)
            self.entry.resume(self.run)
        self.log = self.entry.log if self.entry else Log()
        self.dispatcher = Dispatcher(self._job(), pool, self.log, max_time)

    def looks(self) -> Iterator[int]:
        """Draw until the run stops, and yield its `n` at each look that does not stop it."""
        run = self.run
        try:
            with ProgressBar(self.execution.progress, run.source.info.unit) as bar:
                for _ in self._blocks(bar):
                    if run.is_look_due:
                        run.look()
                        if run.stop_reason:
                            break
                        yield run.position.n
        except OutOfTime:
            if not self.halt("max_time"):
                raise nothing_drawn(len(self.log)) from None
            self.run.check_for_repeats()
        except SamplerError:
            self.dispatcher.close(waits=True)
            raise
        self.dispatcher.close(waits=True)

    def halt(self, reason: str) -> bool:
        """Stop between looks, with every draw that can count. False if there is none."""
        self.dispatcher.close()
        if not self.run.stop_reason:
            with suppress(SamplerError):
                self._take_unfinished()
        if self.run.state.total is not None:
            self.run.halt(reason)
        return bool(self.run.intervals)

    def result(self) -> Result:
        if self.entry is None:
            return result_of(self.run, self.log)
        return result_of(self.run, self.log, self.entry.warnings, self.entry.notes)

    def close(self) -> None:
        self.dispatcher.close()
        if self.entry:
            self.entry.close()

    def _job(self) -> Job[Summary]:
        return Job(self.run.source, self.run.summariser(with_draws=self.execution.sink is not None))

    def _blocks(self, bar: ProgressBar) -> Iterator[None]:
        """Yields whenever the run holds draws that it may not have looked at."""
        run, entry = self.run, self.entry
        # A checkpoint is from just before a look, so that a new tolerance gets its own say.
        if run.state.total is not None:
            yield
        notice, unit = self.execution.notice.begun(), run.source.info.unit
        for drawn in self.dispatcher.blocks(run):
            if drawn:
                self._hand_to_sink(drawn)
                if entry:
                    entry.keep_block(run, drawn.summary.tally)
            elif entry:
                entry.keep_shares(run)
            if self.log.outage:
                stream, problem = self.log.outage
                name = run.source.streams.infos[stream].name
                raise SamplerError(f"{name} failed in {OUTAGE} draws in a row. It {problem}")
            n = run.position.n + (0 if drawn else len(self.log) // run.calls_per_draw)
            if run.rule.criteria.tolerances and self.dispatcher.has_drawn:
                notice.check(n, run.rule.first_look, unit)
            if drawn:
                yield
            if bar.due():
                self._show(bar, n)

    def _take_unfinished(self) -> None:
        run, info = self.run, self.run.source.info
        if not info.calls_per_draw or info.is_race or info.is_adaptive or run.position.n == run.cap:
            return
        n = run.position.n + self.dispatcher.cutter.finished(next(run.ask()))
        if n >= info.fewest:
            n = run.source.streams.usable(n)
        elif design := run.estimator.design.for_too_few():
            run.estimator = replace(run.estimator, design=design)
            self.dispatcher = Dispatcher(self._job(), ALONE, self.log)
        else:
            return
        if n > run.position.n and (drawn := self.dispatcher.cut_short(run, n - run.position.n)):
            self._hand_to_sink(drawn)

    def _hand_to_sink(self, drawn: Drawn[Summary]) -> None:
        if not (sink := self.execution.sink):
            return
        source, position = self.run.source, self.run.position
        if drawn.summary.draws and position.last:
            saved = source.streams.as_saved(drawn.summary.draws, position.last, source.seed)
            sink(position.n - drawn.position.n, saved)

    def _show(self, bar: ProgressBar, n: int) -> None:
        run = self.run
        if run.state.total is None:
            bar.show(n, None)
            return
        rule, state, intervals = run.rule, run.state.rule, run.read()
        expected = rule.draws_expected(state, intervals, run.position.n)
        bar.show(n, expected, rule.status(state, intervals))


def _on_workers(plan: Plan, pool: Pool) -> Iterator[str]:
    info = plan.streams.info
    if info.is_stateful and info.n_chains == 1:
        several = f" Several {keyword('chains')} would share them." if can_set("chains") else ""
        yield f"A chain is one run, step after step, so the workers were not used.{several}"
    if isinstance(pool.backend, Cluster):
        from mcstats.runtime.fingerprints import uses_random

        if uses_random(plan.streams.definition):
            yield (
                "Dask's own threads draw from the global generator of Python's random. If the "
                "model does too, its interval holds, but its seed will not repeat this run."
            )
