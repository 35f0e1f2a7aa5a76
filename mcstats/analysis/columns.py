"""Existing output as named columns of numbers: of one series, or of several chains end to end."""

import itertools
import os
import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mcstats.analysis import data as samples
from mcstats.naming.parser import SOLE_OUTPUT
from mcstats.runtime.gaps import as_array
from mcstats.runtime.keywords import in_command, keyword, option
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.columns import of_name

MOST_CHAINS = 10_000
_DRAW_NUMBERS = {"draw", ".draw", "iteration", ".iteration"}
_RUN_NUMBER = re.compile(
    r"\W*(((random|rng|run)[ _.-]?)?seed|id|index|Unnamed: 0|"
    r"(run|rep|replicate|replication|trial|iteration|draw|step)([ _.-]?(id|no|number))?)\W*",
    re.IGNORECASE,
)
_DIVERGENT = "divergent__"

T = TypeVar("T")


class Columns(NamedTuple):
    values: dict[str, NDArray[Any]]
    notes: list[str]
    #: Each chain's length by its name, if the data came as chains.
    chains: dict[str, int] | None = None
    #: What the sampler that made the data said against them.
    doubts: Sequence[str] = ()
    #: The label of each draw, if the data came as runs. The values may then be of any form.
    runs: Any = None
    #: The column that is yet to weight the others.
    weights: str | None = None


def columns_of(data: Any, correlated: bool, chain: Hashable | None, has_gaps: bool) -> Columns:
    """From any of the forms that `analyze` takes."""
    found = _columns_of(data, correlated, chain, has_gaps)
    diverging = getattr(getattr(data, "sample_stats", None), "diverging", None)
    values, doubts = without_divergences(found.values)
    return found._replace(values=values, doubts=doubts or _divergences(diverging))


def without_divergences(columns: dict[str, T]) -> tuple[dict[str, T], list[str]]:
    """The columns but Stan's record of divergences; and a warning, if there were any."""
    rest = {name: x for name, x in columns.items() if name != _DIVERGENT}
    return rest or columns, _divergences(columns.get(_DIVERGENT))


def _divergences(flags: Any) -> list[str]:
    if flags is None or not (count := np.count_nonzero(np.asarray(flags, float) > 0)):
        return []
    text = (
        f"The sampler diverged in {count:,} of {np.size(flags):,} draws, so it may have missed "
        "part of the distribution. Running longer will not help: reparameterise the model, or "
        "raise the sampler's target acceptance rate."
    )
    return [Coded("divergences", text)]


def _columns_of(data: Any, correlated: bool, chain: Hashable | None, has_gaps: bool) -> Columns:
    if isinstance(data, str | os.PathLike):
        raise ValueError(f"data must be numbers, got {data!r}: for a file, give mc.read(path)")
    data = samples.in_pandas(data)
    if chain is not None:
        return _by_column(data, chain, has_gaps)
    if (variables := _labelled_variables(data)) is not None:
        return _joined(variables, has_gaps, getattr(data, "posterior", data)["chain"].values)
    if isinstance(data, list | tuple) and data and all(map(_is_table, data)):
        _require(correlated, "a list of tables", "join them with pd.concat")
        return _of_tables([_of_table(samples.in_pandas(x), has_gaps) for x in data])
    named = data if isinstance(data, Mapping) else {SOLE_OUTPUT: data}
    if not any(map(_holds_chains, named.values())):
        found = _of_table(data, has_gaps)
        if not (correlated and samples.is_frame(data)):
            return found
        found = found._replace(notes=found.notes + chain_hint([*data.columns, *data.index.names]))
        if "notes" not in data.attrs:  # only a file's table has columns that nobody chose
            return found
        return _without_bookkeeping(found._replace(chains={"chain 1": len(data)}))
    if any(hasattr(x, "dims") for x in named.values()):
        raise ValueError("xarray's data must have the dimensions 'chain' and 'draw', unstacked")
    ways = (
        "give a dict with one column for each output or, for runs × times, "
        'pd.DataFrame(x).stack().rename_axis(["run", "time"]) with run="run" and time="time"'
    )
    _require(correlated, "two-dimensional", ways)
    return _joined(dict(x for pair in named.items() for x in _variables(*pair)), has_gaps)


