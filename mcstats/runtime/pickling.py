"""cloudpickle, taught the two of `functools`' caches that it cannot send with a user's own code."""

import functools
import io
import sys
from typing import Any

import cloudpickle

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
        return super().reducer_override(value)


def _is_importable(function: Any) -> bool:
    module = function.__module__
    is_sent_whole = module == "__main__" or module in cloudpickle.list_registry_pickle_by_value()
    found = sys.modules.get(module)
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is function and not is_sent_whole


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
