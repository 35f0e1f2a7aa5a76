"""Other stopping rules, each run once on a model: whether it covered, and its number of draws."""

import contextlib
import io
import json
import warnings
from typing import Any

import numpy as np

from benchmarks.models import Animal

_Z = 1.959964


def textbook(animal: Animal, tol: float, seed: int) -> tuple[bool, int]:
    """From n = 30, stop at the first draw at which 1.96 s / √n is within the tolerance."""
    rng, x = np.random.default_rng(seed), np.empty(0)
    while True:
        x = np.concatenate([x, animal.draw(rng, max(len(x), 4096))])
        n = np.arange(1, len(x) + 1)
        mean = x.cumsum() / n
        squares = ((x * x).cumsum() - n * mean**2).clip(0)
        margin = _Z * np.sqrt(squares / np.maximum(n - 1, 1) / n)
        if len(stops := np.flatnonzero((margin <= tol) & (n >= 30))):
            return bool(abs(mean[stops[0]] - animal.mean) <= margin[stops[0]]), int(n[stops[0]])


def qmcpy(rule: str, animal: Animal, tol: float, seed: int) -> tuple[bool, int]:
    """QMCPy promises an answer within the tolerance, so that is what counts as covering."""
    import qmcpy

    rng = np.random.default_rng(seed)
    measure = qmcpy.Uniform(qmcpy.IIDStdUniform(1, seed=seed))
    integrand = qmcpy.CustomFun(measure, lambda u: animal.draw(rng, len(u)).astype(float))
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        stopping = getattr(qmcpy, rule)(integrand, abs_tol=tol, alpha=0.05)
        try:
            value, data = stopping.integrate()
        except ValueError:  # CubMCG's root finder fails where the pilot sample never varied
            return False, stopping.n_init
    return bool(abs(value - animal.mean) <= tol), int(data.n_total)


def kim_convergence(chain: Any, truth: float, rtol: float, seed: int) -> tuple[bool, int]:
    import kim_convergence

    rng = np.random.default_rng(seed)
    state = chain.start(rng)

    def trajectory(size: int) -> Any:
        nonlocal state
        state, values = chain.advance(rng, state, size)
        return values

    found = json.loads(
        kim_convergence.run_length_control(
            trajectory,
            maximum_run_length=10**7,
            maximum_equilibration_step=10**7 // 2,
            relative_accuracy=rtol,
            absolute_accuracy=None,
            fp="return",
            fp_format="json",
        )
    )
    return abs(found["mean"] - truth) <= found["upper_confidence_limit"], found["total_run_length"]


def openturns(model: Any, event: dict[str, float], truth: float, seed: int) -> tuple[bool, int]:
    """`SubsetSampling` at its defaults, with the interval that it reports."""
    import openturns as ot

    laws = {"norm": ot.Normal(), "expon": ot.Exponential(), "uniform": ot.Uniform(0, 1)}
    inputs = ot.JointDistribution([laws[x.dist.name] for x in model.inputs.values()])

    def function(points: Any) -> Any:
        return model.function(**dict(zip(model.inputs, np.array(points).T, strict=True)))[:, None]

    ot.Log.Show(ot.Log.ERROR)  # its interval is deprecated, and says so at each call
    ot.RandomGenerator.SetSeed(seed)
    wrapped = ot.PythonFunction(model.dim, 1, func_sample=function)
    ((side, threshold),) = event.items()
    output = ot.CompositeRandomVector(wrapped, ot.RandomVector(inputs))
    passes = ot.Greater() if side == "above" else ot.Less()
    algorithm = ot.SubsetSampling(ot.ThresholdEvent(output, passes, threshold))
    algorithm.run()
    found = algorithm.getResult()
    miss = abs(found.getProbabilityEstimate() - truth)
    return miss <= found.getConfidenceLength(0.95) / 2, wrapped.getEvaluationCallsNumber()


def salib(model: Any, rows: int, seed: int) -> tuple[Any, Any]:
    """The first-order and then the total indices of uniform inputs, and their half-widths."""
    from SALib.analyze import sobol
    from SALib.sample.sobol import sample

    names, bounds = list(model.inputs), [x.support() for x in model.inputs.values()]
    problem = {"num_vars": len(names), "names": names, "bounds": bounds}
    points = sample(problem, rows, calc_second_order=False, seed=seed)
    values = model.function(**dict(zip(names, points.T, strict=True)))
    found = sobol.analyze(problem, values, calc_second_order=False, seed=seed + 1)
    return np.append(found["S1"], found["ST"]), np.append(found["S1_conf"], found["ST_conf"])


def kim_nelson(options: list[Any], indifference: float, seed: int) -> tuple[int, int]:
    """sim-tools' `KN`, with our first stage and common random numbers: its choice and its draws."""
    from sim_tools.ovs.indifference_zone import KN

    class Model:
        def __init__(self) -> None:
            self.left: list[list[float]] = [[] for _ in options]
            self.counts = [0] * len(options)

        def register_observer(self, observer: Any) -> None:
            self.observer = observer

        def simulate(self, place: int) -> None:
            if not self.left[place]:
                rng = np.random.default_rng([seed, self.counts[place]])
                self.left[place] = options[place](rng, 100).astype(float).tolist()
            self.counts[place] += 1
            self.observer.feedback(self, place, self.left[place].pop())

    model = Model()
    [place] = KN(model, len(options), indifference, n_0=50).solve()
    return place, sum(model.counts)
