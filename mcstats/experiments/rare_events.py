"""`rare_event`: how likely is a failure that plain sampling would never see?"""

import math
import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mcstats.designs.splitting import PlainTrials, Replicates
from mcstats.engine.execution import concluded
from mcstats.engine.specification import Specification
from mcstats.experiments.evaluations import about, in_draws, in_evaluations
from mcstats.results.curves import Curve
from mcstats.results.drivers import RareEvent, named
from mcstats.results.estimates import Estimate, Result, run_warnings
from mcstats.results.tables import Table
from mcstats.runtime import checks, global_generators
from mcstats.runtime import text as words
from mcstats.runtime.errors import DrawError, Interrupted, OutOfTime, SamplerError
from mcstats.runtime.keywords import keyword
from mcstats.runtime.streams import Purpose, Seed, checked_seed, stream
from mcstats.runtime.warning_codes import Coded
from mcstats.runtime.workers import Workers, check_workers
from mcstats.samplers import splitting
from mcstats.samplers.integrand import Integrand
from mcstats.samplers.marginals import Resampled
from mcstats.samplers.response import Response
from mcstats.samplers.splitting import (
    EDGES,
    LEAST_PROBABILITY,
    MOST_LEVELS,
    PROBABILITY,
    Event,
    Pilot,
    Splitting,
)
from mcstats.stopping.criteria import Criteria
from mcstats.storage.checkpoints import PathLike, opened

DEFAULT_MAX_N = 10**9
_LEAST_REPLICATES = 2


def rare_event(
    model: Integrand | str,
    *,
    above: float | None = None,
    below: float | None = None,
    rtol: float | None = None,
    tol: float | None = None,
    n: int | None = None,
    target: str | None = None,
    confidence_level: float = 0.95,
    min_n: int | None = None,
    max_n: int | None = None,
    max_time: float | None = None,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    allow_edits: bool = False,
    progress: bool = False,
) -> RareEvent:
    """Estimate the probability that an output passes a threshold, by multilevel splitting.

    It serves probabilities down to 1e-12. The output must come gradually nearer the threshold as
    the inputs come nearer a failure: a way to fail that gives no such sign may be missed.

    Parameters
    ----------
    model : Model or Integrand
    above, below : float
        The threshold; give one of them. The event is that the output is strictly beyond it.
    rtol, tol : float, optional
        The half-width to reach: as a share of the probability, or absolute. By default, `rtol` is
        0.1.
    n, min_n, max_n : int, optional
        As for `estimate`, in evaluations. `max_n` is 10**9 by default.
    target : str, optional
        The output, if the model has several.
    confidence_level, max_time, seed, workers, checkpoint, allow_edits, progress
        As for `estimate`.

    References
    ----------
    Au and Beck's (2001) subset simulation, as in OpenTURNS' ``SubsetSampling``.

    Examples
    --------
    >>> from scipy import stats
    >>> import mcstats as mc
    >>> inputs = {"strength": stats.norm(10, 0.8), "load": stats.norm(5, 0.6)}
    >>> model = mc.Model(lambda strength, load: strength - load, inputs, vectorized=True)
    >>> found = mc.rare_event(model, below=0, rtol=0.1, seed=1)
    >>> f"{found.value:.0e}"
    '3e-07'
    """
    event = _checked_event(Response.checked(model, target, "rare_event"), above, below)
    rtol = 0.1 if tol is None and rtol is None and n is None else rtol
    limits: dict[str, Any] = {"n": n, "min_n": min_n, "max_n": max_n}
    shared: dict[str, Any] = {"tol": tol, "rtol": rtol, "confidence_level": confidence_level}
    Criteria.checked(**limits, **shared, max_time=max_time)
    check_workers(workers)
    fields = about(event.response, above=above, below=below, **limits, **shared, max_time=max_time)
    most, deadline = n or max_n or DEFAULT_MAX_N, max_time and time.time() + max_time
    asked = {"target": target, "above": above, "below": below}
    asked_text = ", ".join(f"{k}={x}" for k, x in asked.items() if x is not None)
    identity = f"rare_event({event.response.model.identity}, {asked_text})"
    given, pilot = checked_seed(seed), Pilot()
    with opened(checkpoint, identity, given, allow_edits) as saved:
        fields |= {"seed": (seed := saved.seed if given is None else given)}
        reason = _piloted(pilot, event, seed, most, deadline)
        sampler = Splitting(event, pilot)
        if reason or pilot.evaluations + _LEAST_REPLICATES * sampler.cost > most:
            return _given_up(event, pilot, reason or "max_n", confidence_level, fields)
        limits["max_n"] = None if n else int(most)
        draws = in_draws(limits, sampler.cost, _LEAST_REPLICATES, pilot.evaluations)
        left = deadline and max(deadline - time.time(), 1e-9)
        specification = Specification.checked(target=PROBABILITY, max_time=left, **draws, **shared)
        own = specification.estimator(sampler)
        design = (Replicates if pilot.levels else PlainTrials)(sampler, own.design.sequential)
        how = {"seed": seed, "workers": workers, "checkpoint": saved, "progress": progress}
        conclude = partial(_found, sampler=sampler, fields=fields)
        estimator = replace(own, design=design)
        found = concluded(conclude, sampler, specification, estimator=estimator, **how)
    return saved.with_save_warning(found)


