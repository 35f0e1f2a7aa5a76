"""`analyze`: the result for output that already exists."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from numpy.typing import NDArray

from mcstats.analysis import data as samples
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
_WIDE = 20


def analyze(
    data: Any,
    correlated: bool = False,
    *,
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
        of numbers are used, and a note names the rest.
    correlated : bool
        Whether the values are one long run, each depending on those before. If so, they are
        read as a `Chain` is. If not, and they clearly are, the result warns.
    tol, rtol : float or dict, optional
        If given, ``converged`` says whether the data meet it, and ``n_needed`` how many would.
    statistics, derived, quantile, target, confidence_level, joint, ratios, missing
        As for `estimate`. Each interval stands alone, unless `joint` or `target` is given.

    Examples
    --------
    >>> import mcstats as mc
    >>> mc.analyze([4, 7, 13, 16]).value
    10.0
    """
    notes: list[str] = []
    has_gaps = omits(missing)
    if samples.is_frame(data := samples.in_pandas(data)):
        data, notes = _numeric_part(data, has_gaps)
    columns = _columns(data, has_gaps)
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
    schedule = _WHOLE if len(columns) > _WIDE else _GROWING
    if specification.request.has_ranks:  # a window would lose track of data that came sorted
        schedule = Schedule(n, n)
    sampler = specification.sampler(Data(columns, correlated, schedule))
    estimator = specification.estimator(sampler, sequential=False)
    rule = ExistingData(dataclasses.replace(estimator.criteria, cap=n), first_look=n, holds=False)
    about = {"seed": None, "settings": settings, "notes": specification.notes(sampler) + notes}
    (result,) = Run(Source(sampler, 0), estimator, rule).results(False, False, **about)
    return result


def _numeric_part(frame: Any, has_gaps: bool) -> tuple[dict[Any, Any], list[str]]:
    """The columns of numbers, and a note on the rest."""
    if not frame.columns.is_unique:
        raise ValueError("data has two columns of the same name: rename one")
    names = [*samples.numeric_columns(frame), *samples.object_columns(frame, has_gaps)]
    columns = {name: frame[name] for name in names}
    return columns, samples.left_out(frame, columns)


def _columns(data: Any, has_gaps: bool) -> dict[str, NDArray[Any]]:
    def numbers(values: Any, what: str) -> NDArray[Any]:
        return samples.as_numbers(values, what, allows_gaps=has_gaps, may_omit=True)

    if not isinstance(data, Mapping):
        return {samples.name_of_data(data): numbers(data, "data")}
    if not data:
        raise ValueError("data has no numeric column")
    columns = {str(key): numbers(data[key], repr(str(key))) for key in data}
    if len(columns) < len(data):
        raise ValueError("data has two columns whose names read the same: rename one")
    if len(lengths := sorted({len(column) for column in columns.values()})) > 1:
        raise ValueError(
            f"the columns must be of one length, but run from {lengths[0]:,} to {lengths[-1]:,}: "
            "analyse them one at a time"
        )
    return columns
