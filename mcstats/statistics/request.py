"""What a caller asked to have estimated, checked before any draw."""

import inspect
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from mcstats.results.names import KNOWN, StatisticName, checked_name, parsed, split_key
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


@dataclass(frozen=True)
class Request:
    #: Each output's statistics. Under the key None are those of every output.
    statistics: dict[str | None, list[Asked]]
    quantiles: list[float]
    #: Each ratio's name, with the outputs whose totals are its numerator and its denominator.
    ratios: dict[str, tuple[str, str]]
    derived: dict[str, Formula]
    controls: dict[str, float]
    #: Whether NaN and None are left out, and not errors.
    omits: bool

    @classmethod
    def checked(
        cls,
        statistics: Any = None,
        quantile: Any = None,
        ratios: Any = None,
        derived: Any = None,
        controls: Any = None,
        missing: Any = "raise",
    ) -> Self:
        made = cls(
            {} if statistics is None else _checked_statistics(statistics),
            [] if quantile is None else checked_quantiles(quantile),
            {} if ratios is None else _checked_ratios(ratios),
            {} if derived is None else _checked_derived(derived),
            {} if controls is None else _checked_controls(controls),
            omits(missing),
        )
        if made.controls and made.omits:
            raise ValueError('controls need every output in every draw, so not missing="omit"')
        if both := made.ratios.keys() & made.derived.keys():
            raise ValueError(f"{both.pop()!r} names both a ratio and a derived value")
        if made.controls and made.asked and StatisticName("mean") not in made.asked:
            raise ValueError(
                "controls correct only means, and cannot be combined with other statistics alone: "
                "add 'mean' to statistics"
            )
        return made

    def check_keys(self, keys: Iterable[Hashable]) -> None:
        """Refuse a key for a statistic that was not asked for. Outputs are not yet known."""
        known = list(dict.fromkeys(map(title, self.asked)))
        for key in keys if self.statistics else ():
            name, is_output = split_key(key)[-1], str(key) in self.statistics
            # An output may well be called "std", but hardly "95%".
            is_statistic = parsed(name) and (isinstance(key, tuple) or not name.isalpha())
            if is_statistic and not is_output and name not in (*known, "mean"):
                raise ValueError(
                    f"a tolerance or a target names {key!r}, which is not estimated. The "
                    f"statistics are {listing(known)}; {keyword('statistics')} asks for more"
                )

    @property
    def asked(self) -> list[Asked]:
        """Every statistic that was asked of any output."""
        named = [x for each in self.statistics.values() for x in each]
        return named + [StatisticName("quantile", level) for level in self.quantiles]

    @property
    def has_ranks(self) -> bool:
        return any(getattr(x, "kind", None) in ("quantile", "shortfall") for x in self.asked)

    @property
    def may_centre(self) -> bool:
        """Whether any term may be measured from an early draw."""
        kinds = {x.kind if isinstance(x, StatisticName) else "variance" for x in self.asked}
        return bool(self.derived or kinds & {"variance", "std"})

    @property
    def settings(self) -> dict[str, Any]:
        """What was given, as a result records it."""
        named = {key: list(map(title, each)) for key, each in self.statistics.items()}
        given = {
            "statistics": named.get(None, named),
            "quantile": self.quantiles,
            "ratios": self.ratios,
            "derived": {name: sorted(map(str, x.keys)) for name, x in self.derived.items()},
            "controls": self.controls,
            "missing": self.omits and "omit",
        }
        return {key: value for key, value in given.items() if value}


def omits(missing: object) -> bool:
    return checks.one_of("missing", missing, ("raise", "omit")) == "omit"


def title(asked: Asked) -> str:
    return str(asked) if isinstance(asked, StatisticName) else asked.label


def checked_quantiles(quantile: object) -> list[float]:
    levels = _listed("quantile", quantile, "levels")
    return list(dict.fromkeys(checks.fraction("quantile", level) for level in levels))


def _checked_statistics(statistics: Any) -> dict[str | None, list[Asked]]:
    def each(listed: Any) -> list[Asked]:
        found = (
            x if inspect.isclass(x) and issubclass(x, Smooth) else checked_name(x)
            for x in _listed("statistics", listed, "names")
        )
        return list({title(x): x for x in found}.values())

    if not isinstance(statistics, Mapping):
        return {None: each(statistics)}
    if not statistics:
        raise ValueError(f"statistics is empty. The names are {KNOWN}")
    return {str(output): each(listed) for output, listed in statistics.items()}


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


def _checked_controls(controls: object) -> dict[str, float]:
    if not isinstance(controls, Mapping) or not 1 <= len(controls) <= MOST_CONTROLS:
        raise ValueError(
            f"controls must be a dict of 1 to {MOST_CONTROLS} outputs and their known means, "
            f"got {controls!r}"
        )
    return {str(k): checks.number(f"the mean of {k!r}", mean) for k, mean in controls.items()}
