"""The files of a command as one table, with each row's group, run and chain."""

import os
from argparse import Namespace
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcstats.analysis.columns import (
    bookkeeping,
    bookkeeping_note,
    chain_hint,
    identifies_runs,
    without_divergences,
)
from mcstats.analysis.groups import rows_by_group
from mcstats.analysis.roles import (
    Roles,
    check_unrepeated,
    check_unweighted,
    distinct,
    notes_on,
    run_column,
    seed_column,
)
from mcstats.analysis.runs import run_bookkeeping
from mcstats.reading.read import read_data
from mcstats.reading.sheet import Options, Sheet, find_columns
from mcstats.reporting.folder import previous_files
from mcstats.runtime.text import listing


@dataclass(frozen=True)
class Rows:
    name: str
    columns: dict[str, "pd.Series[Any]"]
    #: The columns that group the rows, and the rows of each group by its values in those.
    by: list[str]
    groups: dict[tuple[Any, ...], Any]
    roles: Roles
    #: The columns that `by` and the `roles` name.
    labels: dict[Any, "pd.Series[Any]"]
    notes: list[str]
    warnings: list[str]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({k: x.array for k, x in (self.labels | self.columns).items()})


def check_files(args: Namespace) -> None:
    if not args.files:
        raise ValueError("give a FILE that exists, or - for standard input")
    for file in filter(os.path.isfile, [] if args.no_report else args.files):
        replaced = (args.out / name for name in previous_files(args.out))
        if any(path.exists() and path.samefile(file) for path in replaced):
            raise ValueError(f"the new report would replace {file}: choose another --out")


def read_rows(args: Namespace) -> Rows:
    each = _read(args)
    (name, first), *others = each.items()
    frame = pd.concat([x.frame for x in each.values()]) if others else first.frame
    count = len(first.labels) - bool(args.chain) - bool(args.run)
    if count < bool(args.by):
        raise ValueError("--by, --run and --chain must name different columns")
    by, notes = [*first.labels][:count], _merged(each, "notes")
    roles, labels = _roles(each, frame, by, args)
    labels |= {x: frame[x] for x in by}
    columns = {x: frame[x] for x in first.numeric if x not in labels}
    if not columns:
        raise ValueError(f"{name} has no column of numbers but {listing(labels)}")
    if (
        len(columns) == len(frame.columns) > len(frame)
        and args.correlated
        and "column_1" in columns
    ):
        raise ValueError(
            f"{name} has more columns than rows. If each row is a chain, give each a file of its "
            "own"
        )
    unused = (x for x in frame if x not in (*columns, *labels, *first.labels, first.parts))
    if texts := [x for x in unused if frame[x].notna().any()]:
        notes.append(f"Left out as not numbers: {listing(texts)}.")
    left_out = []
    if roles.chain is not None or (args.correlated and roles.run is None):
        apart = [labels[x] for x in (roles.chain, *by) if x is not None]
        rows = list(rows_by_group(apart).values()) if apart else [slice(None)]
        values = {k: x.to_numpy() for k, x in columns.items()}
        left_out = bookkeeping(values, rows, roles.chain is not None)
        notes += chain_hint(() if apart else frame.columns)
    elif args.column is None and roles.run is not None:
        values = {k: x.to_numpy() for k, x in columns.items()}
        left_out = run_bookkeeping(values, labels[roles.run].factorize()[0])
    elif args.column is None:
        # Each file, and each group, may number its runs afresh.
        apart = [first.frame[x] for x in by or filter(None, [first.parts])]
        groups = rows_by_group(apart) if apart else {}
        parts = [first.frame, *(first.frame.iloc[rows] for rows in list(groups.values())[:1])]
        left_out = [k for k in columns if any(identifies_runs(k, x[k].to_numpy()) for x in parts)]
        left_out = left_out if len(left_out) < len(columns) else []
        notes += chain_hint(() if by or args.correlated is False else frame.columns)
    columns = {k: x for k, x in columns.items() if k not in left_out}
    notes += bookkeeping_note(left_out) + notes_on(roles, list(columns))
    columns, diverged = without_divergences(columns)
    groups = rows_by_group([frame[x] for x in by]) if by else {}
    title = f"{name} and {len(others):,} more" if others else name
    warnings = _merged(each, "warnings") + diverged
    return Rows(title, columns, by, groups, roles, labels, notes, warnings)


def _read(args: Namespace) -> dict[str, Sheet]:
    paths = args.files
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise ValueError("a file is given twice, and would count twice")
    settled = {x.name: getattr(args, x.name) for x in fields(Options)[2:]}
    named = [*(args.by or ()), *filter(None, [args.run, args.chain])]
    wanted = [] if args.column is None else [args.column, *filter(None, [args.time, args.weights])]
    options = Options(wanted, named, **settled)
    each = _by_name(paths, [read_data(path, options) for path in paths])
    (name, first), *others = each.items()
    _check_copies(each)
    for file, data in each.items():
        if data.parts and data.parts not in data.labels and args.correlated is None:
            raise ValueError(
                f"{file} holds several tables or runs, which {data.parts!r} tells apart: give "
                f"--by {data.parts} to analyse each, --run {data.parts} if they are runs, --chain "
                f"{data.parts} if they are chains, --correlated if they are one long run, or "
                "--independent to pool their rows"
            )
    for other, data in others:
        if odd := set(first.numeric) ^ set(data.numeric) or set(first.labels) ^ set(data.labels):
            raise ValueError(
                f"the files must have the same columns, but {name} and {other} differ in "
                f"{listing(sorted(odd))}: choose one with --column"
            )
    return each


