"""The sections on a model's inputs: what they are, which drive it, and how it fails."""

import math
from typing import Any

from mcstats.analysis.tornado import LEAST_EXPLAINED, Tornado, tornado_of
from mcstats.reporting.document import Figure, Section
from mcstats.reporting.plots.inputs import MOST_BARS
from mcstats.reporting.standard.phrases import ends_of
from mcstats.results.drivers import RareEvent, Sensitivity, named
from mcstats.results.estimates import Result
from mcstats.results.tables import Table
from mcstats.runtime.text import about, listing
from mcstats.samplers.rare.replicates import IMPORTANCE


def of_inputs(result: Result) -> list[Section]:
    if (inputs := result.inputs) is None:
        return []
    caption = "The inputs. Nine in ten values of each lie between its 5% and 95% points."
    parts: list[Any] = [inputs.table.with_caption(caption)]
    if inputs.correlations:
        caption = "The rank correlations that were asked for. All other pairs are independent."
        parts.append(
            Table(["input", "other input", "rank correlation"], inputs.correlations, caption)
        )
    each = {output: found for output in inputs.outputs if (found := tornado_of(inputs, output))}
    drivers = [
        Section(f"What drives {named(output)}", _tornado(output, found, bool(inputs.correlations)))
        for output, found in each.items()
    ]
    return [*drivers, Section("Inputs", parts)]


def _tornado(output: str, found: Tornado, is_correlated: bool) -> list[Any]:
    (lead, (size, *_)), what = next(iter(found.bars.items())), named(output)
    explained = f"explains {found.explained:.0%} of the variation in the rank of {what}"
    if found.explained < LEAST_EXPLAINED:
        text = (
            f"Do not trust this chart's order: it {explained}, which is too little. An input may "
            "act in both directions, or only together with another; or the output may have few "
            "distinct values. Sobol indices, from a sensitivity analysis, allow for that."
        )
    elif found.hidden:
        text = (
            f"In most draws, {lead} moves {what} most. But {found.hidden} accounts for more of its "
            "variance, through values that are rare and large. This chart is of ranks, and so "
            "understates it."
        )
    else:
        text = (
            f"The input that moves {what} most is {lead}: as it rises, {what} "
            f"{'rises' if size > 0 else 'falls'}. The chart {explained}."
        )
    if is_correlated:
        text += " Each bar holds the other inputs fixed, even correlated ones."
    caption = (
        f"A tornado chart of {what}, from the first {found.n:,} evaluations. A bar is the change "
        "in its rank for a change in that input's, both in standard deviations. The lines are "
        "95% intervals."
    )
    rows = [(name, *bar) for name, bar in found.bars.items()]
    table = Table(
        ["input", "value", "low", "high"], rows, "The bars' lengths, and their intervals."
    )
    return [text, _rows("tornado", caption, len(found.bars), {"of": output}), table]


def of_sensitivity(result: Sensitivity) -> list[Section]:
    what, names = named(result.quantity), result.ranking
    meaning = (
        f"An input's first-order index is the share of the variance of {what} that knowing that "
        "input would remove, on average. Its total index is the share that would be left if all "
        "the others were known. The gap between the two is its interaction with other inputs."
    )
    if minor := [name for name in names if result[name, "total"].high < 0.02]:
        meaning += f" An input that involves under 2% could be held fixed: here, {listing(minor)}."
    caption = f"Each input's Sobol indices for {what}. The lines are their confidence intervals."
    table = result.to_table().with_caption(f"The Sobol indices. {ends_of(result)}")
    points = "scrambled Sobol" if result.engine == "sobol" else "random"
    method = (
        f"The model was evaluated {result.n:,} times: at pairs of {points} points, and at the "
        "first of each pair with one input at a time taken from the second. The estimators are "
        "Jansen's."
    )
    return [
        Section("Indices", [_rows("indices", caption, len(names)), meaning, table]),
        *of_inputs(result),
        Section("Method", [method]),
    ]


def of_rare_event(result: RareEvent) -> list[Section]:
    if math.isnan(result.value):
        return of_inputs(result)
    table = result.to_table().with_caption(
        f"The probability that {result.event}. {ends_of(result)}"
    )
    parts: list[Any] = [table]
    if 0 < result.value < 0.1:
        odds = about(float(f"{1 / result.value:.2g}"))
        text = (
            f"That is about 1 in {odds}. The reliability index is {result.reliability_index:.2f}: "
            "a normal value lies so many standard deviations above its mean with this probability."
        )
        parts.insert(0, text)
    if result.curve is not None:
        caption = (
            f"The probability that {named(result.quantity)} is {result.side} each threshold, on a "
            "log scale. The band holds at every threshold at once."
        )
        parts.append(Figure("exceedance", caption))
    sections = [Section("Probability", parts)]
    if result.ways:
        caption = (
            "Each way to fail that was found, its share of the probability, and about the most "
            "likely inputs that fail in that way. The distance is how far those are from the usual "
            "inputs, in standard deviations."
        )
        sections.append(Section("The ways to fail", [result.ways.with_caption(caption)]))
    if result.at_failure:
        caption = (
            f"Where each input lies when {result.event}, the most unusual first. A normal score of "
            "2 is the input's 97.7th percentile."
        )
        listed = result.at_failure.with_caption("The same, in the inputs' own units.")
        sections.append(
            Section(
                "The inputs at failure", [_rows("failures", caption, len(result.failures)), listed]
            )
        )
    return [*sections, *of_inputs(result), Section("Method", [_method_of(result)])]


def _method_of(result: RareEvent) -> str:
    if result.method.startswith(IMPORTANCE):
        return (
            "A pilot searched for the inputs that fail. The run then drew its inputs mostly near "
            "those, and weighted each draw by how much less likely it really is. This is "
            "importance sampling. The mean weighted failure is an unbiased estimate, and the "
            "interval comes from the spread of independent groups of draws, or replicates."
        )
    if result.levels:
        return (
            "Splitting reaches a rare event through nearer thresholds. A replicate keeps the "
            "inputs that pass one threshold, varies them at random, and counts how many pass the "
            "next. The product of those shares is an unbiased estimate, and the interval comes "
            "from the spread of independent replicates."
        )
    return "The inputs were drawn plainly, and the interval is Clopper and Pearson's."


def _rows(plot: str, caption: str, count: int, options: dict[str, Any] | None = None) -> Figure:
    if count > MOST_BARS:
        caption += f" Only the largest {MOST_BARS} are drawn."
    return Figure(plot, caption, options=options or {}, height=1.5 + 0.35 * min(count, MOST_BARS))
