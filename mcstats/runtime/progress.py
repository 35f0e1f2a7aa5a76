"""A progress bar that appears only on a terminal, and only once a run has proved long."""

import sys
import time
from datetime import timedelta
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.7
_REFRESH_SECONDS = 0.15


class ProgressBar:
    """Draws on standard error. Ask `due` before working out what to `show`."""

    def __init__(self, wanted: bool, unit: str) -> None:
        self._enabled = wanted and sys.stderr is not None and sys.stderr.isatty()
        self._unit = unit
        self._began = time.monotonic()
        self._next_refresh = self._began + _QUIET_SECONDS
        self._first_seen: tuple[float, int] | None = None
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
        now = time.monotonic()
        self._next_refresh = now + _REFRESH_SECONDS
        # Time the pace from the first refresh, to leave set-up out of it.
        self._first_seen = self._first_seen or (now, done)
        since, done_then = self._first_seen
        parts = [f"{done:,} {self._unit}", detail]
        if total is not None and done > done_then:
            left = max(total - done, 0) * (now - since) / (done - done_then)
            parts.append(f"{timedelta(seconds=round(min(left, 1e10)))} left")
        bar = self._bar = self._bar or _start_bar()
        text = "  ".join(filter(None, parts))
        bar.update(bar.task_ids[0], completed=done, total=total, description=text, refresh=True)


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    bar = Progress(
        BarColumn(bar_width=24),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
