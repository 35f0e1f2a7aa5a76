"""Blocks of draws as DataFrames, and those as files."""

import gzip
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcstats.naming.keys import Output
from mcstats.naming.parser import is_counter
from mcstats.runtime import files
from mcstats.runtime.optional import require
from mcstats.runtime.text import spreadsheet_safe
from mcstats.samplers.columns import (
    AnyColumn,
    Curves,
    Draws,
    Labels,
    Observed,
    Ragged,
    is_absent,
    length_of,
)

if TYPE_CHECKING:
    import pandas as pd

# The first blocks are small. Gathering them keeps pandas' overhead and Parquet's row groups few.
_ROWS_PER_CHUNK = 250_000
_NUMBERS_PER_CHUNK = 2**22


def frames(blocks: Iterable[Draws]) -> Iterator["pd.DataFrame"]:
    """A row for each draw, in chunks."""
    gathered: list[Draws] = []
    rows = numbers = 0
    for draws in blocks:
        gathered.append(draws | _weights_in(draws))
        rows += length_of(draws)
        numbers += sum(
            x.values.size if isinstance(x, Ragged | Curves) else len(x) for x in draws.values()
        )
        if rows >= _ROWS_PER_CHUNK or numbers >= _NUMBERS_PER_CHUNK:
            yield _frame(gathered)
            gathered, rows, numbers = [], 0, 0
    if gathered:
        yield _frame(gathered)


def _weights_in(draws: Draws) -> Draws:
    return {
        f"{name}.weights": Observed(x.weights, x.counts, 0)
        for name, x in draws.items()
        if isinstance(x, Observed) and x.weights is not None
    }


def cells(column: AnyColumn) -> NDArray[Any]:
    """One cell for each draw: an array for a curve or observations, and NaN or None for a gap."""
    if isinstance(column, Labels):
        return np.fromiter([*column.names, None], object).take(column.codes)
    if isinstance(column, Observed):
        return np.fromiter(np.split(column.values, column.counts.cumsum()[:-1]), object)
    if isinstance(column, Ragged):
        return np.where(column.counts, column.totals(), np.nan)
    if isinstance(column, Curves):
        return np.fromiter((x if (x == x).any() else None for x in column.values), object)
    return column


def check_draws_file(path: str | os.PathLike[str]) -> Path:
    """`path`, if `write` could write it."""
    path = Path(path)
    if not path.name.lower().endswith((".csv", ".csv.gz", ".parquet")):
        raise ValueError(f"cannot tell how to write {path}: end it in .csv, .csv.gz or .parquet")
    if path.suffix.lower() == ".parquet":
        require("pyarrow", extra="parquet", purpose="Parquet")
    files.check_file(path)
    return path


def write(chunks: Iterator["pd.DataFrame"], path: Path) -> None:
    """An existing file is replaced only once the new one is complete."""
    with files.replacing(path) as scratch:
        if path.suffix.lower() == ".parquet":
            _write_parquet(chunks, scratch)
        else:
            _write_csv(chunks, scratch, compressed=path.suffix.lower() == ".gz")


def _frame(blocks: list[Draws]) -> "pd.DataFrame":
    import pandas as pd

    def joined(name: Output) -> NDArray[Any]:
        # A process played literally lists only the labels that a block visited, and a Counter only
        # its own keys.
        parts = [x.get(name, np.zeros(length_of(x), np.int64)) for x in blocks]
        gap = None if any(isinstance(x, Labels | Observed | Curves) for x in parts) else np.nan
        return np.concatenate([np.full(len(x), gap) if is_absent(x) else cells(x) for x in parts])

    names = dict.fromkeys(name for block in blocks for name in block if not is_counter(name))
    return pd.DataFrame({name: joined(name) for name in names}).infer_objects()


def _holds_arrays(column: "pd.Series[Any]") -> bool:
    return any(isinstance(x, np.ndarray) for x in column.dropna().head(1))


def _write_csv(chunks: Iterator["pd.DataFrame"], path: Path, *, compressed: bool) -> None:
    with (gzip.open if compressed else open)(path, "wt", encoding="utf-8", newline="") as file:
        for index, chunk in enumerate(chunks):
            for name in chunk.select_dtypes(exclude=["number", "bool"]):
                if _holds_arrays(column := chunk[name]):
                    chunk[name] = column.map(lambda x: json.dumps(x.tolist()), na_action="ignore")
                else:
                    texts = {x: spreadsheet_safe(str(x)) for x in column.dropna().unique()}
                    chunk[name] = column.map(texts)
            header = [spreadsheet_safe(name) for name in chunk.columns]
            chunk.to_csv(file, header=header if index == 0 else False, index=False)


def _write_parquet(chunks: Iterator["pd.DataFrame"], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def table(chunk: "pd.DataFrame", schema: Any = None) -> Any:
        for name in chunk.select_dtypes(exclude=["number", "bool"]):
            as_stored = (lambda x: x.astype(float)) if _holds_arrays(chunk[name]) else str
            chunk[name] = chunk[name].map(as_stored, na_action="ignore")
        return pa.Table.from_pandas(chunk, schema=schema, preserve_index=False)

    first = table(next(chunks))
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for chunk in chunks:
            try:
                writer.write_table(table(chunk, first.schema))
            except pa.ArrowInvalid as error:
                problem = "an output began as whole numbers and went on as fractions"
                raise ValueError(f"{problem}: return floats throughout, or use CSV") from error
