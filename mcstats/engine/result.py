"""From where a run stands to its result."""

from typing import Any

from mcstats.designs.base import Inspection
from mcstats.designs.tally import Tally
from mcstats.engine.estimator import Estimator, Summary
from mcstats.results.estimates import Estimate, Result, gathered
from mcstats.results.names import key_text
from mcstats.runtime.text import percent
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.columns import SOLE_OUTPUT
from mcstats.statistics.intervals import Reading
from mcstats.statistics.selection import Estimand
from mcstats.statistics.smooth import Category
from mcstats.stopping import explanations
from mcstats.stopping.precision import Readings, RuleState, StoppingRule

_MOST_NOTED = 5
_OF_EACH_POINT = ("x", "x_name", "value", "low", "high", "standard_error", "std")
_CONDITIONAL = "Such an estimate is conditional on the value being present."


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
    outputs = _estimates(estimator, rule, total, state, targets, is_last=stop_reason is not None)
    lead, needed = outputs[next(iter(targets)).name], rule.draws_needed(state, targets, n)
    is_joint = estimator.joint and len(targets) > 1
    notes = list(about.pop("notes"))
    if estimator.selection.request.statistics and len(outputs) > 1:
        notes += [f"{lead.name!r}: {note}" for note in lead.notes]
        notes.append("Low and high bound each statistic's true value, not single outcomes.")
    else:
        notes += lead.notes
    notes += (
        _on_counts(total.tally, model.unit) if not model.signed else _on_differences(total.tally)
    )
    if is_joint:
        notes.append(
            f"The {len(targets)} targets' intervals hold all at once, at {percent(level)}."
        )
    stopping = explanations.why_it_stopped(rule, state, targets, n, model.unit, stop_reason)
    figures: dict[str, Any] = vars(lead) | {
        "confidence_level": level,
        "n": n,
        "n_needed": needed,
        "warnings": stopping + gathered(outputs),
        "notes": notes + explanations.on_waiting(rule, state, needed, n, model.unit),
        "draws": None,
        "trace": None,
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
    *,
    is_last: bool,
) -> dict[str, Estimate]:
    design, tally, level = estimator.design, total.tally, rule.criteria.confidence_level
    by_name = {x.name: reading for x, reading in targets.items()}
    readings: Readings = {}
    for x in estimator.estimands(total.outputs).all:
        reading = by_name.get(x.name) or estimator.read(total, x)
        readings[x] = reading.replaced(std=design.std(tally, x.statistic, reading))
    inspections = [Inspection([], {})] * len(readings)
    if is_last:
        inspections = list(design.inspect(tally, [(k.statistic, x) for k, x in readings.items()]))

    found, known = {}, {*total.outputs.numeric, *total.outputs.labels}
    unshown = set(total.outputs.numeric) if is_last else set()
    for (x, reading), (warnings, fields) in zip(readings.items(), inspections, strict=True):
        if (
            x.output in unshown and x.rival is None and not reading.is_absent
        ):  # its first estimate holds an output's draws
            unshown.remove(x.output)
            fields = fields | design.retained(tally, x.output, reading)
        if is_last and x.is_mean and x.statistic.outputs[0] not in known:
            text = f"No game has ended as {x.name!r}: check that it is spelled right."
            warnings = [*warnings, Coded("event_not_seen", text)]
        if is_last and isinstance(x.statistic, Category) and reading.value == 0:
            text = f"No draw has been {x.name!r}: check that it is spelled right."
            warnings = [*warnings, Coded("event_not_seen", text)]
        own_level = estimator.target_level(len(targets)) if x.is_target else level
        figures = {
            **reading.clipped().interval_fields(own_level),
            **_counts(x, tally),
            "std": reading.std,
            **fields,
        }
        if band := reading.band:
            figures |= {name: getattr(band, name) for name in _OF_EACH_POINT}
            figures["notes"] = band.notes()
        found[x.name] = _kind(Estimate, reading)(
            name=x.name,
            statistic=reading.statistic,
            quantile=reading.quantile,
            output=x.output,
            statistic_name=x.statistic_name,
            rival=x.rival,
            n_needed=rule.draws_needed(state, {x: reading}, tally.n),
            warnings=explanations.caveats(reading, design.model, figures["n"] or tally.n, level)
            + warnings,
            **figures,
        )
    return found


def _kind(plain: type[Estimate], reading: Reading) -> Any:
    """The class that holds this reading: `plain`, or its like for a curve."""
    if not reading.band:
        return plain
    from mcstats.results.curves import Curve, CurveResult

    return CurveResult if plain is Result else Curve


def _counts(estimand: Estimand, tally: Tally) -> dict[str, Any]:
    if not (tally.missing or tally.observations):
        return {"n": tally.n}
    outputs = estimand.statistic.outputs
    return {
        "n": min(tally.n if x in tally.observations else tally.values(x) for x in outputs),
        "n_missing": max(tally.missing.get(x, 0) for x in outputs),
        "n_observations": tally.observations.get(outputs[0]) if len(outputs) == 1 else None,
    }


def _on_counts(tally: Tally, unit: str) -> list[str]:
    notes = []
    for output, count in list(tally.observations.items())[:_MOST_NOTED]:
        whose = "" if output == SOLE_OUTPUT else f" of {output!r}"
        notes.append(
            f"The figures{whose} are for all {count:,} observations together. Their errors come "
            f"from the {tally.n:,} {unit}."
        )
    if gaps := {name: count for name, count in tally.missing.items() if tally.values(name)}:
        counts = [f"{count:,} of {name!r}" for name, count in gaps.items()]
        counts = [f"{gaps[SOLE_OUTPUT]:,}"] if list(gaps) == [SOLE_OUTPUT] else counts
        more = ", and others" * (len(counts) > _MOST_NOTED)
        notes.append(
            f"Missing values were left out: {', '.join(counts[:_MOST_NOTED])}{more}. {_CONDITIONAL}"
        )
    return notes


def _on_differences(tally: Tally) -> list[str]:
    return [f"Missing values were left out. {_CONDITIONAL}"] * bool(tally.missing)
