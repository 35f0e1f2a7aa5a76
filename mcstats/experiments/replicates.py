"""The replicate study: how the spread of a mean falls as its sample grows."""

import math
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from mcstats.designs.regenerative import Rate, Share
from mcstats.engine.audit import unused_rng
from mcstats.engine.dispatch import Dispatcher
from mcstats.engine.driver import Execution
from mcstats.engine.jobs import Job
from mcstats.engine.resuming import CheckpointEntry
from mcstats.engine.run import Plan, Run
from mcstats.engine.source import Source
from mcstats.engine.specification import Specification
from mcstats.experiments.replicate_results import Level, ReplicateStudy
from mcstats.results.base import Interval
from mcstats.runtime import checks
from mcstats.runtime.errors import Interrupted, OutOfTime
from mcstats.runtime.keywords import keyword
from mcstats.runtime.progress import ProgressBar
from mcstats.runtime.seeds import Purpose, Seed
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded
from mcstats.runtime.workers import ALONE, Pool, Workers
from mcstats.samplers.calls import check_clock
from mcstats.samplers.functions import SamplerLike
from mcstats.samplers.registry import as_sampler
from mcstats.samplers.streams import Streams
from mcstats.statistics.intervals import normal_quantile
from mcstats.statistics.request import Statistics, omits
from mcstats.statistics.smooth import Category
from mcstats.stopping.precision import StoppingRule
from mcstats.storage.checkpoints import PathLike
from mcstats.storage.records import Record
from mcstats.summaries.moments import Moments

SIZES = (10, 100, 1_000, 10_000, 100_000, 1_000_000)
MOST_REPLICATES = 100_000

#: A replicate's size and number.
Place = tuple[int, int]


def replicate_study(
    sampler: SamplerLike,
    sizes: Iterable[int] = SIZES,
    replicates: int = 40,
    *,
    target: Hashable | None = None,
    statistics: Statistics = None,
    derived: Mapping[str, Callable[[Any], float]] | None = None,
    quantile: float | Iterable[float] | None = None,
    ratios: Mapping[str, tuple[Hashable, Hashable]] | None = None,
    missing: str = "raise",
    truth: float | None = None,
    confidence_level: float = 0.95,
    max_time: float | None = None,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    allow_edits: bool = False,
    progress: bool = False,
) -> ReplicateStudy:
    """Estimate something many times at each of several sizes, and see how its variance falls.

    Parameters
    ----------
    sampler : callable or sampler
    sizes : iterable of int
        The draws in a replicate: 10, 100, ..., 1,000,000 by default. Each size and replicate has
        draws of its own, which adding others does not change.
    replicates : int
    target : str, optional
        The one output or statistic to study; by default the first.
    statistics, derived, quantile, ratios, missing
        As for `estimate`. The first four study something other than a mean.
    truth : float, optional
        The true value, for counting the intervals that cover it. By default a game's exact mean,
        or else the study's own estimate.
    confidence_level, max_time, seed, workers, checkpoint, allow_edits, progress
        As for `estimate`. A checkpoint holds whole replicates, and may share the file of an
        estimate of the same model and seed.

    Examples
    --------
    >>> import mcstats as mc
    >>> study = mc.replicate_study(mc.get_sampler("dicecoin"), [100, 10_000], seed=1)
    >>> study.recommend(0.5).size, study.recommend(0.01).size
    (10000, None)
    """
    sampler = as_sampler(sampler, omits(missing))
    sizes, replicates = checked_design(sizes, replicates)
    sizes = sorted({sampler.usable(size) for size in sizes})
    truth = None if truth is None else checks.number("truth", truth)
    if target is None and sampler.info.open_outputs and not (ratios or derived):
        raise ValueError("say which label to study: give target")
    specification = Specification.checked(
        n=sizes[-1],
        target=None if target is None else [target],
        statistics=statistics,
        derived=derived,
        quantile=quantile,
        ratios=ratios,
        missing=missing,
        confidence_level=confidence_level,
        joint=False,
        max_time=max_time,
    )
    streams = Streams.of(sampler)
    plan = specification.plan(streams, specification.design(streams.info, retains_draws=False))
    places = [(size, index) for size in sizes for index in range(replicates)]
    execution = Execution(seed, workers, checkpoint, allow_edits)
    with execution.opened(streams.info.identity) as (pool, saved):
        source, criteria = Source(streams, saved.seed), specification.criteria
        question = {**plan.question, "confidence_level": criteria.confidence_level}
        entry = CheckpointEntry(saved, "replicates", source, question, keeps_calls=False)
        entry.recognise(pool, criteria.max_time)
        done: dict[Place, Replicate] = entry.saved or {}
        task = _Task(source, plan, max_time and time.time() + max_time)
        stop_reason = _draw(task, places, done, pool, entry, progress)

    # A study cut short keeps its finished sizes, or else what there is of the first.
    found = {
        size: [done[x] for i in range(replicates) if (x := (size, i)) in done] for size in sizes
    }
    finished = {size: each for size, each in found.items() if len(each) == replicates}
    study = None
    if finished or len(found[sizes[0]]) > 1:
        level = specification.criteria.confidence_level
        study = _study(source, finished or {sizes[0]: found[sizes[0]]}, truth, level)
        if stop_reason != "n":
            unfinished = Coded(
                "max_time" if stop_reason == "max_time" else "interrupted",
                f"The study is unfinished ({keyword(stop_reason)}), and holds only what was done.",
            )
            study = replace(study, stop_reason=stop_reason, warnings=[unfinished, *study.warnings])
        study = saved.with_save_warning(replace(study, warnings=study.warnings + entry.warnings))
    if stop_reason == "interrupted":
        raise Interrupted(study)
    if study is None:
        raise ValueError(
            f"{keyword('max_time')} ran out before two replicates were made: allow more"
        )
    return study


