"""Drawing one block, and saying where in the run a model failed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mcstats.inference.estimator import Estimator, Tally
from mcstats.runtime import checks
from mcstats.runtime.errors import DrawError, SamplerError
from mcstats.runtime.memory import keep_freed_blocks
from mcstats.runtime.streams import Block, Purpose
from mcstats.samplers.base import SOLE_OUTPUT, Design, Draws, Labels, Sampler
from mcstats.samplers.functions import SamplerLike, as_sampler
from mcstats.samplers.outputs import changed_keys

_ENDLESS = 2**62


@dataclass(frozen=True)
class Source:
    """A sampler and a seed, which between them fix every block."""

    sampler: Sampler
    seed: int

    def draw(self, block: Block, deadline: float | None = None) -> Draws:
        try:
            return self.sampler.draw_block(block, self.seed, deadline)
        except DrawError as error:
            raise self.failure(block, error.problem, error.offset) from error.__cause__

    def blocks(
        self, cap: int, drawn: Callable[[], int], series: tuple[int, ...] = (Purpose.ESTIMATE,)
    ) -> Iterator[Block]:
        """The blocks up to `cap`. Tours end where they will, so `drawn` says how far they got."""
        if self.sampler.design is not Design.TOURS:
            yield from self.sampler.schedule.blocks(cap, series)
            return
        for block in self.sampler.schedule.blocks(_ENDLESS, series):
            if drawn() >= cap:
                return
            yield replace(block, keep=cap - drawn())

    def draws(
        self, n: int, series: tuple[int, ...] = (Purpose.ESTIMATE,)
    ) -> Iterator[tuple[int, Draws]]:
        """Each block of the first `n` draws, after the count that it brings the run to."""
        source = Source(self.sampler.begin(), self.seed)
        keys: list[str] = []
        done = 0
        blocks = self.blocks(n, lambda: done, series)
        for block in blocks:
            draws = source.draw(block)
            keys = keys or list(draws)
            self.check_keys(block, list(draws), keys)
            done += self.sampler.length(draws)
            yield done, draws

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
        series = "" if block.series == (Purpose.ESTIMATE,) else f", series={_plain(block.series)}"
        return SamplerError(
            f"{where}, {self.sampler.name} {problem}. "
            f"Replay it with mc.replay(sampler, seed={self.seed}, draw={draw}{series})"
        )


@dataclass(frozen=True)
class Job:
    """All that is needed to turn any block into its tally, here or on a worker."""

    source: Source
    estimator: Estimator

    def __call__(self, block: Block, deadline: float | None = None) -> tuple[list[str], Tally]:
        keep_freed_blocks()
        draws = self.source.draw(block, deadline)
        return list(draws), self.estimator.summarise(draws, block.start)


def replay(sampler: SamplerLike, *, seed: int, draw: int, series: tuple[int, ...] = (0,)) -> Any:
    """Make one draw of a run again, as an error message suggests, without the run before it.

    Only a `Chain` has to start from the beginning.

    Parameters
    ----------
    sampler : callable or sampler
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
    source = Source(as_sampler(sampler).begin(), checks.whole("seed", seed, 0))
    design = source.sampler.design
    blocks = source.sampler.schedule.blocks(checks.whole("draw", draw, 1), series)
    first = last = next(blocks)
    keys = None
    for following in blocks:
        if last is first or design is Design.CHAIN:
            keys = list(source.draw(last))
        last = following
    draws = source.draw(replace(last, keep=_ENDLESS) if design is Design.TOURS else last)
    source.check_keys(last, list(draws), keys or list(draws))
    row = {
        name: x.names[x.codes[-1]] if isinstance(x, Labels) else x[-1].item()
        for name, x in draws.items()
    }
    return row[SOLE_OUTPUT] if list(row) == [SOLE_OUTPUT] else row


def _plain(series: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(int, series))
