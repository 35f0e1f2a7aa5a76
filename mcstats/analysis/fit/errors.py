"""The standard errors of fitted parameters."""

import numpy as np

from mcstats.analysis.fit.families import Floats
from mcstats.analysis.fit.laws import Member, log_likelihood
from mcstats.summaries.counts import Counts

# Derivatives are taken over about this share of a standard error.
_STEP = 0.03


def standard_errors(law: Member, free: list[str], counts: Counts, refits: Floats) -> Floats:
    """From the observed information where that theory holds, or else the spread of the `refits`.

    It fails for a parameter that is whole, or on a bound, or that moves an end of the support.
    """
    refits = refits[np.isfinite(refits).all(axis=1)]
    if len(refits) < 2:
        return np.full(len(free), np.nan)
    at = np.array([law.params[name] for name in free], float).ravel()
    size = np.median(np.abs(refits - at), axis=0)
    with np.errstate(all="ignore"):
        spread: Floats = np.where(
            size > 0, size * (refits / size).std(axis=0, ddof=1), refits.std(axis=0)
        )
        basis = np.diag(size)
        if any(law.moved(free, at + _STEP * x).support() != law.support() for x in basis):
            return spread
        # The second pass is along the axes that the first finds, and so is well conditioned.
        for _ in range(2):
            information = _information(law, free, counts, at, basis)
            if not (np.isfinite(information).all() and np.linalg.eigvalsh(information)[0] > 0):
                return spread
            basis = np.linalg.solve(np.linalg.cholesky(information), basis)
    return np.asarray(np.hypot.reduce(np.abs(basis), axis=0))


def _information(law: Member, free: list[str], counts: Counts, at: Floats, basis: Floats) -> Floats:
    """Minus the log-likelihood's second derivatives along the rows of `basis`."""

    def curvature(direction: Floats) -> float:
        ends = (law.moved(free, at + by * direction) for by in (-_STEP, _STEP))
        return float(2 * centre - sum(log_likelihood(x, counts) for x in ends)) / _STEP**2

    centre = log_likelihood(law.moved(free, at), counts)
    found = np.diag([curvature(x) for x in basis])
    for i, j in zip(*np.triu_indices(len(at), 1), strict=True):
        found[i, j] = found[j, i] = (curvature(basis[i] + basis[j]) - found[i, i] - found[j, j]) / 2
    return found
