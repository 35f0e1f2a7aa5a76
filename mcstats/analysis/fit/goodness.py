"""Testing data against one distribution, and ranking several."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mcstats.analysis import data as samples
from mcstats.analysis.fit import distances
from mcstats.analysis.fit.families import FAMILIES, family_named
from mcstats.analysis.fit.hypotheses import CannotFit, Continuous, Discrete, Fitting, Hypothesis
from mcstats.analysis.fit.results import Fit, Ranking
from mcstats.analysis.resampling import checked_resamples, resample
from mcstats.games.game_law import GameLaw
from mcstats.runtime import checks
from mcstats.runtime.streams import Seed, resolve_seed
from mcstats.runtime.workers import Workers, open_pool
from mcstats.summaries.counts import Counts

# With fewer, a family of two parameters fits any data exactly.
_LEAST_TO_FIT = 3
_PLOTTED_LEVELS = 100


def goodness_of_fit(
    data: Any,
    dist: Any,
    test: str = "ks",
    *,
    shift: float | None = None,
    n_resamples: int = 999,
    seed: Seed = None,
    workers: Workers = None,
) -> Fit:
    """Test whether `data` came from a distribution, with a p-value found by simulation.

    The p-value holds where tables do not: for discrete data, and for fitted parameters, which
    are fitted again to every resample. A continuous distribution meets whole numbers by being
    rounded to them.

    Parameters
    ----------
    data : array_like or Result
    dist : str, frozen SciPy distribution or GameLaw
        A family to fit: "normal", "exponential", "gamma", "lognormal", "weibull", "poisson",
        "geometric" or "negative-binomial". Or one fixed distribution.
    test : {"ks", "ad", "cvm", "chi2"}
        Kolmogorov-Smirnov, Anderson-Darling, Cramér-von Mises, or pooled chi-square.
    shift : float, optional
        Fit the family to ``data - shift``. It is SciPy's ``loc``, held fixed.
    n_resamples : int
    seed : int, optional
    workers : int, executor or Dask client, optional
        As for `estimate`.

    Examples
    --------
    >>> import mcstats as mc
    >>> cycles = mc.sample(mc.get_sampler("dicecoin"), 2000, seed=1)["cycles"]
    >>> mc.goodness_of_fit(cycles, "poisson", seed=1).pvalue
    0.001
    """
    name, law = _candidate(dist, shift)
    tester = _Tester(data, test, n_resamples, seed)
    fit = tester.fit(name, law, workers)
    return replace(fit, warnings=tester.warnings + fit.warnings)


def rank_fits(
    data: Any,
    families: Iterable[Any] | Mapping[str, Any] | None = None,
    test: str = "ks",
    *,
    shift: float | None = None,
    n_resamples: int = 999,
    seed: Seed = None,
    workers: Workers = None,
) -> Ranking:
    """Fit several families to `data`, and put them in order of their distance from it.

    With much data every approximate family is rejected, so the order is not by p-value.

    Parameters
    ----------
    data : array_like or Result
    families : iterable or dict, optional
        Each is a `dist` of `goodness_of_fit`, or a pair of a family's name and its own shift.
        A dict's keys name them. By default, every known family that suits the kind of data.
    test, shift, n_resamples, seed, workers
        As for `goodness_of_fit`.

    Examples
    --------
    >>> import mcstats as mc
    >>> waits = mc.sample(lambda rng: rng.gamma(3), 1000, seed=1)
    >>> mc.rank_fits(waits, ["normal", "exponential", "gamma"], seed=1)[0].name
    'gamma'
    """
    tester = _Tester(data, test, n_resamples, seed)
    if families is None:
        families = [name for name, family in FAMILIES.items() if family.fit or tester.is_whole]
    elif isinstance(families, str):
        families = [families]
    listed = list(families.values() if isinstance(families, Mapping) else families)
    if not listed:
        raise ValueError("families is empty: name at least one")
    candidates = [
        _candidate(*x)
        if isinstance(x, tuple)
        else _candidate(x, shift if isinstance(x, str) else None)
        for x in listed
    ]
    names = map(str, families) if isinstance(families, Mapping) else (x for x, _ in candidates)
    with open_pool(workers) as pool:
        fits = [tester.attempt(x, law, pool) for x, (_, law) in zip(names, candidates, strict=True)]
    fits.sort(key=lambda fit: math.inf if fit.failure else fit.statistic)
    return Ranking(
        name=samples.name_of_data(data),
        fits=fits,
        seed=tester.seed,
        warnings=tester.warnings
        + [f"{fit.name}: " + warning for fit in fits for warning in fit.warnings],
        notes=tester.notes,
    )


class _Tester:
    def __init__(self, data: Any, test: str, n_resamples: int, seed: Seed) -> None:
        self.test = distances.test_named(test)
        self.n_resamples = checked_resamples(n_resamples)
        self.seed = resolve_seed(seed)
        sample = samples.as_sample(data)
        self.counts = samples.tallied(sample)
        self.is_whole = self.counts.values.dtype.kind == "i"
        self.notes = samples.provenance(data, sample)
        self.warnings = samples.dependence_warnings(data, sample, "p-value")
        if self.counts.n < 2:
            raise ValueError("a test of fit needs at least 2 values, got 1")

    def fit(self, name: str, law: Any, workers: Workers) -> Fit:
        try:
            return self._fit(name, law, workers)
        except CannotFit as reason:
            raise ValueError(f"{name} cannot fit these data: {reason}") from None

    def attempt(self, name: str, law: Any, workers: Workers) -> Fit:
        try:
            return self._fit(name, law, workers)
        except CannotFit as reason:
            return self._result(name, statistic=math.nan, pvalue=math.nan, failure=str(reason))

    def _fit(self, name: str, law: Any, workers: Workers) -> Fit:
        counts, notes, fitted = self.counts, [], isinstance(law, Fitting)
        if fitted and law.family.lowest == 1 and counts.values[0] == law.shift:
            law = Fitting(law.family, law.shift - 1)
            notes.append("The data start at the shift, so the geometric counts from 0, not from 1.")
        _check_can_fit(counts, law, self.is_whole)
        hypothesis = (Discrete if self.is_whole else Continuous)(self.test, counts, law)
        if math.isnan(hypothesis.distance):
            raise CannotFit("the distribution gives NaN: check its parameters")
        resampled = resample(
            hypothesis, self.n_resamples, width=hypothesis.width, seed=self.seed, workers=workers
        )
        params = hypothesis.law.params if fitted else {}
        return self._result(
            name,
            statistic=hypothesis.distance,
            pvalue=distances.monte_carlo_pvalue(hypothesis.distance, resampled),
            params={key: np.asarray(value, float).item() for key, value in params.items()},
            points=_plotted_points(counts, hypothesis),
            warnings=hypothesis.warnings + samples.constant_warnings(counts),
            notes=self.notes + notes + hypothesis.notes,
        )

    def _result(self, name: str, **fields: Any) -> Fit:
        shared: dict[str, Any] = {
            "test": self.test,
            "n_resamples": self.n_resamples,
            "seed": self.seed,
        }
        return Fit(name=name, n=self.counts.n, **shared, **fields)


def _candidate(dist: Any, shift: float | None) -> tuple[str, Any]:
    """A name for `dist`, and either a fixed law or a family to fit."""
    if isinstance(dist, str):
        name, family = family_named(dist)
        shift = 0.0 if shift is None else checks.number("shift", shift)
        if family.fit is None and not shift.is_integer():
            raise ValueError(f"the shift of {name} must be a whole number, got {shift:g}")
        return f"{name}, shifted by {shift:g}" if shift else name, Fitting(family, shift)
    if shift is not None:
        raise ValueError("shift applies to a family given by name; give a fixed law its own loc")
    if isinstance(dist, GameLaw):
        return "the exact law", dist
    is_unfrozen = hasattr(dist, "freeze") and not hasattr(dist, "xk")
    if is_unfrozen or not all(hasattr(dist, method) for method in ("cdf", "sf", "ppf")):
        raise ValueError(
            "dist must be a frozen SciPy distribution such as stats.norm(0, 1), a game's exact(), "
            f"or one of {', '.join(FAMILIES)}; got a {type(dist).__name__}"
        )
    if not hasattr(dist, "kwds"):
        return "the given distribution", dist
    settings = [*map(str, dist.args), *(f"{key}={value}" for key, value in dist.kwds.items())]
    return f"{dist.dist.name}({', '.join(settings)})", dist


def _check_can_fit(counts: Counts, law: Any, is_whole: bool) -> None:
    fitted = isinstance(law, Fitting)
    discrete = law.family.fit is None if fitted else hasattr(law, "pmf")
    if discrete and not is_whole:
        raise CannotFit("it takes only whole numbers")
    if not fitted:
        return
    if counts.n < _LEAST_TO_FIT or len(counts.values) < 2:
        raise CannotFit(f"fitting needs at least {_LEAST_TO_FIT} values that are not all the same")
    least, start = float(counts.values[0]), law.shift + law.family.lowest
    reach = least + 0.5 if is_whole and not discrete else least
    takes_its_start = discrete or (law.family.scipy_name == "expon" and not is_whole)
    if reach < start or (reach == start and not takes_its_start):
        where = "at" if takes_its_start else "above"
        raise CannotFit(f"it starts {where} {start:g}, but the data reach {least:g}")


def _plotted_points(counts: Counts, hypothesis: Hypothesis) -> list[tuple[float, ...]]:
    n = counts.n
    tail = np.geomspace(max(1 / n, 1e-4), 0.5, 20)
    levels = np.concatenate([tail, np.linspace(0, 1, _PLOTTED_LEVELS)[1:-1], 1 - tail])
    ranks = np.unique(np.round(levels * (n - 1)))
    values = counts.ranked(ranks)
    shares = np.cumsum(counts.counts)[counts.values.searchsorted(values)] / n
    columns = (values, shares, *hypothesis.at(values, (ranks + 0.5) / n))
    return list(map(tuple, np.column_stack(columns).tolist()))
