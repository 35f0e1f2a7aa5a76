"""Digests of a model's code and of the variables that it reads, to tell when it has been edited.

They ignore comments, line numbers, addresses and the order of sets, so that an unchanged model has
the same ones in every process. Pickles do not, and they leave out whatever can be imported.
"""

import dis
import hashlib
import random
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, Self

import numpy as np

from mcstats.runtime.global_generators import GLOBAL

#: A digest for each function and variable, by name. None is for one that is too large to tell.
Fingerprint = dict[str, str | None]

_MOST_OBJECTS = 100_000
_PLAIN = (type(None), bool, int, float, complex, str, bytes)
# Their state moves with every use, and is no part of a model's definition.
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


def fingerprint(parts: Mapping[str, Any]) -> Fingerprint:
    """Of `parts`, and of the user's functions, classes and variables that they lead to."""
    walk = _Walk(parts)
    found: Fingerprint = {}
    while walk.variables:
        name, value = walk.variables.popleft()
        digest, earlier = walk.digest(value), found.get(name, "")
        found[name] = None if digest is None or earlier is None else _hash(earlier + digest)
    return found


def generators_in(parts: Mapping[str, Any]) -> list[Any]:
    """The random generators that `parts` hold, or lead to, other than the global ones."""
    found = _Walk(parts).finished().generators
    return [x for x in found if x not in GLOBAL.values()]


def uses_random(parts: Mapping[str, Any]) -> bool:
    """Whether any code that `parts` lead to reads Python's module `random`, or its functions."""
    return GLOBAL["random"] in _Walk(parts).finished().generators


def mentions(parts: Mapping[str, Any], name: str) -> bool:
    """Whether any code that `parts` lead to uses `name`, as a variable or an attribute."""
    return name in _Walk(parts).finished().names


def may_draw(parts: Mapping[str, Any]) -> bool:
    """Whether `parts` show any sign of making random numbers of their own."""
    walk = _Walk(parts).finished()
    return bool(walk.generators or walk.names & {"random", "default_rng", "rvs"})


def changed(before: Fingerprint, after: Fingerprint) -> list[str]:
    """The names that both know, and that differ."""
    return [k for k, digest in before.items() if digest and after.get(k) not in (None, digest)]


class _Walk:
    """Each function or class that a value holds adds what it reads to `variables`."""

    def __init__(self, parts: Mapping[str, Any]) -> None:
        self.variables = deque(parts.items())
        self.generators: list[Any] = []
        self.names: set[str] = set()
        self._roots = {id(part) for part in parts.values()}
        # Each object is kept beside its text, so that no other can take its id.
        self._seen: dict[int, tuple[Any, str]] = {}
        self._budget = 0

    def finished(self) -> Self:
        while self.variables:
            self.digest(self.variables.popleft()[1])
        return self

    def digest(self, value: Any) -> str | None:
        self._budget = _MOST_OBJECTS
        try:
            return self._text(value)
        except Exception:  # too large or too deep, or its own methods failed
            return None

    def _text(self, value: Any) -> str:
        self._budget -= 1
        if self._budget < 0:
            raise OverflowError
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "a cycle"
            try:
                self._seen[id(value)] = value, _hash(",".join(self._pieces(value)))
            except Exception:
                del self._seen[id(value)]
                raise
        return self._seen[id(value)][1]

    def _pieces(self, value: Any) -> list[str]:
        if isinstance(value, FunctionType | type):
            self.variables += self._definition(value)
            return [value.__name__]
        if isinstance(value, _GENERATORS):
            self.generators.append(value)
            return []
        if isinstance(value, ModuleType):
            return []
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return [f"{value.dtype}{value.shape}", hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, set | frozenset):
            return sorted(map(self._text, value))
        return [self._text(part) for part in _parts(value)]

    def _definition(self, value: FunctionType | type) -> Iterator[tuple[str, Any]]:
        name = value.__name__
        is_users = id(value) in self._roots or not _is_installed(sys.modules.get(value.__module__))
        if isinstance(value, type):
            if is_users:
                yield name, value.__bases__
                for key, member in vars(value).items():
                    if isinstance(member, FunctionType) or not key.startswith("__"):
                        yield f"{name}.{key}", member
            return
        code = value.__code__
        # An installed decorator holds the user's function here.
        for variable, cell in zip(code.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet assigned
                yield variable, cell.cell_contents
        variables, attributes = _names(code)
        self.names.update(attributes)
        if not is_users:
            return
        constants = [x for x in code.co_consts if x is None or x is not value.__doc__]
        yield name, code.replace(co_consts=tuple(constants))
        yield f"the defaults of {name}", (value.__defaults__, value.__kwdefaults__)
        for module in filter(sys.modules.__contains__, attributes):  # it may import them itself
            yield from _variables(module, sys.modules[module], attributes)
        for variable in filter(value.__globals__.__contains__, variables):
            if value.__globals__[variable] is random:
                self.generators.append(GLOBAL["random"])
            yield from _variables(variable, value.__globals__[variable], attributes)


def _variables(name: str, value: Any, attributes: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """The variable itself or, for one of the user's modules, those of its own that may be read."""
    if not isinstance(value, ModuleType):
        yield name, value
    elif not _is_installed(value):
        for key in filter(vars(value).__contains__, attributes):
            rest = tuple(x for x in attributes if x != key)
            yield from _variables(f"{name}.{key}", vars(value)[key], rest)


def _parts(value: Any) -> Any:
    if type(value) in (list, tuple):
        return value
    if type(value) is dict:
        return value.items()
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, property | cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if "__wrapped__" in getattr(value, "__dict__", ()):  # a cache or a compiler
        return [value.__wrapped__]
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:  # a file or a lock, say
        return [type(value).__name__]
    if isinstance(reduced, str):
        return [reduced]
    # The last two are iterators over a list's or a dict's items.
    return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


@lru_cache(maxsize=1024)
def _names(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The global variables that `code` reads, and all the names that it uses."""
    read = [x.argval for x in dis.get_instructions(code) if x.opname == "LOAD_GLOBAL"]
    used = list(code.co_names)
    for inner in (_names(x) for x in code.co_consts if isinstance(x, CodeType)):
        read += inner[0]
        used += inner[1]
    return tuple(dict.fromkeys(read)), tuple(dict.fromkeys(used))


def _is_installed(module: ModuleType | None) -> bool:
    """Whether a module is Python's, a library's or ours, and so not something a user edits."""
    name, path = getattr(module, "__name__", ""), getattr(module, "__file__", None) or ""
    if name.partition(".")[0] in ("mcstats", *sys.builtin_module_names):
        return True
    is_package = "site-packages" in path or "dist-packages" in path
    return name != "__main__" and (is_package or path.startswith(_STANDARD_LIBRARY))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
