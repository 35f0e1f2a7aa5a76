"""Figures of a choice among options, and of a study of methods."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from mcstats.experiments.measures import MEASURES
from mcstats.reporting.plots import style
from mcstats.reporting.plots.estimates import draw_rows
from mcstats.results.decisions import Choice
from mcstats.results.methods import MOST_FAILED, MethodStudy
from mcstats.runtime import checks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_OPTIONS_DRAWN, MOST_CONDITIONS_NAMED = 30, 30

TITLES = {
    "bias": "bias",
    "empirical_se": "empirical standard error",
    "model_se": "model standard error",
    "rmse": "root mean squared error",
    "coverage": "coverage",
    "power": "power",
}


def options(result: Choice, *, ax: "Axes | None" = None) -> "Axes":
    """Each option's estimate and interval; of many, those of the 30 that lasted longest.

    Examples
    --------
    >>> import mcstats as mc
    >>> def cost(rng, stock):
    ...     return stock + 4 * max(rng.poisson(20) - stock, 0)
    >>> choice = mc.select_best(cost, {"stock": [10, 17, 23]}, best="min", indifference=0.2, seed=1)
    >>> ax = mc.plots.options(choice)
    """
    names = list(result.estimates)[:MOST_OPTIONS_DRAWN]
    ax = style.axes(ax, result.quantity, "")
    draw_rows(ax, [result[name] for name in names])
    if result.best is not None:
        ax.plot(
            result[result.best].value,
            0,
            "D",
            color=style.VERMILION,
            mfc="none",
            ms=9,
            label="chosen",
        )
    ax.set_yticks(range(len(names)), list(map(style.literal, names)))
    style.legend(ax)
    return ax


def dropouts(result: Choice, *, ax: "Axes | None" = None) -> "Axes":
    """How many draws each option had before it was dropped.

    Examples
    --------
    >>> import mcstats as mc
    >>> def cost(rng, stock):
    ...     return stock + 4 * max(rng.poisson(20) - stock, 0)
    >>> choice = mc.select_best(cost, {"stock": [10, 17, 23]}, best="min", indifference=0.2, seed=1)
    >>> ax = mc.plots.dropouts(choice)
    """
    names = list(result.estimates)[:MOST_OPTIONS_DRAWN]
    ax = style.axes(ax, "draws", "")
    left = set(result.remaining)
    for is_left, colour, label in (
        (True, style.VERMILION, "not ruled out"),
        (False, style.BLUE, "ruled out"),
    ):
        if rows := [row for row, name in enumerate(names) if (name in left) == is_left]:
            ax.barh(rows, [result[names[row]].n for row in rows], 0.6, color=colour, label=label)
    ax.set_yticks(range(len(names)), list(map(style.literal, names)))
    ax.set_ylim(len(names) - 0.5, -0.5)
    style.legend(ax)
    return ax


def measure(result: MethodStudy, *, name: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """One measure of each method, with its interval, in a row for each condition.

    By default it is the coverage, or else the first measure that any method has.

    Examples
    --------
    >>> import mcstats as mc
    >>> def generate(rng, size):
    ...     return rng.normal(1, 2, size)
    >>> def wald(data):
    ...     return data.mean(), data.std(ddof=1) / len(data) ** 0.5
    >>> study = mc.method_study(generate, {"wald": wald}, {"size": [3, 30]}, truth=1, n=500, seed=1)
    >>> ax = mc.plots.measure(study, name="coverage")
    """
    name = name or next(filter(result.rows_of, ("coverage", *MEASURES)), "coverage")
    if not (rows := result.rows_of(checks.one_of("name", name, MEASURES))):
        raise ValueError(f"no condition of the study has a result for the {TITLES[name]}")
    labels = list(dict.fromkeys(map(result.conditions_of, rows)))
    heights, count = {label: height for height, label in enumerate(labels)}, len(result.methods)

    def of_method(method: str, measure: str) -> tuple[list[dict[str, Any]], Any]:
        own = [x for x in result.rows_of(measure) if x["method"] == method]
        own = [x for x in own if result.conditions_of(x) in heights]
        offset = 0.6 * ((result.methods.index(method) + 0.5) / count - 0.5)
        return own, np.array([heights[result.conditions_of(x)] for x in own]) + offset

    ax = style.axes(ax, TITLES[name], "")
    doubtful: list[tuple[float, float]] = []
    marks: Any = zip(result.methods, cycle(style.COLOURS), cycle(style.MARKERS))
    for method, colour, marker in marks:
        own, y = of_method(method, name)
        if not own:
            continue
        value, low, high = np.array(
            [[x[k] for k in ("value", "low", "high")] for x in own], float
        ).T
        ax.hlines(y, low, high, color=colour)
        ax.plot(value, y, marker, color=colour, ms=4, label=style.literal(method))
        is_doubtful = [x["failed"] > MOST_FAILED * x["replications"] for x in own]
        doubtful += zip(value[is_doubtful], y[is_doubtful], strict=True)
        if name == "model_se":
            spreads, y = of_method(method, "empirical_se")
            label = "empirical" if method == rows[0]["method"] else None
            ax.plot(np.array([x["value"] for x in spreads], float), y, "k|", ms=8, label=label)
    if doubtful:
        label = f"over {MOST_FAILED:.0%} failed"
        ax.plot(*np.transpose(doubtful), "o", color=style.GREY, mfc="none", ms=11, label=label)
    if name in ("bias", "coverage"):
        ideal, label = (0, "no bias") if name == "bias" else (result.nominal_level, "claimed")
        ax.axvline(ideal, color=style.GREY, linestyle="--", linewidth=1.3, label=label, zorder=1)
    every = -(-len(labels) // MOST_CONDITIONS_NAMED)
    ax.set_yticks(range(0, len(labels), every), list(map(style.literal, labels[::every])))
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=6)
    style.legend(ax)
    return ax
