"""The rows that a model returned, as JSON and back. They give the same columns either way."""

from typing import Any

import numpy as np

from mcstats.samplers.calls import Failed
from mcstats.samplers.cells import is_missing
from mcstats.samplers.returned import Indexed, Observations
from mcstats.storage.packing import pack, unpack

_AS_THEY_ARE = frozenset({float, int, bool, str, type(None)})


def stored(rows: list[Any]) -> list[Any]:
    """Only valid rows can be stored."""
    return rows if _AS_THEY_ARE.issuperset(map(type, rows)) else list(map(_stored, rows))


def restored(rows: list[Any]) -> list[Any]:
    """Raises `ValueError` or `TypeError` on anything that `stored` does not give."""
    return rows if _AS_THEY_ARE.issuperset(map(type, rows)) else list(map(_restored, rows))


def _stored(value: Any) -> Any:
    if type(value) in _AS_THEY_ARE:
        return value
    if type(value) is dict:
        return {str(key): _stored(x) for key, x in value.items()}
    if isinstance(value, np.ndarray) and value.ndim:
        is_plain = value.dtype.kind in "biuf"
        return pack(np.asarray(value), {}) if is_plain else ["objects", stored(list(value))]
    if isinstance(value, np.ndarray | np.generic):
        item = value.item()
        return float(item) if isinstance(item, np.generic) else _stored(item)
    if isinstance(value, Observations):
        return ["observations", _stored(value.values), _stored(value.weights)]
    if isinstance(value, Indexed):
        return ["indexed", *map(_stored, value)]
    if isinstance(value, Failed):
        return ["failed", value.problem]
    if isinstance(value, str):
        return str.__str__(value)
    if is_missing(value):
        return None
    return int(value) if isinstance(value, int) else float(value)


def _restored(value: Any) -> Any:
    match value:
        case dict():
            return {key: _restored(x) for key, x in value.items()}
        case ["objects", items]:
            return np.fromiter(restored(items), object)
        case ["observations", *parts]:
            return Observations(*map(_restored, parts))
        case ["indexed", *parts]:
            return Indexed(*map(_restored, parts))
        case ["failed", str(problem)]:
            return Failed(problem)
        case list():
            return unpack(value, {})
    return value
