"""Outputs that only count a run's draws or repeat their seeds, and so are not estimated."""

import numpy as np

from mcstats.analysis.columns import identifies_runs, may_identify_runs
from mcstats.engine.estimator import Summary
from mcstats.engine.source import Source
from mcstats.runtime.arrays import Floats
from mcstats.runtime.seeds import MAIN_SERIES, Block
from mcstats.samplers.seeded import seeds_of
from mcstats.summaries.column import Column

#: They are told from the other outputs by this many first draws.
TELLING_DRAWS = 32
# Fewer draws may rise steadily by chance.
_FEWEST_COUNTED = 10


def with_bookkeeping(total: Summary, source: Source) -> Summary:
    """`total`, with those of its outputs marked; unless the model gives nothing else."""
    outputs, info, found = total.outputs, source.info, []
    is_sole = len(outputs.numeric) == 1 and not outputs.labels
    if is_sole or info.rivals or not info.is_independent:
        return total
    count = min(total.tally.n, TELLING_DRAWS)
    first_block = Block(MAIN_SERIES, 0, 0, count, count)
    seeds = list(seeds_of(first_block, source.seed)) if info.is_seeded else []
    # Existing data may have been sorted, so there only the name can tell.
    for name in filter(may_identify_runs, outputs.numeric) if info.is_data else outputs.numeric:
        column = total.tally.columns.get(name)
        if isinstance(column, Column) and column.first and name not in outputs.observed:
            first = column.first_draws[:TELLING_DRAWS]
            is_counter = not info.is_data and _is_counter(first)
            if first.tolist() == seeds or is_counter or identifies_runs(str(name), first):
                found.append(name)
    if len(found) == len(outputs.numeric) and not outputs.labels:
        return total
    return total._replace(outputs=outputs._replace(bookkeeping=tuple(found)))


def _is_counter(values: Floats) -> bool:
    """It may start again in each call, and skip where the audit has made some draws twice."""
    steps = (values[1:] - values[:-1])[values[1:] != values[0]]
    if len(steps) < max(_FEWEST_COUNTED - 1, 0.8 * len(values)) or steps.min() <= 0:
        return False
    return bool(np.mean(steps == steps.min()) > 0.5)
