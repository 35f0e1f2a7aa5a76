"""Waiting for a call that may hang, or that must be awaited, in a way that can be given up."""

import asyncio
import inspect
import os
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from functools import cache
from typing import Any, NamedTuple

_POLL_SECONDS = 0.02
_starting_loop = threading.Lock()


class _Outcome(NamedTuple):
    """An error is passed as a value, as some would end the event loop."""

    value: Any = None
    error: BaseException | None = None


def answer_of(
    call: Callable[[], Any], is_async: bool, timeout: float | None, check_clock: Callable[[], None]
) -> Any:
    """What `call` returns, awaited if need be. `check_clock` may raise, to give it up.

    Raises `TimeoutError` after `timeout` seconds. A plain call cannot be stopped, so it is then
    left to finish on a thread that nothing waits for.
    """
    began = time.monotonic()

    def waited_for(future: "futures.Future[_Outcome]") -> Any:
        try:
            while not futures.wait([future], _POLL_SECONDS).done:
                check_clock()
                if timeout is not None and time.monotonic() - began > timeout:
                    raise TimeoutError(f"there was no answer in {timeout:g} s")
        finally:
            future.cancel()
        value, error = future.result()
        if error is not None:
            raise error
        return value

    # Ctrl-C is enough to get the main thread out of a call.
    is_direct = timeout is None and threading.current_thread() is threading.main_thread()
    returned = call() if is_async or is_direct else waited_for(_on_own_thread(call))
    if not inspect.isawaitable(returned):
        return returned
    with _starting_loop:
        loop = _event_loop(os.getpid())
    return waited_for(asyncio.run_coroutine_threadsafe(_awaited(returned), loop))


def pause(seconds: float, check_clock: Callable[[], None]) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        check_clock()
        time.sleep(min(left, _POLL_SECONDS))


def _on_own_thread(call: Callable[[], Any]) -> "futures.Future[_Outcome]":
    future: futures.Future[_Outcome] = futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(_Outcome(call()))
        except BaseException as error:
            future.set_result(_Outcome(error=error))

    threading.Thread(target=run, daemon=True).start()
    return future


async def _awaited(awaitable: Awaitable[Any]) -> _Outcome:
    try:
        return _Outcome(await awaitable)
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        return _Outcome(error=error)


@cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for the life of a `process`, as a client stays tied to the loop that first used it.

    It has a thread of its own, since a notebook's own loop is held up while a cell runs.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="mcstats event loop", daemon=True).start()
    return loop
