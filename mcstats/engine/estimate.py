"""`estimate`: from a caller's keywords to a run."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

from mcstats.engine.driver import Execution, at_each_look, execute
from mcstats.engine.specification import HOW, Specification
from mcstats.results.estimates import Result
from mcstats.runtime.seeds import Seed
from mcstats.runtime.workers import Workers
from mcstats.samplers.functions import SamplerLike
from mcstats.statistics.request import Statistics
from mcstats.stopping.criteria import Tol
from mcstats.storage.checkpoints import PathLike


def estimate(
    sampler: SamplerLike,
    *,
    tol: Tol = None,
    rtol: Tol = None,
    n: int | None = None,
    statistics: Statistics = None,
    derived: Mapping[str, Callable[[Any], float]] | None = None,
    quantile: float | Iterable[float] | None = None,
    target: Hashable | Iterable[Hashable] | None = None,
    confidence_level: float = 0.95,
    joint: bool | None = None,
    bounds: tuple[float, float] | None = None,
    ratios: Mapping[str, tuple[Hashable, Hashable]] | None = None,
    controls: Mapping[str, float] | None = None,
    weights: str | None = None,
    missing: str = "raise",
    chains: int | None = None,
    min_n: int | None = None,
    max_n: int | None = None,
    max_time: float | None = None,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    allow_edits: bool = False,
    progress: bool = False,
) -> Result:
    """Draw from `sampler` until the confidence interval is as narrow as asked.

    Parameters
    ----------
    sampler : callable, sampler or str
        ``f(rng)``; a function marked with `vectorized` or `seeded`; a `Program`, `Game`,
        `Process`, `Chain`, `Integrand` or `Model`; a SciPy distribution; or a registered name. A
        draw is a number, a bool, text, a curve (an array) or `Observations`; or several of those
        in a dict, a dataclass, a named tuple, a Series or a one-row DataFrame.
    tol, rtol : float or dict, optional
        The half-width to reach: absolute, or as a share of the estimate. Either is enough. A dict
        gives tolerances by name, as in ``{"npv": 5, ("npv", "< 0"): 0.005}``. The more specific
        key wins, and whatever has no tolerance is reported but is not a target.
    n : int, optional
        A fixed number of draws, in place of a tolerance.
    statistics : list or dict, optional
        What to estimate of every output, or a dict of each output's own; by default the mean. The
        names are "mean", "median", "std", "variance", a quantile as "95%" or "P95", a probability
        as "> 240", ">= 240", "< 0", "<= 0" or "== 5", and an expected shortfall as
        "shortfall 99%". Then ``result["npv", "95%"]`` is one of them.
    derived : dict, optional
        ``{name: function}`` estimates smooth functions of any of those statistics, such as
        ``lambda s: s["gain"] / s["gain", "std"]`` or ``lambda s: s["P80"] - s["median"]``.
    quantile : float or list of float, optional
        Estimate these quantiles in place of the mean. Of several, ``result[0.99]`` has one.
    target : str or list of str, optional
        What must meet the tolerance: outputs, or pairs such as ``("npv", "95%")``. By default
        every statistic of every output that is a number.
    confidence_level : float
    joint : bool, optional
        Whether the targets' intervals hold all at once, or each on its own. By default they hold
        at once, unless the run has a fixed `n` and no `target`.
    bounds : (float, float), optional
        The least and most that a target's draw can be. The interval is then guaranteed, for any
        distribution and wherever the run stops.
    ratios : dict, optional
        ``{name: (numerator, denominator)}`` estimates the total of one output over that of
        another. Ratios and derived values replace what they are made of among the default targets.
    controls : dict, optional
        ``{output: its known mean}``, to correct the other outputs' means by.
    weights : str, optional
        The output that weights the others, as in importance sampling. Only their ratios matter.
    missing : {"raise", "omit"}
        Whether NaN or None is an error, or leaves that output out of that draw. Its estimate is
        then conditional on its being present.
    chains : int, optional
        For a `Chain`, how many independent ones to run, each from its own ``start(rng)``. By
        default 8; or with a fixed `n`, one for each 5,000 steps, up to 8. The run does not stop
        while they disagree. `n`, `min_n` and `max_n` count the steps of all of them.
    min_n : int, optional
        The draws before the first look: by default 1,024 (in each chain), 8,192 for a vectorised
        model, or 8 with `bounds`. Under 1,024, a poorly known variance widens the interval but
        does not hold the run, which suits slow models.
    max_n : int, optional
        The most draws to make; 10**10 by default. A run that is seen to need over ten times as
        many stops early, and says how many it would take.
    max_time : float, optional
        Seconds after which to stop. Where such a run stops is not repeatable.
    seed : int or numpy.random.Generator, optional
        One seed gives one result. By default a fresh one is taken, and recorded in the result. A
        generator gives one whole number, which is the seed.
    workers : int, executor or Dask client, optional
        Who makes the draws: so many processes (-1 for every core), or yours. It never changes
        the result.
    checkpoint : path, optional
        Save here every few seconds and at any stop. The same call then resumes, with the file's
        seed if none is given, and one with a tighter tolerance goes on from there.
    allow_edits : bool
        Whether to go on from a checkpoint although the model has been edited since. If its draws
        are seen to have changed, the result is not converged.
    progress : bool
        Show a progress bar, if standard error is a terminal.

    Returns
    -------
    Result
        Check its ``converged``.

    Raises
    ------
    ValueError
        For bad arguments, before any draw.
    SamplerError
        If the sampler raises, or returns anything that is not a draw.
    Interrupted
        On Ctrl-C: a `KeyboardInterrupt` whose ``result`` covers the draws so far.

    Examples
    --------
    >>> import mcstats as mc
    >>> def higher_die(rng):
    ...     return rng.integers(1, 7, size=2).max()
    >>> result = mc.estimate(higher_die, tol=0.05, seed=1)
    >>> result.converged, result.low < 161 / 36 < result.high
    (True, True)
    >>> risk = mc.estimate(higher_die, statistics=["std", "> 4"], rtol=0.05, seed=1)
    >>> risk["> 4"].low < 20 / 36 < risk["> 4"].high
    True
    """
    specification = Specification.checked(
        tol=tol,
        rtol=rtol,
        n=n,
        statistics=statistics,
        derived=derived,
        quantile=quantile,
        target=target,
        confidence_level=confidence_level,
        joint=joint,
        bounds=bounds,
        ratios=ratios,
        controls=controls,
        weights=weights,
        missing=missing,
        chains=chains,
        min_n=min_n,
        max_n=max_n,
        max_time=max_time,
    )
    execution = Execution(seed, workers, checkpoint, allow_edits, progress)
    return execute(specification.plan(specification.streams(sampler, execution)), execution)


def iter_estimates(sampler: SamplerLike, **keywords: Any) -> Iterator[Result]:
    """Yield the result at each look of the run that `estimate` makes with the same keywords.

    Only the last result has a ``stop_reason``, the slower checks and the draws for figures.
    Stopping on a rule of your own voids the interval's coverage.

    Examples
    --------
    >>> import mcstats as mc
    >>> looks = list(mc.iter_estimates(lambda rng: rng.normal(), tol=0.04, seed=1))
    >>> looks[0].stop_reason, looks[-1].stop_reason
    (None, 'tolerance')
    """
    execution = Execution(**{name: keywords.pop(name) for name in HOW if name in keywords})
    specification = Specification.checked(**keywords)
    return at_each_look(specification.plan(specification.streams(sampler, execution)), execution)
