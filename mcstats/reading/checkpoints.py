"""The finished draws that a checkpoint holds."""

import io
from typing import Any

import numpy as np
import pandas as pd

from mcstats.engine import frames
from mcstats.engine.log import Log
from mcstats.engine.stored_log import stretch_of
from mcstats.reading.sheet import Options, Sheet, find_columns, find_labels
from mcstats.runtime.errors import DrawError
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.columns import Draws
from mcstats.samplers.external import with_gaps
from mcstats.samplers.outputs import from_rows
from mcstats.storage.checkpoint_files import Unreadable, checked_body, contents_of

_NOT_DRAWS = Coded(
    "not_independent",
    "Its rows are evaluations at inputs that a study chose, and not independent draws.",
)
_NONE = (
    "it is a checkpoint that holds no draws, only their summaries. Draws are kept for a model that "
    "is called for one at a time"
)


def read_checkpoint(content: bytes, options: Options) -> Sheet:
    """A run of several streams, or a file of several runs, has a column that tells them apart."""
    try:
        version, body = checked_body(io.BytesIO(content))
        contents = contents_of(body, version)
        runs = {name: dict(contents.runs[name][1:]) for name in contents.calls}
        are_draws = {name: run.get("calls_per_draw") == 1 for name, run in runs.items()}
        tables = {
            (name, stream): table
            for name, lines in contents.calls.items()
            for stream, table in _tables(lines, are_draws[name]).items()
        }
    except Unreadable as problem:
        raise ValueError(f"the checkpoint {problem}") from None
    except (ValueError, LookupError, TypeError, DrawError):
        raise ValueError("the checkpoint is damaged") from None
    if not tables:
        raise ValueError(_NONE)
    sheet = _sheet({stream or name: x for (name, stream), x in tables.items()}, options)
    if not all(are_draws.values()):
        sheet.warnings.append(_NOT_DRAWS)
    if any(run.get("state") for run in runs.values()):
        sheet.notes.append("The checkpoint is full: it has its later draws only as summaries.")
    return sheet


def _tables(lines: list[dict[str, Any]], are_draws: bool) -> dict[str | None, pd.DataFrame]:
    """Draws after a gap are left out, since the quicker calls would be too many among them."""
    log = Log()
    for line in lines:
        log.add(line["stream"], stretch_of(line))
    parts: dict[str | None, list[pd.DataFrame]] = {}
    for stream, (first, rows, inputs) in log.stretches():
        if first == 0 or not are_draws:
            outputs = from_rows(with_gaps(rows, log.example(stream)), omits=True)
            named: Draws = {
                f"input {k}" if k in outputs else k: np.array(x) for k, x in inputs.items()
            }
            parts.setdefault(stream, []).extend(frames.frames([{**named, **outputs}]))
    return {stream: pd.concat(each, ignore_index=True) for stream, each in parts.items()}


def _sheet(tables: dict[str, pd.DataFrame], options: Options) -> Sheet:
    frame, parts = pd.concat(tables.values(), ignore_index=True), None
    if len(tables) > 1:
        parts = "model" if "model" not in frame else "which model"
        frame.insert(0, parts, np.repeat(list(tables), list(map(len, tables.values()))))
    names = list(frame.columns)
    labels, wanted = find_labels(names, options), find_columns(names, options.columns)
    frame = frame[list(dict.fromkeys([*(wanted or names), *labels, *filter(None, [parts])]))]
    numeric = [x for x in frame.select_dtypes(["number", "bool"]) if x not in labels]
    return Sheet(frame, numeric=list(map(str, numeric)), labels=labels, parts=parts)
