"""`select_best`: which of these options is best?"""

import copy
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from mcstats.designs.choice import require_independent
from mcstats.engine.audit import unused_rng
from mcstats.engine.estimator import Estimator, Summary
from mcstats.engine.execution import concluded
from mcstats.engine.options import Options
from mcstats.engine.specification import Specification
from mcstats.experiments.grids import combinations_of, shown
from mcstats.experiments.labels import refuse_unknown_labels
from mcstats.results.decisions import CHOSEN, RUNNING, TIED, Choice
from mcstats.results.estimates import Estimate, Result, gathered
from mcstats.results.names import key_text, parsed, split_key
from mcstats.runtime import checks
from mcstats.runtime.errors import MODEL_ERRORS, SamplerError, raised
from mcstats.runtime.keywords import keyword
from mcstats.runtime.progress import SlowNotice
from mcstats.runtime.streams import FIRST_LOOK, VECTORIZED_FIRST_LOOK, Seed
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded, code_of, doubts_among
from mcstats.runtime.workers import Workers
from mcstats.samplers import registry
from mcstats.samplers.base import Sampler, distinct_labels
from mcstats.samplers.factories import named_factory
from mcstats.samplers.functions import SamplerLike, as_sampler
from mcstats.samplers.synchronised import synchronised
from mcstats.statistics.intervals import event_reading
from mcstats.statistics.request import Request, Statistics
from mcstats.statistics.selection import Selection
from mcstats.stopping.explanations import on_early_look
from mcstats.stopping.precision import Readings
from mcstats.stopping.selection import IS_PROBABILITY, LEAST_BLOCK, LastStanding, Screening
from mcstats.storage.checkpoints import PathLike, begun_with

#: Every pair has a variance, so memory grows as the square of their number.
MOST_OPTIONS = 2500
# Options that go missing equally often are taken to differ about this seldom.
_FALSE_ALARM = 1e-3
_OF_THE_CHECKPOINT = ("model_changed", "checkpoint_not_saved")


