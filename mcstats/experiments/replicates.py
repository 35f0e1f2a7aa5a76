"""The replicate study: how the spread of a mean falls as its sample grows."""

import math
import time
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from mcstats.engine.audit import merged, unused_rng
from mcstats.engine.blocks import START, Job, draw_blocks
from mcstats.engine.resuming import CheckpointEntry
from mcstats.engine.source import Source
from mcstats.experiments.replicate_results import Level, ReplicateStudy
from mcstats.inference.estimator import Estimator, Tally
from mcstats.inference.means import Means
from mcstats.inference.question import Question
from mcstats.inference.verdict import Judge
from mcstats.results.base import Interval
from mcstats.runtime import checks
from mcstats.runtime.errors import Interrupted, OutOfTime
from mcstats.runtime.keywords import keyword
from mcstats.runtime.progress import ProgressBar
from mcstats.runtime.streams import Purpose
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded
from mcstats.runtime.workers import ALONE, Pool, Workers, open_pool
from mcstats.samplers.base import Dependence, check_clock
from mcstats.samplers.functions import SamplerLike, as_sampler
from mcstats.statistics.intervals import normal_quantile
from mcstats.storage.checkpoints import PathLike, opened
from mcstats.storage.records import Record
from mcstats.summaries.column import Column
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
    truth: float | None = None,
    confidence_level: float = 0.95,
    max_time: float | None = None,
    seed: int | None = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    progress: bool = False,
) -> ReplicateStudy:
    """Estimate a mean many times over at each of several sizes, and see how its variance falls.

    Parameters
    ----------
    sampler : callable or sampler
    sizes : iterable of int
        The draws in a replicate: 10, 100, ..., 1,000,000 by default. Each size and replicate has
        draws of its own, which adding others does not change.
    replicates : int
    target : str, optional
        The output to study; by default the first.
    truth : float, optional
        The true mean, for counting the intervals that cover it. By default a game's exact mean,
        or else the mean of all the study's draws.
    confidence_level, max_time, seed, workers, checkpoint, progress
        As for `estimate`. A checkpoint holds whole replicates, and may share the file of an
        estimate of the same model and seed.

    Examples
    --------
    >>> import mcstats as mc
    >>> study = mc.replicate_study(mc.get_sampler("dicecoin"), [100, 10_000], seed=1)
    >>> study.recommend(0.5).size, study.recommend(0.01).size
    (10000, None)
    """
    sampler = as_sampler(sampler)
    sizes, replicates = checked_design(sizes, replicates)
    sizes = sorted({sampler.usable(size) for size in sizes})
    truth = None if truth is None else checks.number("truth", truth)
    if target is None and sampler.open_outputs:
        raise ValueError("say which label to study: give target")
    question = Question.checked(
        n=sizes[-1],
        target=None if target is None else [target],
        confidence_level=confidence_level,
        max_time=max_time,
    )
    places = [(size, index) for size in sizes for index in range(replicates)]
    with open_pool(workers) as pool, opened(checkpoint, sampler.identity, seed) as saved:
        source = Source(sampler, saved.seed)
        fixed = question.fixed | {"confidence_level": question.goal.confidence_level}
        slot = CheckpointEntry(saved, "replicates", source, fixed, pool, question.goal.max_time)
        done: dict[Place, Replicate] = slot.saved or {}
        task = _Task.of(source, question.judge(sampler, source.seed))
        stop_reason = _draw(task, places, done, pool, slot, progress)

    # A study cut short keeps its finished sizes, or else what there is of the first.
    found = {
        size: [done[x] for i in range(replicates) if (x := (size, i)) in done] for size in sizes
    }
    finished = {size: each for size, each in found.items() if len(each) == replicates}
    study = None
    if finished or len(found[sizes[0]]) > 1:
        level = question.goal.confidence_level
        study = _study(source, finished or {sizes[0]: found[sizes[0]]}, truth, level)
        if stop_reason != "n":
            unfinished = Coded(
                "max_time" if stop_reason == "max_time" else "interrupted",
                f"The study is unfinished ({keyword(stop_reason)}), and holds only what was done.",
            )
            study = replace(study, stop_reason=stop_reason, warnings=[unfinished, *study.warnings])
        study = saved.with_save_warning(replace(study, warnings=study.warnings + slot.warnings))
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
    """One run's figures. It has `moments` only if its draws were independent."""

    kind = "replicate"

    name: str
    value: float
    low: float
    high: float
    standard_error: float
    moments: Moments | None
    ignored_rng: bool = False


