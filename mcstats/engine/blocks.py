"""Drawing one block, and saying where in the run a model failed."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.engine.audit import AUDITED_DRAWS, Audit, merged
from mcstats.inference.estimator import Estimator, Tally
from mcstats.runtime import checks
from mcstats.runtime.arrays import keep_freed_blocks
from mcstats.runtime.errors import DrawError, NothingDrawn, SamplerError
from mcstats.runtime.fingerprints import generators_in
from mcstats.runtime.keywords import keyword
from mcstats.runtime.streams import Block, Purpose
from mcstats.runtime.watching import OwnGenerators, WatchedBlock
from mcstats.runtime.workers import ALONE, Pool
from mcstats.samplers.base import SOLE_OUTPUT, Design, Draws, Labels, Sampler, check_clock, copied
from mcstats.samplers.functions import SamplerLike, as_sampler
from mcstats.samplers.outputs import changed_keys
from mcstats.samplers.paired import Paired
from mcstats.storage.packing import pack

ENDLESS = 2**62

# A worker makes an audited block twice, unless it took longer than this.
_MOST_SECONDS_REDRAWN = 1.0


@dataclass(frozen=True)
class Source:
    """A sampler and a seed, which between them fix every block."""

    sampler: Sampler
    seed: int
    #: Whether it was sent to a worker, which then has its own copy of the model.
    is_copy: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.sampler, self.seed, True)

    def draw(self, block: Block, deadline: float | None = None) -> Draws:
        try:
            return self.sampler.draw_block(block, self.seed, deadline)
        except DrawError as error:
            raise self.failure(block, error.problem, error.offset) from error.__cause__

    def audited_draw(self, block: Block, deadline: float | None) -> tuple[Draws, Audit | None]:
        """A block, and what it shows of where the model's chance comes from, if anything."""
        is_early = block.start < AUDITED_DRAWS
        # A second generator does harm only where workers have copies of it.
        on_worker = self.is_copy and block.series == (Purpose.ESTIMATE,)
        if not (is_early or on_worker) or self.sampler.design is not Design.INDEPENDENT:
            return self.draw(block, deadline), None
        watched, began = WatchedBlock(**vars(block)), time.monotonic()
        own = self._own_generators if on_worker else None
        draws = self.draw(watched if is_early else block, deadline)
        audit = None
        if is_early:
            generators = zip(self.sampler.models, watched.generators, strict=True)
            audit = Audit(tuple(name for name, rng in generators if not rng.used))
        is_quick = time.monotonic() - began < _MOST_SECONDS_REDRAWN
        if own and is_quick and (is_early or own.have_moved()):
            # They may have been seeded from rng, which only drawing again can tell.
            draws = copied(draws)
            if digest(self.draw(block, deadline)) != digest(draws):
                audit = replace(audit or Audit(tuple(self.sampler.models)), repeatable=False)
        return draws, audit

    @cached_property
    def _own_generators(self) -> OwnGenerators:
        return OwnGenerators(generators_in(self.sampler.definition))

    def blocks(
        self,
        cap: int,
        drawn: Callable[[], int],
        series: tuple[int, ...] = (Purpose.ESTIMATE,),
        after: Block | None = None,
    ) -> Iterator[Block]:
        """The blocks up to `cap`. Cycles end where they will, so `drawn` says how far they got."""
        if self.sampler.design is not Design.TOURS:
            yield from self.sampler.schedule.blocks(cap, series, after)
            return
        for block in self.sampler.schedule.blocks(ENDLESS, series, after):
            if drawn() >= cap:
                return
            yield replace(block, keep=cap - drawn())

    def draws(
        self,
        n: int,
        series: tuple[int, ...] = (Purpose.ESTIMATE,),
        *,
        pool: Pool = ALONE,
        deadline: float | None = None,
    ) -> Iterator[tuple[int, Draws, Audit]]:
        """Each block of the first `n` draws, between the count and the audit of the run so far."""
        source = Source(self.sampler.begin(), self.seed)
        pool = ALONE if self.sampler.design is Design.CHAIN else pool
        keys: list[str] = []
        done, audit = 0, None
        blocks = self.blocks(n, lambda: done, series)
        draw = partial(source._draw_to_keep, deadline=deadline)
        for block, (draws, seen) in pool.map(draw, blocks, lambda block: block.size):
            if self.sampler.length(draws) > n - done:
                draws, _ = draw(replace(block, keep=n - done))  # its cycles ran past the end
            keys = keys or list(draws)
            self.check_keys(block, list(draws), keys)
            done += self.sampler.length(draws)
            audit = merged(audit, seen)
            yield done, draws, audit or Audit()
            if done == n:
                return

    def _draw_to_keep(self, block: Block, deadline: float | None) -> tuple[Draws, Audit | None]:
        check_clock(deadline)
        draws, audit = self.audited_draw(block, deadline)
        return copied(draws), audit

    def check_keys(self, block: Block, found: Sequence[str], expected: Sequence[str]) -> None:
        may_change = self.sampler.design is Design.TOURS  # a label may turn up at any time
        if found != expected and set(found) != set(expected) and not may_change:
            raise self.failure(block, changed_keys(found, expected), 0)

    def failure(self, block: Block, problem: str, offset: int | None) -> SamplerError:
        first = block.start + 1
        if offset is None:
            draw, where = first, f"on draws {first} to {block.start + block.size}"
        else:
            draw = first + offset
            where = f"on draw {draw}"
        series = "" if block.series == (Purpose.ESTIMATE,) else f", series={block.series}"
        return SamplerError(
            f"{where}, {self.sampler.name} {problem}. "
            f"Replay it with mc.replay(sampler, seed={self.seed}, draw={draw}{series})"
        )


