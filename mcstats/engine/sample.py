"""The draws themselves: the very ones that `estimate` sees for the same seed."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mcstats.engine import frames
from mcstats.engine.audit import Audit, merged
from mcstats.engine.dispatch import draw_blocks
from mcstats.engine.jobs import Job, unsummarised
from mcstats.engine.source import Source
from mcstats.naming.keys import Output
from mcstats.runtime import checks
from mcstats.runtime.progress import ProgressBar
from mcstats.runtime.seeds import Seed, resolve_seed
from mcstats.runtime.workers import Pool, Workers, open_pool
from mcstats.samplers.columns import Draws
from mcstats.samplers.functions import SamplerLike
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.registry import as_sampler
from mcstats.samplers.streams import Streams
from mcstats.statistics.request import omits
from mcstats.summaries.column import FIRST_DRAWS, Column

if TYPE_CHECKING:
    import pandas as pd

MOST_IN_MEMORY = 500_000_000


def sample(
    sampler: SamplerLike,
    n: int,
    *,
    missing: str = "raise",
    seed: Seed = None,
    workers: Workers = None,
    progress: bool = False,
) -> "pd.DataFrame":
    """The first `n` draws of the run with this `seed`, one row each.

    A sampler with one output gives the column ``value``. The seed is kept in ``attrs["seed"]``.
    A `Model`'s inputs stand before its outputs.
    A curve or `Observations` is an array in one cell, and under ``missing="omit"`` a gap is NaN.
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
    source = Source(Streams.of(as_sampler(sampler, omits(missing))), resolve_seed(seed))
    with open_pool(workers) as pool:
        frame = pd.concat(frames.frames(blocks_of(source, n, pool, progress)), ignore_index=True)
    if source.info.open_outputs:
        frame = frame.fillna(0).astype({x: "int64" for x in frame if x not in source.info.totals})
    frame.attrs["seed"] = source.seed
    return frame


def save_draws(
    sampler: SamplerLike,
    path: str | os.PathLike[str],
    n: int,
    *,
    seed: int | np.random.Generator,
    missing: str = "raise",
    workers: Workers = None,
    progress: bool = False,
) -> None:
    """Stream the draws of `sample` to a ``.csv``, ``.csv.gz`` or ``.parquet`` file.

    Memory does not grow with `n`. An existing file is replaced only once the new one is complete.

    Examples
    --------
    >>> import tempfile
    >>> import mcstats as mc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mc.save_draws("dicecoin", f"{folder}/games.csv", 1000, seed=1)
    ...     mc.read(f"{folder}/games.csv").shape
    (1000, 2)
    """
    path = frames.check_draws_file(path)
    if seed is None:
        raise ValueError("seed must be a whole number, got None")
    source = Source(Streams.of(as_sampler(sampler, omits(missing))), resolve_seed(seed))
    write_draws(source, path, checks.whole("n", n, 1), workers, progress)


def write_draws(source: Source, path: Path, n: int, workers: Workers, progress: bool) -> None:
    check_columns_known(source.info)
    with open_pool(workers) as pool:
        frames.write(frames.frames(blocks_of(source, n, pool, progress)), path)


def check_columns_known(model: SamplerInfo) -> None:
    if model.open_outputs:
        raise ValueError("a file's columns must be known at the start: give the process its labels")


def blocks_of(source: Source, n: int, pool: Pool, progress: bool) -> Iterator[Draws]:
    """The blocks of the first `n` draws. What their audit finds goes through Python's warnings."""
    first: list[dict[Output, Any]] | None = []
    audit = None
    with ProgressBar(progress, source.info.unit) as bar:
        for position, draws, seen in draw_blocks(Job(source, unsummarised), pool, n):
            audit = merged(audit, seen)
            if first is not None and audit and audit != Audit():
                first.append({k: x for k, x in draws.items() if isinstance(x, np.ndarray)})
                if position.n >= min(n, FIRST_DRAWS):
                    _warn_of(audit, source.streams, first)
                    first = None
            assert position.last is not None
            yield source.streams.as_saved(draws, position.last, source.seed)
            if bar.due():
                bar.show(position.n, n)


def _warn_of(audit: Audit, streams: Streams, blocks: list[dict[Output, Any]]) -> None:
    names = [name for name in blocks[0] if all(name in block for block in blocks)]
    columns = {name: Column.of(np.concatenate([x[name] for x in blocks])) for name in names}
    audit.check_for_repeats(streams, columns)
    for text in audit.warnings(streams, columns):
        warnings.warn(str(text), stacklevel=1)
