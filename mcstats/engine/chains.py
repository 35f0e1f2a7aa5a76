"""Several runs of one `Chain`, side by side, as one sampler."""

import pickle
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mcstats.engine.source import START, Source
from mcstats.runtime.keywords import keyword, option
from mcstats.runtime.streams import Block, Purpose, Schedule
from mcstats.runtime.workers import ALONE, START_SECONDS, Pool, SentTask
from mcstats.samplers.base import Sampler
from mcstats.samplers.columns import Draws, Labels, concatenated, copied


class Chains(Sampler):
    """A block is the next block of each chain in turn, and its state the list of their states."""

    unit = "steps"
    shares_out = True

    def __init__(self, chain: Sampler, count: int, pool: Pool = ALONE) -> None:
        if not chain.is_stateful:
            raise ValueError(
                f"{keyword('chains')} is for an mc.Chain, and {chain.name} is not one: its run "
                f"needs only {keyword('workers')} to be spread"
            )
        self.chain, self.pool, self.name, self.omits = chain, pool, chain.name, chain.omits
        self.dependence, self.signed = chain.dependence, chain.signed
        self.replayed_as = chain.replayed_as
        self.chain_names = tuple(f"chain {number}" for number in range(1, count + 1))
        self._sent: dict[int, SentTask] = {}

    def spread_over(self, pool: Pool) -> Self:
        return type(self)(self.chain, self.n_chains, pool)

    @property
    def schedule(self) -> Schedule:
        own, count = self.chain.schedule, self.n_chains
        first, largest, until = (count * x for x in (own.first, own.largest, own.doubling_until))
        return Schedule(first, largest, own.parts, multiple=count, doubling_until=until)

    @property
    def definition(self) -> dict[str, Any]:
        return self.chain.definition

    @property
    def identity(self) -> str:
        return self.chain.identity

    def usable(self, n: int) -> int:
        if n < self.n_chains:
            raise ValueError(f"{n:,} steps in all are too few for {self.n_chains:,} chains")
        return n

    def is_auxiliary(self, name: str) -> bool:
        return self.chain.is_auxiliary(name)

    def draw_block(
        self, block: Block, seed: int, state: Any, deadline: float | None
    ) -> tuple[Draws, list[Any]]:
        source, backend = Source(self.chain, seed), self.pool.backend
        travels = backend is not None and not backend.shares_memory
        if seed not in self._sent:
            self._sent[seed] = self.pool.sent(_Advance(source, travels))
        states = state or [None] * self.n_chains
        items = [(self._own(block, i), _packed(x) if travels else x) for i, x in enumerate(states)]
        items = items[: block.keep]  # a run's last block may not have a step for every chain
        if deadline and block.index == 0:
            deadline = max(deadline, time.time() + START_SECONDS)
        parts, states, before = [], [], START
        drawn: Iterable[Any] = self.pool.map(self._sent[seed], items, None, deadline)
        for (own, _), (draws, after) in drawn:
            before = source.after(before, own, source.position_of(draws, None))
            parts.append(draws)
            states.append(pickle.loads(after) if travels else after)
        return {name: concatenated([x[name] for x in parts]) for name in parts[0]}, states

    def origin(self, block: Block, offset: int | None) -> tuple[Block, int | None]:
        starts = np.cumsum([0, *self.chain_lengths(block.keep)])
        place = int(starts.searchsorted(offset or 0, "right")) - 1
        return self._own(block, place), None if offset is None else offset - int(starts[place])

    def as_saved(self, draws: Draws, block: Block, seed: int) -> Draws:
        codes = np.repeat(np.arange(self.n_chains), self.chain_lengths(self.length(draws)))
        name = "chain number" if "chain" in draws else "chain"
        return {name: Labels(codes, tuple(range(1, self.n_chains + 1))), **draws}

    def _own(self, block: Block, place: int) -> Block:
        """One chain's part of a block."""
        start, size = block.start // self.n_chains, block.size // self.n_chains
        keep = self.chain_lengths(block.keep)[place]
        return Block((int(Purpose.CHAIN), place + 1), block.index, start, size, keep)


@dataclass(frozen=True)
class _Advance:
    """Draws one chain's block. A state that `travels` to another process is pickled both ways."""

    source: Source
    travels: bool

    def __call__(self, item: tuple[Block, Any]) -> tuple[Draws, Any]:
        block, state = item
        if not self.travels:
            draws, state = self.source.draw(block, state)
            return copied(draws), state  # the model may fill the same array for the next chain
        draws, state = self.source.draw(block, pickle.loads(state))
        return draws, _packed(state)


def _packed(state: Any) -> bytes:
    from mcstats.runtime.pickling import dumps

    try:
        return dumps(state)
    except Exception as error:
        raise ValueError(
            f"the chain's state cannot be sent to other processes ({error}): keep only plain data "
            f"in it, run it without workers, or give {option('chains', 1)}"
        ) from None
