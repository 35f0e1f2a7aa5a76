"""What a statistical method says of one data set, in any of the forms that it may return."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from mcstats.runtime.gaps import as_array

# The squares of larger figures could not be summed.
_LARGEST = 1e150


class Answer(NamedTuple):
    """NaN stands for whatever the method did not give."""

    estimate: float = math.nan
    standard_error: float = math.nan
    low: float = math.nan
    high: float = math.nan
    pvalue: float = math.nan


def answer_of(returned: Any) -> Answer | str:
    """The answer; or else what is wrong with it, to follow "the method"."""
    if returned is None:
        return "returned None"
    try:
        given = {name: as_array(x).astype(float).item() for name, x in _fields(returned).items()}
    except (TypeError, ValueError):
        return (
            f"returned {reprlib.repr(returned)}, and not a number, (estimate, standard_error), "
            f"those with low and high, or a dict with any of {', '.join(Answer._fields)}"
        )
    if lacking := [name for name, x in given.items() if math.isnan(x)]:
        return "returned NaN" if lacking[0] == "estimate" else f"returned NaN as its {lacking[0]}"
    if ("low" in given) != ("high" in given):
        return "returned only one end of its interval"
    found = Answer(**given)
    if abs(found.estimate) > _LARGEST or found.standard_error > _LARGEST:
        return f"returned a value beyond {_LARGEST:g}"
    if found.standard_error < 0:
        return "returned a negative standard error"
    if found.pvalue < 0 or found.pvalue > 1:
        return "returned a p-value that is not from 0 to 1"
    return "returned a low above its high" if found.low > found.high else found


def _fields(returned: Any) -> dict[str, Any]:
    """Raises `TypeError` or `ValueError` if it has none of the forms."""
    if isinstance(returned, Mapping) or hasattr(returned, "iloc"):
        each = {name: returned.get(name) for name in Answer._fields}
    else:
        each = {name: getattr(returned, name, None) for name in Answer._fields}
    named = {name: x for name, x in each.items() if x is not None}
    # A named tuple such as (estimate, se) has a field that only its place explains.
    is_by_place = (
        isinstance(returned, tuple) and "pvalue" not in named and len(named) < len(returned)
    )
    if named and not is_by_place:
        return named
    if not hasattr(returned, "__len__") or getattr(returned, "size", None) == 1:
        return {"estimate": returned}
    if isinstance(returned, Mapping | str) or len(returned) not in (2, 4):
        raise ValueError
    return dict(zip(Answer._fields, returned, strict=False))