def bookkeeping(
    values: Mapping[str, NDArray[Any]], rows_of_each: Sequence[Any], are_chains: bool
) -> list[str]:
    """The columns that count each chain's draws, or are Stan's on its sampler; unless all are.

    Raises `ValueError` if several chains' draw numbers show that the rows are not in order.
    """
    for name in _DRAW_NUMBERS & values.keys() if are_chains else ():
        if any((np.diff(values[name][rows].astype(float)) <= 0).any() for rows in rows_of_each):
            by = " with --by" if in_command() else ""
            raise ValueError(
                f"{name!r} does not rise within each chain: sort the rows by it or, if they hold "
                f"several quantities, take one at a time{by}"
            )

    def is_of_sampler(name: str) -> bool:
        return are_chains and name.endswith("__") and name not in ("lp__", _DIVERGENT)

    found = [k for k, x in values.items() if is_of_sampler(k) or _is_counter(x, rows_of_each)]
    return found if len(found) < len(values) else []


def may_identify_runs(name: object) -> bool:
    return bool(_RUN_NUMBER.fullmatch(str(name)))


def identifies_runs(name: str, values: NDArray[Any]) -> bool:
    """Whether a column has the name of a run's number or seed, and a whole number for each row."""
    if not may_identify_runs(name) or values.dtype.kind not in "iuf" or len(values) < 2:
        return False
    if "seed" in name.lower():
        return bool((values % 1 == 0).all() and len(np.unique(values)) == len(values))
    return bool((np.diff(values) == 1).all())


def chain_hint(names: Collection[Any]) -> list[str]:
    text = (
        f"The rows were taken as one series. If they are several, give {option('chain', 'chain')}."
    )
    return [text] if "chain" in names else []


def bookkeeping_note(names: Sequence[str]) -> list[str]:
    if not names:
        return []
    return [f"Left out, as they only identify the draws or describe the sampler: {listing(names)}."]


def _is_counter(values: NDArray[Any], rows_of_each: Sequence[Any]) -> bool:
    if values.dtype.kind not in "iuf":
        return False
    steps = (np.diff(values[rows]) for rows in rows_of_each)
    # A run that was restarted goes back now and then.
    rises = (x[0] > 0 and np.mean(abs(x - x[0]) < 1e-3 * x[0]) > 0.9 for x in steps if len(x) > 3)
    return bool(next(rises, False)) and all(rises)


def _require(correlated: bool, what: str, otherwise: str) -> None:
    if not correlated:
        raise ValueError(
            f"data must be one column of numbers, or a table, but is {what}. If those are chains, "
            f"give correlated=True; if not, {otherwise}"
        )


def _is_table(data: Any) -> bool:
    return isinstance(data, Mapping) or samples.is_frame(samples.in_pandas(data))


def _holds_chains(data: Any) -> bool:
    if isinstance(data, list | tuple):
        first = data[0] if data else None
        return hasattr(first, "__len__") and np.ndim(first) > 0 and max(map(np.size, data)) > 1  # type: ignore[arg-type]
    shape = () if samples.is_frame(data) else getattr(data, "shape", ())
    return len(shape) > 1 and tuple(shape[1:]) != (1,)


