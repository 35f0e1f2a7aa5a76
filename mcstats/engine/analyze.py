"""`analyze`: the result for output that already exists."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from numpy.typing import NDArray

from mcstats.analysis import data as samples
from mcstats.inference.estimator import Tally
from mcstats.inference.question import Question
from mcstats.inference.stopping import Watch
from mcstats.inference.verdict import Judge
from mcstats.results.estimates import Result
from mcstats.runtime.streams import Schedule
from mcstats.samplers.base import Dependence, Draws, Model

# Growing blocks give the report its figure of convergence, but cost too much for a wide table.
_GROWING = Schedule(first=8, largest=2**17, parts=4)
_WHOLE = Schedule(first=2**17, largest=2**17)
_WIDE = 20


def analyze(
    data: Any,
    correlated: bool = False,
    *,
    tol: float | None = None,
    rtol: float | None = None,
    quantile: float | Iterable[float] | None = None,
    target: Hashable | Iterable[Hashable] | None = None,
    confidence_level: float = 0.95,
    ratios: Mapping[str, tuple[Hashable, Hashable]] | None = None,
) -> Result:
    """Estimate the mean of output that already exists, and say whether there is enough of it.

    Parameters
    ----------
    data : array_like, dict of them, or DataFrame
        One output, or several of the same length. Of a DataFrame, the columns of numbers are used,
        and a note names the rest.
    correlated : bool
        Whether the values are one long run, each depending on those before. If so, they are
        read as a `Chain` is. If not, and they clearly are, the result warns.
    tol, rtol : float, optional
        If given, ``converged`` says whether the data meet it, and ``n_needed`` how many would.
    quantile, target, confidence_level, ratios
        As for `estimate`.

    Examples
    --------
    >>> import mcstats as mc
    >>> mc.analyze([4, 7, 13, 16]).value
    10.0
    """
    notes: list[str] = []
    if samples.is_frame(data):
        data, notes = _numeric_part(data)
    columns = _columns(data)
    n = len(next(iter(columns.values())))
    has_tolerance = tol is not None or rtol is not None
    question = Question.checked(
        tol=tol,
        rtol=rtol,
        n=None if has_tolerance else n,
        quantile=quantile,
        target=target,
        confidence_level=confidence_level,
        ratios=ratios,
    )
    settings = {k: v for k, v in question.settings.items() if k != "n"}
    question = dataclasses.replace(
        question, settings=settings | ({"correlated": True} if correlated else {})
    )
    judge = question.judge(_Data(correlated), seed=None, sequential=False)
    judge = dataclasses.replace(judge, guesses=True, notes=judge.notes + notes)
    schedule = _WHOLE if len(columns) > _WIDE else _GROWING
    # A quantile's window would lose track of data that came sorted.
    total, history = _fold(judge, columns, Schedule(n, n) if quantile is not None else schedule)
    return judge.result(total, Watch(), history, _verdict(judge, total))


class _Data(Model):
    name = "the data"
    unit = "values"

    def __init__(self, correlated: bool) -> None:
        self.dependence = Dependence.CHAIN if correlated else Dependence.INDEPENDENT


def _numeric_part(frame: Any) -> tuple[dict[Any, Any], list[str]]:
    """The columns of numbers, and a note on the rest."""
    if not frame.columns.is_unique:
        raise ValueError("data has two columns of the same name: rename one")
    names = [*samples.numeric_columns(frame), *samples.object_columns(frame)]
    columns = {name: frame[name] for name in names}
    return columns, samples.left_out(frame, columns)


def _columns(data: Any) -> dict[str, NDArray[Any]]:
    if not isinstance(data, Mapping):
        return {samples.name_of_data(data): samples.as_numbers(data)}
    if not data:
        raise ValueError("data has no numeric column")
    columns = {str(key): samples.as_numbers(data[key], repr(str(key))) for key in data}
    if len(columns) < len(data):
        raise ValueError("data has two columns whose names read the same: rename one")
    if len(lengths := sorted({len(column) for column in columns.values()})) > 1:
        raise ValueError(
            f"the columns must be of one length, but run from {lengths[0]:,} to {lengths[-1]:,}: "
            "analyse them one at a time"
        )
    return columns


def _fold(
    judge: Judge, columns: dict[str, NDArray[Any]], schedule: Schedule
) -> tuple[Tally, list[tuple[Any, ...]]]:
    estimator = judge.estimator
    total, history = None, []
    for block in schedule.blocks(len(next(iter(columns.values())))):
        draws: Draws = {k: x[block.start : block.start + block.keep] for k, x in columns.items()}
        total = estimator.fold(total, estimator.summarise(draws, block.start))
        history.append(judge.progress(total, judge.read_targets(total)))
    assert total is not None
    return total, history


def _verdict(judge: Judge, total: Tally) -> str:
    tolerance = judge.rule.goal.tolerance
    if tolerance is None:
        return "n"
    varied = [x for x in judge.read_targets(total).values() if not x.constant]
    enough = varied and all(tolerance.met_by(x) and not x.doubt for x in varied)
    return "tolerance" if enough else "data"
