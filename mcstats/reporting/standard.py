"""The sections that each kind of result gets unless a study writes its own."""

import math
from functools import singledispatch
from typing import Any

from mcstats.analysis.describe import describe
from mcstats.analysis.ecdf import Ecdf
from mcstats.analysis.fit.results import Fit, Ranking
from mcstats.analysis.warm_up import WarmUp
from mcstats.experiments.comparison import Comparison
from mcstats.experiments.replicate_results import ReplicateStudy
from mcstats.experiments.sample_size import SampleSize
from mcstats.experiments.sweeps import Sweep
from mcstats.reporting.document import Figure, Section
from mcstats.reporting.plots.distributions import marks_of
from mcstats.results.base import BaseResult, as_row, interval_table
from mcstats.results.curves import Curve
from mcstats.results.estimates import Estimate, Result, is_category, output_of
from mcstats.results.tables import Table
from mcstats.runtime.text import listing, percent, short_percent, significant
from mcstats.samplers.columns import SOLE_OUTPUT

MOST_OUTPUTS_DRAWN = 8
_MOST_ROWS_DRAWN = 50
_MOST_POINTS_LISTED = 25


@singledispatch
def standard_sections(result: BaseResult) -> list[Section]:
    return [Section("Result", [result.to_table()])]


@standard_sections.register
def _(result: Result) -> list[Section]:
    lead = as_row(result[result.name])
    parts: list[Any] = [result.to_table(), _on_intervals(result), _on_methods(result)]
    if "n_needed" in parts[0].columns:
        needed = (
            f"The run had to meet a tolerance for {listing(result.targets)}. The last column is "
            f"about how many {result.unit} each row's own tolerance takes."
        )
        parts.insert(1, needed)
    if any(isinstance(x, Curve) for x in result.outputs.values()):
        parts.insert(
            1, "A curve's row is its peak, in an interval as wide as the band at its widest."
        )
    if len(result.history) > 1 and not math.isnan(lead.value):
        which = "The estimate" if len(result.outputs) == 1 else f"The estimate of {lead.name!r}"
        parts.append(Figure("convergence", f"{which} and its interval as the run went on."))
    if lead.statistic == "share":
        parts.append(
            _rows_of_intervals(
                "share", [x for x in result.targets if result[x].statistic == "share"]
            )
        )
    parts += _of_categories(result)
    drawn = [output for output in result.outputs.values() if output.draws is not None]
    if len(drawn) > MOST_OUTPUTS_DRAWN:
        parts.append(f"Only the first {MOST_OUTPUTS_DRAWN} outputs are drawn below.")
    return [
        Section("Estimate", parts),
        *_of_curves(result),
        *(_distribution(result, x) for x in drawn[:MOST_OUTPUTS_DRAWN]),
    ]


@standard_sections.register
def _(result: WarmUp) -> list[Section]:
    caption = "Welch's plot. After the warm-up, the moving average should look flat."
    return [Section("Warm-up", [Figure("welch", caption), result.to_table()])]


@standard_sections.register
def _(result: Ecdf) -> list[Section]:
    return [Section("Distribution", [Figure("ecdf", "The ECDF in its band."), result.to_table()])]


@standard_sections.register(Fit)
@standard_sections.register(Ranking)
def _(result: Fit | Ranking) -> list[Section]:
    parts: list[Any] = [result.to_table()]
    if any(fit.points for fit in ([result] if isinstance(result, Fit) else result)):
        parts += [
            Figure("pp", "How far each model's distribution function is from the data's."),
            Figure(
                "qq", "Each model's quantiles against the data's. A perfect fit is on the line."
            ),
        ]
    return [Section("Goodness of fit", parts)]


@standard_sections.register
def _(result: ReplicateStudy) -> list[Section]:
    parts: list[Any] = [result.to_table(), Figure("replicate_means", "Every replicate's estimate.")]
    if any(level.variance for level in result.levels):
        parts.append(Figure("replicate_variance", "The variance of those estimates, beside σ²/n."))
    return [Section("Replicates", parts)]


@standard_sections.register
def _(result: Comparison) -> list[Section]:
    explained = (
        f"Each row is a figure less that of {result.baseline}, on the same random numbers. The "
        "saving is how many times as many draws independent runs would have needed."
    )
    parts: list[Any] = [result.to_table(), explained]
    # Different outputs and statistics have different units, so each kind has an axis of its own.
    kinds: dict[str, list[str]] = {}
    numbers = (result[name] for name in result.targets if not isinstance(result[name], Curve))
    for x in (x for x in numbers if not math.isnan(x.value)):
        kind = x.name.removeprefix(x.rival).strip() if x.rival else ""
        kinds.setdefault(f"difference in {kind}" if kind else "difference", []).append(x.name)
    parts += [_rows_of_intervals(*kind) for kind in list(kinds.items())[:MOST_OUTPUTS_DRAWN]]
    if len(result.history) > 1:
        parts.append(Figure("convergence", "The first difference as the run went on."))
    own = interval_table(list(result.means.values()), "std")
    return [Section("Differences", parts), *_of_curves(result), Section("Each on its own", [own])]


