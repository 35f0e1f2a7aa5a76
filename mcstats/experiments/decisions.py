"""`decide`: is the answer above or below a threshold?"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from mcstats.engine.estimator import Estimands, Estimator, Summary
from mcstats.engine.execution import concluded, final_result
from mcstats.engine.specification import Specification, precision_rule
from mcstats.results.decisions import Decision
from mcstats.results.estimates import Result, run_warnings
from mcstats.runtime import checks
from mcstats.runtime.keywords import keyword
from mcstats.runtime.streams import Seed
from mcstats.runtime.text import listing
from mcstats.runtime.workers import Workers
from mcstats.samplers.base import Sampler
from mcstats.samplers.functions import SamplerLike
from mcstats.statistics.curves import CurveMean
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.request import Statistics
from mcstats.statistics.tolerance import Tolerance
from mcstats.stopping import threshold as sequences
from mcstats.stopping.criteria import Tolerances
from mcstats.stopping.precision import PATIENCE, Readings
from mcstats.stopping.threshold import Threshold, verdict_of
from mcstats.storage.checkpoints import PathLike


def decide(
    sampler: SamplerLike,
    *,
    threshold: float,
    tol: float | None = None,
    rtol: float | None = None,
    n: int | None = None,
    statistics: Statistics = None,
    derived: Mapping[str, Callable[[Any], float]] | None = None,
    quantile: float | None = None,
    ratios: Mapping[str, tuple[Hashable, Hashable]] | None = None,
    controls: Mapping[str, float] | None = None,
    target: Hashable | None = None,
    confidence_level: float = 0.95,
    missing: str = "raise",
    bounds: tuple[float, float] | None = None,
    chains: int | None = None,
    min_n: int | None = None,
    max_n: int | None = None,
    max_time: float | None = None,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    allow_edits: bool = False,
    progress: bool = False,
) -> Decision:
    """Draw until a statistic is shown to be above or below a threshold.

    The chance of a wrong verdict, over all the looks together, is at most 1 - `confidence_level`.
    That leaves out a large outcome so rare that the draws before the first look never show it.

    Parameters
    ----------
    sampler : callable, sampler or str
    threshold : float
    tol, rtol : float, optional
        Give up, with the verdict "cannot tell", once the interval is this narrow and still holds
        the threshold. Without either, it gives up at `max_n`, which is then 10**7 by default.
    n : int, optional
        A fixed number of draws instead. There is then one look, at an ordinary interval.
    statistics, derived, quantile, ratios, controls, target
        As for `estimate`. They must leave just one target; by default, the mean of the one output.
    min_n : int, optional
        The draws before the first look: by default 1,024, or 8,192 for a vectorised model.
    confidence_level, missing, bounds, chains, max_n, max_time
        As for `estimate`.
    seed, workers, checkpoint, allow_edits, progress
        As for `estimate`.

    References
    ----------
    Robbins' (1970) mixtures, as in the confseq library.

    Examples
    --------
    >>> import mcstats as mc
    >>> def is_late(rng):
    ...     return rng.exponential(8) > 30
    >>> mc.decide(is_late, threshold=0.05, tol=0.002, seed=1).verdict
    'below'
    """
    specification, answer = question(
        checks.number("threshold", threshold),
        tol=tol,
        rtol=rtol,
        n=n,
        statistics=statistics,
        derived=derived,
        quantile=quantile,
        ratios=ratios,
        controls=controls,
        target=target,
        confidence_level=confidence_level,
        missing=missing,
        bounds=bounds,
        chains=chains,
        min_n=min_n,
        max_n=max_n,
        max_time=max_time,
    )
    how = {
        "seed": seed,
        "workers": workers,
        "checkpoint": checkpoint,
        "allow_edits": allow_edits,
        "progress": progress,
    }
    return cast(Decision, answer(specification.sampler(sampler, checkpoint), **how))


def question(
    threshold: object = None, **keywords: Any
) -> tuple[Specification, Callable[..., Result]]:
    """A run's keywords, checked; and what runs it, given a sampler and how to draw."""
    if threshold is None:
        plain = Specification.checked(**keywords)
        return plain, partial(final_result, specification=plain)
    line = checks.number("threshold", threshold)
    is_open = all(keywords.get(name) is None for name in ("tol", "rtol", "n"))
    found = Specification.checked(**keywords | ({"tol": 1} if is_open else {}))
    settings, criteria = {"threshold": line} | found.settings, found.criteria
    if is_open:  # a tolerance of zero is never met
        cap = max(PATIENCE, criteria.min_n or 0) if criteria.open_ended else criteria.cap
        criteria = replace(criteria, tolerances=Tolerances(Tolerance(), {}), cap=cap)
        del settings["tol"]
    found = replace(found, criteria=criteria, settings=settings)
    return found, partial(_decided, asked=found, threshold=line)


