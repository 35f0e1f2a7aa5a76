"""From a model with parameters, however it is written, to the factory that makes its samplers."""

import functools
import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from mcstats.runtime.errors import MODEL_ERRORS
from mcstats.runtime.signatures import accepts, is_async, signature_of, taking
from mcstats.samplers import registry
from mcstats.samplers.base import Sampler, name_of
from mcstats.samplers.external import External, external
from mcstats.samplers.functions import Scalar, Vectorized
from mcstats.samplers.model import Model
from mcstats.samplers.program import Program
from mcstats.samplers.registry import Factory, as_sampler
from mcstats.samplers.seeded import Seeded, seeded_factory


def named_factory(model: Any, given: Collection[str]) -> tuple[str, Factory]:
    """Of a model or a registered name. Raises `ValueError` unless it takes what is `given`."""
    if isinstance(model, str):
        name, factory = model, registry.find_factory(model)
    elif isinstance(model, Model):
        name, factory = model.name, model.with_inputs
        model.check_inputs(given)
    elif callable(model):
        name, factory = name_of(model), as_factory(model, given)
    else:
        raise ValueError(f"factory must be a function or a registered name, got {model!r}")
    registry.checked_arguments(name, factory, dict.fromkeys(given))
    return name, factory


def as_factory(found: Any, given: Collection[str]) -> Factory:
    """A function draws, unless it is registered or all that it requires are parameters `given`."""
    if is_async(found):
        found = external(found)
    if isinstance(found, External):
        return found.factory(given)
    if isinstance(found, Seeded):
        return seeded_factory(found.function, given)
    if isinstance(found, Vectorized):
        return _binding(found.function, 2, functools.partial(Vectorized, max_size=found.max_size))
    if isinstance(found, Program):
        return found
    if isinstance(found, Sampler):
        return found.with_inputs if isinstance(found, Model) else lambda: found
    factory: Factory = found
    if registry.is_registered(found):
        return factory
    parameters = signature_of(found).parameters
    free = [name for name in parameters if name not in given]
    required = [name for name in free if parameters[name].default is inspect.Parameter.empty]
    first = next(iter(parameters), None)
    if first in free and first not in required and first in ("seed", "rng"):
        drawing = seeded_factory(found, given) if first == "seed" else _binding(found, 1, Scalar)
        return _unless_factory(found, drawing)
    if "seed" in required and first != "rng":
        return seeded_factory(found, given)
    if "rng" in required and first != "rng":
        return _rng_by_keyword(found)
    is_known = first == "rng" or set(given) <= set(parameters)
    # A decorator's wrapper accepts anything, so only the name can tell of it.
    if not (first in required and is_known and (first == "rng" or not accepts(found, 0))):
        return factory
    if required[1:] == ["size"]:
        as_sampler(found)  # which tells of mc.vectorized
    return _binding(found, 1, as_sampler)


def _binding(function: Any, taken: int, wrap: Callable[[Any], Sampler]) -> Factory:
    """A factory whose parameters are those of `function` after the first so many."""

    def factory(**parameters: Any) -> Sampler:
        return wrap(functools.partial(function, **parameters) if parameters else function)

    return taking(list(signature_of(function).parameters.values())[taken:], factory)


def _rng_by_keyword(function: Any) -> Factory:
    def factory(**parameters: Any) -> Sampler:
        return Scalar(lambda rng: function(rng=rng, **parameters))

    rest = [x for x in signature_of(function).parameters.values() if x.name != "rng"]
    return taking(rest, factory)


def _unless_factory(function: Any, drawing: Factory) -> Factory:
    """Only calling ``f(seed=0)`` or ``f(rng=None)`` tells whether it makes a draw or a sampler."""

    @functools.wraps(drawing)
    def factory(**values: Any) -> Any:
        with suppress(*MODEL_ERRORS):
            made = function(**values)
            if isinstance(made, Sampler) or callable(made) or _is_registered_name(made):
                return made
        return drawing(**values)

    return factory


def _is_registered_name(made: object) -> bool:
    return isinstance(made, str) and made in registry.registered_names()
