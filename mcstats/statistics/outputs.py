"""What is known of a model's outputs, from the blocks so far."""

from typing import Any, NamedTuple, Self

from mcstats.naming.keys import Output, name_in_stream, stream_of
from mcstats.naming.parser import counters_in, is_counter
from mcstats.samplers.columns import (
    Categories,
    Curves,
    Draws,
    Labels,
    Observed,
    are_arrays,
    irregular,
    is_absent,
)


class Outputs(NamedTuple):
    """The names of a model's numbers, and of its labels, such as a game's endings."""

    numeric: tuple[Output, ...]
    labels: tuple[str, ...] = ()
    #: Those of the numeric outputs that are `Observations`, and those that are curves.
    observed: tuple[Output, ...] = ()
    curves: tuple[Output, ...] = ()
    #: The outputs that are text. Their categories are among the labels.
    texts: tuple[Output, ...] = ()
    #: Those that have had no value. Until they do, they count as numeric.
    absent: tuple[Output, ...] = ()
    #: Those that only count the draws, or repeat their seeds.
    bookkeeping: tuple[Output, ...] = ()
    #: Of a model that has labels, the numeric outputs that have never varied.
    constant: tuple[Output, ...] = ()
    #: How the names of each `Counter`'s keys begin.
    counters: tuple[str, ...] = ()

    @classmethod
    def of(cls, draws: Draws) -> Self:
        if counters := counters_in(draws):
            rest = {name: x for name, x in draws.items() if not is_counter(name)}
            return cls.of(rest)._replace(counters=counters)
        if are_arrays(draws):
            return cls(tuple(draws))
        labelled = {name: x for name, x in draws.items() if isinstance(x, Labels)}
        numeric = tuple([name for name in draws if name not in labelled] if labelled else draws)
        labels = tuple([text for name, x in labelled.items() for text in x.texts(name)])
        if not (others := irregular(draws)):
            return cls(numeric, labels)

        def those(form: type) -> tuple[Output, ...]:
            return tuple([name for name, x in others.items() if isinstance(x, form)])

        absent = tuple([name for name, x in others.items() if is_absent(x)])
        return cls(numeric, labels, those(Observed), those(Curves), those(Categories), absent)

    def by_stream(self, *, merged: bool = False) -> "dict[str | None, Outputs]":
        """Each stream's numbers, by the names that it has for them; or all `merged`, under None."""
        texts = {name_in_stream(x) for x in self.texts}
        names: dict[str | None, dict[str, dict[Output, None]]] = {}
        for form in ("numeric", "observed", "curves"):
            for output in getattr(self, form):
                if (name := name_in_stream(output)) not in texts:
                    own = names.setdefault(None if merged else stream_of(output), {})
                    own.setdefault(form, {})[name] = None
        return {
            stream: Outputs(
                tuple(own["numeric"]),
                observed=tuple(own.get("observed", ())),
                curves=tuple(own.get("curves", ())),
            )
            for stream, own in names.items()
        }

    def merge(self, other: Self) -> Self:
        if other == self or other == self._replace(bookkeeping=(), constant=()):
            return self
        joined: list[Any] = [tuple(dict.fromkeys(a + b)) for a, b in zip(self, other, strict=True)]
        both = type(self)(*joined)
        both = both._replace(
            numeric=tuple(x for x in both.numeric if x not in both.texts),
            absent=tuple(x for x in self.absent if x in other.absent),
        )
        return self if both == self else both
