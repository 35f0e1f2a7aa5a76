"""`sweep`: how does the answer vary with the parameters?"""

import dataclasses
import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

from mcstats.engine.execution import final_result
from mcstats.engine.specification import Specification
from mcstats.results.base import BaseResult, as_row
from mcstats.results.estimates import Estimate, Result, is_category, is_itemised, subject
from mcstats.results.tables import Table
from mcstats.runtime.errors import MODEL_ERRORS, Interrupted, raised
from mcstats.runtime.progress import SlowNotice
from mcstats.runtime.streams import Purpose, Seed, derived_seed
from mcstats.runtime.text import rounded, significant
from mcstats.runtime.warning_codes import Coded
from mcstats.runtime.workers import Workers, open_pool
from mcstats.samplers import registry
from mcstats.samplers.base import name_of, stable_text
from mcstats.samplers.functions import distribution_name
from mcstats.samplers.seeded import Seeded, seeded_factory
from mcstats.statistics.intervals import event_reading
from mcstats.storage.checkpoints import PathLike, Refused, opened
from mcstats.storage.records import Record, Transient, encode

if TYPE_CHECKING:
    import pandas as pd

MOST_POINTS = 100_000

_FIGURES = ("value", "low", "high", "standard_error", "n", "stop_reason")


@dataclass(frozen=True, eq=False)
class Point(Record):
    """One combination of `parameters`, with its `result` or else the `failure` that ended it."""

    kind = "sweep-point"

    parameters: dict[str, Any]
    result: Result | None = None
    failure: str | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sweep(BaseResult):
    """What `sweep` finds.

    Attributes
    ----------
    table : DataFrame
        A row for each combination: its parameters, then its first target's figures. Further
        targets, and any other `statistics`, have columns of their own. A failed point has the
        ``stop_reason`` "failed".
    points : list
        Each has its ``parameters``, and its ``result`` (without the draws) or its ``failure``.
    stop_reason : str
        "interrupted", "failed" if any point did, or else that of a point that fell short.
    """

    kind = "sweep"

    model: str
    points: list[Point]
    stop_reason: str
    seed: int
    settings: dict[str, Any]

    @property
    def table(self) -> "pd.DataFrame":
        return self.to_frame()

    def __len__(self) -> int:
        return len(self.points)

    def __iter__(self) -> Iterator[Point]:
        return iter(self.points)

    def headline(self) -> str:
        done = [(x, point.parameters) for point, x in leads(self) if x and not math.isnan(x.value)]
        if not done:
            return "No point of the sweep gave an estimate."
        done.sort(key=lambda x: x[0].value)
        least, most = (f"{_with_error(x)} at {_shown(at)}" for x, at in (done[0], done[-1]))
        points = f"{len(done):,} points" if len(done) > 1 else "1 point"
        return f"{subject(done[0][0])} runs from {least} to {most}, over {points}."

    def to_table(self) -> Table:
        names = list(self.points[0].parameters)
        further = names_in(self)[1:]
        columns = [*_FIGURES, *(k + end for k in further for end in ("", "_low", "_high"))]
        rows = []
        others = [estimates_of(self, name) for name in further]
        for place, (point, lead) in enumerate(leads(self)):
            found = point.result
            row = [getattr(lead, name, None) for name in _FIGURES[:4]]
            row += [found.n, found.stop_reason] if found else [None, "failed"]
            row += [getattr(x[place], figure, None) for x in others for figure in _FIGURES[:3]]
            rows.append([*point.parameters.values(), *row])
        return Table([*names, *(f"result_{x}" if x in names else x for x in columns)], rows)


def names_in(sweep: Sweep) -> list[str]:
    """The estimates that it shows: the first target, the others, and any other `statistics`."""
    results = [x.result for x in sweep.points if x.result]
    names = [x.name for x in results[:1]] + [k for x in results for k in x.targets]
    if is_itemised(sweep.settings):
        names += [k for x in results for k in x.outputs]
    return list(dict.fromkeys(names))


def leads(sweep: Sweep) -> list[tuple[Point, Estimate | None]]:
    """Each point with its estimate of the first target, which a point may lack."""
    return list(zip(sweep.points, estimates_of(sweep, _lead_name(sweep)), strict=True))


