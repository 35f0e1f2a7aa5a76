"""A claim that data came from a law, with the means to simulate data for which it is true."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcstats.analysis.fit import distances
from mcstats.analysis.fit.cells import Cells, fit_counts, whole_quantiles
from mcstats.analysis.fit.families import POISSON_LIMIT, Family, Floats, Params
from mcstats.runtime.warning_codes import Coded
from mcstats.summaries.counts import Counts
from mcstats.summaries.moments import Moments


class CannotFit(ValueError):
    """This law or family cannot have produced these data."""


@dataclass(frozen=True)
class Member:
    """A family's member, or a column of them. Freezing one in SciPy takes a millisecond."""

    scipy: Any
    params: Params

    def cdf(self, x: Any) -> Any:
        return self.scipy.cdf(x, **self.params)

    def sf(self, x: Any) -> Any:
        return self.scipy.sf(x, **self.params)

    def ppf(self, q: Any) -> Any:
        return self.scipy.ppf(q, **self.params)


@dataclass(frozen=True)
class Fitting:
    """A family, moved along by `shift`."""

    family: Family
    shift: float

    def member(self, coordinates: Any) -> Member:
        params = self.family.params(*coordinates)
        if self.shift:
            params["loc"] = params.get("loc", 0) + self.shift
        return Member(self.family.scipy, params)


class Hypothesis(ABC):
    """`distance` is the data's from `law`. Calling it gives those of simulated samples."""

    law: Any
    distance: float
    #: How many numbers one resample works on.
    width: int
    warnings: list[str]
    notes: list[str]

    @abstractmethod
    def __call__(self, rng: np.random.Generator, count: int) -> Floats: ...

    @abstractmethod
    def at(self, values: Any, levels: Floats) -> tuple[Floats, Floats]:
        """The law's distribution function at `values`, and its quantiles at `levels`."""


class Continuous(Hypothesis):
    def __init__(self, test: str, counts: Counts, law: Any) -> None:
        x = np.repeat(counts.values, counts.counts)
        self._test, self._fitting = test, law if isinstance(law, Fitting) else None
        self.law = self._fitted(law, x) if isinstance(law, Fitting) else law
        self.distance = float(distances.of_values(test, x, self.law))
        self.width = len(x)
        self.warnings, self.notes = [], []
        # Rounding to steps this coarse moves the distance by a fair part of its own noise.
        if counts.counts.max() > max(1, 0.2 * np.sqrt(len(x))):
            text = (
                "The data hold ties, which a continuous law cannot give, so the p-value is too "
                "small. If they were rounded, scale them to whole numbers."
            )
            self.warnings.append(Coded("ties", text))

    def __call__(self, rng: np.random.Generator, count: int) -> Floats:
        if self._fitting is None:
            from scipy.stats import uniform

            # With nothing fitted, the distances are distributed alike under every continuous law.
            x, law = np.sort(rng.random((count, self.width))), uniform
        else:
            x = np.sort(
                self.law.scipy.rvs(**self.law.params, size=(count, self.width), random_state=rng)
            )
            law = self._fitted(self._fitting, x)
        with np.errstate(all="ignore"):
            return np.asarray(distances.of_values(self._test, x, law))

    def at(self, values: Any, levels: Floats) -> tuple[Floats, Floats]:
        return self.law.cdf(values), self.law.ppf(levels)

    @staticmethod
    def _fitted(fitting: Fitting, x: Floats) -> Member:
        assert fitting.family.fit is not None
        shifted = x - fitting.shift
        if fitting.family.lowest == 0:
            shifted = np.maximum(shifted, distances.TINY)  # a simulated value may underflow
        with np.errstate(all="ignore"):
            return fitting.member(fitting.family.fit(shifted))


class Discrete(Hypothesis):
    """Samples are simulated as counts, so the cost does not depend on their size."""

    def __init__(self, test: str, counts: Counts, law: Any) -> None:
        self._test, self._counts = test, counts
        self._fitting = law if isinstance(law, Fitting) else None
        self.warnings, self.notes = [], []
        if isinstance(law, Fitting):
            law = self._fit(law)
        self.law = law
        self._cells = Cells.covering(counts, law)
        seen = self._cells.count(counts)
        self._chances = self._cells.chances(law)
        if not np.isfinite(self._chances).all():
            raise CannotFit("the distribution gives NaN: check its parameters")
        self._pools = distances.pools_for(test, counts.n * self._chances)
        self.distance = float(distances.of_counts(test, seen, self._chances, self._pools))
        self.width = len(seen)
        if seen[self._chances == 0].any():
            text = "The data hold values that the distribution cannot give."
            self.warnings.append(Coded("impossible_values", text))
        if not hasattr(getattr(law, "scipy", law), "pmf"):
            self.notes.append(
                "The data are whole numbers, so the distribution was rounded to match."
            )

    def __call__(self, rng: np.random.Generator, count: int) -> Floats:
        chances = self._chances / self._chances.sum()
        counts = rng.multinomial(self._counts.n, chances, count)
        if self._fitting is not None:
            _, chances = self._refit(self._fitting, self._cells, counts, self._coordinates)
        return np.asarray(distances.of_counts(self._test, counts, chances, self._pools))

    def at(self, values: Any, levels: Floats) -> tuple[Floats, Floats]:
        edges = values if hasattr(self.law, "pmf") else values + 0.5
        return self.law.cdf(edges), whole_quantiles(self.law, levels, self._counts)

    def _fit(self, fitting: Fitting) -> Member:
        moments = Moments.of(self._counts.values, self._counts.counts)
        self._coordinates = np.array(
            fitting.family.match(moments.mean - fitting.shift, moments.variance)
        )
        # Shared cells follow the law, so they are laid out again once it is roughly known.
        for _ in range(2):
            cells = Cells.covering(self._counts, fitting.member(self._coordinates))
            seen = cells.count(self._counts)[None]
            self._coordinates = self._refit(fitting, cells, seen, self._coordinates)[0][0]
        if np.any(self._coordinates == POISSON_LIMIT):
            text = "The variance is no larger than the mean, so the best fit is the Poisson limit."
            self.warnings.append(Coded("poisson_limit", text))
        return fitting.member(self._coordinates)

    @staticmethod
    def _refit(fitting: Fitting, cells: Cells, counts: Any, start: Floats) -> tuple[Floats, Floats]:
        def chances_at(rows: Floats) -> Floats:
            return cells.chances(fitting.member(rows.T[..., None]))

        with np.errstate(all="ignore"):
            return fit_counts(fitting.family, chances_at, counts, start)
