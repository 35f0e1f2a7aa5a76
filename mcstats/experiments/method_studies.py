"""`method_study`: how well do some statistical methods do, on data whose truth is known?"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from mcstats.engine.driver import Execution, execute
from mcstats.engine.specification import Specification
from mcstats.experiments.grids import NO_PARAMETERS, Combination, combinations_of, shown
from mcstats.experiments.measures import MEASURES, Replications, standard_error_of_spread
from mcstats.experiments.points import Point, run_points
from mcstats.naming.parser import Query
from mcstats.results.estimates import Estimate, Result
from mcstats.results.methods import COLUMNS, MESSAGE_COLUMNS, MOST_FAILED, MethodStudy
from mcstats.results.tables import Table
from mcstats.runtime import checks
from mcstats.runtime.errors import MODEL_ERRORS, raised
from mcstats.runtime.seeds import Seed
from mcstats.runtime.signatures import signature_of
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded, code_of
from mcstats.runtime.workers import Workers
from mcstats.samplers.base import distinct_labels, name_of
from mcstats.samplers.functions import signature_text
from mcstats.samplers.streams import Streams
from mcstats.samplers.trials import Methods, Trials
from mcstats.statistics.intervals import normal_quantile
from mcstats.stopping.criteria import Tol
from mcstats.storage.checkpoints import PathLike

_MOST_PLACES_NAMED = 3


def method_study(
    generate: Callable[..., Any],
    methods: Mapping[Any, Callable[..., Any]],
    grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    truth: float | Callable[..., float],
    tol: Tol = None,
    rtol: Tol = None,
    n: int | None = None,
    null: float = 0.0,
    nominal_level: float = 0.95,
    confidence_level: float = 0.95,
    min_n: int | None = None,
    max_n: int | None = None,
    max_time: float | None = None,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    allow_edits: bool = False,
    progress: bool = False,
) -> MethodStudy:
    """Try statistical methods on the same simulated data sets, and measure how each does.

    The measures are ``bias``, ``empirical_se``, ``model_se``, ``rmse``, ``coverage`` and ``power``.
    A method that raises or returns NaN has failed on that data set, and the others go on.

    Parameters
    ----------
    generate : callable
        ``generate(rng, **condition)`` makes one data set, of any type.
    methods : dict
        By name. Each takes a data set. It returns an estimate; ``(estimate, standard_error)``;
        those and ``low, high``; or a dict or an object with any of those four and ``pvalue``, as
        SciPy's tests do. It gets the measures that those allow. One that has a parameter ``rng``
        is given a generator too.
    grid : dict, optional
        Each parameter's values. Every combination is a condition.
    truth : float or callable
        What the methods estimate, or a function of the condition's parameters that gives it.
    tol, rtol : float or dict, optional
        The half-widths to reach in each condition. A key is a measure, or ``(method, measure)``.
        One number is for every measure.
    n : int, optional
        A fixed number of data sets for each condition, in place of a tolerance.
    null : float
        The power is the share of a method's intervals that leave out this value. For one that
        gives a p-value, it is the share of those that are at most ``1 - nominal_level``.
    nominal_level : float
        The coverage that the methods' intervals claim. A method that returns no interval is given
        the normal one at this level.
    confidence_level : float
        That of each measure's own interval.
    min_n, max_n, max_time
        As for `estimate`, in each condition.
    seed, workers, checkpoint, allow_edits, progress
        As for `estimate`.

    References
    ----------
    Morris, White and Crowther's (2019) measures, as in R's rsimsum.

    Examples
    --------
    >>> import mcstats as mc
    >>> def generate(rng, size):
    ...     return rng.normal(1, 2, size)
    >>> def wald(data):
    ...     return data.mean(), data.std(ddof=1) / len(data) ** 0.5
    >>> study = mc.method_study(
    ...     generate, {"wald": wald}, {"size": [3, 30]}, truth=1, tol={"coverage": 0.01}, seed=1
    ... )
    >>> study.table.query("measure == 'coverage'")["value"].round(1).tolist()
    [0.8, 0.9]
    """
    combinations = [NO_PARAMETERS] if grid is None else combinations_of(grid)
    level = checks.fraction("nominal_level", nominal_level)
    shared = Methods(
        generate, _checked(methods), checks.number("null", null), level, normal_quantile(level)
    )
    _check_generator(generate, combinations[0].parameters)
    truths = {x.entry: _truth_at(truth, x) for x in combinations}
    limits = {"n": n, "min_n": min_n, "max_n": max_n, "max_time": max_time}
    asked = Specification.checked(
        tol=_by_name("tol", tol, shared),
        rtol=_by_name("rtol", rtol, shared),
        **limits,
        confidence_level=confidence_level,
        joint=False,
        missing="omit",
    )
    settings = {"truth": None if callable(truth) else float(truth)}
    settings |= {k: x for k, x in asked.settings.items() if k not in ("joint", "missing")}
    settings |= {"null": shared.null} if null else {}
    settings |= {"nominal_level": level} if level != 0.95 else {}

    def run(point: Combination, seed: int, execution: Execution) -> Result:
        streams = Streams.of(Trials(shared, point.parameters, truths[point.entry]))
        design = Replications(streams.info, asked.is_sequential, 0, methods=tuple(shared.functions))
        return execute(asked.plan(streams, design), replace(execution, seed=point.seed(seed)))

    def conclude(points: list[Point], stop_reason: str, seed: int) -> MethodStudy:
        taken = {*COLUMNS, *MESSAGE_COLUMNS}
        names = [f"condition_{x}" if x in taken else x for x in combinations[0].values]
        pairs = list(zip(points, combinations, strict=False))
        return MethodStudy(
            model=name_of(generate),
            methods=list(shared.functions),
            conditions=names,
            measures=Table([*names, *COLUMNS], [row for x in points for row in _measures(x)]),
            messages=Table(
                [*names, *MESSAGE_COLUMNS], [row for x in pairs for row in _messages(*x, shared)]
            ),
            nominal_level=level,
            stop_reason=stop_reason,
            seed=seed,
            settings=settings,
            warnings=_warnings(points, len(combinations)),
        )

    execution = Execution(seed, workers, checkpoint, allow_edits, progress)
    identity = f"method_study({name_of(generate)}, {listing(shared.functions, len(methods))})"
    return run_points(identity, combinations, run, conclude, execution)


def _checked(methods: Any) -> dict[str, Callable[..., Any]]:
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError('methods must be a dict of functions, such as {"ols": f, "robust": g}')
    for name in distinct_labels(methods):
        if not callable(methods[name]):
            raise ValueError(f"the method {name!r} must be a function of one data set")
    return {str(name): function for name, function in methods.items()}


def _check_generator(generate: Any, condition: dict[str, Any]) -> None:
    try:
        signature_of(generate).bind(None, **condition)
    except TypeError as error:
        raise ValueError(
            f"generate must be a function of an rng and the grid's parameters, got "
            f"{signature_text(generate)}" + (f": {error}" if callable(generate) else "")
        ) from None


def _truth_at(truth: Any, point: Combination) -> float:
    if not callable(truth):
        return checks.number("truth", truth)
    taken = signature_of(truth).parameters
    takes_all = any(x.kind is x.VAR_KEYWORD for x in taken.values())
    try:
        found = truth(**{k: x for k, x in point.parameters.items() if takes_all or k in taken})
    except MODEL_ERRORS as error:
        raise ValueError(
            f"truth must take the grid's parameters by keyword; at {shown(point.labels)} it "
            f"{raised(error)}"
        ) from error
    return checks.number(f"the truth at {shown(point.labels)}", found)


def _by_name(keyword: str, given: Tol, methods: Methods) -> Tol:
    """Refuses a wrong key at once, and not in each condition."""

    known = {*MEASURES, *(f"{method} {x}" for method in methods.functions for x in MEASURES)}

    def checked(key: Hashable) -> str:
        if (text := str(Query.parse(key))) not in known:
            raise ValueError(
                f"{keyword} names {key!r}. A key is one of {listing(MEASURES)}, or a method and "
                "one of those"
            )
        return text

    return {checked(key): x for key, x in given.items()} if isinstance(given, Mapping) else given


def _measures(point: Point) -> Iterable[list[Any]]:
    """Those that each method's answers allow; or all, empty, if it never gave one."""
    for own in _of_each_method(point):
        failed = min(x.n_missing for x in own)
        for x in [x for x in own if x.n] or own:
            error = x.standard_error
            if x.statistic_name == "empirical_se":
                error = standard_error_of_spread(x.value, error, x.n)
            figures = x.value, error, x.low, x.high, x.n + x.n_missing, failed
            yield [*point.parameters.values(), x.output, x.statistic_name, *figures]


