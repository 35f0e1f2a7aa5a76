"""A caller's keywords, checked: what to estimate, and when to stop."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mcstats.designs.base import Design
from mcstats.designs.choice import design_for, require_independent
from mcstats.engine.estimator import Estimator
from mcstats.results.names import key_text
from mcstats.runtime import checks
from mcstats.runtime.keywords import keyword
from mcstats.runtime.text import percent
from mcstats.samplers.base import Sampler, SamplerInfo
from mcstats.samplers.functions import SamplerLike, as_sampler
from mcstats.statistics.request import Request
from mcstats.stopping.criteria import Criteria
from mcstats.stopping.precision import StoppingRule
from mcstats.storage.records import encode

_WHEN = list(inspect.signature(Criteria.checked).parameters)
_WHAT = list(inspect.signature(Request.checked).parameters)
#: Callers take these out first. They are listed here so that a misspelling of one is recognised.
HOW = ("seed", "workers", "checkpoint", "progress")
_KEYWORDS = [*_WHEN, *_WHAT, "bounds", "chains", *HOW]
MOST_CHAINS = 1000


@dataclass(frozen=True)
class Specification:
    """`settings` are the keywords that were given, as the result records them."""

    request: Request
    criteria: Criteria
    bounds: tuple[float, float] | None
    settings: dict[str, Any]

    @classmethod
    def checked(cls, **keywords: Any) -> Self:
        checks.keywords(keywords, _KEYWORDS)
        given = {name: keywords[name] for name in sorted(keywords) if keywords[name] is not None}
        if "chains" in given:
            given["chains"] = checks.whole("chains", given["chains"], 1, MOST_CHAINS)
        request = Request.checked(**{k: x for k, x in given.items() if k in _WHAT})
        bounds = _checked_bounds(given["bounds"]) if "bounds" in given else None
        criteria = Criteria.checked(**{k: x for k, x in keywords.items() if k in _WHEN})
        request.check_keys([*criteria.named, *(criteria.targets or ())])
        settings = given | request.settings | ({"bounds": bounds} if bounds else {})
        if criteria.targets:
            settings["target"] = list(map(key_text, criteria.targets))
        for name in ("tol", "rtol"):
            if isinstance(given.get(name), Mapping):
                settings[name] = {key_text(k): x for k, x in given[name].items()}
        for name, default in (("confidence_level", 0.95), ("missing", "raise"), ("chains", 1)):
            if settings.get(name) == default:
                del settings[name]
        return cls(request, criteria, bounds, encode(settings))

    @property
    def fixed(self) -> dict[str, Any]:
        """The settings that a resumed run cannot change."""
        return {
            k: x for k, x in self.settings.items() if k in (*_WHAT, "bounds", "target", "chains")
        }

    def sampler(self, given: SamplerLike) -> Sampler:
        """What a caller gave, ready for this run."""
        sampler = as_sampler(given, self.request.omits)
        if "chains" not in self.settings:
            return sampler
        from mcstats.engine.chains import Chains

        return Chains(sampler, self.settings["chains"])

    def estimator(
        self, model: SamplerInfo, *, sequential: bool | None = None, **how: Any
    ) -> Estimator:
        """Raises `ValueError` if the model cannot give what is asked."""
        criteria = replace(self.criteria, cap=model.usable(self.criteria.cap))
        sequential = criteria.tolerances is not None if sequential is None else sequential
        design = self._design(model, criteria, sequential, how)
        joint = criteria.joint
        if joint is None:
            # At a fixed n each interval is the one that a user would work out by hand.
            joint = sequential or criteria.targets is not None or design.is_joint or model.signed
        return Estimator(design, design.selection(self.request), criteria, joint)

    def notes(self, model: SamplerInfo) -> list[str]:
        found, tolerances = list(model.notes), self.criteria.tolerances
        if tolerances is None:
            if (cap := model.usable(self.criteria.cap)) != self.criteria.cap:
                what = f"{model.n_chains:,} chains" if model.chain_names else model.dependence.value
                found.append(f"To suit {what}, n was cut to {cap:,}.")
            return found
        each = filter(None, [tolerances.default, *tolerances.named.values()])
        if (rtol := max(x.relative for x in each)) >= 1:
            given = f"{keyword('rtol')}={rtol:g}"
            found.append(f"{given} means ±{percent(rtol)}; {rtol:g}% is {rtol / 100:g}.")
        return found

    def _design(
        self, model: SamplerInfo, criteria: Criteria, sequential: bool, how: dict[str, Any]
    ) -> Design:
        if self.bounds:
            from mcstats.stopping.betting import Betting

            require_independent(model, "bounds", "its guarantee holds only for those")
            return Betting(model, sequential, bounds=self.bounds, criteria=criteria)
        named = tuple(sorted(map(str, criteria.named)))
        how |= {"controls": self.request.controls, "named": named, "min_n": criteria.min_n}
        return design_for(model, sequential, **how)


def precision_rule(estimator: Estimator) -> StoppingRule:
    criteria, design = estimator.criteria, estimator.design
    first_look = min(criteria.min_n or design.first_look, criteria.cap)
    guard_from = design.guard_from * design.model.n_chains
    return StoppingRule(criteria, first_look, usual=design.first_look, guard_from=guard_from)


def _checked_bounds(bounds: Any) -> tuple[float, float]:
    if isinstance(bounds, str) or np.shape(bounds) != (2,):
        raise ValueError(f"bounds must be a pair (least, most), got {bounds!r}")
    least, most = (checks.number("each of bounds", end) for end in bounds)
    if not 0 < most - least < math.inf:
        raise ValueError(f"bounds must be (least, most) in that order, got ({least:g}, {most:g})")
    return least, most
