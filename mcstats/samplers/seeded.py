"""Models that take an integer seed, or that use the global generators."""

import functools
import inspect
import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mcstats.runtime import global_generators
from mcstats.runtime.errors import MODEL_ERRORS, DrawError
from mcstats.runtime.seeds import Block, Purpose, Schedule, stream
from mcstats.runtime.signatures import accepts, parameters_of, signature_of, taking
from mcstats.runtime.text import listing
from mcstats.samplers.base import Sampler, name_of
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import Draws
from mcstats.samplers.functions import signature_text
from mcstats.samplers.in_turn import OneAtATime
from mcstats.samplers.info import SamplerInfo

_MASK = 2**30 - 1
#: Seeds run from 1 to this, which is the most that LAMMPS takes. Lehmer generators stick at 0.
MOST_SEEDS = 900_000_000

# These match a name whose words are joined by underscores.
_MEANS_SEED = re.compile(
    r"(?!n_|num_)(\w+_)?(r|rng|rand|random)?seed(_(value|val|number|num|no|id))?|random_state"
)
_MAY_MEAN_SEED = re.compile(r"(\w+_)?seeds?(_\w+|\d+)?")


class SeedSampler(OneAtATime[int]):
    """A sampler whose every draw is a function of a seed of its own."""

    @abstractmethod
    def draw_one(self, seed: int, calls: Calls) -> Any:
        """What the model returns for this seed."""

    @property
    def schedule(self) -> Schedule:
        return Schedule(first=1, largest=1024, parts=40)

    @property
    def info(self) -> SamplerInfo:
        return replace(super().info, is_seeded=True)

    def usable(self, n: int) -> int:
        return min(n, MOST_SEEDS)

    def arguments(self, block: Block, seed: int) -> Iterator[int]:
        return seeds_of(block, seed)

    def model(self, calls: Calls) -> Callable[[int], Any]:
        return functools.partial(self.draw_one, calls=calls)

    def draw_block(self, block: Block, seed: int, state: Any, calls: Calls) -> tuple[Draws, None]:
        try:
            return super().draw_block(block, seed, state, calls)
        except DrawError as error:
            problem = error.problem + self.on(list(seeds_of(block, seed))[error.offset or 0])
            raise DrawError(problem, error.offset) from error.__cause__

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
        self._is_seeding_checked = False

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def definition(self) -> dict[str, Any]:
        return {"the model": self.function}

    @property
    def info(self) -> SamplerInfo:
        first = next((x.name for x in parameters_of(self.function) or ()), "")
        if self._keyword or self._takes_nothing or len(first) <= 2:
            return super().info
        note = f"Each draw's seed was passed to the model as {first!r}."
        return replace(super().info, notes=(note,))

    def draw_block(self, block: Block, seed: int, state: Any, calls: Calls) -> tuple[Draws, None]:
        if calls.known:
            return super().draw_block(block, seed, state, calls)
        with global_generators.lent(self):
            drawn = super().draw_block(block, seed, state, calls)
            is_due = block.index == 0 and not self._is_seeding_checked
            if is_due and global_generators.drawn_from():
                other = Block((Purpose.GLOBAL,), 0, 0, 1, 1)
                another = functools.partial(super().draw_block, other, seed, None, calls.apart())
                global_generators.refuse_constant_seed(self.name, another)
                self._is_seeding_checked = True
            return drawn

    def refresh(self) -> None:
        self._is_seeding_checked = False
        if not (self._keyword or self._takes_nothing or accepts(self.function, 1)):
            raise _unfit(self.function)
        if not self._keyword and (unclear := _unclear(self.function)):
            raise ValueError(
                f"it is not clear whether {listing(unclear)} of {self.name} is for the random "
                "seed. Name that parameter seed, and give the others values of your own"
            )

    def mixes_seed_and_globals(self) -> bool:
        """Whether it takes a seed, and also draws from a global generator that it did not seed."""
        if self._takes_nothing and not self._keyword:
            return False
        ends = set()
        with global_generators.lent(self), suppress(*MODEL_ERRORS):
            for other in (1, 2):
                global_generators.seed_beside(other)
                self.called(1)
                ends.add(global_generators.drawn_from())
        return len(ends) > 1

    def draw_one(self, seed: int, calls: Calls) -> Any:
        global_generators.seed_beside(seed)
        return self.called(seed)

    def called(self, seed: int) -> Any:
        if self._keyword:
            return self.function(**{self._keyword: seed})
        return self.function() if self._takes_nothing else self.function(seed)


