"""`find_sample_size`: how many subjects does a trial need?"""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mcstats.analysis.power import Crossing, crossing
from mcstats.engine import audit
from mcstats.engine.driver import Execution, execute
from mcstats.engine.specification import Specification
from mcstats.results.base import Interval, in_words
from mcstats.results.tables import Table
from mcstats.runtime import checks
from mcstats.runtime.errors import Interrupted
from mcstats.runtime.progress import ProgressBar
from mcstats.runtime.seeds import Purpose, Seed, derived_seed, resolve_seed
from mcstats.runtime.signatures import accepts
from mcstats.runtime.warning_codes import Coded
from mcstats.runtime.workers import Pool, Workers, open_pool
from mcstats.samplers.base import name_of
from mcstats.samplers.functions import Scalar
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.streams import Streams
from mcstats.statistics.intervals import ConfidenceInterval, binomial_interval, unbounded

Trial = Callable[[np.random.Generator, int], Any]

_FIRST_SIZE = 16
_FEWEST_TRIALS = 100
# Each probe adds this share to the trials so far, so most are spent once the answer is near.
_GROWTH = 1 / 12
_CONFIRMING_SHARE = 1 / 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampleSize(Interval):
    """What `find_sample_size` finds. `value`, `low` and `high` are the power at `n`, afresh.

    Attributes
    ----------
    n : int or None
        The smallest size that reaches the power; None if none up to `max_size` does.
    power : float
        The same as `value`. Where there is no `n`, it is the power at the largest size tried.
    n_low, n_high : int
        The sizes that cannot be ruled out as the answer. `n_high` is None if it is not bounded.
    curve : Table
        The search's estimate of the power at each size that it tried.
    trials : int
        How many were simulated in all.
    stop_reason : str
        "found", "max_size", "max_trials" or "interrupted".

    Examples
    --------
    >>> import mcstats as mc
    >>> def finds_a_defect(rng, n):
    ...     return rng.binomial(n, 0.2) > 0
    >>> found = mc.find_sample_size(finds_a_defect, power=0.8, seed=1)
    >>> found.n, round(found.power, 1)
    (8, 0.8)
    """

    kind = "sample-size"

    n: int | None
    n_low: int
    n_high: int | None
    target_power: float
    curve: Table
    trials: int
    stop_reason: str
    model: str
    seed: int

    @property
    def power(self) -> float:
        return self.value

    def _finding(self) -> str:
        there = "" if math.isnan(self.value) else f" There, the power is {in_words(self)}."
        if self.n is None:
            largest = self.curve.rows[-1][0]
            return f"No size up to {largest:,} reached a power of {self.target_power:g}.{there}"
        span = f"{self.n_low:,} to {self.n_high:,}" if self.n_high else f"{self.n_low:,} upwards"
        unsure = "" if self.n_low == self.n_high else f" ({span} cannot be ruled out)"
        return f"A power of {self.target_power:g} takes n = {self.n:,}{unsure}.{there}"

    def to_table(self) -> Table:
        names = ["n", "n_low", "n_high", "value", "low", "high", "trials"]
        return Table(names, [[getattr(self, name) for name in names]])


def find_sample_size(
    trial: Trial,
    power: float = 0.8,
    *,
    min_size: int = 2,
    max_size: int = 1_000_000,
    max_trials: int = 25_000,
    confidence_level: float = 0.95,
    seed: Seed = None,
    workers: Workers = None,
    progress: bool = False,
) -> SampleSize:
    """Find the smallest n at which a simulated trial succeeds with the chance `power`.

    It takes for granted that power does not fall as n grows, and warns if it sees otherwise.

    Parameters
    ----------
    trial : callable
        ``trial(rng, n)`` simulates one study of size `n`, and returns whether it succeeded.
    power : float
    min_size, max_size : int
        The limits of the search.
    max_trials : int
        The most trials to simulate. A fifth are kept to confirm the answer on fresh draws.
    confidence_level, seed, workers, progress
        As for `estimate`.

    Examples
    --------
    >>> import mcstats as mc
    >>> def finds_a_defect(rng, n):
    ...     return rng.binomial(n, 0.2) > 0
    >>> mc.find_sample_size(finds_a_defect, power=0.8, seed=1).n
    8
    """
    if not accepts(trial, 2):
        raise ValueError(f"trial must be a function trial(rng, n), got {trial!r}")
    power = checks.fraction("power", power)
    level = checks.fraction("confidence_level", confidence_level)
    least = checks.whole("min_size", min_size, 1)
    most = checks.whole("max_size", max_size, least, 10**12)
    budget = checks.whole("max_trials", max_trials, 10 * _FEWEST_TRIALS)
    confirming = int(budget * _CONFIRMING_SHARE)

    found = Crossing(None, least, None, [min(max(_FIRST_SIZE, least), most)])
    counts: dict[int, tuple[int, int]] = {}
    with open_pool(workers) as pool, ProgressBar(progress, "trials") as bar:
        search = _Search(trial, resolve_seed(seed), pool, bar, budget)
        try:
            while found.probes and (left := budget - confirming - search.spent) >= _FEWEST_TRIALS:
                each = min(
                    max(int(search.spent * _GROWTH), _FEWEST_TRIALS), left // len(found.probes)
                )
                for size in found.probes:
                    successes, trials = counts.get(size, (0, 0))
                    counts[size] = successes + search.successes(size, each), trials + each
                found = crossing(counts, power, least, most, level)
            if found.n is None:  # trials this large are dear, and there is nothing to confirm
                there = binomial_interval(*counts[max(counts)], level)
            else:
                there = binomial_interval(search.successes(found.n, confirming), confirming, level)
        except KeyboardInterrupt:
            unknown = unbounded("probability", math.nan)
            partial = _result(search, counts, found, unknown, power, level, "interrupted")
            raise Interrupted(partial if counts else None) from None
    reason = "found" if found.n else "max_size" if max(counts) == most else "max_trials"
    return _result(search, counts, found, there, power, level, reason)


