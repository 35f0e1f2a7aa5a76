"""Checks on arguments, so that every function refuses bad input in the same words."""

import difflib
import math
from collections.abc import Collection
from numbers import Integral, Real


def number(name: str, value: object) -> float:
    """`value` as a finite float."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, got {value!r}")
    return float(value)


def positive(name: str, value: object) -> float:
    """`value` as a finite float above zero."""
    checked = number(name, value)
    if checked <= 0:
        raise ValueError(f"{name} must be above 0, got {checked:g}")
    return checked


def whole(name: str, value: object, least: int, most: int | None = None) -> int:
    """`value` as an int. Floats such as ``1e6`` pass, since that is how people write a million."""
    if isinstance(value, bool) or not (
        isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    ):
        raise ValueError(f"{name} must be a whole number, got {value!r}")
    checked = int(value)
    if checked < least:
        raise ValueError(f"{name} must be at least {least:,}, got {checked:,}")
    if most is not None and checked > most:
        raise ValueError(f"{name} must be at most {most:,}, got {checked:,}")
    return checked


def fraction(name: str, value: object) -> float:
    """`value` as a float strictly between 0 and 1, with a hint if it looks like a percentage."""
    checked = number(name, value)
    if not 0 < checked < 1:
        hint = f": for {checked:g}%, give {checked / 100:g}" if 1 < checked < 100 else ""
        raise ValueError(f"{name} must be between 0 and 1, got {checked:g}{hint}")
    return checked


def one_of(name: str, value: object, allowed: Collection[str]) -> str:
    """`value`, if it is among `allowed`."""
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(allowed)}; got {value!r}")
    return value


def keywords(given: Collection[str], known: Collection[str]) -> None:
    """Raise `TypeError`, as a plain signature would, for a keyword that is not `known`."""
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, known, 1, cutoff=0.5)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise TypeError(f"there is no keyword {name!r}.{hint} They are {', '.join(known)}")
