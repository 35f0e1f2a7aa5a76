"""When to stop.

"Stop once the interval is narrow" favours runs that happened to miss the tail. So a run also
waits until each target's variance is well known. docs/methods.md has the reasons in full.
"""

import math
from dataclasses import dataclass, field, replace

from mcstats.inference.goal import Goal, Tolerance
from mcstats.statistics.intervals import Reading
from mcstats.storage.records import Record

#: A look comes before the draws have grown by more than this factor.
LOOK_GROWTH = 1.05
#: The relative error up to which a variance counts as known.
MOST_VARIANCE_ERROR = 0.2
#: If the variance was not known at the first look, run this many times as far as it took.
HOLD_FACTOR = 4
#: A run whose targets have never varied gives up after this many draws.
MOST_CONSTANT_DRAWS = 1_000_000
#: Unless it was given a cap, a run gives up after this many draws on a nonstationary series,
#: or on a relative tolerance for what cannot be told from zero.
PATIENCE = 10_000_000
#: A run gives up once it is seen to need this many times its cap.
OUT_OF_REACH = 10


@dataclass(frozen=True, eq=False)
class Watch(Record):
    """What the rule remembers from one look to the next."""

    kind = "watch"

    #: The draws at the latest look; 0 before the first.
    n: int = 0
    #: For each output whose variance has been known, the draws after which it may stop.
    released_at: dict[str, int] = field(default_factory=dict)
    #: When a guard first kept the run going past its tolerance, and why.
    held_at: int | None = None
    held_because: str = ""


@dataclass(frozen=True)
class StoppingRule:
    """`first_look` is the goal's `min_n` or its default. Unless `holds`, guards only warn."""

    goal: Goal
    first_look: int
    holds: bool

    def is_look(self, watch: Watch, n: int, next_block: int) -> bool:
        if n >= self.goal.cap:
            return True
        return n >= self.first_look and n + next_block > LOOK_GROWTH * watch.n

    def look(self, watch: Watch, readings: dict[str, Reading], n: int) -> tuple[Watch, str | None]:
        """The next watch, and the reason to stop if there is one, from the targets' readings."""
        # The test is not made again once passed: stopping at the first pass, or only while it
        # passes, selects the runs that missed the tail, and is worse than no guard at all.
        newly_known = {
            name: HOLD_FACTOR * n if watch.n else n
            for name, reading in readings.items()
            if reading.variance_error is not None and reading.variance_error <= MOST_VARIANCE_ERROR
        }
        watch = replace(watch, n=n, released_at=newly_known | watch.released_at)
        tolerance, at_cap = self.goal.tolerance, n >= self.goal.cap
        if tolerance is None:
            return watch, "n" if at_cap else None

        # An output that has never varied cannot be judged, so it must not hold up the others.
        varied = {name: reading for name, reading in readings.items() if not reading.constant}
        impatient = self.goal.open_ended and n >= PATIENCE
        if not varied:
            if n >= MOST_CONSTANT_DRAWS:
                return watch, "constant"
            watch = _held(watch, "every draw had been the same")
        elif impatient and any(reading.nonstationary for reading in varied.values()):
            return watch, "unsettled"
        elif impatient and any(map(tolerance.may_vanish_at, varied.values())):
            return watch, "zero"
        elif any(tolerance.too_fine_for(x) and not x.doubt for x in varied.values()):
            return watch, "resolution"
        elif all(map(tolerance.met_by, varied.values())):
            doubts = (self.doubt(watch, name, reading) for name, reading in varied.items())
            if (doubt := next(filter(None, doubts), None)) is None:
                return watch, "tolerance"
            watch = _held(watch, doubt)
        elif any(self._out_of_reach(watch, tolerance, *item) for item in varied.items()):
            return watch, "max_n"
        return watch, "max_n" if at_cap else None

    def doubt(self, watch: Watch, name: str, reading: Reading) -> str | None:
        """Why this interval may not end the run yet, to follow "because"."""
        if reading.doubt or reading.variance_error is None or not self.holds:
            return reading.doubt
        if watch.n < watch.released_at.get(name, math.inf):
            return "a few extreme draws made up most of the variance, which was poorly known"
        return None

    def can_project(self, watch: Watch, name: str, reading: Reading) -> bool:
        """Whether this interval says how many draws a narrower one would take."""
        known = (reading.variance_error or 0) <= MOST_VARIANCE_ERROR
        return reading.predictable and known and not self.doubt(watch, name, reading)

    def _out_of_reach(
        self, watch: Watch, tolerance: Tolerance, name: str, reading: Reading
    ) -> bool:
        needed = tolerance.draws_needed(reading, watch.n, at_best=True)
        return needed > OUT_OF_REACH * self.goal.cap and self.can_project(watch, name, reading)


def _held(watch: Watch, because: str) -> Watch:
    return watch if watch.held_at else replace(watch, held_at=watch.n, held_because=str(because))
