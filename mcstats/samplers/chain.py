"""Chains: one long run whose every value depends on those before."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mcstats.naming.keys import Output
from mcstats.naming.parser import SOLE_OUTPUT
from mcstats.runtime.arrays import Floats
from mcstats.runtime.errors import MODEL_ERRORS, DrawError, SamplerError, raised
from mcstats.runtime.gaps import as_array
from mcstats.runtime.seeds import FIRST_LOOK, MAIN_SERIES, Block, Purpose, Schedule
from mcstats.runtime.signatures import accepts
from mcstats.runtime.watching import WatchedGenerator
from mcstats.samplers import outputs
from mcstats.samplers.base import Sampler, name_of
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import Draws, copied
from mcstats.samplers.info import Dependence, SamplerInfo
from mcstats.samplers.returned import named_arrays

Advance = Callable[[np.random.Generator, Any, int], tuple[Any, Any]]

# That of a single chain, and that of the first of several.
_FIRST_SERIES = MAIN_SERIES, (Purpose.CHAIN, 1)
# Two stretches of so many independent steps have a correlation of 0.4 only at five standard errors.
# It is prime, so that no period of a deterministic chain divides it.
_STEPS_TRIED, _ALIKE = 251, 0.4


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
    def info(self) -> SamplerInfo:
        return replace(super().info, dependence=Dependence.CHAIN)

    @property
    def schedule(self) -> Schedule:
        return Schedule(first=32, largest=65536, doubling_until=FIRST_LOOK)

    @property
    def definition(self) -> dict[str, Any]:
        return {"start": self.start, "advance": self.advance}

    def draw_block(self, block: Block, seed: int, state: Any, calls: Calls) -> tuple[Draws, Any]:
        rng = block.rng(seed)
        if block.index == 0:
            try:
                state = self.start(rng)
            except MODEL_ERRORS as error:
                raise DrawError(f"{raised(error)} (in start)", 0) from error
            if block.series[0] == Purpose.CHAIN:  # `start` may hand every chain the same array
                with suppress(TypeError):
                    state = copy.deepcopy(state, {id(rng): rng})
        if block.index > 0 or block.series not in _FIRST_SERIES:
            return self._advanced(rng, state, block.size, block.keep)
        watched = WatchedGenerator(rng.bit_generator)
        draws, state = self._advanced(watched, state, block.size, block.keep)
        if not watched.used:
            draws = copied(draws)
            self._refuse_constant_seed(rng, state)
        return draws, state

    def _advanced(
        self, rng: np.random.Generator, state: Any, size: int, keep: int
    ) -> tuple[Draws, Any]:
        try:
            returned = self.advance(rng, state, size)
        except MODEL_ERRORS as error:
            raise DrawError(raised(error)) from error
        if not isinstance(returned, tuple) or len(returned) != 2:
            raise DrawError(f"returned a {type(returned).__name__}, not the pair (state, values)")
        state, values = returned
        return outputs.from_arrays(_scalars(values), size, keep, self.omits), state

    def _refuse_constant_seed(self, rng: np.random.Generator, state: Any) -> None:
        """Of a chain that ignores `rng`: it may be deterministic, or carry a generator."""
        from mcstats.runtime.fingerprints import generators_in, may_draw

        if not may_draw({"advance": self.advance}) or generators_in({"state": state}):
            return

        def steps_from(start: Any) -> tuple[dict[Output, Floats], Any]:
            draws, end = self._advanced(rng, copy.deepcopy(start), _STEPS_TRIED, _STEPS_TRIED)
            arrays = {k: x for k, x in draws.items() if isinstance(x, np.ndarray)}
            return {k: np.diff(x.astype(float)) for k, x in arrays.items()}, end

        with suppress(DrawError, TypeError):  # the state may not be one that can be copied
            (first, middle), (again, _) = steps_from(state), steps_from(state)
            if not all(np.array_equal(x, again.get(name, ())) for name, x in first.items()):
                return
            later, _ = steps_from(middle)
            if any(_move_together(x, later[name]) for name, x in first.items() if name in later):
                raise SamplerError(
                    f"{self.name} repeats itself: it never uses rng, and takes the same random "
                    "steps in every call. It has a generator of its own, which starts afresh each "
                    "time. Take every random number from rng"
                )


def _move_together(steps: Floats, others: Floats) -> bool:
    from scipy.stats import spearmanr

    return bool(np.ptp(steps) and np.ptp(others) and spearmanr(steps, others)[0] > _ALIKE)


def _scalars(values: Any) -> Any:
    """With each array of vectors as an output for each element, such as ``beta[0]``."""
    arrays = named_arrays(values)
    if type(arrays) is not dict:
        return _scalars({SOLE_OUTPUT: arrays}) if _holds_vectors(arrays) else arrays
    found = {}
    for name, x in arrays.items():
        if _holds_vectors(x):
            found.update({f"{name}[{i}]": y for i, y in enumerate(as_array(x).T)})
        else:
            found[name] = x
    return found


def _holds_vectors(values: Any) -> bool:
    """Not if their lengths differ: those are for `Observations`."""
    if isinstance(values, list) and values and isinstance(values[0], np.ndarray | list):
        return np.ndim(values[0]) == 1 and len({np.shape(x) for x in values}) == 1
    return isinstance(values, np.ndarray) and values.ndim == 2
