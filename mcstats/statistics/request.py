"""What a caller asked to have estimated, checked before any draw."""

import inspect
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from mcstats.naming.keys import Key, Output
from mcstats.naming.parser import KNOWN, Query, checked_statistic
from mcstats.naming.statistics import MEAN, StatisticName
from mcstats.runtime import checks
from mcstats.runtime.keywords import keyword
from mcstats.runtime.text import listing
from mcstats.statistics.derived import Formula
from mcstats.statistics.smooth import Smooth

MOST_STATISTICS = 1000
#: The summary grows as the fourth power of their number.
MOST_CONTROLS = 16

#: What a caller may give as `statistics`.
Statistics = str | Iterable[str] | Mapping[Any, str | Iterable[str]] | None
#: A statistic by its name, or as a class that takes an output's name.
Asked = StatisticName | type[Smooth]
_OfEach = dict[str | None, list[Asked]]


@dataclass(frozen=True)
class Request:
    #: Each output's statistics. Under the key None are those of every output.
    statistics: _OfEach
    #: Each ratio's name, with the outputs whose totals are its numerator and its denominator.
    ratios: dict[str, tuple[str, str]]
    derived: dict[str, Formula]
    controls: dict[Query, float]
    #: Whether NaN and None are left out, and not errors.
    omits: bool
    #: The output that weights the others.
    weights: str | None = None
    #: What was given, as a result records it.
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def checked(
        cls,
        statistics: Any = None,
        quantile: Any = None,
        ratios: Any = None,
        derived: Any = None,
        controls: Any = None,
        missing: Any = "raise",
        weights: Any = None,
    ) -> Self:
        named = {} if statistics is None else _checked_statistics(statistics)
        levels = [] if quantile is None else checked_quantiles(quantile)
        made = cls(
            _with_quantiles(named, levels),
            {} if ratios is None else _checked_ratios(ratios),
            {} if derived is None else _checked_derived(derived),
            {} if controls is None else _checked_controls(controls),
            omits(missing),
            None if weights is None else _checked_weights(weights),
        )
        if made.controls and made.omits:
            raise ValueError('controls need every output in every draw, so not missing="omit"')
        if made.controls and made.weights:
            raise ValueError("controls cannot be combined with weights")
        if both := made.ratios.keys() & made.derived.keys():
            raise ValueError(f"{both.pop()!r} names both a ratio and a derived value")
        if made.controls and made.asked and MEAN not in made.asked:
            raise ValueError(
                "controls correct only means, and cannot be combined with other statistics alone: "
                "add 'mean' to statistics"
            )
        made.settings.update(made._settings(named, levels))
        return made

    def check_queries(self, queries: Iterable[Query]) -> None:
        """Refuse one for a statistic that was not asked for. Outputs are not yet known."""
        titles = {*map(title, self.asked), "mean"}
        for query in queries if self.statistics else ():
            name = query.statistic
            if name is None or str(name) in titles or query.verbatim in self.statistics:
                continue
            # An output may well be called "std", but hardly "95%".
            if query.is_in_parts or not str(name).isalpha():
                known = listing(dict.fromkeys(map(title, self.asked)))
                raise ValueError(
                    f"a tolerance or a target names {query!r}, which is not estimated. The "
                    f"statistics are {known}; {keyword('statistics')} asks for more"
                )

    @property
    def asked(self) -> list[Asked]:
        """Every statistic that was asked of any output."""
        return [x for each in self.statistics.values() for x in each]

    @property
    def queries(self) -> list[Query]:
        """Every output that it names."""
        names = [x for x in self.statistics if x is not None]
        names += [x for pair in self.ratios.values() for x in pair]
        return [*map(Query.parse, names), *(x for y in self.derived.values() for x in y.reads)]

    @property
    def has_ranks(self) -> bool:
        names = [*self.asked, *self._read]
        return any(isinstance(x, StatisticName) and x.is_ranked for x in names)

    @property
    def _read(self) -> list[StatisticName]:
        """The statistics that derived functions read of named outputs, or may do."""
        queries = (x.as_percentile for formula in self.derived.values() for x in formula.reads)
        return [x.statistic for x in queries if x.statistic]

    def control_means(self, rivals: Sequence[str]) -> dict[Output, float]:
        """A control is that output of every rival, unless it is given as ``(rival, output)``."""
        found: dict[Output, float] = {}
        for query, mean in self.controls.items():
            if len(query.names) == 2 and query.names[0] in rivals:
                found[Key(query.names[0], query.names[1])] = mean
            elif rivals:
                found |= {Key(rival, query.verbatim): mean for rival in rivals}
            else:
                found[query.verbatim] = mean
        return found

    def _settings(self, statistics: _OfEach, levels: list[float]) -> dict[str, Any]:
        named = {key: list(map(title, each)) for key, each in statistics.items()}
        given = {
            "statistics": named.get(None, named),
            "quantile": levels,
            "ratios": self.ratios,
            "derived": {k: sorted(x.verbatim for x in y.reads) for k, y in self.derived.items()},
            "controls": {x.verbatim: mean for x, mean in self.controls.items()},
            "missing": self.omits and "omit",
            "weights": self.weights,
        }
        return {key: value for key, value in given.items() if value}


