"""What ``--fit`` adds to a command's outcome."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mcstats.analysis.fit.families import scipy_family
from mcstats.analysis.fit.goodness import rank_fits
from mcstats.cli.command import Outcome
from mcstats.cli.estimating import interrupted
from mcstats.reporting.document import Figure, Section
from mcstats.reporting.standard import standard_sections
from mcstats.results.base import remarks

_MOST_OUTPUTS_FITTED = 8
# Families are ranked by distance, so their p-values need not be fine.
_RESAMPLES = 199


def check_families(families: list[str] | None, *, independent: bool) -> None:
    if families is not None and not independent:
        raise ValueError("--fit needs independent draws")
    for family in families or ():
        scipy_family(family)


def with_fits(outcome: Outcome, args: Namespace, seed: int | None) -> Outcome:
    if args.fit is None or outcome.result.stop_reason == "interrupted":
        return outcome
    result = outcome.result
    outputs = {result[name].key.output for name in result.targets}
    drawn = [x for x in result.outputs.values() if x.draws and x.n > 1 and x.key.output in outputs]
    workers = getattr(args, "workers", None)
    shared: dict[str, Any] = {"n_resamples": _RESAMPLES, "seed": seed, "workers": workers}
    try:
        rankings = {
            x.key.output: rank_fits(x, args.fit or None, **shared)
            for x in drawn[:_MOST_OUTPUTS_FITTED]
        }
    except KeyboardInterrupt:
        return replace(outcome, result=interrupted(result, "the families were ranked"))
    fitted = []
    for name, ranking in rankings.items():
        parts = standard_sections(ranking)[0].parts
        parts = [replace(x, data=ranking) if isinstance(x, Figure) else x for x in parts]
        parts = [ranking.headline(), *remarks(ranking), *parts]
        fitted.append(Section(f"Which family fits {name}?", parts))

    def sections(brief: bool) -> Sequence[Section]:
        return [
            *(outcome.sections(brief) if outcome.sections else standard_sections(result)),
            *fitted,
        ]

    summary = [result.to_table()] if outcome.summary is None else outcome.summary
    for name, each in rankings.items():
        whose = f"{name}: " if len(rankings) > 1 else ""
        summary = [*summary, whose + each.headline(), each.to_table()]
    return replace(
        outcome, result=result.with_extras(fits=rankings), summary=summary, sections=sections
    )
