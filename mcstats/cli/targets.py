"""From what a user types for a model to the factory that makes its sampler."""

import functools
import importlib
import importlib.util
import os
import re
import sys
from argparse import Namespace
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import cloudpickle

from mcstats.cli import parameters as typed
from mcstats.runtime.errors import MODEL_ERRORS, SamplerError, raised
from mcstats.runtime.text import listing
from mcstats.samplers import registry
from mcstats.samplers.base import Sampler
from mcstats.samplers.external import External, external
from mcstats.samplers.factories import as_factory
from mcstats.samplers.functions import is_distribution
from mcstats.samplers.program import Program
from mcstats.samplers.registry import as_sampler
from mcstats.samplers.seeded import SeedSampler, seeded_factory

_loaded: dict[Path, ModuleType] = {}


@dataclass(frozen=True)
class Target:
    """A model as it was typed, under the options that say how to run it."""

    text: str
    is_program: bool
    args: Namespace

    @classmethod
    def of(cls, args: Namespace) -> Self:
        """The one model of a command that takes one."""
        if (args.model is None) == (args.exec is None):
            both = ", but not both" if args.model is not None else ""
            raise ValueError(f"give a TARGET such as model.py:draw, or --exec COMMAND{both}")
        return cls(args.model or args.exec or "", args.exec is not None, args)

    def __post_init__(self) -> None:
        args = self.args
        if args.exec is None and not args.external and (args.timeout, args.retries) != (None, None):
            raise ValueError("--timeout and --retries need --exec or --external")
        if args.concurrency is not None and not args.external:
            raise ValueError("--concurrency needs --external; any other model takes --workers")

    @property
    def fixed(self) -> dict[str, Any]:
        """The parameters that ``--set`` gives."""
        return {name: typed.value(x, as_typed=self.is_program) for name, x in self.args.set}

    def program(self) -> Program | External:
        make = external if self.args.external else Program
        return make(self.text, **self._limits)

    def factory(self, given: Collection[str]) -> tuple[str, registry.Factory]:
        """Its name, and what makes its sampler from the parameters that are `given`."""
        if self.is_program:
            program = self.program()
            return program.name, as_factory(program, given)
        if self.args.external:
            name, found = _found(self.text)
            return name, as_factory(external(found, **self._limits), given)
        return factory_for(self.text, given, is_seeded=self.args.seeded)

    @property
    def _limits(self) -> dict[str, Any]:
        limits = {name: getattr(self.args, name) for name in ("timeout", "retries", "concurrency")}
        return {name: x for name, x in limits.items() if x is not None}

    def sampler(self, varied: dict[str, Any] | None = None) -> Sampler:
        parameters = self.fixed | (varied or {})
        name, factory = self.factory(parameters)
        try:
            return registry.build(name, factory, parameters)
        except ValueError:  # how a factory refuses a parameter
            raise
        except MODEL_ERRORS as error:
            raise SamplerError(f"making the sampler, {name} {raised(error)}") from error


def factory_for(
    target: str, given: Collection[str], *, is_seeded: bool = False
) -> tuple[str, registry.Factory]:
    """The name and factory of ``NAME``, ``package.module:function`` or ``model.py:function``."""
    if ":" not in target and not target.endswith(".py") and not is_seeded:
        return target, registry.find_factory(target)
    name, found = _found(target)
    if not is_seeded or isinstance(found, SeedSampler):
        return name, as_factory(found, given)
    if isinstance(found, Sampler):
        raise ValueError(f"--seeded is for a plain function, and {target} is a sampler already")
    return name, seeded_factory(found, given)


def _found(target: str) -> tuple[str, Any]:
    where, colon, name = target.rpartition(":")
    if target.endswith(".py"):
        raise ValueError(f"say which function of {target} to run, as in {target}:draw")
    if not colon:
        raise ValueError(
            "--seeded and --external are for a function, as in model.py:run, not a registered name"
        )
    module = _imported(where)
    try:
        found: Any = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [k for k, x in vars(module).items() if _is_model(x, module) and k[0] != "_"]
        raise ValueError(f"{where} has no {name!r}; it has {listing(own) or 'no model'}") from None
    found = as_sampler(found) if is_distribution(found) else found
    if not callable(found) and not isinstance(found, Sampler):
        raise ValueError(f"{target} is a {type(found).__name__}, not a function or a sampler")
    return name, found


def _is_model(value: object, module: ModuleType) -> bool:
    is_own = getattr(value, "__module__", None) == module.__name__
    return isinstance(value, Sampler) or (is_own and callable(value))


def _imported(where: str) -> ModuleType:
    is_file = where.endswith(".py")
    if is_file and not os.path.isfile(where):
        raise ValueError(f"there is no file {where}")
    if not is_file and not re.fullmatch(r"\w+(\.\w+)*", where):
        raise ValueError(f"{where!r} is neither a module's name nor a .py file")
    # Last, so that a model called queue.py does not hide the standard library's.
    folder = str(Path(where).resolve().parent) if is_file else os.getcwd()
    sys.path += [] if folder in sys.path else [folder]
    try:
        return _from_file(Path(where).resolve()) if is_file else importlib.import_module(where)
    except MODEL_ERRORS as error:
        if isinstance(error, ModuleNotFoundError) and f"{where}.".startswith(f"{error.name}."):
            raise ValueError(f"there is no module {where}") from None
        raise SamplerError(f"importing {where} {raised(error)}") from error


def _from_file(path: Path) -> ModuleType:
    if path not in _loaded:
        spec = importlib.util.spec_from_file_location(f"_model_{len(_loaded)}", path)
        assert spec is not None
        assert spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        cloudpickle.register_pickle_by_value(module)  # a cluster's workers do not have the file
        _loaded[path] = module
    return _loaded[path]
