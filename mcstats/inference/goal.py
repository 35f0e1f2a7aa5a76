"""What a caller asked of a run, checked."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Self

from mcstats.runtime import checks
from mcstats.statistics.intervals import Reading

DEFAULT_MAX_N = 10**10
# Counts stay exact in a float, and so in any JSON reader.
_MOST_DRAWS = 2**53


@dataclass(frozen=True)
class Tolerance:
    """How narrow an interval must be: either bound is enough."""

    absolute: float = 0.0
    relative: float = 0.0

    def at(self, value: float) -> float:
        return max(self.absolute, self.relative * abs(value))

    def met_by(self, reading: Reading) -> bool:
        return reading.half_width <= self.at(reading.value) and not self.too_fine_for(reading)

    def too_fine_for(self, reading: Reading) -> bool:
        """Whether it is below the gap between floating-point numbers of the value's size."""
        return 0 < self.at(reading.value) < math.ulp(reading.value) < math.inf

    def may_vanish_at(self, reading: Reading) -> bool:
        """Whether it is only relative, to a value that may be zero. An event is merely rare."""
        holds_zero = reading.low <= 0 <= reading.high and not self.met_by(reading)
        return holds_zero and not self.absolute and reading.statistic != "probability"

    def draws_needed(self, reading: Reading, n: int, *, at_best: bool = False) -> float:
        """How many draws would meet it; `at_best`, if the value is as large as it may be."""
        allowed = self.at(max(-reading.low, reading.high) if at_best else reading.value)
        if self.too_fine_for(reading):
            return math.inf
        if reading.half_width == 0:
            return 0.0
        if not (allowed and math.isfinite(reading.half_width)):
            return math.inf
        if reading.draws_for:
            return reading.draws_for(allowed)
        excess = reading.half_width / allowed
        return n * excess * excess


@dataclass(frozen=True)
class Goal:
    """When a run may stop, and when it must. Without a `tolerance`, `cap` is its fixed size."""

    tolerance: Tolerance | None
    cap: int
    min_n: int | None
    max_time: float | None
    targets: list[str] | None
    confidence_level: float
    #: Whether the caller left the cap to us.
    open_ended: bool

    @classmethod
    def checked(
        cls,
        *,
        tol: float | None = None,
        rtol: float | None = None,
        n: int | None = None,
        min_n: int | None = None,
        max_n: int | None = None,
        max_time: float | None = None,
        target: Hashable | Iterable[Hashable] | None = None,
        confidence_level: float = 0.95,
    ) -> Self:
        tolerance = checked_tolerance(tol, rtol)
        if tolerance is None and n is None:
            raise ValueError("say when to stop: give tol or rtol for a precision, or a fixed n")
        if tolerance is not None and n is not None:
            raise ValueError("give either a tolerance or a fixed n; to cap a run, use max_n")
        cap = DEFAULT_MAX_N if max_n is None else checks.whole("max_n", max_n, 1, _MOST_DRAWS)
        if n is not None:
            cap = checks.whole("n", n, 1, _MOST_DRAWS if max_n is None else cap)
        if min_n is not None:
            min_n = checks.whole("min_n", min_n, 2)
            if min_n > cap:
                limit = "max_n" if n is None else "n"
                raise ValueError(f"min_n must be at most {limit}, got {min_n:,} and {cap:,}")
        return cls(
            tolerance,
            cap,
            min_n,
            None if max_time is None else checks.positive("max_time", max_time),
            None if target is None else target_names(target),
            checks.fraction("confidence_level", confidence_level),
            open_ended=n is None and max_n is None,
        )


def checked_tolerance(tol: float | None, rtol: float | None) -> Tolerance | None:
    if tol is None and rtol is None:
        return None
    return Tolerance(
        0.0 if tol is None else checks.positive("tol", tol),
        0.0 if rtol is None else checks.positive("rtol", rtol),
    )


def target_names(target: Hashable | Iterable[Hashable]) -> list[str]:
    if isinstance(target, str) or not isinstance(target, Iterable):
        return [str(target)]
    names = [str(name) for name in target]
    if not names:
        raise ValueError("target must name at least one output")
    return sorted(set(names)) if isinstance(target, set | frozenset) else list(dict.fromkeys(names))
