"""Running a program to its end, within limits, so that no process outlives it."""

import io
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

MOST_OUTPUT = 32 * 2**20
#: A log may be far longer than a result. Only its end is read.
MOST_ERROR_OUTPUT = 512 * 2**20

_LOG_END = 2000
# A child that has left the process group may hold standard output open for ever.
_LINGER_SECONDS = 1
_SHORTEST_WAIT, _LONGEST_WAIT = 2e-4, 0.05


class Finished(NamedTuple):
    """`problem` says how a program failed, to follow its name. It is None if it did not."""

    problem: str | None
    output: str
    log_end: str


class _Reader(threading.Thread):
    """Collects what comes down a pipe. A file would be emptied by whoever opens /dev/stdout."""

    def __init__(self, pipe: io.BufferedReader) -> None:
        super().__init__(daemon=True)
        self.pipe, self.content = pipe, bytearray()

    def run(self) -> None:
        with self.pipe:
            while len(self.content) <= MOST_OUTPUT and (piece := self.pipe.read1()):
                self.content += piece


def run_program(words: Sequence[str], timeout: float, check_clock: Callable[[], None]) -> Finished:
    """Raises `OSError` if it cannot be started. `check_clock` may raise, to end it early."""
    with tempfile.TemporaryFile() as log:
        with _process_group() as group:
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": log}
            process = subprocess.Popen(words, process_group=group, **streams)  # type: ignore[call-overload]
            reader = _Reader(process.stdout)
            try:
                reader.start()
                problem = _wait(process, log, timeout, check_clock)
            finally:
                process.kill()
                process.wait()
        reader.join(_LINGER_SECONDS)
        if len(reader.content) > MOST_OUTPUT:
            problem = _too_much(MOST_OUTPUT, "output")
        log.seek(max(_size(log) - _LOG_END, 0))
        return Finished(problem, "" if problem else _text(reader.content), _text(log.read()))


def _wait(
    process: "subprocess.Popen[bytes]",
    log: IO[bytes],
    timeout: float,
    check_clock: Callable[[], None],
) -> str | None:
    began = time.monotonic()
    while True:
        code, elapsed = process.poll(), time.monotonic() - began
        if _size(log) > MOST_ERROR_OUTPUT:
            return _too_much(MOST_ERROR_OUTPUT, "error")
        if code is not None and code < 0:
            return f"was ended by signal {-code} ({signal.strsignal(-code)})"
        if code is not None:
            return f"exited with code {code}" if code else None
        if elapsed > timeout:
            return f"was stopped at its timeout of {timeout:g} s"
        check_clock()
        time.sleep(min(max(elapsed / 20, _SHORTEST_WAIT), _LONGEST_WAIT))


def _too_much(most: int, stream: str) -> str:
    return f"printed over {most >> 20} MB on standard {stream}, which is the limit"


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


def _text(content: bytes | bytearray) -> str:
    return content.decode("utf-8-sig", errors="replace")