def _of_table(data: Any, has_gaps: bool) -> Columns:
    notes: list[str] = []
    if samples.is_frame(data):
        if not data.columns.is_unique:
            raise ValueError("data has two columns of the same name: rename one")
        names = [*samples.numeric_columns(data), *samples.object_columns(data, has_gaps)]
        notes = [*map(str, data.attrs.get("notes", ())), *samples.left_out(data, names)]
        data = samples.arrays_of(data, names)
    if not isinstance(data, Mapping):
        return Columns({samples.name_of_data(data): _numbers(data, "data", has_gaps)}, notes)
    if not data:
        raise ValueError("data has no numeric column")
    columns = {str(key): _numbers(data[key], repr(str(key)), has_gaps) for key in data}
    if len(columns) < len(data):
        raise ValueError("data has two columns whose names read the same: rename one")
    if len(lengths := sorted({len(column) for column in columns.values()})) > 1:
        raise ValueError(
            f"the columns must be of one length, but run from {lengths[0]:,} to {lengths[-1]:,}: "
            "analyse them one at a time or, if they are chains of one quantity, as a list"
        )
    return Columns(columns, notes)


def _numbers(values: Any, what: str, has_gaps: bool) -> NDArray[Any]:
    numbers = samples.as_numbers(values, what, allows_gaps=has_gaps, may_omit=True)
    if (
        has_gaps
        and np.isin(numbers[present := numbers == numbers], (0, 1)).all()
        and not present.all()
    ):
        cells = as_array(values).astype(object).reshape(-1)  # an event stays one, despite its gaps
        if len(cells) == len(numbers) and all(
            isinstance(x, bool | np.bool_) for x in cells[present]
        ):
            return np.where(present, cells, None)  # type: ignore[no-any-return, call-overload]
    return numbers


def _of_tables(tables: list[Columns]) -> Columns:
    for number, table in enumerate(tables, 1):
        if odd := table.values.keys() ^ tables[0].values.keys():
            raise ValueError(
                f"the chains must have the same columns, but chains 1 and {number} differ in "
                f"{listing(sorted(odd))}"
            )
    found = _joined({k: [x.values[k] for x in tables] for k in tables[0].values}, has_gaps=True)
    return _without_bookkeeping(found._replace(notes=tables[0].notes))


def _by_column(data: Any, chain: Hashable, has_gaps: bool) -> Columns:
    import pandas as pd

    if samples.is_frame(data) and chain in data.index.names and chain not in data.columns:
        data = data.reset_index(chain)
    if samples.is_frame(data) and data.index.nlevels > 1:
        levels = [x for x in data.index.names if data.index.get_level_values(x).nunique() > 1]
        if len(levels) > 1 and any(x in _DRAW_NUMBERS for x in levels):
            other = next(x for x in levels if x not in _DRAW_NUMBERS)
            raise ValueError(
                f"each draw has a row for every {other!r}, so the rows hold several quantities: "
                f"take one at a time, as in data.xs(label, level={other!r})"
            )
    if not _is_table(data) or chain not in data:
        there = f"; there are {listing(map(str, data))}" if _is_table(data) else ""
        raise ValueError(f"chain must name a column of the table, got {chain!r}{there}")
    codes, labels = pd.factorize(pd.Series(data[chain]))
    if samples.is_frame(data):
        rest = _of_table(data.drop(columns=[chain]), has_gaps)
    else:
        rest = _of_table({k: x for k, x in data.items() if k != chain}, has_gaps)
    if len(codes) != len(next(iter(rest.values.values()))) or (codes < 0).any():
        raise ValueError(f"every row needs a value of {chain!r}, to say which chain it is from")
    lengths, order = np.bincount(codes).tolist(), codes.argsort(kind="stable")
    _check_counts(lengths, f"is {keyword('chain')} the right column?")
    chains = {f"{chain} {label}": n for label, n in zip(labels, lengths, strict=True)}
    values = {name: x[order] for name, x in rest.values.items()}
    return _without_bookkeeping(Columns(values, rest.notes, chains))


def _without_bookkeeping(found: Columns) -> Columns:
    assert found.chains is not None
    ends = itertools.accumulate(found.chains.values(), initial=0)
    rows = [slice(*pair) for pair in itertools.pairwise(ends)]
    left_out = bookkeeping(found.values, rows, len(rows) > 1)
    values = {name: x for name, x in found.values.items() if name not in left_out}
    return Columns(values, found.notes + bookkeeping_note(left_out), found.chains)


