"""Chains: one long run whose every value depends on those before."""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from mcstats.runtime.errors import MODEL_ERRORS, DrawError, raised
from mcstats.runtime.streams import FIRST_LOOK, Block, Purpose, Schedule
from mcstats.samplers import outputs
from mcstats.samplers.base import Dependence, Sampler, name_of
from mcstats.samplers.columns import SOLE_OUTPUT, Draws
from mcstats.samplers.functions import accepts
from mcstats.samplers.returned import named_arrays

Advance = Callable[[np.random.Generator, Any, int], tuple[Any, Any]]


class Chain(Sampler):
    """A steady-state simulation, such as a queue. `estimate` finds its long-run mean.

    The warm-up and the batch size are found for you. `estimate` runs up to eight chains that each
    begin at their own ``start(rng)``, and goes on until they agree.

    Parameters
    ----------
    start : callable
        ``start(rng)`` returns the first state.
    advance : callable
        ``advance(rng, state, size)`` takes `size` steps. It returns the new state, and the values
        seen on the way: an array of that length, or a dict of such arrays. An array with a row for
        each step gives an output for each column, such as ``beta[0]``.

    Examples
    --------
    >>> import mcstats as mc
    >>> def serve(rng, wait, size):
    ...     waits = []
    ...     for excess in rng.exponential(1, size) - rng.exponential(2, size):
    ...         wait = max(wait + excess, 0.0)
    ...         waits.append(wait)
    ...     return wait, waits
    >>> queue = mc.Chain(lambda rng: 0.0, serve)
    >>> round(mc.estimate(queue, tol=0.02, seed=1).value, 1)
    1.0
    """

    unit = "steps"
    dependence = Dependence.CHAIN

    def __init__(self, start: Callable[[np.random.Generator], Any], advance: Advance) -> None:
        if not accepts(start, 1):
            raise ValueError(
                f"start must be a function start(rng), such as lambda rng: 0.0; got {start!r}"
            )
        if not accepts(advance, 3):
            raise ValueError(
                f"advance must be a function advance(rng, state, size), got {advance!r}"
            )
        self.start = start
        self.advance = advance
        self.name = name_of(advance)

    @property
    def schedule(self) -> Schedule:
        return Schedule(first=32, largest=65536, doubling_until=FIRST_LOOK)

    @property
    def definition(self) -> dict[str, Any]:
        return {"start": self.start, "advance": self.advance}

    def draw_block(
        self, block: Block, seed: int, state: Any, deadline: float | None
    ) -> tuple[Draws, Any]:
        rng = block.rng(seed)
        if block.index == 0:
            try:
                state = self.start(rng)
            except MODEL_ERRORS as error:
                raise DrawError(f"{raised(error)} (in start)", 0) from error
            if block.series[0] == Purpose.CHAIN:  # `start` may hand every chain the same array
                with suppress(TypeError):
                    state = copy.deepcopy(state, {id(rng): rng})
        try:
            returned = self.advance(rng, state, block.size)
        except MODEL_ERRORS as error:
            raise DrawError(raised(error)) from error
        if not isinstance(returned, tuple) or len(returned) != 2:
            raise DrawError(f"returned a {type(returned).__name__}, not the pair (state, values)")
        state, values = returned
        return outputs.from_arrays(_scalars(values), block.size, block.keep, self.omits), state


def _scalars(values: Any) -> Any:
    """With each array of vectors as an output for each element, such as ``beta[0]``."""
    arrays = named_arrays(values)
    if type(arrays) is not dict:
        return _scalars({SOLE_OUTPUT: arrays}) if _holds_vectors(arrays) else arrays
    found = {}
    for name, x in arrays.items():
        if _holds_vectors(x):
            found.update({f"{name}[{i}]": y for i, y in enumerate(np.asarray(x).T)})
        else:
            found[name] = x
    return found


def _holds_vectors(values: Any) -> bool:
    """Not if their lengths differ: those are for `Observations`."""
    if isinstance(values, list) and values and isinstance(values[0], np.ndarray | list):
        return np.ndim(values[0]) == 1 and len({np.shape(x) for x in values}) == 1
    return isinstance(values, np.ndarray) and values.ndim == 2
