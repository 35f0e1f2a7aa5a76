"""Several options on common random numbers, as one sampler that draws only those still running."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mcstats.engine.audit import audited_draw
from mcstats.engine.estimator import Estimator
from mcstats.engine.source import Source
from mcstats.engine.specification import Specification
from mcstats.runtime.keywords import keyword
from mcstats.runtime.streams import Block, Purpose, Schedule
from mcstats.runtime.text import listing
from mcstats.runtime.workers import ALONE, Pool, SentTask
from mcstats.samplers.base import Sampler
from mcstats.samplers.columns import Categories, Draws, Observed, Ragged, missing_in
from mcstats.statistics.base import Statistic
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.pooled import Pooled
from mcstats.statistics.smooth import Mean, Ratio
from mcstats.stopping.selection import IGNORES_RNG, LEAST_BLOCK

# A block of a few options is cut into about this many parts, so that workers can share it.
_PARTS = 32


class Options(Sampler):
    """Its state is the places of the options that draw, and `n` counts the draws of them all.

    A block has a row for each: the numerators and denominators of its target, and its flags.
    If it `omits`, it also has every option's count of gaps.
    """

    is_replayable = False
    is_stateful = shares_out = True
    has_exact_blocks = False
    is_audited = False  # each option is, by itself

    def __init__(
        self, name: str, options: dict[str, Sampler], specification: Specification, first_stage: int
    ) -> None:
        self.name, self.options, self.pool = name, options, ALONE
        self.first_stage, self.omits = first_stage, specification.request.omits
        self._estimators = [specification.estimator(x) for x in options.values()]
        self._schedules = [x.schedule for x in options.values()]
        self._sent: dict[int, SentTask] = {}

    def spread_over(self, pool: Pool) -> Self:
        made = copy.copy(self)
        made.pool, made._sent = pool, {}
        return made

    @property
    def schedule(self) -> Schedule:
        largest = min(2**22 // len(self.options), 8192)
        are_cheap = all(x.is_vectorized for x in self.options.values())
        until = self.first_stage if are_cheap else 0
        return Schedule(LEAST_BLOCK, largest, parts=20, doubling_until=until)

    @property
    def parts(self) -> list[Sampler]:
        return list(self.options.values())

    @property
    def definition(self) -> dict[str, Any]:
        each = (
            (name, *x) for name, option in self.options.items() for x in option.definition.items()
        )
        return {f"{part} of {name}": value for name, part, value in each}

    @property
    def identity(self) -> str:
        return f"select_best({', '.join(f'{k}={x.identity}' for k, x in self.options.items())})"

    def length(self, draws: Draws) -> int:
        return int(np.size(draws["numerators"]))  # type: ignore[arg-type]

    def draw_block(
        self, block: Block, seed: int, state: Any, deadline: float | None
    ) -> tuple[Draws, Any]:
        running = state or range(len(self.options))
        if seed not in self._sent:
            sources = [Source(x, seed) for x in self.options.values()]
            self._sent[seed] = self.pool.sent(_Totals(sources, self._estimators))
        items = (
            (row, place, *part, deadline)
            for row, place in enumerate(running)
            for part in self._parts(block, place, len(running))
        )
        totals, flags = np.empty((2, len(running), block.size)), np.ones((len(running), 3), bool)
        done: Iterator[Any] = self.pool.map(
            self._sent[seed], items, lambda item: item[3].size, deadline
        )
        gaps = np.zeros(len(self.options), np.int64)
        for (row, place, start, part, _), (own, found, missing) in done:
            totals[:, row, start : start + part.size] = own
            flags[row] &= found
            gaps[place] += missing
        draws: Draws = {"numerators": totals[0], "denominators": totals[1], "flags": flags}
        return draws | {"gaps": gaps} if self.omits else draws, state

    def _parts(self, block: Block, place: int, running: int) -> Iterator[tuple[int, Block]]:
        """One option's own blocks, each with its start. Each part is a series that can replay."""
        schedule = self._schedules[place]
        is_one_at_a_time = schedule.first <= 2
        count = min(block.size, -(-_PARTS // running)) if is_one_at_a_time else 1
        for part in range(count):
            start, end = (block.size * x // count for x in (part, part + 1))
            series = Purpose.REPLICATE, end - start, block.index, part
            yield from ((start + x.start, x) for x in schedule.blocks(end - start, series))


@dataclass(frozen=True)
class _Totals:
    """Draws a block of one option, and keeps only what its target needs."""

    sources: list[Source]
    estimators: list[Estimator]

    def __call__(
        self, item: tuple[int, int, int, Block, float | None]
    ) -> tuple[Any, list[bool], int]:
        """Its totals, its flags, and how many of its draws had no value."""
        _, place, _, block, deadline = item
        source, is_first = self.sources[place], (*block.series[2:], block.index) == (0, 0, 0)
        if is_first:
            draws, _, audit = audited_draw(source, block, None, deadline)
        else:
            draws, audit = source.draw(block, None, deadline)[0], None
        try:
            statistic = _target(self.estimators[place], draws)
        except ValueError as error:
            raise ValueError(f"for {source.sampler.name}, {error}") from None
        totals, flags = _totals(statistic, draws)
        # Flags are joined by "and", so a block that was not audited must leave this one alone.
        flags.insert(IGNORES_RNG, bool(audit and audit.unused) or not is_first)
        columns = (draws[x] for x in statistic.outputs if x in draws)
        gaps = max((missing_in(x) for x in columns if not isinstance(x, Observed)), default=0)
        return totals, flags, gaps


def _target(estimator: Estimator, draws: Draws) -> Statistic:
    targets = estimator.estimands(Outputs.of(draws)).targets
    if len(targets) != 1:
        raise ValueError(
            f"options are ranked by one statistic, and there are {listing(x.name for x in targets)}"
            f": choose one with {keyword('target')}"
        )
    found = targets[0].statistic
    found = found.statistic if isinstance(found, Pooled) else found
    if not isinstance(found, Mean | Ratio):
        raise ValueError(
            f"{targets[0].name!r} is not a mean, a probability or a ratio, and only those can be "
            "ranked. In place of a quantile, try the chance of passing a value, such as '> 30'"
        )
    return found


def _totals(statistic: Any, draws: Draws) -> tuple[Any, list[bool]]:
    """The numerators and denominators; whether they are trials, and whether a probability."""
    *denominator, column = (term.of(draws, {}) for term in statistic.terms)
    if denominator:
        return np.array([column, *denominator], float), [False, False]
    if isinstance(column, Ragged):
        is_probability = column.values.dtype == bool or not len(column.values)
        return np.array([column.totals(), column.counts]), [False, bool(is_probability)]
    text = draws.get(statistic.outputs[0])
    present = text.codes >= 0 if isinstance(text, Categories) else np.ones(len(column), bool)
    is_probability = column.dtype == bool
    return np.array([column, present], float), [
        bool(is_probability and present.all()),
        is_probability,
    ]
