"""Dataclasses that can be stored as strict JSON and read back, without ever running code."""

import dataclasses
import math
import types
from collections.abc import Hashable
from functools import cache
from typing import Any, ClassVar, Self, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

from mcstats.storage.schema import SCHEMA

KINDS: dict[str, type["Record"]] = {}

# JSON has no infinity, so it is stored as null. An interval's missing end is the infinite one.
_NULL_MEANS = {"low": -math.inf, "high": math.inf}


class Record:
    """A storable dataclass. The schema lists what is stored of each `kind`."""

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" in cls.__dict__:
            KINDS[cls.kind] = cls

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and encode(self) == encode(other)

    def _with_computed(self, stored: dict[str, Any]) -> Self:
        """A decoded record, with what its computed keys say that its fields do not."""
        return self


@dataclasses.dataclass(frozen=True)
class Transient:
    """Holds an object of the user's in a record. It is neither stored nor pickled."""

    value: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Transient, ()

    def __deepcopy__(self, memo: object) -> Self:
        return self


class _WhenRead:
    """A field that may be given as a function, which is then called when it is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, record: object, owner: type | None = None) -> Any:
        if record is None:
            return dict  # which makes the default
        if callable(value := vars(record)[self.name]):
            value = vars(record)[self.name] = value()
        return value

    def __set__(self, record: object, value: Any) -> None:
        vars(record)[self.name] = value


def when_read() -> Any:
    return _WhenRead()


def encode(value: Any) -> Any:
    """`value` as dicts, lists, strings, finite numbers and None."""
    if isinstance(value, Record):
        keys = SCHEMA[value.kind].written.items()
        return {"kind": value.kind} | {key: encode(getattr(value, name)) for key, name in keys}
    if isinstance(value, np.ndarray | np.generic):
        plain = value.tolist()
        return plain if value.dtype.kind in "biuf" and np.isfinite(value).all() else encode(plain)
    if isinstance(value, dict):
        return {str(key): encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [encode(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str):
        return str.__str__(value)  # a plain one, whatever its class
    if value is None or isinstance(value, int):
        return value
    raise ValueError(f"a {type(value).__name__} cannot be stored: give numbers, text or lists")


def decode(data: Any, annotation: Any = Any, name: str = "the file") -> Any:
    """The inverse of `encode`. Raises `ValueError` where `data` does not fit `annotation`."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if hasattr(origin, "__value__"):  # an alias made by `type`, as newer NumPy's NDArray is
        return decode(data, origin.__value__, name)
    if origin is Any:
        return _decode_untyped(data, name)
    if origin in (Union, types.UnionType):
        if data is None and type(None) in arguments:
            return None
        options = [option for option in arguments if option is not type(None)]
        return decode(data, options[0] if len(options) == 1 else Any, name)
    if origin is float and data is None:
        return _NULL_MEANS.get(name, math.nan)
    if origin is float and isinstance(data, int):
        return float(data)
    if origin is np.ndarray and isinstance(data, list):
        array = np.array(data)
        if array.dtype.kind in "biuf":
            return array
        return np.nan_to_num(np.array(data, dtype=float), nan=_NULL_MEANS.get(name, math.nan))
    if origin in (list, tuple) and isinstance(data, list):
        return origin(decode(item, arguments[0], name) for item in data)
    if origin is dict and isinstance(data, dict):
        return {key: decode(item, arguments[1], name) for key, item in data.items()}
    decoded = _decode_untyped(data, name) if issubclass(origin, Record) else data
    if not isinstance(decoded, origin):
        raise ValueError(f"{name} should be {origin.__name__}, but is {type(data).__name__}")
    return decoded


def _decode_untyped(data: Any, name: str) -> Any:
    if isinstance(data, list):
        return [_decode_untyped(item, name) for item in data]
    if not isinstance(data, dict):
        return data
    kind = data.get("kind")
    if isinstance(kind, str) and kind in KINDS:
        return _decode_record(KINDS[kind], data)
    return {key: _decode_untyped(item, key) for key, item in data.items()}


def _decode_record(cls: type[Record], data: dict[str, Any]) -> Record:
    hints = _hints(cast(Hashable, cls))
    keys = SCHEMA[cls.kind].read.items()
    fields = {name: decode(data[key], hints[name], key) for key, name in keys if key in data}
    try:
        return cls(**fields)._with_computed(data)
    except TypeError as error:
        raise ValueError(f"the {cls.kind} is incomplete ({error})") from None


@cache
def _hints(cls: Any) -> dict[str, Any]:
    return get_type_hints(cls)
