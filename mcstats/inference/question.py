"""What is to be estimated, checked; and the estimator and judge that answer it."""

from dataclasses import dataclass
from typing import Any, Self

from mcstats.inference.estimator import Estimator
from mcstats.inference.goal import Goal
from mcstats.inference.means import Means
from mcstats.inference.ratios import Pairs, Ratios, Shares, checked_ratios
from mcstats.inference.steady_state import SteadyState
from mcstats.inference.stopping import StoppingRule
from mcstats.inference.verdict import Judge
from mcstats.runtime.records import encode
from mcstats.samplers.base import Design, Model


@dataclass(frozen=True)
class Question:
    """A caller's keywords. `settings` are those that were given, as the result records them."""

    goal: Goal
    ratios: Pairs
    settings: dict[str, Any]

    @classmethod
    def checked(cls, *, ratios: Any = None, **stopping: Any) -> Self:
        goal = Goal.checked(**stopping)
        pairs = {} if ratios is None else checked_ratios(ratios)
        given = stopping | {"target": goal.targets, "ratios": pairs or None}
        settings = {name: given[name] for name in sorted(given) if given[name] is not None}
        if settings.get("confidence_level") == 0.95:
            del settings["confidence_level"]
        return cls(goal, pairs, encode(settings))

    def judge(self, model: Model, seed: int | None, *, sequential: bool | None = None) -> Judge:
        goal = self.goal
        sequential = goal.tolerance is not None if sequential is None else sequential
        estimator = self._estimator(model, sequential)
        first_look = min(goal.min_n or estimator.first_look, goal.cap)
        return Judge(
            estimator,
            StoppingRule(goal, first_look, holds=sequential and first_look >= estimator.first_look),
            # At a fixed n each interval is the one that a user would work out by hand.
            joint=sequential or goal.targets is not None or model.design is Design.TOURS,
            about={
                "seed": seed,
                "model": model.name,
                "unit": model.unit,
                "engine": model.engine,
                "settings": self.settings,
            },
            notes=model.notes,
        )

    def _estimator(self, model: Model, sequential: bool) -> Estimator:
        shared: dict[str, Any] = {"sequential": sequential, "open_labels": model.open_labels}
        if model.design is Design.CHAIN:
            return SteadyState(self.ratios)
        if model.design is Design.TOURS:
            return Shares(self.ratios, impossible=model.impossible, **shared)
        return Ratios(self.ratios, **shared) if self.ratios else Means(**shared)
