"""A command's ties to its process: the standard streams, and signals."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress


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
def terminating_as_interrupt() -> Iterator[None]:
    """Have SIGTERM, which job schedulers send, save and report as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def tolerate_any_encoding() -> None:
    """A terminal that cannot show "±" gets an escape for it, not a crash."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


def _flush_c_streams() -> None:
    import ctypes

    with suppress(OSError, TypeError, AttributeError):  # not every platform has a C library here
        ctypes.CDLL(None).fflush(None)
