"""cloudpickle, taught how to send `functools`' caches and the global generators with a model."""

import functools
import io
import random
import sys
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np

from mcstats.runtime.global_generators import GLOBAL

_CACHED_FUNCTION = type(functools.cache(len))


def dumps(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is _CACHED_FUNCTION and not _is_importable(value):
            # It would go by name, in a module that the worker does not have.
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is functools.cached_property:  # which holds a lock in Python 3.11
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, random.Random | np.random.RandomState):
            for module, generator in GLOBAL.items():
                if value is generator:  # a worker must use its own, which the run seeds
                    return _global_generator, (module,)
        try:
            return super().reducer_override(value)
        except NameError:  # from Python 3.14 on, reading a function's annotations works them out
            return super().reducer_override(_without_annotations(value))


def _without_annotations(function: FunctionType) -> FunctionType:
    made = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    made.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(made, function, ("__module__", "__name__", "__qualname__", "__doc__"))
    del made.__wrapped__  # type: ignore[attr-defined]
    return made


def _is_importable(function: Any) -> bool:
    module = function.__module__
    is_sent_whole = module == "__main__" or module in cloudpickle.list_registry_pickle_by_value()
    found = sys.modules.get(module)
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is function and not is_sent_whole


def _global_generator(module: str) -> Any:
    return GLOBAL[module]


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
