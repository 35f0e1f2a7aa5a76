"""From where a run stands to its result."""

import math
from typing import Any

from mcstats.analysis.columns import bookkeeping_note
from mcstats.designs.base import Inspection
from mcstats.engine.counts import counts_of, notes_on_counts
from mcstats.engine.estimator import Estimator, Summary
from mcstats.results.estimates import Estimate, Result, by_sentence, gathered
from mcstats.results.names import key_text
from mcstats.runtime.text import listing, percent
from mcstats.runtime.warning_codes import Coded
from mcstats.statistics.intervals import Reading
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.selection import Estimand
from mcstats.statistics.smooth import Category
from mcstats.stopping import explanations
from mcstats.stopping.precision import Readings, RuleState, StoppingRule

_OF_EACH_POINT = ("x", "x_name", "value", "low", "high", "standard_error", "std")


def result_of(
    estimator: Estimator,
    rule: StoppingRule,
    total: Summary,
    state: RuleState,
    targets: Readings,
    stop_reason: str | None,
    **about: Any,
) -> Result:
    """`about` has the result's other fields. The slower checks wait for a `stop_reason`."""
    model, n, level = estimator.design.model, total.tally.n, rule.criteria.confidence_level
    if rule.criteria.has_compound_target(estimator.estimands(total.outputs).all):
        about["settings"] = about["settings"] | {"target": [key_text(rule.criteria.targets)]}
    outputs, remarks = _estimates(estimator, rule, total, state, targets, stop_reason is not None)
    lead, needed = outputs[next(iter(targets)).name], rule.draws_needed(state, targets, n)
    is_joint = estimator.joint and len(targets) > 1
    notes, shown_outputs = list(about.pop("notes")), {x.output for x in outputs.values()}
    is_itemised = bool(estimator.selection.request.statistics) and len(outputs) > 1
    is_named = is_itemised or (model.n_chains > 1 and len(outputs) > 1)
    of_lead = [note for note in lead.notes if note not in remarks[lead.name]]
    notes += [f"{lead.name!r}: {note}" if is_named else note for note in of_lead]
    notes += by_sentence(remarks)
    notes += ["Low and high bound each statistic's true value, not single outcomes."] * is_itemised
    notes += explanations.on_unseen(targets, model)
    notes += explanations.on_endings(rule, targets, model, total.outputs.labels)
    notes += bookkeeping_note([x for x in total.outputs.bookkeeping if x not in shown_outputs])
    notes += notes_on_counts(total.tally, model, estimator.estimands(total.outputs).all)
    bounded = sum(x.low != x.high or not x.constant for x in targets.values())
    if is_joint and bounded > 1:
        shown = sum(not model.is_auxiliary(name) for name in outputs)
        whose = "" if len(targets) == shown else "targets' "
        notes.append(f"The {bounded} {whose}intervals hold all at once, at {percent(level)}.")
    notes += explanations.on_holding(state, model.unit, stop_reason)
    if rule.criteria.tolerances or model.signed or "threshold" in about["settings"]:
        notes += explanations.on_early_look(rule.first_look, rule.usual, n, model.unit)
    stopping = explanations.why_it_stopped(rule, state, targets, n, model.unit, stop_reason)
    figures: dict[str, Any] = vars(lead) | {
        "confidence_level": level,
        "n": n,
        "n_needed": needed,
        "warnings": stopping + gathered(outputs),
        "notes": notes + explanations.on_waiting(rule, state, needed, n, model.unit),
        "draws": None,
        "trace": None,
        "traces": None,
        "r_hat": max((x.r_hat for x in outputs.values() if x.r_hat), default=None),
    }
    result: Result = _kind(Result, next(iter(targets.values())))(
        **figures,
        **about,
        model=model.name,
        unit=model.unit,
        engine=model.engine,
        stop_reason=stop_reason,
        targets=[x.name for x in targets],
        joint=is_joint,
        outputs=outputs,
    )
    return result


