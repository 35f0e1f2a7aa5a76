"""The speed benchmark's section on slow and paid draws."""

import asyncio
import itertools
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import mcstats as mc
from benchmarks.measuring import duration, seconds
from benchmarks.tables import Rows
from mcstats.storage.checkpoints import Checkpoint

_WAIT, _DRAWS, _AT_ONCE = 0.05, 1024, 64


def _waits() -> float:
    time.sleep(_WAIT)
    return random.random()


async def _awaits() -> float:
    await asyncio.sleep(_WAIT)
    return random.random()


def _waits_with_rng(rng: np.random.Generator) -> float:
    time.sleep(_WAIT)
    return rng.random()


def _busy(rng: np.random.Generator) -> dict[str, float]:
    until = time.perf_counter() + 1e-4
    while time.perf_counter() < until:
        pass
    return {"x": rng.random(), "y": rng.random()}


def slow() -> Rows:
    yield "work", "measured"
    [alone] = seconds(partial(mc.estimate, mc.external(_waits), n=_DRAWS), repeats=1)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        for name, model, workers in (
            ("a plain `external`", mc.external(_waits, concurrency=_AT_ONCE), None),
            ("an `async` one", mc.external(_awaits, concurrency=_AT_ONCE), None),
            ("`f(rng)` on threads", _waits_with_rng, threads),
        ):
            run = partial(mc.estimate, model, workers=workers)
            [together] = seconds(partial(run, n=_DRAWS), repeats=3)
            spare = max((x := run(tol=0.05, min_n=50)).calls - x.n for _ in range(5))
            found = f"{alone / together:.0f} times as fast as 1; up to {spare} calls past a stop"
            yield f"{name}, {_AT_ONCE} calls of 50 ms at once", found
    yield from _checkpoints()


def _checkpoints() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder, str(number)) for number in itertools.count())

        def run(n: int, is_saved: bool) -> None:
            mc.estimate(_busy, n=n, seed=1, checkpoint=next(paths) if is_saved else None)

        saved, plain = seconds(partial(run, 30_000, True), partial(run, 30_000, False))
        yield "a checkpoint for a model of 100 µs", f"adds {saved / plain - 1:.1%}"

        times: list[float] = []

        def timed(checkpoint: Checkpoint, save: Any = Checkpoint.save) -> None:
            times.extend(seconds(partial(save, checkpoint), repeats=1))

        for n in (30_000, 300_000):
            with mock.patch.object(Checkpoint, "save", timed):
                run(n, True)
            yield f"one of its saves, near {n:,} draws", duration(float(np.median(times[-5:])))
