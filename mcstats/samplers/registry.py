"""A sampler from what a user gives: a function, or a name registered here or by a package."""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from mcstats.runtime.errors import MODEL_ERRORS, SamplerError, raised
from mcstats.runtime.signatures import accepts, is_async, signature_of
from mcstats.runtime.text import listing
from mcstats.samplers.base import Sampler, call_text
from mcstats.samplers.functions import (
    SamplerLike,
    Scalar,
    is_distribution,
    of_distribution,
    signature_text,
)

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINT_GROUP = "mcstats.samplers"

Factory = Callable[..., Any]
F = TypeVar("F", bound=Factory)

_FACTORIES: dict[str, Factory] = {}


def register(name: str) -> Callable[[F], F]:
    """Register a factory, a function from keyword parameters to a sampler, under `name`.

    Examples
    --------
    >>> import mcstats as mc
    >>> @mc.register("wait")
    ... def make_wait(mean=1.0):
    ...     return lambda rng: rng.exponential(mean)
    >>> mc.estimate(mc.get_sampler("wait", mean=3), n=100, seed=1).model
    'wait(mean=3)'
    """
    if not isinstance(name, str) or not name:
        raise ValueError(f'register needs a name, as in @mc.register("queue"); got {name!r}')

    def add(factory: F) -> F:
        known = _FACTORIES.get(name)
        # Running a notebook's cell again redefines the same factory, and is no clash.
        if known is not None and _origin(known) != _origin(factory):
            raise ValueError(f"the name {name!r} is already taken by {_origin(known)}")
        _FACTORIES[name] = factory
        return factory

    return add


def get_sampler(name: str, /, **parameters: Any) -> Any:
    """Build the sampler registered as `name`, here or by any installed package.

    Examples
    --------
    >>> import mcstats as mc
    >>> round(mc.get_sampler("dicecoin", coins=2).exact().mean, 4)
    7.3806
    """
    return build(name, find_factory(name), parameters)


def as_sampler(sampler: SamplerLike, omits: bool = False) -> Sampler:
    """Whatever a user passed as a sampler, in the form that the engine draws from."""
    if omits:
        return as_sampler(sampler).omitting()
    if isinstance(sampler, Sampler):
        sampler.refresh()
        return sampler
    if isinstance(sampler, str):
        return as_sampler(get_sampler(sampler))
    if is_distribution(sampler):
        return of_distribution(sampler)
    if is_async(sampler):
        from mcstats.samplers.external import external

        return as_sampler(external(sampler))
    if accepts(sampler, 1):
        return Scalar(sampler)
    if accepts(sampler, 2):
        hint = ": if it makes `size` draws at once, decorate it with @mc.vectorized"
    else:
        hint = ": for a function that takes no rng, use mc.seeded(f), or --seeded"
        hint += "; or mc.external(f), if its chance comes from outside"
    raise ValueError(f"a sampler must be a function f(rng), got {signature_text(sampler)}{hint}")


def build(name: str, factory: Factory, parameters: dict[str, Any]) -> Sampler:
    """The sampler that `factory` makes, named after the call."""
    arguments = checked_arguments(name, factory, parameters)
    # A copy, so that a factory that returns a shared sampler does not have it renamed.
    sampler = copy.copy(as_sampler(factory(**parameters)))
    sampler.name, sampler.full_name = call_text(name, parameters), call_text(name, arguments)
    return sampler


def checked_arguments(name: str, factory: Factory, parameters: dict[str, Any]) -> dict[str, Any]:
    """`parameters` with the factory's defaults, or a `ValueError` that says what it takes."""
    signature = signature_of(factory)
    try:
        signature.bind_partial(**parameters)  # a misspelt name is worse than the gap that it leaves
        bound = signature.bind(**parameters)
    except TypeError as error:
        takes = listing(signature.parameters) or "no parameters"
        problem = f"is {error}" if str(error).startswith("missing") else str(error)
        raise ValueError(f"{name} takes {takes}, but {problem}") from None
    bound.apply_defaults()
    return dict(bound.arguments)


def is_registered(factory: Factory) -> bool:
    return factory in _FACTORIES.values()


def registered_names() -> list[str]:
    return sorted({*_FACTORIES, *_installed().names})


def find_factory(name: str) -> Factory:
    if name in _FACTORIES:
        return _FACTORIES[name]
    installed = _installed()
    if name not in installed.names:
        known = listing(registered_names(), most=50) or "none"
        raise ValueError(f"no sampler is registered as {name!r}; the known ones are {known}")
    try:
        factory: Factory = installed[name].load()
    except MODEL_ERRORS as error:
        raise SamplerError(f"loading the sampler {name!r} {raised(error)}") from error
    # An entry point may name a module, which registers its factories when imported.
    return _FACTORIES.get(name, factory)


def _installed() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINT_GROUP)


def _origin(factory: Factory) -> str:
    return f"{factory.__module__}.{getattr(factory, '__qualname__', type(factory).__name__)}"
