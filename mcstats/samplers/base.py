"""What the engine needs of anything that it draws from."""

import copy
import functools
import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np

from mcstats.runtime.seeds import Block, Schedule
from mcstats.runtime.text import listing
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import Draws, length_of
from mcstats.samplers.info import SamplerInfo

_LONGEST_VALUE = 60


class Sampler(ABC):
    """A source of draws, in blocks. Drawing never changes it."""

    #: What results call it, and what `n` counts. Whoever makes it may set these.
    name: str
    full_name: str | None = None
    unit = "draws"
    #: Whether NaN and None are gaps in its draws, and not errors.
    omits = False
    #: Whether it shares its random numbers with rivals.
    is_synchronised = False

    @property
    def info(self) -> SamplerInfo:
        return SamplerInfo(name=self.name, identity=self.full_name or self.name, unit=self.unit)

    @property
    @abstractmethod
    def schedule(self) -> Schedule:
        """The sizes of its blocks."""

    @property
    @abstractmethod
    def definition(self) -> dict[str, Any]:
        """The user's functions and values that make it what it is, by name."""

    @abstractmethod
    def draw_block(self, block: Block, seed: int, state: Any, calls: Calls) -> tuple[Draws, Any]:
        """A block's draws, all valid, and the state after them; or a `DrawError`.

        `state` is what the block before returned, and None at first. May raise `OutOfTime` past
        the deadline of the `calls`, and `Paused` if only some of those are wanted.
        """

    def usable(self, n: int) -> int:
        """The most draws, up to `n`, at which a run can end."""
        return n

    def length(self, draws: Draws) -> int:
        """How much `draws` add to a run's `n`."""
        return length_of(draws)

    def as_saved(self, draws: Draws, block: Block, seed: int) -> Draws:
        """A block's draws, with any columns that a table of them shows besides."""
        return draws

    def refresh(self) -> None:  # noqa: B027
        """Before a run: forget what was worked out from a `definition` that has since changed."""

    def solver(self) -> Callable[[], Any] | None:
        """If it may have an exact law, what finds that later, for the model as it is now."""
        return None

    def exact_values(self) -> dict[str, float]:
        """The true mean of each output, where it is known without further work."""
        return {}

    def omitting(self) -> Self:
        made = copy.copy(self)
        made.omits = True
        return made

    def synchronised(self) -> Self:
        made = copy.copy(self)
        made.is_synchronised = True
        return made


class StatelessSampler(Sampler):
    """A sampler whose every block is a function of its generator alone."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: int, keep: int, calls: Calls) -> Draws:
        """The first `keep` draws of a block of `size`."""

    def draw_block(self, block: Block, seed: int, state: Any, calls: Calls) -> tuple[Draws, None]:
        return self.draw(block.rng(seed), block.size, block.keep, calls), None


def name_of(function: object) -> str:
    if isinstance(function, functools.partial):
        return call_text(name_of(function.func), function.keywords, function.args)
    return str(getattr(function, "__name__", type(function).__name__))


def call_text(name: str, keywords: Mapping[str, Any], args: Iterable[Any] = ()) -> str:
    """Such as ``queue(load=0.9)``: the same in every process, and of a length to read."""
    parts = [*map(stable_text, args), *(f"{k}={stable_text(x)}" for k, x in keywords.items())]
    return f"{name}({', '.join(parts)})"


def stable_text(value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    text = re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))
    if len(text) <= _LONGEST_VALUE:
        return text
    return f"{' '.join(text[:30].split())}…{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def distinct_labels(labels: Iterable[Hashable]) -> tuple[Hashable, ...]:
    """Results name their outputs by text, so no two labels may read the same."""
    listed = tuple(labels)
    if len({str(label) for label in listed}) < len(listed):
        raise ValueError(f"no two labels may read the same, got {listing(listed)}")
    return listed
