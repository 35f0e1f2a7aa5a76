"""A checked request for one run, and the workers and checkpoint that it holds while it lasts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from mcstats.engine.resuming import CheckpointEntry
from mcstats.engine.run import Run
from mcstats.engine.source import Source
from mcstats.inference.question import Question
from mcstats.results.estimates import Result
from mcstats.runtime.streams import resolve_seed
from mcstats.runtime.workers import ALONE, Workers, check_workers, open_pool
from mcstats.samplers.base import Sampler
from mcstats.storage.checkpoints import Checkpoint, PathLike, opened


@dataclass(frozen=True)
class Plan:
    """Given an open `checkpoint`, the run is kept there under `slot`, with a seed of its own."""

    sampler: Sampler
    question: Question
    seed: int | None
    workers: Workers = None
    checkpoint: PathLike | Checkpoint | None = None
    progress: bool = False
    slot: str = "estimate"

    def __post_init__(self) -> None:
        resolve_seed(self.seed)
        check_workers(self.workers)
        self.question.check_suits(self.sampler)

    def finish(self) -> Result:
        """The last result, without the cost of building the others."""
        (result,) = self.results(at_each_look=False)
        return result

    def results(self, at_each_look: bool) -> Iterator[Result]:
        with (
            open_pool(self.workers) as pool,
            opened(self.checkpoint, self.sampler.identity, self.seed) as checkpoint,
        ):
            seed = checkpoint.seed if self.seed is None else resolve_seed(self.seed)
            source = Source(self.sampler, seed)
            judge = self.question.judge(source.sampler, seed)
            if source.sampler.is_stateful and pool.backend is not None:
                serial = "A chain is one run, step after step, so the workers were not used."
                pool, judge = ALONE, replace(judge, notes=[*judge.notes, serial])
            slot = CheckpointEntry(
                checkpoint,
                self.slot,
                source,
                self.question.fixed,
                pool,
                self.question.goal.max_time,
            )
            run = Run(source, judge, pool, slot, progress=self.progress)
            for result in run.results(at_each_look):
                if not result.stop_reason:
                    yield result
        # Whoever has the last result may never ask for another, so all is put away first.
        yield checkpoint.with_save_warning(result)
