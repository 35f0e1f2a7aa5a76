"""`replay`: one draw of a run, made again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mcstats.engine.frames import cells
from mcstats.engine.jobs import Drawn, Job, unsummarised
from mcstats.engine.source import ENDLESS, START, Order, Position, Source
from mcstats.naming.parser import SOLE_OUTPUT, is_counter
from mcstats.runtime import checks
from mcstats.runtime.seeds import Block
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import AnyColumn, Draws
from mcstats.samplers.functions import SamplerLike
from mcstats.samplers.registry import as_sampler
from mcstats.samplers.rivals import Paired, by_stream
from mcstats.samplers.streams import Streams
from mcstats.statistics.base import is_difference
from mcstats.statistics.request import omits


def replay(
    sampler: SamplerLike | Mapping[str, SamplerLike],
    *,
    seed: int,
    draw: int,
    series: tuple[int, ...] = (0,),
    missing: str = "raise",
    common_random_numbers: bool = False,
) -> Any:
    """Make one draw of a run again, as an error message suggests, without the run before it.

    Only a `Chain` has to start from the beginning.

    Parameters
    ----------
    sampler : callable or sampler
        Or the dict of them that `compare` was given.
    seed : int
    draw : int
        Which draw, counting from 1.
    series : tuple of int
        Which of a study's runs it was in. The error message gives it.
    missing : {"raise", "omit"}
        As it was in the run.
    common_random_numbers : bool
        Whether the run shared its numbers with others. The error message says so.

    Returns
    -------
    number or dict
        The draw, or each rival's by its name. If it fails again, the same error is raised, for a
        debugger to step into.

    Examples
    --------
    >>> import mcstats as mc
    >>> def wait(rng):
    ...     return rng.exponential()
    >>> draws = mc.sample(wait, 1000, seed=1)
    >>> bool(mc.replay(wait, seed=1, draw=700) == draws.iloc[699, 0])
    True
    """
    if isinstance(sampler, Mapping):
        streams: Streams = Paired.named(sampler, omits(missing))
    else:
        model = as_sampler(sampler, omits(missing))
        streams = Streams.of(model.synchronised() if common_random_numbers else model)
    source = Source(streams, checks.whole("seed", seed, 0))
    draw, job = checks.whole("draw", draw, 1), Job(source, unsummarised)

    def drawn(block: Block, before: Position) -> Drawn[Draws]:
        order = Order(block, {x: before.states.get(x) for x in streams.all})
        return job(order, {x: Calls(first=source.numbers(block, x).start) for x in streams.all})

    # The first block says what the outputs are, and how large the others may be.
    first = block = next(streams.schedule.blocks(draw, series))
    position = drawn(first, START).position if first.size < draw else START
    for block in source.schedule(position.width, series).blocks(draw, series, first):
        if source.info.is_stateful and block.start + block.size < draw:
            position = position._replace(states=drawn(block, position).position.states)
    last = drawn(block if source.info.has_exact_blocks else replace(block, keep=ENDLESS), position)
    source.after(position, block, last.position)
    own = {k: x for k, x in last.summary.items() if not (is_counter(k) or is_difference(k))}
    rows = {name: _last_row(columns) for name, columns in by_stream(own).items()}
    return rows.get(None, rows)


def _last_row(columns: Mapping[str, AnyColumn]) -> Any:
    last_cells = {name: cells(x)[-1] for name, x in columns.items()}
    row = {name: x.item() if isinstance(x, np.generic) else x for name, x in last_cells.items()}
    return row[SOLE_OUTPUT] if list(row) == [SOLE_OUTPUT] else row
