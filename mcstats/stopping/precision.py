"""Stopping once every target's interval is narrow enough.

That alone favours runs that happened to miss the tail. So a run also waits until each target's
variance is well known. docs/methods/means.md has the reasons in full.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import ClassVar, NamedTuple

from mcstats.designs.base import Design
from mcstats.designs.tally import Tally
from mcstats.runtime.immutable import immutable
from mcstats.runtime.text import significant
from mcstats.statistics.intervals import MOST_VARIANCE_ERROR, ConfidenceInterval
from mcstats.statistics.selection import Estimand
from mcstats.statistics.tolerance import Tolerance
from mcstats.stopping.criteria import Criteria
from mcstats.storage.records import Record

#: A run looks after every block, unless its draws have grown by less than this factor.
LOOK_GROWTH = 1.01
#: That of a run whose looks serve only its figure of convergence.
HISTORY_GROWTH = 1.15
#: A variance that the guard first found poorly known holds the run until its relative error is
#: down to this, and then for this many times as long.
ROUGH_VARIANCE_ERROR, HOLD_FACTOR = 0.4, 2
#: Unless it was given a cap, a run whose targets have never varied gives up after this many draws.
MOST_CONSTANT_DRAWS = 1_000_000
#: Unless it was given a cap, one whose targets have had no value gives up at this multiple of its
#: first look.
ABSENT_LOOKS = 10
#: Unless it was given a cap, a run gives up after this many draws on a nonstationary series, on a
#: relative tolerance for what may be zero, or on a function that is not smooth or has no value.
PATIENCE = 10_000_000
#: A run gives up once it is seen to need this many times its cap.
OUT_OF_REACH = 10
#: Fewer existing values than this must beat the tolerance, by as many times as they are fewer.
FEW_VALUES = 20

#: Each target's interval at one look.
Intervals = dict[Estimand, ConfidenceInterval]


class Look(NamedTuple):
    """What a rule is shown after `n` draws."""

    n: int
    intervals: Intervals
    tally: Tally


@immutable
class RuleState(Record):
    """What the rule remembers from one look to the next."""

    kind = "watch"

    #: The draws at the latest look; 0 before the first.
    n: int = 0
    #: For each target whose variance has been known, the draws after which it may stop.
    released_at: dict[str, int] = field(default_factory=dict)
    #: When a guard first kept the run going past its tolerance, and why.
    held_at: int | None = None
    held_because: str = ""
    #: The targets whose variance could not be judged at any look so far.
    unjudged: tuple[str, ...] = ()
    #: The streams that draw no more, each with the one that it tied with, if it did.
    dropped: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class StoppingRule:
    """`first_look` is the caller's `min_n`, or else the `usual` one."""

    criteria: Criteria
    first_look: int
    _: KW_ONLY
    usual: int = 0
    #: The draws from which the guard on the variance reads. It holds no run that may stop sooner.
    guard_from: float = math.inf
    look_growth: float = LOOK_GROWTH

    #: What it waits for, to follow "before".
    goal: ClassVar[str] = "the tolerance was met"

    @property
    def holds(self) -> bool:
        return self.first_look >= self.guard_from

    def is_look(self, state: RuleState, n: int) -> bool:
        if n >= self.criteria.cap or state.n < self.first_look <= n:
            return True
        return n >= min(self.guard_from, self.first_look) and n >= self.look_growth * state.n

    def check(self, targets: Sequence[Estimand]) -> None:
        """Raise `ValueError` if it cannot judge these."""

    def read(
        self, design: Design, tally: Tally, target: Estimand, level: float
    ) -> ConfidenceInterval:
        return design.interval(tally, target.statistic, level)

    def parameters(self) -> object:
        """Whatever it has made the run depend on, which is then of no use for another rule."""
        return None

    def look(self, state: RuleState, look: Look) -> tuple[RuleState, str | None]:
        """The next state, and the reason to stop if there is one."""
        n, intervals, _ = look
        # The test is not made again once passed: stopping at the first pass, or only while it
        # passes, selects the runs that missed the tail, and is worse than no guard at all.
        newly_known, unjudged = {}, []
        for target, x in intervals.items():
            is_first = not state.n or target.name in state.unjudged
            error = math.inf if x.variance_error is None else x.variance_error
            if x.is_premature:
                unjudged += [target.name] if is_first else []
            elif is_first and error <= MOST_VARIANCE_ERROR:
                newly_known[target.name] = n
            elif error <= ROUGH_VARIANCE_ERROR:
                newly_known[target.name] = HOLD_FACTOR * n
        released_at = newly_known | state.released_at
        state = RuleState(n, released_at, state.held_at, state.held_because, tuple(unjudged))
        at_cap = n >= self.criteria.cap
        if self.criteria.tolerances is None or n < self.first_look:
            return state, "n" if at_cap else None

        varied = judged(intervals)
        impatient = self.criteria.open_ended and n >= PATIENCE
        if _is_all_constant(intervals):
            is_absent = all(x.is_absent for x in intervals.values())
            most = ABSENT_LOOKS * self.first_look if is_absent else MOST_CONSTANT_DRAWS
            if self.criteria.open_ended and n >= most:
                return state, "constant"
            state = _held(state, "no estimate had varied")
        elif impatient and any(x.nonstationary for _, _, x in varied):
            return state, "unsettled"
        elif impatient and any(tolerance.may_vanish_at(x) for _, tolerance, x in varied):
            return state, "zero"
        elif impatient and any(x.failure or x.has_caveat("not_smooth") for *_, x in varied):
            return state, "not_smooth"
        elif any(tolerance.too_fine_for(x) and not x.caveat for _, tolerance, x in varied):
            return state, "resolution"
        elif all(tolerance.met_by(x) for _, tolerance, x in varied):
            objections = (self.objection(state, target, x) for target, _, x in varied)
            if (because := next(filter(None, objections), None)) is None:
                return state, "tolerance"
            state = _held(state, because)
        elif any(self._out_of_reach(state, *each) for each in varied):
            return state, "max_n"
        return state, "max_n" if at_cap else None

    def objection(
        self, state: RuleState, estimand: Estimand, interval: ConfidenceInterval
    ) -> str | None:
        """Why this interval may not end the run yet, to follow "because"."""
        if interval.caveat or interval.variance_error is None or not self.holds:
            return interval.caveat.reason if interval.caveat else None
        if estimand.is_target and state.n < state.released_at.get(estimand.name, math.inf):
            return "a few extreme draws made up most of the variance, which was poorly known"
        return None

    def can_project(
        self, state: RuleState, estimand: Estimand, interval: ConfidenceInterval
    ) -> bool:
        """Whether this interval says how many draws a narrower one would take."""
        known = (interval.variance_error or 0) <= MOST_VARIANCE_ERROR
        return interval.predictable and known and not self.objection(state, estimand, interval)

    def draws_needed(self, state: RuleState, intervals: Intervals, n: int) -> int | None:
        """About how many draws these intervals' tolerances take, if that can be told."""
        varied = judged(intervals)
        if not (varied and all(self.can_project(state, each, x) for each, _, x in varied)):
            return None
        needed = max(tolerance.draws_needed(x, n) for _, tolerance, x in varied)
        return math.ceil(needed) if math.isfinite(needed) else None

    def draws_expected(self, state: RuleState, intervals: Intervals, n: int) -> float | None:
        """Roughly where the run will end, for a progress bar; None while that cannot be told."""
        if not self.criteria.tolerances:
            return self.criteria.cap
        needed = (tolerance.draws_needed(x, n) for _, tolerance, x in judged(intervals))
        least = max([self.first_look, *state.released_at.values(), *needed])
        return min(least, self.criteria.cap) if n <= least < math.inf else None

    def status(self, state: RuleState, intervals: Intervals) -> str:
        """How things stand, for a progress bar."""
        widest = max(
            (x.half_width for x in intervals.values() if not x.is_absent), default=math.inf
        )
        return f"±{significant(widest, 3)}"

    def _out_of_reach(
        self, state: RuleState, target: Estimand, tolerance: Tolerance, interval: ConfidenceInterval
    ) -> bool:
        needed = tolerance.draws_needed(interval, state.n, at_best=True)
        return needed > OUT_OF_REACH * self.criteria.cap and self.can_project(
            state, target, interval
        )


