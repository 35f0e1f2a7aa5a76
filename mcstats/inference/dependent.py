"""Points that depend on one another by design. Their groups' means are the independent draws."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcstats.designs import diagnostics
from mcstats.inference.estimator import Estimator, Inspection, Tally
from mcstats.inference.means import Means, kept_draws, worth
from mcstats.samplers.base import Draws
from mcstats.samplers.integrand import REPLICATES
from mcstats.statistics.intervals import Reading, event_reading
from mcstats.storage.records import Record


class Grouped(Estimator):
    """`inner` reads the groups' means. A tally's own parts describe single evaluations."""

    counts_independent_draws = False
    #: The evaluations that count as one trial of an event that has never varied.
    per_trial = 1
    #: Whether the evaluations that are kept are spread evenly, and not independent.
    balanced = False

    def __init__(self, inner: Means) -> None:
        self.inner = inner
        self.single = Means(sequential=False)

    def groups(self, total: Tally) -> Tally:
        """`inner`'s tally of the groups."""
        found: Tally = total.joint
        return found

    def names(self, total: Tally) -> list[str]:
        return self.inner.names(self.groups(total))

    def default_targets(self, total: Tally) -> list[str]:
        return self.inner.default_targets(self.groups(total))

    def check(self, total: Tally) -> None:
        self.inner.check(self.groups(total))

    def read(self, total: Tally, name: str, level: float) -> Reading:
        found = self.inner.read(self.groups(total), name, level)
        if (column := total.parts.get(name)) is None:
            return replace(found, std=math.nan)
        if column.is_boolean and found.constant and found.value in (0, 1):
            trials = total.n // self.per_trial
            found = replace(event_reading(int(found.value) * trials, trials, level), constant=True)
        return replace(found, std=column.moments.std)

    def _described(self, total: Tally, name: str, warnings: list[str]) -> Inspection:
        if name not in total.parts:
            return Inspection(warnings)
        draws = replace(kept_draws(total.parts[name]), balanced=self.balanced)
        return Inspection(warnings, {"draws": draws} | worth(self.read(total, name, 0.5)))


class Antithetic(Grouped):
    per_trial = 2

    def summarise(self, draws: Draws, start: int) -> Tally:
        columns = {name: np.asarray(x) for name, x in draws.items()}
        # The first of each pair are independent, as figures and fits need.
        firsts = self.single.summarise({k: x[::2] for k, x in columns.items()}, start // 2)
        pairs: Draws = {k: x[::2] / 2 + x[1::2] / 2 for k, x in columns.items()}
        return Tally(2 * firsts.n, firsts.parts, self.inner.summarise(pairs, start // 2))

    def read(self, total: Tally, name: str, level: float) -> Reading:
        found = super().read(total, name, level)
        return replace(found, method=f"antithetic pairs, {found.method}")

    def inspect(self, total: Tally, name: str) -> Inspection:
        return self._described(total, name, self.inner.inspect(total.joint, name).warnings)


@dataclass(frozen=True, eq=False)
class ReplicateMeans(Record):
    """Each output's mean in each replicate, over `n` points in all."""

    kind = "replicate-means"

    n: int
    means: dict[str, NDArray[Any]]

    def merge(self, other: Self) -> Self:
        n = self.n + other.n
        means = {k: x + (other.means[k] - x) * (other.n / n) for k, x in self.means.items()}
        return type(self)(n, means)


class Scrambled(Grouped):
    """Independently scrambled replicates of a Sobol sequence."""

    balanced = True

    def summarise(self, draws: Draws, start: int) -> Tally:
        tally = self.single.summarise(draws, start)
        means = {k: np.asarray(x).reshape(-1, REPLICATES).mean(axis=0) for k, x in draws.items()}
        return replace(tally, joint=ReplicateMeans(tally.n, means))

    def groups(self, total: Tally) -> Tally:
        return self.inner.summarise(total.joint.means, 0)

    def may_look(self, n: int) -> bool:
        return n.bit_count() == 1  # only there are the points balanced

    def read(self, total: Tally, name: str, level: float) -> Reading:
        found = super().read(total, name, level)
        # So few replicates never pin their variance down, which the t interval allows for. What
        # the guard must still catch is a function whose mean rests on a few rare points.
        error = None
        if name in total.parts and not found.constant:
            error = math.sqrt(max(total.parts[name].moments.kurtosis - 1, 0) / total.n)
        method = f"{REPLICATES} scrambled Sobol replicates, {found.method}"
        return replace(found, method=method, variance_error=error, predictable=False)

    def inspect(self, total: Tally, name: str) -> Inspection:
        column = total.parts.get(name)
        return self._described(total, name, diagnostics.tail_warnings(column) if column else [])