@standard_sections.register
def _(result: Sweep) -> list[Section]:
    parts: list[Any] = [result.to_table()]
    if any(point.result for point in result.points):
        parts.insert(0, Figure("sweep", "Each point's estimate, in an interval of its own."))
    return [Section("Sweep", parts)]


@standard_sections.register
def _(result: SampleSize) -> list[Section]:
    curve = Figure("power_curve", "The power at each size tried. Most trials go near the answer.")
    return [Section("Sample size", [result.to_table()]), Section("Power", [curve, result.curve])]


def _of_curves(result: Result) -> list[Section]:
    sections = []
    for x in [x for x in result.outputs.values() if isinstance(x, Curve)][:MOST_OUTPUTS_DRAWN]:
        what = "difference" if x.statistic == "difference" else "mean"
        caption = (
            f"The {what} at each point. With {short_percent(x.confidence_level)} confidence, "
            f"the true {what} is within the band at every point at once. Single runs spread wider."
        )
        table, step = x.to_table(), -(-len(x.x) // _MOST_POINTS_LISTED)
        listed = f"The table has one point in every {step:,}, and results.json has them all."
        parts = [Figure("curve", caption, output=x.name), *[listed] * (step > 1)]
        title = "The curve" + ("" if x.name == SOLE_OUTPUT else f" of {x.name}")
        sections.append(Section(title, [*parts, Table(table.columns, table.rows[::step])]))
    return sections


def _of_categories(result: Result) -> list[Figure]:
    names: dict[str, list[str]] = {}
    for x in filter(is_category, result.outputs.values()):
        names.setdefault(output_of(x), []).append(x.name)
    varied = [each for each in names.values() if len(each) > 1]
    return [_rows_of_intervals("probability", each) for each in varied[:MOST_OUTPUTS_DRAWN]]


def _rows_of_intervals(label: str, targets: list[str]) -> Figure:
    names = targets[:_MOST_ROWS_DRAWN]
    which = "Each" if names == targets else f"Of the first {len(names)}, each"
    options = {"names": names, "label": label}
    height = 1.6 + 0.2 * len(names)
    return Figure("intervals", f"{which} {label} in its interval.", options=options, height=height)


def _on_intervals(result: Result) -> str:
    alone = ", and the targets' intervals hold all at once" if result.joint else ""
    return (
        f"Each row's low and high are a {percent(result.confidence_level)} confidence interval for "
        f"that row's true value{alone}. An interval shows the error of the estimate, and narrows "
        f"with more {result.unit}. It is not the range in which single outcomes fall."
    )


def _on_methods(result: Result) -> str:
    names: dict[str, list[str]] = {}
    for name, estimate in result.outputs.items():
        names.setdefault(estimate.method, []).append(name)
    if len(names) == 1:
        return f"Method: {next(iter(names))}."
    return "Methods: " + "; ".join(f"{k}, for {listing(x, 4)}" for k, x in names.items()) + "."


def _distribution(result: Result, output: Estimate) -> Section:
    described, name = describe(output), output_of(output)
    marks = marks_of(result, name)
    single = "outcomes" if output.n_observations is None else "observations"
    caption = f"A histogram of single {single}." + " The lines mark the run's estimates." * bool(
        marks
    )
    options = {"marks": marks} if marks else {}
    parts: list[Any] = [described, Figure("histogram", caption, None, options, output.name)]
    is_event = output.statistic == "probability" and output.statistic_name in (None, "mean")
    ends = [described.quantiles[level] for level in (0.05, 0.95)]
    if ends[0] < ends[1] and ends != [0, 1]:
        low, high = (significant(end, 4) for end in ends)
        spread = (
            f"Nine in ten single {single} lie from {low} to {high}. That spread belongs to what is "
            "simulated, and no number of draws would narrow it."
        )
        parts.insert(0, spread)
    if output.trace is not None:  # an ECDF's band holds only for independent draws
        parts.append(Figure("trace", "The series from its start.", output=output.name))
        if described.std > 0:
            caption = "How long the series remembers, from its latest values."
            parts.append(Figure("autocorrelation", caption, output=output.name))
    elif not is_event and output.n_observations is None:
        caption = "The empirical distribution function, in a band that holds the whole curve."
        parts.append(Figure("ecdf", caption, output=output.name))
    return Section("Distribution" + ("" if name == SOLE_OUTPUT else f" of {name}"), parts)