def seeded(function: Callable[..., Any]) -> Seeded:
    """Make a sampler of ``function(seed)``, or of a ``function()`` that uses global generators.

    Each draw gets a different seed, from 1 to 900,000,000. Before it, `random` and `numpy.random`
    are seeded with that seed plus 2**31, and afterwards they are put back as they were. A seed's
    draw is the same on any workers, and `compare` gives each model the same seeds.

    Parameters
    ----------
    function : callable
        The seed goes to the one parameter that it requires. If it requires none, the seed goes to
        the one whose name means a random seed, such as ``seed``, ``randomSeed`` or
        ``random_state``. A name that may or may not is refused. It stays callable as before.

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
    parameters = signature_of(function).parameters
    required = [k for k, x in parameters.items() if x.default is x.empty and k not in given]
    bound = functools.partial(function, **dict.fromkeys(set(given) & set(parameters)))
    taken = "seed" if "seed" in parameters else seed_parameter(bound) or next(iter(required), None)

    def factory(**values: Any) -> Seeded:
        return seeded(functools.partial(function, **values) if values else function)

    return taking([x for name, x in parameters.items() if name != taken], factory)


def seed_parameter(function: object) -> str | None:
    """The keyword by which alone `function` can be given a seed, if its name says so."""
    free = _free_parameters(function)
    required = [x for x in free if x.default is x.empty]
    if len(required) > 1:
        return None
    names = [x.name for x in required or free if _MEANS_SEED.fullmatch(_in_words(x.name))]
    if "seed" in names:
        return "seed"
    return names[0] if len(names) == 1 else None


def _unclear(function: object) -> list[str]:
    """The optional parameters that may be seeds, of a function that gets none by name."""
    names = [x.name for x in _free_parameters(function) if x.default is not x.empty]
    patterns = _MEANS_SEED, _MAY_MEAN_SEED
    return [x for x in names if any(pattern.fullmatch(_in_words(x)) for pattern in patterns)]


def _free_parameters(function: object) -> list[inspect.Parameter]:
    """Those that can be given by keyword, and that the user has not bound. A flag is no seed."""
    bound = function.keywords if isinstance(function, functools.partial) else ()
    named = (
        x
        for x in parameters_of(function) or ()
        if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)
    )
    return [x for x in named if x.name not in bound and not isinstance(x.default, bool)]


def _in_words(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


def seeds_of(block: Block, seed: int) -> Iterator[int]:
    """A seed for each of a block's draws: its number, under a permutation that `seed` picks.

    Seeds drawn at random would repeat after some 35,000 draws. Seeds in a row would overlap in the
    many models that also use ``seed + 1``, and give related numbers from simple generators.
    """
    keys = stream(seed, *block.series, 0).integers(_MASK, size=4).tolist()
    for number in range(block.start + 1, block.start + block.keep + 1):
        found = _permuted(number, keys)
        while not 1 <= found <= MOST_SEEDS:  # walking the cycle keeps it a permutation
            found = _permuted(found, keys)
        yield found


def _permuted(x: int, keys: list[int]) -> int:
    for key in keys:  # each step can be undone, modulo 2**30
        x = (x + key) * 0x2C1B3C6D & _MASK
        x ^= x >> 15
    return x
