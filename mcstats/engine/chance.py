"""Drawing a block so that chance from outside its `rng` repeats with the seed, or is refused."""

import copy
import secrets
import threading
from typing import Any

from mcstats.runtime import global_generators
from mcstats.runtime.errors import SamplerError
from mcstats.runtime.seeds import Block, Purpose
from mcstats.runtime.watching import OwnGenerators
from mcstats.samplers.base import Sampler
from mcstats.samplers.calls import Calls, Paused
from mcstats.samplers.columns import Draws, copied
from mcstats.samplers.in_turn import OneAtATime
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.seeded import Seeded

# To be drawn twice, a chain's block needs a copy of the state. Only so many first ones get that.
_CHAIN_BLOCKS_CHECKED = 8


class Chance:
    """What one process has learnt of a sampler's generators. It never changes a block's draws."""

    def __init__(self, sampler: Sampler, info: SamplerInfo, seed: int, on_worker: bool) -> None:
        self.sampler, self.info, self.seed = sampler, info, seed
        #: Whether the model uses a global generator; None until it has drawn.
        self.uses_globals: bool | None = None
        self._is_seeding_checked, self._seeds_itself = False, isinstance(sampler, Seeded)
        self._watch, self._own = global_generators.Watch(), None
        if on_worker and info.is_external:  # a worker that was forked has its parent's
            global_generators.seed_for(secrets.randbits(128))
        if on_worker:  # only there does a generator that the model holds have copies
            from mcstats.runtime.fingerprints import generators_in

            if held := generators_in(sampler.definition):
                self._own = OwnGenerators(held)

    def draw(self, block: Block, state: Any, calls: Calls) -> tuple[Draws, Any]:
        if self.info.is_data or self.info.is_external:
            drawn = self._plainly(block, state, calls)
            if self._own and self._own.have_moved():
                raise self._copied_generator()
            return drawn
        if not self._own or (self.info.is_stateful and block.index >= _CHAIN_BLOCKS_CHECKED):
            return self._repeatably(block, state, calls)
        before = copy.deepcopy(state)
        draws, state = self._repeatably(block, state, calls)
        if self._own.have_moved():
            # They may have been seeded from rng, and then the same block ends in the same place.
            draws = copied(draws)
            self._repeatably(block, before, calls.apart())
            if self._own.differ():
                raise self._copied_generator()
        return draws, state

    def _copied_generator(self) -> SamplerError:
        return SamplerError(
            f"{self.sampler.name} draws from a generator of its own. Each worker has a copy of "
            "that, so the model repeats itself. Take every random number from rng, or from a "
            "generator that is made from the draw's seed"
        )

    def _plainly(self, block: Block, state: Any, calls: Calls) -> tuple[Draws, Any]:
        try:
            return self.sampler.draw_block(block, self.seed, state, calls)
        except Paused:
            return {}, None

    def _repeatably(self, block: Block, state: Any, calls: Calls) -> tuple[Draws, Any]:
        """The global generators are seeded for a first block, and after that only if needed."""
        if self._seeds_itself:  # for each draw
            return self._plainly(block, state, calls)
        if self._may_use_globals():
            with global_generators.lent(self.sampler):
                if self._may_use_globals():  # another thread may just have found out
                    return self._seeded(block, state, calls)
        loans_ended, before = global_generators.loans_ended(), self._watch.position()
        drawn = self._plainly(block, state, calls)
        if self._watch.position() == before or (calls.known and not calls.spent.calls):
            return drawn
        is_among_threads = threading.current_thread() is not threading.main_thread()
        if is_among_threads and global_generators.loans_begun() > loans_ended:
            return drawn  # another thread has had them meanwhile
        if self.info.is_stateful:  # the state before this block is gone
            self.uses_globals = True
            return drawn
        calls.start_again()
        with global_generators.lent(self.sampler):
            return self._seeded(block, state, calls)

    def _may_use_globals(self) -> bool:
        return self.uses_globals is not False

    def _seeded(self, block: Block, state: Any, calls: Calls) -> tuple[Draws, Any]:
        seeding = _Seeding(self.seed, block.series, self._watch)
        if isinstance(self.sampler, OneAtATime):
            grain, shift = self.sampler.grain(block), block.start - calls.first
            calls.before = lambda number: seeding.seed_in_groups(number + shift, block.start, grain)
        elif self.info.calls_per_draw:
            calls.before = seeding.seed_for
        else:
            seeding.seed_for(block.index)
        try:
            draws, state = self._plainly(block, state, calls)
        finally:
            calls.before = None  # they may go back to another process
        if calls.known and not calls.spent.calls:  # the model has shown nothing
            return draws, state
        has_moved = seeding.were_used
        self.uses_globals = bool(self.uses_globals) or has_moved
        if has_moved and block.index == 0 and not self._is_seeding_checked:
            draws, state = copied(draws), _copy_of(state)
            global_generators.refuse_constant_seed(self.sampler.name, lambda: self._afresh(calls))
            self._is_seeding_checked = True
        return draws, state

    def _afresh(self, calls: Calls) -> None:
        first = self.sampler.schedule.first
        block = Block((Purpose.GLOBAL,), 0, 0, first, first)
        global_generators.seed_for(self.seed, *block.series, block.index)
        self._plainly(block, None, Calls(calls.deadline, wanted=range(1), spent=calls.spent))


class _Seeding:
    """Seeds the global generators for places in a series, and sees if they are then used."""

    def __init__(self, seed: int, series: tuple[int, ...], watch: global_generators.Watch) -> None:
        self._key, self._watch = (seed, *series), watch
        self._seeded_at, self._were_used = watch.position(), False

    def seed_for(self, place: int) -> None:
        self._were_used = self.were_used
        global_generators.seed_for(*self._key, place)
        self._seeded_at = self._watch.position()

    def seed_in_groups(self, place: int, start: int, grain: int) -> None:
        if (place - start) % grain == 0:
            self.seed_for(place)

    @property
    def were_used(self) -> bool:
        return self._were_used or self._watch.position() != self._seeded_at


def _copy_of(state: Any) -> Any:
    """A chain's `start` may hand out the same object again."""
    try:
        return copy.deepcopy(state)
    except TypeError:  # it holds a file or a generator function, say
        return state
