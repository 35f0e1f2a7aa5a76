"""A lock on a file that the system lifts when its holder ends, however that happens."""

import errno
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# What a file system without locks answers, as Lustre and NFS may.
_UNSUPPORTED = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP}
_thread_locks: dict[str, threading.Lock] = {}


class Busy(Exception):
    """Another run holds the lock."""


@contextmanager
def locked(path: Path, wait: float = 0) -> Iterator[None]:
    """Hold a lock file at `path`, and remove it afterwards. Waits so many seconds for another.

    On a file system without locks, only this process's own threads are kept out.
    """
    with ExitStack() as held:
        try:
            _lock_file(path, wait, held)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            _remove(path)
            lock = _thread_locks.setdefault(str(path), threading.Lock())
            if not lock.acquire(timeout=wait):
                raise Busy from None
            held.callback(lock.release)
        yield


def _lock_file(path: Path, wait: float, held: ExitStack) -> None:
    from filelock import FileLock, Timeout

    opened: list[os.stat_result] = []
    lock = FileLock(
        path,
        thread_local=False,  # a generator of estimates may be closed by another thread
        fallback_to_soft=False,  # a soft lock would outlast a crash
        on_acquired=lambda descriptor: opened.append(os.fstat(descriptor)),
    )
    held.callback(lock.release)
    deadline = time.monotonic() + wait
    while True:
        try:
            lock.acquire(timeout=max(deadline - time.monotonic(), 0))
        except Timeout:
            raise Busy from None
        # The last holder may have removed the file since we opened it. filelock tells that by
        # its link count, which stays at 1 on NFS, where an open file is renamed instead.
        with suppress(FileNotFoundError):
            if os.path.samestat(opened[-1], path.stat()):
                held.callback(_remove, path)  # while it is locked, so that it cannot be another's
                return
        lock.release()


def _remove(path: Path) -> None:
    with suppress(OSError):  # Windows removes no open file: there filelock does it on release
        path.unlink()
