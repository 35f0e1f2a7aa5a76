"""The names of statistics."""

import operator
from dataclasses import dataclass

COMPARISONS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
}


@dataclass(frozen=True)
class StatisticName:
    """`number` is the level of a quantile or a shortfall, or the threshold of a comparison."""

    #: "mean", "variance", "std", "quantile", "shortfall", a comparison, or a study's own word.
    kind: str
    number: float = 0.0

    @property
    def is_event(self) -> bool:
        return self.kind in COMPARISONS

    @property
    def is_ranked(self) -> bool:
        return self.kind in ("quantile", "shortfall")

    def __str__(self) -> str:
        if self.is_event:
            return f"{self.kind} {repr(self.number + 0.0).removesuffix('.0')}"
        if not self.is_ranked:
            return self.kind
        level = f"{100 * self.number:.13g}%"
        if self.kind == "shortfall":
            return f"shortfall {level}"
        return "median" if level == "50%" else level


MEAN = StatisticName("mean")