def omits(missing: object) -> bool:
    return checks.one_of("missing", missing, ("raise", "omit")) == "omit"


def title(asked: Asked) -> str:
    return str(asked) if isinstance(asked, StatisticName) else asked.label


def checked_quantiles(quantile: object) -> list[float]:
    levels = _listed("quantile", quantile, "levels")
    return list(dict.fromkeys(checks.fraction("quantile", level) for level in levels))


def _checked_statistics(statistics: Any) -> _OfEach:
    def each(listed: Any) -> list[Asked]:
        found = (
            x if inspect.isclass(x) and issubclass(x, Smooth) else checked_statistic(x)
            for x in _listed("statistics", listed, "names")
        )
        return list({title(x): x for x in found}.values())

    if not isinstance(statistics, Mapping):
        return {None: each(statistics)}
    if not statistics:
        raise ValueError(f"statistics is empty. The names are {KNOWN}")
    return {str(output): each(listed) for output, listed in statistics.items()}


def _with_quantiles(statistics: _OfEach, levels: list[float]) -> _OfEach:
    quantiles = [StatisticName("quantile", level) for level in levels]
    if not quantiles:
        return statistics
    return {output: [*statistics.get(output, ()), *quantiles] for output in (None, *statistics)}


def _listed(keyword: str, given: Any, items: str) -> list[Any]:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not 1 <= len(listed) <= MOST_STATISTICS:
        raise ValueError(
            f"{keyword} must list 1 to {MOST_STATISTICS:,} {items}, got {len(listed):,}"
        )
    # A set of text has another order in every process.
    is_unordered = isinstance(given, set | frozenset) and isinstance(listed[0], str)
    return sorted(listed, key=str) if is_unordered else listed


def _checked_ratios(ratios: object) -> dict[str, tuple[str, str]]:
    if not (
        isinstance(ratios, Mapping)
        and ratios
        and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in ratios.values())
    ):
        raise ValueError(f"ratios must be a dict of name: (numerator, denominator), got {ratios!r}")
    return {str(name): (str(pair[0]), str(pair[1])) for name, pair in ratios.items()}


def _checked_derived(derived: object) -> dict[str, Formula]:
    if not (isinstance(derived, Mapping) and derived):
        raise ValueError(f"derived must be a dict of name: function, got {derived!r}")
    return {str(name): Formula.traced(str(name), x) for name, x in derived.items()}


def _checked_weights(weights: object) -> str:
    if not isinstance(weights, str | int) or isinstance(weights, bool):
        raise ValueError(
            f"{keyword('weights')} must name the output or column that holds them, got "
            f"{reprlib.repr(weights)}"
        )
    return str(weights)


def _checked_controls(controls: object) -> dict[Query, float]:
    if not isinstance(controls, Mapping) or not 1 <= len(controls) <= MOST_CONTROLS:
        raise ValueError(
            f"controls must be a dict of 1 to {MOST_CONTROLS} outputs and their known means, "
            f"got {controls!r}"
        )
    return {
        Query.parse(k): checks.number(f"the mean of {k!r}", mean) for k, mean in controls.items()
    }
