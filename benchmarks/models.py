"""Models whose answers are known."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import signal

import mcstats as mc


class Animal(NamedTuple):
    draw: Callable[[np.random.Generator, int], Any]
    mean: float
    std: float


def _lognormal(sigma: float) -> Animal:
    mean = math.exp(sigma**2 / 2)
    std = mean * math.sqrt(math.expm1(sigma**2))
    return Animal(lambda rng, size: rng.lognormal(0, sigma, size), mean, std)


def bernoulli(p: float) -> Animal:
    return Animal(lambda rng, size: rng.random(size) < p, p, math.sqrt(p * (1 - p)))


ZOO = {
    "normal": Animal(lambda rng, size: rng.normal(size=size), 0, 1),
    "exponential": Animal(lambda rng, size: rng.exponential(size=size), 1, 1),
    "5 + geometric(0.0755)": Animal(
        lambda rng, size: 5 + rng.geometric(0.0755, size), 5 + 1 / 0.0755, 0.9245**0.5 / 0.0755
    ),
    "lognormal, σ = 1": _lognormal(1),
    "Student t(3)": Animal(lambda rng, size: rng.standard_t(3, size), 0, math.sqrt(3)),
    "Pareto, α = 2.5": Animal(lambda rng, size: 1 + rng.pareto(2.5, size), 5 / 3, 20**0.5 / 3),
    "Bernoulli 0.01": bernoulli(0.01),
    "Bernoulli 1e-4": bernoulli(1e-4),
    "0, or with chance 1e-3 an exponential of mean 1,000": Animal(
        lambda rng, size: np.where(rng.random(size) < 1e-3, rng.exponential(1000, size), 0),
        1,
        math.sqrt(1999),
    ),
    "lognormal, σ = 2": _lognormal(2),
    "normal, plus 1,000 with chance 1e-4": Animal(
        lambda rng, size: rng.normal(size=size) + 1000 * (rng.random(size) < 1e-4),
        0.1,
        math.sqrt(1 + 99.99),
    ),
}


def autoregression(phi: float, start: float) -> mc.Chain:
    """AR(1), with a long-run mean of 0 and standard deviation of 1."""

    def advance(rng: np.random.Generator, x: float, size: int) -> tuple[float, Any]:
        shocks = rng.normal(scale=math.sqrt(1 - phi**2), size=size)
        values = signal.lfilter([1], [1, -phi], shocks, zi=[phi * x])[0]
        return values[-1], values

    return mc.Chain(lambda rng: start, advance)


def waits(wait: float, services: Any, gaps: Any) -> Any:
    """Lindley's recursion along the last axis, as a walk less its lowest point so far."""
    walk = wait + np.cumsum(services - gaps, axis=-1)
    return walk - np.minimum(np.minimum.accumulate(walk, axis=-1), 0)


def queue(load: float, work: float) -> mc.Chain:
    """Waits in an M/M/1 queue whose services take 1 on average."""

    def advance(rng: np.random.Generator, wait: float, size: int) -> tuple[float, Any]:
        found = waits(wait, rng.exponential(1, size), rng.exponential(1 / load, size))
        return found[-1], found

    return mc.Chain(lambda rng: work, advance)


def queue_variance(load: float) -> float:
    """The limit of n times the variance of the mean of n waits."""
    return load * (2 + 5 * load - 4 * load**2 + load**3) / (1 - load) ** 4


def two_modes(chance: float) -> mc.Chain:
    """Unit normal noise about -3 or 3. It starts at either, and changes over with this chance."""

    def advance(rng: np.random.Generator, mode: float, size: int) -> tuple[float, Any]:
        modes = mode * (-1) ** np.cumsum(rng.random(size) < chance)
        return float(modes[-1]), modes + rng.normal(size=size)

    return mc.Chain(lambda rng: float(rng.choice([-3, 3])), advance)