def estimates_of(sweep: Sweep, name: str) -> list[Estimate | None]:
    """At each point. A category that a point never gave has a probability of 0 there."""
    each = [point.result.outputs if point.result else {} for point in sweep.points]
    known = next((outputs[name] for outputs in each if name in outputs), None)

    def unseen(outputs: dict[str, Estimate]) -> Estimate | None:
        siblings = (x for x in outputs.values() if known and x.output == known.output)
        if (other := next(filter(is_category, siblings), None)) is None:
            return None
        level = other.confidence_level
        figures = event_reading(0, other.n, level).interval_fields(level)
        return dataclasses.replace(other, name=name, **figures)

    return [as_row(outputs[name]) if name in outputs else unseen(outputs) for outputs in each]


def _lead_name(sweep: Sweep) -> str:
    return next((x.result.name for x in sweep.points if x.result), "")


def sweep(
    factory: str | Callable[..., Any],
    grid: Mapping[str, Iterable[Any]],
    *,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    progress: bool = False,
    **keywords: Any,
) -> Sweep:
    """Estimate a model at every combination of some parameters, each to its own tolerance.

    A point's draws depend only on the seed and its own parameters, so adding points changes no
    other. Among lambdas, distributions and other objects that do not print their contents, that
    holds for values added at the end. A point that fails is reported as failed, and the rest go on.

    Parameters
    ----------
    factory : callable or str
        Takes the parameters as keywords, and returns a sampler, as a `Program` does. Or a
        registered name, or a `seeded` function that takes them beside its seed.
    grid : dict
        Each parameter's values.
    seed, workers, checkpoint, progress
        As for `estimate`.
    **keywords
        What each point is asked for: `estimate`'s ``tol``, ``statistics`` and so on.

    Examples
    --------
    >>> import mcstats as mc
    >>> found = mc.sweep("dicecoin", {"coins": [1, 2, 4]}, tol=0.02, seed=1)
    >>> found.table["value"].round().tolist()
    [4.0, 7.0, 18.0]
    """
    specification, combinations = Specification.checked(**keywords), _combinations(grid)
    name = factory if isinstance(factory, str) else name_of(factory)
    make = registry.find_factory(factory) if isinstance(factory, str) else factory
    if isinstance(make, Seeded):
        make = seeded_factory(make.function, combinations[0])
    if not callable(make):
        raise ValueError(f"factory must be a function or a registered name, got {factory!r}")
    registry.checked_arguments(name, make, dict.fromkeys(combinations[0]))

    points: list[Point] = []
    interrupted = False
    with open_pool(workers) as pool, opened(checkpoint, f"sweep({name})", seed) as saved:
        how = {"workers": pool, "checkpoint": saved, "progress": progress, "notice": SlowNotice()}
        try:
            for values in combinations:
                parameters = {name: x.value for name, x in values.items()}
                labels = {name: x.label for name, x in values.items()}
                key, entry = _keys(values)
                place = hashlib.sha256(key.encode()).digest()[:16]
                own_seed = derived_seed(saved.seed, Purpose.SWEEP, *place)
                try:
                    sampler = specification.sampler(registry.build(name, make, parameters))
                    result = final_result(sampler, specification, seed=own_seed, name=entry, **how)
                    points.append(_point(labels, result))
                except Refused:
                    raise
                except MODEL_ERRORS as error:
                    problem = str(error) if isinstance(error, ValueError) else f"it {raised(error)}"
                    points.append(Point(labels, failure=problem))
        except KeyboardInterrupt as interrupt:
            interrupted = True
            if partial := getattr(interrupt, "result", None):
                points.append(_point(labels, partial))

    found = Sweep(
        model=name,
        points=points,
        stop_reason="interrupted" if interrupted else _stop_reason(points),
        seed=saved.seed,
        settings=specification.settings,
        warnings=[warning for point in points for warning in _warnings(point)],
    )
    if interrupted:
        unfinished = Coded(
            "interrupted",
            f"The sweep is unfinished: it reached {len(points)} of {len(combinations)} points.",
        )
        found = dataclasses.replace(found, warnings=[unfinished, *found.warnings])
        raise Interrupted(found if points else None)
    return saved.with_save_warning(found)


