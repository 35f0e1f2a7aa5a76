"""The statistics that are known by name, or as NumPy's functions, and so can take a shortcut."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mcstats.analysis.bootstrap.schemes import (
    MomentScheme,
    ProbabilityScheme,
    QuantileScheme,
    Scheme,
    ShortfallScheme,
)
from mcstats.naming.parser import in_percent, statistic_named
from mcstats.naming.statistics import COMPARISONS, StatisticName
from mcstats.runtime import checks
from mcstats.runtime.text import percent
from mcstats.samplers.base import name_of
from mcstats.summaries.counts import Counts
from mcstats.summaries.moments import Moments

# Standardised data have a variance of 1. A resample's that is below this is rounding error.
_NO_VARIANCE = 1e-13


@dataclass(frozen=True)
class Statistic:
    """`shortcut`, if there is one, resamples it from the counts of one sample."""

    name: str
    function: Callable[..., Any]
    shortcut: Callable[[Counts], Scheme] | None = None
    #: Its level, if it is a quantile.
    quantile: float | None = None
    #: Its level, if it is an expected shortfall.
    shortfall: float | None = None
    #: Which values count, if it is a probability.
    event: Callable[[Any], Any] | None = None
    #: Whether it is a variance or a standard deviation.
    is_spread: bool = False


def _spread(means: list[Any]) -> Any:
    spread = means[1] - means[0] ** 2
    return np.where(spread > _NO_VARIANCE, spread, 0.0)


def _standardised(power: int, means: list[Any]) -> Any:
    m, second, third, *fourth = means
    central = (
        third - 3 * m * second + 2 * m**3
        if power == 3
        else fourth[0] - 4 * m * third + 6 * m**2 * second - 3 * m**4
    )
    spread = _spread(means)
    return central / np.where(spread > 0, spread, np.nan) ** (power / 2)


def _of_moments(
    order: int,
    formula: Callable[[list[Any], int], Any],
    restore: Callable[[Moments], tuple[float, float]] = lambda _: (0.0, 1.0),
) -> Callable[[Counts], Scheme]:
    return partial(MomentScheme, order=order, formula=formula, restore=restore)


def _variance(ddof: int) -> Statistic:
    shortcut = _of_moments(2, lambda m, n: _spread(m) * n / (n - ddof), lambda x: (0, x.variance))
    return Statistic("variance", partial(np.var, ddof=ddof), shortcut, is_spread=True)


def _std(ddof: int) -> Statistic:
    shortcut = _of_moments(
        2, lambda m, n: np.sqrt(_spread(m) * n / (n - ddof)), lambda x: (0, x.std)
    )
    return Statistic("standard deviation", partial(np.std, ddof=ddof), shortcut, is_spread=True)


def _shape(name: str, power: int) -> Statistic:
    shortcut = _of_moments(power, lambda means, _: _standardised(power, means))
    return Statistic(name, lambda x: getattr(Moments.of(np.asarray(x, float)), name), shortcut)


def _quantile(level: float) -> Statistic:
    level = checks.fraction("a quantile", level)
    name = "median" if level == 0.5 else f"{percent(level)} quantile"
    return Statistic(
        name, partial(np.quantile, q=level), partial(QuantileScheme, level=level), level
    )


def _probability(name: StatisticName) -> Statistic:
    def event(values: Any) -> Any:
        return COMPARISONS[name.kind](values, name.number)

    shortcut = partial(ProbabilityScheme, happens=event)
    return Statistic(f"probability of {name}", lambda x: np.mean(event(x)), shortcut, event=event)


def _shortfall(level: float) -> Statistic:
    def function(x: Any) -> Any:
        q = np.quantile(x, level, method="inverted_cdf")
        if level > 0.5:
            return q + np.maximum(x - q, 0).mean() / (1 - level)
        return q - np.maximum(q - x, 0).mean() / level

    shortcut = partial(ShortfallScheme, level=level)
    return Statistic(f"{percent(level)} expected shortfall", function, shortcut, shortfall=level)


CORRELATION = Statistic("correlation", lambda x, y: np.corrcoef(x, y)[0, 1])

_BY_NAME = {
    "mean": Statistic(
        "mean", np.mean, _of_moments(1, lambda m, _: m[0], lambda x: (x.mean, x.std))
    ),
    "median": _quantile(0.5),
    "variance": _variance(1),
    "var": _variance(1),
    "std": _std(1),
    "skewness": _shape("skewness", 3),
    "kurtosis": _shape("kurtosis", 4),
    "correlation": CORRELATION,
}


def resolve(statistic: str | Callable[..., Any]) -> Statistic:
    """What a caller's `statistic` stands for."""
    if isinstance(statistic, str):
        return _named(statistic)
    if not callable(statistic):
        raise ValueError(f"statistic must be a function or a name, got {statistic!r}")
    name = name_of(statistic)
    return _recognised(statistic) or Statistic(
        name if name.isidentifier() else "statistic", statistic
    )


def _named(text: str) -> Statistic:
    if known := _BY_NAME.get(text.strip()):
        return known
    if (name := statistic_named(in_percent(text))) is None:
        raise ValueError(
            f"no statistic is named {text!r}: try {', '.join(_BY_NAME)}, or as in '90%', "
            "'> 240', '<= 0' or 'shortfall 99%', with a level above 0% and below 100%"
        )
    if name.kind in COMPARISONS:
        return _probability(name)
    return (_shortfall if name.kind == "shortfall" else _quantile)(name.number)


def _recognised(statistic: Callable[..., Any]) -> Statistic | None:
    function, options = statistic, {}
    if isinstance(statistic, partial) and not statistic.args:
        function, options = statistic.func, statistic.keywords
    if function in (np.mean, np.median) and not options:
        return _BY_NAME[function.__name__]
    if function in (np.var, np.std) and options.keys() <= {"ddof"}:
        return (_variance if function is np.var else _std)(options.get("ddof", 0))
    if function in (np.quantile, np.percentile) and options.keys() == {"q"}:
        level = np.divide(options["q"], 100 if function is np.percentile else 1)
        return _quantile(float(level)) if np.ndim(level) == 0 and 0 < level < 1 else None
    return None