class ExistingData(StoppingRule):
    """Looks after every block of data that cannot grow, and at their end says if they suffice."""

    def is_look(self, state: RuleState, n: int) -> bool:
        return True

    def look(self, state: RuleState, look: Look) -> tuple[RuleState, str | None]:
        n, intervals, _ = look
        state = RuleState(n)
        if n < self.criteria.cap or self.criteria.tolerances is None:
            return state, None if n < self.criteria.cap else "n"
        is_met = all(_suffices(tolerance, x, n) for _, tolerance, x in judged(intervals))
        enough = is_met and not _is_all_constant(intervals)
        return state, "tolerance" if enough else "data"

    def can_project(
        self, state: RuleState, estimand: Estimand, interval: ConfidenceInterval
    ) -> bool:
        # A rough figure is better than none, as no run will go on.
        return not interval.caveat or interval.least_n > 0

    def draws_needed(self, state: RuleState, intervals: Intervals, n: int) -> int | None:
        needed = super().draws_needed(state, intervals, n)
        if needed is None or all(_suffices(each, x, n) for _, each, x in judged(intervals)):
            return needed
        return max(needed, FEW_VALUES)


def _suffices(tolerance: Tolerance, interval: ConfidenceInterval, n: int) -> bool:
    """A few values often look precise by luck, so they must meet the tolerance with room."""
    if n < FEW_VALUES and interval.variance_error is not None:
        interval = interval.widened(FEW_VALUES / n)
    return tolerance.met_by(interval) and not interval.caveat


def judged(intervals: Intervals) -> list[tuple[Estimand, Tolerance, ConfidenceInterval]]:
    """Those with a tolerance. One that has never varied cannot be judged, and holds up no other."""
    return [(k, k.tolerance, x) for k, x in intervals.items() if k.tolerance and not x.constant]


def _is_all_constant(intervals: Intervals) -> bool:
    """Whether no target has varied. A constant output's quantile or event is no sign of it."""
    if len(intervals) == 1:
        return next(iter(intervals.values())).constant
    still = {target.key.output for target, x in intervals.items() if x.constant}
    return all(
        x.constant or (k.key.output in still and (x.low == x.high or (x.is_binomial and not x.std)))
        for k, x in intervals.items()
    )


def _held(state: RuleState, because: str) -> RuleState:
    return state if state.held_at else replace(state, held_at=state.n, held_because=because)
