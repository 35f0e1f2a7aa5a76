"""What travels to a worker and back, and what the worker does with it."""

import pickle
import secrets
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mcstats.runtime.errors import SamplerError, own_traceback, raised

Task = Callable[[Any], Any]

_MOST_TASKS_KEPT = 2

# For each thread, so that the threads of one Dask worker never share a model.
_kept = threading.local()


@dataclass(frozen=True)
class PickledTask:
    """A task for workers. It is sent only to one that lacks it, as it may hold large tables."""

    token: str
    payload: bytes | None

    @classmethod
    def of(cls, task: Task) -> "PickledTask":
        from mcstats.runtime.pickling import dumps

        try:
            return cls(secrets.token_hex(16), dumps(task))
        except Exception as error:
            raise ValueError(
                f"the model cannot be sent to other processes ({error}): make what it holds, such "
                "as a file, a lock or a SimPy environment, inside the function, or use a "
                "ThreadPoolExecutor"
            ) from None

    def open(self) -> Task | None:
        tasks: dict[str, Task] = vars(_kept).setdefault("tasks", {})
        if self.token not in tasks and self.payload is not None:
            try:
                tasks[self.token] = pickle.loads(self.payload)
            except Exception as error:
                problem = f"on a worker, loading the model {raised(error)}"
                raise SamplerError(f"{problem}. Workers need the packages that it uses") from error
            for token in list(tasks)[:-_MOST_TASKS_KEPT]:
                del tasks[token]
        return tasks.get(self.token)


@dataclass
class BatchResult:
    """The results of a batch, up to its first `error`. `lacks_task` asks for the task."""

    results: list[Any] = field(default_factory=list)
    seconds: float = 0.0
    error: BaseException | None = None
    lacks_task: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling drops an exception's cause and traceback, and users' own may not pickle at all.
        errors = [self.error, self.error.__cause__] if self.error else []
        packed = [_packed(error) for error in errors if error is not None]
        return _unpacked_result, (self.results, self.seconds, packed, self.lacks_task)


def work(task: PickledTask | Task, batch: list[Any]) -> BatchResult:
    """What a worker runs. An error waits in the result, as the run may stop before reaching it."""
    done = BatchResult()
    try:
        opened = task.open() if isinstance(task, PickledTask) else task
        if opened is None:
            return BatchResult(lacks_task=True)
        began = time.perf_counter()
        for item in batch:
            done.results.append(opened(item))
        done.seconds = time.perf_counter() - began
    except Exception as error:
        done.error = error
    return done


def _packed(error: BaseException) -> tuple[bytes, str, str]:
    import cloudpickle

    try:
        pickled = cloudpickle.dumps(error)
    except Exception:
        pickled = b""
    frames = "".join(traceback.format_tb(own_traceback(error)))
    return pickled, f"{type(error).__name__}: {error}", frames


def _unpacked_result(
    results: list[Any], seconds: float, packed: list[tuple[bytes, str, str]], lacks_task: bool
) -> BatchResult:
    error = None
    for pickled, summary, frames in reversed(packed):
        cause = error
        try:
            error = pickle.loads(pickled)
        except Exception:
            error = RuntimeError(summary)
        error.__cause__ = cause
        if frames:
            error.add_note(f"Traceback on the worker (most recent call last):\n{frames.rstrip()}")
    return BatchResult(results, seconds, error, lacks_task)
