"""`analyze`: the result for output that already exists, or for each group of its rows."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mcstats.analysis.roles import Roles
from mcstats.engine.analyze import analyzed
from mcstats.experiments.points import point_of, results_in, stop_reason_of, warnings_at
from mcstats.experiments.rows import Rows
from mcstats.experiments.sweep_results import Sweep, on_curves
from mcstats.statistics.request import Statistics, omits
from mcstats.stopping.criteria import Tol


def analyze(
    data: Any,
    correlated: bool | None = None,
    *,
    by: Hashable | Sequence[Hashable] | None = None,
    run: Hashable | None = None,
    time: Hashable | None = None,
    weights: Any = None,
    chain: Hashable | None = None,
    tol: Tol = None,
    rtol: Tol = None,
    statistics: Statistics = None,
    derived: Mapping[str, Callable[[Any], float]] | None = None,
    quantile: float | Iterable[float] | None = None,
    target: Hashable | Iterable[Hashable] | None = None,
    confidence_level: float = 0.95,
    joint: bool | None = None,
    ratios: Mapping[str, tuple[Hashable, Hashable]] | None = None,
    missing: str = "raise",
) -> Any:
    """Estimate statistics of output that already exists, and say whether there is enough of it.

    Parameters
    ----------
    data : array_like, dict of them, or table
        One output, or several of the same length. Of a pandas, polars or Arrow table, or a list of
        dicts, the columns of numbers are used, and a note names the rest. Several chains may be an
        array of chains × draws, a list of arrays of any lengths, a dict of either, a list of
        tables, or ArviZ's data.
    correlated : bool, optional
        Whether the values are a long run, or several, in which each depends on those before. Such
        a run's warm-up is dropped. `chain` and ArviZ's data imply it. By default the rows' order
        is tested: if it shows dependence, the interval is widened, and no row is dropped.
    by : str or list of str, optional
        Analyse each group of rows that share these columns by itself.
    run : str, optional
        The column that says which run each row is from. A run's rows are then its `Observations`,
        and the errors come from the runs. By default it is any column of run numbers that repeat,
        unless ``correlated=False``.
    time : str, optional
        With `run`, the column of times. A run's rows are then its curve.
    weights : str or array_like, optional
        The column of each row's weight: an importance weight, a duration or a count of repeats.
    chain : str, optional
        The column of a table that says which chain each row is from.
    tol, rtol : float or dict, optional
        If given, ``converged`` says whether the data meet it, and ``n_needed`` how many would.
        The interval then stays valid if you add runs and ask again, until there are enough.
    statistics, derived, quantile, target, confidence_level, joint, ratios, missing
        As for `estimate`. Each interval stands alone, unless `joint` or `target` is given.

    Returns
    -------
    Result
        Or with `by` a `Sweep`, which has a result for each group.

    Examples
    --------
    >>> import mcstats as mc
    >>> mc.analyze([4, 7, 13, 16]).value
    10.0
    >>> import numpy as np
    >>> draws = np.random.default_rng(1).normal(size=(4, 1000))
    >>> mc.analyze(draws, correlated=True).r_hat < 1.01
    True
    >>> draws[2] += 3
    >>> mc.analyze(draws, correlated=True).warning_codes
    ['chains_disagree']
    >>> rows = {"day": [1, 1, 2, 2, 2, 3], "wait": [4, 6, 9, 10, 11, 8]}
    >>> waits = mc.analyze(rows, run="day")
    >>> waits.value, waits.n, waits.n_observations
    (8.0, 3, 6)
    """
    keywords = {
        "tol": tol,
        "rtol": rtol,
        "statistics": statistics,
        "derived": derived,
        "quantile": quantile,
        "target": target,
        "confidence_level": confidence_level,
        "joint": joint,
        "ratios": ratios,
        "missing": missing,
    }
    rows = Rows.of(data, correlated, by, Roles(run, time, weights, chain), omits(missing))
    if rows.by:
        return _by_group(rows, keywords)
    columns = rows.columns()
    result = analyzed(columns, correlated, len(columns.values), keywords)
    settings, notes = rows.settings, rows.notes
    return replace(result, settings=result.settings | settings, notes=notes + result.notes)


def _by_group(rows: Rows, keywords: dict[str, Any]) -> Sweep:
    groups, points = rows.groups(), []
    for labels, columns in groups.items():
        result = analyzed(columns, rows.correlated, len(columns.values) * len(groups), keywords)
        points.append(point_of(dict(zip(map(str, rows.by), labels, strict=True)), result))
    shared = (x for x in result.notes if all(x in own.notes for own in results_in(points)))
    return Sweep(
        model="the data",
        points=points,
        stop_reason=stop_reason_of(points),
        seed=None,
        settings=result.settings | rows.settings,
        warnings=[warning for point in points for warning in warnings_at(point)],
        notes=[*rows.notes, *shared, *on_curves(points)],
    )
