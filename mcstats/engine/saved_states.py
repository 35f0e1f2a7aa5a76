"""Where a run stands, as data that a checkpoint can hold."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mcstats.engine.estimator import Estimator, Summary
from mcstats.engine.jobs import Share
from mcstats.engine.run import Run
from mcstats.engine.source import Position
from mcstats.engine.state import RunState
from mcstats.engine.walk import Unfinished
from mcstats.runtime.seeds import Block
from mcstats.statistics.outputs import Outputs
from mcstats.stopping.precision import RuleState
from mcstats.storage.checkpoints import Checkpoint
from mcstats.storage.packing import Classes, pack, unpack


class StateCodec:
    """A chain's state is frozen as text at once, since its later steps may change it in place."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self._classes: Classes = {}

    def learn(self, states: list[Any]) -> None:
        """From a chain's first `states`. Classes come from those, and never from the file."""
        self._frozen(states, is_first=True)

    def saved(self, run: Run) -> dict[str, Any]:
        position, total = run.position, run.total
        assert position.last is not None
        states = list(position.states.values()) if run.source.info.is_stateful else []
        return {
            "block": vars(position.last).copy(),
            "keys": list(position.keys),
            "forms": dict(position.forms),
            "width": position.width,
            "labels": sorted(position.labels),
            "states": self._frozen(states),
            "tally": total.tally,
            "outputs": total.outputs._asdict(),
            "origins": dict(total.origins),
            "rule": run.state.rule,
            "history": list(run.state.history),
            "lead": _lead(run.estimator, total),
            "aim": run.estimator.criteria.precision,
        }

    def restored(self, run: Run, saved: Mapping[str, Any]) -> RunState:
        total = Summary(saved["tally"], Outputs(**saved["outputs"]), saved["origins"])
        if (n := total.tally.n) > run.cap:
            problem = f"already holds {n:,} draws, more than the {run.cap:,} asked for"
            raise self.checkpoint.refusal(problem)
        rule: RuleState = saved["rule"]
        if saved["aim"] != run.estimator.criteria.precision:
            rule = replace(rule, held_at=None, held_because="")
        is_same_lead = saved["lead"] in (None, _lead(run.estimator, total))
        states = self._thawed(saved["states"]) if run.source.info.is_stateful else []
        position = Position(
            Block(**saved["block"]),
            n,
            tuple(saved["keys"]),
            dict(zip(run.source.streams.all, states, strict=False)),
            saved["forms"],
            saved["width"],
            frozenset(saved["labels"]),
        )
        return RunState(position, total, rule, saved["history"] if is_same_lead else [])

    def saved_shares(self, unfinished: Unfinished) -> dict[str, Any]:
        block, shares = unfinished
        return {
            "block": vars(block).copy(),
            "draws": [(x.draws, sorted(x.labels)) for x in shares.values()],
            "states": self._frozen([x.state for x in shares.values()]),
        }

    def restored_shares(self, run: Run, saved: Mapping[str, Any]) -> Unfinished:
        each = zip(saved["draws"], self._thawed(saved["states"]), strict=True)
        shares = (Share(draws, labels, state) for (draws, labels), state in each)
        return Unfinished(Block(**saved["block"]), dict(zip(run.running, shares, strict=False)))

    def _frozen(self, states: list[Any], *, is_first: bool = False) -> str:
        classes: Classes = {}
        try:
            packed = pack(states, classes)
            if not is_first and (late := classes.keys() - self._classes.keys()):
                raise TypeError(f"it holds a {late.pop()}, which its first state did not")
        except (TypeError, RecursionError) as error:
            raise ValueError(
                f"the chain's state cannot be stored in a checkpoint, as {error}: use numbers, "
                "text, arrays, lists, tuples, dicts, deques and dataclasses"
            ) from None
        self._classes |= classes
        return json.dumps(packed)

    def _thawed(self, text: str) -> list[Any]:
        try:
            return list(unpack(json.loads(text), self._classes))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self.checkpoint.refusal("holds a state that this chain does not use") from None


def _lead(estimator: Estimator, total: Summary) -> str | None:
    """The first target, whose history is kept. Other tolerances may make it another."""
    return next((x.name for x in estimator.estimands(total.outputs).targets), None)
