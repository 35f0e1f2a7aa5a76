"""A caller's keywords, checked: what to estimate, and when to stop."""

import inspect
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from mcstats.designs.base import Design
from mcstats.designs.choice import design_for
from mcstats.engine.driver import Execution
from mcstats.engine.estimator import Estimator
from mcstats.engine.run import Plan
from mcstats.naming.keys import name_in_stream
from mcstats.naming.parser import Query
from mcstats.runtime import checks
from mcstats.runtime.keywords import can_set, keyword, option
from mcstats.runtime.seeds import FIRST_LOOK
from mcstats.runtime.text import percent
from mcstats.samplers.functions import SamplerLike
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.registry import as_sampler
from mcstats.samplers.rivals import Rivals
from mcstats.samplers.streams import Streams
from mcstats.statistics.request import Request
from mcstats.stopping.criteria import Criteria
from mcstats.stopping.precision import HISTORY_GROWTH, LOOK_GROWTH, StoppingRule
from mcstats.storage.checkpoints import begun_with
from mcstats.storage.records import encode

_WHEN = list(inspect.signature(Criteria.checked).parameters)
_WHAT = list(inspect.signature(Request.checked).parameters)
#: Callers take these out first. They are listed here so that a misspelling of one is recognised.
HOW = ("seed", "workers", "checkpoint", "allow_edits", "progress")
_KEYWORDS = [*_WHEN, *_WHAT, "bounds", "chains", *HOW]

