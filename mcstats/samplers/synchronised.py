"""Common random numbers for a function that makes one draw at a time.

Two models fall out of step once one of them has used more numbers than the other. So every draw
starts from a state of its own.
"""

from typing import Any

import numpy as np

from mcstats.runtime.errors import MODEL_ERRORS, OutOfTime
from mcstats.runtime.watching import WatchedGenerator
from mcstats.samplers import outputs
from mcstats.samplers.base import Sampler, count_until
from mcstats.samplers.columns import Draws
from mcstats.samplers.functions import Scalar
from mcstats.samplers.returned import snapshot


class Restarted:
    """Makes one block's draws of a function, and keeps them in `rows`."""

    def __init__(self, sampler: Scalar, rng: np.random.Generator, draws: int) -> None:
        self.rows: list[Any] = []
        self.sampler, self._rng, self._bits = sampler, rng, rng.bit_generator
        self.seeds: Any = self._bits.seed_seq
        # Setting a state is some twenty times as quick as seeding a new generator.
        self._starts = iter(self._bits.random_raw((draws, 4)))
        self._state: Any = self._bits.state

    def draw(self, spawned: int = 0) -> None:
        """`spawned` is the most children that any rival's ``rng.spawn`` has made so far."""
        self._state["state"]["state"] = next(self._starts)
        self._bits.state = self._state
        if (behind := spawned - self.seeds.n_children_spawned) > 0:
            self.seeds.spawn(behind)
        if type(self._rng) is WatchedGenerator:
            self._rng.watch_afresh()
        row = self.sampler.function(self._rng)
        self.rows.append(row if type(row) is float else snapshot(row))


class Synchronised(Scalar):
    """For a model that is drawn apart from its rivals, under the same seed."""

    is_synchronised = True

    def draw(
        self, rng: np.random.Generator, size: int, keep: int, deadline: float | None = None
    ) -> Draws:
        restarted = Restarted(self, rng, keep)
        try:
            for _ in count_until(keep, deadline):
                restarted.draw()
        except OutOfTime:
            raise
        except MODEL_ERRORS as error:
            raise self.failure_after(restarted.rows, error)  # noqa: B904
        return outputs.from_rows(restarted.rows, self.omits)


def synchronised(sampler: Sampler) -> Sampler:
    """Other kinds keep in step as they are, since each block or draw has a stream of its own."""
    if not isinstance(sampler, Scalar):
        return sampler
    made = Synchronised(sampler.function)
    vars(made).update(vars(sampler))
    return made