@dataclass(frozen=True)
class _Value:
    """A parameter's value, with a `text` that is the same in every process."""

    value: Any
    text: str
    #: What tells it from other values of the same text, if there are any.
    tag: str = ""
    #: Whether it is the first of that text. Its seed ignores its tag, as it would if it were alone.
    is_first: bool = True

    @property
    def label(self) -> Any:
        """What the table shows."""
        value = self.value
        if self.tag or _is_distribution(value):
            return self.tag or _name(value)
        is_plain = isinstance(value, str) or (isinstance(value, Real) and math.isfinite(value))
        try:
            return encode(value) if is_plain or value is None else stable_text(value)
        except ValueError:  # a Fraction, say
            return float(value)


def _combinations(grid: Any) -> list[dict[str, _Value]]:
    if not isinstance(grid, Mapping) or not grid:
        raise ValueError(
            f'the grid is empty: give a dict such as {{"load": [0.5, 0.9]}}, not {grid!r}'
        )
    axes = {}
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ValueError(f"the grid must list the values of {name!r}, got {values!r}")
        axes[str(name)] = list(itertools.islice(values, MOST_POINTS + 1))
        if not axes[str(name)]:
            raise ValueError(f"the grid is empty: it has no value of {name!r}")
    if math.prod(map(len, axes.values())) > MOST_POINTS:
        raise ValueError(f"the grid has more than {MOST_POINTS:,} points")
    points = itertools.product(*map(_told_apart, axes.values()))
    return [dict(zip(axes, values, strict=True)) for values in points]


def _told_apart(values: list[Any]) -> list[_Value]:
    alike: dict[str, list[Any]] = {}
    places = []
    for value in values:
        is_whole = isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0
        text = stable_text(int(value) if is_whole else value)  # 4 may be written 4.0
        others = alike.setdefault(text, [])
        place = next((i for i, x in enumerate(others) if _same(x, value)), len(others))
        others[place : place + 1] = [value]
        places.append((value, text, place))
    tags = {text: _tags(others) if len(others) > 1 else [""] for text, others in alike.items()}
    return [_Value(value, text, tags[text][place], place == 0) for value, text, place in places]


def _tags(values: list[Any]) -> list[str]:
    """Each one's name, numbered where several have the same."""
    names = list(map(_name, values))
    counts, numbers = Counter(names), {name: itertools.count(1) for name in names}
    return [f"{name} #{next(numbers[name])}" if counts[name] > 1 else name for name in names]


def _name(value: Any) -> str:
    if _is_distribution(value):
        return distribution_name(value)
    return name_of(value) if callable(value) else stable_text(value)


def _is_distribution(value: Any) -> bool:
    return hasattr(value, "dist") and hasattr(value, "kwds")  # as SciPy's frozen ones do


def _same(one: Any, other: Any) -> bool:
    try:
        return one is other or bool(one == other)
    except (ValueError, TypeError):  # arrays compare by element
        return False


def _keys(values: dict[str, _Value]) -> tuple[str, str]:
    """A point's names for its seed and in a checkpoint, however its parameters are ordered."""
    ordered = sorted(values.items())
    texts = (f"{name}={x.text}{'' if x.is_first else x.tag}" for name, x in ordered)
    key = f"point({', '.join(texts)})"
    return key, key + "".join(x.tag for _, x in ordered)


def _point(labels: dict[str, Any], result: Result) -> Point:
    unkept: dict[str, Any] = {"draws": None, "trace": None, "traces": None}
    outputs = {k: dataclasses.replace(x, **unkept) for k, x in result.outputs.items()}
    lean = dataclasses.replace(result, outputs=outputs, history=[], inputs=None, solver=Transient())
    return Point(labels, lean)


def _stop_reason(points: list[Point]) -> str:
    reasons = [str(point.result.stop_reason) if point.result else "failed" for point in points]
    return max(reasons, key=lambda reason: (reason == "failed", reason not in ("tolerance", "n")))


def _warnings(point: Point) -> list[str]:
    where = _shown(point.parameters)
    if point.result is None:
        return [Coded("point_failed", f"The point {where} failed: {point.failure}")]
    return [f"At {where}: " + warning for warning in point.result.warnings]


def _with_error(estimate: Estimate) -> str:
    reach = max(estimate.high - estimate.value, estimate.value - estimate.low)
    if not 0 < reach < math.inf:
        return significant(estimate.value, 4)
    size = max(abs(estimate.value), reach)
    return f"{rounded(estimate.value, reach, size)} ± {rounded(reach, reach, size)}"


def _shown(parameters: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in parameters.items())
