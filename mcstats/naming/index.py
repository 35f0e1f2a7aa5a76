"""Finding the estimates that a user means."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import compress, product
from typing import Generic, NamedTuple, Protocol, TypeVar

from mcstats.naming.keys import Key
from mcstats.naming.parser import Query


class Keyed(Protocol):
    """An estimate, or what is to become one."""

    @property
    def name(self) -> str: ...
    @property
    def key(self) -> Key: ...


K = TypeVar("K", bound=Keyed)


class Given(NamedTuple):
    """Which parts of a key a query gives. The more specific query compares as the greater."""

    statistic: bool = False
    output: bool = False
    stream: bool = False


_WHOLE = Given(statistic=True, output=True, stream=True)


class Index(Generic[K]):
    """Finds estimates by their names, or by any parts of their keys."""

    def __init__(self, items: Iterable[K]) -> None:
        self._names: dict[str, list[tuple[Given, K]]] = defaultdict(list)
        self._spellings: dict[str, list[tuple[Given, K]]] = defaultdict(list)
        for item in items:
            key = item.key
            names = {
                getattr(item, "group", None): Given(stream=True),
                item.name: _WHOLE,
                key.stream: Given(stream=True),
                key.output: Given(output=True),
            }
            for name, given in names.items():
                if name is not None:
                    self._names[name].append((given, item))
            parts = key.stream, key.output, key.statistic
            choices = ((False,) if part is None else (False, True) for part in parts)
            for stream, output, statistic in product(*choices):
                spelling = " ".join(map(str, compress(parts, (stream, output, statistic))))
                self._spellings[spelling].append((Given(statistic, output, stream), item))
        self._spellings.pop("", None)

    def matches(self, query: Query) -> list[tuple[Given, K]]:
        """Names come first, since an output may well be called "mean"."""
        return (
            self._names.get(query.verbatim)
            or self._spellings.get(query.spelling)
            or self._names.get(query.spelling)
            or self._spellings.get(query.as_percentile.spelling, [])
        )

    def find(self, query: Query) -> list[K]:
        return [item for _, item in self.matches(query)]