@dataclass(frozen=True)
class _Task:
    job: Job[Tally]
    estimator: Estimator
    judge: Judge

    @classmethod
    def of(cls, source: Source, judge: Judge) -> "_Task":
        max_time, estimator = judge.rule.goal.max_time, judge.estimator
        if source.sampler.dependence is Dependence.INDEPENDENT:  # no figure will need the draws
            open_labels = source.sampler.open_labels
            estimator = Means(sequential=False, open_labels=open_labels, first_draws=0)
        return cls(
            Job(source, estimator.summarise, max_time and time.time() + max_time), estimator, judge
        )

    def __call__(self, place: Place) -> Replicate:
        total, audit, series = None, None, (Purpose.REPLICATE, *place)
        for _, tally, seen in draw_blocks(self.job, ALONE, place[0], START, series):
            check_clock(self.job.deadline)
            total, audit = self.estimator.fold(total, tally), merged(audit, seen)
        assert total is not None
        name = self.judge.targets(total)[0]
        found = self.estimator.read(total, name, self.judge.rule.goal.confidence_level)
        moments = None
        if self.job.source.sampler.dependence is Dependence.INDEPENDENT:
            column = total.parts.get(name)
            moments = (
                column.moments if isinstance(column, Column) else _of_event(found.value, total.n)
            )
        return Replicate(
            name,
            found.value,
            found.low,
            found.high,
            found.standard_error,
            moments,
            bool(audit and audit.unused),
        )


def _draw(
    task: _Task,
    places: list[Place],
    done: dict[Place, Replicate],
    pool: Pool,
    slot: CheckpointEntry,
    progress: bool,
) -> str:
    """Add to `done` the replicates that it lacks, and return the reason for stopping."""
    missing = [place for place in places if place not in done]
    drawn, in_all = 0, sum(size for size, _ in missing)
    try:
        with ProgressBar(progress, task.job.source.sampler.unit) as bar:
            for place, replicate in pool.map(task, missing, lambda x: x[0], task.job.deadline):
                done[place] = replicate
                slot.keep(done)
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
    if truth is None:
        truth = source.sampler.exact_values().get(name)
    if truth is None:
        truth = mean
        notes.append("The true mean is not known, so the study's own mean stands in for it.")
    # A sample variance is chi-square only for normal data; skewed means give it fewer degrees.
    degrees = [2 / (2 / (count - 1) + excess / (size * count)) for size in found]
    levels = [_level(*x, truth, df, level) for x, df in zip(found.items(), degrees, strict=True)]
    warnings: list[str] = []
    if still := [each.n for each in levels if not each.variance]:
        warnings.append(Coded("constant", f"The means did not vary at n = {listing(still)}."))
    if std and all(x.ignored_rng for x in last):
        warnings.append(unused_rng(source.sampler.name))
    return ReplicateStudy(
        name=name,
        model=source.sampler.name,
        unit=source.sampler.unit,
        levels=levels,
        slope=_slope(levels, degrees, level),
        truth=truth,
        std=std,
        confidence_level=level,
        seed=source.seed,
        warnings=warnings,
        notes=notes,
    )


def _of_event(share: float, n: int) -> Moments:
    counts = np.array([n - round(share * n), round(share * n)])
    return Moments.of(np.arange(2)[counts > 0], counts[counts > 0])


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
