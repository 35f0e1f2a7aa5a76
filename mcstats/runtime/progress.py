"""A progress bar that appears only on a terminal, and only once a run has proved long."""

import math
import sys
import time
from datetime import timedelta
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.7
_REFRESH_SECONDS = 0.15
# Beyond these, Rich's estimate and `timedelta` would overflow.
_MOST_TOTAL, _MOST_SECONDS = 1e100, 1e10


class ProgressBar:
    """Draws on standard error. Ask `due` before working out what to `show`."""

    def __init__(self, wanted: bool, unit: str) -> None:
        self._enabled = wanted and sys.stderr is not None and sys.stderr.isatty()
        self._unit = unit
        self._next_refresh = time.monotonic() + _QUIET_SECONDS
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def due(self) -> bool:
        return self._enabled and time.monotonic() >= self._next_refresh

    def show(self, done: int, total: float | None, detail: str = "") -> None:
        """Show `done` of about `total`, which is None while it cannot be told."""
        self._next_refresh = time.monotonic() + _REFRESH_SECONDS
        bar = self._bar = self._bar or _start_bar()
        [task] = bar.tasks
        # `update` would clear its samples of the speed at each new total, and would ignore None.
        task.total = None if total is None else min(total, _MOST_TOTAL)
        task.finished_time = None  # a total that was reached may grow again
        bar.update(task.id, completed=done)
        parts = [f"{done:,} {self._unit}", detail]
        if (left := task.time_remaining) is not None:
            parts.append(f"{timedelta(seconds=min(left, _MOST_SECONDS))} left")
        bar.update(task.id, description="  ".join(filter(None, parts)), refresh=True)


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    bar = Progress(
        BarColumn(bar_width=24),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        speed_estimate_period=math.inf,  # a slow model's refreshes may be minutes apart
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
