"""The sentences that say why a run stopped, and how far to trust each interval."""

import math
from collections.abc import Sequence

from mcstats.runtime.keywords import can_set, in_command, keyword
from mcstats.runtime.text import about, listing, percent, significant
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.info import SamplerInfo
from mcstats.statistics.intervals import ConfidenceInterval
from mcstats.stopping.precision import Intervals, RuleState, StoppingRule, judged

#: Beyond this relative error, a handful of draws make up the variance.
DOMINATED = 0.5


def remarks_on(
    interval: ConfidenceInterval, model: SamplerInfo, n: int, level: float, may_be_constant: bool
) -> tuple[list[str], list[str]]:
    """The warnings and the notes on one interval, from `n` draws."""
    if interval.constant and not interval.is_absent:
        never_varied = _on_constant(interval, model, n, level)
        return ([], [str(never_varied)]) if may_be_constant else ([never_varied], [])
    warnings = _warnings(interval, model.unit, n)
    if warnings or (interval.variance_error or 0) <= DOMINATED:
        return warnings, []
    return [], ["A few extreme values make up most of the variance. The interval allows for that."]


def _warnings(interval: ConfidenceInterval, unit: str, n: int) -> list[str]:
    if interval.is_absent:
        text = f"None of the {n:,} {unit} had a value, so there is no estimate."
        return [Coded("always_missing", text)]
    if interval.caveat:
        return [interval.caveat.as_warning()]
    if math.isinf(interval.half_width):
        return [Coded("few_draws", f"There are too few {unit} to bound the interval.")]
    return interval.band.warnings() if interval.band else []


def _on_constant(interval: ConfidenceInterval, model: SamplerInfo, n: int, level: float) -> Coded:
    if interval.is_probability and interval.value in (0, 1):
        text = (
            f"The event {'always' if interval.value else 'never'} happened, so the interval is "
            "only a bound, and does not count towards a tolerance."
        )
        return Coded("event_not_seen", text)
    value = significant(interval.value)
    if interval.statistic != "mean" or interval.band or not model.is_independent:
        text = (
            f"The {interval.statistic} has never varied from {value}, so it has no interval: "
            "something rare, of any size, may have been missed."
        )
        return Coded("constant", text)
    rarest = -math.expm1(math.log(1 - level) / n)
    gave = f"a difference of {value}" if model.is_paired else value
    text = (
        f"Every one of the {n:,} {model.unit} gave {gave}, so there is no interval. Another "
        f"value, of any size, may have a chance of up to {rarest:.2g} and have been missed "
        f"({percent(level)} bound)."
    )
    # A difference, or a game's output, is a number whatever the user returns.
    if interval.value in (0, 1) and not model.is_paired and model.engine is None:
        as_event = "return a bool"
        if model.is_data:
            as_event = "write its cells as TRUE and FALSE" if in_command() else "pass bools"
        text += f" If this is an event, {as_event}."
    return Coded("constant", text)


def why_it_stopped(
    rule: StoppingRule,
    state: RuleState,
    intervals: Intervals,
    n: int,
    unit: str,
    reason: str | None,
) -> list[str]:
    if reason in (None, "tolerance", "n"):
        return []
    criteria = rule.criteria
    sentences: list[str] = []
    short_of = rule.goal if criteria.tolerances else f"it reached {criteria.cap:,}"
    max_n = keyword("max_n")
    capped = f"reached {max_n}" if n >= criteria.cap else f"gave up on {max_n} = {criteria.cap:,}"
    unless = f"(a {max_n} would make it go on)"
    causes = {
        "max_n": Coded("max_n", capped),
        "max_time": Coded("max_time", f"reached {keyword('max_time')}"),
        "interrupted": Coded("interrupted", "was interrupted"),
        "failed": Coded("model_failed", "met a failure"),
        "unsettled": Coded("unsettled", f"gave up on a series that is not settling {unless}"),
        "zero": Coded("mean_near_zero", f"gave up {unless}"),
        "not_smooth": Coded("not_smooth", f"gave up {unless}"),
        "resolution": Coded("below_resolution", "gave up"),
    }
    if reason in causes:
        sentences = ["The run " + causes[reason] + f" after {n:,} {unit}, before {short_of}."]
    elif reason == "data":
        text = f"The {n:,} {unit} do not meet the tolerance."
        if judged(intervals) and all(tolerance.met_by(x) for _, tolerance, x in judged(intervals)):
            text = text[:-1] + " in a way that can be trusted."
        sentences = [Coded("not_enough_data", text)]
    if sentences:
        needed = rule.draws_needed(state, intervals, n) or 0
        slowest = max(intervals, key=lambda x: rule.draws_needed(state, {x: intervals[x]}, n) or 0)
        which = f", for {slowest.name!r}" if len(intervals) > 1 else ""
        projection = f"It would take about {about(needed)} {unit}{which}." if needed > n else None
        if advice := _advice(intervals) or projection:
            sentences[0] += f" {advice}"
    return sentences