def _decided(sampler: Sampler, *, asked: Specification, threshold: float, **how: Any) -> Decision:
    own = asked.estimator(sampler)
    # A fixed n has only one look, and an interval by betting already holds at every look.
    is_watched = asked.criteria.tolerances is not None
    is_sequence = is_watched and not asked.bounds
    estimator = _OfOneTarget(
        own.design, own.selection, own.criteria, own.joint, threshold, is_sequence
    )
    rule = precision_rule(estimator)
    if is_watched:
        rule = Threshold(**vars(rule), threshold=threshold)
    conclude = partial(_with_verdict, threshold=threshold)
    return concluded(conclude, sampler, asked, estimator=estimator, rule=rule, **how)


def _with_verdict(result: Result, threshold: float) -> Decision:
    verdict = verdict_of(result.low, result.high, threshold)
    if result.stop_reason == "decided":  # what has never varied has a value, but no interval
        verdict = verdict_of(result.value, result.value, threshold)
    elif result.stop_reason != "n":  # a guard may have refused a clear interval
        verdict = "cannot tell"
    # The other outputs' warnings say nothing of the verdict, and stay with their estimates.
    own: dict[str, Any] = {"warnings": run_warnings(result) + result.outputs[result.name].warnings}
    return Decision(**vars(result) | own, threshold=threshold, verdict=verdict)


@dataclass(frozen=True)
class _OfOneTarget(Estimator):
    threshold: float
    #: Whether the target's interval is made into a confidence sequence that suits that threshold.
    is_sequence: bool

    def estimands(self, outputs: Outputs) -> Estimands:
        found = super().estimands(outputs)
        if len(found.targets) > 1:
            raise ValueError(
                f"a threshold is for one statistic, and there are "
                f"{listing(x.name for x in found.targets)}: choose one with {keyword('target')}"
            )
        if any(isinstance(x.statistic, CurveMean) for x in found.targets):
            raise ValueError(
                f"{found.targets[0].name!r} is a curve: have the model return the number that is "
                "to be held against the threshold"
            )
        return found

    def check(self, total: Summary, readings: Readings) -> None:
        super().check(total, readings)
        [target] = readings
        column = total.tally.columns.get(target.output) if target.is_mean else None
        is_event = target.statistic.is_probability or getattr(column, "is_boolean", False)
        if is_event and not 0 <= self.threshold <= 1:
            checks.fraction("the threshold for a probability", self.threshold)

    def read_targets(self, total: Summary, *, only_first: bool = False) -> Readings:
        if not self.is_sequence:
            return super().read_targets(total)
        [target], tally = self.estimands(total.outputs).targets, total.tally
        level, statistic = self.criteria.confidence_level, target.statistic
        found = self.design.interval(tally, statistic, sequences.level_at(tally.n, level))
        if found.is_binomial and not found.constant and self.design.model.is_independent:
            trials = tally.values(statistic.outputs[0])
            return {target: sequences.for_event(found, trials, self.threshold, level)}
        if self.design.model.is_independent:
            found = sequences.for_rough_variance(found)
        # The bound on an event that was never seen is as good as an interval.
        is_constant = found.constant and not (found.is_probability and found.low < found.high)
        method = f"{found.method}, as a confidence sequence"
        return {target: found.replaced(constant=is_constant, method=method)}
