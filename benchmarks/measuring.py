"""Clocks and memory gauges."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchmarks.tables import ROOT


def seconds(*works: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each one's best time. They take turns, so that a slow spell of the machine hits all alike."""
    best = [float("inf")] * len(works)
    for _ in range(repeats):
        for index, work in enumerate(works):
            began = time.perf_counter()
            work()
            best[index] = min(best[index], time.perf_counter() - began)
    return best


def python(*args: str) -> None:
    subprocess.run([sys.executable, *args], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)


def peak_megabytes(code: str) -> float:
    """The peak resident memory of a fresh Python that runs `code`, on Linux."""
    # The figure from getrusage would start at this process's own peak.
    probe = f"{code}\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    done = subprocess.run(
        [sys.executable, "-c", probe], cwd=ROOT, check=True, capture_output=True, text=True
    )
    return int(done.stdout.split()[-1]) / 1024


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def duration(time_taken: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if time_taken >= size:
            return (
                f"{time_taken / size:,.3g} {unit}" if time_taken < 1000 else f"{time_taken:,.0f} s"
            )
    return f"{time_taken * 1e9:.3g} ns"
