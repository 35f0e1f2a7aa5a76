"""Drawing a block so that chance from outside its `rng` repeats with the seed, or is refused."""

import copy
from typing import Any

from mcstats.runtime import global_generators
from mcstats.runtime.errors import SamplerError
from mcstats.runtime.streams import Block, Purpose
from mcstats.runtime.watching import OwnGenerators
from mcstats.samplers.base import Sampler
from mcstats.samplers.columns import Draws, copied

# To be drawn twice, a chain's block needs a copy of the state. Only so many first ones get that.
_CHAIN_BLOCKS_CHECKED = 8


class Chance:
    """What one process has learnt of a sampler's generators. It never changes a block's draws."""

    def __init__(self, sampler: Sampler, seed: int, on_worker: bool) -> None:
        self.sampler, self.seed = sampler, seed
        #: Whether the model uses a global generator; None until it has drawn.
        self.uses_globals: bool | None = None
        self._calls_model = not (sampler.shares_out or sampler.is_data)
        self._is_seeding_checked = False
        self._watch, self._own = global_generators.Watch(), None
        if (
            on_worker and self._calls_model
        ):  # only there does a generator that the model holds have copies
            from mcstats.runtime.fingerprints import generators_in

            if held := generators_in(sampler.definition):
                self._own = OwnGenerators(held)

    def draw(self, block: Block, state: Any, deadline: float | None) -> tuple[Draws, Any]:
        if not self._calls_model:
            return self.sampler.draw_block(block, self.seed, state, deadline)
        if not self._own or (self.sampler.is_stateful and block.index >= _CHAIN_BLOCKS_CHECKED):
            return self._repeatably(block, state, deadline)
        before = copy.deepcopy(state)
        draws, state = self._repeatably(block, state, deadline)
        if self._own.have_moved():
            # They may have been seeded from rng, and then the same block ends in the same place.
            draws = copied(draws)
            self._repeatably(block, before, deadline)
            if self._own.differ():
                raise SamplerError(
                    f"{self.sampler.name} draws from a generator of its own. Each worker has a "
                    "copy of that, so the model repeats itself. Take every random number from "
                    "rng, or from a generator that is made from the draw's seed"
                )
        return draws, state

    def _repeatably(self, block: Block, state: Any, deadline: float | None) -> tuple[Draws, Any]:
        """The global generators are seeded for a first block, and after that only if needed."""
        sampler = self.sampler
        if self._may_use_globals():
            with global_generators.lent(sampler):
                if self._may_use_globals():  # another thread may just have found out
                    return self._seeded(block, state, deadline)
        before = self._watch.position()
        drawn = sampler.draw_block(block, self.seed, state, deadline)
        if self._watch.position() == before:
            return drawn
        if sampler.is_stateful:  # the state before this block is gone
            self.uses_globals = True
            return drawn
        with global_generators.lent(sampler):
            return self._seeded(block, state, deadline)

    def _may_use_globals(self) -> bool:
        return self.uses_globals is not False

    def _seeded(self, block: Block, state: Any, deadline: float | None) -> tuple[Draws, Any]:
        global_generators.seed_for(self.seed, *block.series, block.index)
        before = self._watch.position()
        draws, state = self.sampler.draw_block(block, self.seed, state, deadline)
        has_moved = self._watch.position() != before
        self.uses_globals = bool(self.uses_globals) or has_moved
        if has_moved and block.index == 0 and not self._is_seeding_checked:
            draws, state = copied(draws), _copy_of(state)
            first = self.sampler.schedule.first
            other = Block((Purpose.GLOBAL,), 0, 0, first, first)
            global_generators.refuse_constant_seed(
                self.sampler.name, lambda: self._afresh(other, deadline)
            )
            self._is_seeding_checked = True
        return draws, state

    def _afresh(self, block: Block, deadline: float | None) -> None:
        global_generators.seed_for(self.seed, *block.series, block.index)
        self.sampler.draw_block(block, self.seed, None, deadline)


def _copy_of(state: Any) -> Any:
    """A chain's `start` may hand out the same object again."""
    try:
        return copy.deepcopy(state)
    except TypeError:  # it holds a file or a generator function, say
        return state
