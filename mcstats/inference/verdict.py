"""From a run's tally to its result, with the sentences that say how far to trust it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcstats.inference.estimator import Estimator, Inspection, Tally
from mcstats.inference.stopping import MOST_VARIANCE_ERROR, StoppingRule, Watch
from mcstats.results.estimates import Estimate, Result
from mcstats.runtime.keywords import can_set, in_command, keyword
from mcstats.runtime.text import about, listing, percent, significant
from mcstats.runtime.warning_codes import Coded
from mcstats.statistics.intervals import Reading

# One sentence about many outputs names this many of them.
_MOST_NAMED = 5


@dataclass(frozen=True)
class Judge:
    """Reads a tally as the caller asked. `about` holds the result's facts about the run."""

    estimator: Estimator
    rule: StoppingRule
    joint: bool
    about: dict[str, Any]
    notes: list[str]
    is_auxiliary: Callable[[str], bool]
    #: Whether to say how many draws are needed even from a variance that is poorly known.
    guesses: bool = False

    def targets(self, total: Tally) -> list[str]:
        asked = self.rule.goal.targets
        if asked is None:
            return [x for x in self.estimator.default_targets(total) if not self.is_auxiliary(x)]
        chosen, known = self.estimator.chosen_targets(total, asked), self.estimator.names(total)
        unknown = [name for name in chosen if name not in known]
        if unknown and not self.estimator.could_appear(total):
            raise ValueError(f"target {unknown[0]!r} is not among the outputs {listing(known)}")
        return chosen

    def read_targets(self, total: Tally) -> dict[str, Reading]:
        targets = self.targets(total)
        level = self._level_of_each(len(targets))
        return {name: self.estimator.read(total, name, level) for name in targets}

    @staticmethod
    def progress(total: Tally, readings: dict[str, Reading]) -> tuple[Any, ...]:
        """A row of the result's history."""
        lead = next(iter(readings.values()))
        return total.n, lead.value, lead.low, lead.high

    def draws_needed(self, watch: Watch, readings: dict[str, Reading], n: int) -> float | None:
        """About how many draws the tolerance takes, if that can be told."""
        tolerance = self.rule.goal.tolerance
        varied = {name: reading for name, reading in readings.items() if not reading.constant}
        if tolerance is None or not varied:
            return None
        if any(reading.doubt for reading in varied.values()):
            return None
        if not (self.guesses or all(self.rule.can_project(watch, *x) for x in varied.items())):
            return None
        needed = max(tolerance.draws_needed(reading, n) for reading in varied.values())
        return needed if math.isfinite(needed) else None

    def result(
        self,
        total: Tally,
        watch: Watch,
        history: list[tuple[Any, ...]],
        stop_reason: str | None,
    ) -> Result:
        """The result so far. The slower checks wait for a `stop_reason`."""
        readings = self.read_targets(total)
        level, target_level = self.rule.goal.confidence_level, self._level_of_each(len(readings))
        outputs = {}
        for name in dict.fromkeys([*self.estimator.names(total), *readings]):
            reading = readings.get(name) or self.estimator.read(total, name, level)
            own_level = target_level if name in readings else level
            outputs[name] = self._estimate(total, name, reading, own_level, stop_reason)

        needed = self.draws_needed(watch, readings, total.n)
        warnings = self._why_it_stopped(watch, readings, total.n, stop_reason, needed)
        lead = outputs[next(iter(readings))]
        figures: dict[str, Any] = vars(lead) | {
            "confidence_level": level,
            "warnings": warnings + gathered(outputs),
            "notes": self.notes + lead.notes + self._remarks(len(readings), total.n, needed, watch),
            "draws": None,
            "trace": None,
        }
        return Result(
            **figures,
            **self.about,
            stop_reason=stop_reason,
            targets=list(readings),
            joint=self.joint and len(readings) > 1,
            n_needed=None if needed is None else math.ceil(needed),
            history=history,
            outputs=outputs,
        )

    def _level_of_each(self, targets: int) -> float:
        level = self.rule.goal.confidence_level
        # Bonferroni's bound holds however the outputs depend on one another.
        return 1 - (1 - level) / targets if self.joint and targets > 1 else level

    def _estimate(
        self, total: Tally, name: str, reading: Reading, level: float, stop_reason: str | None
    ) -> Estimate:
        found = self.estimator.inspect(total, name) if stop_reason else Inspection()
        return Estimate(
            name=name,
            statistic=reading.statistic,
            **reading.interval_fields(level),
            std=reading.std,
            n=total.n,
            quantile=reading.quantile,
            warnings=self._caveats(reading, total.n) + found.warnings,
            **found.fields,
        )

    def _caveats(self, reading: Reading, n: int) -> list[str]:
        level = self.rule.goal.confidence_level
        is_plain = reading.statistic == "mean" and self.estimator.counts_independent_draws
        if reading.constant and reading.statistic == "probability":
            text = (
                f"The event {'always' if reading.value else 'never'} happened, so the interval is "
                "only a bound, and does not count towards the tolerance."
            )
            return [Coded("event_not_seen", text)]
        if reading.constant and not is_plain:
            text = (
                f"The {reading.statistic} has never varied from {significant(reading.value)}, so "
                "the interval means nothing: something rare, of any size, may have been missed."
            )
            return [Coded("constant", text)]
        if reading.constant:
            rarest = -math.expm1(math.log(1 - level) / n)
            as_event = "return a bool"
            if self.about["seed"] is None:  # data, not a model
                as_event = "write its cells as TRUE and FALSE" if in_command() else "pass bools"
            text = (
                f"Every one of the {n:,} {self.about['unit']} gave {significant(reading.value)}, "
                "so the interval means nothing. Another value, of any size, may have a chance of "
                f"up to {rarest:.2g} and have been missed ({percent(level)} bound). If this is an "
                f"event, {as_event}."
            )
            return [Coded("constant", text)]
        if reading.doubt:
            return ["The interval cannot be trusted, because " + reading.doubt + "."]
        if math.isinf(reading.half_width):
            return [Coded("few_draws", f"There are too few {self.about['unit']} for an interval.")]
        if (reading.variance_error or 0) > MOST_VARIANCE_ERROR:
            text = (
                "The variance is known only roughly, so the interval may be too narrow: there are "
                "few draws, or a few extreme ones dominate."
            )
            return [Coded("uncertain_variance", text)]
        return []

    def _why_it_stopped(
        self,
        watch: Watch,
        readings: dict[str, Reading],
        n: int,
        stop_reason: str | None,
        needed: float | None,
    ) -> list[str]:
        goal, unit = self.rule.goal, self.about["unit"]
        sentences: list[str] = []
        short_of = "the tolerance was met" if goal.tolerance else f"it reached {goal.cap:,}"
        max_n = keyword("max_n")
        capped = f"reached {max_n}" if n >= goal.cap else f"gave up on {max_n} = {goal.cap:,}"
        unless = f"(a {max_n} would make it go on)"
        causes = {
            "max_n": Coded("max_n", capped),
            "max_time": Coded("max_time", f"reached {keyword('max_time')}"),
            "interrupted": Coded("interrupted", "was interrupted"),
            "unsettled": Coded("unsettled", f"gave up on a series that is not settling {unless}"),
            "zero": Coded("mean_near_zero", f"gave up {unless}"),
            "resolution": Coded("below_resolution", "gave up"),
        }
        if stop_reason in causes:
            ending = f" after {n:,} {unit}, before {short_of}."
            sentences = ["The run " + causes[stop_reason] + ending]
        elif stop_reason == "data":
            sentences = [Coded("not_enough_data", f"The {n:,} {unit} do not meet the tolerance.")]
        if sentences and (advice := self._advice(readings, n, needed)):
            sentences[0] += f" {advice}"
        if watch.held_at and stop_reason not in (None, "constant"):
            text = (
                f"The interval looked narrow enough after {watch.held_at:,} {unit}, but that did "
                f"not end the run, because {watch.held_because}."
            )
            sentences.append(Coded("run_extended", text))
        return sentences

    def _advice(self, readings: dict[str, Reading], n: int, needed: float | None) -> str | None:
        tolerance = self.rule.goal.tolerance
        if tolerance is None:
            return None
        for reading in readings.values():
            if tolerance.met_by(reading):
                continue
            if tolerance.too_fine_for(reading):
                return (
                    "The tolerance is below the resolution of numbers of this size, which are "
                    f"{math.ulp(reading.value):.3g} apart: loosen it, or subtract a constant."
                )
            if reading.advice:
                return reading.advice
            if reading.statistic == "probability" and reading.value == 0:
                return f"The event was never seen: its probability is at most {reading.high:.3g}."
            if tolerance.may_vanish_at(reading):
                return (
                    f"The {reading.statistic} cannot be told from zero, where {keyword('rtol')} "
                    f"alone can never be met: an absolute {keyword('tol')} is needed."
                )
        if needed is not None and needed > n:
            return f"It would take about {about(needed)} {self.about['unit']}."
        return None

    def _remarks(self, targets: int, n: int, needed: float | None, watch: Watch) -> list[str]:
        found = []
        if self.joint and targets > 1:
            level = percent(self.rule.goal.confidence_level)
            found.append(f"The {targets} targets' intervals hold all at once, at {level}.")
        waited = needed is not None and 2 * needed < n < 2 * self.rule.first_look
        if needed is not None and waited and self.rule.holds and not watch.held_at:
            advice = f" For a slow model, lower {keyword('min_n')}." if can_set("min_n") else ""
            found.append(
                f"The tolerance takes only about {about(max(math.ceil(needed), 2))} "
                f"{self.about['unit']}, but a run makes at least {self.rule.first_look:,}, to see "
                f"what is rare.{advice}"
            )
        return found


def gathered(outputs: dict[str, Estimate]) -> list[str]:
    """Every output's warnings, each once, with the names that it is about."""
    names_by_warning: dict[str, list[str]] = {}
    for name, estimate in outputs.items():
        for warning in estimate.warnings:
            names_by_warning.setdefault(warning, []).append(name)
    if len(outputs) == 1:
        return list(names_by_warning)
    return [f"{listing(names, _MOST_NAMED)}: " + text for text, names in names_by_warning.items()]
