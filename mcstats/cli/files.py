"""The files of ``mcstats analyze`` as one table, with each row's group and chain."""

import os
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass, fields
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
from mcstats.reading.read import read_data
from mcstats.reading.sheet import Options, Sheet
from mcstats.runtime.text import listing

MOST_GROUPS = 10_000


@dataclass(frozen=True)
class Rows:
    name: str
    columns: dict[str, "pd.Series[Any]"]
    #: The columns that group the rows, and the rows of each group by its values in those.
    by: list[str]
    groups: dict[tuple[str, ...], Any]
    #: Each row's chain, named for what tells them apart.
    chains: "pd.Series[Any] | None"
    notes: list[str]
    warnings: list[str]


def read_rows(args: Namespace) -> Rows:
    paths = args.files
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise ValueError("a file is given twice, and would count twice")
    settled = {x.name: getattr(args, x.name) for x in fields(Options)[2:]}
    named = [*(args.by or ()), *filter(None, [args.chain])]
    options = Options([args.column] if args.column is not None else [], named, **settled)
    each = _by_name(paths, [read_data(path, options) for path in paths])
    (name, first), *others = each.items()
    _check_copies(each)
    for file, data in each.items():
        if data.parts and data.parts not in data.labels and args.correlated is None:
            raise ValueError(
                f"{file} holds several tables or runs, which {data.parts!r} tells apart: give "
                f"--by {data.parts} to analyse each, --chain {data.parts} if they are chains, "
                "--correlated if they are one long run, or --independent to pool their rows"
            )
    for other, data in others:
        if odd := set(first.numeric) ^ set(data.numeric) or set(first.labels) ^ set(data.labels):
            raise ValueError(
                f"the files must have the same columns, but {name} and {other} differ in "
                f"{listing(sorted(odd))}: choose one with --column"
            )
    frame = pd.concat([x.frame for x in each.values()]) if others else first.frame
    by, notes = [*first.labels][: len(first.labels) - bool(args.chain)], _merged(each, "notes")
    columns, chains = {x: frame[x] for x in first.numeric}, None
    if (
        len(columns) == len(frame.columns) > len(frame)
        and args.correlated
        and "column_1" in columns
    ):
        raise ValueError(
            f"{name} has more columns than rows. If each row is a chain, give each a file of its "
            "own"
        )
    if texts := [
        x
        for x in frame
        if x not in (*columns, *first.labels, first.parts) and frame[x].notna().any()
    ]:
        notes.append(f"Left out as not numbers: {listing(texts)}.")
    if args.chain or (others and args.correlated):
        chains = _chains(each, frame[first.labels[-1]] if args.chain else None)
    elif others:
        notes.append(
            f"The rows of the {len(each):,} files were pooled. If each file is one long run, "
            "--correlated makes it a chain."
        )
    left_out = []
    if chains is not None or args.correlated:
        labels = [x for x in (chains, *(frame[x] for x in by)) if x is not None]
        rows = list(_rows_by_group(labels).values()) if labels else [slice(None)]
        left_out = bookkeeping(
            {k: x.to_numpy() for k, x in columns.items()}, rows, chains is not None
        )
        notes += chain_hint(() if labels else frame.columns)
    elif args.column is None:
        # Each file, and each group, may number its runs afresh.
        apart = by or list(filter(None, [first.parts]))
        groups = _rows_by_group([first.frame[x] for x in apart]) if apart else {}
        parts = [first.frame, *(first.frame.iloc[rows] for rows in list(groups.values())[:1])]
        left_out = [k for k in columns if any(identifies_runs(k, x[k].to_numpy()) for x in parts)]
        left_out = left_out if len(left_out) < len(columns) else []
        notes += chain_hint(() if by or args.correlated is False else frame.columns)
    columns = {k: x for k, x in columns.items() if k not in left_out}
    notes += bookkeeping_note(left_out)
    columns, diverged = without_divergences(columns)
    groups = _rows_by_group([frame[x] for x in by]) if by else {}
    title = f"{name} and {len(others):,} more" if others else name
    return Rows(title, columns, by, groups, chains, notes, _merged(each, "warnings") + diverged)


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


def _chains(each: dict[str, Sheet], column: "pd.Series[Any] | None") -> "pd.Series[Any]":
    files = pd.Series(
        np.repeat(np.array(list(each), object), [len(x.frame) for x in each.values()])
    )
    if column is None:
        return files.rename("file")
    if column.isna().any():
        raise ValueError(f"every row needs a value of {column.name!r}, to say which chain it is in")
    labels = column.astype(str).reset_index(drop=True)
    return (labels + " of " + files).rename(str(column.name)) if len(each) > 1 else labels


def _rows_by_group(columns: "list[pd.Series[Any]]") -> dict[tuple[str, ...], Any]:
    labels = [x.astype(object).map(str, "ignore").fillna("").to_numpy() for x in columns]
    found = pd.Series(labels[0]).groupby(labels, sort=False).indices
    if len(found) > MOST_GROUPS:
        raise ValueError(f"the rows make {len(found):,} groups, and the limit is {MOST_GROUPS:,}")
    rows = {key if isinstance(key, tuple) else (key,): x for key, x in found.items()}
    keys = sorted(rows, key=lambda key: rows[key][0])
    for place in reversed(range(len(columns))):
        names = list(dict.fromkeys(key[place] for key in keys))
        with suppress(ValueError):  # numbers go in their order, and other names as they came
            names = sorted(names, key=float)
        order = {name: index for index, name in enumerate(names)}
        keys.sort(key=lambda key: order[key[place]])
    return {tuple(str(x) or "(blank)" for x in key): rows[key] for key in keys}
