"""The names of statistics, and the keys by which users pick estimates."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Literal

KNOWN = (
    "'mean', 'median', 'std', 'variance', a quantile such as '95%', a probability such as "
    "'> 240', '>= 240', '< 0' or '<= 0', and an expected shortfall such as 'shortfall 99%'"
)

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_LEVEL = re.compile(rf"(shortfall\s*)?({_NUMBER})\s*%")
_EVENT = re.compile(rf"([<>]=?)\s*({_NUMBER})")


@dataclass(frozen=True)
class StatisticName:
    """`number` is the level of a quantile or a shortfall, or the threshold of a comparison."""

    kind: Literal["mean", "variance", "std", "quantile", "shortfall", ">", ">=", "<", "<="]
    number: float = 0.0

    def __str__(self) -> str:
        if self.kind in ("mean", "variance", "std"):
            return self.kind
        if self.kind not in ("quantile", "shortfall"):
            return f"{self.kind} {repr(self.number + 0.0).removesuffix('.0')}"
        level = f"{100 * self.number:.13g}%"
        if self.kind == "shortfall":
            return f"shortfall {level}"
        return "median" if level == "50%" else level


@lru_cache(maxsize=4096)
def parsed(text: str) -> StatisticName | None:
    """The statistic that `text` names, however it is spaced, or None."""
    text = text.strip()
    if text in ("mean", "variance", "std"):
        return StatisticName(text)  # type: ignore[arg-type]
    if text == "median":
        return StatisticName("quantile", 0.5)
    if match := _LEVEL.fullmatch(text):
        level = float(Decimal(match[2]) / 100)  # 99.9 / 100 is not 0.999
        kind: Literal["shortfall", "quantile"] = "shortfall" if match[1] else "quantile"
        return StatisticName(kind, level) if 0 < level < 1 else None
    if (match := _EVENT.fullmatch(text)) and math.isfinite(threshold := float(match[2])):
        return StatisticName(match[1], threshold)  # type: ignore[arg-type]
    return None


def checked_name(text: object) -> StatisticName:
    if isinstance(text, str) and (name := parsed(text)):
        return name
    if isinstance(text, str) and _LEVEL.fullmatch(text.strip()):
        raise ValueError(f"the level of {text!r} must be above 0% and below 100%")
    raise ValueError(f"no statistic is named {text!r}. The names are {KNOWN}")
