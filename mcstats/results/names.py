"""The names of statistics, and the keys by which users pick estimates."""

import math
import operator
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import combinations
from typing import Generic, Literal, Protocol, TypeVar

KNOWN = (
    "'mean', 'median', 'std', 'variance', a quantile or value at risk such as '95%', a "
    "probability such as '> 240', '>= 240', '< 0' or '<= 0', and an expected shortfall such as "
    "'shortfall 99%'"
)

COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_LEVEL = re.compile(rf"(shortfall\s*)?({_NUMBER})\s*%")
_EVENT = re.compile(rf"([<>]=?)\s*({_NUMBER})")
_WORD = rf"mean|median|std|variance|(?:shortfall\s*)?{_NUMBER}\s*%"
# Text such as "npv < 0", in two parts.
_ENDING = re.compile(rf"(.*?)\s*((?<!\S)(?:{_WORD})|[<>]=?\s*{_NUMBER})")


@dataclass(frozen=True)
class StatisticName:
    """`number` is the level of a quantile or a shortfall, or the threshold of a comparison."""

    kind: Literal["mean", "variance", "std", "quantile", "shortfall", ">", ">=", "<", "<="]
    number: float = 0.0

    @property
    def is_event(self) -> bool:
        return self.kind in COMPARISONS

    def __str__(self) -> str:
        if self.kind in ("mean", "variance", "std"):
            return self.kind
        if self.is_event:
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


def split_key(key: Hashable) -> list[str]:
    """A key's parts as text, with a last one that names a statistic in its usual spelling."""
    if isinstance(key, tuple) and key:
        *first, last = key
    elif isinstance(key, str) and (match := _ENDING.fullmatch(key)):
        first, last = [match[1]] if match[1] else [], match[2]
    else:
        first, last = [], key
    name = parsed(last) if isinstance(last, str) else None
    if isinstance(last, float) and 0 < last < 1:
        name = StatisticName("quantile", last)
    return [*map(str, first), str(name or last)]


def key_text(key: Hashable) -> str:
    """Text that picks what `key` does."""
    return " ".join(split_key(key)) if isinstance(key, tuple | float) else str(key)


class Named(Protocol):
    """An estimate, or what is to become one."""

    @property
    def name(self) -> str: ...
    @property
    def rival(self) -> str | None: ...
    @property
    def output(self) -> str | None: ...
    @property
    def statistic_name(self) -> str | None: ...


N = TypeVar("N", bound=Named)


class Index(Generic[N]):
    """Finds estimates by name, or by any of their rival, output and statistic, in that order."""

    def __init__(self, items: Iterable[N]) -> None:
        self._names: dict[str, list[tuple[int, N]]] = {}
        self._parts: dict[str, list[tuple[int, N]]] = {}
        for item in items:
            tags = [(item.rival, 1), (item.output, 2), (item.statistic_name, 4)]
            tags = [(tag, weight) for tag, weight in tags if tag is not None]
            # These come first, since an output may well be called "mean".
            own = {item.name: 7} | {str(tag): weight for tag, weight in tags if weight < 4}
            if group := getattr(item, "group", None):
                own.setdefault(group, 1)
            for name, weight in own.items():
                self._names.setdefault(name, []).append((weight, item))
            for size in range(1, len(tags) + 1):
                for some in combinations(tags, size):
                    text, weight = " ".join(str(x) for x, _ in some), sum(x for _, x in some)
                    self._parts.setdefault(text, []).append((weight, item))

    def matches(self, key: Hashable) -> list[tuple[int, N]]:
        """What `key` stands for, each with how specific the key is: the higher, the more."""
        joined = " ".join(split_key(key))
        found = self._names.get(str(key)) or self._parts.get(joined) or self._names.get(joined)
        return found or []

    def find(self, key: Hashable) -> list[N]:
        return [item for _, item in self.matches(key)]
