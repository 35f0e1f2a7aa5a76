"""A lock on a file that the system lifts when its holder ends, however that happens."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# The system's locks belong to a process, so they do not keep its own threads apart.
_held: set[Path] = set()
_guard = threading.Lock()


class Busy(Exception):
    """Another run holds the lock."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock file at `path`, and remove it afterwards."""
    with _guard:
        if path in _held:
            raise Busy
        descriptor = _acquire(path)
        _held.add(path)
    try:
        yield
    finally:
        with _guard:
            with suppress(OSError):
                path.unlink()
            os.close(descriptor)
            _held.discard(path)


def _acquire(path: Path) -> int:
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            _lock(descriptor)
        except (BlockingIOError, PermissionError):
            os.close(descriptor)
            raise Busy from None
        # The last holder may have removed the file between our opening and locking it.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
        os.close(descriptor)


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        # Unlike flock's, this lock is not inherited by forked workers, who may outlive a crash.
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
