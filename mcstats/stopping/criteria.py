"""When a caller wants a run to stop, checked."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any, Self

from mcstats.naming.index import Given, Index, K
from mcstats.naming.parser import Query
from mcstats.runtime import checks
from mcstats.runtime.keywords import keyword
from mcstats.runtime.text import listing
from mcstats.statistics.selection import Estimand
from mcstats.statistics.tolerance import Tolerance

DEFAULT_MAX_N = 10**10
# Counts stay exact in a float, and so in any JSON reader.
_MOST_DRAWS = 2**53

#: One tolerance for all the targets, or each one's by name.
Tol = float | Mapping[Any, float] | None


@dataclass(frozen=True)
class Tolerances:
    """Those that are `named`, and the `default` for the rest."""

    default: Tolerance | None
    named: dict[Query, Tolerance]

    @classmethod
    def checked(cls, tol: Tol, rtol: Tol) -> Self | None:
        if tol is None and rtol is None:
            return None
        found: dict[Query, dict[str, float]] = {}
        default: dict[str, float] = {}
        for name, part, given in (("tol", "absolute", tol), ("rtol", "relative", rtol)):
            if isinstance(given, Mapping):
                if not given:
                    raise ValueError(f"{name} is empty: give a number, or a dict of name: number")
                for key, x in given.items():
                    value = checks.positive(f"{name} for {key!r}", x)
                    found.setdefault(Query.parse(key), {})[part] = value
            elif given is not None:
                default[part] = checks.positive(name, given)
        named = {key: Tolerance(**parts) for key, parts in found.items()}
        return cls(Tolerance(**default) if default else None, named)

    def by_name(self, index: Index[K]) -> dict[str, Tolerance]:
        """The tolerance of each estimate that a query picks. The more specific query wins."""
        best: dict[str, tuple[Given, Tolerance]] = {}
        for query, tolerance in self.named.items():
            for given, x in index.matches(query):
                before, other = best.get(x.name, (Given(), tolerance))
                if given > before:
                    best[x.name] = given, tolerance
                elif given == before:  # two spellings of one key
                    best[x.name] = given, Tolerance(*map(max, astuple(tolerance), astuple(other)))
        return {name: tolerance for name, (_, tolerance) in best.items()}


@dataclass(frozen=True)
class Criteria:
    """When a run may stop, and when it must. Without `tolerances`, `cap` is its fixed size."""

    tolerances: Tolerances | None
    cap: int
    min_n: int | None
    max_time: float | None
    targets: Sequence[Query] | None
    #: If those came as a tuple, that as one query, since it may be one such as ``("npv", "10%")``.
    compound_target: Query | None
    confidence_level: float
    joint: bool | None
    #: Whether the caller left the cap to us.
    open_ended: bool

    @classmethod
    def checked(
        cls,
        *,
        tol: Tol = None,
        rtol: Tol = None,
        n: int | None = None,
        min_n: int | None = None,
        max_n: int | None = None,
        max_time: float | None = None,
        target: Hashable | Iterable[Hashable] | None = None,
        confidence_level: float = 0.95,
        joint: bool | None = None,
    ) -> Self:
        tolerances = Tolerances.checked(tol, rtol)
        if tolerances is None and n is None:
            tolerances = Tolerances(Tolerance(), {})  # never met, so only a rule can stop it
        if tolerances is not None and n is not None:
            raise ValueError("give either a tolerance or a fixed n; to cap a run, use max_n")
        cap = DEFAULT_MAX_N if max_n is None else checks.whole("max_n", max_n, 1, _MOST_DRAWS)
        if n is not None:
            cap = checks.whole("n", n, 1, _MOST_DRAWS if max_n is None else cap)
        if min_n is not None:
            min_n = checks.whole("min_n", min_n, 2)
            if min_n > cap:
                limit = "max_n" if n is None else "n"
                raise ValueError(f"min_n must be at most {limit}, got {min_n:,} and {cap:,}")
        if joint not in (None, True, False):
            raise ValueError(f"joint must be True or False, got {joint!r}")
        return cls(
            tolerances,
            cap,
            min_n,
            None if max_time is None else checks.positive("max_time", max_time),
            None if target is None else _queries(target),
            Query.parse(target) if isinstance(target, tuple) else None,
            checks.fraction("confidence_level", confidence_level),
            None if joint is None else bool(joint),
            open_ended=n is None and max_n is None,
        )

    @property
    def named(self) -> dict[Query, Tolerance]:
        return self.tolerances.named if self.tolerances else {}

    @property
    def queries(self) -> list[Query]:
        """Whatever may name an estimate."""
        whole = [self.compound_target] if self.compound_target else []
        return [*self.named, *(self.targets or ()), *whole]

    @property
    def precision(self) -> list[Any]:
        """The precision that is asked for, as a checkpoint stores it."""
        default = self.tolerances and self.tolerances.default
        precision: list[Any] = [default and list(astuple(default)), self.confidence_level]
        if self.named or self.joint is not None:
            precision += [{k.verbatim: astuple(x) for k, x in self.named.items()}, self.joint]
        return precision

    def applied(
        self, estimands: list[Estimand], of_label: Callable[[str], Estimand] | None
    ) -> tuple[list[Estimand], list[Estimand]]:
        """The estimands with their tolerances, and the targets among them in their own order.

        If labels may yet turn up, `of_label` makes the estimand of one that has not.
        """
        default = self.tolerances.default if self.tolerances else None
        chosen = [x.name for x in estimands if x.is_target]
        own: dict[str, Tolerance] = {}
        if self.targets is not None or self.named:
            keys = self.targets_among(estimands)
            estimands = self._with_all_named(estimands, keys or (), of_label)
            index = Index(estimands)
            own = self.tolerances.by_name(index) if self.tolerances else {}
            if keys is not None:
                chosen = self._chosen(index, keys, own)
            else:
                chosen = [x.name for x in estimands if x.name in own or (x.is_target and default)]
        is_chosen = set(chosen)
        found = {
            x.name: x.judged_by(x.name in is_chosen, own.get(x.name, default)) for x in estimands
        }
        return list(found.values()), [found[name] for name in chosen]

    def targets_among(self, estimands: list[Estimand]) -> Sequence[Query] | None:
        """The `targets`, or the compound one if that is meant. An output may be called "mean"."""
        if not (self.compound_target and Index(estimands).find(self.compound_target)):
            return self.targets
        are_names = {x.name for x in estimands}.issuperset(x.verbatim for x in self.targets or ())
        return self.targets if are_names else [self.compound_target]

    def _with_all_named(
        self,
        estimands: list[Estimand],
        targets: Sequence[Query],
        of_label: Callable[[str], Estimand] | None,
    ) -> list[Estimand]:
        """With any label that a key names and no draw has shown. Other unknown keys are refused."""
        index, known = Index(estimands), listing(x.name for x in estimands)
        unknown = {key.verbatim: key for key in (*targets, *self.named) if not index.find(key)}
        labels = []
        for key in unknown.values():
            if of_label and not (key.is_in_parts and key.statistic):
                labels.append(replace(of_label(key.verbatim), is_target=False))
            elif key in targets:
                raise ValueError(f"target {key!r} is not among the outputs {known}")
            else:
                raise ValueError(
                    f"there is a tolerance for {key!r}, which is not estimated. The estimates are "
                    f"{known}; {keyword('statistics')} asks for more"
                )
        return [*estimands, *labels]

    def _chosen(
        self, index: Index[Estimand], targets: Sequence[Query], own: Mapping[str, Tolerance]
    ) -> list[str]:
        """The names that `targets` stand for, of those that have a tolerance."""
        only_named = self.tolerances is not None and self.tolerances.default is None
        chosen: dict[str, None] = {}
        for key in targets:
            if not (names := [x.name for x in index.find(key) if x.name in own or not only_named]):
                raise ValueError(f"the target {key!r} has no tolerance: give it one")
            chosen |= dict.fromkeys(names)
        for key in self.named:
            if not any(x.name in chosen for x in index.find(key)):
                raise ValueError(f"there is a tolerance for {key!r}, but target leaves that out")
        return list(chosen)


def _queries(target: Hashable | Iterable[Hashable]) -> list[Query]:
    listed = [target] if isinstance(target, str) or not isinstance(target, Iterable) else target
    given = {str(x): x if isinstance(x, tuple) else str(x) for x in listed}
    if not given:
        raise ValueError("target must name at least one output")
    is_unordered = isinstance(target, set | frozenset)
    return [Query.parse(given[x]) for x in (sorted(given) if is_unordered else given)]
