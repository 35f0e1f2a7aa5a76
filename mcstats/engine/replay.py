"""`replay`: one draw of a run, made again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mcstats.engine.frames import cells
from mcstats.engine.source import ENDLESS, START, Source
from mcstats.runtime import checks
from mcstats.samplers.columns import COUNTER, SOLE_OUTPUT
from mcstats.samplers.functions import SamplerLike, as_sampler
from mcstats.samplers.paired import Paired
from mcstats.samplers.synchronised import synchronised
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
        The draw. If it fails again, the same error is raised, for a debugger to step into.

    Examples
    --------
    >>> import mcstats as mc
    >>> def wait(rng):
    ...     return rng.exponential()
    >>> draws = mc.sample(wait, 1000, seed=1)
    >>> bool(mc.replay(wait, seed=1, draw=700) == draws.iloc[699, 0])
    True
    """
    model = Paired.of(sampler) if isinstance(sampler, Mapping) else as_sampler(sampler)
    model = as_sampler(synchronised(model) if common_random_numbers else model, omits(missing))
    source = Source(model, checks.whole("seed", seed, 0))
    draw, position = checks.whole("draw", draw, 1), START
    # The first block says what the outputs are, and how large the others may be.
    first = block = next(model.schedule.blocks(draw, series))
    if first.size < draw:
        position = source.position_of(*source.draw(first, None))
    for block in source.schedule(position.width, series).blocks(draw, series, first):
        if model.is_stateful and block.start + block.size < draw:
            position = position._replace(
                sampler_state=source.draw(block, position.sampler_state)[1]
            )
    last = block if model.has_exact_blocks else replace(block, keep=ENDLESS)
    draws, state = source.draw(last, position.sampler_state)
    source.after(position, block, source.position_of(draws, state))
    last_cells = {name: cells(x)[-1] for name, x in draws.items() if not name.endswith(COUNTER)}
    row = {name: x.item() if isinstance(x, np.generic) else x for name, x in last_cells.items()}
    return row[SOLE_OUTPUT] if list(row) == [SOLE_OUTPUT] else row