@dataclass(frozen=True)
class Job:
    """All that is needed to turn any block into its tally, here or on a worker."""

    source: Source
    estimator: Estimator
    deadline: float | None = None

    def __call__(self, block: Block) -> tuple[list[str], Tally, Audit | None]:
        keep_freed_blocks()
        # Even a run that is out of time at once has its first block to show.
        draws, audit = self.source.audited_draw(block, self.deadline if block.index else None)
        try:
            return list(draws), self.estimator.summarise(draws, block.start), audit
        except DrawError as error:
            raise self.source.failure(block, error.problem, error.offset) from None

    def series(self, n: int, series: tuple[int, ...]) -> tuple[Tally, Audit]:
        """The tally of a whole run of fixed size, drawn in one place."""
        keep_freed_blocks()
        total = None
        for _, draws, audit in self.source.draws(n, series, deadline=self.deadline):
            total = self.estimator.fold(
                total, self.estimator.summarise(draws, total.n if total else 0)
            )
            found = total, audit
        return found


def digest(draws: Draws) -> str:
    """Checkpoints store these, so the same draws must always give the same one."""
    columns = {name: comparable(draws[name]) for name in sorted(draws)}
    return hashlib.sha256(json.dumps(pack(columns, {})).encode()).hexdigest()[:16]


def comparable(column: NDArray[Any] | Labels) -> NDArray[np.float64]:
    return np.asarray(column.codes if isinstance(column, Labels) else column, float)


def nothing_drawn() -> NothingDrawn:
    return NothingDrawn(
        f"{keyword('max_time')} ran out before the first draw was made: the model hangs or needs "
        "more time, or there is no worker"
    )


def replayed_by(error: SamplerError, sampler: str) -> SamplerError:
    """`error`, for a caller whose own name for what failed is not "sampler"."""
    return SamplerError(str(error).replace("mc.replay(sampler,", f"mc.replay({sampler},"))


def replay(
    sampler: SamplerLike | Mapping[str, SamplerLike],
    *,
    seed: int,
    draw: int,
    series: tuple[int, ...] = (0,),
) -> Any:
    """Make one draw of a run again, as an error message suggests, without the run before it.

    Only a `Chain` has to start from the beginning.

    Parameters
    ----------
    sampler : callable or sampler
        Or the dict of them that `compare` was given.
    seed : int
    draw : int
        Which draw, counting from 1.
    series : tuple of int
        Which of a study's runs it was in. The error message gives it.

    Returns
    -------
    number or dict
        The draw. If it fails again, the same error is raised, for a debugger to step into.
    """
    model = Paired.of(sampler) if isinstance(sampler, Mapping) else as_sampler(sampler)
    source = Source(model.begin(), checks.whole("seed", seed, 0))
    design = source.sampler.design
    blocks = source.sampler.schedule.blocks(checks.whole("draw", draw, 1), series)
    first = last = next(blocks)
    keys = None
    for following in blocks:
        if last is first or design is Design.CHAIN:
            keys = list(source.draw(last))
        last = following
    draws = source.draw(replace(last, keep=ENDLESS) if design is Design.TOURS else last)
    source.check_keys(last, list(draws), keys or list(draws))
    row = {
        name: x.names[x.codes[-1]] if isinstance(x, Labels) else x[-1].item()
        for name, x in draws.items()
    }
    return row[SOLE_OUTPUT] if list(row) == [SOLE_OUTPUT] else row