def select_best(
    options: Mapping[Any, SamplerLike] | Callable[..., Any] | Sampler | str,
    grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    best: str,
    indifference: float,
    target: Hashable | None = None,
    statistics: Statistics = None,
    ratios: Mapping[str, tuple[Hashable, Hashable]] | None = None,
    confidence_level: float = 0.95,
    missing: str = "raise",
    min_n: int | None = None,
    max_n: int | None = None,
    max_time: float | None = None,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    allow_edits: bool = False,
    progress: bool = False,
) -> Choice:
    """Find the option with the best mean, drawing each only until it is ruled out.

    With the stated confidence, the one chosen is the best or is within `indifference` of it. The
    options share their random numbers, and must give independent draws.

    Parameters
    ----------
    options : dict, or a model
        From 2 to 2,500 samplers by name; or, with a `grid`, any model that `sweep` takes.
    grid : dict, optional
        Each parameter's values. Every combination is an option, named as in "nurses=7".
    best : {"min", "max"}
    indifference : float
        A difference too small to matter, in the target's own units. Halving it may take four times
        the draws.
    target, statistics, ratios
        As for `estimate`. They must leave just one mean, probability or ratio.
    min_n : int, optional
        The draws of each option before any is dropped; at least 10. By default it is 1,024, or
        8,192 if every option is vectorised; but no more than half of its share of `max_n`.
    max_n : int, optional
        The most draws of all the options together.
    confidence_level, missing, max_time, seed, workers, checkpoint, allow_edits, progress
        As for `estimate`.

    References
    ----------
    Kim and Nelson's (2001) fully sequential procedure, as in ``KN`` of the sim-tools package.

    Examples
    --------
    >>> import mcstats as mc
    >>> def cost(rng, stock):
    ...     return stock + 4 * max(rng.poisson(20) - stock, 0)
    >>> mc.select_best(cost, {"stock": [10, 17, 23, 30]}, best="min", indifference=0.2, seed=1).best
    'stock=23'
    """
    sign = {"min": -1, "max": 1}[checks.one_of("best", best, ("min", "max"))]
    delta = checks.positive("indifference", indifference)
    first_stage = None if min_n is None else checks.whole("min_n", min_n, LEAST_BLOCK)
    what = {"target": target, "statistics": statistics, "ratios": ratios, "missing": missing}
    asked = Specification.checked(
        **what, tol=delta, confidence_level=confidence_level, max_n=max_n, max_time=max_time
    )
    settings = {"best": best, "indifference": delta} | asked.settings | {"min_n": min_n}
    settings = {k: x for k, x in settings.items() if k != "tol" and x is not None}
    name, samplers, parameters = _named(options) if grid is None else _from_grid(options, grid)
    if parameters:
        each = list(parameters.values())
        settings = {
            "grid": {k: list(dict.fromkeys(x[k] for x in each)) for k in each[0]}
        } | settings
    for label, option in samplers.items():
        require_independent(option, f"ranking {label!r}", "the guarantee holds only for those")
        option.replayed_as = "option"
    if asked.criteria.cap < (least := LEAST_BLOCK * len(samplers)):
        raise ValueError(f"max_n must be at least {least:,}, as it counts every option's draws")

    drawn = {k: asked.sampler(synchronised(x)) for k, x in samplers.items()}
    usual = VECTORIZED_FIRST_LOOK if all(x.is_vectorized for x in drawn.values()) else FIRST_LOOK
    tuning = begun_with(checkpoint, "estimate", "state", "tuning")
    if not first_stage and tuning and tuning[:3] == (sign, delta, asked.criteria.confidence_level):
        first_stage = tuning[3]
    # A cap must leave some draws for the options that the first stage cannot tell apart.
    allowed = max(asked.criteria.cap // len(drawn) // 2, LEAST_BLOCK)
    first_stage = first_stage or min(usual, allowed)
    sampler = Options(name, drawn, asked, first_stage)
    criteria = replace(asked.criteria, targets=None)
    design = Screening(
        sampler,
        sequential=False,
        places={label: place for place, label in enumerate(samplers)},
        sign=sign,
        indifference=delta,
        level=criteria.confidence_level,
        first_stage=first_stage,
    )
    selection = Selection(Request.checked(), sampler)
    check = partial(_check_label, asked, next(iter(drawn.values())))
    how: dict[str, Any] = {
        "notice": SlowNotice(options=len(drawn)),
        "estimator": _OfRunning(design, selection, criteria, False, on_first_look=check),
        "rule": LastStanding(criteria, first_stage * len(drawn)),
    }
    how |= {
        "seed": seed,
        "workers": workers,
        "checkpoint": checkpoint,
        "allow_edits": allow_edits,
        "progress": progress,
    }
    notes = on_early_look(first_stage, usual, first_stage, "draws of each option")
    conclude = partial(_choice, settings=settings, parameters=parameters, notes=notes)
    return concluded(conclude, sampler, asked, **how)


def _check_label(asked: Specification, option: Sampler, total: Summary) -> None:
    """A misspelt category would look like an event on which all the options tie."""
    standings, targets = total.tally.units, asked.criteria.targets
    is_unseen = standings.flags[:, IS_PROBABILITY].all() and not standings.reach.any()
    if is_unseen and targets and not (asked.request.asked or standings.values.any()):
        name = key_text(targets if isinstance(targets, tuple) else targets[0])
        refuse_unknown_labels([name], option, standings.totals.n)


class _OfRunning(Estimator):
    def read_targets(self, total: Summary, *, only_first: bool = False) -> Readings:
        listed = self.estimands(total.outputs).targets
        return {listed[i]: self.read(total, listed[i]) for i in total.tally.units.running}


#: What to call the options together, each one's sampler, and the parameters of any that has them.
_Found = tuple[str, dict[str, Sampler], dict[str, Any]]


def _named(options: Any) -> _Found:
    if not isinstance(options, Mapping):
        raise ValueError(
            'give a dict of options, such as {"a": f, "b": g}, or a model and a grid of its '
            "parameters"
        )
    _check_count(len(options))
    samplers = {str(k): copy.copy(as_sampler(options[k])) for k in distinct_labels(options)}
    for label, x in samplers.items():
        x.name, x.full_name = f"the option {label!r}", x.identity
    return f"{len(samplers):,} options", samplers, {}


def _from_grid(model: Any, grid: Any) -> _Found:
    combinations = combinations_of(grid)
    _check_count(len(combinations))
    name, make = named_factory(model, combinations[0].values)
    points = {shown(x.labels): x for x in combinations}
    if len(points) < len(combinations):
        raise ValueError("the grid lists a value twice, so two options would be the same")
    samplers = {}
    for label, point in points.items():
        try:
            samplers[label] = registry.build(name, make, point.parameters)
        except ValueError as error:
            raise ValueError(f"the option {label} cannot be made: {error}") from error
        except MODEL_ERRORS as error:
            raise SamplerError(f"making the option {label}, {name} {raised(error)}") from error
    return name, samplers, {label: x.labels for label, x in points.items()}


def _check_count(count: int) -> None:
    if not 2 <= count <= MOST_OPTIONS:
        raise ValueError(f"there must be from 2 to {MOST_OPTIONS:,} options, got {count:,}")


def _choice(
    result: Result, settings: dict[str, Any], parameters: dict[str, Any], notes: list[str]
) -> Choice:
    sign = 1 if settings["best"] == "max" else -1

    def rank(x: Estimate) -> tuple[int, float]:
        order = [CHOSEN, RUNNING, TIED, "ruled out"].index(x.extras["status"])
        return order, math.inf if math.isnan(x.value) else -sign * x.value

    ranked = sorted(result.outputs.values(), key=rank)
    statuses = {x.name: x.extras["status"] for x in ranked}
    best = ranked[0].name if ranked[0].extras["status"] == CHOSEN else None
    running = [x.name for x in ranked if x.extras["status"] == RUNNING]
    reason = "decided" if best else str(result.stop_reason)
    warnings = [] if best else [_cut_short(reason, running)]
    own = gathered({best: ranked[0]}) if best else []
    if any(
        x.standard_error > 0 for x in ranked
    ):  # the choice allowed for a jump as large as theirs
        notes = notes + [str(x) for x in own if code_of(x) == "constant"]
        own = [x for x in own if code_of(x) != "constant"]
    warnings += own
    warnings += _uneven_gaps(ranked)
    if ignoring := [x.name for x in ranked if x.extras["ignores_rng"]]:
        warnings.append(unused_rng(f"The option {listing(ignoring, 3)}"))
    warnings += [x for x in result.warnings if code_of(x) in _OF_THE_CHECKPOINT]
    assert result.seed is not None
    return Choice(
        best=best,
        parameters=parameters.get(best or "", {}),
        quantity=_quantity(settings, ranked[0].statistic),
        direction=settings["best"],
        indifference=settings["indifference"],
        confidence_level=result.confidence_level,
        estimates={x.name: replace(x, extras={}) for x in ranked},
        statuses=statuses,
        n=result.n,
        stop_reason=reason,
        converged=best is not None and not doubts_among(warnings),
        seed=result.seed,
        model=result.model,
        settings=settings,
        warnings=warnings,
        notes=notes,
    )


def _uneven_gaps(options: list[Estimate]) -> list[str]:
    """A warning, if one option clearly has no value more often than another."""
    if not any(x.n_missing for x in options):
        return []
    level = 1 - _FALSE_ALARM / len(options)
    shares = {x.name: event_reading(x.n_missing, x.n, level) for x in options}
    most, least = (
        max(shares, key=lambda x: shares[x].low),
        min(shares, key=lambda x: shares[x].high),
    )
    if shares[most].low <= shares[least].high:
        return []
    text = (
        f"The option {most!r} had no value in {shares[most].value:.1%} of its draws, and {least!r} "
        f"in {shares[least].value:.1%}. Only the draws with values were ranked, which may favour "
        "an option that often fails. Have the model return what a failure is worth."
    )
    return [Coded("uneven_gaps", text)]


def _cut_short(reason: Any, running: list[str]) -> str:
    cause = "was interrupted" if reason == "interrupted" else f"reached {keyword(reason)}"
    advice = f" A larger {keyword('indifference')} would end it sooner." * (reason != "interrupted")
    return Coded(
        reason, f"The run {cause} with {listing(running, 20)} still in the running.{advice}"
    )


def _quantity(settings: dict[str, Any], statistic: str) -> str:
    """What was ranked, such as "mean of cost" or "probability that wait > 30"."""
    ratios, asked = settings.get("ratios", {}), settings.get("statistics", [])
    parts = split_key(settings["target"][0]) if "target" in settings else list(ratios)
    if parts and parts[0] in ratios:
        return parts[0]
    if isinstance(asked, dict):
        parts = parts if parts and not parsed(parts[0]) else [next(iter(asked)), *parts]
        asked = asked.get(parts[0], [])
    names = [x for x in map(parsed, [*parts, *asked, *settings.get("target", [])]) if x]
    output = next((x for x in parts if not parsed(x)), None)
    if names and names[0].is_event:
        return f"probability that {output or 'a draw is'} {names[0]}"
    return f"{statistic} of {output}" if output else statistic