def on_holding(state: RuleState, unit: str, reason: str | None) -> list[str]:
    """A note, if a guard kept the run going."""
    if not state.held_at or reason in (None, "constant"):
        return []
    return [
        f"The interval looked narrow enough after {state.held_at:,} {unit}, but that did not end "
        f"the run, because {state.held_because}."
    ]


def on_early_look(first_look: int, usual: int, n: int, unit: str) -> list[str]:
    """A note, if the caller brought the first look forward. The run ended after `n` draws."""
    if first_look >= usual:
        return []
    return [
        f"This run could stop after only {first_look:,} {unit}, and not the usual {usual:,}. An "
        f"outcome rarer than about 3 in {max(n, 3):,} may have been missed, and if it is large it "
        "could change the answer."
    ]


def on_waiting(
    rule: StoppingRule, state: RuleState, needed: int | None, n: int, unit: str
) -> list[str]:
    """A note, if the run went on well past its tolerance only to reach its first look."""
    if (
        needed is None
        or not 2 * needed < n < 2 * rule.first_look
        or not rule.holds
        or state.held_at
    ):
        return []
    advice = f" For a slow model, lower {keyword('min_n')}." if can_set("min_n") else ""
    return [
        f"The tolerance takes only about {about(max(needed, 2))} {unit}, but a run makes at least "
        f"{rule.first_look:,}, to see what is rare.{advice}"
    ]


def on_unseen(intervals: Intervals, model: SamplerInfo) -> list[str]:
    """A pointer to `rare_event`, if an event of a model that could use it never happened."""
    unseen = [k.name for k, x in intervals.items() if x.is_probability and x.value == 0]
    if not (unseen and model.may_have_inputs):
        return []
    which = f" {unseen[0]!r}" if len(intervals) > 1 else ""
    call = "mcstats rare-event" if in_command() else "mc.rare_event"
    return [
        f"The event{which} was never seen. If it is a Model's or an Integrand's output passing a "
        f"threshold, {call} can estimate a probability as small as 1e-12."
    ]


def on_endings(
    rule: StoppingRule, intervals: Intervals, model: SamplerInfo, endings: Sequence[str]
) -> list[str]:
    """A note, if by default a game's tolerance leaves out its endings."""
    criteria, names = rule.criteria, [x.name for x in intervals]
    if not (model.outcome and len(endings) > 1 and criteria.tolerances and can_set("target")):
        return []
    is_of_means = all(x.is_mean for x in intervals)
    if criteria.targets or criteria.named or not is_of_means or set(names) & set(endings):
        return []
    picks = f"--target {model.outcome}" if in_command() else f'target="{model.outcome}"'
    return [
        f"The tolerance is for {listing(names)}, and not for the chances of the endings. "
        f"{picks} picks those."
    ]


def _advice(intervals: Intervals) -> str | None:
    for target, interval in intervals.items():
        tolerance = target.tolerance
        if tolerance is None or tolerance.met_by(interval) or interval.is_absent:
            continue
        which = f" ({target.name!r})" if len(intervals) > 1 else ""
        if tolerance.too_fine_for(interval):
            return (
                f"The tolerance{which} is below the resolution of numbers of this size, which are "
                f"{math.ulp(interval.value):.3g} apart: loosen it, or subtract a constant."
            )
        if interval.advice:
            return interval.advice
        if interval.is_binomial and interval.value == 0:
            return (
                f"The event{which} was never seen: its probability is at most {interval.high:.3g}."
            )
        if tolerance.may_vanish_at(interval):
            return (
                f"The {interval.statistic}{which} cannot be told from zero, where "
                f"{keyword('rtol')} alone can never be met: an absolute {keyword('tol')} is needed."
            )
    return None
