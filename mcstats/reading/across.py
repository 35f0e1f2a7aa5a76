"""A table whose runs lie across its columns, turned so that they go down its rows."""

import re
from dataclasses import replace

import pandas as pd

from mcstats.reading.columns import holds_numbers
from mcstats.reading.sheet import Options, Sheet, check_size, named
from mcstats.runtime.keywords import in_command, option

_RUN = re.compile(r"(rep|replicate|replication|run|trial|seed)[ _.#-]*\d+", re.IGNORECASE)


def turned(sheet: Sheet, options: Options) -> Sheet:
    """By default, a table that plainly lies across is refused."""
    frame, across = sheet.frame, options.across
    runs = [x for x in frame.columns.tolist() if _RUN.fullmatch(x)]
    if across is False or (across is None and len(runs) < 2):
        return sheet
    if len(runs) < 2:
        runs = [x for x in frame.columns if holds_numbers(frame[x])]
    others = frame.columns.difference(runs, sort=False).tolist()
    texts = [x for x in others if not holds_numbers(frame[x]) and frame[x].count()]
    names = max(texts, key=lambda x: frame[x].nunique(), default=None)
    if across is None:
        is_wanted = options.columns and names is None  # one run, by its name
        if is_wanted or len(others) - len(texts) >= len(runs):
            return sheet
        as_it_is = "--no-across" if in_command() else "across=False"
        raise ValueError(
            f"its runs seem to lie across the columns {runs[0]!r} to {runs[-1]!r}: give "
            f"{option('across', True)}, or {as_it_is} to read it as it is"
        )
    if not runs:
        raise ValueError("none of its columns holds numbers")
    if names is None:
        return _in_turn(sheet, runs, others)
    frame = frame[frame[names].notna()]
    check_size(len(runs), len(frame))
    rows = named(frame[runs].T, list(map(str, frame[names]))).infer_objects()
    note = f"Each of the {len(runs):,} columns from {runs[0]!r} to {runs[-1]!r} is a run."
    return replace(
        sheet,
        frame=rows,
        place=lambda x: f"column {runs[x]!r}",
        notes=[*sheet.notes, note],
        breaks=[],
    )


def _in_turn(sheet: Sheet, runs: list[str], others: list[str]) -> Sheet:
    """With no names for the rows, each column holds one run's values."""
    frame = sheet.frame
    parts = (frame[others].assign(run=x, value=frame[x]) for x in runs)
    rows = pd.concat(parts, ignore_index=True)[["run", *others, "value"]]

    def place(row: int) -> str:
        run, within = divmod(row, len(frame))
        return f"{sheet.place(frame.index[within])}, column {runs[run]!r}"

    return replace(sheet, frame=named(rows), place=place, breaks=[])
