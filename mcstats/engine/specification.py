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
from mcstats.storage.checkpoints import Checkpoint, PathLike, begun_with
from mcstats.storage.records import encode

_WHEN = list(inspect.signature(Criteria.checked).parameters)
_WHAT = list(inspect.signature(Request.checked).parameters)
#: Callers take these out first. They are listed here so that a misspelling of one is recognised.
HOW = ("seed", "workers", "checkpoint", "allow_edits", "progress")
_KEYWORDS = [*_WHEN, *_WHAT, "bounds", "chains", *HOW]
MOST_CHAINS = 1000
_USUAL_CHAINS = 8
# By default, each chain has at least so many of the steps that a run is allowed.
_LEAST_STEPS, _LEAST_STEPS_OF_FIXED_N = 128, 5000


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
        for name, default in (("confidence_level", 0.95), ("missing", "raise")):
            if settings.get(name) == default:
                del settings[name]
        return cls(request, criteria, bounds, encode(settings))

    @property
    def fixed(self) -> dict[str, Any]:
        """The settings that a resumed run cannot change."""
        return {k: x for k, x in self.settings.items() if k in (*_WHAT, "bounds", "target")}

    def sampler(
        self,
        given: SamplerLike,
        checkpoint: PathLike | Checkpoint | None = None,
        name: str = "estimate",
    ) -> Sampler:
        """What a caller gave, ready for this run, which the `checkpoint` may hold by `name`."""
        sampler = as_sampler(given, self.request.omits)
        count = self.settings.get("chains")
        if count is None and sampler.is_stateful and not sampler.shares_out:
            begun = begun_with(checkpoint, name, "question")
            count = self._usual_chains() if begun is None else begun.get("chains", 1)
        if count in (None, 1):
            return sampler
        from mcstats.engine.chains import Chains

        return Chains(sampler, count)

    def _usual_chains(self) -> int:
        # Short chains from far off are mostly warm-up, and a fixed n cannot go on to mend that.
        least = _LEAST_STEPS if self.criteria.tolerances else _LEAST_STEPS_OF_FIXED_N
        return min(max(self.criteria.cap // least, 1), _USUAL_CHAINS)

    def estimator(self, model: SamplerInfo, **how: Any) -> Estimator:
        """Raises `ValueError` if the model cannot give what is asked."""
        criteria = replace(self.criteria, cap=model.usable(self.criteria.cap))
        sequential = criteria.tolerances is not None
        design = self._design(model, criteria, sequential, how)
        joint = criteria.joint
        if joint is None:
            # At a fixed n, each interval is at the level that a user would give it by hand.
            is_run = sequential and not model.is_data
            joint = is_run or criteria.targets is not None or design.is_joint or model.signed
        return Estimator(design, design.selection(self.request), criteria, joint)

    def notes(self, model: SamplerInfo) -> list[str]:
        found, tolerances = list(model.notes), self.criteria.tolerances
        if tolerances is None:
            if (cap := model.usable(self.criteria.cap)) != self.criteria.cap:
                found.append(f"To suit {model.dependence.value}, n was cut to {cap:,}.")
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
        how |= {"controls": self.request.controls, "named": named}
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
