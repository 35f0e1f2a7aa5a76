"""`decide`: is the answer above or below a threshold?"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, cast

from mcstats.engine.driver import Execution, concluded, execute
from mcstats.engine.specification import Specification
from mcstats.results.decisions import Decision
from mcstats.results.estimates import Result, run_warnings
from mcstats.runtime import checks
from mcstats.runtime.seeds import Seed
from mcstats.runtime.workers import Workers
from mcstats.samplers.functions import SamplerLike
from mcstats.samplers.streams import Streams
from mcstats.statistics.request import Statistics
from mcstats.stopping.precision import PATIENCE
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
    weights: str | None = None,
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
    statistics, derived, quantile, ratios, controls, weights, target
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
    question = Question.checked(
        checks.number("threshold", threshold),
        tol=tol,
        rtol=rtol,
        n=n,
        statistics=statistics,
        derived=derived,
        quantile=quantile,
        ratios=ratios,
        controls=controls,
        weights=weights,
        target=target,
        confidence_level=confidence_level,
        missing=missing,
        bounds=bounds,
        chains=chains,
        min_n=min_n,
        max_n=max_n,
        max_time=max_time,
    )
    execution = Execution(seed, workers, checkpoint, allow_edits, progress)
    return cast(
        Decision, question.answer(question.specification.streams(sampler, execution), execution)
    )


@dataclass(frozen=True)
class Question:
    """What to estimate; and the `threshold` to hold it against, if there is one."""

    specification: Specification
    threshold: float | None

    @classmethod
    def checked(cls, threshold: object = None, **keywords: Any) -> Self:
        if threshold is None:
            return cls(Specification.checked(**keywords), None)
        line = checks.number("threshold", threshold)
        found = Specification.until_decided(**keywords)
        criteria = found.criteria
        if criteria.open_ended and found.settings.keys().isdisjoint(["tol", "rtol"]):
            criteria = replace(criteria, cap=max(PATIENCE, criteria.min_n or 0))
        settings = {"threshold": line} | found.settings
        return cls(replace(found, criteria=criteria, settings=settings), line)

    def answer(self, streams: Streams, execution: Execution) -> Result:
        asked, threshold = self.specification, self.threshold
        plan = asked.plan(streams)
        if threshold is None:
            return execute(plan, execution)
        needs_sequence = asked.is_sequential and not asked.bounds
        rule = Threshold(**vars(plan.rule), threshold=threshold, needs_sequence=needs_sequence)
        return concluded(
            replace(plan, rule=rule), execution, lambda result, _: _with_verdict(result, threshold)
        )


def _with_verdict(result: Result, threshold: float) -> Decision:
    verdict = verdict_of(result.low, result.high, threshold)
    if result.stop_reason == "decided":  # what has never varied has a value, but no interval
        verdict = verdict_of(result.value, result.value, threshold)
    elif result.stop_reason != "n":  # a guard may have refused a clear interval
        verdict = "cannot tell"
    # The other outputs' warnings say nothing of the verdict, and stay with their estimates.
    own: dict[str, Any] = {"warnings": run_warnings(result) + result.outputs[result.name].warnings}
    return Decision(**vars(result) | own, threshold=threshold, verdict=verdict)
