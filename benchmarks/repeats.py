"""Making a seeded run many times, on every core."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from loky import get_reusable_executor

import mcstats as mc

SEED = 1
#: The environment variable that ``--quick`` sets.
QUICK = "MCSTATS_QUICK_BENCHMARKS"


def _count(runs: int) -> int:
    return 2 if os.environ.get(QUICK) else runs


def each(run: Callable[[int], Any], runs: int = 1000) -> Any:
    """A row of figures for each seed."""
    count = _count(runs)
    found = get_reusable_executor().map(run, range(count), chunksize=max(count // 100, 1))
    return np.array(list(found), float)


def calibrate(sampler: Any, truth: Any, runs: int = 1000, **keywords: Any) -> mc.Calibration:
    workers = get_reusable_executor()
    return mc.calibrate(sampler, truth, _count(runs), seed=SEED, workers=workers, **keywords)