def _checked_event(response: Response, above: float | None, below: float | None) -> Event:
    if (above is None) == (below is None):
        raise ValueError(f"give the threshold as either {keyword('above')} or {keyword('below')}")
    if below is None:
        return Event(response, checks.number("above", above), 1)
    return Event(response, checks.number("below", below), -1)


def _piloted(
    pilot: Pilot, event: Event, seed: int, most: int, deadline: float | None
) -> str | None:
    """Why the pilot gave up, if it did."""
    try:
        with global_generators.lent(event.response.model):
            global_generators.seed_for(seed, Purpose.PILOT)
            return pilot.run(event, stream(seed, Purpose.PILOT), most, deadline)
    except OutOfTime:
        return "max_time"
    except KeyboardInterrupt:
        raise Interrupted(None) from None
    except DrawError as error:
        raise SamplerError(f"{event.response.model.name} {error.problem}") from error.__cause__


def _of_event(event: Event, pilot: Pilot) -> dict[str, Any]:
    side, levels = "above" if event.side > 0 else "below", [event.side * x for x in pilot.levels]
    return {"quantity": pilot.output, "side": side, "threshold": event.threshold, "levels": levels}


def _found(result: Result, sampler: Splitting, fields: dict[str, Any]) -> RareEvent:
    pilot, value = sampler.pilot, result.value
    counting = result[splitting.EVALUATIONS].value, pilot.evaluations
    own: dict[str, Any] = {
        "statistic": "probability",
        "low": max(result.low, 0.0),
        "high": min(result.high, 1.0),
    }
    if pilot.levels and 0 < value < 1 and result.standard_error > 0:
        own["effective_n"] = value * (1 - value) / result.standard_error**2
    probability = replace(in_evaluations(result[PROBABILITY], *counting), **own)
    notes = []
    if pilot.levels:
        notes.append(
            f"It is the mean of {result.n:,} replicates of splitting, in {len(pilot.levels) + 1} "
            "levels. A way to fail that the levels do not lead to may have been missed."
        )
    if plain := own.get("effective_n"):
        notes.append(f"Plain sampling would need about {words.about(plain)} evaluations for this.")
    own |= {
        "outputs": {PROBABILITY: probability},
        "notes": notes,
        "warnings": run_warnings(result) + probability.warnings,
    }
    if value > 0:
        own |= _at_failure(result[splitting.FAILURES], sampler)
        own["warnings"] += _beyond_data(own["at_failure"], sampler.event.response.model)
        own["curve"] = _curve(result[splitting.CURVE], sampler)
    fields = vars(in_evaluations(result, *counting)) | own | fields
    return RareEvent(**fields, **_of_event(sampler.event, pilot), replicates=result.n)._judged()


