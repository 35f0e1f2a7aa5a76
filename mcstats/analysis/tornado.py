"""Standardised rank regression: how an output rises and falls with each input."""

from typing import NamedTuple

import numpy as np

from mcstats.results.inputs import Inputs

#: Below this R², the coefficients leave out too much to rank the inputs.
LEAST_EXPLAINED = 0.7
_ROWS_PER_INPUT = 5
_AS_ONE = 1 - 1e-6
# As a ratio of coefficients. In shares of the variance, that is over half as much again.
_CLEARLY_LARGER = 1.25


class Tornado(NamedTuple):
    #: Each input's coefficient and the ends of its 95% interval, the largest first.
    bars: dict[str, tuple[float, float, float]]
    #: The adjusted R² of the ranks.
    explained: float
    n: int
    #: An input that counts for far more in the output's values than the leader by ranks does.
    hidden: str | None


def tornado_of(inputs: Inputs, output: str) -> Tornado | None:
    """None if the output has not varied, or there are too few draws."""
    from scipy.stats import rankdata, zscore
    from statsmodels.regression.linear_model import OLS

    varied = {name: x for name, x in inputs.values.items() if x.min() < x.max()}
    y = inputs.outputs.get(output)
    if (
        y is None
        or not varied
        or y.min() == y.max()
        or len(y) < _ROWS_PER_INPUT * (len(varied) + 1)
    ):
        return None
    values = np.column_stack([y, *varied.values()]).astype(float)
    ranks = zscore(rankdata(values, axis=0))
    # No regression can tell apart inputs that move as one, so they share a bar.
    firsts = (np.abs(ranks[:, 1:].T @ ranks[:, 1:]) > _AS_ONE * len(y)).argmax(axis=0)
    groups: dict[int, list[str]] = {}
    for name, first in zip(varied, firsts.tolist(), strict=True):
        groups.setdefault(first, []).append(name)
    names = [f"{x} (with {', '.join(rest)})" if rest else x for x, *rest in groups.values()]
    fit = OLS(ranks[:, 0], ranks[:, 1:][:, list(groups)]).fit(cov_type="HC1")
    bars = zip(names, np.column_stack([fit.params, fit.conf_int()]).tolist(), strict=True)
    ordered = sorted(bars, key=lambda bar: -abs(bar[1][0]))
    scaled = zscore(values / np.abs(values).max(axis=0))
    sizes = np.abs(OLS(scaled[:, 0], scaled[:, 1:][:, list(groups)]).fit().params)
    is_hidden = sizes.max() > _CLEARLY_LARGER * sizes[names.index(ordered[0][0])]
    hidden = names[sizes.argmax()] if is_hidden else None
    explained = max(float(fit.rsquared_adj), 0)
    return Tornado({k: tuple(x) for k, x in ordered}, explained, len(y), hidden)
