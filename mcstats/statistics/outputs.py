"""What is known of a model's outputs, from the blocks so far."""

from typing import NamedTuple, Self

from mcstats.samplers.columns import (
    COUNTER,
    Categories,
    Curves,
    Draws,
    Labels,
    Observed,
    are_arrays,
    counters_in,
    irregular,
    is_absent,
)


class Outputs(NamedTuple):
    """The names of a model's numbers, and of its labels, such as a game's endings."""

    numeric: tuple[str, ...]
    labels: tuple[str, ...] = ()
    #: Those of the numeric outputs that are `Observations`, and those that are curves.
    observed: tuple[str, ...] = ()
    curves: tuple[str, ...] = ()
    #: The outputs that are text. Their categories are among the labels.
    texts: tuple[str, ...] = ()
    #: Those that have had no value. Until they do, they count as numeric.
    absent: tuple[str, ...] = ()
    #: Those that only count the draws, or repeat their seeds.
    bookkeeping: tuple[str, ...] = ()
    #: Of a model that has labels, the numeric outputs that have never varied.
    constant: tuple[str, ...] = ()
    #: How the names of each `Counter`'s keys begin.
    counters: tuple[str, ...] = ()

    @classmethod
    def of(cls, draws: Draws) -> Self:
        if counters := counters_in(draws):
            rest = {name: x for name, x in draws.items() if not name.endswith(COUNTER)}
            return cls.of(rest)._replace(counters=counters)
        if are_arrays(draws):
            return cls(tuple(draws))
        labelled = {name: x for name, x in draws.items() if isinstance(x, Labels)}
        numeric = tuple([name for name in draws if name not in labelled] if labelled else draws)
        labels = tuple([text for name, x in labelled.items() for text in x.texts(name)])
        if not (others := irregular(draws)):
            return cls(numeric, labels)

        def those(form: type) -> tuple[str, ...]:
            return tuple([name for name, x in others.items() if isinstance(x, form)])

        absent = tuple([name for name, x in others.items() if is_absent(x)])
        return cls(numeric, labels, those(Observed), those(Curves), those(Categories), absent)

    def merge(self, other: Self) -> Self:
        if other == self or other == self._replace(bookkeeping=(), constant=()):
            return self
        both = type(self)(*(tuple(dict.fromkeys(a + b)) for a, b in zip(self, other, strict=True)))
        return both._replace(
            numeric=tuple(x for x in both.numeric if x not in both.texts),
            absent=tuple(x for x in self.absent if x in other.absent),
        )
