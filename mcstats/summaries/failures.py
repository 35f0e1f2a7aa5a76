"""How often each method failed in each way."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.samplers.columns import Labels
from mcstats.storage.records import Record

#: Of one method. Later kinds still count as failures, but are not listed.
MOST_KINDS = 100

_NUMBERS = re.compile(r"0x[0-9a-f]+|-?\d[\d.]*(e[-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class FailureCounts(Record):
    """Messages that differ only in their numbers are of one kind."""

    kind = "failure-counts"

    #: For each method and kind, its count, and its first message with that data set's seed.
    kinds: dict[str, dict[str, tuple[int, str, int]]]

    def extended(self, method: str, failures: Labels, seeds: NDArray[Any]) -> Self:
        """With a block, whose first label stands for success."""
        if len(failures.names) == 1:
            return self
        own = dict(self.kinds.get(method, {}))
        each = np.unique(failures.codes, return_index=True, return_counts=True)
        for code, first, count in zip(*(x.tolist() for x in each), strict=True):
            kind = _NUMBERS.sub("#", message := failures.names[code])
            if code and (kind in own or len(own) < MOST_KINDS):
                before, *example = own.get(kind, (0, message, int(seeds[first])))
                own[kind] = (before + count, *example)
        return type(self)(self.kinds | {method: own})

    def commonest(self, method: str, most: int) -> list[tuple[int, str, int]]:
        return sorted(self.kinds.get(method, {}).values(), key=lambda x: -x[0])[:most]
