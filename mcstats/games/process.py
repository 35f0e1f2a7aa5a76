"""Processes: rules that never end, and tally where they go."""

import reprlib
from collections import Counter
from collections.abc import Hashable, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mcstats.games.dice import Added, RandomDice, take_added
from mcstats.games.enumeration import MAX_WORK, Moves, Step
from mcstats.games.process_law import ProcessLaw
from mcstats.games.process_table import GROUPS, ProcessTable, Walked, never_returned
from mcstats.games.rules import MAX_STEPS, Rules
from mcstats.games.totals import amounts, as_outputs
from mcstats.runtime import checks
from mcstats.runtime.errors import MODEL_ERRORS, DrawError, OutOfTime, raised
from mcstats.runtime.seeds import Purpose, Schedule, stream
from mcstats.runtime.text import listing
from mcstats.samplers.calls import Calls, until
from mcstats.samplers.columns import Draws
from mcstats.samplers.info import Dependence, SamplerInfo

#: The two outputs that a process has besides its labels.
STEPS, VISITS = "steps", "visits"

# A trial walk of at most this many steps looks for a state that comes back this many times.
_TRIAL_STEPS = 100_000
_RETURNS = 30


class Process(Rules[ProcessTable]):
    """A process whose rules are written once, then played, solved exactly or compiled to tables.

    `estimate` gives each label's share of all visits, with intervals that hold all at once. The
    run is cut into independent regeneration cycles, each from one state back to it, so it needs
    no warm-up.

    Parameters
    ----------
    start : object
        The state before the first step, as for a `Game`.
    step : callable
        ``step(state, dice)`` returns the next state, and a list of the labels visited on the way.
        With ``dice.add(name, amount)`` it adds to a total, whose mean per step is estimated too.
    labels : iterable, optional
        Every label, in the order to report them. By default those found, sorted.
    totals : list of str, optional
        As for a `Game`.
    engine : {"table", "literal"}
        ``"table"`` compiles the rules if they can be enumerated, and else plays them literally.
    max_work : int
        The budget of calls to `step` for enumerating the rules.
    max_steps : int
        A cycle is reported as endless after this many steps.

    Examples
    --------
    >>> import mcstats as mc
    >>> def day(today, dice):
    ...     dry = 0.9 if today == "dry" else 0.5
    ...     tomorrow = dice.choice(["dry", "wet"], [dry, 1 - dry])
    ...     return tomorrow, [tomorrow]
    >>> weather = mc.Process("dry", day)
    >>> round(weather.exact().shares["wet"] * 6, 9)
    1.0
    >>> round(mc.estimate(weather, tol=0.001, seed=1)["wet"].value, 2)
    0.17
    """

    unit = "steps"

    def __init__(
        self,
        start: Any,
        step: Step,
        *,
        labels: Iterable[Hashable] | None = None,
        totals: Iterable[str] | None = None,
        engine: str = "table",
        max_work: int = MAX_WORK,
        max_steps: int = MAX_STEPS,
    ) -> None:
        super().__init__(
            start,
            step,
            labels=labels,
            totals=totals,
            compiled=checks.one_of("engine", engine, ("table", "literal")) == "table",
            max_work=max_work,
            max_steps=max_steps,
        )

    def exact(self, max_work: int | None = None) -> ProcessLaw:
        """Solve the process for each label's long-run share, and each total's mean per step.

        Raises `ValueError` if luck decides its long run, or if it takes more than `max_work` calls
        of `step` to enumerate (by default, the process's own budget).
        """
        return self._law(self._solvable(max_work))

    def _law(self, moves: Moves) -> ProcessLaw:
        return ProcessLaw(moves, self._labels(moves.events), self._totals_in(moves))

    def _forget(self) -> None:
        super()._forget()
        vars(self).pop("_home", None)

    def exact_values(self) -> dict[str, float]:
        if self._tables() is None:
            return {}
        law = self.exact()
        return {str(k): p for k, p in law.shares.items()} | law.means

    @property
    def info(self) -> SamplerInfo:
        impossible = tuple(self.impossible)
        return replace(super().info, dependence=Dependence.CYCLES, impossible=impossible)

    @property
    def impossible(self) -> list[str]:
        table = self._tables()
        return [str(label) for label in table.never] if table else []

    @property
    def notes(self) -> list[str]:
        if not self.impossible:
            return super().notes
        return [f"By the rules, the long-run share of {listing(self.impossible)} is exactly 0."]

    @property
    def schedule(self) -> Schedule:
        if self._tables():
            # Each block waits for its longest cycle, a cost that only large ones can hide.
            return Schedule(first=2**14, largest=2**23, parts=4)
        return Schedule(first=2**12, largest=2**16, parts=16)

    def length(self, draws: Draws) -> int:
        return int(np.sum(np.asarray(draws[STEPS])))

    def draw(self, rng: np.random.Generator, size: int, keep: int, calls: Calls) -> Draws:
        if table := self._tables():
            labels = table.labels
            steps, visits, sums = table.walk(rng, size, keep, self._max_steps, calls.deadline)
        else:
            labels, (steps, visits, sums) = self._walk_literally(rng, size, keep, calls.deadline)
        self._check_total_names(self.totals, STEPS, VISITS, *labels)
        by_label: Draws = dict(zip(map(str, labels), visits, strict=True))
        return {
            STEPS: steps,
            VISITS: visits.sum(axis=0),
            **as_outputs(self.totals, sums),
            **by_label,
        }

    def _interpret(self, returned: Any) -> tuple[Any, tuple[Hashable, ...]]:
        if type(returned) is not tuple or len(returned) != 2:
            raise ValueError(f"step must return (state, labels), got {reprlib.repr(returned)}")
        state, visited = returned
        if isinstance(visited, str) or not hasattr(visited, "__iter__"):
            return state, () if visited is None else (visited,)
        return state, tuple(visited)

    def _labels(self, events: Iterable[Iterable[Hashable]]) -> tuple[Hashable, ...]:
        labels = self._ordered(label for event in events for label in event)
        if taken := {STEPS, VISITS}.intersection(map(str, labels)):
            raise ValueError(f"no label may be {taken.pop()!r}, which names a process's total")
        return labels

    def _compile(self, moves: Moves) -> ProcessTable:
        return ProcessTable(moves, self._labels(moves.events), self._totals_in(moves))

    def _walk_literally(
        self, rng: np.random.Generator, size: int, keep: int, deadline: float | None
    ) -> tuple[tuple[Hashable, ...], Walked]:
        """One walker, whose path is cut into groups when it is at home."""
        step, interpret, dice = self.step, self._interpret, RandomDice(rng)
        home, least = self._home, -(-size // GROUPS)
        state = deepcopy(home)
        steps: list[int] = []
        tallies: list[Counter[Hashable]] = []
        added: list[Added] = []
        while (left := keep - sum(steps)) > 0 and sum(steps) < size:
            path: list[Hashable] = []
            try:
                for taken in until(deadline, range(min(least + self._max_steps, left))):
                    state, visited = interpret(step(state, dice))
                    path += visited
                    if taken + 1 >= least and _same(state, home):
                        break
                tallies.append(Counter(path))
            except OutOfTime:
                raise
            except MODEL_ERRORS as error:
                raise DrawError(raised(error)) from error
            if taken + 1 < left and not _same(state, home):
                raise never_returned(self._max_steps)
            steps.append(taken + 1)
            added.append(take_added(dice))
        labels = self._labels(tallies)
        visits = np.array([[tally[label] for tally in tallies] for label in labels], np.int64)
        visits = visits.reshape(len(labels), len(steps))
        return labels, (np.array(steps), visits, amounts(added, self.totals))

    @cached_property
    def _home(self) -> Any:
        """The state at which a literal walk is cut: the start, unless it fails to come back."""
        # The trial has a stream of its own, so that every run and worker cuts at the same state.
        dice = RandomDice(stream(0, Purpose.START))
        state, returns = self._fresh_start(), 0
        later: Counter[Any] = Counter()
        for taken in range(_TRIAL_STEPS):
            try:
                state, _ = self._interpret(self.step(state, dice))
                returns += _same(state, self.start)
                if taken >= _TRIAL_STEPS // 2 and not self._start_is_mutable:
                    later[state] += 1
            except MODEL_ERRORS as error:
                raise DrawError(raised(error)) from error
            if returns == _RETURNS:
                return self.start
        if later and max(later.values()) >= _RETURNS:
            return later.most_common(1)[0][0]
        raise ValueError(
            f"in a trial of {_TRIAL_STEPS:,} steps no state kept coming back, so the process "
            "cannot be cut into regeneration cycles: simulate it as an mc.Chain"
        )


def _same(state: Any, other: Any) -> bool:
    equal = state == other
    return equal if type(equal) is bool else bool(np.all(equal))  # arrays compare by element
