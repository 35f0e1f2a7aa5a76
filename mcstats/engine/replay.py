"""`replay`: one draw of a run, made again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mcstats.engine.frames import cells
from mcstats.engine.source import ENDLESS, Source
from mcstats.runtime import checks
from mcstats.runtime.errors import SamplerError
from mcstats.samplers.columns import SOLE_OUTPUT, Draws, forms_of
from mcstats.samplers.functions import SamplerLike, as_sampler
from mcstats.samplers.paired import Paired
from mcstats.statistics.request import omits


def replayed_by(error: SamplerError, sampler: str) -> SamplerError:
    """`error`, for a caller whose own name for what failed is not "sampler"."""
    return SamplerError(str(error).replace("mc.replay(sampler,", f"mc.replay({sampler},"))


def replay(
    sampler: SamplerLike | Mapping[str, SamplerLike],
    *,
    seed: int,
    draw: int,
    series: tuple[int, ...] = (0,),
    missing: str = "raise",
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

    Returns
    -------
    number or dict
        The draw. If it fails again, the same error is raised, for a debugger to step into.
    """
    model = Paired.of(sampler) if isinstance(sampler, Mapping) else as_sampler(sampler)
    model = as_sampler(model, omits(missing))
    source = Source(model, checks.whole("seed", seed, 0))
    blocks = model.schedule.blocks(checks.whole("draw", draw, 1), series)
    first = last = next(blocks)
    draws: Draws = {}
    state = None
    for following in blocks:
        if last is first or model.is_stateful:
            draws, state = source.draw(last, state)
        last = following
    keys, forms = list(draws), forms_of(draws)
    draws, _ = source.draw(last if model.has_exact_blocks else replace(last, keep=ENDLESS), state)
    source.check_keys(last, list(draws), keys or list(draws))
    source.checked_forms(last, forms_of(draws), forms if keys else None)
    last_cells = {name: cells(x)[-1] for name, x in draws.items()}
    row = {name: x.item() if isinstance(x, np.generic) else x for name, x in last_cells.items()}
    return row[SOLE_OUTPUT] if list(row) == [SOLE_OUTPUT] else row
