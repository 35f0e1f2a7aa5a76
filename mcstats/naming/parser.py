"""The one place where a name is taken apart: what a user typed, or what a file holds."""

import math
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Self, TypeVar

from mcstats.naming.statistics import StatisticName

T = TypeVar("T")

KNOWN = (
    "'mean', 'median', 'std', 'variance', a quantile or value at risk such as '95%' or 'P95', a "
    "probability such as '> 240', '>= 240', '< 0', '<= 0' or '== 5', and an expected shortfall "
    "such as 'shortfall 99%'"
)

#: The name of the output of a sampler that has only one.
SOLE_OUTPUT = "value"
#: A column of zeros under this name, or a nested one that ends so, stands for a `Counter`.
COUNTER = "\0"

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_LEVEL = re.compile(rf"(shortfall\s*)?({_NUMBER})\s*%")
_EVENT = re.compile(rf"([<>]=?|==)\s*({_NUMBER})")
_PERCENTILE = re.compile(r"(?<!\S)[Pp](\d+(?:\.\d+)?)$")
_WORD = rf"mean|median|std|variance|(?:shortfall\s*)?{_NUMBER}\s*%"
# Text such as "npv < 0", in two parts.
_ENDING = re.compile(rf"(.*?)\s*((?<!\S)(?:{_WORD})|(?:[<>]=?|==)\s*{_NUMBER})")


@lru_cache(maxsize=4096)
def statistic_named(text: str) -> StatisticName | None:
    """The statistic that `text` names, however it is spaced, or None."""
    text = text.strip()
    if text in ("mean", "variance", "std"):
        return StatisticName(text)
    if text == "median":
        return StatisticName("quantile", 0.5)
    if match := _LEVEL.fullmatch(text):
        level = float(Decimal(match[2]) / 100)  # 99.9 / 100 is not 0.999
        kind = "shortfall" if match[1] else "quantile"
        return StatisticName(kind, level) if 0 < level < 1 else None
    if (match := _EVENT.fullmatch(text)) and math.isfinite(threshold := float(match[2])):
        return StatisticName(match[1], threshold)
    return None


def checked_statistic(text: object) -> StatisticName:
    if isinstance(text, str) and (name := statistic_named(in_percent(text))):
        return name
    if isinstance(text, str) and _LEVEL.fullmatch(in_percent(text)):
        raise ValueError(f"the level of {text!r} must be above 0% and below 100%")
    raise ValueError(f"no statistic is named {text!r}. The names are {KNOWN}")


def in_percent(text: str) -> str:
    """With a last word such as "P80" spelled "80%"."""
    return _PERCENTILE.sub(r"\1%", text.strip())


@dataclass(frozen=True, repr=False)
class Query:
    """What a user gave to pick estimates: any of a stream, an output and a statistic, in order."""

    given: Hashable
    #: What stands before the statistic. Only the run can tell a stream's name from an output's.
    names: tuple[str, ...]
    statistic: StatisticName | None

    @classmethod
    def parse(cls, given: Hashable) -> Self:
        if isinstance(given, tuple) and given:
            *names, last = given
        elif isinstance(given, str) and (match := _ENDING.fullmatch(given)):
            names, last = [match[1]] if match[1] else [], match[2]
        else:
            names, last = [], given
        statistic = statistic_named(last) if isinstance(last, str) else None
        if isinstance(last, float) and 0 < last < 1:
            statistic = StatisticName("quantile", last)
        return cls(given, tuple(map(str, names if statistic else [*names, last])), statistic)

    @property
    def is_in_parts(self) -> bool:
        return isinstance(self.given, tuple)

    @property
    def as_percentile(self) -> "Query":
        """With a last "P80" read as "80%". That comes second, as a player may be called P1."""
        if self.statistic or not _PERCENTILE.search(self.names[-1]):
            return self
        last = in_percent(self.names[-1])
        return Query.parse((*self.names[:-1], last) if self.is_in_parts else last)

    @property
    def verbatim(self) -> str:
        """All of it as one name, since an output may well be called "mean" or "wait > 2"."""
        return str(self.given)

    @property
    def spelling(self) -> str:
        """Its parts as a `Key` would show them."""
        return " ".join([*self.names, str(self.statistic)] if self.statistic else self.names)

    def __str__(self) -> str:
        """Text that picks what it does."""
        return self.spelling if isinstance(self.given, tuple | float) else self.verbatim

    def __repr__(self) -> str:
        return repr(self.given)


def owner_of(category: str, outputs: Iterable[T]) -> T | None:
    """Which of these outputs of text would have a `category` such as "result win"."""
    owners = (x for x in outputs if x == SOLE_OUTPUT or category.startswith(f"{x} "))
    return max(owners, key=lambda x: len(str(x)), default=None)


def is_counter(name: object) -> bool:
    """Whether a block's column only stands for a `Counter`."""
    return type(name) is str and name.endswith(COUNTER)


def counters_in(names: Iterable[object]) -> tuple[str, ...]:
    """How the names of each `Counter`'s keys begin. A key that a draw lacks is 0 there."""
    return tuple([x[:-1] for x in names if type(x) is str and x.endswith(COUNTER)])


def is_count(name: object, counters: tuple[str, ...]) -> bool:
    """Whether it would be a key of one of these `counters`."""
    return str(name).startswith(counters)
