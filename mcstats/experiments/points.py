"""A run at each point of a grid, on one pool and in one checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from mcstats.engine.driver import Execution
from mcstats.experiments.grids import Combination, shown
from mcstats.results.base import FINISHED, Costed
from mcstats.results.curves import without_draws
from mcstats.results.estimates import Estimate, Result
from mcstats.runtime.errors import MODEL_ERRORS, Interrupted, SamplerError, raised
from mcstats.runtime.warning_codes import Coded
from mcstats.storage.checkpoints import Refused
from mcstats.storage.records import Record, Transient

R = TypeVar("R", bound=Costed)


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
    run: Callable[[Combination, int, Execution], Result],
    conclude: Callable[[list[Point], str, int], R],
    execution: Execution,
) -> R:
    """A point that fails does not stop the rest.

    `run` is handed the study's seed, from which to make its own. `conclude` makes the study's
    result from its points, its stop reason and its seed.
    """
    points: list[Point] = []
    interrupted, of_failed = False, 0
    with execution.opened(identity) as (pool, saved):
        shared = replace(execution, workers=pool, checkpoint=saved)
        try:
            for each in combinations:
                try:
                    points.append(
                        point_of(
                            each.labels, run(each, saved.seed, replace(shared, entry=each.entry))
                        )
                    )
                except Refused:
                    raise
                except MODEL_ERRORS as error:
                    problem = str(error) if isinstance(error, ValueError) else f"it {raised(error)}"
                    points.append(Point(each.labels, failure=problem))
                    if isinstance(error, SamplerError) and error.result is not None:
                        of_failed += error.result.calls or 0
        except KeyboardInterrupt as interrupt:
            interrupted = True
            if (partial := getattr(interrupt, "result", None)) is not None:
                points.append(point_of(each.labels, partial))
    if not interrupted:
        found = conclude(points, stop_reason_of(points), saved.seed)
        return saved.with_save_warning(_costed(found, points, of_failed))
    if not points:
        raise Interrupted(None)
    found = _costed(conclude(points, "interrupted", saved.seed), points, of_failed)
    unfinished = Coded(
        "interrupted",
        f"The {found.kind.replace('-', ' ')} is unfinished: it reached {len(points)} of "
        f"{len(combinations)} points.",
    )
    raise Interrupted(replace(found, warnings=[unfinished, *found.warnings]))


def _costed(study: R, points: list[Point], of_failed: int) -> R:
    results = results_in(points)
    calls, spare = sum(x.calls or 0 for x in results), sum(x.spare_calls for x in results)
    return replace(study, calls=calls + of_failed or None, spare_calls=spare)


def point_of(labels: dict[str, Any], result: Result) -> Point:
    outputs = {k: without_draws(x) for k, x in result.outputs.items()}
    lean = replace(result, outputs=outputs, history=[], inputs=None, solver=Transient())
    return Point(labels, without_draws(lean))


def stop_reason_of(points: list[Point]) -> str:
    reasons = ["failed" if x.result is None else str(x.result.stop_reason) for x in points]
    return max(reasons, key=lambda reason: (reason == "failed", reason not in FINISHED))


def warnings_at(point: Point) -> list[str]:
    where = shown(point.parameters)
    if point.result is None:
        return [Coded("point_failed", f"The point {where} failed: {point.failure}")]
    return [f"At {where}: " + warning for warning in point.result.warnings]
