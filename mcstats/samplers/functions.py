"""Samplers that are plain functions: one draw at a time, or many at once."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

import numpy as np

from mcstats.runtime import checks
from mcstats.runtime.errors import MODEL_ERRORS, DrawError, OutOfTime, raised
from mcstats.runtime.streams import Schedule
from mcstats.samplers import outputs
from mcstats.samplers.base import Draws, Sampler, StatelessSampler, count_until, name_of

SamplerLike = Sampler | Callable[[np.random.Generator], Any]
ManyDraws = Callable[[np.random.Generator, int], Any]

# Twice the size is a tenth quicker, but a model may need kilobytes for each draw.
LARGEST_BLOCK = 65536


class Scalar(StatelessSampler):
    """``f(rng)``, called once for each draw."""

    def __init__(self, function: Callable[[np.random.Generator], Any]) -> None:
        self.function = function
        self.name = name_of(function)

    def __call__(self, rng: np.random.Generator) -> Any:
        return self.function(rng)

    @property
    def schedule(self) -> Schedule:
        return Schedule(first=1, largest=8192, parts=40)

    @property
    def definition(self) -> dict[str, Any]:
        return {"the model": self.function}

    def draw(
        self, rng: np.random.Generator, size: int, keep: int, deadline: float | None = None
    ) -> Draws:
        function = self.function
        rows: list[Any] = []
        try:
            for _ in count_until(keep, deadline):
                row = function(rng)
                rows.append(row if type(row) is float else outputs.snapshot(row))
        except OutOfTime:
            raise
        except MODEL_ERRORS as error:
            raise outputs.failure_after(rows, error) from error
        return outputs.from_rows(rows)


class Vectorized(StatelessSampler):
    """``f(rng, size)``, called once for each block."""

    def __init__(self, function: ManyDraws, max_size: int = LARGEST_BLOCK) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.name = name_of(function)
        self.max_size = max_size

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def schedule(self) -> Schedule:
        return Schedule(first=min(8, self.max_size), largest=min(LARGEST_BLOCK, self.max_size))

    @property
    def definition(self) -> dict[str, Any]:
        return {"the model": self.function}

    def draw(
        self, rng: np.random.Generator, size: int, keep: int, deadline: float | None = None
    ) -> Draws:
        try:
            returned = self.function(rng, size)
        except MemoryError as error:
            advice = f"mc.vectorized(f, max_size={max(size // 4, 1)}) would ask for fewer at once"
            raise DrawError(f"ran out of memory: {advice}") from error
        except MODEL_ERRORS as error:
            raise DrawError(raised(error)) from error
        return outputs.from_arrays(returned, size, keep)


@overload
def vectorized(function: ManyDraws, *, max_size: int | None = None) -> Vectorized: ...
@overload
def vectorized(*, max_size: int | None = None) -> Callable[[ManyDraws], Vectorized]: ...
def vectorized(function: Any = ..., *, max_size: int | None = None) -> Any:
    """Mark ``function(rng, size)`` as making `size` independent draws at once.

    It returns an array of that length, or a dict of such arrays. It stays callable as before.

    Parameters
    ----------
    function : callable
    max_size : int, optional
        The most draws to ask for at once; 65,536 by default, and never more. Lower it for a model
        that needs much memory for each, as in ``@mc.vectorized(max_size=1000)``. A seed's draws
        depend on it.

    Examples
    --------
    >>> import mcstats as mc
    >>> @mc.vectorized
    ... def inside_circle(rng, size):
    ...     return rng.random(size) ** 2 + rng.random(size) ** 2 < 1
    >>> round(4 * mc.estimate(inside_circle, tol=0.001, seed=1).value, 1)
    3.1
    """
    largest = LARGEST_BLOCK if max_size is None else checks.whole("max_size", max_size, 1)
    if function is ...:
        return functools.partial(vectorized, max_size=largest)
    if not accepts(function, 2):
        hint = ": for a limit, write max_size=" if isinstance(function, int) else ""
        raise ValueError(
            f"mc.vectorized needs a function f(rng, size), got {_shown(function)}{hint}"
        )
    return Vectorized(function, largest)


def as_sampler(sampler: SamplerLike) -> Sampler:
    """Whatever a user passed as a sampler, in the form that the engine draws from."""
    if isinstance(sampler, Sampler):
        sampler.refresh()
        return sampler
    if accepts(sampler, 1):
        return Scalar(sampler)
    if accepts(sampler, 2):
        hint = ": if it makes `size` draws at once, decorate it with @mc.vectorized"
    elif isinstance(sampler, str):
        hint = f": for a registered one, pass mc.get_sampler({sampler!r})"
    else:
        hint = ""
    raise ValueError(f"a sampler must be a function f(rng), got {_shown(sampler)}{hint}")


def accepts(function: object, count: int) -> bool:
    """Whether `function` can be called with `count` positional arguments, as far as it says."""
    if not callable(function):
        return False
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # compiled functions may have no signature
        return True
    try:
        signature.bind(*range(count))
    except TypeError:
        return False
    return True


def _shown(function: object) -> str:
    if not callable(function):
        return f"a value of type {type(function).__name__}"
    return f"{name_of(function)}({', '.join(inspect.signature(function).parameters)})"
