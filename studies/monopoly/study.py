"""The study: the shares, the stages if asked for, and the cross-check for the report."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from functools import partial

import mcstats as mc
from mcstats import cli
from studies.monopoly import RULE_SETS, answer, report
from studies.monopoly.rule_sets import STAGES
from studies.monopoly.squares import Square, squares_of

CROSS_CHECK_TURNS = 300_000
_PRINTED = 10


def study(args: Namespace) -> cli.Outcome:
    result, squares = _run(args, args.rules)
    rules = {"rules": args.rules, "sides": args.sides}
    result = result.with_extras(rules=rules, squares=[vars(square) for square in squares])
    summary = [
        "The top squares' shares of the landings, in percent:",
        report.ranking_table(squares, _PRINTED),
        answer.beside_exact(squares, result.confidence_level),
    ]

    stages: dict[str, list[Square]] = {}
    runs: dict[str, mc.Result] = {}
    if args.stages:
        for name in STAGES:
            if result.stop_reason == "interrupted":
                break
            runs[name], stages[name] = (result, squares) if name == args.rules else _run(args, name)
            result = _no_better_than(result, name, runs[name])
        listed = [{"rules": k, "squares": list(map(vars, x))} for k, x in stages.items()]
        result = result.with_extras(stages=listed)
        summary += (
            ["Jail's share at each stage, in percent:", report.stages_table(stages)]
            if stages
            else []
        )
    sections = partial(_sections, args, result, squares, stages, runs)
    headline = answer.headline(result, RULE_SETS[args.rules], squares)
    return cli.Outcome(result, answer.TITLE, summary, sections, headline)


def _run(args: Namespace, rules: str) -> tuple[mc.Result, list[Square]]:
    board = mc.get_sampler("monopoly", rules=rules, sides=args.sides)
    played = board if args.engine == "table" else _played_by(args, rules, args.engine)
    # A checkpoint is of one model, so each further stage has its own beside the first.
    own = (
        args.checkpoint if rules == args.rules else args.checkpoint and f"{args.checkpoint}.{rules}"
    )
    result = replace(cli.estimate(played, args, checkpoint=own), engine=args.engine)
    args.seed = result.seed
    squares = squares_of(result, RULE_SETS[rules], board.exact().shares)
    # The library's own remarks know the squares only by number. The report's method has the rest.
    notes = [x for x in result.notes if x not in played.notes and "all at once" not in x]
    notes += [f"By these rules, {x.label} gets no landings at all." for x in squares if not x.exact]
    warnings = ["The squares " + x if x.startswith("'") else x for x in result.warnings]
    return replace(result, notes=notes, warnings=warnings), squares


def _played_by(args: Namespace, rules: str, engine: str) -> mc.Process:
    process: mc.Process = mc.get_sampler("monopoly", rules=rules, sides=args.sides, engine=engine)
    return process


def _no_better_than(result: mc.Result, name: str, stage: mc.Result) -> mc.Result:
    """The study has converged only if every stage has."""
    if stage.converged or stage is result:
        return result
    # Adding text to a warning keeps its code.
    warnings = [*result.warnings, f"The stage {name}: " + stage.warnings[0]]
    return replace(result, stop_reason=stage.stop_reason, converged=False, warnings=warnings)


def _sections(
    args: Namespace,
    result: mc.Result,
    squares: list[Square],
    stages: dict[str, list[Square]],
    runs: dict[str, mc.Result],
    brief: bool,
) -> list[mc.Section]:
    rules = RULE_SETS[args.rules]
    sections = [
        answer.section(rules, squares),
        report.properties(rules, squares),
        report.rules(args.rules, rules, args.sides),
        report.method(result, squares),
        report.ranking(squares),
    ]
    if len(stages) > 1:
        sections.append(report.stages(stages, runs))
    if not brief:
        assert result.seed is not None
        other = "rolls" if args.engine == "table" else "table"
        check = mc.estimate(
            _played_by(args, args.rules, other),
            n=CROSS_CHECK_TURNS,
            confidence_level=args.confidence,
            seed=result.seed + 1,
            workers=args.workers,
            progress=True,
        )
        exact = {square.square: square.exact for square in squares}
        sections.append(report.cross_check(other, check, squares_of(check, rules, exact)))
    return sections
