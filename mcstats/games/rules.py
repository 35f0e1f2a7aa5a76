"""What a game and a process share: rules written once, to be played, solved or compiled."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable
from copy import copy, deepcopy
from dataclasses import replace
from functools import cache
from typing import Any, Generic, Self, TypeVar

from mcstats.games.enumeration import (
    Moves,
    NotEnumerable,
    Step,
    can_change_in_place,
    enumerate_moves,
)
from mcstats.games.totals import checked_names, met_in_trial
from mcstats.games.verification import verify
from mcstats.runtime import checks
from mcstats.runtime.fingerprints import Fingerprint, changed, fingerprint, mentions
from mcstats.runtime.signatures import accepts
from mcstats.runtime.text import listing
from mcstats.samplers.base import StatelessSampler, distinct_labels, name_of
from mcstats.samplers.info import SamplerInfo

#: The default limit on the length of one game or cycle, past which it is taken never to end.
MAX_STEPS = 1_000_000

Table = TypeVar("Table")


class Rules(StatelessSampler, Generic[Table]):
    """A start and a step. They are enumerated and compiled when first needed, or once edited."""

    def __init__(
        self,
        start: Any,
        step: Step,
        *,
        labels: Iterable[Hashable] | None,
        totals: Iterable[str] | None,
        compiled: bool,
        max_work: int,
        max_steps: int,
    ) -> None:
        if not accepts(step, 2):
            raise ValueError(f"step must be a function step(state, dice), got {step!r}")
        self.start = start
        self.step = step
        self.name = name_of(step)
        self._declared = None if labels is None else distinct_labels(labels)
        self._declared_totals = None if totals is None else checked_names(totals)
        self._compiled = compiled
        self._max_work = checks.whole("max_work", max_work, 1)
        self._max_steps = checks.whole("max_steps", max_steps, 1)
        self._forget()

    def _forget(self) -> None:
        self._start_is_mutable = can_change_in_place(self.start)
        self._moves: Moves | None = None
        self._refusal: str | None = None
        self._table: Table | None = None
        self._totals: tuple[str, ...] | None = self._declared_totals
        self._totals_met: set[str] = set()
        #: Of the definition, when it was last enumerated.
        self._fingerprint: Fingerprint = {}

    @property
    def definition(self) -> dict[str, Any]:
        return {"start": self.start, "step": self.step}

    def refresh(self) -> None:
        is_known = self._fingerprint and all(self._fingerprint.values())
        if not is_known or self._fingerprint != fingerprint(self.definition):
            self._forget()

    def __getstate__(self) -> dict[str, Any]:
        # A worker needs the table, but not the listing that it was compiled from.
        return vars(self) | {"_moves": None}

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    @abstractmethod
    def _interpret(self, returned: Any) -> tuple[Any, Hashable]:
        """The next state and the event in what `step` returned."""

    @abstractmethod
    def _law(self, moves: Moves) -> Any: ...

    @abstractmethod
    def _compile(self, moves: Moves) -> Table: ...

    @property
    def engine(self) -> str:
        """``"table"`` if the rules are compiled, or ``"literal"`` if `step` plays every move."""
        return "literal" if self._tables() is None else "table"

    @property
    def totals(self) -> tuple[str, ...]:
        """The names of the totals that the rules add to."""
        if self._totals is None:
            self._tables()
        if self._totals is None:
            self._totals = self._totals_of_literal_play()
        return self._totals

    def _totals_of_literal_play(self) -> tuple[str, ...]:
        """A run's outputs are fixed at its start, so even a rare total must be found by then."""
        if not (self._totals_met or mentions({"step": self.step}, "add")):
            return ()
        try:
            return self._enumerated().totals
        except ValueError:  # literal play may well go where enumeration cannot
            met = self._totals_met | met_in_trial(self._fresh_start, self.step, self._interpret)
            self._fingerprint = fingerprint(self.definition)
            return tuple(sorted(met))

    def _totals_in(self, moves: Moves) -> tuple[str, ...]:
        return moves.totals if self._declared_totals is None else self._declared_totals

    def _check_total_names(self, totals: Iterable[str], *others: Hashable) -> None:
        if taken := set(totals).intersection(map(str, others)):
            raise ValueError(
                f"the total {taken.pop()!r} has the name of a label or another output: rename one"
            )

    @property
    def info(self) -> SamplerInfo:
        return replace(
            super().info,
            engine=self.engine,
            notes=tuple(self.notes),
            totals=self.totals,
            open_labels=self._declared is None and self._tables() is None,
        )

    @property
    def notes(self) -> list[str]:
        if self._compiled and self._tables() is None:
            return [f"The rules are played literally, which is slower, as {self._refusal}."]
        return []

    def _fresh_start(self) -> Any:
        return deepcopy(self.start) if self._start_is_mutable else self.start

    def _enumerated(self, max_work: int | None = None) -> Moves:
        """The chain, or `NotEnumerable`. A larger budget never changes which engine plays."""
        budget = self._max_work if max_work is None else checks.whole("max_work", max_work, 1)
        if budget <= self._max_work and self._refusal is not None:
            raise NotEnumerable(self._refusal)
        if budget >= self._max_work and self._moves is not None:
            return self._moves
        met = self._totals_met if budget == self._max_work else None
        try:
            moves = enumerate_moves(self.start, self.step, self._interpret, budget, met)
            verify(moves, self.step, self._interpret)
        except NotEnumerable as refusal:
            if budget == self._max_work:
                self._refusal = str(refusal)
            raise
        finally:
            # Taken afterwards, so that what the rules cached meanwhile is no edit.
            self._fingerprint = fingerprint(self.definition)
        if budget <= self._max_work:
            self._moves = moves
        return moves

    def _solvable(self, max_work: int | None) -> Moves:
        self.refresh()
        try:
            return self._enumerated(max_work)
        except NotEnumerable as refusal:
            raise ValueError(f"there is no exact answer, as {refusal}") from None

    def solver(self) -> Callable[[], tuple[Any, str | None] | None] | None:
        """It gives the law and the name of a game's length, or None if they cannot be found."""
        if self._refusal is not None:
            return None
        twin = copy(self)
        twin._table = None
        then = None if self._moves else fingerprint(self.definition)

        @cache
        def solve() -> tuple[Any, str | None] | None:
            if then is not None and changed(then, fingerprint(twin.definition)):
                return None
            try:
                return twin._law(twin._enumerated()), getattr(twin, "steps", None)
            except ValueError:
                return None

        return solve

    def _tables(self) -> Table | None:
        if self._table is None and self._compiled and self._refusal is None:
            try:
                moves = self._enumerated()
            except NotEnumerable:
                return None
            self._table, self._totals = self._compile(moves), self._totals_in(moves)
        return self._table

    def _ordered(self, found: Iterable[Hashable]) -> tuple[Hashable, ...]:
        """The declared labels, which must include those found; or else those found, sorted."""
        labels: list[Any] = list(distinct_labels(dict.fromkeys(found)))
        if self._declared is None:
            try:
                return tuple(sorted(labels))
            except TypeError:
                return tuple(sorted(labels, key=str))
        if strangers := set(labels).difference(self._declared):
            raise ValueError(
                f"step gave {listing(sorted(strangers, key=str))}, "
                f"but labels lists only {listing(self._declared)}"
            )
        return self._declared