def _labelled_variables(data: Any) -> dict[str, Sequence[Any]] | None:
    """Each scalar of ArviZ's posterior, or of xarray's data, as chains × draws."""
    if samples.is_frame(data):
        return None
    data = getattr(data, "posterior", data)
    if not {"chain", "draw"} <= set(getattr(data, "dims", ())):
        return None
    found: dict[str, Sequence[Any]] = {}
    arrays = data.data_vars if hasattr(data, "data_vars") else {data.name or SOLE_OUTPUT: data}
    for name, array in arrays.items():
        if {"chain", "draw"} <= set(array.dims):
            array = array.transpose("chain", "draw", ...)
            found |= _scalars(name, array.values, [array[x].values for x in array.dims[2:]])
    return found


def _variables(name: Hashable, chains: Any) -> Iterator[tuple[str, Sequence[Any]]]:
    """Chains × draws, or each element of chains × draws × anything."""
    if not _holds_chains(chains):
        raise ValueError(f"{name!r} must be an array of chains × draws, as the others are")
    if not isinstance(chains, list | tuple | np.ndarray):
        chains = as_array(chains)
    lengths = [len(x) if np.ndim(x) else 0 for x in chains]
    # A list of arrays leaves no doubt which are the chains.
    is_listed = isinstance(chains, list | tuple) and all(hasattr(x, "__array__") for x in chains)
    hint = (
        "if they are chains × draws, say so by giving list(x). If they are draws × chains, give "
        "x.swapaxes(0, 1)"
    )
    _check_counts(lengths, None if is_listed else hint)
    if len(shapes := {np.shape(x)[1:] for x in chains}) > 1:
        raise ValueError(f"the draws of {name!r} must have one shape, in every chain")
    yield from _scalars(name, chains, list(map(range, shapes.pop()))).items()


def _scalars(name: Hashable, chains: Any, labels: Sequence[Any]) -> dict[str, Sequence[Any]]:
    """Such as ``theta[0]`` and ``theta[1]``, given the `labels` along each further axis."""
    if not labels:
        return {str(name): chains}
    chains, found = list(map(as_array, chains)), {}
    for index in np.ndindex(*map(len, labels)):
        text = ", ".join(str(axis[i]) for axis, i in zip(labels, index, strict=True))
        found[f"{name}[{text}]"] = [x[:, *index] for x in chains]
    return found  # type: ignore[return-value]


def _check_counts(lengths: Sequence[int], hint: str | None) -> None:
    """With a `hint`, more chains than draws are taken for a mistake."""
    if hint and len(lengths) > (longest := max(lengths, default=0)):
        raise ValueError(
            f"the data have more chains ({len(lengths):,}) than draws in each ({longest:,}): {hint}"
        )
    if len(lengths) > MOST_CHAINS:
        raise ValueError(f"there are {len(lengths):,} chains, and the limit is {MOST_CHAINS:,}")


def _joined(
    variables: Mapping[str, Sequence[Any]], has_gaps: bool, labels: Iterable[Any] = ()
) -> Columns:
    """Chains that have no `labels` of their own are numbered from 1."""
    values, shapes = {}, {}
    for name, chains in variables.items():
        whose = of_name(name, quoted=True)
        each = [_numbers(x, f"chain {i}{whose}", has_gaps) for i, x in enumerate(chains, 1)]
        if not each:
            raise ValueError("data is empty")
        values[name], shapes[tuple(map(len, each))] = np.concatenate(each), name
    if len(shapes) != 1:
        raise ValueError(
            f"every output must have the same chains, of the same lengths, but "
            f"{listing(shapes.values())} do not: analyse them one at a time"
        )
    lengths = next(iter(shapes))
    names = [f"chain {label}" for label in labels]
    if len(set(names)) < len(lengths):
        names = [f"chain {number}" for number in range(1, len(lengths) + 1)]
    return Columns(values, [], dict(zip(names, lengths, strict=True)))
