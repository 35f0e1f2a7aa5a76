"""`estimate`: from a caller's keywords to a run."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from mcstats.engine.plan import Plan
from mcstats.inference.question import Question
from mcstats.results.estimates import Result
from mcstats.runtime.workers import Workers
from mcstats.samplers.functions import SamplerLike, as_sampler
from mcstats.storage.checkpoints import PathLike


def estimate(
    sampler: SamplerLike,
    *,
    tol: float | None = None,
    rtol: float | None = None,
    n: int | None = None,
    quantile: float | Iterable[float] | None = None,
    target: Hashable | Iterable[Hashable] | None = None,
    confidence_level: float = 0.95,
    bounds: tuple[float, float] | None = None,
    ratios: Mapping[str, tuple[Hashable, Hashable]] | None = None,
    controls: Mapping[str, float] | None = None,
    min_n: int | None = None,
    max_n: int | None = None,
    max_time: float | None = None,
    seed: int | None = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    progress: bool = False,
) -> Result:
    """Draw from `sampler` until the confidence interval is as narrow as asked.

    Parameters
    ----------
    sampler : callable or sampler
        ``f(rng)``, which returns a number, a bool or a dict of them; a function marked with
        `vectorized`; or a `Game`, `Process`, `Chain` or `Integrand`.
    tol, rtol : float, optional
        The half-width to reach: absolute, or as a share of the estimate. Either is enough.
    n : int, optional
        A fixed number of draws, in place of a tolerance.
    quantile : float or list of float, optional
        Estimate these quantiles in place of the mean. Of several, ``result[0.99]`` has one.
    target : str or list of str, optional
        The outputs that must meet the tolerance, jointly. By default all of them, or for a game
        its number of steps.
    confidence_level : float
    bounds : (float, float), optional
        The least and most that a target's draw can be. The interval is then guaranteed, for any
        distribution and wherever the run stops.
    ratios : dict, optional
        ``{name: (top, bottom)}`` estimates the total of one output over that of another. The
        ratios then replace their tops and bottoms among the default targets.
    controls : dict, optional
        ``{output: its known mean}``, to correct the other outputs' means by.
    min_n : int, optional
        The draws before the first look; 1,024 by default. Below that, the guard on the variance
        warns but does not hold the run, which suits slow models.
    max_n : int, optional
        The most draws to make; 10**10 by default. A run that is seen to need over ten times as
        many stops early, and says how many it would take.
    max_time : float, optional
        Seconds after which to stop. Where such a run stops is not repeatable.
    seed : int, optional
        One seed gives one result. By default a fresh one is taken, and recorded in the result.
    workers : int, executor or Dask client, optional
        Who makes the draws: so many processes (-1 for every core), or yours. It never changes
        the result.
    checkpoint : path, optional
        Save here every few seconds and at any stop. The same call then resumes, with the file's
        seed if none is given, and one with a tighter tolerance goes on from there.
    progress : bool
        Show a progress bar, if standard error is a terminal.

    Returns
    -------
    Result
        Check its ``converged`` and ``warnings``.

    Raises
    ------
    ValueError
        For bad arguments, before any draw.
    SamplerError
        If the sampler raises, or returns anything but finite numbers.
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
    """
    # At this point the locals are just the arguments, and listing them again could only drift.
    return _plan(**locals()).finish()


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
    return _plan(sampler, **keywords).results(at_each_look=True)


def _plan(
    sampler: SamplerLike,
    *,
    seed: int | None = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    progress: bool = False,
    **settings: Any,
) -> Plan:
    question = Question.checked(**settings)
    return Plan(as_sampler(sampler), question, seed, workers, checkpoint, progress)