def _messages(point: Point, combination: Combination, methods: Methods) -> Iterable[list[Any]]:
    for x in _one_for_each_method(point):
        for count, message, seed in x.extras["failures"]:
            call = methods.replaying(str(x.output), seed, combination.parameters)
            yield [*point.parameters.values(), x.output, count, message, call]


def _of_each_method(point: Point) -> list[list[Estimate]]:
    return [list(own) for _, own in groupby(point.outputs.values(), lambda x: x.output)]


def _one_for_each_method(point: Point) -> list[Estimate]:
    """The measure that rests on most of its answers."""
    return [max(own, key=lambda x: x.n) for own in _of_each_method(point)]


def _warnings(points: list[Point], planned: int) -> list[str]:
    """Each once, with the conditions that it is about."""
    places: dict[str, list[str]] = {}
    for point in points:
        for warning in _warnings_at(point):
            places.setdefault(warning, []).append(shown(point.parameters))

    def where(names: list[str]) -> str:
        if len(names) == planned:
            return "In every condition: " if planned > 1 else ""
        rest = len(names) - _MOST_PLACES_NAMED
        more = f" and {rest:,} more" if rest > 0 else ""
        return f"At {'; '.join(names[:_MOST_PLACES_NAMED])}{more}: "

    return [where(names) + warning for warning, names in places.items()]


def _warnings_at(point: Point) -> Iterable[str]:
    if (result := point.result) is None:
        yield Coded("point_failed", f"No data could be made, as {point.failure}")
        return
    for x in _one_for_each_method(point):
        if x.n_missing > MOST_FAILED * result.n and x.extras["failures"]:
            share = (
                f"{x.n_missing:,} of {result.n:,} data sets, so the rest may be unrepresentative"
            )
            text = f"{x.output!r} failed on {share if x.n else 'every data set'}."
            message = x.extras["failures"][0][1]
            alike = ", or the like" if any(map(str.isdigit, message)) else ""
            yield Coded("method_failed", f"{text} Most often, it {message}{alike}.")
    # A method's standard error may well be the same for every data set.
    hushed = ("always_missing", "constant")
    if result.stop_reason == "constant" and any(x.n for x in result.outputs.values()):
        yield Coded("constant", "The tolerance is only for measures that no method allows.")
    yield from (x for x in result.warnings if code_of(x) not in hushed)
