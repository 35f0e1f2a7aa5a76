"""Telling whether a model used the generator that it was handed, or others."""

import pickle
import random
from collections.abc import Callable
from dataclasses import field
from functools import partial
from typing import Any, Self

import numpy as np

from mcstats.runtime.immutable import immutable
from mcstats.runtime.seeds import Block, Restart


class WatchedGenerator(np.random.Generator):
    """It makes the draws that a plain one would."""

    def __init__(self, bit_generator: np.random.BitGenerator) -> None:
        super().__init__(bit_generator)
        self._start, self._opened = self._position(), False

    def restarted(self, restart: Callable[[], object]) -> Self:
        """Have it put in a new state, which is no use of it."""
        self._opened = self.used
        restart()
        self._start = self._position()
        return self

    @property
    def used(self) -> bool:
        return self._opened or self._position() != self._start

    # Reading its seed or copying it leaves it where it was, but is a use all the same.
    @property
    def bit_generator(self) -> np.random.BitGenerator:
        self._opened = True
        return super().bit_generator

    def __reduce__(self) -> Any:
        self._opened = True
        return super().__reduce__()

    def _position(self) -> tuple[bytes, int]:
        bits: Any = super().bit_generator
        return bits.state["state"]["state"].tobytes(), bits.seed_seq.n_children_spawned


@immutable
class WatchedBlock(Block):
    """A block that keeps each generator that it hands out, in order."""

    generators: list[WatchedGenerator] = field(default_factory=list)

    def _generator(self, rng: np.random.Generator) -> np.random.Generator:
        self.generators.append(WatchedGenerator(rng.bit_generator))
        return self.generators[-1]

    def _restarts(self, restart: Restart) -> Restart:
        return lambda *to: self.generators[-1].restarted(partial(restart, *to))


class OwnGenerators:
    """Generators that a model holds. Only their first few moves are reported, as each costs."""

    def __init__(self, generators: list[Any]) -> None:
        self._generators, self._reports_left = generators, 8
        self._seen = self._states()

    def have_moved(self) -> bool:
        """Whether any has been used since this was last asked."""
        if not (self._reports_left and self.differ()):
            return False
        self._seen = self._states()
        self._reports_left -= 1
        return True

    def differ(self) -> bool:
        """Whether any stands elsewhere than it did at the last report."""
        return self._states() != self._seen

    def _states(self) -> list[bytes]:
        return [pickle.dumps(x) for x in self._generators if not isinstance(x, random.SystemRandom)]