def checked_design(sizes: Iterable[int], replicates: int) -> tuple[list[int], int]:
    if not isinstance(sizes, Iterable) or isinstance(sizes, str):
        raise ValueError(f"sizes must be a list of whole numbers, got {sizes!r}")
    ordered = sorted({checks.whole("each of sizes", size, 2, 10**10) for size in sizes})
    if not ordered:
        raise ValueError("sizes is empty: give at least one")
    return ordered, checks.whole("replicates", replicates, 2, MOST_REPLICATES)


@dataclass(frozen=True, eq=False)
class Replicate(Record):
    """One run's figures. It has `moments` only if it is the mean of independent draws."""

    kind = "replicate"

    name: str
    value: float
    low: float
    high: float
    standard_error: float
    moments: Moments | None
    ignored_rng: bool = False
    #: What it is, unless a mean.
    statistic: str | None = None


@dataclass(frozen=True)
class _Task:
    source: Source
    plan: Plan
    deadline: float | None

    def __call__(self, place: Place) -> Replicate:
        check_clock(self.deadline)
        size, series = place[0], (Purpose.REPLICATE, *place)
        estimator = self.plan.estimator
        rule = StoppingRule(replace(estimator.criteria, cap=size), first_look=size)
        run = Run(replace(self.plan, rule=rule), self.source, series)
        left = self.deadline and self.deadline - time.time()
        with closing(
            Dispatcher(Job(self.source, run.summariser()), ALONE, max_time=left)
        ) as dispatcher:
            for _ in dispatcher.blocks(run):
                check_clock(self.deadline)
        run.look()
        name = estimator.estimands(run.total.outputs).targets[0].name
        target, found = next(x for x in run.intervals.items() if x[0].name == name)
        # Which category comes first depends on the draws.
        output = target.group or target.key.output
        is_picked = any(x.verbatim != output for x in estimator.criteria.targets or ())
        if found.band or (isinstance(target.statistic, Category) and not is_picked):
            raise ValueError(
                f"a replicate study needs one number, not all of {output!r}: give target"
            )
        if not math.isfinite(found.value):
            why = found.caveat.reason if found.caveat else "no draw had a value"
            raise ValueError(
                f"{target.name!r} is undefined in a replicate of {size:,}, because {why}: "
                "leave out so small a size"
            )
        is_mean = target.is_mean or isinstance(target.statistic, Share | Rate)
        found, tally, has_gaps = found.clipped(), run.total.tally, self.source.streams.first.omits
        return Replicate(
            target.key.output if is_mean else target.name,
            *(found.value, found.low, found.high, found.standard_error),
            None if has_gaps else estimator.design.pooled_moments(tally, target.statistic),
            bool(run.audit and run.audit.unused),
            None if is_mean else found.statistic,
        )


