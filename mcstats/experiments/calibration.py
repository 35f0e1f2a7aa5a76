"""`calibrate`: how often a rule's interval really covers, on a model whose answer is known."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mcstats.engine import audit
from mcstats.engine.driver import Execution, execute
from mcstats.engine.run import Plan
from mcstats.engine.specification import Specification
from mcstats.naming.index import Index
from mcstats.results.base import Interval, in_words
from mcstats.results.estimates import Estimate, Result
from mcstats.results.tables import Table
from mcstats.runtime import checks
from mcstats.runtime.errors import Interrupted
from mcstats.runtime.progress import ProgressBar, SlowNotice
from mcstats.runtime.seeds import Purpose, Seed, derived_seed, resolve_seed
from mcstats.runtime.text import about, listing, percent
from mcstats.runtime.warning_codes import Coded
from mcstats.runtime.workers import Workers, open_pool
from mcstats.samplers.functions import SamplerLike
from mcstats.statistics.intervals import binomial_interval, normal_quantile

MOST_REPEATS = 1_000_000

#: True values by output, or in the order of the targets.
Truths = dict[Hashable, Any] | list[float]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibration(Interval):
    """What `calibrate` finds. `value`, `low` and `high` are the coverage and its 95% interval.

    Attributes
    ----------
    coverage, nominal : float
        The share of the runs that covered the truth, and the share that they claimed.
    mean_n : float
    cost : float or None
        `mean_n` over the n of an oracle that knows the variance, which is taken from all the
        runs together. None without a tolerance.
    share_warned, share_converged : float
    share_trusted : float
        The runs that converged with no warning at all.
    share_misled : float
        The runs that converged, and missed.

    Examples
    --------
    >>> from scipy import stats
    >>> import mcstats as mc
    >>> found = mc.calibrate(stats.norm(), truth=0, repeats=50, n=100, seed=1)
    >>> found.low < found.nominal < found.high, found.mean_n
    (True, 100.0)
    """

    kind = "calibration"

    nominal: float
    repeats: int
    mean_n: float
    cost: float | None
    share_warned: float
    share_converged: float
    share_trusted: float
    share_misled: float
    model: str
    seed: int
    settings: dict[str, Any]

    @property
    def coverage(self) -> float:
        return self.value

    def _finding(self) -> str:
        cost = "" if self.cost is None else f", {self.cost:.3g} times an oracle's"
        return (
            f"Over {self.repeats:,} runs, the coverage of a {percent(self.nominal)} interval was "
            f"{in_words(self)}. A run's n averaged {about(self.mean_n)}{cost}, and "
            f"{self.share_warned:.1%} of runs were warned about."
        )

    def to_table(self) -> Table:
        names = ["coverage", "low", "high", "nominal", "repeats", "mean_n", "cost"]
        names += ["share_warned", "share_converged", "share_trusted", "share_misled"]
        return Table(names, [[getattr(self, name) for name in names]])


def calibrate(
    sampler: SamplerLike,
    truth: float | Sequence[float] | Mapping[Any, Any],
    repeats: int = 1000,
    *,
    seed: Seed = None,
    workers: Workers = None,
    progress: bool = False,
    **keywords: Any,
) -> Calibration:
    """Run `estimate` many times on a model whose answer is known, and count how often it covers.

    Parameters
    ----------
    sampler : callable or sampler
    truth : float, list or dict
        The true value of the first target, of each target in turn, or of those named, as in
        ``{("npv", "10%"): -3}``. A curve's is an array. A run covers if all those intervals do.
    repeats : int
    seed, workers, progress
        As for `estimate`. The workers share out whole runs.
    **keywords
        What each run is asked for: `estimate`'s ``tol``, ``statistics`` and so on.

    Examples
    --------
    >>> import mcstats as mc
    >>> waits = mc.vectorized(lambda rng, size: rng.exponential(size=size))
    >>> found = mc.calibrate(waits, 1.0, repeats=100, tol=0.05, seed=1)
    >>> found.coverage > 0.85, found.warnings
    (True, [])
    """
    repeats = checks.whole("repeats", repeats, 1, MOST_REPEATS)
    if "checkpoint" in keywords:
        raise ValueError("calibrate takes no checkpoint")
    specification = Specification.checked(**keywords)
    plan = specification.plan(specification.streams(sampler, Execution()))
    task = _Repeat(plan, _checked_truths(truth), resolve_seed(seed))
    runs: list[_Outcome] = []
    try:
        with open_pool(workers) as pool, ProgressBar(progress, "runs") as bar:
            for _, run in pool.map(task, range(repeats)):
                runs.append(run)
                if bar.due():
                    bar.show(len(runs), repeats)
    except KeyboardInterrupt:
        raise Interrupted(_summary(task, runs) if runs else None) from None
    return _summary(task, runs)


class _Outcome(NamedTuple):
    covered: bool
    n: int
    warned: bool
    converged: bool
    trusted: bool
    #: The n at which this run's standard error would just meet the tolerance.
    oracle_n: float
    audit_warnings: list[str]


@dataclass(frozen=True)
class _Repeat:
    plan: Plan
    truths: Truths
    seed: int

    def __call__(self, index: int) -> _Outcome:
        seed = derived_seed(self.seed, Purpose.CALIBRATE, index)
        result = execute(self.plan, Execution(seed, notice=SlowNotice(is_said=True)))
        pairs = [(result[name], truth) for name, truth in self._named(result).items()]
        for x, truth in pairs:
            if np.ndim(truth) and np.shape(truth) != np.shape(x.value):
                raise ValueError(
                    f"the truth of {x.name!r} has {np.size(truth)} values, for {np.size(x.value)}"
                )
        return _Outcome(
            covered=all(np.all((x.low <= truth) & (truth <= x.high)) for x, truth in pairs),
            n=result.n,
            warned=bool(result.warnings),
            converged=result.converged,
            trusted=result.converged and not result.warnings,
            oracle_n=self._oracle_n(result, pairs),
            audit_warnings=audit.among(result.warnings),
        )

    def _oracle_n(self, result: Result, pairs: list[tuple[Estimate, float]]) -> float:
        if (tolerances := self.plan.rule.criteria.tolerances) is None:
            return math.nan
        named = tolerances.by_name(Index(result.outputs.values()))
        allowed = [
            (x, tolerance.at(float(np.abs(truth).max())))
            for x, truth in pairs
            if (tolerance := named.get(x.name, tolerances.default))
        ]
        if not (allowed and all(width for _, width in allowed)):
            return math.nan
        excess = max(
            normal_quantile(x.confidence_level) * np.max(x.standard_error) / w for x, w in allowed
        )
        return float(result.n * excess * excess)

    def _named(self, result: Result) -> dict[Hashable, Any]:
        if isinstance(self.truths, list):
            if len(result.targets) == 1 and np.ndim(result.value) and len(self.truths) > 1:
                return {result.name: np.array(self.truths)}
            if len(self.truths) not in (1, len(result.targets)):
                targets = listing(result.targets)
                raise ValueError(f"truth has {len(self.truths)} values for the targets {targets}")
            return dict(zip(result.targets, self.truths, strict=False))
        if unknown := [name for name in self.truths if name not in result]:
            raise ValueError(f"truth names {unknown[0]!r}, but the outputs are {listing(result)}")
        return self.truths


def _checked_truths(truth: Any) -> Truths:
    if isinstance(truth, Mapping) and truth:
        return {name: _checked_truth(f"the truth of {name!r}", x) for name, x in truth.items()}
    listed = list(truth) if np.ndim(truth) == 1 and len(truth) else [truth]
    return [checks.number("truth", x) for x in listed]


def _checked_truth(what: str, truth: Any) -> Any:
    """A number, or a curve of them."""
    if np.ndim(truth) == 1:
        return np.array([checks.number(what, x) for x in truth])
    return checks.number(what, truth)


def _summary(task: _Repeat, runs: list[_Outcome]) -> Calibration:
    covered, n, warned, converged, trusted, oracle_n = np.array([run[:-1] for run in runs], float).T
    coverage = binomial_interval(int(covered.sum()), len(runs), 0.95)
    nominal, oracle = task.plan.rule.criteria.confidence_level, float(oracle_n.mean())
    short = f"The coverage is clearly below the nominal {percent(nominal)}."
    return Calibration(
        name="coverage",
        **coverage.interval_fields(0.95),
        nominal=nominal,
        repeats=len(runs),
        mean_n=float(n.mean()),
        cost=float(n.mean()) / oracle if 0 < oracle < math.inf else None,
        share_warned=float(warned.mean()),
        share_converged=float(converged.mean()),
        share_trusted=float(trusted.mean()),
        share_misled=float((converged * (1 - covered)).mean()),
        model=task.plan.streams.info.name,
        seed=task.seed,
        settings=dict(task.plan.settings),
        warnings=runs[0].audit_warnings
        + ([Coded("low_coverage", short)] if coverage.high < nominal else []),
    )