@dataclass
class _Search:
    trial: Trial
    seed: int
    pool: Pool
    bar: ProgressBar
    budget: int
    spent: int = 0
    #: From the audit of trials whose outcome varied. Others may be sure to fail, or to succeed.
    warnings: list[str] = field(default_factory=list)

    def successes(self, size: int, trials: int) -> int:
        """Of so many fresh trials of this size."""
        seed = derived_seed(self.seed, Purpose.SEARCH, self.spent)
        plan = Specification.checked(n=trials).plan(Streams.of(_Trials(self.trial, size)))
        result = execute(plan, Execution(seed, self.pool))
        self.spent += trials
        if 0 < result.value < 1:
            self.warnings = self.warnings or audit.among(result.warnings)
        if self.bar.due():
            self.bar.show(self.spent, self.budget, f"n = {size:,}")
        return round(result.value * trials)


class _Trials(Scalar):
    def __init__(self, trial: Trial, size: int) -> None:
        super().__init__(_Sized(trial, size))
        self.name, self.size = f"{name_of(trial)} with n = {size}", size

    @property
    def info(self) -> SamplerInfo:
        return replace(super().info, replayed_as=f"lambda rng: trial(rng, {self.size})")


@dataclass(frozen=True)
class _Sized:
    trial: Trial
    size: int

    def __call__(self, rng: np.random.Generator) -> bool:
        success = self.trial(rng, self.size)
        # A p-value is the likely mistake, and one of exactly 0 or 1 must not pass for a bool.
        if not isinstance(success, int | np.bool_ | np.integer) or success not in (0, 1):
            raise TypeError(f"a trial must return True or False, not {reprlib.repr(success)}")
        return bool(success)


def _result(
    search: _Search,
    counts: dict[int, tuple[int, int]],
    found: Crossing,
    there: ConfidenceInterval,
    power: float,
    level: float,
    stop_reason: str,
) -> SampleSize:
    intervals = {size: binomial_interval(*counts[size], level) for size in sorted(counts)}
    rows = [(size, x.value, x.low, x.high, counts[size][1]) for size, x in intervals.items()]
    warnings = list(search.warnings)
    if stop_reason == "interrupted":
        warnings.append(Coded("interrupted", "The search is unfinished: it was interrupted."))
    elif stop_reason == "max_size":
        text = f"A power of {power:g} cannot be reached within max_size, as far as is seen."
        warnings.append(Coded("power_not_reached", text))
    elif stop_reason == "max_trials":
        text = f"The trials ran out before a power of {power:g} was reached."
        warnings.append(Coded("power_not_reached", text))
    if found.n and there.high < power:
        text = "Fresh trials at that n fall short of the power: take the top of the range."
        warnings.append(Coded("power_not_confirmed", text))
    if not found.is_smooth:
        text = (
            "The power does not rise smoothly with n, so a larger size may fall short again, and "
            "the range rests only on the sizes tried."
        )
        warnings.append(Coded("power_not_smooth", text))
    return SampleSize(
        name="power",
        **there.interval_fields(level),
        n=found.n,
        n_low=found.low,
        n_high=found.high,
        target_power=power,
        curve=Table(["n", "value", "low", "high", "trials"], rows),
        trials=search.spent,
        stop_reason=stop_reason,
        model=name_of(search.trial),
        seed=search.seed,
        warnings=warnings,
    )
