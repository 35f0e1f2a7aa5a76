"""Where work can go: our own processes, an executor, or a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from mcstats.runtime.optional import require

_CONNECT_SECONDS = 5
_RECOUNT_SECONDS = 1
_PARENT_CHECK_SECONDS = 0.25


class Backend:
    """A caller's `concurrent.futures` executor."""

    #: The most seconds of work to keep queued for each worker, beyond what keeps it busy.
    backlog_seconds = 0.0

    def __init__(self, executor: Any) -> None:
        self.executor = executor
        self.shares_memory = isinstance(executor, ThreadPoolExecutor)

    def width(self) -> int:
        """How many batches it can work on at once."""
        # The interface does not say, but the standard executors all keep it under this name.
        return int(getattr(self.executor, "_max_workers", None) or os.cpu_count() or 1)

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        future: Future[Any] = self.executor.submit(function, *args)
        return future

    def abandon(self, futures: list[Future[Any]]) -> None:
        for future in futures:
            future.cancel()

    def why_lost(self, error: BaseException) -> str:
        """The cause of an `error` that is the backend's own, and not one that the model raised."""
        return (
            "a worker died or could not be reached, perhaps by a crash in the model, or killed for "
            "memory, which mc.vectorized(f, max_size=...) limits"
        )

    def close(self) -> None:
        """End whatever was started for it. Further work starts it afresh."""


class Processes(Backend):
    """Started when first needed. Loky's, unlike the standard ones, never run ``__main__`` again."""

    def __init__(self, count: int) -> None:
        super().__init__(None)
        self.count = count

    def width(self) -> int:
        return self.count

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        if self.executor is not None:
            return super().submit(function, *args)
        from loky import ProcessPoolExecutor

        self.executor = ProcessPoolExecutor(
            self.count, initializer=_serve_only, initargs=(os.getpid(),)
        )
        with _interrupts_held():  # the workers inherit this, so Ctrl-C cannot catch them starting
            return super().submit(function, *args)

    def abandon(self, futures: list[Future[Any]]) -> None:
        """Nothing: loky fails to shut down past a cancelled future, and `close` kills them."""

    def close(self) -> None:
        executor, self.executor = self.executor, None
        if executor is not None:
            feeder = getattr(getattr(executor, "_call_queue", None), "_thread", None)
            # A worker may be killed half way through sending a result. Loky would wait for the rest
            # for as long as any process, even this one, could still write it.
            with suppress(AttributeError, OSError):
                executor._result_queue._writer.close()
            _kill_groups(getattr(executor, "_processes", None) or {})
            executor.shutdown(kill_workers=True)
            if feeder:  # if Python exits while it is freeing its locks, loky reports them as leaked
                feeder.join(_PARENT_CHECK_SECONDS)


class Cluster(Backend):
    """A Dask client. Dask itself runs again whatever a lost worker was doing."""

    # An adaptive cluster asks for a worker for every five seconds of work that is queued.
    backlog_seconds = 10.0

    def __init__(self, client: Any) -> None:
        super().__init__(client.get_executor(pure=False))
        self.client = client
        self._width, self._recount_at = 1, 0.0

    def width(self) -> int:
        if time.monotonic() >= self._recount_at and self.client.status == "running":
            with suppress(OSError):  # if the scheduler has gone, the batches will say so
                self._width = max(sum(self.client.nthreads().values()), 1)
            self._recount_at = time.monotonic() + _RECOUNT_SECONDS
        return self._width

    def why_lost(self, error: BaseException) -> str:
        if type(error).__name__ == "KilledWorker":
            return (
                "Dask gave up on a batch after several workers in a row died while they held it. "
                "If they were pre-empted or ran out of time, raise its setting "
                "distributed.scheduler.allowed-failures; if not, look for a crash or a lack of "
                "memory in their logs"
            )
        if self.client.status != "running" or "scheduler" in str(getattr(error, "reason", "")):
            return (
                "the connection to the Dask scheduler was lost. A run with a checkpoint can be "
                "resumed once it is back"
            )
        return "Dask could not finish a batch"


def backend_for(workers: Any) -> Backend | None:
    if hasattr(workers, "submit"):
        return Cluster(workers) if hasattr(workers, "get_executor") else Backend(workers)
    if workers == -1:
        from loky import cpu_count

        workers = cpu_count()  # minds affinity and containers' quotas
    return None if workers in (None, 1) else Processes(int(workers))


@contextmanager
def dask_client(address: str) -> Iterator[Any]:
    require("distributed", extra="dask", purpose="A Dask scheduler")
    import asyncio

    from distributed import Client, Security
    from distributed.comm import connect

    async def greet() -> None:
        (await connect(address, **Security().get_connection_args("client"))).abort()

    try:
        # A client's own timeout does not cover a port that is open but silent.
        asyncio.run(asyncio.wait_for(greet(), _CONNECT_SECONDS))
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # whatever else is listening there can fail in any way
        reason = str(error) or f"nothing in {_CONNECT_SECONDS:g} seconds"
        raise ValueError(f"no Dask scheduler answered at {address}: {reason}") from None
    try:
        yield client
    finally:
        client.close()


def _kill_groups(processes: dict[int, Any]) -> None:
    """Kill each of loky's workers with its children, but not the watchers that end its programs.

    They are first taken from loky. At the first death it would kill the others' descendants one by
    one, watchers included, and miss those that have lost their parent or that start meanwhile.
    """
    if os.name != "posix":
        return
    workers = list(processes.values())
    processes.clear()
    for worker in workers:
        for kill in (os.kill, os.killpg):  # one that is still starting has no group yet
            with suppress(ProcessLookupError, PermissionError):
                kill(worker.pid, signal.SIGKILL)
    for worker in workers:
        worker.join()


def _serve_only(parent: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and end with it, however it ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_CHECK_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a process is not told that its parent has gone
        os.setpgid(0, 0)
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
