"""From where a run stands to its result."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from mcstats.analysis.columns import bookkeeping_note
from mcstats.designs.base import Inspection
from mcstats.engine.accounting import calls_of, failed_calls
from mcstats.engine.audit import Audit
from mcstats.engine.counts import counts_of, notes_on_counts
from mcstats.engine.estimator import Summary
from mcstats.engine.log import Log
from mcstats.engine.run import Run
from mcstats.naming.parser import is_count
from mcstats.results.base import FINISHED
from mcstats.results.estimates import Estimate, Result, by_sentence, gathered
from mcstats.runtime.text import listing, percent
from mcstats.runtime.warning_codes import Coded
from mcstats.statistics.intervals import ConfidenceInterval
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.selection import Estimand
from mcstats.statistics.smooth import Category
from mcstats.stopping import explanations
from mcstats.stopping.precision import Intervals
from mcstats.stopping.threshold import Threshold
from mcstats.storage.records import Transient

_OF_EACH_POINT = ("x", "x_name", "value", "low", "high", "standard_error", "std")


def result_of(
    run: Run, log: Log, warnings: Sequence[str] = (), notes: Sequence[str] = ()
) -> Result:
    """With these further remarks. The slower checks wait until the run has stopped."""
    estimator, rule, total, state = run.estimator, run.rule, run.total, run.state.rule
    info, n, targets = run.source.info, total.tally.n, run.all_intervals()
    outputs, remarks = estimates_of(run, estimator.estimands(total.outputs).all, targets)
    lead, needed = outputs[next(iter(targets)).name], rule.draws_needed(state, targets, n)
    audit, audited = run.audit or Audit(), (run.source.streams, run.summaries_of_outputs())
    stopping = explanations.why_it_stopped(rule, state, targets, n, info.unit, run.stop_reason)
    figures: dict[str, Any] = vars(lead) | {
        "confidence_level": rule.criteria.confidence_level,
        "n": n,
        "n_needed": needed,
        "warnings": [
            *stopping,
            *gathered(outputs),
            *audit.warnings(*audited),
            *failed_calls(run, log),
            *warnings,
        ],
        "notes": [
            *run.plan.notes,
            *_notes_on_estimates(run, outputs, remarks, targets),
            *_notes_on_stopping(run, needed),
            *audit.notes(*audited),
            *notes,
        ],
        "draws": None,
        "trace": None,
        "traces": None,
        "r_hat": max((x.r_hat for x in outputs.values() if x.r_hat), default=None),
    }
    if run.stop_reason and not info.rivals:
        figures["solver"] = Transient(run.source.streams.first.solver())
    if run.stop_reason and info.has_named_inputs:
        from mcstats.engine.inputs import with_first_draws

        leading = [outputs[x.name] for x in targets]
        figures["inputs"] = with_first_draws(run, [*leading, *outputs.values()])
    result: Result = _kind(Result, next(iter(targets.values())))(
        **figures,
        model=info.name,
        unit=info.unit,
        engine=info.engine,
        seed=None if info.is_data else run.source.seed,
        settings=_settings(run),
        history=list(run.state.history),
        stop_reason=run.stop_reason,
        converged=run.stop_reason in FINISHED,
        targets=[x.name for x in targets],
        joint=estimator.joint and len(targets) > 1,
        outputs=outputs,
        **calls_of(run, log),
    )
    return result._judged()


def estimates_of(
    run: Run, estimands: Sequence[Estimand], targets: Intervals
) -> tuple[dict[str, Estimate], dict[str, list[str]]]:
    """Each estimate; and those of its notes that the result shows, whichever estimate leads it."""
    estimator, rule, total, is_last = run.estimator, run.rule, run.total, bool(run.stop_reason)
    design, tally, level = estimator.design, total.tally, rule.criteria.confidence_level
    by_name = {x.name: interval for x, interval in targets.items()}
    intervals: Intervals = {}
    for x in estimands:
        if not x.is_target and x.column in total.outputs.bookkeeping:
            continue
        interval = (x.is_target and by_name.get(x.name)) or estimator.read(total, x)
        is_weighted = x.column in tally.weights and not interval.is_probability
        std = math.nan if is_weighted else design.std(tally, x.statistic, interval)
        intervals[x] = interval if std == interval.std else interval.replaced(std=std)
    inspections = [Inspection([], {})] * len(intervals)
    if is_last:
        inspections = list(design.inspect(tally, [(k.statistic, x) for k, x in intervals.items()]))

    found, remarks, target_level = {}, {}, estimator.target_level(len(targets))
    some_target_varies = any(0 < x.standard_error < math.inf for x in targets.values())
    # An output's first estimate holds its draws. Of rivals, only a difference of means has any.
    unshown = set(total.outputs.numeric) if is_last else set()
    for (x, interval), (warnings, fields) in zip(intervals.items(), inspections, strict=True):
        has_draws = x.key.stream is None or (x.is_mean and not x.is_aside)
        has_draws &= x.column not in tally.weights  # they would be drawn without their weights
        if x.column in unshown and has_draws and not interval.is_absent:
            unshown.remove(x.column)
            fields = fields | design.retained(tally, x.column, interval)
        if is_last and interval.value == 0:
            warnings = warnings + _if_misspelt(x, total.outputs) + _if_never_counted(x, total)
        own_level = target_level if x.is_target else level
        figures = {
            **interval.clipped().interval_fields(own_level),
            **counts_of(x, tally),
            "std": interval.std,
            **fields,
        }
        if band := interval.band:
            figures |= {name: getattr(band, name) for name in _OF_EACH_POINT}
            figures["notes"] = band.notes()
        # At a fixed n, the bound on an event that independent draws never showed is the answer.
        is_bound = interval.low < interval.high and interval.is_probability
        is_answer = is_bound and design.model.is_independent and not design.sequential
        may_be_constant = some_target_varies or is_answer or not x.is_target
        own_warnings, remarks[x.name] = explanations.remarks_on(
            interval, design.model, figures["n"] or tally.n, level, may_be_constant
        )
        if warnings and not interval.constant:  # they outweigh what a note says for the interval
            remarks[x.name] = []
        figures["notes"] = figures.get("notes", []) + remarks[x.name]
        found[x.name] = _kind(Estimate, interval)(
            name=x.name,
            statistic=interval.statistic,
            quantile=getattr(x.statistic, "level", None) if band else interval.quantile,
            output=x.group if isinstance(x.statistic, Category) else x.key.output,
            statistic_name=x.key.statistic and str(x.key.statistic),
            rival=x.key.stream,
            n_needed=x.tolerance and rule.draws_needed(run.state.rule, {x: interval}, tally.n),
            warnings=own_warnings + warnings,
            **figures,
        )
    return found, remarks


def _settings(run: Run) -> dict[str, Any]:
    settings, criteria = dict(run.plan.settings), run.estimator.criteria
    if criteria.compound_target:
        targets = criteria.targets_among(run.estimator.estimands(run.total.outputs).all)
        settings["target"] = list(map(str, targets or ()))
    return settings


def _notes_on_estimates(
    run: Run, outputs: dict[str, Estimate], remarks: dict[str, list[str]], targets: Intervals
) -> Iterator[str]:
    estimator, total, info = run.estimator, run.total, run.source.info
    lead = outputs[next(iter(targets)).name]
    is_itemised = bool(estimator.selection.request.statistics) and len(outputs) > 1
    is_of_several = info.n_chains > 1 or next(iter(targets.values())).band is not None
    is_named = is_itemised or (is_of_several and len(outputs) > 1)
    for note in lead.notes:
        if note not in remarks[lead.name]:
            yield f"{lead.name!r}: {note}" if is_named else note
    yield from by_sentence(remarks)
    if is_itemised:
        yield "Low and high bound each statistic's true value, not single outcomes."
    yield from explanations.on_unseen(targets, info)
    yield from explanations.on_endings(run.rule, targets, info, total.outputs.labels)
    shown = {x.output for x in outputs.values()}
    yield from bookkeeping_note([str(x) for x in total.outputs.bookkeeping if x not in shown])
    yield from notes_on_counts(total.tally, info, estimator.estimands(total.outputs).all)
    bounded = sum(x.low != x.high or not x.constant for x in targets.values())
    if estimator.joint and bounded > 1:
        whose = "" if len(targets) == len(outputs) else "targets' "
        level = percent(estimator.criteria.confidence_level)
        yield f"The {bounded} {whose}intervals hold all at once, at {level}."


def _notes_on_stopping(run: Run, needed: int | None) -> Iterator[str]:
    rule, state, n, info = run.rule, run.state.rule, run.position.n, run.source.info
    yield from explanations.on_holding(state, info.unit, run.stop_reason)
    if rule.criteria.tolerances or info.is_paired or isinstance(rule, Threshold):
        yield from explanations.on_early_look(rule.first_look, rule.usual, n, info.unit)
    yield from explanations.on_waiting(rule, state, needed, n, info.unit)


def _if_never_counted(estimand: Estimand, total: Summary) -> list[str]:
    """A misspelt key of a `Counter` would look like a count that is always 0."""
    outputs, columns = total.outputs, total.tally.columns
    if not (is_count(estimand.column, outputs.counters) and estimand.column in columns):
        return []
    keys = [x for x in outputs.numeric if is_count(x, outputs.counters)]
    seen = [x for x in keys if columns[x].moments.minimum or columns[x].moments.maximum]
    if estimand.column not in keys or estimand.column in seen:
        return []
    text = f"The Counter never had {estimand.column!r}. Its keys were {listing(seen) or 'none'}."
    return [Coded("event_not_seen", text)]


def _if_misspelt(estimand: Estimand, outputs: Outputs) -> list[str]:
    """A warning for a label or a category that the caller named, and no draw has shown."""
    is_category = isinstance(estimand.statistic, Category)
    name = estimand.name if is_category else estimand.statistic.outputs[0]
    if not (is_category or estimand.is_mean) or name in (*outputs.numeric, *outputs.labels):
        return []
    none = "No draw has been" if is_category else "No game has ended as"
    return [Coded("event_not_seen", f"{none} {estimand.name!r}: check that it is spelled right.")]


def _kind(plain: type[Estimate], interval: ConfidenceInterval) -> Any:
    """The class that holds this interval: `plain`, or its like for a curve."""
    if not interval.band:
        return plain
    from mcstats.results.curves import Curve, CurveResult

    return CurveResult if plain is Result else Curve
