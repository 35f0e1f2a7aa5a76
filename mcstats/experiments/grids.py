"""Every combination of some parameters, under names that are the same in every process."""

import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from mcstats.runtime.seeds import Purpose, derived_seed
from mcstats.samplers.base import name_of, stable_text
from mcstats.samplers.functions import distribution_name
from mcstats.storage.records import encode

MOST_POINTS = 100_000


@dataclass(frozen=True)
class _Value:
    """A parameter's value, with a `text` that is the same in every process."""

    value: Any
    text: str
    #: What tells it from other values of the same text, if there are any.
    tag: str = ""
    #: Whether it is the first of that text. Its seed ignores its tag, as it would if it were alone.
    is_first: bool = True

    @property
    def label(self) -> Any:
        """What the table shows."""
        value = self.value
        if self.tag or _is_distribution(value):
            return self.tag or _name(value)
        is_plain = isinstance(value, str) or (isinstance(value, Real) and math.isfinite(value))
        try:
            return encode(value) if is_plain or value is None else stable_text(value)
        except ValueError:  # a Fraction, say
            return float(value)


@dataclass(frozen=True)
class Combination:
    """One point of a grid. Its names do not depend on the order of its parameters."""

    values: dict[str, _Value]

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: x.value for name, x in self.values.items()}

    @property
    def labels(self) -> dict[str, Any]:
        return {name: x.label for name, x in self.values.items()}

    @property
    def entry(self) -> str:
        """Its name in a checkpoint."""
        return self._key + "".join(x.tag for _, x in sorted(self.values.items()))

    def seed(self, of_study: int) -> int:
        place = hashlib.sha256(self._key.encode()).digest()[:16]
        return derived_seed(of_study, Purpose.SWEEP, *place)

    @property
    def _key(self) -> str:
        ordered = sorted(self.values.items())
        texts = (f"{name}={x.text}{'' if x.is_first else x.tag}" for name, x in ordered)
        return f"point({', '.join(texts)})"


#: The one point of a study that varies nothing.
NO_PARAMETERS = Combination({})


def shown(labels: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in labels.items())


def combinations_of(grid: Any) -> list[Combination]:
    if not isinstance(grid, Mapping) or not grid:
        raise ValueError(
            f'the grid is empty: give a dict such as {{"load": [0.5, 0.9]}}, not {grid!r}'
        )
    axes = {}
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ValueError(f"the grid must list the values of {name!r}, got {values!r}")
        axes[str(name)] = list(itertools.islice(values, MOST_POINTS + 1))
        if not axes[str(name)]:
            raise ValueError(f"the grid is empty: it has no value of {name!r}")
    if math.prod(map(len, axes.values())) > MOST_POINTS:
        raise ValueError(f"the grid has more than {MOST_POINTS:,} points")
    points = itertools.product(*map(_told_apart, axes.values()))
    return [Combination(dict(zip(axes, values, strict=True))) for values in points]


def _told_apart(values: list[Any]) -> list[_Value]:
    alike: dict[str, list[Any]] = {}
    places = []
    for value in values:
        is_whole = isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0
        text = stable_text(int(value) if is_whole else value)  # 4 may be written 4.0
        others = alike.setdefault(text, [])
        place = next((i for i, x in enumerate(others) if _same(x, value)), len(others))
        others[place : place + 1] = [value]
        places.append((value, text, place))
    tags = {text: _tags(others) if len(others) > 1 else [""] for text, others in alike.items()}
    return [_Value(value, text, tags[text][place], place == 0) for value, text, place in places]


def _tags(values: list[Any]) -> list[str]:
    """Each one's name, numbered where several have the same."""
    names = list(map(_name, values))
    counts, numbers = Counter(names), {name: itertools.count(1) for name in names}
    return [f"{name} #{next(numbers[name])}" if counts[name] > 1 else name for name in names]


def _name(value: Any) -> str:
    if _is_distribution(value):
        return distribution_name(value)
    return name_of(value) if callable(value) else stable_text(value)


def _is_distribution(value: Any) -> bool:
    return hasattr(value, "dist") and hasattr(value, "kwds")  # as SciPy's frozen ones do


def _same(one: Any, other: Any) -> bool:
    try:
        return one is other or bool(one == other)
    except (ValueError, TypeError):  # arrays compare by element
        return False
