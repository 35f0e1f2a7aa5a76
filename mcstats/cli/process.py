"""A command's ties to its process: the standard streams, and signals."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast


class Output:
    """A standard stream that fails quietly, so that a closed pipe or full disk costs nothing else.

    `failure` is the first error, after which all is discarded.
    """

    def __init__(self, stream: TextIO | None) -> None:
        self.failure: OSError | None = None
        self._stream = stream or open(os.devnull, "w")  # noqa: SIM115
        if hasattr(self._stream, "reconfigure"):
            # A terminal that cannot show "±" gets an escape for it, not a crash.
            self._stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *args: str) -> None:
        try:
            action(*args)
        except OSError as error:
            self.failure = self.failure or error
            # Otherwise Python would try again as it exits, and change the exit code.
            with suppress(OSError), open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def failing_quietly() -> Iterator[Output]:
    """Make both standard streams an `Output`, and give the first."""
    out, errors = Output(sys.stdout), Output(sys.stderr)
    with redirect_stdout(cast(TextIO, out)), redirect_stderr(cast(TextIO, errors)):
        try:
            yield out
        finally:
            out.flush()
            errors.flush()


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Send whatever is printed to standard error, even from compiled code or a child process."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        _flush_c_streams()
        os.dup2(saved, 1)
        os.close(saved)


@contextmanager
def interruptible() -> Iterator[threading.Event]:
    """Have Ctrl-C, and the SIGTERM that job schedulers send, raise `KeyboardInterrupt`.

    They also set the event, as a library that is loading may turn that into any other error.
    """
    signalled = threading.Event()

    def interrupt(*_: object) -> None:
        signalled.set()
        raise KeyboardInterrupt

    numbers = [signal.SIGTERM]
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is for a job in the background
        numbers.append(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield signalled
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _flush_c_streams() -> None:
    import ctypes

    with suppress(OSError, TypeError, AttributeError):  # not every platform has a C library here
        ctypes.CDLL(None).fflush(None)
