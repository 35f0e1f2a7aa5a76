"""A run's most extreme draw. Making it again shows a change that the first draws would not."""

from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mcstats.runtime.streams import Block
from mcstats.samplers.columns import Draws, numbers_of, values_of
from mcstats.summaries.column import Column

_MOST_OUTPUTS = 16


class Extreme(NamedTuple):
    #: How many standard deviations it lay from its output's mean, at the latest block.
    distance: float
    output: str
    value: float
    #: The fields of the block that holds it.
    block: dict[str, Any]

    def is_among(self, draws: Draws) -> bool:
        found = numbers_of(draws, self.output)
        if found is None:
            return False
        values = values_of(found).astype(float)
        # Its last digits may vary with the processor.
        return bool(np.isclose(values, self.value, rtol=1e-12, atol=0).any())


def most_extreme(
    before: Extreme | None, block: Block, own: Mapping[Any, Any], total: Mapping[Any, Any]
) -> Extreme | None:
    """After one more block, given the summaries of its `own` columns and of the run's."""
    candidates = [before[1:]] if before else []
    for name in islice((key for key in own if isinstance(key, str)), _MOST_OUTPUTS):
        if isinstance(column := own[name], Column):
            ends = column.moments.minimum, column.moments.maximum
            candidates += [(name, float(end), dict(vars(block))) for end in ends]
    found = []
    for name, value, place in candidates:
        if (moments := total[name].moments).std > 0:
            found.append(Extreme(abs(value - moments.mean) / moments.std, name, value, place))
    return max(found, key=lambda x: x.distance, default=None)
