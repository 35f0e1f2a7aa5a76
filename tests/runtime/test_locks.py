import errno
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from mcstats.runtime.locks import Busy, locked
from tests.support import python

fcntl = pytest.importorskip("fcntl")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lock"


def take(path, wait=0):
    with locked(path, wait):
        pass


@pytest.mark.parametrize("refusal", [None, errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_threads_exclude_each_other_even_without_the_systems_locks(path, monkeypatch, refusal):
    def refuse(*_):
        raise OSError(refusal, os.strerror(refusal))

    if refusal:
        monkeypatch.setattr(fcntl, "flock", refuse)
    with ThreadPoolExecutor(1) as other:
        with locked(path):
            assert isinstance(other.submit(take, path, 0.05).exception(), Busy)
            waiting = other.submit(take, path, 60)
        waiting.result()
    assert not any(path.parent.iterdir())


def test_another_thread_may_release_the_lock(path):
    stack = ExitStack()
    stack.enter_context(locked(path))
    with path.open() as file, ThreadPoolExecutor(1) as other:
        other.submit(stack.close).result()
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize("as_on_nfs", [False, True])
def test_a_file_removed_between_opening_and_locking_is_not_the_lock(path, monkeypatch, as_on_nfs):
    flock = fcntl.flock

    def removed_first(*arguments):
        monkeypatch.undo()
        path.rename(path.with_name(".nfs1")) if as_on_nfs else path.unlink()
        flock(*arguments)

    monkeypatch.setattr(fcntl, "flock", removed_first)
    with locked(path, 5), pytest.raises(Busy):
        take(path)


COUNTER = """
import sys, time
from pathlib import Path
from mcstats.runtime.locks import locked

count = Path(sys.argv[1])
for _ in range(300):
    with locked(count.with_name("lock"), 60):
        count.write_text(str(int(count.read_text()) + 1))
    time.sleep(0.0005)
"""


def test_processes_take_turns_and_leave_no_file(tmp_path):
    (count := tmp_path / "count").write_text("0")
    with ThreadPoolExecutor(3) as pool:
        errors = list(pool.map(lambda _: python("-c", COUNTER, count).stderr, range(3)))
    assert (errors, count.read_text(), os.listdir(tmp_path)) == ([""] * 3, "900", ["count"])


CRASH = """
import os, signal, sys
from pathlib import Path
from mcstats.runtime.locks import locked

with locked(Path(sys.argv[1])):
    if os.fork():
        os.kill(os.getpid(), signal.SIGKILL)
    print("forked", flush=True)
    sys.stdin.read()
    os._exit(0)
"""


def test_a_crash_lifts_the_lock_though_a_forked_worker_lives_on(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CRASH, path], **pipes) as holder:
        assert holder.stdout.readline() == b"forked\n"
        assert (holder.wait(), path.exists()) == (-signal.SIGKILL, True)
        take(path)
    assert not path.exists()
