"""Running a program to its end, within limits, so that no process outlives it."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from mcstats.runtime.errors import OutOfTime

MOST_OUTPUT = 32 * 2**20
#: A log may be far longer than a result. Only its end is read.
MOST_ERROR_OUTPUT = 512 * 2**20

_LOG_END = 2000
_SHORTEST_WAIT, _LONGEST_WAIT = 2e-4, 0.05


class Finished(NamedTuple):
    """`problem` says how a program failed, to follow its name. It is None if it did not."""

    problem: str | None
    output: str
    log_end: str


def run_program(words: Sequence[str], timeout: float, deadline: float | None) -> Finished:
    """Raises `OSError` if it cannot be started, and `OutOfTime` past `deadline`."""
    # Files, unlike pipes, neither fill up nor stay open for as long as a child does.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        with _process_group() as group:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": log}
            process = subprocess.Popen(words, process_group=group, **streams)  # type: ignore[call-overload]
            try:
                problem = _wait(process, output, log, timeout, deadline)
            finally:
                process.kill()
                process.wait()
        return Finished(problem, _end(output, MOST_OUTPUT * (not problem)), _end(log, _LOG_END))


def _wait(
    process: "subprocess.Popen[bytes]",
    output: IO[bytes],
    log: IO[bytes],
    timeout: float,
    deadline: float | None,
) -> str | None:
    began = time.monotonic()
    while True:
        code, elapsed = process.poll(), time.monotonic() - began
        for file, most, name in (
            (output, MOST_OUTPUT, "output"),
            (log, MOST_ERROR_OUTPUT, "error"),
        ):
            if _size(file) > most:
                return f"printed over {most >> 20} MB on standard {name}, which is the limit"
        if code is not None and code < 0:
            return f"was ended by signal {-code} ({signal.strsignal(-code)})"
        if code is not None:
            return f"exited with code {code}" if code else None
        if elapsed > timeout:
            return f"was stopped at its timeout of {timeout:g} s"
        if deadline is not None and time.time() > deadline:
            raise OutOfTime
        time.sleep(min(max(elapsed / 20, _SHORTEST_WAIT), _LONGEST_WAIT))


@contextmanager
def _process_group() -> Iterator[int | None]:
    """A group that is killed afterwards, or as soon as this process dies, however it does."""
    if os.name != "posix":
        yield None
        return
    # The leader waits for the end of a pipe that only this process holds.
    watch = ["/bin/sh", "-c", "read line; kill -9 0"]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0) as leader:
        try:
            yield leader.pid
        finally:
            with suppress(ProcessLookupError, PermissionError):  # it has gone already
                os.killpg(leader.pid, signal.SIGKILL)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _end(file: IO[bytes], most: int) -> str:
    file.seek(max(_size(file) - most, 0))
    return file.read(most).decode("utf-8-sig", errors="replace")
