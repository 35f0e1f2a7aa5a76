"""Models that take an integer seed, or that use the global generators."""

import functools
import inspect
import random
import threading
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mcstats.runtime.errors import MODEL_ERRORS, DrawError, OutOfTime
from mcstats.runtime.streams import MAIN_SERIES, Block, Schedule, stream
from mcstats.samplers import outputs
from mcstats.samplers.base import Sampler, check_clock, name_of
from mcstats.samplers.columns import Draws
from mcstats.samplers.functions import accepts, parameters_of, signature_text
from mcstats.samplers.returned import snapshot

_MASK = 2**31 - 1
#: Seeds run from 1 to this. Lehmer generators stick at 0, and at their modulus, 2**31 - 1.
MOST_SEEDS = _MASK - 1

# Threads share the global generators, and so must take turns.
_GLOBAL_GENERATORS = threading.RLock()


class SeedSampler(Sampler):
    """A sampler whose every draw is a function of a seed of its own."""

    is_seeded = True

    @abstractmethod
    def draw_one(self, seed: int, deadline: float | None) -> Any:
        """What the model returns for this seed."""

    @property
    def schedule(self) -> Schedule:
        return Schedule(first=1, largest=1024, parts=40)

    @property
    def models(self) -> list[str]:
        return []

    def usable(self, n: int) -> int:
        return min(n, MOST_SEEDS)

    def draw_block(
        self, block: Block, seed: int, state: Any, deadline: float | None
    ) -> tuple[Draws, None]:
        seeds = list(seeds_of(block, seed))
        try:
            return self.draws_of(seeds, deadline), None
        except DrawError as error:
            problem = error.problem + self.on(seeds[error.offset or 0])
            raise DrawError(problem, error.offset) from error.__cause__

    def first_seeds(self, seed: int, count: int) -> list[int]:
        return list(seeds_of(Block(MAIN_SERIES, 0, 0, count, count), seed))

    def draws_of(self, seeds: list[int], deadline: float | None) -> Draws:
        rows: list[Any] = []
        try:
            for seed in seeds:
                check_clock(deadline)
                rows.append(snapshot(self.draw_one(seed, deadline)))
        except OutOfTime:
            raise
        except MODEL_ERRORS as error:
            raise outputs.failure_after(rows, error, self.omits)  # noqa: B904
        return outputs.from_rows(rows, self.omits)

    def on(self, seed: int) -> str:
        """What to add to an error, so that the draw can be made without us."""
        return f" (its seed was {seed})"


class Seeded(SeedSampler):
    """``f(seed)`` or ``f()``, called once for each draw."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.name = name_of(function)
        self._keyword = seed_parameter(function)
        self._takes_nothing = accepts(function, 0) and parameters_of(function) is not None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def definition(self) -> dict[str, Any]:
        return {"the model": self.function}

    @property
    def notes(self) -> list[str]:
        first = next((x.name for x in parameters_of(self.function) or ()), "")
        is_unclear = not (self._keyword or self._takes_nothing) and len(first) > 2
        return [f"Each draw's seed was passed to the model as {first!r}."] * is_unclear

    def draw_block(
        self, block: Block, seed: int, state: Any, deadline: float | None
    ) -> tuple[Draws, None]:
        with _global_generators_lent():
            return super().draw_block(block, seed, state, deadline)

    def refresh(self) -> None:
        if not (self._keyword or self._takes_nothing or accepts(self.function, 1)):
            raise _unfit(self.function)

    def draw_one(self, seed: int, deadline: float | None) -> Any:
        # The two start from different states, so they do not give the same numbers.
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if self._keyword:
            return self.function(**{self._keyword: seed})
        return self.function() if self._takes_nothing else self.function(seed)


def seeded(function: Callable[..., Any]) -> Seeded:
    """Make a sampler of ``function(seed)``, or of a ``function()`` that uses global generators.

    Each draw gets a different seed, from 1 to 2**31 - 2. Before it, `random` and `numpy.random`
    are seeded with that too, and afterwards they are put back as they were. A seed's draw is the
    same on any workers, and `compare` gives each model the same seeds.

    Parameters
    ----------
    function : callable
        The seed goes to the one parameter that it requires. If it requires none, the seed goes to
        the first with "seed" in its name or called ``random_state``, if there is one. It stays
        callable as before.

    Examples
    --------
    >>> import random
    >>> import mcstats as mc
    >>> def run(seed):
    ...     return random.Random(seed).expovariate(1 / 3)
    >>> round(mc.estimate(mc.seeded(run), rtol=0.05, seed=1).value)
    3
    """
    if isinstance(function, Seeded):
        return function
    # A sweep may supply the other parameters of one that has a seed.
    has_seed = seed_parameter(function) or any(
        x.name == "seed" for x in parameters_of(function) or ()
    )
    if isinstance(function, Sampler) or not (
        has_seed or accepts(function, 0) or accepts(function, 1)
    ):
        raise _unfit(function)
    return Seeded(function)


def _unfit(function: object) -> ValueError:
    return ValueError(
        f"mc.seeded needs a function f(seed) or f(), got {signature_text(function)}: fix any other "
        "arguments first, as in lambda seed: run(scenario, seed)"
    )


def seeded_factory(function: Callable[..., Any], given: Collection[str]) -> Callable[..., Seeded]:
    """A factory that takes the function's parameters, but for the one that takes the seed."""
    parameters = inspect.signature(function).parameters
    required = [k for k, x in parameters.items() if x.default is x.empty and k not in given]
    bound = functools.partial(function, **dict.fromkeys(set(given) & set(parameters)))
    taken = "seed" if "seed" in parameters else seed_parameter(bound) or next(iter(required), None)

    def factory(**values: Any) -> Seeded:
        return seeded(functools.partial(function, **values) if values else function)

    rest = [x for name, x in parameters.items() if name != taken]
    factory.__signature__ = inspect.Signature(rest)  # type: ignore[attr-defined]
    return factory


def seed_parameter(function: object) -> str | None:
    """The keyword by which alone `function` can be given a seed, if its name says so."""
    parameters = parameters_of(function) or []
    named = [x for x in parameters if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)]
    required = [x for x in named if x.default is x.empty]
    if len(required) > 1:
        return None
    names = sorted((x.name for x in required or named), key=lambda name: name != "seed")
    return next((x for x in names if "seed" in x.lower().split("_") or x == "random_state"), None)


def seeds_of(block: Block, seed: int) -> Iterator[int]:
    """A seed for each of a block's draws: its number, under a permutation that `seed` picks.

    Seeds drawn at random would repeat after some 50,000 draws. Seeds in a row would overlap in the
    many models that also use ``seed + 1``, and give related numbers from simple generators.
    """
    keys = stream(seed, *block.series, 0).integers(_MASK, size=4).tolist()
    for number in range(block.start + 1, block.start + block.keep + 1):
        found = _permuted(number, keys)
        while not 1 <= found <= MOST_SEEDS:  # walking the cycle keeps it a permutation
            found = _permuted(found, keys)
        yield found


def _permuted(x: int, keys: list[int]) -> int:
    for key in keys:  # each step can be undone, modulo 2**31
        x = (x + key) * 0x2C1B3C6D & _MASK
        x ^= x >> 15
    return x


@contextmanager
def _global_generators_lent() -> Iterator[None]:
    with _GLOBAL_GENERATORS:
        states = random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002
