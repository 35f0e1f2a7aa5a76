"""A run at each point of a grid, on one pool and in one checkpoint."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from mcstats.experiments.grids import Combination, shown
from mcstats.results.base import FINISHED, BaseResult
from mcstats.results.estimates import Estimate, Result
from mcstats.runtime.errors import MODEL_ERRORS, Interrupted, raised
from mcstats.runtime.progress import SlowNotice
from mcstats.runtime.streams import Seed
from mcstats.runtime.warning_codes import Coded
from mcstats.runtime.workers import Workers, open_pool
from mcstats.storage.checkpoints import PathLike, Refused, opened
from mcstats.storage.records import Record, Transient

R = TypeVar("R", bound=BaseResult)


@dataclass(frozen=True, eq=False)
class Point(Record):
    """One combination of `parameters`, with its `result` or else the `failure` that ended it."""

    kind = "sweep-point"

    parameters: dict[str, Any]
    result: Result | None = None
    failure: str | None = None

    @property
    def outputs(self) -> dict[str, Estimate]:
        return {} if self.result is None else self.result.outputs


def results_in(points: Sequence[Point]) -> list[Result]:
    return [x.result for x in points if x.result is not None]


def run_points(
    identity: str,
    combinations: Sequence[Combination],
    run: Callable[..., Result],
    conclude: Callable[[list[Point], str, int], R],
    *,
    seed: Seed,
    workers: Workers,
    checkpoint: PathLike | None,
    allow_edits: bool,
    progress: bool,
) -> R:
    """A point that fails does not stop the rest.

    `run` takes a combination, the study's seed, and `final_result`'s other keywords. `conclude`
    makes the study's result from its points, its stop reason and its seed.
    """
    points: list[Point] = []
    interrupted = False
    with open_pool(workers) as pool, opened(checkpoint, identity, seed, allow_edits) as saved:
        how = {"workers": pool, "checkpoint": saved, "progress": progress, "notice": SlowNotice()}
        try:
            for each in combinations:
                try:
                    points.append(
                        _point(each.labels, run(each, saved.seed, name=each.entry, **how))
                    )
                except Refused:
                    raise
                except MODEL_ERRORS as error:
                    problem = str(error) if isinstance(error, ValueError) else f"it {raised(error)}"
                    points.append(Point(each.labels, failure=problem))
        except KeyboardInterrupt as interrupt:
            interrupted = True
            if (partial := getattr(interrupt, "result", None)) is not None:
                points.append(_point(each.labels, partial))
    if not interrupted:
        return saved.with_save_warning(conclude(points, _stop_reason(points), saved.seed))
    if not points:
        raise Interrupted(None)
    found = conclude(points, "interrupted", saved.seed)
    unfinished = Coded(
        "interrupted",
        f"The {found.kind.replace('-', ' ')} is unfinished: it reached {len(points)} of "
        f"{len(combinations)} points.",
    )
    raise Interrupted(dataclasses.replace(found, warnings=[unfinished, *found.warnings]))


def _point(labels: dict[str, Any], result: Result) -> Point:
    unkept: dict[str, Any] = {"draws": None, "trace": None, "traces": None}
    outputs = {k: dataclasses.replace(x, **unkept) for k, x in result.outputs.items()}
    lean = dataclasses.replace(result, outputs=outputs, history=[], inputs=None, solver=Transient())
    return Point(labels, lean)


def _stop_reason(points: list[Point]) -> str:
    reasons = ["failed" if x.result is None else str(x.result.stop_reason) for x in points]
    return max(reasons, key=lambda reason: (reason == "failed", reason not in FINISHED))


def warnings_at(point: Point) -> list[str]:
    where = shown(point.parameters)
    if point.result is None:
        return [Coded("point_failed", f"The point {where} failed: {point.failure}")]
    return [f"At {where}: " + warning for warning in point.result.warnings]
