"""What is to be estimated, checked; and the estimator and judge that answer it."""

import inspect
from dataclasses import dataclass, replace
from typing import Any, Self

from mcstats.inference.bounded import Bounded, checked_bounds
from mcstats.inference.controls import Controlled, checked_controls
from mcstats.inference.dependent import Antithetic, Scrambled
from mcstats.inference.estimator import Estimator
from mcstats.inference.goal import Goal
from mcstats.inference.means import Means
from mcstats.inference.quantiles import Quantiles, checked_quantiles
from mcstats.inference.ratios import Ratios, Shares, checked_ratios
from mcstats.inference.steady_state import SteadyState
from mcstats.inference.stopping import StoppingRule
from mcstats.inference.verdict import Judge
from mcstats.runtime import checks
from mcstats.runtime.keywords import keyword
from mcstats.runtime.text import percent
from mcstats.samplers.base import Dependence, Model
from mcstats.storage.records import encode

# The keywords that ask for something other than plain means: each one's check, and what it suits.
_METHODS: dict[str, tuple[Any, set[Dependence]]] = {
    "quantile": (checked_quantiles, {Dependence.INDEPENDENT}),
    "bounds": (checked_bounds, {Dependence.INDEPENDENT}),
    "controls": (checked_controls, {Dependence.INDEPENDENT, Dependence.ANTITHETIC}),
    "ratios": (checked_ratios, set(Dependence)),
}
_KEYWORDS = [*inspect.signature(Goal.checked).parameters, *_METHODS]
# Callers take these out first. They are here so that a misspelling of one is recognised.
_KEYWORDS += ["seed", "workers", "checkpoint", "progress"]


@dataclass(frozen=True)
class Question:
    """A caller's keywords. `settings` are those that were given, as the result records them."""

    goal: Goal
    #: At most one keyword of `_METHODS`, with its checked value.
    method: dict[str, Any]
    settings: dict[str, Any]

    @classmethod
    def checked(cls, **keywords: Any) -> Self:
        checks.keywords(keywords, _KEYWORDS)
        given = {name: keywords[name] for name in sorted(keywords) if keywords[name] is not None}
        method = {name: _METHODS[name][0](given[name]) for name in given if name in _METHODS}
        goal = Goal.checked(**{k: x for k, x in keywords.items() if k not in _METHODS})
        if len(method) > 1:
            raise ValueError(f"{' and '.join(method)} cannot be combined: each is its own method")
        settings = given | method | ({"target": goal.targets} if goal.targets else {})
        if settings.get("confidence_level") == 0.95:
            del settings["confidence_level"]
        return cls(goal, method, encode(settings))

    @property
    def fixed(self) -> dict[str, Any]:
        """The settings that a resumed run cannot change."""
        return {k: x for k, x in self.settings.items() if k in _METHODS or k == "target"}

    def check_suits(self, model: Model) -> None:
        for name in self.method:
            if model.dependence not in _METHODS[name][1]:
                raise ValueError(f"{name} needs independent draws, not {model.dependence.value}")
        model.usable(self.goal.cap)

    def judge(self, model: Model, seed: int | None, *, sequential: bool | None = None) -> Judge:
        self.check_suits(model)
        goal, notes = replace(self.goal, cap=model.usable(self.goal.cap)), model.notes
        if goal.tolerance is None and goal.cap != self.goal.cap:
            notes = [*notes, f"To suit {model.dependence.value}, n was cut to {goal.cap:,}."]
        if goal.tolerance and (rtol := goal.tolerance.relative) >= 1:
            given = f"{keyword('rtol')}={rtol:g}"
            notes = [*notes, f"{given} means ±{percent(rtol)}; {rtol:g}% is {rtol / 100:g}."]
        sequential = goal.tolerance is not None if sequential is None else sequential
        estimator = self._estimator(model, sequential)
        first_look = min(goal.min_n or estimator.first_look, goal.cap)
        # At a fixed n each interval is the one that a user would work out by hand.
        joint = sequential or goal.targets is not None or "bounds" in self.method
        return Judge(
            estimator,
            StoppingRule(goal, first_look, holds=sequential and first_look >= estimator.first_look),
            joint=joint or model.signed or model.dependence is Dependence.CYCLES,
            about={
                "seed": seed,
                "model": model.name,
                "unit": model.unit,
                "engine": model.engine,
                "settings": self.settings,
            },
            notes=notes,
            is_auxiliary=model.is_auxiliary,
        )

    def _estimator(self, model: Model, sequential: bool) -> Estimator:
        shared: dict[str, Any] = {"sequential": sequential, "open_labels": model.open_labels}
        ratios = self.method.get("ratios", {})
        if model.dependence is Dependence.CHAIN:
            return SteadyState(ratios)
        if model.dependence is Dependence.CYCLES:
            return Shares(ratios, impossible=model.impossible, **shared)
        means = self._of_independent_draws(signed=model.signed, **shared)
        if model.dependence is Dependence.INDEPENDENT:
            return means
        return Antithetic(means) if model.dependence is Dependence.ANTITHETIC else Scrambled(means)

    def _of_independent_draws(self, **shared: Any) -> Means:
        match self.method:
            case {"quantile": levels}:
                return Quantiles(levels, **shared)
            case {"bounds": bounds}:
                return Bounded(bounds, self.goal, **shared)
            case {"controls": controls}:
                return Controlled(controls, self.goal.targets or [], **shared)
            case {"ratios": ratios}:
                return Ratios(ratios, **shared)
        return Means(**shared)
