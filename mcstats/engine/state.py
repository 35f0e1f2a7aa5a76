"""Where a run stands."""

from collections.abc import Sequence
from typing import NamedTuple

from mcstats.engine.estimator import Summary
from mcstats.engine.source import START, Position
from mcstats.stopping.precision import RuleState


class RunState(NamedTuple):
    """It is replaced, never changed, so an interrupt cannot leave it half updated."""

    position: Position = START
    total: Summary | None = None
    rule: RuleState = RuleState()
    #: The first target's ``(n, value, low, high)`` at each look.
    history: Sequence[tuple[int, float, float, float]] = ()
