"""The draws themselves: the very ones that `estimate` sees for the same seed."""

import gzip
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcstats.engine.audit import Audit, merged
from mcstats.engine.blocks import Job, draw_blocks, unsummarised
from mcstats.engine.source import Source
from mcstats.runtime import checks, files
from mcstats.runtime.optional import require
from mcstats.runtime.progress import ProgressBar
from mcstats.runtime.streams import resolve_seed
from mcstats.runtime.text import spreadsheet_safe
from mcstats.runtime.workers import Pool, Workers, open_pool
from mcstats.samplers.base import Draws, Labels
from mcstats.samplers.functions import SamplerLike, as_sampler
from mcstats.summaries.column import Column

if TYPE_CHECKING:
    import pandas as pd

MOST_IN_MEMORY = 500_000_000

# Early blocks are tiny. Gathering them keeps pandas' overhead and Parquet's row groups few.
_ROWS_PER_CHUNK = 250_000


def sample(
    sampler: SamplerLike,
    n: int,
    *,
    seed: int | None = None,
    workers: Workers = None,
    progress: bool = False,
) -> "pd.DataFrame":
    """The first `n` draws of the run with this `seed`, one row each.

    A sampler with one output gives the column ``value``. The seed is kept in ``attrs["seed"]``.
    For a `Process`, `n` counts steps, and a row holds the totals of a group of regeneration cycles.

    Examples
    --------
    >>> import mcstats as mc
    >>> game = mc.get_sampler("dicecoin")
    >>> games = mc.sample(game, 1000, seed=1)
    >>> list(games)
    ['cycles', 'loser']
    >>> round(float(games["cycles"].mean()) - mc.estimate(game, n=1000, seed=1).value, 9) == 0
    True
    """
    import pandas as pd

    if (n := checks.whole("n", n, 1)) > MOST_IN_MEMORY:
        raise ValueError(
            f"n must be at most {MOST_IN_MEMORY:,}; mc.save_draws streams more to a file"
        )
    source = Source(as_sampler(sampler), resolve_seed(seed))
    with open_pool(workers) as pool:
        frame = pd.concat(_chunks(source, n, pool, progress), ignore_index=True)
    if source.sampler.open_outputs:
        frame = frame.fillna(0).astype("int64")
    frame.attrs["seed"] = source.seed
    return frame


def save_draws(
    sampler: SamplerLike,
    path: str | os.PathLike[str],
    n: int,
    *,
    seed: int,
    workers: Workers = None,
    progress: bool = False,
) -> None:
    """Stream the draws of `sample` to a ``.csv``, ``.csv.gz`` or ``.parquet`` file.

    Memory does not grow with `n`. An existing file is replaced only once the new one is complete.
    """
    path = check_draws_file(path)
    source = Source(as_sampler(sampler), checks.whole("seed", seed, 0))
    if source.sampler.open_outputs:
        raise ValueError("a file's columns must be known at the start: give the process its labels")
    n = checks.whole("n", n, 1)
    with open_pool(workers) as pool, files.replacing(path) as scratch:
        chunks = _chunks(source, n, pool, progress)
        if path.suffix.lower() == ".parquet":
            _write_parquet(chunks, scratch)
        else:
            _write_csv(chunks, scratch, compressed=path.suffix.lower() == ".gz")


def check_draws_file(path: str | os.PathLike[str]) -> Path:
    """`path`, if `save_draws` could write it."""
    path = Path(path)
    if not path.name.lower().endswith((".csv", ".csv.gz", ".parquet")):
        raise ValueError(f"cannot tell how to write {path}: end it in .csv, .csv.gz or .parquet")
    if path.suffix.lower() == ".parquet":
        require("pyarrow", extra="parquet", purpose="Parquet")
    files.check_file(path)
    return path


def _chunks(source: Source, n: int, pool: Pool, progress: bool) -> Iterator["pd.DataFrame"]:
    gathered: list[Draws] = []
    rows, is_first, audit = 0, True, None
    with ProgressBar(progress, source.sampler.unit) as bar:
        for position, draws, seen in draw_blocks(Job(source, unsummarised), pool, n):
            done, audit = position.n, merged(audit, seen)
            gathered.append(draws)
            rows += len(next(iter(draws.values())))
            if rows >= _ROWS_PER_CHUNK or done >= n:
                frame = _frame(gathered)
                if is_first and audit and audit != Audit():
                    _warn_of(audit, source, frame)
                yield frame
                gathered, rows, is_first = [], 0, False
            if bar.due():
                bar.show(done, n)


def _warn_of(audit: Audit, source: Source, frame: "pd.DataFrame") -> None:
    """Draws have no place for a result's warnings, so these go through Python's."""
    numbers = frame.select_dtypes(["number", "bool"])
    parts = {name: Column.of(numbers[name].to_numpy()) for name in numbers.columns}
    audit.check_for_repeats(source.sampler, parts)
    for text in audit.warnings(source.sampler, parts):
        warnings.warn(str(text), stacklevel=1)


def _frame(blocks: list[Draws]) -> "pd.DataFrame":
    import numpy as np
    import pandas as pd

    def plain(column: Any) -> Any:
        if not isinstance(column, Labels):
            return column
        return np.fromiter(column.names, object, len(column.names))[column.codes]

    def column(block: Draws, name: str) -> Any:
        # A process played literally lists only the labels that a block visited.
        rows = len(next(iter(block.values())))
        return plain(block[name]) if name in block else np.zeros(rows, np.int64)

    names = dict.fromkeys(name for block in blocks for name in block)
    columns = {name: np.concatenate([column(block, name) for block in blocks]) for name in names}
    return pd.DataFrame(columns).infer_objects()


def _write_csv(chunks: Iterator["pd.DataFrame"], path: Path, *, compressed: bool) -> None:
    with (gzip.open if compressed else open)(path, "wt", encoding="utf-8", newline="") as file:
        for index, chunk in enumerate(chunks):
            for name in chunk.select_dtypes(exclude=["number", "bool"]):
                texts = {x: spreadsheet_safe(str(x)) for x in chunk[name].unique()}
                chunk[name] = chunk[name].map(texts)
            header = [spreadsheet_safe(name) for name in chunk.columns]
            chunk.to_csv(file, header=header if index == 0 else False, index=False)


def _write_parquet(chunks: Iterator["pd.DataFrame"], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def table(chunk: "pd.DataFrame", schema: Any = None) -> Any:
        labels = chunk.select_dtypes(exclude=["number", "bool"])
        as_text = chunk.astype(dict.fromkeys(labels, str))
        return pa.Table.from_pandas(as_text, schema=schema, preserve_index=False)

    first = table(next(chunks))
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for chunk in chunks:
            try:
                writer.write_table(table(chunk, first.schema))
            except pa.ArrowInvalid as error:
                problem = "an output began as whole numbers and went on as fractions"
                raise ValueError(f"{problem}: return floats throughout, or use CSV") from error
