"""Telling a user who is waiting how a run is getting on, once it has proved long."""

import math
import sys
import time
from contextlib import suppress
from datetime import timedelta
from html import escape
from typing import TYPE_CHECKING, Any, Self

from mcstats.runtime.keywords import can_set, in_command

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.7
_REFRESH_SECONDS = 0.15
# Beyond these, Rich's estimate and `timedelta` would overflow.
_MOST_TOTAL, _MOST_SECONDS = 1e100, 1e10

_LONG_WAIT = 30
# The pace is judged over this long, and without the first block, which bears the cost of starting.
_SECONDS_TO_JUDGE = 1
_LEAST_MIN_N = 20


class ProgressBar:
    """For a terminal or a notebook. Ask `due` before working out what to `show`."""

    def __init__(self, wanted: bool, unit: str) -> None:
        self._in_notebook = wanted and _is_notebook()
        self._enabled = self._in_notebook or (
            wanted and sys.stderr is not None and sys.stderr.isatty()
        )
        self._cell: Any = None
        self._unit = unit
        self._next_refresh = time.monotonic() + _QUIET_SECONDS
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._cell is not None:
            self._cell.update({"text/html": "", "text/plain": ""}, raw=True)
        elif self._bar is not None:
            self._bar.stop()

    def due(self) -> bool:
        return self._enabled and time.monotonic() >= self._next_refresh

    def show(self, done: int, total: float | None, detail: str = "") -> None:
        """Show `done` of about `total`, which is None while it cannot be told."""
        self._next_refresh = time.monotonic() + _REFRESH_SECONDS
        bar = self._bar = self._bar or _start_bar(hidden=self._in_notebook)
        [task] = bar.tasks
        # `update` would clear its samples of the speed at each new total, and would ignore None.
        task.total = None if total is None else min(total, _MOST_TOTAL)
        task.finished_time = None  # a total that was reached may grow again
        bar.update(task.id, completed=done)
        parts = [f"{done:,} {self._unit}", detail]
        if (left := task.time_remaining) is not None:
            parts.append(f"{timedelta(seconds=min(left, _MOST_SECONDS))} left")
        bar.update(task.id, description="  ".join(filter(None, parts)), refresh=True)
        if self._in_notebook:
            self._show_in_cell(task.description, done / task.total if task.total else None)

    def _show_in_cell(self, text: str, share: float | None) -> None:
        """Rich's own bar for notebooks needs ipywidgets."""
        value = "" if share is None else f' value="{share:.3f}"'
        shown = {"text/html": f"<progress{value}></progress> {escape(text)}", "text/plain": text}
        if self._cell is None:
            self._cell = sys.modules["IPython.display"].display(shown, raw=True, display_id=True)
        else:
            self._cell.update(shown, raw=True)


class SlowNotice:
    """Says once, on standard error, that a run's first look is a long way off."""

    def __init__(self, *, is_said: bool = False, options: int = 1) -> None:
        """With several `options`, a run counts all their draws, and ``min_n`` each one's."""
        self._is_said, self._options = is_said, options
        self.begun()

    def begun(self) -> Self:
        """Start timing a run."""
        self._first: tuple[int, float] | None = None
        return self

    def check(self, n: int, first_look: int, unit: str) -> None:
        """Call it after each block, with the draws so far."""
        if self._is_said or n >= first_look or first_look <= _LEAST_MIN_N * self._options:
            return
        now = time.monotonic()
        if self._first is None:
            self._first = n, now
        elapsed = now - self._first[1]
        pace = elapsed / (n - self._first[0]) if elapsed > _SECONDS_TO_JUDGE else 0.0
        if (wait := pace * (first_look - n)) > _LONG_WAIT and can_set("min_n"):
            self._is_said = True
            affordable = min(_LONG_WAIT / pace, first_look / 2) / self._options
            fewer = max(int(float(f"{affordable:.0e}")), _LEAST_MIN_N)
            setting = f"--min-n {fewer}" if in_command() else f"min_n={fewer}"
            notice = (
                f"This model is slow. The run first looks at its answer after {first_look:,} "
                f"{unit}, about {_duration(wait)} from now. To look sooner, try {setting}, at "
                "more risk of missing what is rare."
            )
            with suppress(OSError):  # the run is worth more than its notice
                print(notice, file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"


def _is_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    return hasattr(shell, "kernel")


def _start_bar(*, hidden: bool) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    bar = Progress(
        BarColumn(bar_width=24),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True, force_jupyter=False),
        disable=hidden,
        auto_refresh=False,
        speed_estimate_period=math.inf,  # a slow model's refreshes may be minutes apart
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
