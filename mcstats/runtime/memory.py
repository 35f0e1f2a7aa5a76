"""Keeping the C allocator out of the way."""

from functools import cache

import numpy as np


@cache
def keep_freed_blocks() -> None:
    """Have glibc reuse each block's arrays, instead of returning them and faulting them back in.

    It raises its thresholds to fit the largest allocation freed so far, so one that is never
    touched is enough. That saves up to a third of a vectorised run, and is harmless elsewhere.
    """
    np.empty(16 * 2**20, np.uint8)