def _draw(
    task: _Task,
    places: list[Place],
    done: dict[Place, Replicate],
    pool: Pool,
    entry: CheckpointEntry,
    progress: bool,
) -> str:
    """Add to `done` the replicates that it lacks, and return the reason for stopping."""
    missing = [place for place in places if place not in done]
    drawn, in_all = 0, sum(size for size, _ in missing)
    try:
        with ProgressBar(progress, task.source.info.unit) as bar:
            for place, replicate in pool.map(task, missing, lambda x: x[0], task.deadline):
                done[place] = replicate
                entry.keep(done)
                drawn += place[0]
                if bar.due():
                    bar.show(drawn, in_all)
    except OutOfTime:
        return "max_time"
    except KeyboardInterrupt:
        return "interrupted"
    return "n"


def _study(
    source: Source, found: dict[int, list[Replicate]], truth: float | None, level: float
) -> ReplicateStudy:
    largest, last = list(found.items())[-1]
    name, count = last[0].name, len(last)
    if last[0].moments is not None:
        pooled = reduce(
            Moments.merge, (x.moments for each in found.values() for x in each if x.moments)
        )
        mean, std = pooled.mean, pooled.std
        excess = max(pooled.kurtosis - 3, 0) if std else 0.0
    else:  # σ is that of independent draws which would give the longest runs' error
        spread = Moments.of(np.array([x.value for x in last]))
        error = math.hypot(*(x.standard_error for x in last)) / math.sqrt(count)
        mean, excess = spread.mean, 0.0
        std = (error if math.isfinite(error) else spread.std) * math.sqrt(largest)
    notes = []
    statistic = last[0].statistic
    if truth is None and statistic is None:
        truth = source.streams.first.exact_values().get(name)
    if truth is None:
        truth = mean
        notes.append("The true value is not known, so the study's own estimate stands in for it.")
    # A sample variance is chi-square only for normal data; skewed means give it fewer degrees.
    degrees = [2 / (2 / (count - 1) + excess / (size * count)) for size in found]
    levels = [_level(*x, truth, df, level) for x, df in zip(found.items(), degrees, strict=True)]
    warnings: list[str] = []
    if still := [each.n for each in levels if not each.variance]:
        warnings.append(Coded("constant", f"The estimates did not vary at n = {listing(still)}."))
    unbounded = [n for n, each in found.items() if any(math.isinf(x.high - x.low) for x in each)]
    if statistic and unbounded:
        text = f"Some intervals at n = {listing(unbounded)} are unbounded, and count as covering."
        warnings.append(Coded("few_draws", text))
    if std and all(x.ignored_rng for x in last):
        warnings.append(unused_rng(source.info.name))
    return ReplicateStudy(
        name=name,
        model=source.info.name,
        unit=source.info.unit,
        levels=levels,
        slope=_slope(levels, degrees, level),
        truth=truth,
        std=std,
        confidence_level=level,
        seed=source.seed,
        statistic=statistic,
        warnings=warnings,
        notes=notes,
    )


def _level(n: int, found: list[Replicate], truth: float, degrees: float, level: float) -> Level:
    from scipy.special import chdtri

    means = [x.value for x in found]
    variance = Moments.of(np.array(means)).variance
    low, high = (degrees * variance / chdtri(degrees, [(1 - level) / 2, (1 + level) / 2])).tolist()
    return Level(n, means, variance, low, high, sum(x.low <= truth <= x.high for x in found))


def _slope(levels: list[Level], degrees: list[float], level: float) -> Interval | None:
    """Weighted least squares, with the known bias and noise of the log of a sample variance."""
    from scipy.special import digamma, polygamma

    rows = [(x.n, x.variance, df / 2) for x, df in zip(levels, degrees, strict=True) if x.variance]
    if len(rows) < 2:
        return None
    n, variance, shape = np.array(rows).T
    unbiased = np.log(variance) - (digamma(shape) - np.log(shape))
    line, covariance = np.polyfit(
        np.log(n), unbiased, 1, w=polygamma(1, shape) ** -0.5, cov="unscaled"
    )
    slope, error = float(line[0]), math.sqrt(covariance[0, 0])
    margin = normal_quantile(level) * error
    return Interval(
        name="slope",
        value=slope,
        low=slope - margin,
        high=slope + margin,
        standard_error=error,
        confidence_level=level,
        method="weighted least squares",
    )
