"""A lock on a file that the system lifts when its holder ends, however that happens.

The package `filelock` would leave its file behind on Unix, in the user's own folders.
"""

import errno
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_RETRY_SECONDS = 0.05
# What a file system without locks answers, as Lustre and NFS may.
_UNSUPPORTED = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP}

# The system's locks belong to a process, so they do not keep its own threads apart.
_held: set[Path] = set()
_guard = threading.Lock()


class Busy(Exception):
    """Another run holds the lock."""


@contextmanager
def locked(path: Path, wait: float = 0) -> Iterator[None]:
    """Hold a lock file at `path`, and remove it afterwards. Waits so many seconds for another.

    On a file system without locks, only this process's own threads are kept out.
    """
    deadline = time.monotonic() + wait
    while (descriptor := _acquire(path)) is None:
        if time.monotonic() >= deadline:
            raise Busy
        time.sleep(_RETRY_SECONDS)
    try:
        yield
    finally:
        with _guard:
            _held.discard(path)
            _release(path, descriptor)


def _acquire(path: Path) -> int | None:
    with _guard:
        while path not in _held:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                _lock(descriptor)
            except OSError as error:
                if error.errno not in _UNSUPPORTED:
                    os.close(descriptor)
                    if isinstance(error, BlockingIOError | PermissionError):
                        return None
                    raise
            # The last holder may have removed the file between our opening and locking it.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), path.stat()):
                    _held.add(path)
                    return descriptor
            os.close(descriptor)
    return None


def _release(path: Path, descriptor: int) -> None:
    try:
        path.unlink()  # while it is still locked, so that it cannot be another's
    except OSError:
        # Windows removes no file that is open, whether it is ours or the next holder's.
        os.close(descriptor)
        if sys.platform == "win32":
            with suppress(OSError):
                path.unlink()
    else:
        os.close(descriptor)


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        # Unlike flock's, this lock is not inherited by forked workers, who may outlive a crash.
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