def _estimates(
    estimator: Estimator,
    rule: StoppingRule,
    total: Summary,
    state: RuleState,
    targets: Readings,
    is_last: bool,
) -> tuple[dict[str, Estimate], dict[str, list[str]]]:
    """Each estimate; and those of its notes that the result shows, whichever estimate leads it."""
    design, tally, level = estimator.design, total.tally, rule.criteria.confidence_level
    by_name = {x.name: reading for x, reading in targets.items()}
    readings: Readings = {}
    for x in estimator.estimands(total.outputs).all:
        if x.output in total.outputs.bookkeeping and not x.is_target:
            continue
        reading = by_name.get(x.name) or estimator.read(total, x)
        std = design.std(tally, x.statistic, reading)
        readings[x] = reading if std == reading.std else reading.replaced(std=std)
    inspections = [Inspection([], {})] * len(readings)
    if is_last:
        inspections = list(design.inspect(tally, [(k.statistic, x) for k, x in readings.items()]))

    found, remarks = {}, {}
    some_target_varies = any(0 < x.standard_error < math.inf for x in targets.values())
    # An output's first estimate holds its draws.
    unshown = set(total.outputs.numeric) if is_last else set()
    for (x, reading), (warnings, fields) in zip(readings.items(), inspections, strict=True):
        if x.output in unshown and x.rival is None and not reading.is_absent:
            unshown.remove(x.output)
            fields = fields | design.retained(tally, x.output, reading)
        if is_last and reading.value == 0:
            warnings = warnings + _if_misspelt(x, total.outputs) + _if_never_counted(x, total)
        own_level = estimator.target_level(len(targets)) if x.is_target else level
        figures = {
            **reading.clipped().interval_fields(own_level),
            **counts_of(x, tally),
            "std": reading.std,
            **fields,
        }
        if band := reading.band:
            figures |= {name: getattr(band, name) for name in _OF_EACH_POINT}
            figures["notes"] = band.notes()
        # At a fixed n, the bound on an event that independent draws never showed is the answer.
        is_bound = reading.low < reading.high and reading.is_probability
        is_answer = is_bound and design.model.is_independent and not design.sequential
        may_be_constant = some_target_varies or is_answer or not x.is_target
        caveats, remarks[x.name] = explanations.caveats(
            reading, design.model, figures["n"] or tally.n, level, may_be_constant
        )
        if warnings and not reading.constant:  # they outweigh what a note says for the interval
            remarks[x.name] = []
        figures["notes"] = figures.get("notes", []) + remarks[x.name]
        found[x.name] = _kind(Estimate, reading)(
            name=x.name,
            statistic=reading.statistic,
            quantile=reading.quantile,
            output=x.output,
            statistic_name=x.statistic_name,
            rival=x.rival,
            n_needed=x.tolerance and rule.draws_needed(state, {x: reading}, tally.n),
            warnings=caveats + warnings,
            **figures,
        )
    return found, remarks


def _if_never_counted(estimand: Estimand, total: Summary) -> list[str]:
    """A misspelt key of a `Counter` would look like a count that is always 0."""
    outputs, columns = total.outputs, total.tally.columns
    if not (outputs.counters and estimand.output in columns):
        return []
    keys = [x for x in outputs.numeric if x.startswith(outputs.counters)]
    seen = [x for x in keys if columns[x].moments.minimum or columns[x].moments.maximum]
    if estimand.output not in keys or estimand.output in seen:
        return []
    text = f"The Counter never had {estimand.output!r}. Its keys were {listing(seen) or 'none'}."
    return [Coded("event_not_seen", text)]


def _if_misspelt(estimand: Estimand, outputs: Outputs) -> list[str]:
    """A warning for a label or a category that the caller named, and no draw has shown."""
    is_category = isinstance(estimand.statistic, Category)
    name = estimand.name if is_category else estimand.statistic.outputs[0]
    if not (is_category or estimand.is_mean) or name in (*outputs.numeric, *outputs.labels):
        return []
    none = "No draw has been" if is_category else "No game has ended as"
    return [Coded("event_not_seen", f"{none} {estimand.name!r}: check that it is spelled right.")]


def _kind(plain: type[Estimate], reading: Reading) -> Any:
    """The class that holds this reading: `plain`, or its like for a curve."""
    if not reading.band:
        return plain
    from mcstats.results.curves import Curve, CurveResult

    return CurveResult if plain is Result else Curve
