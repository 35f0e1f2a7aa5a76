"""`analyze`: the result for output that already exists."""

import dataclasses
import gc
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from mcstats.analysis.columns import columns_of
from mcstats.engine.run import Run
from mcstats.engine.source import Source
from mcstats.engine.specification import Specification
from mcstats.results.estimates import Result
from mcstats.runtime.streams import Schedule
from mcstats.samplers.data import Data
from mcstats.statistics.request import Statistics, omits
from mcstats.stopping.criteria import Tol
from mcstats.stopping.precision import ExistingData

# Growing blocks give the report its figure of convergence, but cost too much for a wide table.
_GROWING = Schedule(first=8, largest=2**17, parts=4)
_WHOLE = Schedule(first=2**17, largest=2**17)
_WIDE, _VERY_WIDE = 20, 1000


def analyze(
    data: Any,
    correlated: bool = False,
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
    correlated : bool
        Whether the values are a long run, or several, in which each depends on those before. If
        not, and they clearly are, the result warns. `chain` and ArviZ's data imply it.
    chain : str, optional
        The column of a table that says which chain each row is from.
    tol, rtol : float or dict, optional
        If given, ``converged`` says whether the data meet it, and ``n_needed`` how many would.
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
    columns, notes, chains = columns_of(data, correlated, chain, omits(missing))
    correlated = correlated or chains is not None
    chains = chains if len(chains or ()) > 1 else None
    n = len(next(iter(columns.values())))
    has_tolerance = tol is not None or rtol is not None
    specification = Specification.checked(
        tol=tol,
        rtol=rtol,
        n=None if has_tolerance else n,
        statistics=statistics,
        derived=derived,
        quantile=quantile,
        target=target,
        confidence_level=confidence_level,
        joint=joint,
        ratios=ratios,
        missing=missing,
    )
    settings = {k: x for k, x in specification.settings.items() if k != "n"}
    settings |= {"correlated": True} if correlated else {}
    settings |= {"chains": len(chains)} if chains else {}
    schedule = _WHOLE if len(columns) > _WIDE else _GROWING
    if chains or specification.request.has_ranks:  # a window would lose track of sorted data
        schedule = Schedule(n, n)
    sampler = specification.sampler(Data(columns, correlated, schedule, chains or {}))
    estimator = specification.estimator(sampler, sequential=False)
    rule = ExistingData(dataclasses.replace(estimator.criteria, cap=n), first_look=n)
    about = {"seed": None, "settings": settings, "notes": specification.notes(sampler) + notes}
    with _collector_paused() if len(columns) > _VERY_WIDE else nullcontext():
        (result,) = Run(Source(sampler, 0), estimator, rule).results(False, False, **about)
    return result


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
