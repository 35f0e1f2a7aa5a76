"""The values that are typed for a model's parameters."""

import ast
import re
from typing import Any

_MOST_IN_RANGE = 100_000


def value(text: str, *, as_typed: bool) -> Any:
    """A Python literal, or else the text itself. Nothing is run.

    If `as_typed`, it is a literal only where that would print the same, as a program needs.
    """
    try:
        found = ast.literal_eval({"true": "True", "false": "False"}.get(text.lower(), text.strip()))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        found = float(text) if text in ("inf", "-inf") else text
    return text if as_typed and str(found) != text else found


def values(listed: str, *, as_typed: bool) -> list[Any]:
    """From ``A,B``, or a range such as ``1..10``."""
    if span := re.fullmatch(r"(-?\d+)\.\.(-?\d+)", listed):
        return list(range(int(span[1]), int(span[2]) + 1)[: _MOST_IN_RANGE + 1])
    if not as_typed and isinstance(whole := value(f"[{listed}]", as_typed=False), list):
        return whole
    return [value(x.strip(), as_typed=as_typed) for x in listed.split(",")]
