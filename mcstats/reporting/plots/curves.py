"""Figures of an estimate against a parameter."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from mcstats.experiments.grids import shown
from mcstats.experiments.sample_size import SampleSize
from mcstats.experiments.sweep_results import Sweep, estimates_of, longest_axis, names_in, values_in
from mcstats.reporting.plots import style
from mcstats.reporting.plots.bands import overlaid
from mcstats.results.curves import Curve
from mcstats.results.estimates import label_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_IN_LEGEND = 12


def sweep(
    result: Sweep,
    *,
    name: str | None = None,
    along: str | None = None,
    exact: Sequence[float] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Each point's estimate and interval against one parameter, with a line for the others.

    `name` picks an estimate other than the first target's. `along` is by default the parameter with
    the most values. `exact` has a value for each point. Curves are overlaid instead.

    Examples
    --------
    >>> import mcstats as mc
    >>> def wait(rng, servers):
    ...     return rng.exponential(6 / servers)
    >>> found = mc.sweep(wait, {"servers": [1, 2, 3]}, rtol=0.05, seed=1)
    >>> ax = mc.plots.sweep(found, exact=[6, 3, 2])
    """
    from matplotlib.transforms import ScaledTranslation

    name = name or next(iter(names_in(result)), "")
    own = {shown(x.parameters): x.outputs.get(name) for x in result.points}
    if curves := {k: x for k, x in own.items() if isinstance(x, Curve)}:
        return overlaid(curves, "", ax)
    names, values = list(result.points[0].parameters), values_in(result)
    along = along or longest_axis(result)
    if along not in names:
        raise ValueError(f"along must be one of {', '.join(names)}; got {along!r}")
    is_numeric = all(type(x) in (int, float) for x in values[along])
    others = [k for k in names if k != along and len(values[k]) > 1]
    lines: dict[str, list[Any]] = {}
    truths = [np.nan] * len(result.points) if exact is None else exact
    estimates = estimates_of(result, name)
    for point, found, truth in zip(result.points, estimates, truths, strict=True):
        if found is not None:
            x = (
                point.parameters[along]
                if is_numeric
                else values[along].index(point.parameters[along])
            )
            label = ", ".join(f"{k}={point.parameters[k]}" for k in others)
            lines.setdefault(label, []).append((x, found.value, found.low, found.high, truth))
            measured = label_of(found)
    if not lines:
        raise ValueError(
            f"no point of the sweep has an estimate{f' {name!r}' if name else ''} to draw"
        )

    ax = style.axes(ax, along, measured)
    marks = zip(
        lines.items(), cycle(style.COLOURS if others else [style.BLUE]), cycle(style.MARKERS)
    )
    for index, ((label, rows), colour, marker) in enumerate(marks):
        x, value, low, high, truth = np.array(sorted(rows)).T
        # Side by side, so that one line's intervals do not hide another's.
        inches = 0.04 * (index - (len(lines) - 1) / 2) if len(lines) <= _MOST_IN_LEGEND else 0.0
        aside = ax.transData + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
        bars = ax.vlines(x, low, high, color=colour)
        joined = "-" if is_numeric and exact is None else "none"
        label = style.literal(label or "estimate and interval")
        [line] = ax.plot(x, value, color=colour, marker=marker, ms=4, lw=1, ls=joined, label=label)
        bars.set_transform(aside)
        line.set_transform(aside)
        if exact is not None:
            ax.plot(x, truth, **style.REFERENCE, zorder=1, label=None if index else "exact")
    if "threshold" in result.settings and name == names_in(result)[0]:
        ax.axhline(result.settings["threshold"], **style.THRESHOLD)
    if not is_numeric:
        ax.set_xticks(range(len(values[along])), [style.literal(x) for x in values[along]])
    elif min(values[along]) > 0 and max(values[along]) >= 1000 * min(values[along]):
        ax.set_xlabel(style.literal(f"{along} (log scale)"))
        style.log_scale(ax, "x")
    elif all(type(x) is int for x in values[along]):
        ax.locator_params(axis="x", integer=True)
    if len(lines) <= _MOST_IN_LEGEND:
        style.legend(ax)
    return ax


def power_curve(result: SampleSize, *, ax: "Axes | None" = None) -> "Axes":
    """The power at each size that the search tried, with the sizes that it cannot rule out.

    Examples
    --------
    >>> import mcstats as mc
    >>> def finds_a_defect(rng, n):
    ...     return rng.binomial(n, 0.2) > 0
    >>> found = mc.find_sample_size(finds_a_defect, power=0.8, seed=1)
    >>> ax = mc.plots.power_curve(found)
    """
    n, value, low, high, _ = np.array(result.curve.rows, float).T
    ax = style.axes(ax, "sample size", "power")
    ax.vlines(n, low, high, color=style.BLUE, linewidth=1)
    ax.plot(n, value, "o", color=style.BLUE, ms=3, label="estimate and interval")
    ax.axhline(result.target_power, **style.REFERENCE, label="target")
    if result.n is not None:
        ends = result.n_low - 0.5, (result.n_high or n[-1]) + 0.5
        ax.axvspan(*ends, color=style.ORANGE, alpha=0.35, lw=0, label="not ruled out")
    if n[-1] > 30 * n[0]:
        style.log_scale(ax, "x")
    style.legend(ax)
    return ax