def _curve(found: Estimate, sampler: Splitting) -> Curve | None:
    assert isinstance(found, Curve)
    if sampler.grid[0] == sampler.grid[-1]:  # the event is more likely than not
        return None
    ends: dict[str, Any] = {"low": found.low.clip(0, 1), "high": found.high.clip(0, 1)}
    return replace(found, x=sampler.event.side * sampler.grid, warnings=[], notes=[], **ends)


def _at_failure(found: Estimate, sampler: Splitting) -> dict[str, Any]:
    model, shown = sampler.event.response.model, sampler.pilot.shown
    shares = np.reshape(found.value, (len(shown), -1))
    shares = shares / shares.sum(axis=1, keepdims=True)
    squares = shares @ (EDGES[1:] / 2 + EDGES[:-1] / 2) ** 2
    rows, failures = [], {}
    for row in np.argsort(-np.abs(squares - 1)):
        name = model.input_names[shown[row]]
        scores = np.interp([0.05, 0.5, 0.95], np.append(0, shares[row].cumsum()), EDGES)
        rows.append([name, *model.input_at(shown[row], np.append(0, scores)).tolist()])
        failures[name] = shares[row]
    columns = ["input", "usual median", "5% at failure", "median at failure", "95% at failure"]
    return {"at_failure": Table(columns, rows), "failures": failures}


def _beyond_data(at_failure: Table, model: Integrand) -> list[str]:
    found: list[str] = []
    for name, _, _, median, _ in at_failure.rows:
        marginal = getattr(model, "marginals", {}).get(name)
        if isinstance(marginal, Resampled) and marginal.is_record(median):
            text = (
                f"In most failures {name!r} is {words.significant(median)}, the most extreme of "
                "its data. Resampling never goes further, so the true probability may be far "
                "higher. Fit a distribution to those data."
            )
            found.append(Coded("beyond_data", text))
    return found


def _given_up(
    event: Event, pilot: Pilot, reason: str, level: float, fields: dict[str, Any]
) -> RareEvent:
    estimate = Estimate(
        name=PROBABILITY,
        statistic="probability",
        method="splitting",
        value=math.nan,
        low=0.0,
        high=1.0,
        standard_error=math.nan,
        std=math.nan,
        confidence_level=level,
        n=pilot.evaluations,
        warnings=[_why(pilot, reason) + _how_far(event, pilot)],
    )
    fields = (
        vars(estimate) | fields | _of_event(event, pilot) | {"outputs": {PROBABILITY: estimate}}
    )
    return RareEvent(**fields, stop_reason=reason, targets=[PROBABILITY], unit="evaluations")


def _why(pilot: Pilot, reason: str) -> str:
    is_deep = len(pilot.levels) <= MOST_LEVELS
    depth = f"a probability of {LEAST_PROBABILITY:g}" if is_deep else f"{MOST_LEVELS} levels"
    return {
        "flat": Coded(
            "flat_output",
            f"No level could be raised, because {named(pilot.output)} is constant, or flat where "
            "the search got to. Have the model return a margin that shrinks as failure comes "
            "nearer, such as strength less load, and not whether it failed.",
        ),
        "unreachable": Coded(
            "threshold_not_reached", f"The search gave up at {depth}, short of the threshold."
        ),
        "max_time": Coded("max_time", f"The search reached {keyword('max_time')}."),
        "max_n": Coded(
            "max_n",
            "The search for levels left too few evaluations for replicates. A rare event takes "
            "about a million.",
        ),
    }[reason]


def _how_far(event: Event, pilot: Pilot) -> str:
    nearest = words.significant(event.side * pilot.highest, 9)
    text = f" The nearest that {named(pilot.output)} came was {nearest}." * bool(pilot.evaluations)
    if pilot.levels:
        last = words.significant(event.side * pilot.levels[-1], 9)
        text += f" The chance that it passes {last}, the last level, is roughly {pilot.chance:.1g}."
    return text
