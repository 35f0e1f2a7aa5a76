"""What the engine needs of anything that it draws from."""

import copy
import functools
import hashlib
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mcstats.runtime.errors import OutOfTime
from mcstats.runtime.streams import Block, Schedule
from mcstats.runtime.text import listing
from mcstats.samplers.columns import Draws

if TYPE_CHECKING:
    from mcstats.runtime.workers import Pool

_LONGEST_VALUE = 60


class Dependence(Enum):
    """How a sampler's draws depend on one another, which decides the design of a run."""

    INDEPENDENT = "independent draws"
    #: Each row sums some whole cycles of a process, so a block's length is only roughly its size.
    CYCLES = "an mc.Process"
    #: Each block goes on from the one before.
    CHAIN = "an mc.Chain"
    #: Rows come in pairs.
    ANTITHETIC = "antithetic points"
    #: Rows take turns among the replicates.
    SOBOL = "Sobol points"


class SamplerInfo:
    """What a result must know of where its draws came from."""

    #: What results and reports call the model.
    name: str
    #: What `n` counts, in the plural.
    unit = "draws"
    dependence = Dependence.INDEPENDENT
    #: Whether its numbers are differences, so that 0s and 1s are no sign of an event.
    signed = False
    #: The fewest draws that a run can have.
    fewest = 1
    #: Whether the draws are data that already exist.
    is_data = False
    #: How many there are, if so.
    size = 0
    #: What to call each of its chains, if it has several.
    chain_names: tuple[str, ...] = ()
    #: Of a game, the name that stands for all its endings.
    outcome: str | None = None

    @property
    def n_chains(self) -> int:
        return len(self.chain_names) or 1

    def chain_lengths(self, n: int) -> list[int]:
        """How many of a block's `n` rows each chain has. They follow one another."""
        each, rest = divmod(n, self.n_chains)
        return [each + 1] * rest + [each] * (self.n_chains - rest)

    @property
    def is_independent(self) -> bool:
        return self.dependence is Dependence.INDEPENDENT

    @property
    def is_vectorized(self) -> bool:
        """Whether its model makes many independent draws in one call, which makes them cheap."""
        return False

    @property
    def may_split(self) -> bool:
        """Whether it is a function of inputs, or could be written as one: not a game or a chain."""
        return self.is_independent and self.engine is None

    @property
    def engine(self) -> str | None:
        """How the draws are made, where there is more than one way."""
        return None

    @property
    def open_labels(self) -> bool:
        """Whether later blocks may hold labels that earlier ones did not list."""
        return False

    @property
    def totals(self) -> tuple[str, ...]:
        """The outputs that are sums over the steps of a game or a process."""
        return ()

    @property
    def impossible(self) -> list[str]:
        """The labels that are known never to count."""
        return []

    @property
    def notes(self) -> list[str]:
        """Sentences on how the draws are made, for the result."""
        return []

    def is_auxiliary(self, name: str) -> bool:
        """Whether an output is only there to be reported, and so is no target by default."""
        return False

    def usable(self, n: int) -> int:
        """The most draws, up to `n`, at which a run can end."""
        return n