S = TypeVar("S", bound=Streams)
R = TypeVar("R", bound=Rivals)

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
        found = cls.until_decided(**keywords)
        if found.settings.keys().isdisjoint(["tol", "rtol", "n"]):
            raise ValueError("say when to stop: give tol or rtol for a precision, or a fixed n")
        return found

    @classmethod
    def until_decided(cls, **keywords: Any) -> Self:
        """For a rule that stops by itself, on a verdict or a choice, and so needs no tolerance."""
        checks.keywords(keywords, _KEYWORDS)
        given = {name: keywords[name] for name in sorted(keywords) if keywords[name] is not None}
        if "chains" in given:
            given["chains"] = checks.whole("chains", given["chains"], 1, MOST_CHAINS)
        request = Request.checked(**{k: x for k, x in given.items() if k in _WHAT})
        bounds = _checked_bounds(given["bounds"]) if "bounds" in given else None
        when = {k: x for k, x in keywords.items() if k in _WHEN}
        criteria = Criteria.checked(**when)
        request.check_queries([*criteria.named, *(criteria.targets or ())])
        settings = given | request.settings | ({"bounds": bounds} if bounds else {})
        if criteria.targets:
            settings["target"] = list(map(str, criteria.targets))
        for name in ("tol", "rtol"):
            if isinstance(given.get(name), Mapping):
                settings[name] = {str(Query.parse(k)): x for k, x in given[name].items()}
        for name, default in (("confidence_level", 0.95), ("missing", "raise")):
            if settings.get(name) == default:
                del settings[name]
        return cls(request, criteria, bounds, encode(settings))

    def streams(self, sampler: SamplerLike, execution: Execution) -> Streams:
        """Those of what a caller gave, for a run that the `execution` may resume."""
        return self.in_chains(Streams.of(as_sampler(sampler, self.request.omits)), execution)

    def in_chains(self, streams: S, execution: Execution) -> S:
        count = self.settings.get("chains")
        if count is None and streams.info.is_stateful:
            begun = begun_with(execution.checkpoint, execution.entry, "question")
            count = self._usual_chains() if begun is None else begun.get("chains", 1)
        return streams.in_chains(count or 1)

    def picking(self, rivals: R) -> R:
        """The `rivals`, giving whichever outputs and labels are named here."""
        request, criteria = self.request, self.criteria
        # An option's name picks nothing, as all the options are ranked by one statistic.
        streams = rivals.samplers if rivals.info.is_paired else ()

        def outputs_in(query: Query) -> list[str]:
            other = query.as_percentile
            follows_output = other.is_in_parts and not set(other.names).issubset(streams)
            meant = other if follows_output or other.statistic in request.asked else query
            return [name for name in meant.names if name not in streams]

        named = [x for x in request.statistics if x is not None]
        for query in (*(criteria.targets or ()), *criteria.named, *request.queries):
            named += outputs_in(query)
        named = [x for x in named if x not in request.ratios and x not in request.derived]
        # Where the caller has said what to compare, the samplers need share no other output.
        is_complete = bool(request.statistics) and None not in request.statistics
        is_complete |= bool(criteria.targets) and all(map(outputs_in, criteria.targets or ()))
        if not (is_complete and named):
            return replace(rivals, labels=tuple(dict.fromkeys(named)))
        named += map(name_in_stream, request.control_means(rivals.info.rivals))
        named += [] if request.weights is None else [request.weights]
        return replace(rivals, outputs=tuple(dict.fromkeys(named)))

    def plan(self, streams: Streams, design: Design | None = None) -> Plan:
        """A run to the tolerance or the fixed n. Raises `ValueError` if there can be none."""
        info, asked = streams.info, self
        if (cap := streams.usable(self.criteria.cap)) != self.criteria.cap:
            asked = replace(self, criteria=replace(self.criteria, cap=cap))
        criteria, estimator = asked.criteria, asked.estimator(info, design)
        design = estimator.design
        first_look = min(criteria.min_n or design.first_look, criteria.cap)
        guard_from = design.guard_from * info.n_chains
        # A run that is resumed from summaries must have made the looks that a tolerance would.
        growth = HISTORY_GROWTH if info.calls_per_draw and not self.is_sequential else LOOK_GROWTH
        rule = StoppingRule(
            criteria, first_look, usual=design.first_look, guard_from=guard_from, look_growth=growth
        )
        settings = self.settings | ({"chains": info.n_chains} if info.n_chains > 1 else {})
        fixed = {k: x for k, x in settings.items() if k in (*_WHAT, "bounds", "target")}
        question = fixed | ({"chains": info.n_chains} if info.n_chains > 1 else {})
        notes = (*info.notes, *self._notes(info, criteria.cap))
        if info.is_numbered and (criteria.min_n or FIRST_LOOK) < FIRST_LOOK:
            streams = replace(streams, first_look=first_look)
        return Plan(streams, estimator, rule, settings, question, notes)

    def estimator(self, model: SamplerInfo, design: Design | None = None) -> Estimator:
        criteria = self.criteria
        if model.is_race:
            from mcstats.designs.racing import Racing
            from mcstats.stopping.race import OneOfEach

            design = Racing(model, sequential=False, level=criteria.confidence_level)
            selection = OneOfEach(self.request, model, criteria=criteria)
            all_targets = replace(criteria, targets=None, compound_target=None)
            return Estimator(design, selection, all_targets, joint=False)
        design, joint = design or self.design(model), criteria.joint
        if joint is None:
            # At a fixed n, each interval is at the level that a user would give it by hand.
            is_run = design.sequential and not model.is_data
            joint = is_run or criteria.targets is not None or design.is_joint or model.is_paired
        return Estimator(design, design.selection(self.request), criteria, joint)

    @property
    def is_sequential(self) -> bool:
        return self.criteria.tolerances is not None

    def design(self, model: SamplerInfo, *, retains_draws: bool = True) -> Design:
        if self.bounds:
            from mcstats.stopping.betting import Betting

            model.require_independent("bounds", "its guarantee holds only for those")
            return Betting(model, self.is_sequential, bounds=self.bounds, criteria=self.criteria)
        return design_for(
            model,
            self.is_sequential,
            controls=self.request.control_means(model.rivals),
            named=tuple(sorted(x.verbatim for x in self.criteria.named)),
            retains_draws=retains_draws,
        )

    def _usual_chains(self) -> int:
        # Short chains from far off are mostly warm-up, and a fixed n cannot go on to mend that.
        least = _LEAST_STEPS if self.is_sequential else _LEAST_STEPS_OF_FIXED_N
        return min(max(self.criteria.cap // least, 1), _USUAL_CHAINS)

    def _notes(self, model: SamplerInfo, cap: int) -> Iterator[str]:
        if tolerances := self.criteria.tolerances:
            each = filter(None, [tolerances.default, *tolerances.named.values()])
            if (rtol := max(x.relative for x in each)) >= 1:
                given = f"{keyword('rtol')}={rtol:g}"
                yield f"{given} means ±{percent(rtol)}; {rtol:g}% is {rtol / 100:g}."
        elif cap != self.criteria.cap:
            yield f"To suit {model.dependence.value}, n was cut to {cap:,}."
        is_one_chain = model.is_stateful and model.n_chains == 1 and not model.is_data
        if is_one_chain and "chains" not in self.settings and can_set("chains"):
            yield (
                "This is a single chain, which cannot show that it is stuck in one of several "
                f"modes. A run with {option('chains', 8)} can."
            )


def _checked_bounds(bounds: Any) -> tuple[float, float]:
    if isinstance(bounds, str) or np.shape(bounds) != (2,):
        raise ValueError(f"bounds must be a pair (least, most), got {bounds!r}")
    least, most = (checks.number("each of bounds", end) for end in bounds)
    if not 0 < most - least < math.inf:
        raise ValueError(f"bounds must be (least, most) in that order, got ({least:g}, {most:g})")
    return least, most
