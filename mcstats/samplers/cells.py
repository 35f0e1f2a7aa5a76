"""Turning one output's cells, a value from each draw, into a column, or saying why not."""

import math
import re
import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.errors import DrawError
from mcstats.samplers.columns import (
    NUMBER,
    AnyColumn,
    Categories,
    Curves,
    Observed,
    Ragged,
    changed_form,
    curve_form,
    for_output,
    steps,
)
from mcstats.samplers.returned import Indexed, Observations
from mcstats.samplers.trajectory import Trajectory

MOST_CATEGORIES = 1000
MOST_POINTS = 100_000

_FLOAT = np.dtype(float)
_WANTED = "a draw must be a number, a bool, text, a curve, mc.Observations, or a dict of them"
_DECIMAL = re.compile(r"\s*[-+]?\d*\.\d+([eE][-+]?\d+)?\s*[a-zA-Z%]{0,8}\s*")
# A worker does not know whether a command started it, so both spellings are given.
_OMIT = ' (in an estimate, missing="omit" or --missing omit would leave such values out)'


def too_many_categories(name: str) -> str:
    return (
        f"returned over {MOST_CATEGORIES:,} different texts{for_output(name)}, which is the "
        "limit on categories: leave out names and ids, and return numbers as numbers"
    )


def as_column(cells: Any, name: str, omits: bool) -> AnyColumn:
    """From each draw's value of one output. The first that is present decides the form."""
    where, is_present = for_output(name), _presence(cells) if omits else None
    if is_present is None:
        places, kept = range(len(cells)), cells
    elif not len(places := np.flatnonzero(is_present)):  # type: ignore[assignment]
        return Ragged.where(is_present, np.empty(0))
    else:
        kept = cells[places] if isinstance(cells, np.ndarray) else [cells[i] for i in places]
    try:
        if (form := _form(kept[0])) == NUMBER:
            values = finite_numbers(kept, where)
            return values if is_present is None else Ragged.where(is_present, values)
        _check_forms(kept, form, name)
        if isinstance(kept[0], str):
            return _categories(kept, places, len(cells), name)
        if isinstance(kept[0], Observations):
            return _observed(kept, places, len(cells), where, omits)
        return _curves(kept, places, len(cells), where, omits)
    except DrawError as error:
        raise DrawError(error.problem, int(places[error.offset or 0])) from None


def finite_numbers(cells: Any, where: str) -> NDArray[Any]:
    is_ready = type(cells) is np.ndarray and cells.dtype is _FLOAT and cells.ndim == 1
    return _finite(cells if is_ready else _numbers(cells, where), where)


