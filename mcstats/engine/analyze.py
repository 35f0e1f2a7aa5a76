"""`analyze`: the result for output that already exists."""

import dataclasses
import gc
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.analysis.columns import Columns, columns_of, identifies_runs
from mcstats.analysis.data import is_frame
from mcstats.designs.order import are_dependent, are_sorted
from mcstats.designs.ordered import Ordered, dependence_note, sorted_note
from mcstats.engine.driver import Execution, execute
from mcstats.engine.specification import Specification
from mcstats.engine.wide import WideTable
from mcstats.results.estimates import Result
from mcstats.runtime.arrays import Floats
from mcstats.runtime.progress import SlowNotice
from mcstats.runtime.seeds import Schedule
from mcstats.runtime.text import listing
from mcstats.samplers.columns import length_of
from mcstats.samplers.data import Data
from mcstats.samplers.streams import Streams
from mcstats.statistics.request import Statistics, omits
from mcstats.stopping.criteria import Tol
from mcstats.stopping.precision import ExistingData

# Growing blocks give the report its figure of convergence, but cost too much for a wide table.
_GROWING = Schedule(first=8, largest=2**17, parts=4)
_WHOLE = Schedule(first=2**17, largest=2**17)
_WIDE, _VERY_WIDE = 20, 1000
# How seldom a table of independent rows is taken for a series.
_FALSE_ALARM = 0.01
# Values that change fewer times than this may be in order by chance.
_FEWEST_SORTED = 7
_MOST_TESTED_AT_ONCE = 2**16


def analyze(
    data: Any,
    correlated: bool | None = None,
    *,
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
) -> Result:
    """Estimate statistics of output that already exists, and say whether there is enough of it.

    Parameters
    ----------
    data : array_like, dict of them, or table
        One output, or several of the same length. Of a pandas, polars or Arrow table, the columns
        of numbers are used, and a note names the rest. Several chains may be an array of chains ×
        draws, a list of arrays of any lengths, a dict of either, a list of tables, or ArviZ's data.
    correlated : bool, optional
        Whether the values are a long run, or several, in which each depends on those before. Such
        a run's warm-up is dropped. `chain` and ArviZ's data imply it. By default the rows' order
        is tested: if it shows dependence, the interval is widened, and no row is dropped.
    chain : str, optional
        The column of a table that says which chain each row is from.
    tol, rtol : float or dict, optional
        If given, ``converged`` says whether the data meet it, and ``n_needed`` how many would.
        The interval then stays valid if you add runs and ask again, until there are enough.
    statistics, derived, quantile, target, confidence_level, joint, ratios, missing
        As for `estimate`. Each interval stands alone, unless `joint` or `target` is given.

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
    """
    if correlated is None and chain is None:
        _refuse_several_tables(data)
    columns = columns_of(data, bool(correlated), chain, omits(missing))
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
    return analyzed(columns, correlated, len(columns.values), keywords)


def analyzed(
    given: Columns, correlated: bool | None, series_tested: int, keywords: dict[str, Any]
) -> Result:
    """A false alarm about the rows' order is as rare for so many series as it is for one."""
    with _collector_paused() if len(given.values) > _VERY_WIDE else nullcontext():
        return _analyzed(given, correlated, series_tested, keywords)


def _analyzed(
    given: Columns, correlated: bool | None, series_tested: int, keywords: dict[str, Any]
) -> Result:
    columns, notes, chains, doubts = given
    correlated = True if chains is not None else correlated
    chains = chains if len(chains or ()) > 1 else None
    n = len(next(iter(columns.values())))
    has_tolerance = keywords["tol"] is not None or keywords["rtol"] is not None
    specification = Specification.checked(**keywords, n=None if has_tolerance else n)
    settings = {k: x for k, x in specification.settings.items() if k != "n"}
    settings |= {} if correlated is None else {"correlated": bool(correlated)}
    settings |= {"chains": len(chains)} if chains else {}

    dependent, untested = _order(columns, series_tested) if correlated is None else ([], [])
    if untested:
        notes = [*notes, sorted_note(f" of {listing(untested, 5)}" if len(columns) > 1 else "")]
    schedule = _WHOLE if len(columns) > _WIDE else _GROWING
    # A window would lose track of sorted data.
    if chains or dependent or specification.request.has_ranks:
        schedule = Schedule(n, n)
    wide = None
    is_of_plain_means = settings.keys() <= {"confidence_level", "correlated"}
    if len(columns) > _VERY_WIDE and is_of_plain_means and not (correlated or dependent):
        wide = WideTable(columns, specification.criteria.confidence_level)
        columns = wide.rest
    data = Data(columns, bool(correlated), schedule, chains or {})
    streams = Streams.of(data.omitting() if specification.request.omits else data)
    design = None
    if dependent:
        design = Ordered(streams.info, has_tolerance, dependent=frozenset(dependent))
        whose = f" of {listing(dependent, 5)}" if len(columns) > 1 else ""
        notes = [*notes, dependence_note(whose)]
    # Whoever asks again after each batch of runs is stopping on the interval's width.
    plan = specification.plan(streams, design)
    rule = ExistingData(dataclasses.replace(plan.rule.criteria, cap=n), first_look=n)
    plan = dataclasses.replace(plan, rule=rule, settings=settings, notes=(*plan.notes, *notes))
    result = execute(plan, Execution(seed=0, notice=SlowNotice(is_said=True)))
    if wide:
        result = wide.completed(result)
    if not doubts:
        return result
    return dataclasses.replace(result, warnings=[*doubts, *result.warnings])._judged()


def _refuse_several_tables(data: Any) -> None:
    """`read` records the column that tells a file's tables apart."""
    parts = data.attrs.get("parts") if is_frame(data) else None
    if parts is not None and parts in data and data[parts].nunique() > 1:
        raise ValueError(
            f"the rows are several tables or runs, which {parts!r} tells apart: take one at a "
            f"time, give chain={parts!r} if they are chains, or correlated=False to pool them"
        )


def _order(columns: dict[str, NDArray[Any]], series_tested: int) -> tuple[list[str], list[str]]:
    """The columns whose order shows dependence; and the sorted ones, whose order says nothing."""
    dependent, untested = set[str](), set[str]()
    for names, rows in _series(columns):
        is_sorted = are_sorted(rows)
        changes = np.count_nonzero(rows[:, 1:] != rows[:, :-1], axis=1)
        untested.update(compress(names, is_sorted & (changes >= _FEWEST_SORTED)))
        if not is_sorted.all():
            is_dependent = are_dependent(rows, _FALSE_ALARM / series_tested)
            dependent.update(compress(names, is_dependent & ~is_sorted))
    return [x for x in columns if x in dependent], [x for x in columns if x in untested]


def _series(columns: dict[str, NDArray[Any]]) -> Iterator[tuple[list[str], Floats]]:
    """The columns' values as rows, many at a time. One that has gaps comes alone, without them."""
    names = [name for name, column in columns.items() if not identifies_runs(name, column)]
    step = max(_MOST_TESTED_AT_ONCE // length_of(columns), 1)
    for some in (names[start : start + step] for start in range(0, len(names), step)):
        rows = np.array([columns[name] for name in some], float)
        has_gaps = np.isnan(rows).any(axis=1)
        yield list(compress(some, ~has_gaps)), rows[~has_gaps]
        for name, row in zip(compress(some, has_gaps), rows[has_gaps], strict=True):
            yield [name], row[None, ~np.isnan(row)]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Python would search each column's objects for garbage again and again, and find none."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
