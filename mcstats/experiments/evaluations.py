"""Runs whose every draw takes many evaluations of a model, which are what their callers count."""

import math
from dataclasses import replace
from typing import Any, TypeVar

from mcstats.engine.inputs import described
from mcstats.results.estimates import Estimate, Result
from mcstats.runtime.keywords import keyword
from mcstats.samplers.model import Model
from mcstats.samplers.response import Response
from mcstats.storage.records import encode

E = TypeVar("E", bound=Estimate)


def in_draws(
    limits: dict[str, int | None], cost: float, least: int, spent: int = 0
) -> dict[str, Any]:
    """Limits in evaluations, as draws of this `cost`, once some evaluations are `spent`."""
    found: dict[str, Any] = {}
    for name, given in limits.items():
        if given is not None:
            draws = (given - spent) / cost
            found[name] = max(math.ceil(draws), least) if name == "min_n" else math.floor(draws)
            if found[name] < least:
                fewest = math.ceil(spent + least * cost)
                raise ValueError(f"{keyword(name)} must be at least {fewest:,} for this model")
    return found


def in_evaluations(estimate: E, cost: float, spent: int = 0) -> E:
    def counted(draws: int) -> int:
        return spent + round(draws * cost)

    found = replace(estimate, n=counted(estimate.n), draws=None, effective_n=None, std=math.nan)
    found = replace(found, n_needed=estimate.n_needed and counted(estimate.n_needed))
    if not isinstance(found, Result):
        return found
    history = [(counted(n), *rest) for n, *rest in found.history]
    return replace(found, history=history, unit="evaluations")


def about(response: Response, **settings: Any) -> dict[str, Any]:
    """The fields that say what was asked, of which model."""
    model, settings = response.model, settings | {"target": response.target}
    if settings["confidence_level"] == 0.95:
        del settings["confidence_level"]
    return {
        "model": model.name,
        "inputs": described(model) if isinstance(model, Model) else None,
        "settings": encode({k: x for k, x in settings.items() if x is not None}),
    }
