"""What a result says of the calls that were made for it."""

import math
from typing import Any

from mcstats.engine.log import Log
from mcstats.engine.run import Run
from mcstats.runtime.warning_codes import Coded

# Calls beyond those that a result uses are mentioned if they pass this many, and this share.
_FEW_SPARE, _SMALL_SHARE = 5, 0.1
# More failures than this many, and this share of √n, could move a probability by half its error.
_FEW_FAILURES, _SHARE_OF_ROOT = 3, 0.25


def calls_of(run: Run, log: Log) -> dict[str, Any]:
    """A result's fields. Nobody minds the spare calls of a quick model."""
    info = run.source.info
    if not info.calls_per_draw:
        return {}
    used = run.position.n * run.calls_per_draw
    spare, is_costly = log.spent.calls - used, info.is_external or log.spent.is_slow
    is_notable = is_costly and spare > max(_FEW_SPARE, _SMALL_SHARE * used)
    return {"calls": log.spent.calls, "spare_calls": spare if is_notable else 0}


def failed_calls(run: Run, log: Log) -> list[str]:
    """A warning for each stream of which more than a few draws failed, and were left out."""
    found: list[str] = []
    if not log.failures or (last := run.position.last) is None:
        return found
    n = last.start + min(last.keep, last.size)
    for stream, info in run.source.streams.infos.items():
        failed = sorted((k, x) for (k, own), x in log.failures.items() if own == stream and k < n)
        if len(failed) > max(_FEW_FAILURES, _SHARE_OF_ROOT * math.sqrt(n)):
            text = (
                f"{len(failed):,} of the {n:,} {info.unit} of {info.name} failed, and were left "
                "out. They may be the hard cases, so the estimate may be biased. The first of "
                f"them {failed[0][1].rstrip('.')}."
            )
            found.append(Coded("calls_failed", text))
    return found
