"""Samplers that are plain functions: one draw at a time, or many at once."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from mcstats.runtime.errors import DrawError, OutOfTime, raised
from mcstats.runtime.streams import Schedule
from mcstats.samplers import outputs
from mcstats.samplers.base import Draws, Sampler, count_until, name_of

SamplerLike = Sampler | Callable[[np.random.Generator], Any]


class Scalar(Sampler):
    """``f(rng)``, called once for each draw."""

    def __init__(self, function: Callable[[np.random.Generator], Any]) -> None:
        self.function = function
        self.name = name_of(function)

    def __call__(self, rng: np.random.Generator) -> Any:
        return self.function(rng)

    @property
    def schedule(self) -> Schedule:
        return Schedule(first=1, largest=8192, parts=40)

    def draw(
        self, rng: np.random.Generator, size: int, keep: int, deadline: float | None = None
    ) -> Draws:
        function = self.function
        rows: list[Any] = []
        try:
            for _ in count_until(keep, deadline):
                row = function(rng)
                # A model may fill and return the same dict every time.
                rows.append(row if type(row) is float else _snapshot(row))
        except OutOfTime:
            raise
        except Exception as error:
            if rows:
                outputs.from_rows(rows)  # an earlier bad draw is the one to report
            raise DrawError(raised(error), len(rows)) from error
        return outputs.from_rows(rows)


class Vectorized(Sampler):
    """``f(rng, size)``, called once for each block."""

    def __init__(self, function: Callable[[np.random.Generator, int], Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.name = name_of(function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def schedule(self) -> Schedule:
        # Twice the size is a tenth quicker, but a model may need kilobytes for each draw.
        return Schedule(first=8, largest=65536)

    def draw(
        self, rng: np.random.Generator, size: int, keep: int, deadline: float | None = None
    ) -> Draws:
        try:
            returned = self.function(rng, size)
        except Exception as error:
            raise DrawError(raised(error)) from error
        return outputs.from_arrays(returned, size, keep)


def vectorized(function: Callable[[np.random.Generator, int], Any]) -> Vectorized:
    """Mark ``function(rng, size)`` as making `size` independent draws at once.

    It returns an array of that length, or a dict of such arrays. It stays callable as before.

    Examples
    --------
    >>> import mcstats as mc
    >>> @mc.vectorized
    ... def inside_circle(rng, size):
    ...     return rng.random(size) ** 2 + rng.random(size) ** 2 < 1
    >>> round(4 * mc.estimate(inside_circle, tol=0.001, seed=1).value, 1)
    3.1
    """
    if not accepts(function, 2):
        raise ValueError(f"mc.vectorized needs a function f(rng, size), got {_shown(function)}")
    return Vectorized(function)


def as_sampler(sampler: SamplerLike) -> Sampler:
    """Whatever a user passed as a sampler, in the form that the engine draws from."""
    if isinstance(sampler, Sampler):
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


def _snapshot(row: Any) -> Any:
    return dict(row) if isinstance(row, dict) else row


def _shown(function: object) -> str:
    if not callable(function):
        return f"a value of type {type(function).__name__}"
    return f"{name_of(function)}({', '.join(inspect.signature(function).parameters)})"
