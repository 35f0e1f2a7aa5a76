"""Where a run stands, and the form in which a checkpoint keeps that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from mcstats.engine.estimator import Estimator, Summary
from mcstats.engine.source import START, Position
from mcstats.runtime.streams import Block
from mcstats.statistics.outputs import Outputs
from mcstats.stopping.precision import RuleState

if TYPE_CHECKING:
    from mcstats.engine.resuming import CheckpointEntry


class RunState(NamedTuple):
    """It is replaced, never changed, so an interrupt cannot leave it half updated."""

    position: Position = START
    total: Summary | None = None
    rule: RuleState = RuleState()
    #: The first target's ``(n, value, low, high)`` at each look.
    history: Sequence[tuple[Any, ...]] = ()

    def keep_in(self, entry: "CheckpointEntry", estimator: Estimator) -> None:
        last, _, keys, sampler_state, forms, width = self.position
        assert last is not None
        assert self.total is not None
        stored = {
            "block": vars(last).copy(),
            "keys": list(keys),
            "forms": dict(forms),
            "width": width,
            "chain": entry.freeze(sampler_state),
            "tally": self.total.tally,
            "outputs": self.total.outputs._asdict(),
            "origins": dict(self.total.origins),
            "rule": self.rule,
            "history": list(self.history),
            "lead": _lead(estimator, self.total),
            "aim": estimator.criteria.aim,
            "tuning": estimator.design.tuning(),
        }
        entry.keep(stored)

    @classmethod
    def resumed(cls, entry: "CheckpointEntry", estimator: Estimator) -> Self:
        """What the entry holds, or else the state of a run that has not begun."""
        saved, criteria = entry.saved, estimator.criteria
        if saved is None:
            return cls()
        if saved["tuning"] != estimator.design.tuning():
            entry.discard()  # the same draws must be made again, and kept in another way
            return cls()
        total = Summary(saved["tally"], Outputs(**saved["outputs"]), saved["origins"])
        if (n := total.tally.n) > criteria.cap:
            problem = f"already holds {n:,} draws, more than the {criteria.cap:,} asked for"
            raise entry.checkpoint.refusal(problem)
        rule: RuleState = saved["rule"]
        if saved["aim"] != criteria.aim:
            rule = replace(rule, held_at=None, held_because="")
        history = saved["history"] if saved["lead"] in (None, _lead(estimator, total)) else []
        block, chain = Block(**saved["block"]), entry.thaw(saved["chain"])
        position = Position(block, n, tuple(saved["keys"]), chain, saved["forms"], saved["width"])
        return cls(position, total, rule, history)


def _lead(estimator: Estimator, total: Summary) -> str | None:
    """The first target, whose history is kept. Other tolerances may make it another."""
    return next((x.name for x in estimator.estimands(total.outputs).targets), None)
