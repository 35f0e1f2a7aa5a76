"""The linear algebra of a chain that is sure to stop."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Past this many states, a well-connected chain's LU factors fill in and take minutes. Such a
# chain also mixes fast, which is when iteration converges; a slow one is thin, and factors well.
_MOST_STATES_FACTORED_FIRST = 2000
_MOST_RESIDUAL = 1e-10
# An equation is solved once its residual is within this share of its own terms.
_RELATIVE_RESIDUAL = 1e-12
# Each refinement gains about ten of the 308 orders of magnitude that floats have below 1.
_MOST_REFINEMENTS = 40


class Visits:
    """Solves with I - Q, where `moves` is Q and `stops` each state's chance of stopping."""

    def __init__(self, moves: "csr_array", stops: NDArray[np.float64]) -> None:
        from scipy.sparse import diags_array

        elsewhere = moves - diags_array(moves.diagonal())
        # 1 - Q[i, i] would lose every digit in a state that is seldom left.
        self._matrix = (diags_array(elsewhere.sum(axis=1) + stops) - elsewhere).tocsc()
        self._factors: Any = None

    def from_state(self, state: int) -> NDArray[np.float64]:
        """The expected visits to each state before stopping, starting at `state`."""
        start = np.zeros(self._matrix.shape[0])
        start[state] = 1
        visits = first = self._solve(start, transposed=True)
        # A solver's error is relative to the largest entry, and would swamp a rare state's. So
        # solve again for the residuals of just those equations that are not yet accurate.
        matrix = self._matrix.T
        sizes = abs(matrix)
        for _ in range(_MOST_REFINEMENTS):
            residual = start - matrix @ visits
            allowed = _RELATIVE_RESIDUAL * (start + sizes @ np.abs(visits))
            residual[np.abs(residual) <= allowed + np.finfo(float).tiny] = 0
            if not (largest := np.abs(residual).max()):
                break
            visits = visits + largest * self._solve(residual / largest, transposed=True)
        # Last digits break ties for a process's commonest state, on which its draws depend.
        return np.where(np.abs(visits - first) <= _MOST_RESIDUAL * visits, first, visits.clip(0))

    def steps_left(self) -> NDArray[np.float64]:
        """The expected steps before stopping, from each state."""
        return self._solve(np.ones(self._matrix.shape[0]), transposed=False)

    def _solve(self, right: NDArray[np.float64], transposed: bool) -> NDArray[np.float64]:
        from scipy.sparse.linalg import bicgstab, gcrotmk, splu

        if self._factors is None and len(right) > _MOST_STATES_FACTORED_FIRST:
            matrix = self._matrix.T if transposed else self._matrix
            # The first is the quicker but can break down, and each may misjudge its own residual.
            for solver, iterations in ((bicgstab, 2000), (gcrotmk, 60)):
                with np.errstate(all="ignore"):
                    solution, _ = solver(matrix, right, rtol=1e-13, atol=0, maxiter=iterations)
                    residual = np.abs(matrix @ solution - right).max()
                if residual <= _MOST_RESIDUAL:
                    return np.asarray(solution)
        if self._factors is None:
            self._factors = splu(self._matrix)
        return np.asarray(self._factors.solve(right, trans="T" if transposed else "N"))


def closed_classes(moves: "csr_array", stops: NDArray[np.bool_]) -> list[NDArray[np.int64]]:
    """The sets of states that, once entered, are never left and never stop."""
    from scipy.sparse.csgraph import connected_components

    count, component = connected_components(moves, connection="strong")
    source, target = moves.nonzero()
    is_open = np.zeros(count, bool)
    is_open[component[source[component[source] != component[target]]]] = True
    is_open[component[stops]] = True
    trapped = np.flatnonzero(~is_open[component])
    trapped = trapped[component[trapped].argsort(kind="stable")]
    return (
        np.split(trapped, np.flatnonzero(np.diff(component[trapped])) + 1) if len(trapped) else []
    )