def _roles(
    each: dict[str, Sheet], frame: pd.DataFrame, by: list[str], args: Namespace
) -> tuple[Roles, dict[Any, "pd.Series[Any]"]]:
    """Those that were named or that the files show, and the columns that play them."""
    first = next(iter(each.values()))
    names = list(_whole(first).columns)
    time, weights = (x and find_columns(names, [x])[0] for x in (args.time, args.weights))
    labels: dict[Any, pd.Series[Any]] = {x: frame[x] for x in (time, weights) if x is not None}
    if weights is None and args.correlated is not False:
        check_unweighted(names)
    roles = Roles(args.run, time, weights, args.chain)
    if args.run and args.chain:
        roles.check()
    runs = frame[first.labels[-1]] if args.run or args.chain else None
    if runs is None and args.correlated is not False:
        taken = [*by, *labels, *([] if args.column is None else first.numeric)]
        runs = _numbered_runs(each, taken)
        if runs is None and args.correlated is None and len(names) > 1:
            free = [x for x in names if x not in taken]
            check_unrepeated(_whole(first), free, [x for x in by if x in names])
        if args.correlated and runs is not None and distinct(runs) >= len(first.frame):
            runs = None  # it numbers the steps
    if len(each) > 1 and (runs is not None or args.correlated is not False):
        # One seed is one run wherever it stands, and groups may share their runs across files.
        is_shared = runs is not None and (by or "seed" in str(runs.name).lower())
        runs = runs if is_shared and not args.chain else _in_files(each, runs)
    is_guess = not (args.run or args.chain)
    if runs is None or (is_guess and time is None and distinct(runs) == len(runs)):
        roles = replace(roles, run=None)
    else:
        label = "the file" if runs.name == "file" and is_guess and "file" in frame else runs.name
        labels[label] = runs
        is_chain = args.chain or (args.correlated and time is None)
        roles = Roles(None if is_chain else label, time, weights, label if is_chain else None)
        roles = replace(roles, is_guess=is_guess and not is_chain)
    roles.check()
    rest = [x for x in frame if x not in (*by, *labels)]
    if roles.run is not None and len(rest) > 1 and (seed := seed_column(frame, rest)):
        labels[seed] = frame[seed]  # runs that share one are doubted
    return roles, labels


def _whole(sheet: Sheet) -> pd.DataFrame:
    return sheet.frame if sheet.whole is None else sheet.whole


def _numbered_runs(each: dict[str, Sheet], taken: list[str]) -> "pd.Series[Any] | None":
    """Any column of run numbers, even one that was not asked for."""
    wholes = list(map(_whole, each.values()))
    free = [x for x in wholes[0] if x not in taken and all(x in whole for whole in wholes)]
    if wholes[0].shape[1] < 2 or (name := run_column(wholes[0], free)) is None:
        return None
    found: pd.Series[Any] = pd.concat([_whole(x)[name].loc[x.frame.index] for x in each.values()])
    return found


def _check_copies(each: dict[str, Sheet]) -> None:
    """Files of one row of whole numbers may well be equal by chance."""
    seen: dict[tuple[Any, ...], str] = {}
    for name, data in each.items() if len(each) > 1 else ():
        numbers = data.frame[list(data.numeric)].astype(float)
        digest = len(numbers), int(pd.util.hash_pandas_object(data.frame).sum())
        if digest in seen and (len(numbers) > 1 or (numbers % 1).any(axis=None)):
            raise ValueError(
                f"{name} holds the same rows as {seen[digest]}, and they would count twice. Leave "
                "one out; or if they are separate runs, check that they had different seeds"
            )
        seen[digest] = name


def _by_name(paths: list[str], each: list[Sheet]) -> dict[str, Sheet]:
    names = ["standard input" if path == "-" else Path(path).name for path in paths]
    return dict(zip(names if len(set(names)) == len(names) else paths, each, strict=True))


def _merged(each: dict[str, Sheet], what: str) -> list[str]:
    """The notes or the warnings, each once, with its files' names unless it is about all."""
    names: dict[str, list[str]] = {}
    for name, data in each.items():
        for text in getattr(data, what):
            names.setdefault(text, []).append(name)
    return [
        text if len(x) >= len(each) else f"{listing(x, 3)}: " + text for text, x in names.items()
    ]


def _in_files(each: dict[str, Sheet], column: "pd.Series[Any] | None") -> "pd.Series[Any]":
    """Each row's file, after its value in the `column`, as each file may number its runs afresh."""
    files = pd.Series(
        np.repeat(np.array(list(each), object), [len(x.frame) for x in each.values()])
    )
    if column is None:
        return files.rename("file")
    if column.isna().any():
        raise ValueError(f"every row needs a value of {column.name!r}, to say which run it is in")
    return (column.astype(str).reset_index(drop=True) + " of " + files).rename(str(column.name))
