"""A user's script, which must run and type-check against the installed package."""

from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import mcstats as mc


def wait(rng: np.random.Generator) -> float:
    return rng.exponential()


@mc.vectorized
def waits(rng: np.random.Generator, size: int) -> NDArray[np.float64]:
    return rng.exponential(2, size)


def toss(heads: int, dice: mc.Dice) -> int | mc.End:
    return mc.End("tails") if dice.roll(2) == 1 else min(heads + 1, 3)


result = mc.estimate(wait, tol=0.1, quantile=[0.5, 0.9], seed=1)
assert_type(result[0.9].high, float)
assert_type(result.warnings, list[str])
assert_type(mc.Game(0, toss).exact().mean, float)
assert_type(mc.compare({"old": wait, "new": waits}, n=100).verdicts, dict[str, str])
assert_type(mc.bootstrap([1.0, 2.0, 4.0], np.mean).low, float)
assert_type(mc.__version__, str)
mc.plots.convergence(result).set_title("Waits")
print(mc.report(result, "report"))