class Sampler(SamplerInfo, ABC):
    """A source of draws, in blocks. Drawing never changes it."""

    full_name: str | None = None
    #: Whether NaN and None are gaps in its draws, and not errors.
    omits = False
    #: Whether it hands its model an integer seed, and not a generator.
    is_seeded = False
    #: Whether each draw starts from a state of its own, for common random numbers.
    is_synchronised = False
    #: Whether it is one that the caller holds, and so can give to `replay`.
    is_replayable = True
    #: What a message calls it, in that call.
    replayed_as = "sampler"
    #: Whether it hands the parts of each block to the workers itself.
    shares_out = False
    #: Whether it is a `Model`, whose results describe its inputs.
    has_named_inputs = False

    def omitting(self) -> Self:
        """A copy that `omits`."""
        made = copy.copy(self)
        made.omits = True
        return made

    def spread_over(self, pool: "Pool") -> Self:
        """The sampler for a run on this pool, which matters if it `shares_out`."""
        return self

    def origin(self, block: Block, offset: int | None) -> tuple[Block, int | None]:
        """The block, and the place in it, by which one of its draws can be replayed."""
        return block, offset

    def as_saved(self, draws: Draws, block: Block, seed: int) -> Draws:
        """A block's draws, with any columns that a table of them shows besides."""
        return draws

    @property
    def is_stateful(self) -> bool:
        """Whether each block needs the state after the last, so that they are drawn in turn."""
        return self.dependence is Dependence.CHAIN

    @property
    def has_exact_blocks(self) -> bool:
        """Whether a block's length is known before it is drawn."""
        return self.dependence is not Dependence.CYCLES

    @property
    def open_outputs(self) -> bool:
        """Whether later blocks may have outputs that earlier ones lacked."""
        return False

    @property
    def is_audited(self) -> bool:
        """Whether every block must take its chance from its generator, which can be checked."""
        return self.is_independent and not self.is_data

    @property
    @abstractmethod
    def schedule(self) -> Schedule:
        """The sizes of its blocks."""

    @abstractmethod
    def draw_block(
        self, block: Block, seed: int, state: Any, deadline: float | None
    ) -> tuple[Draws, Any]:
        """A block's draws, all valid, and the state after them; or a `DrawError`.

        `state` is what the block before returned, and None at first. May raise `OutOfTime` once
        `time.time()` passes `deadline`.
        """

    @property
    @abstractmethod
    def definition(self) -> dict[str, Any]:
        """The user's functions and values that make it what it is, by name."""

    @property
    def question(self) -> dict[str, Any]:
        """The settings that shape its draws, which a resumed run cannot change."""
        return {}

    def refresh(self) -> None:
        """Before a run: forget what was worked out from a `definition` that has since changed."""

    @property
    def models(self) -> list[str]:
        """The name of each model that `draw_block` hands a generator, in order."""
        return [self.name]

    @property
    def parts(self) -> list["Sampler"]:
        """The samplers that it is made of, or else itself."""
        return [self]

    def outputs_of(self, model: str, outputs: Iterable[str]) -> list[str]:
        """Which of the `outputs` are that model's own."""
        return list(outputs)

    @property
    def identity(self) -> str:
        """Its name with every parameter that is known, by which a checkpoint tells it apart."""
        return self.full_name or self.name

    def length(self, draws: Draws) -> int:
        """How much `draws` add to a run's `n`."""
        return len(next(iter(draws.values())))

    def first_seeds(self, seed: int, count: int) -> list[int]:
        """The seeds that a run's first draws are given, if it `is_seeded`."""
        return []

    def solver(self) -> Callable[[], Any] | None:
        """If it may have an exact law, what finds that later, for the model as it is now."""
        return None

    def exact_values(self) -> dict[str, float]:
        """The true mean of each output, where it is known without further work."""
        return {}


class StatelessSampler(Sampler):
    """A sampler whose every block is a function of its generator alone."""

    @abstractmethod
    def draw(
        self, rng: np.random.Generator, size: int, keep: int, deadline: float | None = None
    ) -> Draws:
        """The first `keep` draws of a block of `size`."""

    def draw_block(
        self, block: Block, seed: int, state: Any, deadline: float | None
    ) -> tuple[Draws, None]:
        return self.draw(block.rng(seed), block.size, block.keep, deadline), None


def check_clock(deadline: float | None) -> None:
    if deadline is not None and time.time() > deadline:
        raise OutOfTime


def count_until(count: int, deadline: float | None) -> Iterator[int]:
    """``range(count)``, minding the clock only if there is a deadline: that costs time too."""

    def timed() -> Iterator[int]:
        for index in range(count):
            check_clock(deadline)
            yield index

    return iter(range(count)) if deadline is None else timed()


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
