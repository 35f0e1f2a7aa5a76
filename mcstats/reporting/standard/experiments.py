"""The sections for studies that are made of many runs."""

from typing import Any

from mcstats.experiments.calibration import Calibration
from mcstats.experiments.replicate_results import Recommendation, ReplicateStudy
from mcstats.experiments.sample_size import SampleSize
from mcstats.experiments.sweep_results import Sweep, crossings, estimates_of, names_in
from mcstats.reporting.document import Figure, Section
from mcstats.reporting.standard.decisions import on_verdicts
from mcstats.reporting.standard.phrases import ends_of, quantity
from mcstats.results.curves import Curve
from mcstats.results.estimates import subject
from mcstats.results.tables import Table
from mcstats.runtime.text import percent

# Each figure takes a fifth of a second to draw.
_MOST_TARGETS_DRAWN = 50
_MOST_CROSSINGS = 50
_FIGURES = ["value", "low", "high", "half_width", "standard_error"]


def of_sweep(result: Sweep) -> list[Section]:
    parameters = list(result.points[0].parameters)
    against, sections = ", ".join(parameters), []
    for place, name in enumerate(names_in(result)):
        estimates = estimates_of(result, name)
        known = next(x for x in estimates if x is not None)
        own = next(x.outputs[name] for x in result.points if name in x.outputs)
        rows = [
            [*point.parameters.values(), *(getattr(x, figure, None) for figure in _FIGURES)]
            for point, x in zip(result.points, estimates, strict=True)
        ]
        columns = [f"parameter {x}" if x in _FIGURES else x for x in parameters] + _FIGURES
        caption = f"{subject(known)} at each point. {ends_of(known)}"
        if known.confidence_level > (level := result.settings.get("confidence_level", 0.95)):
            caption += (
                f" That is so that all of a point's intervals hold at once, at {percent(level)}."
            )
        parts: list[Any] = [Table(columns, rows, caption)]
        if place < _MOST_TARGETS_DRAWN:
            caption = f"{subject(known)} against {against}, with each point's confidence interval."
            if isinstance(own, Curve):
                caption = f"{subject(own)} for each {against}, in a band that holds at every point."
            parts.insert(0, Figure("sweep", caption, options={"name": name}))
        sections.append(Section(subject(own), parts))
    caption = "Every point, with how many draws it took (n) and why it stopped."
    caption += " Each is a run of its own, and the confidence level is for one point at a time."
    if sections:
        lead = next(x for x in estimates_of(result, names_in(result)[0]) if x is not None)
        caption += f" The value is {quantity(lead)}."
    if "common_random_numbers" in result.settings:
        caption += " They share their random numbers, and so tend to err in the same direction."
    whole: list[Any] = [result.to_table().with_caption(caption)]
    if "threshold" not in result.settings or not sections:
        return [*sections, Section("Sweep", whole)]
    whole += found[:_MOST_CROSSINGS] if len(found := crossings(result)) > 1 else []
    if "n" not in result.settings:
        whole.append(on_verdicts(result.settings.get("confidence_level", 0.95)))
    return [Section("Verdicts", whole), *sections]


def of_replicates(result: ReplicateStudy) -> list[Section]:
    what = f"{result.statistic or 'mean'} of {result.name}".removesuffix(" of value")
    caption = (
        f"The {what} was estimated afresh many times (the replicates) at each size n. The variance "
        f"of those estimates, with its {percent(result.confidence_level)} interval, stands beside "
        "the σ²/n of theory. Covered is how many replicates' own intervals held the true value."
    )
    parts: list[Any] = [
        result.to_table().with_caption(caption),
        Figure("replicate_means", f"Every replicate's estimate of the {what}, at each size."),
    ]
    if any(level.variance for level in result.levels):
        caption = "The variance of those estimates against their size, beside the σ²/n of theory."
        parts.append(Figure("replicate_variance", caption))
    return [Section("Replicates", parts)]


def of_recommendation(result: Recommendation) -> list[Section]:
    table = result.to_table().with_caption(f"How many {result.unit} (n) the half-width tol takes.")
    caption = f"The half-width of the confidence interval against the number of {result.unit}."
    return [Section("Result", [table, Figure("main", caption)])]


def of_sample_size(result: SampleSize) -> list[Section]:
    answer = result.to_table().with_caption(
        "The size n, and the least and greatest that cannot be ruled out. The value is the power "
        f"at n: the chance that a trial succeeds. {ends_of(result)}"
    )
    curve = Figure("power_curve", "The power at each size tried. Most trials go near the answer.")
    tried = result.curve.with_caption(f"The power at each size n that was tried. {ends_of(result)}")
    return [Section("Sample size", [answer]), Section("Power", [curve, tried])]


def of_calibration(result: Calibration) -> list[Section]:
    table = result.to_table().with_caption(
        "The coverage is the share of the runs whose interval held the true value, and the nominal "
        "is the share that they claimed. The cost is their mean n over what would do if the "
        "variance were known. A trusted run converged with no warning. A misled one converged, and "
        "yet missed."
    )
    caption = "The measured coverage in its 95% confidence interval, beside the coverage claimed."
    return [Section("Result", [table, Figure("main", caption, height=1.7)])]
