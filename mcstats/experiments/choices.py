"""`select_best`: which of these options is best?"""

import copy
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from mcstats.engine.audit import unused_rng
from mcstats.engine.driver import Execution, concluded
from mcstats.engine.run import Run
from mcstats.engine.specification import Specification
from mcstats.experiments.grids import combinations_of, shown
from mcstats.results.decisions import CHOSEN, RULED_OUT, RUNNING, TIED, Choice
from mcstats.results.estimates import Estimate, Result, quantity_of
from mcstats.runtime import checks
from mcstats.runtime.errors import MODEL_ERRORS, SamplerError, raised
from mcstats.runtime.keywords import keyword
from mcstats.runtime.progress import SlowNotice
from mcstats.runtime.seeds import FIRST_LOOK, VECTORIZED_FIRST_LOOK, Seed
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded, code_of, doubts_among
from mcstats.runtime.workers import Workers
from mcstats.samplers import registry
from mcstats.samplers.base import Sampler, distinct_labels
from mcstats.samplers.factories import named_factory
from mcstats.samplers.functions import SamplerLike
from mcstats.samplers.registry import as_sampler
from mcstats.samplers.rivals import LEAST_BLOCK, Options
from mcstats.statistics.intervals import binomial_interval
from mcstats.statistics.request import Statistics
from mcstats.stopping.explanations import on_early_look
from mcstats.stopping.screening import Screening
from mcstats.storage.checkpoints import PathLike, begun_with

#: Every pair has a variance, so memory grows as the square of their number.
MOST_OPTIONS = 2500
# Options that go missing equally often are taken to differ about this seldom.
_FALSE_ALARM = 1e-3
_OF_THE_RUN = ("model_changed", "checkpoint_not_saved", "calls_failed")


def select_best(
    options: Mapping[Any, SamplerLike] | Callable[..., Any] | Sampler | str,
    grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    best: str,
    indifference: float,
    target: Hashable | None = None,
    statistics: Statistics = None,
    derived: Mapping[str, Callable[[Any], float]] | None = None,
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
    target, statistics, derived, ratios
        As for `estimate`. They must leave just one mean, probability, ratio or function of those.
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
    specification = Specification.until_decided(
        target=target,
        statistics=statistics,
        derived=derived,
        ratios=ratios,
        missing=missing,
        confidence_level=confidence_level,
        max_n=max_n,
        max_time=max_time,
    )
    criteria = specification.criteria
    name, samplers, parameters = _named(options) if grid is None else _from_grid(options, grid)
    streams = specification.picking(Options.named(samplers, specification.request.omits, name))
    count = len(samplers)
    if criteria.cap < (least := LEAST_BLOCK * count):
        raise ValueError(f"max_n must be at least {least:,}, as it counts every option's draws")

    notice = SlowNotice(options=count)
    execution = Execution(seed, workers, checkpoint, allow_edits, progress, notice=notice)
    usual = VECTORIZED_FIRST_LOOK if streams.info.is_vectorized else FIRST_LOOK
    begun = begun_with(checkpoint, execution.entry, "parameters")
    if not first_stage and begun and begun[:3] == (sign, delta, criteria.confidence_level):
        first_stage = begun[3]
    # A cap must leave some draws for the options that the first stage cannot tell apart.
    first_stage = first_stage or min(usual, max(criteria.cap // count // 2, LEAST_BLOCK))
    rule = Screening(
        criteria, first_stage * count, sign=sign, indifference=delta, first_stage=first_stage
    )
    settings = {"best": best, "indifference": delta} | specification.settings
    if min_n is not None:
        settings["min_n"] = min_n
    if each := list(parameters.values()):
        settings = {
            "grid": {k: list(dict.fromkeys(x[k] for x in each)) for k in each[0]}
        } | settings
    plan = specification.plan(replace(streams, first_look=first_stage))
    notes = on_early_look(first_stage, usual, first_stage, "draws of each option")
    plan = replace(plan, rule=rule, settings=settings, notes=tuple(notes))
    return concluded(plan, execution, partial(_choice, parameters=parameters))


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
        x.name, x.full_name = f"the option {label!r}", x.info.identity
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


def _choice(result: Result, run: Run, parameters: dict[str, Any]) -> Choice:
    settings, notes = result.settings, list(run.plan.notes)
    statuses = _statuses(list(result.outputs), run.state.rule.dropped)
    sign = 1 if settings["best"] == "max" else -1

    def rank(x: Estimate) -> tuple[int, float]:
        order = [CHOSEN, RUNNING, TIED, RULED_OUT].index(statuses[x.name])
        return order, math.inf if math.isnan(x.value) else -sign * x.value

    ranked = sorted(result.outputs.values(), key=rank)
    best = ranked[0].name if statuses[ranked[0].name] == CHOSEN else None
    reason = "decided" if best else str(result.stop_reason)
    if best:
        warnings, notes = ranked[0].warnings, notes + ranked[0].notes
    else:
        warnings = [_cut_short(reason, [x.name for x in ranked if statuses[x.name] == RUNNING])]
    warnings = warnings + _uneven_gaps(ranked)
    varying = (x.name for x in ranked if x.standard_error > 0)
    if ignoring := [x for x in varying if run.audit and x in run.audit.unused]:
        warnings.append(unused_rng(f"The option {listing(ignoring, 3)}"))
    warnings += [x for x in result.warnings if code_of(x) in _OF_THE_RUN]
    return Choice(
        best=best,
        parameters=parameters.get(best or "", {}),
        quantity=quantity_of(ranked[0]),
        direction=settings["best"],
        indifference=settings["indifference"],
        confidence_level=result.confidence_level,
        estimates={x.name: replace(x, output=x.name, rival=None) for x in ranked},
        statuses={x.name: statuses[x.name] for x in ranked},
        n=result.n,
        calls=result.calls,
        spare_calls=result.spare_calls,
        stop_reason=reason,
        converged=best is not None and not doubts_among(warnings),
        seed=run.source.seed,
        model=result.model,
        settings=settings,
        warnings=warnings,
        notes=notes,
    )


def _statuses(names: list[str], dropped: Mapping[str, str | None]) -> dict[str, str]:
    def status(name: str) -> str:
        if name not in dropped:
            return CHOSEN if len(dropped) == len(names) - 1 else RUNNING
        equal = dropped[name]
        while equal in dropped:  # a tie counts only with one that is still in the running
            equal = dropped[str(equal)]
        return RULED_OUT if equal is None else TIED

    return {name: status(name) for name in names}


def _uneven_gaps(options: list[Estimate]) -> list[str]:
    """A warning, if one option clearly has no value more often than another."""
    if not any(x.n_missing for x in options) or any(x.n_observations for x in options):
        return []
    level = 1 - _FALSE_ALARM / len(options)
    shares = {x.name: binomial_interval(x.n_missing, x.n, level) for x in options}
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
    left = f"with {listing(running, 20)} still in the running."
    if reason == "interrupted":
        return Coded(reason, f"The run was interrupted {left}")
    if reason == "failed":
        return Coded("model_failed", f"The run met a failure {left}")
    advice = f"A larger {keyword('indifference')} would end it sooner."
    return Coded(reason, f"The run reached {keyword(reason)} {left} {advice}")
