"""A sampler with its seed, and saying where in a run it failed."""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.errors import DrawError, SamplerError
from mcstats.runtime.streams import MAIN_SERIES, Block
from mcstats.runtime.watching import OwnGenerators
from mcstats.samplers.base import Sampler
from mcstats.samplers.columns import (
    NUMBER,
    AnyColumn,
    Categories,
    Curves,
    Draws,
    Labels,
    Ragged,
    changed_form,
)
from mcstats.samplers.outputs import changed_keys
from mcstats.storage.packing import pack

ENDLESS = 2**62


@dataclass(frozen=True)
class Source:
    """A sampler and a seed, which between them fix every block."""

    sampler: Sampler
    seed: int
    #: Whether it was sent to a worker, which then has its own copy of the model.
    is_copy: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.sampler, self.seed, True)

    def draw(self, block: Block, state: Any, deadline: float | None = None) -> tuple[Draws, Any]:
        try:
            return self.sampler.draw_block(block, self.seed, state, deadline)
        except DrawError as error:
            raise self.failure(block, error.problem, error.offset) from error.__cause__

    @cached_property
    def own_generators(self) -> OwnGenerators:
        from mcstats.runtime.fingerprints import generators_in

        return OwnGenerators(generators_in(self.sampler.definition))

    def blocks(
        self, cap: int, drawn: Callable[[], int], series: tuple[int, ...], after: Block | None
    ) -> Iterator[Block]:
        """The blocks up to `cap`. Where their lengths vary, `drawn` says how far they have got."""
        if self.sampler.has_exact_blocks:
            yield from self.sampler.schedule.blocks(cap, series, after)
            return
        for block in self.sampler.schedule.blocks(ENDLESS, series, after):
            if drawn() >= cap:
                return
            yield replace(block, keep=cap - drawn())

    def check_keys(self, block: Block, found: Sequence[str], expected: Sequence[str]) -> None:
        if found != expected and set(found) != set(expected) and not self.sampler.open_outputs:
            raise self.failure(block, changed_keys(found, expected), 0)

    def checked_forms(
        self, block: Block, found: Mapping[str, str], before: Mapping[str, str] | None
    ) -> Mapping[str, str]:
        """The outputs' forms after this block, which may settle some but change none."""
        if before is None or found == before:
            return found
        pairs = {
            name: (before.get(name, NUMBER), found.get(name, NUMBER))
            for name in {**before, **found}
        }
        for name, (old, new) in pairs.items():
            if old and new and old != new:
                raise self.failure(block, changed_form(name, new, old), 0)
        return {name: old or new for name, (old, new) in pairs.items() if NUMBER not in (old, new)}

    def failure(self, block: Block, problem: str, offset: int | None) -> SamplerError:
        first = block.start + 1
        if offset is None:
            draw, where = first, f"on draws {first} to {block.start + block.size}"
        else:
            draw = first + offset
            where = f"on draw {draw}"
        series = "" if block.series == MAIN_SERIES else f", series={block.series}"
        omitting = ', missing="omit"' * self.sampler.omits
        return SamplerError(
            f"{where}, {self.sampler.name} {problem}. "
            f"Replay it with mc.replay(sampler, seed={self.seed}, draw={draw}{series}{omitting})"
        )


def digest(draws: Draws) -> str:
    """Checkpoints store these, so the same draws must always give the same one."""
    columns = {name: comparable(draws[name]) for name in sorted(draws)}
    return hashlib.sha256(json.dumps(pack(columns, {})).encode()).hexdigest()[:16]


def comparable(column: AnyColumn) -> NDArray[np.float64]:
    if isinstance(column, Categories):  # whose codes differ from block to block
        checksums = [zlib.crc32(x.encode(errors="replace")) for x in column.names]
        return np.array([*checksums, -1], float).take(column.codes)
    if isinstance(column, Ragged):
        return np.concatenate([column.counts, column.values], dtype=float)
    if isinstance(column, Curves):
        return np.asarray(np.nan_to_num(column.values).ravel(), float)
    return np.asarray(column.codes if isinstance(column, Labels) else column, float)
