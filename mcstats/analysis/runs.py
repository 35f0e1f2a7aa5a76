"""A table with many rows for each run, as a draw for each run: observations, or a curve."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.analysis.columns import (
    Columns,
    bookkeeping,
    bookkeeping_note,
    columns_of,
    may_identify_runs,
)
from mcstats.analysis.data import as_numbers
from mcstats.analysis.roles import Roles, seed_column
from mcstats.runtime.keywords import keyword, option
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.cells import MOST_POINTS
from mcstats.samplers.columns import Curves, Observed
from mcstats.samplers.returned import elapsed

# A column that counts the rows of so many runs is taken to count those of all.
_RUNS_SEEN = 3


def arranged(data: Any, roles: Roles, correlated: bool | None, has_gaps: bool) -> Columns:
    """With a `run` or `weights`, the data must be a DataFrame."""
    weights = None if roles.weights is None else _weights(data, roles.weights)
    if roles.run is None:
        return columns_of(data, bool(correlated), roles.chain, has_gaps)._replace(
            weights=None if weights is None else str(roles.weights)
        )
    codes, labels = _runs(data, roles.run)
    if len(labels) == 1 and not (roles.is_guess and roles.time is None):
        raise ValueError(
            f"every row has the same {roles.run!r}, and a single run says nothing of how runs "
            f"differ. Make more; or if it is one long run, give {keyword('correlated')} instead"
        )
    doubts, seeds = [], []
    if seed := seed_column(data, [x for x in data if x not in roles.named.values()]):
        doubts, seeds = _on_shared_seeds(data[seed], roles.run, len(labels)), [str(seed)]
        data = data.drop(columns=[seed])
    if roles.time is None and len(labels) in (1, len(codes)):
        rest = data.drop(columns=[roles.run])
        found = arranged(rest, replace(roles, run=None), correlated, has_gaps)
        numbers = _run_numbers(found.values)
        left_out = numbers if len(numbers) < len(found.values) else []
        return found._replace(
            values={k: x for k, x in found.values.items() if k not in left_out},
            notes=found.notes + bookkeeping_note(seeds + left_out),
            doubts=[*found.doubts, *doubts],
            runs=None if len(labels) == 1 else labels.take(codes),
        )

    found = columns_of(data.drop(columns=list(roles.named.values())), False, None, has_gaps)
    left_out = run_bookkeeping(found.values, codes)
    order, counts = codes.argsort(kind="stable"), np.bincount(codes)
    values = {name: x[order] for name, x in found.values.items() if name not in left_out}
    if roles.time is None:
        by = None if weights is None else weights[order]
        draws: dict[str, Any] = {k: _observed(x, counts, by) for k, x in values.items()}
    else:
        x, x_name = _shared_times(data[roles.time].iloc[order], counts, labels, roles.run)
        draws = {name: _curves(column, x, x_name) for name, column in values.items()}
    notes = found.notes + bookkeeping_note(seeds + left_out)
    return found._replace(values=draws, notes=notes, doubts=[*found.doubts, *doubts], runs=labels)


def run_bookkeeping(values: Mapping[str, NDArray[Any]], codes: NDArray[Any]) -> list[str]:
    """The columns that number the runs, or the rows of each; unless all do."""
    rows = [codes == code for code in range(min(codes.max() + 1, _RUNS_SEEN))]
    numbers = {*bookkeeping(values, rows, are_chains=False), *_run_numbers(values)}
    return [name for name in values if name in numbers] if len(numbers) < len(values) else []


def _run_numbers(values: Mapping[str, NDArray[Any]]) -> list[str]:
    return [name for name, x in values.items() if may_identify_runs(name) and x.dtype.kind in "iu"]


def _on_shared_seeds(column: Any, run: Hashable, runs: int) -> list[str]:
    if (seeds := column.nunique()) >= runs:
        return []
    text = (
        f"The {runs:,} values of {run!r} have only {seeds:,} seeds between them, and runs that "
        f"share a seed are not independent: give {option('run', column.name)}."
    )
    return [Coded("not_independent", text)]


def _runs(table: Any, run: Hashable) -> tuple[NDArray[Any], Any]:
    """Each row's place among the labels, which are sorted so that two groups' runs pair off."""
    codes, labels = table[run].factorize(sort=True)
    if gaps := np.count_nonzero(codes < 0):
        raise ValueError(f"every row needs a value of {run!r}, and {gaps:,} have none")
    return codes, labels


def _weights(table: Any, name: Hashable) -> NDArray[Any]:
    weights = as_numbers(table[name], f"the weights {name!r}").astype(float)
    if negative := np.count_nonzero(weights < 0):
        raise ValueError(
            f"the weights {name!r} are negative in {negative:,} of the rows, down to "
            f"{weights.min():g}. If they are logarithms, give exp(x - max(x))"
        )
    if not weights.any():
        raise ValueError(f"the weights {name!r} are all zero")
    return weights


def _observed(values: NDArray[Any], counts: NDArray[Any], weights: Any) -> Observed:
    found = Observed(values, counts, 0)
    if values.dtype.kind in "fO" and (gaps := np.isnan(values.astype(float, copy=False))).any():
        kept = values[~gaps].astype(bool if values.dtype.kind == "O" else float)
        counts = np.bincount(found.owners[~gaps], minlength=len(counts))
        found, weights = Observed(kept, counts, int(gaps.sum())), _without(weights, gaps)
    return found if weights is None else found.weighted(weights)


def _without(weights: Any, gaps: NDArray[np.bool_]) -> Any:
    return None if weights is None else weights[~gaps]


def _curves(values: NDArray[Any], x: NDArray[Any], x_name: str) -> Curves:
    rows = (values.astype(float) if values.dtype.kind == "O" else values).reshape(-1, len(x))
    return Curves(x, rows, int(np.isnan(rows).all(axis=1).sum()), x_name)


def _shared_times(
    column: Any, counts: NDArray[Any], labels: Any, run: Hashable
) -> tuple[NDArray[Any], str]:
    """The times that every run has, and what they count. The `column` holds each run's in turn."""
    import pandas as pd

    name = x_name = str(column.name)
    if column.dtype.kind == "O":
        with suppress(ValueError, TypeError):  # then it is refused as not numbers
            column = pd.to_datetime(column, format="ISO8601")
    if column.dtype.kind in "mM":
        column, x_name = elapsed(pd.Index(column))
    times, owners = as_numbers(column, f"the times {name!r}"), np.repeat(labels, counts)
    is_back = times[1:] <= times[:-1]
    is_back[counts.cumsum()[:-1] - 1] = False
    if is_back.any():
        at = int(is_back.argmax())
        before, after, where = *times[at : at + 2], f"in {run} {owners[at]}"
        if before == after:
            raise ValueError(
                f"{where}, several rows have the {name!r} {before:g}: average them first if "
                f"they are the agents of one run, or give {keyword('by')} if they are scenarios"
            )
        raise ValueError(f"{where}, {name!r} goes backwards, from {before:g} to {after:g}")
    first, differs = times[: counts[0]], counts != counts[0]
    if not differs.any():
        differs = ~np.isclose(times.reshape(-1, len(first)), first, rtol=1e-12, atol=0).all(axis=1)
    if differs.any():
        raise ValueError(
            f"{run} {labels[0]} and {run} {labels[differs.argmax()]} have different values of "
            f"{name!r}, so they make no one curve. Put each run on the same times first, as "
            "mc.Trajectory(times, values).at(...) does"
        )
    if not 2 <= len(first) <= MOST_POINTS:
        raise ValueError(
            f"each run has {len(first):,} values of {name!r}, and a curve has 2 to {MOST_POINTS:,}"
        )
    return first, x_name
