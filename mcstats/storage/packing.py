"""Python data as JSON and back, bit for bit and type for type, without ever running code.

`records.encode` is for files that people and other programs read. This is for resuming a run.
"""

import base64
import dataclasses
import enum
from collections import Counter, deque
from typing import Any

import numpy as np

from mcstats.storage.records import KINDS, Record
from mcstats.storage.schema import SCHEMA

#: Users' dataclasses, named tuples and enums by name. A file can call for no other class.
Classes = dict[str, type]

_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, Counter)}


def pack(value: Any, classes: Classes) -> Any:
    """`value` as a plain value, or a list that starts with its type. Adds to `classes`."""
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return ["float", value.hex()]
    if kind is bytes:
        return ["bytes", base64.b64encode(value).decode()]
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufcUSmM":
        content = base64.b64encode(value.tobytes()).decode()
        return ["array" if kind is np.ndarray else "scalar", value.dtype.str, value.shape, content]
    if kind in _COLLECTIONS.values():
        return [kind.__name__, *(pack(item, classes) for item in value)]
    if kind is deque:
        return ["deque", value.maxlen, *(pack(item, classes) for item in value)]
    if kind in _MAPPINGS.values():
        return [kind.__name__, *([pack(k, classes), pack(x, classes)] for k, x in value.items())]
    if isinstance(value, Record):
        fields = {key: getattr(value, name) for key, name in SCHEMA[value.kind].read.items()}
        return ["record", value.kind, pack(fields, classes)]
    content = _content_of_own_class(value)
    classes[kind.__qualname__] = kind
    return ["object", kind.__qualname__, pack(content, classes)]


def unpack(data: Any, classes: Classes) -> Any:
    """The inverse of `pack`. Raises `ValueError`, `KeyError` or `TypeError` on anything else."""
    match data:
        case None | bool() | int() | str():
            return data
        case ["float", text]:
            return float.fromhex(text)
        case ["bytes", text]:
            return base64.b64decode(text)
        case [("array" | "scalar") as form, dtype, shape, text]:
            # NumPy refuses to make objects from a buffer.
            array = np.frombuffer(base64.b64decode(text), np.dtype(dtype)).reshape(shape).copy()
            return array if form == "array" else array[()]
        case ["deque", maxlen, *items]:
            return deque((unpack(item, classes) for item in items), maxlen)
        case [str(name), *items] if name in _COLLECTIONS:
            return _COLLECTIONS[name](unpack(item, classes) for item in items)
        case [str(name), *pairs] if name in _MAPPINGS:
            return _MAPPINGS[name]({unpack(k, classes): unpack(x, classes) for k, x in pairs})
        case ["record", kind, fields]:
            names = SCHEMA[kind].read
            return KINDS[kind](**{names[key]: x for key, x in unpack(fields, classes).items()})
        case ["object", name, content]:
            return _of_own_class(classes[name], unpack(content, classes))
    raise ValueError("it holds something unknown")


def _content_of_own_class(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return tuple(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return getattr(value, "__dict__", {}) | fields
    raise TypeError(f"it holds a {type(value).__name__}")


def _of_own_class(kind: Any, content: Any) -> Any:
    if issubclass(kind, enum.Enum):
        return kind(content)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, content)
    made = object.__new__(kind)
    for name, item in content.items():
        object.__setattr__(made, name, item)
    return made
