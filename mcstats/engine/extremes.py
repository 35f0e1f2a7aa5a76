"""A run's most extreme draw. Making it again shows a change that the first draws would not."""

from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mcstats.engine.source import Position
from mcstats.naming.keys import Output
from mcstats.samplers.columns import Draws, numbers_of, values_of
from mcstats.statistics.base import is_term
from mcstats.summaries.column import Column

_MOST_OUTPUTS = 16


class Extreme(NamedTuple):
    #: How many standard deviations it lay from its output's mean, at the latest block.
    distance: float
    output: Output
    value: float
    #: The fields of the block that holds it, or of the least part that can be drawn alone.
    block: dict[str, Any]
    #: The run's draws.
    n: int

    def is_among(self, draws: Draws) -> bool:
        found = numbers_of(draws, self.output)
        if found is None:  # another question has picked other outputs
            return True
        values = values_of(found).astype(float)
        # Its last digits may vary with the processor.
        return bool(np.isclose(values, self.value, rtol=1e-12, atol=0).any())


def most_extreme(
    before: Extreme | None,
    position: Position,
    own: Mapping[Any, Any],
    total: Mapping[Any, Any],
    is_numbered: bool,
) -> Extreme | None:
    """After one more block, given the summaries of its `own` columns and of the run's."""
    candidates = [(before.output, before.value)] if before else []
    for name in islice((key for key in own if not is_term(key)), _MOST_OUTPUTS):
        if isinstance(column := own[name], Column):
            candidates += [(name, column.moments.minimum), (name, column.moments.maximum)]
    distances = {}
    for name, value in candidates:
        if (moments := total[name].moments).std > 0:
            distances[name, float(value)] = abs(value - moments.mean) / moments.std
    if not distances or (block := position.last) is None:
        return None
    (name, value), distance = max(distances.items(), key=lambda x: x[1])
    if before and (name, value) == (before.output, before.value):
        return before._replace(distance=distance, n=position.n)
    if is_numbered and block.is_early and len(values := own[name].first_draws) == block.keep:
        block = block.part(int(np.argmax(values == value)), 1)
    return Extreme(distance, name, value, dict(vars(block)), position.n)