def _presence(cells: Any) -> NDArray[np.bool_] | None:
    """Whether each is present, or None if all are."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "O":
        is_present = cells == cells  # only NaN differs from itself
    else:
        is_present = ~np.fromiter(map(is_missing, cells), bool, len(cells))
    return None if is_present.all() else is_present


def is_missing(cell: Any) -> bool:
    if isinstance(cell, np.ndarray) and not cell.ndim:
        cell = cell.item()
    if isinstance(cell, float | np.floating | Decimal):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ == "NAType"


def _form(cell: Any) -> str:
    """As `form_of` says it of a column. Whatever is no valid draw fails as a number."""
    if isinstance(cell, Indexed):
        return curve_form(cell.x)
    if isinstance(cell, np.ndarray) and cell.ndim == 1:
        return curve_form(steps(len(cell)))
    if isinstance(cell, str | Observations):
        return "text" if isinstance(cell, str) else "mc.Observations"
    return NUMBER


def _check_forms(cells: list[Any], form: str, name: str) -> None:
    if set(map(type, cells)) == {np.ndarray} and len({cell.shape for cell in cells}) == 1:
        return
    for offset, cell in enumerate(cells):
        if is_missing(cell):
            raise DrawError(f"returned {cell}{for_output(name)}{_OMIT}", offset)
        if _form(cell) != form:
            raise DrawError(changed_form(name, _form(cell), form), offset)


def _categories(cells: list[str], places: Any, size: int, name: str) -> Categories:
    code_of: dict[str, int] = {}
    codes = np.full(size, -1, np.int32)
    codes[places] = found = [code_of.setdefault(cell, len(code_of)) for cell in cells]
    if len(code_of) > MOST_CATEGORIES:
        raise DrawError(too_many_categories(name), found.index(MOST_CATEGORIES))
    if number := next(filter(_DECIMAL.fullmatch, code_of), None):
        problem = f"returned the text {number!r}{for_output(name)}, which looks like a number"
        raise DrawError(f"{problem}: give it as one, with no unit", cells.index(number))
    return Categories(codes, tuple(map(str.__str__, code_of)))


def _observed(
    cells: list[Observations], places: Any, size: int, where: str, omits: bool
) -> Observed:
    each, weights, missing = [], [], size - len(cells)
    is_weighted = any(cell.weights is not None for cell in cells)
    for offset, cell in enumerate(cells):
        is_present = _presence(cell.values) if omits else None
        values = cell.values if is_present is None else cell.values[is_present]
        missing += len(cell.values) - len(values)
        each.append(_within(values, f" among the observations{where}", offset, False))
        if is_weighted:
            own = np.ones(len(cell.values)) if cell.weights is None else cell.weights
            weights.append(own if is_present is None else own[is_present])
    counts = np.zeros(size, np.int64)
    counts[places] = list(map(len, each))
    # An empty list counts as floats, and would make floats of the other draws' bools.
    found = Observed(np.concatenate([x for x in each if len(x)] or each), counts, missing)
    return found.weighted(np.concatenate(weights)) if is_weighted else found


def _curves(cells: list[Any], places: Any, size: int, where: str, omits: bool) -> Curves:
    x = cells[0].x if isinstance(cells[0], Indexed) else steps(len(cells[0]))
    if not 2 <= len(x) <= MOST_POINTS:
        raise DrawError(
            f"returned an array of length {len(x):,}{where}, but a curve has 2 to {MOST_POINTS:,} "
            "points. Return one number as a number, any number of them as mc.Observations, and a "
            "path that may end early through mc.Trajectory"
        )
    rows = [cell.values if isinstance(cell, Indexed) else cell for cell in cells]
    values = np.concatenate(rows).reshape(len(rows), -1)
    if values.dtype.kind not in "biuf" or not math.isfinite(np.einsum("ij->", values, dtype=float)):
        where = f" in the curve{where}"
        values = np.array([_within(row, where, at, omits) for at, row in enumerate(rows)], float)
    if len(cells) < size:
        values, present = np.full((size, len(x)), np.nan), values
        values[places] = present
    missing = int(np.isnan(values).all(axis=1).sum()) if omits else 0
    return Curves(x, values, missing, getattr(cells[0], "x_name", None))


def _within(values: NDArray[Any], where: str, offset: int, allows_gaps: bool) -> NDArray[Any]:
    """The numbers within the draw at this `offset`."""
    try:
        found = _numbers(
            values.tolist() if values.dtype.kind == "O" else values, where, allows_gaps
        )
        _finite(found[found == found] if allows_gaps else found, where)
    except DrawError as error:
        raise DrawError(error.problem, offset) from None
    return found


def _numbers(values: Any, where: str, allows_gaps: bool = False) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError:  # ragged
        array = np.empty((0, 0))
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        items = (math.nan if allows_gaps and is_missing(x) else x for x in values)
        array = np.array([_number(item, offset, where) for offset, item in enumerate(items)])
    is_float = array.dtype.kind == "f" or array.dtype == np.uint64
    return array.astype(np.float64, copy=False) if is_float else array


def _finite(array: NDArray[Any], where: str) -> NDArray[Any]:
    if array.dtype.kind != "f" or not len(array):
        return array
    finite = np.isfinite(array)
    if finite[offset := int(finite.argmin())]:  # quicker than `all`
        return array
    found = f"NaN{where}{_OMIT}" if np.isnan(array[offset]) else f"infinity{where}"
    raise DrawError(f"returned {found}", offset)


def _number(item: Any, offset: int, where: str) -> float:
    if isinstance(item, np.ndarray | np.generic) and item.ndim == 0 and item.dtype.kind not in "mM":
        item = item.item()
    if isinstance(item, Real | Decimal) and not isinstance(item, np.timedelta64):
        try:
            return float(item)
        except OverflowError:
            raise DrawError(f"returned a number too large for a float{where}", offset) from None
    if is_missing(item):
        raise DrawError(f"returned {item}{where}{_OMIT}", offset)
    if isinstance(item, Trajectory):
        problem = f"an mc.Trajectory{where}: return its .at(times) or its .over(start, end)"
    elif isinstance(item, str):
        problem = f"the text {reprlib.repr(item)}{where}, where a number was expected"
    elif _form(item) != NUMBER:
        problem = f"{_form(item)}{where}, where a number was expected (see mc.Observations)"
    else:
        problem = f"{reprlib.repr(item)}{where} ({_WANTED})"
    raise DrawError(f"returned {problem}", offset)
