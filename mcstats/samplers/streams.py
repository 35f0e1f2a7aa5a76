"""The series of draws that make up a run: one, or one for each of several chains."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from mcstats.runtime.keywords import keyword
from mcstats.runtime.seeds import EARLY_DRAWS, FIRST_LOOK, Block, Purpose, Schedule
from mcstats.samplers.base import Sampler
from mcstats.samplers.columns import Draws, Labels, end_to_end, length_of
from mcstats.samplers.info import SamplerInfo


class Stream(NamedTuple):
    """One `chain` of the sampler that has this `name`, which is None if it is the only one."""

    name: str | None = None
    chain: int = 0


@dataclass(frozen=True)
class Streams:
    """Each stream draws its `share` of a block, and those are then `joined`."""

    samplers: Mapping[Any, Sampler]
    n_chains: int = 1
    #: No draw before this many can end the run, so their blocks may be few and large.
    first_look: int = FIRST_LOOK

    @classmethod
    def of(cls, sampler: Sampler) -> Self:
        return cls({None: sampler})

    def in_chains(self, count: int) -> Self:
        if count > 1 and not self.info.is_stateful:
            raise ValueError(
                f"{keyword('chains')} is for an mc.Chain, and {self.first.name} is not one. "
                f"Other models take {keyword('workers')}"
            )
        return self if count == self.n_chains else replace(self, n_chains=count)

    @cached_property
    def all(self) -> list[Stream]:
        return [Stream(name, chain) for chain in range(self.n_chains) for name in self.samplers]

    @cached_property
    def infos(self) -> dict[str | None, SamplerInfo]:
        """Of each sampler."""
        return {name: sampler.info for name, sampler in self.samplers.items()}

    @cached_property
    def info(self) -> SamplerInfo:
        """Of all the streams together."""
        if self.n_chains == 1:
            return self._info_of_one_chain()
        names = tuple(f"chain {number}" for number in range(1, self.n_chains + 1))
        return replace(self._info_of_one_chain(), chain_names=names)

    @cached_property
    def schedule(self) -> Schedule:
        own, count = self._schedule_of_one_chain(), self.n_chains
        if self.info.is_numbered:
            # Whatever the first look, the blocks must agree from where the draws depend on them.
            return replace(own, doubling_until=self.first_look, landmark=EARLY_DRAWS)
        if count == 1:
            return own
        first, largest, until = (count * x for x in (own.first, own.largest, own.doubling_until))
        return Schedule(first, largest, own.parts, multiple=count, doubling_until=until)

    @property
    def definition(self) -> dict[str, Any]:
        return {
            part if name is None else f"{part} of {name}": value
            for name, sampler in self.samplers.items()
            for part, value in sampler.definition.items()
        }

    def usable(self, n: int) -> int:
        """The most draws, up to `n`, at which a run can end."""
        if n < self.n_chains:
            raise ValueError(f"{n:,} steps in all are too few for {self.n_chains:,} chains")
        return min(sampler.usable(n) for sampler in self.samplers.values())

    def share(self, block: Block, stream: Stream) -> Block:
        if self.n_chains == 1:
            return block
        start, size = block.start // self.n_chains, block.size // self.n_chains
        keep = self.info.chain_lengths(block.keep)[stream.chain]
        return Block((int(Purpose.CHAIN), stream.chain + 1), block.index, start, size, keep)

    def picked(self, stream: Stream, draws: Draws) -> tuple[Draws, Collection[str]]:
        """The columns that the run needs of a stream's own; and the labels that `check` needs."""
        return draws, ()

    def joined(self, parts: Mapping[Stream, Draws]) -> Draws:
        """A block's columns, in each of which the chains follow one another."""
        chains: dict[str | None, list[Draws]] = {}
        for stream, draws in parts.items():
            chains.setdefault(stream.name, []).append(draws)
        return {k: x for each in chains.values() for k, x in end_to_end(each).items()}

    def length(self, draws: Draws) -> int:
        """How much a block adds to the run's `n`."""
        return self.first.length(draws)

    def check(self, labels: Collection[str], n: int) -> None:
        """At the first look, raise `ValueError` if something that was named has not been seen."""

    def origin(self, block: Block, offset: int | None) -> tuple[Block, int | None]:
        """The share, and the place in it, of one of a block's draws."""
        if self.n_chains == 1:
            return block, offset
        starts = np.cumsum([0, *self.info.chain_lengths(block.keep)])
        chain = int(starts.searchsorted(offset or 0, "right")) - 1
        share = self.share(block, Stream(chain=chain))
        return share, None if offset is None else offset - int(starts[chain])

    def as_saved(self, draws: Draws, block: Block, seed: int) -> Draws:
        """A block's draws, with any columns that a table of them shows besides."""
        if self.n_chains == 1:
            return self.first.as_saved(draws, block, seed)
        codes = np.repeat(np.arange(self.n_chains), self.info.chain_lengths(length_of(draws)))
        name = "chain number" if "chain" in draws else "chain"
        return {name: Labels(codes, tuple(range(1, self.n_chains + 1))), **draws}

    @cached_property
    def first(self) -> Sampler:
        return next(iter(self.samplers.values()))

    def _info_of_one_chain(self) -> SamplerInfo:
        return self.infos[None]

    def _schedule_of_one_chain(self) -> Schedule:
        return self.first.schedule
