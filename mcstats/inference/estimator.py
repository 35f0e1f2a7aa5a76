"""The part of a run that differs with the question: what to keep, and how to read it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from mcstats.samplers.base import Draws
from mcstats.statistics.intervals import Reading
from mcstats.storage.records import Record


@dataclass(frozen=True, eq=False)
class Tally(Record):
    """A summary for each output of `n` draws, and perhaps a `joint` one of several."""

    kind = "tally"

    n: int
    parts: dict[str, Any]
    joint: Any = None

    def merge(self, other: "Tally") -> "Tally":
        parts = {name: part.merge(other.parts[name]) for name, part in self.parts.items()}
        return Tally(self.n + other.n, parts, self.joint and self.joint.merge(other.joint))


@dataclass(frozen=True)
class Inspection:
    """What a closer look at one output finds: warnings, and further fields of its `Estimate`."""

    warnings: list[str] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)


class Estimator(ABC):
    """Holds no state of the run, so `summarise` can be called anywhere, in any order."""

    #: The draws before the first look, unless the caller sets `min_n`.
    first_look = 1024
    #: Whether `n` counts independent draws, and so says how rare a thing can have been missed.
    counts_independent_draws = True

    @abstractmethod
    def summarise(self, draws: Draws, start: int) -> Tally:
        """What to keep of a block that follows `start` earlier draws."""

    def fold(self, total: Tally | None, block: Tally) -> Tally:
        """The run's tally with one more block. Called in block order."""
        return block if total is None else total.merge(block)

    @abstractmethod
    def names(self, total: Tally) -> list[str]:
        """Everything that can be read, in the order to report it."""

    def default_targets(self, total: Tally) -> list[str]:
        return self.names(total)

    def chosen_targets(self, total: Tally, asked: list[str]) -> list[str]:
        """The names that the caller's `target` stands for. The run refuses any that is unknown."""
        return asked

    def could_appear(self, total: Tally) -> bool:
        """Whether a name that no draw has shown yet may still turn up."""
        return False

    def tuning(self) -> Any:
        """Whatever of the goal has shaped the tally, which is then of no use for another goal."""
        return None

    def may_look(self, n: int) -> bool:
        """Whether a run may stop of its own accord after `n` draws."""
        return True

    def check(self, total: Tally) -> None:  # noqa: B027
        """Raise `ValueError` if the draws contradict what the caller said. Called at each look."""

    @abstractmethod
    def read(self, total: Tally, name: str, level: float) -> Reading:
        """One output's interval. Called at every look, so it must be quick."""

    def inspect(self, total: Tally, name: str) -> Inspection:
        """The slower checks, made once, when the run stops."""
        return Inspection()
